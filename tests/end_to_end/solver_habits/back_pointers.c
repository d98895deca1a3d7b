// --head step --wrt s.u,s.nu --of s.u --run ''
#include <stdlib.h>
struct sim;
typedef struct { struct sim *sim; double *flux; int calls; } scheme;
typedef struct sim { int n, *next; double *u, nu; scheme *sch; } sim;
static void fluxes(scheme *c) {
    sim *s = c->sim;
    for (int i = 0; i < s->n; i++) c->flux[s->next[i]] = s->nu * s->u[i] * s->u[s->next[i]];
    c->calls++;
}
void step(sim *s) {
    for (int k = 0; k < 2; k++) {
        fluxes(s->sch);
        for (int i = 0; i < s->n; i++) s->u[i] += s->sch->flux[s->next[i]] - s->sch->flux[i];
    }
}
int main(void) {
    sim *s = malloc(sizeof *s);
    *s = (sim){8, malloc(8 * sizeof(int)), malloc(8 * sizeof(double)), 0.1, malloc(sizeof(scheme))};
    *s->sch = (scheme){s, calloc(8, sizeof(double))};
    for (int i = 0; i < 8; i++) s->next[i] = (i + 3) % 8, s->u[i] = 1 + 0.1 * i;
    step(s);
}

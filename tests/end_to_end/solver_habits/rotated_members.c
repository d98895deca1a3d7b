// --head run --wrt s.u,s.c --of s.u --run ''
#include <stdlib.h>
#include <math.h>
typedef struct { int n; double *u, *old, *next, *c; int *left; } state;
static void advance(state *s) {
    for (int i = 1; i < s->n - 1; i++) s->next[i] = 2 * s->u[i] - s->old[i] + s->c[i] * (s->u[s->left[i]] - 2 * s->u[i] + s->u[i + 1]);
    s->next[0] = s->next[s->n - 1] = 0;
}
static void rotate(state *s) { double *t = s->old; s->old = s->u; s->u = s->next; s->next = t; }
void run(state *s, int steps) { while (steps--) { advance(s); rotate(s); } }
int main(void) {
    state s = {9, calloc(9, 8), calloc(9, 8), calloc(9, 8), calloc(9, 8), calloc(9, 4)};
    for (int i = 0; i < 9; i++) s.u[i] = sin(i + 1), s.c[i] = 0.2 + 0.01 * i, s.left[i] = i - 1;
    run(&s, 4);
}

/* A main program whose time loop is a head. */
#include <stdio.h>
#include <stdlib.h>

static double halved(double value) { return value / 2; }

static void advance(int n, double *u, double *spare)
{
    /* begin step */
    for (int i = 0; i < n; i++) spare[i] = u[i] * u[i];
    /* end step */
}

int main(int argc, char **argv)
{
    int n = argc + 2, steps = 0;
    double *u = malloc(n * sizeof *u), *spare = malloc(n * sizeof *spare);
    double rate = 1, cost = 0;
    for (int i = 0; i < n; i++) u[i] = i + 1;
    /* begin loop */
    while (steps < 2) {
        printf("step %d\n", ++steps);
        for (int i = 0; i < n; i++) u[i] = rate * halved(u[i]);
    }
    for (int i = 0; i < n; i++) {
        if (u[i] < 0) continue;
        cost += u[i] * u[i];
    }
    /* end loop */
    printf("cost = %g\nsteps = %d\n", cost, steps);
    advance(n, u, spare);
    printf("spare = %g\n", spare[2]);
    free(u);
    free(spare);
    return 0;
}

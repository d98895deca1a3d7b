/* Steps a field whose rows are cut from one allocation. The head counts its calls and writes a log. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int rows, columns;
    double **u, *source, rate;
} grid;

static FILE *diary;
static int calls;

static void step(grid *g, const double *weights, double dt, double *energy)
{
    calls++;
    fprintf(diary, "step %d\n", calls);
    fflush(diary);
    *energy = 0;
    for (int j = 0; j < g->rows; j++)
        for (int i = 1; i < g->columns; i++) {
            g->u[j][i] += dt * calls * g->rate * (sin(g->u[j][i - 1]) + g->source[i]);
            *energy += weights[j] * g->u[j][i] * g->u[j][i];
        }
}

int main(int argc, char **argv)
{
    static const double weights[3] = {1, 2, 3};
    double source[5] = {0, 0, 1e-3, 1, -4}, energy, *cells = malloc(15 * sizeof *cells);
    grid g = {3, 5, malloc(3 * sizeof *g.u), source, 0.5};
    for (int j = 0; j < 3; j++) g.u[j] = cells + 5 * j;
    for (int k = 0; k < 15; k++) cells[k] = k % 4;
    diary = fopen("diary.txt", "w");
    printf("%d arguments\n", argc - 1);
    for (int t = 0; argc > 1 && t < atoi(argv[1]); t++) step(&g, weights, 0.1, &energy);
    return 0;
}

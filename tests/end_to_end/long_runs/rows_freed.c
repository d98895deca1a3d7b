/* Tables of rows in a structure, swapped each step and freed before the head returns. */
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int rows, columns;
    double **now, **next, time;
} grid;

static double **table(int rows, int columns)
{
    double **made = malloc(rows * sizeof *made);
    for (int j = 0; j < rows; j++) made[j] = calloc(columns, sizeof **made);
    return made;
}

static void step(grid *g)
{
    for (int j = 1; j < g->rows - 1; j++)
        for (int i = 1; i < g->columns - 1; i++)
            g->next[j][i] = g->now[j][i] * (0.8 + 0.05 * g->now[j - 1][i] * g->now[j][i + 1]) + 0.01 * g->time;
    double **old = g->now;
    g->now = g->next;
    g->next = old;
    g->time += 0.1;
}

void f(int n, const double *x, double *y)
{
    grid g = {n / 8, 8, table(n / 8, 8), table(n / 8, 8), 0};
    for (int i = 0; i < n; i++) g.now[i / 8][i % 8] = x[i];
    for (int t = 0; t < 20; t++) {
        step(&g);
        if (t == 3) printf("once\n");
    }
    for (int i = 0; i < n; i++) y[i] = g.now[i / 8][i % 8];
    for (int j = 0; j < g.rows; j++) free(g.now[j]), free(g.next[j]);
    free(g.now), free(g.next);
}

/* A region over a scalar whose address is taken, a structure and an array of variable length. */
#include "locals.h"

#include <stdio.h>

static void twice(double *v) { v[0] *= 2; }

int main(int argc, char **argv)
{
    int n = argc + 1;
    double a = 3, b = 0;
    struct gas gas = {2, 0};
    double m[n][n];
    m[0][1] = 2, m[1][1] = 5;
    /* begin sum */
    twice(&a);
    b = a * a * gas.c_p;
    for (int i = 0; i < n; i++) b += m[i][1] * a;
    /* end sum */
    printf("b = %g\n", b);
    return 0;
}

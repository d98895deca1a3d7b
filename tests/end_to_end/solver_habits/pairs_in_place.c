// --head f --wrt x --of y --set n=6
typedef struct { double re, im; } pair;
static void turn(int n, pair *in, pair *out)
{
    for (int i = 0; i < n; i++) {
        const pair z = in[i];
        out[i].re = z.re * z.im;
        out[i].im = z.re - z.im;
    }
}
void f(int n, pair *x, pair *y)
{
    turn(n, x, x);
    turn(n, x, y);
}

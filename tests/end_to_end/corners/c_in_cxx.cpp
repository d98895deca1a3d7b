// Compound literals, rows of variable length and static locals, as C programs bring them to C++.
struct pair {
    double re, im;
};
static void square_rows(const void* from, double* to, int rows, int length) {
    using table = const double(*)[length];
    const table a = (table)from;
    static double last, total;
    total = 0;
    for (int i = 0; i < length; i++) total += a[0][i] * a[0][i];
    for (int j = 0; j < rows; j++)
        for (int i = 0; i < length; i++) {
            const pair z = (pair){a[j][i], a[j][0]};
            last = z.re * z.im;
            total += last;
            to[j * length + i] = last + total;
        }
}
void f(int n, const double* x, double* y) { square_rows(x, y, 4, n / 4); }

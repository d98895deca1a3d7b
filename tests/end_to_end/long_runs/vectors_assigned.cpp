// Steps assign vectors, return them, and swap them with a local one.
#include <cmath>
#include <vector>

using Field = std::vector<double>;

static Field advanced(const Field& u) {
    Field next(u);
    for (std::size_t i = 1; i < u.size(); ++i) next[i] += 0.01 * u[i] * u[i - 1];
    return next;
}

void f(int n, const double* x, double* y) {
    Field now(x, x + n), old = now, next = now;
    for (int t = 0; t < 12; ++t) {
        for (int i = 1; i < n; ++i) next[i] = 2 * now[i] - old[i] + 0.01 * std::sin(now[i - 1]);
        old = now;
        now = next;
    }
    Field returned = now;
    for (int t = 0; t < 12; ++t) returned = advanced(returned);
    Field swapped = returned;
    for (int t = 0; t < 12; ++t) {
        Field fresh(n);
        for (int i = 0; i < n; ++i) fresh[i] = swapped[i] + 0.01 * std::sin(swapped[(i + 1) % n]);
        swapped.swap(fresh);
    }
    for (int i = 0; i < n; ++i) y[i] = swapped[i];
}

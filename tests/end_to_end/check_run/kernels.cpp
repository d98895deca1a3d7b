// A template in an anonymous namespace, and a method that is defined in a header.
#include "rod.h"

namespace {
template <class T> void square(int n, T, const T* x, T* y) {
    for (int i = 0; i < n; ++i) y[i] = x[i] * x[i];
}
} // namespace

void use(Rod& rod, double* a, double* b) {
    square(2, 1.0, a, b);
    rod.relax(0.1);
}

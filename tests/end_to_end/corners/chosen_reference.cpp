#include <algorithm>
#include <cmath>
#include <vector>
// A reference to the chosen element sees that element change.
void f(int n, const double* x, double* y) {
    std::vector<double> a(x, x + n);
    for (int i = 0; i + 1 < n; i += 2) {
        const double& low = std::min(a[i], a[i + 1]);
        const double& high = a[i] > a[i + 1] ? a[i] : a[i + 1];
        a[i] *= a[i];
        a[i + 1] = std::sin(a[i + 1]);
        y[i] = low * std::exp(high);
    }
}

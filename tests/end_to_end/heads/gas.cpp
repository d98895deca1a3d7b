// A region in C++, which calls a function with a reference.
#include <cstdio>

namespace gas {

static double energy(const double& gamma, double p) { return gamma * p * p; }

void report(double gamma) {
    double p[2] = {1, 2};
    double e = 0;
    // begin sum
    e = 1;
    for (int k = 0; k < 2; k++) e += energy(gamma, p[k]);
    // end sum
    std::printf("e = %g\n", e);
}

} // namespace gas

int main() { gas::report(3); }

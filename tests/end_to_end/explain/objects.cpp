#include <cmath>

struct Mixer {
    double gain;
    void mix(int n, double* u) const {
        for (int i = 1; i < n; i++) /* recurrence */
            u[i] = gain * std::sin(u[i - 1]) * u[i];
    }
};

extern "C" void blend(int n, const double* x, double* y) {
    const Mixer mixer{0.75};
    for (int i = 0; i < n; i++) y[i] = x[i];
    mixer.mix(n, y);
}

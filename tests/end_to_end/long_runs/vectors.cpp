// A class swaps its vectors.
#include <cmath>
#include <vector>

class Rod {
public:
    explicit Rod(const double* x, int n) : now_(x, x + n), next_(now_) {}
    void run(int steps) {
        for (int t = 0; t < steps; ++t) {
            for (std::size_t i = 1; i + 1 < now_.size(); ++i)
                next_[i] = now_[i] + 0.1 * std::tanh(now_[i - 1] - 2 * now_[i] + now_[i + 1]);
            now_.swap(next_);
        }
    }
    double at(int i) const { return now_[i]; }

private:
    std::vector<double> now_, next_;
};

extern "C" void f(int n, const double* x, double* y) {
    Rod rod(x, n);
    rod.run(31);
    for (int i = 0; i < n; ++i) y[i] = rod.at(i);
}

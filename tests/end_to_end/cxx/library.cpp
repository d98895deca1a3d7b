// Each part writes its own elements of y. `f` runs them all, with n = 12.
#include <algorithm>
#include <array>
#include <chrono>
#include <complex>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <valarray>
#include <vector>

using Vector = std::vector<double>;

static Vector operator*(double s, const Vector& v) {
    Vector scaled(v.size());
    std::transform(v.begin(), v.end(), scaled.begin(), [s](double item) { return s * item; });
    return scaled;
}

extern "C" void f_algorithms(int n, const double* x, double* y) {
    Vector u(x, x + n), v(n, x[0]), ramp(n);
    std::iota(ramp.begin(), ramp.end(), x[1]);
    std::transform(u.begin(), u.end(), ramp.begin(), v.begin(), std::multiplies<>());
    for (int step = 0; step < 3; ++step) {
        v = x[2] * u;
        std::for_each(v.begin() + 1, v.end(), [](double& item) { item = std::sin(item); });
        u.swap(v);
    }
    std::reverse(u.begin(), u.end());
    std::partial_sum(u.begin(), u.end(), v.begin());
    std::fill(ramp.begin(), ramp.begin() + 2, x[3]);
    y[0] = *std::max_element(v.begin(), v.end()) + std::accumulate(ramp.begin(), ramp.end(), 0.0) +
           std::reduce(u.begin(), u.end()) + std::inner_product(u.rbegin(), u.rend(), v.begin(), 0.0);
}

extern "C" void f_growth(int n, const double* x, double* y) {
    Vector kept;
    for (int k = 0; k < n; ++k)
        if (k % 3 != 0) kept.push_back(x[k] * (kept.empty() ? 1 : kept.back()));
    kept.resize(kept.size() + 2, x[0]);
    y[1] = 0;
    for (const auto& item : kept) y[1] += item * item;
}

extern "C" void f_others(int n, const double* x, double* y) {
    std::vector<int> order(n);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](int a, int b) { return x[a] > x[b]; });
    std::optional<double> largest;
    if (n > 2) largest = x[order[0]];
    const std::valarray<double> u(x, n), v = 2.0 * u * std::sin(u);
    y[6] = largest.value_or(1) * v.sum();
}

struct Particle {
    std::array<double, 2> at;
    double mass;
};

extern "C" void f_nesting(int n, const double* x, double* y) {
    std::vector<Vector> rows(3, Vector(n / 3));
    for (int j = 0; j < 3; ++j)
        for (int i = 0; i < n / 3; ++i) rows[j][i] = x[j * (n / 3) + i] * (j > 0 ? rows[j - 1][i] : 1);
    std::vector<Particle> particles;
    for (const Vector& row : rows) particles.push_back({{row[0], row[1]}, row[2]});
    y[2] = 0;
    for (const auto& [at, mass] : particles) y[2] += mass * std::hypot(at[0], at[1]);
}

struct Source {
    virtual ~Source() = default;
    virtual void add(Vector& u) const = 0;
};
struct Uniform : Source {
    explicit Uniform(double level) : level(level) {}
    void add(Vector& u) const override {
        for (double& item : u) item += level * item;
    }
    double level;
};
struct Profile : Source {
    explicit Profile(Vector shape) : shape(std::move(shape)) {}
    void add(Vector& u) const override {
        for (std::size_t k = 0; k < u.size(); ++k) u[k] *= shape[k];
    }
    Vector shape;
};

extern "C" void f_owners(int n, const double* x, double* y) {
    Vector u(x, x + n);
    std::vector<std::unique_ptr<Source>> sources;
    sources.push_back(std::make_unique<Uniform>(x[0]));
    sources.push_back(std::make_unique<Profile>(u));
    for (const auto& source : sources) source->add(u);
    const auto work = std::make_unique<double[]>(n);
    const auto shared = std::make_shared<Uniform>(x[1]);
    const auto again = shared;
    for (int k = 0; k < n; ++k) work[k] = u[k] * again->level;
    y[3] = work[1] + work[n - 1];
}

static double midpoint(const std::function<double(double)>& rate, double u) {
    return u + 0.1 * rate(u + 0.05 * rate(u));
}

extern "C" void f_callables(int, const double* x, double* y) {
    const double k = x[1];
    const std::function<double(double)> decay = [k](double u) { return -k * u * u; };
    const std::complex<double> z = std::exp(std::complex<double>(x[2], x[3])) / std::complex<double>(2, x[4]);
    y[4] =
        midpoint(decay, x[0]) + midpoint([&](double u) { return u * x[5]; }, x[6]) + std::abs(z) * z.imag();
}

class Timer {
public:
    explicit Timer(std::string name) : name_(std::move(name)), start_(std::chrono::steady_clock::now()) {}
    ~Timer() {
        const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
        if (spent.count() > 1e6) std::cerr << name_ << " took " << spent.count() << " s\n";
    }

private:
    std::string name_;
    std::chrono::steady_clock::time_point start_;
};

static std::ostream& operator<<(std::ostream& out, const Particle& p) {
    return out << p.at[0] << ' ' << p.mass;
}

extern "C" void f_passive(int n, const double* x, double* y) {
    const Timer timer("passive");
    if (n < 4) throw std::invalid_argument("only " + std::to_string(n) + " points");
    const std::string scheme = n > 100 ? "upwind" : "central";
    const std::map<std::string, double> settings{{"nu", 0.3}};
    y[5] = settings.at("nu") * (scheme == "central" ? x[2] - x[0] * x[1] : x[1]);
    if (n > 100) std::cout << std::setw(12) << y[5] << Particle{{x[0], x[1]}, 2} << std::endl;
}

extern "C" void f(int n, const double* x, double* y) {
    f_algorithms(n, x, y);
    f_growth(n, x, y);
    f_nesting(n, x, y);
    f_owners(n, x, y);
    f_callables(n, x, y);
    f_passive(n, x, y);
    f_others(n, x, y);
}

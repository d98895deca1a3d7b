// Each part writes its own elements of y. `f` runs them all, with n = 12.
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

namespace physics {
constexpr double gravity = 9.81;
constexpr std::array<double, 3> weights{0.25, 0.5, 0.25};
enum class Limiter { None, Minmod };
template <class T> constexpr T half = T(1) / 2;

namespace {
double scale(double a, double by = 2) { return a * by; }
int scale(int a) { return 3 * a; }
} // namespace

void split(double a, double& low, double& high) {
    low = std::min(a, 0.6);
    high = std::clamp(a * a, 0.2, 0.7) + std::max({a, 0.1, 0.4});
}

template <Limiter L, class T> T slope(const T& a, const T& b) {
    if constexpr (L == Limiter::None) return half<T> * (a + b);
    if (a * b <= 0) return 0;
    return std::abs(a) < std::abs(b) ? a : b;
}
} // namespace physics

extern "C" void f_functions(int n, const double* x, double* y) {
    using namespace physics;
    assert(n >= 12);
    double low, high;
    split(x[0], low, high);
    y[0] =
        scale(low) * high + scale(n) * gravity * std::pow(x[1], 3) + std::numeric_limits<double>::epsilon();
    y[0] += slope<Limiter::Minmod>(x[1], x[2]) * slope<Limiter::None>(x[2], x[3]);
    for (std::size_t k = 0; k < weights.size(); ++k) y[0] += weights[k] * std::sin(x[k]);
}

template <int N> struct Vec {
    double v[N] = {};
    double& operator[](int k) { return v[k]; }
    double operator[](int k) const { return v[k]; }
    Vec& operator+=(const Vec& other) {
        for (int k = 0; k < N; ++k) v[k] += other[k];
        return *this;
    }
    friend Vec operator+(Vec a, const Vec& b) { return a += b; }
    friend Vec operator*(double s, Vec a) {
        for (double& item : a.v) item *= s;
        return a;
    }
};

static std::pair<double, double> rotate(double a, double b, double angle) {
    return {a * std::cos(angle) - b * std::sin(angle), a * std::sin(angle) + b * std::cos(angle)};
}

extern "C" void f_values(int, const double* x, double* y) {
    Vec<3> a, b{{x[0], x[1], x[2]}};
    a[1] = x[3];
    Vec<3> stages[2] = {a + x[4] * b, b};
    stages[1] = stages[0] + stages[1];
    auto [p, q] = rotate(stages[1][0], stages[1][1], x[5]);
    double r;
    std::tie(r, q) = std::make_tuple(p * q, q + 1);
    double& larger = p > r ? p : r;
    larger *= x[6];
    y[1] = p + 2 * q + 3 * r;
}

class Buffer {
public:
    explicit Buffer(int size) : size_(size), data_(new double[size]()) {}
    Buffer(const Buffer& other) : Buffer(other.size_) { std::copy(other.data_, other.data_ + size_, data_); }
    Buffer(Buffer&& other) noexcept : size_(other.size_), data_(std::exchange(other.data_, nullptr)) {}
    ~Buffer() { delete[] data_; }
    double& operator[](int k) { return data_[k]; }
    double* begin() { return data_; }
    double* end() { return data_ + size_; }

private:
    int size_;
    double* data_;
};

struct Doubler {
    double& target;
    ~Doubler() { target *= target; }
};

static Buffer squares(int n, const double* x) {
    Buffer made(n);
    for (int k = 0; k < n; ++k) made[k] = x[k] * x[k];
    return made;
}

extern "C" void f_lifetimes(int n, const double* x, double* y) {
    Buffer first = squares(n, x);
    Buffer second = first;
    Buffer third = std::move(first);
    double total = 0;
    for (double item : second) total += 0.1 * item;
    for (int k = 0; k < n; ++k) {
        Doubler at_exit{total};
        total = std::sin(total + third[k]);
        if (k == 1) continue;
        if (k == 3) break;
        total += 0.5;
    }
    y[2] = total;
}

template <class Derived> struct Stepper {
    double step(double u, double dt) const { return u + dt * static_cast<const Derived*>(this)->rate(u); }
};
struct Decay : Stepper<Decay> {
    explicit Decay(double k) : k(k) {}
    double rate(double u) const { return -k * u * u; }
    double k;
};

template <class F> static double integrate(F&& f, int count) {
    double sum = 0;
    for (int k = 0; k < count; ++k) sum += f(k);
    return sum;
}

static double power(const Vec<3>& base, int n) { return n == 0 ? base[1] : base[0] * power(base, n - 1); }

extern "C" void f_lambdas(int n, const double* x, double* y) {
    double shift = x[0];
    const auto by_value = [=](auto k) { return shift * x[k]; };
    auto running = [sum = x[1], &shift](int) mutable { return sum *= shift; };
    shift = 0.5 * x[2];
    y[3] = integrate(by_value, n) + integrate(running, 3);
    y[3] += Decay(x[3]).step(x[4], 0.1) + power(Vec<3>{{x[5], x[6]}}, 3);
}

struct Law {
    virtual ~Law() = default;
    virtual double pressure(double rho) const = 0;
    virtual double speed(double rho) const { return std::sqrt(1 + pressure(rho) * pressure(rho)); }
};
struct Linear : Law {
    explicit Linear(double c) : c(c) {}
    double pressure(double rho) const override { return c * rho; }
    double c;
};
struct Stiff : Linear {
    using Linear::Linear;
    double pressure(double rho) const override { return Linear::pressure(rho) * rho + offset; }
    double offset = 2;
};

static double work(const Law& law, double rho) { return law.speed(rho) * rho; }

extern "C" void f_virtuals(int n, const double* x, double* y) {
    Linear soft(x[0]);
    Stiff hard(x[1]);
    y[4] = work(soft, x[2]) + work(hard, x[3]);
    Law* chosen = n > 5 ? static_cast<Law*>(new Stiff(x[4])) : new Linear(x[5]);
    y[4] *= chosen->speed(x[6]);
    delete chosen;
}

extern "C" void f(int n, const double* x, double* y) {
    f_functions(n, x, y);
    f_values(n, x, y);
    f_lifetimes(n, x, y);
    f_lambdas(n, x, y);
    f_virtuals(n, x, y);
}

R"model(
// std::complex as two numbers, with the textbook formulas.
#pragma once
#include <cmath>
#include <sstream>
#include <type_traits>

namespace std {
template <class T> class complex {
    T re, im;

public:
    typedef T value_type;
    constexpr complex(T real = T(), T imaginary = T()) : re(real), im(imaginary) {}
    template <class U> constexpr complex(const complex<U>& other) : re(other.real()), im(other.imag()) {}
    constexpr T real() const { return re; }
    constexpr T imag() const { return im; }
    void real(T value) { re = value; }
    void imag(T value) { im = value; }
    complex& operator=(T value) { re = value; im = T(); return *this; }
    complex& operator+=(T value) { re += value; return *this; }
    complex& operator-=(T value) { re -= value; return *this; }
    complex& operator*=(T value) { re *= value; im *= value; return *this; }
    complex& operator/=(T value) { re /= value; im /= value; return *this; }
    template <class U> complex& operator+=(const complex<U>& z) { re += z.real(); im += z.imag(); return *this; }
    template <class U> complex& operator-=(const complex<U>& z) { re -= z.real(); im -= z.imag(); return *this; }
    template <class U> complex& operator*=(const complex<U>& z) { return *this = *this * complex(z); }
    template <class U> complex& operator/=(const complex<U>& z) { return *this = *this / complex(z); }
};

#define __EBBTIDE_Z const complex<T>&
template <class T> constexpr T real(__EBBTIDE_Z z) { return z.real(); }
template <class T> constexpr T imag(__EBBTIDE_Z z) { return z.imag(); }
template <class T> constexpr T norm(__EBBTIDE_Z z) { return z.real() * z.real() + z.imag() * z.imag(); }
template <class T> T abs(__EBBTIDE_Z z) { return std::hypot(z.real(), z.imag()); }
template <class T> T arg(__EBBTIDE_Z z) { return std::atan2(z.imag(), z.real()); }
template <class T> constexpr complex<T> conj(__EBBTIDE_Z z) { return {z.real(), -z.imag()}; }
template <class T> using __real_number = typename enable_if<is_arithmetic<T>::value, decltype(T() + 0.0F)>::type;
template <class T> constexpr __real_number<T> real(T x) { return x; }
template <class T> constexpr __real_number<T> imag(T) { return 0; }
template <class T> constexpr __real_number<T> norm(T x) { return x * x; }
template <class T> constexpr complex<__real_number<T>> conj(T x) { return x; }
template <class T> complex<T> polar(const T& radius, const T& angle = T()) {
    return {radius * std::cos(angle), radius * std::sin(angle)};
}

template <class T> constexpr complex<T> operator+(__EBBTIDE_Z z) { return z; }
template <class T> constexpr complex<T> operator-(__EBBTIDE_Z z) { return {-z.real(), -z.imag()}; }
template <class T> constexpr complex<T> operator+(__EBBTIDE_Z a, __EBBTIDE_Z b) { return {a.real() + b.real(), a.imag() + b.imag()}; }
template <class T> constexpr complex<T> operator-(__EBBTIDE_Z a, __EBBTIDE_Z b) { return {a.real() - b.real(), a.imag() - b.imag()}; }
template <class T> constexpr complex<T> operator*(__EBBTIDE_Z a, __EBBTIDE_Z b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}
template <class T> constexpr complex<T> operator+(__EBBTIDE_Z a, const T& b) { return {a.real() + b, a.imag()}; }
template <class T> constexpr complex<T> operator-(__EBBTIDE_Z a, const T& b) { return {a.real() - b, a.imag()}; }
template <class T> constexpr complex<T> operator*(__EBBTIDE_Z a, const T& b) { return {a.real() * b, a.imag() * b}; }
template <class T> constexpr complex<T> operator/(__EBBTIDE_Z a, const T& b) { return {a.real() / b, a.imag() / b}; }
template <class T> constexpr complex<T> operator+(const T& a, __EBBTIDE_Z b) { return b + a; }
template <class T> constexpr complex<T> operator-(const T& a, __EBBTIDE_Z b) { return {a - b.real(), -b.imag()}; }
template <class T> constexpr complex<T> operator*(const T& a, __EBBTIDE_Z b) { return b * a; }
template <class T> constexpr complex<T> operator/(__EBBTIDE_Z a, __EBBTIDE_Z b) { return a * conj(b) / norm(b); }
template <class T> constexpr complex<T> operator/(const T& a, __EBBTIDE_Z b) { return conj(b) * (a / norm(b)); }
template <class T> constexpr bool operator==(__EBBTIDE_Z a, __EBBTIDE_Z b) { return a.real() == b.real() && a.imag() == b.imag(); }
template <class T> constexpr bool operator==(__EBBTIDE_Z a, const T& b) { return a == complex<T>(b); }
template <class T> constexpr bool operator==(const T& a, __EBBTIDE_Z b) { return b == complex<T>(a); }
template <class T> constexpr bool operator!=(__EBBTIDE_Z a, __EBBTIDE_Z b) { return !(a == b); }
template <class T> constexpr bool operator!=(__EBBTIDE_Z a, const T& b) { return !(a == b); }
template <class T> constexpr bool operator!=(const T& a, __EBBTIDE_Z b) { return !(a == b); }

template <class T> complex<T> exp(__EBBTIDE_Z z) { return std::polar(std::exp(z.real()), z.imag()); }
template <class T> complex<T> log(__EBBTIDE_Z z) { return {std::log(std::abs(z)), std::arg(z)}; }
template <class T> complex<T> log10(__EBBTIDE_Z z) { return std::log(z) / std::log(T(10)); }
template <class T> complex<T> sqrt(__EBBTIDE_Z z) { return std::polar(std::sqrt(std::abs(z)), std::arg(z) / 2); }
template <class T> complex<T> sin(__EBBTIDE_Z z) {
    return {std::sin(z.real()) * std::cosh(z.imag()), std::cos(z.real()) * std::sinh(z.imag())};
}
template <class T> complex<T> cos(__EBBTIDE_Z z) {
    return {std::cos(z.real()) * std::cosh(z.imag()), -std::sin(z.real()) * std::sinh(z.imag())};
}
template <class T> complex<T> sinh(__EBBTIDE_Z z) {
    return {std::sinh(z.real()) * std::cos(z.imag()), std::cosh(z.real()) * std::sin(z.imag())};
}
template <class T> complex<T> cosh(__EBBTIDE_Z z) {
    return {std::cosh(z.real()) * std::cos(z.imag()), std::sinh(z.real()) * std::sin(z.imag())};
}
template <class T> complex<T> tan(__EBBTIDE_Z z) { return std::sin(z) / std::cos(z); }
template <class T> complex<T> tanh(__EBBTIDE_Z z) { return std::sinh(z) / std::cosh(z); }
template <class T> complex<T> pow(__EBBTIDE_Z z, int n) {
    complex<T> product(1);
    for (int k = 0; k < (n < 0 ? -n : n); ++k) product *= z;
    return n < 0 ? T(1) / product : product;
}
template <class T> complex<T> pow(__EBBTIDE_Z z, const T& p) { return std::polar(std::pow(std::abs(z), p), p * std::arg(z)); }
template <class T> complex<T> pow(__EBBTIDE_Z z, __EBBTIDE_Z p) { return std::exp(p * std::log(z)); }
template <class T> complex<T> pow(const T& x, __EBBTIDE_Z p) { return std::pow(complex<T>(x), p); }
// These have no model, and are refused where they are reached.
template <class T> complex<T> asin(__EBBTIDE_Z);
template <class T> complex<T> acos(__EBBTIDE_Z);
template <class T> complex<T> atan(__EBBTIDE_Z);
template <class T> complex<T> asinh(__EBBTIDE_Z);
template <class T> complex<T> acosh(__EBBTIDE_Z);
template <class T> complex<T> atanh(__EBBTIDE_Z);
template <class T, class C, class R> basic_ostream<C, R>& operator<<(basic_ostream<C, R>&, __EBBTIDE_Z);
template <class T, class C, class R> basic_istream<C, R>& operator>>(basic_istream<C, R>&, complex<T>&);
#undef __EBBTIDE_Z

#if __cplusplus >= 201402L
inline namespace literals {
inline namespace complex_literals {
constexpr complex<double> operator""i(long double x) { return {0, static_cast<double>(x)}; }
constexpr complex<double> operator""i(unsigned long long x) { return {0, static_cast<double>(x)}; }
constexpr complex<float> operator""if(long double x) { return {0, static_cast<float>(x)}; }
constexpr complex<float> operator""if(unsigned long long x) { return {0, static_cast<float>(x)}; }
} // namespace complex_literals
} // namespace literals
#endif
} // namespace std
)model"

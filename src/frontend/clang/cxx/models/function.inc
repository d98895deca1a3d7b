R"model(
// std::function as an object with a virtual call. One struct stands for a whole hierarchy of classes, so any
// __holder fits where its base is declared.
#pragma once
#include <ebbtide_model.h>
#include <bits/functexcept.h>
#include <bits/invoke.h>
#include <bits/refwrap.h>
#include <bits/stl_function.h>
#include <typeinfo>

namespace std {
class bad_function_call : public exception {};
template <class T> struct __is_location_invariant : is_trivially_copyable<T>::type {};

template <class R, class... A> struct __callable {
    virtual ~__callable() {}
    virtual R call(A&&...) const = 0;
    virtual void copy_to(__callable*) const = 0;
};
template <class F, class R, class... A> struct __holder final : __callable<R, A...> {
    mutable F held;
    explicit __holder(const F& given) : held(given) {}
    R call(A&&... arguments) const override { return R(std::__invoke(held, std::forward<A>(arguments)...)); }
    void copy_to(__callable<R, A...>* place) const override { ::new (place) __holder(held); }
};

template <class Signature> class function;
template <class R, class... A> class function<R(A...)> {
    struct __none final : __callable<R, A...> {
        R call(A&&...) const override { __ebbtide_stop("an empty std::function is called"); }
        void copy_to(__callable<R, A...>* place) const override { ::new (place) __none; }
    };
    template <class F, class Result = typename __invoke_result<F&, A...>::type>
    using __fits = typename enable_if<is_void<R>::value || is_convertible<Result, R>::value>::type;
    template <class F> using __other = typename enable_if<!is_same<F, function>::value, F>::type;
    __callable<R, A...>* __place() { return &callable; }
    const __callable<R, A...>* __place() const { return &callable; }
    __none callable;
    bool is_set = false;

public:
    typedef R result_type;
    function() noexcept {}
    function(nullptr_t) noexcept {}
    function(const function& other) : is_set(other.is_set) { other.__place()->copy_to(__place()); }
    template <class F, class = __fits<__other<F>>> function(F given) : is_set(true) {
        ::new (__place()) __holder<F, R, A...>(given);
    }
    ~function() { __place()->~__callable(); }
    function& operator=(const function& other) {
        const function copy(other);
        __place()->~__callable();
        copy.__place()->copy_to(__place());
        is_set = copy.is_set;
        return *this;
    }
    void swap(function& other) { const function copy(other); other = *this; *this = copy; }
    explicit operator bool() const noexcept { return is_set; }
    R operator()(A... arguments) const { return __place()->call(std::forward<A>(arguments)...); }
    friend bool operator==(const function& f, nullptr_t) noexcept { return !f.is_set; }
    friend bool operator!=(const function& f, nullptr_t) noexcept { return f.is_set; }
};

#if __cpp_deduction_guides >= 201606
template <class Method> struct __function_guide_helper {};
template <class R, class F, bool N, class... A> struct __function_guide_helper<R (F::*)(A...) noexcept(N)> {
    using type = R(A...);
};
template <class R, class F, bool N, class... A> struct __function_guide_helper<R (F::*)(A...) const noexcept(N)> {
    using type = R(A...);
};
template <class R, class... A> function(R (*)(A...)) -> function<R(A...)>;
template <class F, class S = typename __function_guide_helper<decltype(&F::operator())>::type> function(F) -> function<S>;
#endif
} // namespace std
)model"

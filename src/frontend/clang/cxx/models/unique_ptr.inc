R"model(
// std::unique_ptr as a bare pointer.
#pragma once
#include <ebbtide_model.h>
#include <bits/functional_hash.h>
#include <bits/stl_function.h>
#include <bits/utility.h>
#include <debug/assertions.h>
#include <tuple>
#if __cplusplus > 201703L
#include <compare>
#include <ostream>
#endif

namespace std {

template <class T> struct default_delete {
    constexpr default_delete() noexcept = default;
    template <class U, class = typename enable_if<is_convertible<U*, T*>::value>::type>
    default_delete(const default_delete<U>&) noexcept {}
    void operator()(T* object) const { delete object; }
};
template <class T> struct default_delete<T[]> {
    void operator()(T* elements) const { delete[] elements; }
};

template <class T, class D = default_delete<T>> class unique_ptr {
public:
    typedef typename remove_extent<T>::type element_type;
    typedef element_type* pointer;
    typedef D deleter_type;

    constexpr unique_ptr() noexcept : target(), deleter() {}
    constexpr unique_ptr(nullptr_t) noexcept : target(), deleter() {}
    explicit unique_ptr(pointer given) noexcept : target(given), deleter() {}
    unique_ptr(pointer given, D how) noexcept : target(given), deleter(std::forward<D>(how)) {}
    unique_ptr(unique_ptr&& other) noexcept : target(other.release()), deleter(std::forward<D>(other.deleter)) {}
    template <class U, class E, class = typename enable_if<is_convertible<U*, T*>::value>::type>
    unique_ptr(unique_ptr<U, E>&& other) noexcept : target(other.release()), deleter(other.get_deleter()) {}
    ~unique_ptr() { __drop(); }
    unique_ptr& operator=(unique_ptr&& other) noexcept { reset(other.release()); return *this; }
    template <class U, class E, class = typename enable_if<is_convertible<U*, T*>::value>::type>
    unique_ptr& operator=(unique_ptr<U, E>&& other) noexcept { reset(other.release()); return *this; }
    unique_ptr& operator=(nullptr_t) noexcept { reset(); return *this; }

    typename add_lvalue_reference<element_type>::type operator*() const { return *target; }
    typename add_lvalue_reference<element_type>::type operator[](size_t k) const { return target[k]; }
    pointer operator->() const noexcept { return target; }
    pointer get() const noexcept { return target; }
    D& get_deleter() noexcept { return deleter; }
    const D& get_deleter() const noexcept { return deleter; }
    explicit operator bool() const noexcept { return target != nullptr; }
    pointer release() noexcept { pointer released = target; target = nullptr; return released; }
    void reset(pointer given = pointer()) noexcept { __drop(); target = given; }
    void swap(unique_ptr& other) noexcept { std::swap(target, other.target); }

private:
    void __drop() {
        if constexpr (is_same<D, default_delete<T>>::value) deleter(target);
        else if (target) deleter(target);
    }
    pointer target;
    [[no_unique_address]] D deleter;
};

template <class T, class D> void swap(unique_ptr<T, D>& a, unique_ptr<T, D>& b) noexcept { a.swap(b); }
#define __EBBTIDE_RELATE(op) \
    template <class T, class D, class U, class E> \
    bool operator op(const unique_ptr<T, D>& a, const unique_ptr<U, E>& b) { return a.get() op b.get(); }
__EBBTIDE_RELATE(==) __EBBTIDE_RELATE(!=) __EBBTIDE_RELATE(<)
#undef __EBBTIDE_RELATE
template <class T, class D> bool operator==(const unique_ptr<T, D>& a, nullptr_t) noexcept { return !a; }
template <class T, class D> bool operator==(nullptr_t, const unique_ptr<T, D>& a) noexcept { return !a; }
template <class T, class D> bool operator!=(const unique_ptr<T, D>& a, nullptr_t) noexcept { return bool(a); }
template <class T, class D> bool operator!=(nullptr_t, const unique_ptr<T, D>& a) noexcept { return bool(a); }

#if __cplusplus >= 201402L
template <class T, class... Arguments>
enable_if_t<!is_array<T>::value, unique_ptr<T>> make_unique(Arguments&&... arguments) {
    return unique_ptr<T>(new T(std::forward<Arguments>(arguments)...));
}
template <class T> enable_if_t<is_array<T>::value, unique_ptr<T>> make_unique(size_t n) {
    return unique_ptr<T>(new remove_extent_t<T>[n]());
}
#endif
} // namespace std
)model"

R"model(
// std::shared_ptr as a pointer and a count. The real one stays, under another name, for the library's own use.
#pragma once
#define shared_ptr __real_shared_ptr
#define make_shared __real_make_shared
#include_next <bits/shared_ptr.h>
#undef shared_ptr
#undef make_shared
#include <ebbtide_model.h>

namespace std {
template <class T> class shared_ptr {
    template <class U> friend class shared_ptr;
    template <class U> using __fits = typename enable_if<is_convertible<U*, T*>::value>::type;

public:
    typedef typename remove_extent<T>::type element_type;
    constexpr shared_ptr() noexcept {}
    constexpr shared_ptr(nullptr_t) noexcept {}
    template <class U> explicit shared_ptr(U* given) : target(given), owners(new long(1)) {}
    template <class U, class D> shared_ptr(U*, D);
    shared_ptr(const shared_ptr& other) noexcept { __share(other); }
    template <class U, class = __fits<U>> shared_ptr(const shared_ptr<U>& other) noexcept { __share(other); }
    template <class U, class = __fits<U>> shared_ptr(unique_ptr<U>&& other) : shared_ptr(other.release()) {}
    template <class U> shared_ptr(const __real_shared_ptr<U>&);
    template <class U> operator weak_ptr<U>() const;
    ~shared_ptr() { __drop(); }
    shared_ptr& operator=(const shared_ptr& other) noexcept { shared_ptr(other).swap(*this); return *this; }
    void swap(shared_ptr& other) noexcept { std::swap(target, other.target); std::swap(owners, other.owners); }
    void reset() noexcept { shared_ptr().swap(*this); }
    template <class U> void reset(U* given) { shared_ptr(given).swap(*this); }

    typename add_lvalue_reference<element_type>::type operator*() const { return *target; }
    typename add_lvalue_reference<element_type>::type operator[](long k) const { return target[k]; }
    element_type* operator->() const noexcept { return target; }
    element_type* get() const noexcept { return target; }
    explicit operator bool() const noexcept { return target != nullptr; }
    long use_count() const noexcept;
    bool unique() const noexcept;

private:
    // The head's caller keeps its own objects alive, so a copy of its pointer counts nothing.
    template <class U> void __share(const shared_ptr<U>& other) {
        target = other.target;
        if (__ebbtide_is_borrowed(other)) return;
        owners = other.owners;
        if (owners) owners[0] += 1;
    }
    void __drop() {
        if constexpr (!is_void<T>::value)
            if (__ebbtide_is_borrowed(*target)) return;
        if (!owners) return;
        owners[0] -= 1;
        if (owners[0] > 0) return;
        if constexpr (!is_void<T>::value) delete target;
        delete owners;
    }
    element_type* target = nullptr;
    long* owners = nullptr;
};

template <class T, class U> bool operator==(const shared_ptr<T>& a, const shared_ptr<U>& b) { return a.get() == b.get(); }
template <class T, class U> bool operator!=(const shared_ptr<T>& a, const shared_ptr<U>& b) { return a.get() != b.get(); }
template <class T> bool operator==(const shared_ptr<T>& a, nullptr_t) { return !a; }
template <class T> bool operator!=(const shared_ptr<T>& a, nullptr_t) { return bool(a); }
template <class T> void swap(shared_ptr<T>& a, shared_ptr<T>& b) noexcept { a.swap(b); }
template <class T, class U> shared_ptr<T> static_pointer_cast(const shared_ptr<U>&);
template <class T, class U> shared_ptr<T> dynamic_pointer_cast(const shared_ptr<U>&);
template <class T, class... Arguments> shared_ptr<T> make_shared(Arguments&&... arguments) {
    return shared_ptr<T>(new T(std::forward<Arguments>(arguments)...));
}
} // namespace std
)model"

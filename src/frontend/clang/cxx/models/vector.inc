R"model(
// std::vector as a pointer and two counts. Iterators hold an index, so that loops over them can be counted.
#pragma once
#include <ebbtide_model.h>
#include <bits/allocator.h>
#include <bits/functexcept.h>
#include <bits/functional_hash.h>
#include <bits/stl_algobase.h>
#include <bits/stl_iterator.h>
#include <initializer_list>

namespace std {
template <class T> struct __vector_iterator {
    typedef random_access_iterator_tag iterator_category;
#if __cplusplus > 201703L
    typedef contiguous_iterator_tag iterator_concept;
#endif
    typedef typename remove_const<T>::type value_type;
    typedef long difference_type;
    typedef T* pointer;
    typedef T& reference;
    T* start;
    long index;

    __vector_iterator() : start(nullptr), index(0) {}
    __vector_iterator(T* start, long index) : start(start), index(index) {}
    template <class U, class = typename enable_if<is_same<const U, T>::value>::type>
    __vector_iterator(const __vector_iterator<U>& other) : start(other.start), index(other.index) {}
    T& operator*() const { return start[index]; }
    T* operator->() const { return &start[index]; }
    T* base() const { return &start[index]; }
    T& operator[](long k) const { return start[index + k]; }
    __vector_iterator& operator++() { ++index; return *this; }
    __vector_iterator& operator--() { --index; return *this; }
    __vector_iterator operator++(int) { ++index; return {start, index - 1}; }
    __vector_iterator operator--(int) { --index; return {start, index + 1}; }
    __vector_iterator& operator+=(long k) { index += k; return *this; }
    __vector_iterator& operator-=(long k) { index -= k; return *this; }
    __vector_iterator operator+(long k) const { return {start, index + k}; }
    __vector_iterator operator-(long k) const { return {start, index - k}; }
    friend __vector_iterator operator+(long k, const __vector_iterator& at) { return at + k; }
};
#define __EBBTIDE_RELATE(result, op) \
    template <class T, class U> result operator op(const __vector_iterator<T>& a, const __vector_iterator<U>& b) { \
        return a.index op b.index; \
    }
__EBBTIDE_RELATE(bool, ==) __EBBTIDE_RELATE(bool, !=) __EBBTIDE_RELATE(bool, <) __EBBTIDE_RELATE(bool, <=)
__EBBTIDE_RELATE(bool, >) __EBBTIDE_RELATE(bool, >=) __EBBTIDE_RELATE(long, -)
#undef __EBBTIDE_RELATE

template <class T, class A = allocator<T>> class vector {
    template <class I> using __category = typename iterator_traits<I>::iterator_category;
    T* elements = nullptr;
    long count = 0;
    long room = 0;

    void __start(long n) { elements = __ebbtide_allocate<T>(n); count = n; room = n; }
    void __shorten(long n) {
        if constexpr (!is_trivially_destructible<T>::value)
            for (long k = n; k < count; ++k) elements[k].~T();
        count = n;
    }
    void __end() { __shorten(0); __ebbtide_free(elements); }
    void __take(vector& other) {
        elements = other.elements; count = other.count; room = other.room;
        other.elements = nullptr; other.count = 0; other.room = 0;
    }
    void __move_to(long n) {
        T* larger = __ebbtide_allocate<T>(n);
        for (long k = 0; k < count; ++k) {
            ::new (&larger[k]) T(std::move(elements[k]));
            elements[k].~T();
        }
        __ebbtide_free(elements);
        elements = larger;
        room = n;
    }
    template <class I> void __fill_from(I first, I last) {
        if constexpr (is_convertible<__category<I>, random_access_iterator_tag>::value) {
            __start(last - first);
            for (long k = 0; k < count; ++k) ::new (&elements[k]) T(first[k]);
        } else {
            for (; first != last; ++first) emplace_back(*first);
        }
    }
    template <class Source> void __assign(long n, Source source) {
        if (__ebbtide_is_borrowed(*this)) {
            __ebbtide_keep_size(n == count);
        } else if (n != count) {
            __end();
            __start(n);
            if constexpr (!is_trivial<T>::value)
                for (long k = 0; k < n; ++k) ::new (&elements[k]) T(source(k));
        }
        for (long k = 0; k < n; ++k) elements[k] = source(k);
    }
    __vector_iterator<T> __rotate_in(long at, long old_count) {
        if (at != old_count) {
            __reverse(at, old_count); __reverse(old_count, count); __reverse(at, count);
        }
        return {elements, at};
    }
    void __reverse(long first, long end) {
        for (long k = 0; k < (end - first) / 2; ++k) std::swap(elements[first + k], elements[end - 1 - k]);
    }

public:
    typedef T value_type;
    typedef A allocator_type;
    typedef size_t size_type;
    typedef long difference_type;
    typedef T& reference;
    typedef const T& const_reference;
    typedef T* pointer;
    typedef const T* const_pointer;
    typedef __vector_iterator<T> iterator;
    typedef __vector_iterator<const T> const_iterator;
    typedef std::reverse_iterator<iterator> reverse_iterator;
    typedef std::reverse_iterator<const_iterator> const_reverse_iterator;

    vector() noexcept {}
    explicit vector(const A&) noexcept {}
    explicit vector(size_t n) {
        __start(n);
        for (long k = 0; k < count; ++k) ::new (&elements[k]) T();
    }
    vector(size_t n, const T& value) {
        __start(n);
        for (long k = 0; k < count; ++k) ::new (&elements[k]) T(value);
    }
    vector(const vector& other) { __fill_from(other.begin(), other.end()); }
    vector(vector&& other) noexcept {
        if constexpr (is_trivially_copyable<T>::value) {
            if (__ebbtide_is_borrowed(other)) {
                __start(other.count);
                for (long k = 0; k < count; ++k) ::new (&elements[k]) T(std::move(other.elements[k]));
                return;
            }
        }
        __take(other);
    }
    vector(initializer_list<T> items) {
        __start(items.size());
        for (long k = 0; k < count; ++k) ::new (&elements[k]) T(items.begin()[k]);
    }
    template <class I, class = __category<I>> vector(I first, I last) { __fill_from(first, last); }
    vector(size_t n, const A&) : vector(n) {}
    vector(size_t n, const T& value, const A&) : vector(n, value) {}
    vector(const vector& other, const A&) : vector(other) {}
    vector(vector&& other, const A&) : vector(std::move(other)) {}
    vector(initializer_list<T> items, const A&) : vector(items) {}
    template <class I, class = __category<I>> vector(I first, I last, const A&) : vector(first, last) {}
    ~vector() { __end(); }

    vector& operator=(const vector& other) {
        __assign(other.count, [&](long k) -> const T& { return other.elements[k]; });
        return *this;
    }
    vector& operator=(vector&& other) noexcept {
        if constexpr (is_move_assignable<T>::value) {
            if (__ebbtide_is_borrowed(*this) || __ebbtide_is_borrowed(other)) {
                __assign(other.count, [&](long k) -> T&& { return std::move(other.elements[k]); });
                return *this;
            }
        }
        __end();
        __take(other);
        return *this;
    }
    vector& operator=(initializer_list<T> items) { assign(items); return *this; }
    void assign(initializer_list<T> items) {
        __assign(items.size(), [&](long k) -> const T& { return items.begin()[k]; });
    }
    void assign(size_t n, const T& value) { __assign(n, [&](long) -> const T& { return value; }); }
    template <class I, class = __category<I>> void assign(I first, I last) {
        if constexpr (is_convertible<__category<I>, random_access_iterator_tag>::value)
            __assign(last - first, [&](long k) -> T { return T(first[k]); });
        else
            *this = vector(first, last);
    }
    void swap(vector& other) noexcept {
        if constexpr (is_move_assignable<T>::value) {
            if (__ebbtide_is_borrowed(*this) || __ebbtide_is_borrowed(other)) {
                __ebbtide_keep_size(count == other.count);
                for (long k = 0; k < count; ++k) std::swap(elements[k], other.elements[k]);
                return;
            }
        }
        std::swap(elements, other.elements); std::swap(count, other.count); std::swap(room, other.room);
    }

    T& operator[](size_t k) { return elements[k]; }
    const T& operator[](size_t k) const { return elements[k]; }
    T& at(size_t k) { return elements[k]; }
    const T& at(size_t k) const { return elements[k]; }
    T& front() { return elements[0]; }
    const T& front() const { return elements[0]; }
    T& back() { return elements[count - 1]; }
    const T& back() const { return elements[count - 1]; }
    T* data() noexcept { return elements; }
    const T* data() const noexcept { return elements; }
    iterator begin() noexcept { return {elements, 0}; }
    iterator end() noexcept { return {elements, count}; }
    const_iterator begin() const noexcept { return {elements, 0}; }
    const_iterator end() const noexcept { return {elements, count}; }
    const_iterator cbegin() const noexcept { return begin(); }
    const_iterator cend() const noexcept { return end(); }
    reverse_iterator rbegin() noexcept { return reverse_iterator(end()); }
    reverse_iterator rend() noexcept { return reverse_iterator(begin()); }
    const_reverse_iterator rbegin() const noexcept { return const_reverse_iterator(end()); }
    const_reverse_iterator rend() const noexcept { return const_reverse_iterator(begin()); }
    const_reverse_iterator crbegin() const noexcept { return rbegin(); }
    const_reverse_iterator crend() const noexcept { return rend(); }
    size_t size() const noexcept { return count; }
    bool empty() const noexcept { return count == 0; }
    size_t capacity() const noexcept { return room; }
    size_t max_size() const noexcept { return __PTRDIFF_MAX__ / sizeof(T); }
    A get_allocator() const noexcept { return A(); }

    void reserve(size_t n) {
        if (!__ebbtide_is_borrowed(*this) && long(n) > room) __move_to(n);
    }
    void shrink_to_fit() {}
    void clear() noexcept { __shorten(0); }
    void pop_back() { __shorten(count - 1); }
    template <class... Value> void __resize(long n, const Value&... value) {
        if (__ebbtide_is_borrowed(*this)) return __ebbtide_keep_size(n == count);
        if (n > room) __move_to(n);
        for (long k = count; k < n; ++k) ::new (&elements[k]) T(value...);
        __shorten(n);
    }
    void resize(size_t n) { __resize(n); }
    void resize(size_t n, const T& value) { __resize(n, T(value)); }
    template <class... Arguments> T& emplace_back(Arguments&&... arguments) {
        T item = __made(std::forward<Arguments>(arguments)...);
        if (count == room) __move_to(2 * room + 1);
        ::new (&elements[count]) T(std::move(item));
        ++count;
        return elements[count - 1];
    }
    template <class... Arguments> static T __made(Arguments&&... arguments) {
        return T(std::forward<Arguments>(arguments)...);
    }
    void push_back(const T& value) { emplace_back(value); }
    void push_back(T&& value) { emplace_back(std::move(value)); }
    template <class... Arguments> iterator emplace(const_iterator at, Arguments&&... arguments) {
        emplace_back(std::forward<Arguments>(arguments)...);
        return __rotate_in(at.index, count - 1);
    }
    iterator insert(const_iterator at, const T& value) { return emplace(at, value); }
    iterator insert(const_iterator at, T&& value) { return emplace(at, std::move(value)); }
    iterator insert(const_iterator at, size_t n, const T& value) {
        resize(count + n, value);
        return __rotate_in(at.index, count - n);
    }
    template <class I, class = __category<I>> iterator insert(const_iterator at, I first, I last) {
        const long before = count;
        for (; first != last; ++first) emplace_back(*first);
        return __rotate_in(at.index, before);
    }
    iterator insert(const_iterator at, initializer_list<T> items) { return insert(at, items.begin(), items.end()); }
    iterator erase(const_iterator first, const_iterator last) {
        const long gap = last.index - first.index;
        if (gap > 0)
            for (long k = first.index; k < count - gap; ++k) elements[k] = std::move(elements[k + gap]);
        __shorten(count - gap);
        return {elements, first.index};
    }
    iterator erase(const_iterator at) { return erase(at, at + 1); }
};

#if __cpp_deduction_guides >= 201606
template <class I, class T = typename iterator_traits<I>::value_type> vector(I, I) -> vector<T>;
#endif
template <class T, class A> bool operator==(const vector<T, A>& a, const vector<T, A>& b) {
    return a.size() == b.size() && std::equal(a.begin(), a.end(), b.begin());
}
template <class T, class A> bool operator<(const vector<T, A>& a, const vector<T, A>& b) {
    return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end());
}
template <class T, class A> bool operator!=(const vector<T, A>& a, const vector<T, A>& b) { return !(a == b); }
template <class T, class A> bool operator>(const vector<T, A>& a, const vector<T, A>& b) { return b < a; }
template <class T, class A> bool operator<=(const vector<T, A>& a, const vector<T, A>& b) { return !(b < a); }
template <class T, class A> bool operator>=(const vector<T, A>& a, const vector<T, A>& b) { return !(a < b); }
template <class T, class A> void swap(vector<T, A>& a, vector<T, A>& b) noexcept { a.swap(b); }
} // namespace std
)model"

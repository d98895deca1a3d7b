R"model(
// Sorting without recursion, so that it is expanded in place with its comparison.
#pragma once
#define sort __real_sort
#define stable_sort __real_stable_sort
#define nth_element __real_nth_element
#include_next <bits/stl_algo.h>
#undef sort
#undef stable_sort
#undef nth_element
#include <ebbtide_model.h>

namespace std {
struct __ascending {
    template <class T> bool operator()(const T& a, const T& b) const { return a < b; }
};

/// Merges runs of doubling width. Equal elements keep their order, as libstdc++'s do in a short range.
template <class I, class Less = __ascending> void stable_sort(I first, I last, Less less = Less()) {
    typedef typename iterator_traits<I>::value_type T;
    const long n = last - first;
    T* merged = __ebbtide_allocate<T>(n);
    for (long width = 1; width < n; width *= 2) {
        for (long start = 0; start < n; start += 2 * width) {
            const long middle = std::min(start + width, n), end = std::min(middle + width, n);
            long left = start, right = middle;
            for (long k = start; k < end; ++k) {
                const bool takes_right = left == middle || (right < end && less(first[right], first[left]));
                const long taken = takes_right ? right : left;
                if (takes_right) ++right; else ++left;
                ::new (&merged[k]) T(std::move(first[taken]));
            }
        }
        for (long k = 0; k < n; ++k) {
            first[k] = std::move(merged[k]);
            merged[k].~T();
        }
    }
    __ebbtide_free(merged);
}
template <class I, class Less = __ascending> void sort(I first, I last, Less less = Less()) {
    std::stable_sort(first, last, less);
}
template <class I, class Less = __ascending> void nth_element(I first, I, I last, Less less = Less()) {
    std::stable_sort(first, last, less);
}
} // namespace std
)model"

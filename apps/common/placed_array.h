#pragma once

#include <cstdlib>
#include <memory>

namespace apps {

/// Memory for a kernel's array: it begins a cache line, and if it is large it has huge pages.
class PlacedBytes {
public:
    PlacedBytes() = default;
    explicit PlacedBytes(std::size_t bytes);

    void* begin() const { return begin_; }

private:
    struct Free {
        void operator()(void* memory) const { std::free(memory); }
    };

    std::unique_ptr<void, Free> memory_;
    void* begin_ = nullptr;
};

/// Its elements are not set, so that the threads which will use them can be the first to touch them.
template <class Number> class PlacedArray {
public:
    PlacedArray() = default;
    explicit PlacedArray(std::size_t size) : bytes_(size * sizeof(Number)), size_(size) {}

    Number* data() { return static_cast<Number*>(bytes_.begin()); }
    const Number* data() const { return static_cast<const Number*>(bytes_.begin()); }
    std::size_t size() const { return size_; }

private:
    PlacedBytes bytes_;
    std::size_t size_ = 0;
};

} // namespace apps

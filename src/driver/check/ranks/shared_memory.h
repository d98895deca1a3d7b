// Memory that other processes can have too.
#pragma once

#include "driver/files.h"

namespace ebbtide::driver {

/// It starts as zeros, and only the pages that are touched cost anything. Forks of this process share it.
class SharedMemory {
public:
    explicit SharedMemory(std::size_t bytes);
    ~SharedMemory();
    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;

    /// Lets any process of this user open it as `path`.
    void publish(const Path& path) const;
    template <class T> T* at(std::size_t offset) const { return reinterpret_cast<T*>(start_ + offset); }

private:
    int descriptor_;
    std::size_t bytes_;
    unsigned char* start_ = nullptr;
};

} // namespace ebbtide::driver

#include "driver/check/ranks/shared_memory.h"

#include <sys/mman.h>
#include <unistd.h>

namespace ebbtide::driver {

SharedMemory::SharedMemory(std::size_t bytes)
    : descriptor_(memfd_create("values", MFD_CLOEXEC)), bytes_(bytes) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
    void* mapped = ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0
                       ? MAP_FAILED
                       : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
    if (mapped == MAP_FAILED) {
        close(descriptor_);
        throw std::bad_alloc();
    }
    start_ = static_cast<unsigned char*>(mapped);
}

SharedMemory::~SharedMemory() {
    munmap(start_, bytes_);
    close(descriptor_);
}

void SharedMemory::publish(const Path& path) const {
    std::filesystem::remove(path);
    std::filesystem::create_symlink(
        std::filesystem::canonical("/proc/self") / "fd" / std::to_string(descriptor_), path);
}

} // namespace ebbtide::driver

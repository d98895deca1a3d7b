// Preloaded into a rank. At its end it prints the largest allocation that came between the start of MPI and
// the rank's last halo message, and so before or during a solve.
#include "pmpi.h"

#include <algorithm>
#include <cstdio>
#include <mpi.h>

namespace {

// The apps allocate on their main thread, and MPI has others.
thread_local std::size_t largest = 0;
std::size_t largest_in_solves = 0;

std::size_t noted(std::size_t bytes) {
    largest = std::max(largest, bytes);
    return bytes;
}

} // namespace

extern "C" {

void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t bytes) noexcept { return __libc_malloc(noted(bytes)); }
void* calloc(std::size_t count, std::size_t size) noexcept { return __libc_calloc(1, noted(count * size)); }
void* realloc(void* memory, std::size_t bytes) noexcept { return __libc_realloc(memory, noted(bytes)); }
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
    return __libc_memalign(alignment, noted(bytes));
}

int posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) noexcept {
    *memory = aligned_alloc(alignment, bytes);
    return *memory ? 0 : 1;
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
    const int error = PMPI_Init_thread(argc, argv, required, provided);
    largest = 0;
    pmpi::set_listener([](pmpi::Event event) {
        if (event.kind == pmpi::Event::Receive) largest_in_solves = largest;
    });
    return error;
}

int MPI_Finalize() {
    std::printf("heap: %zu\n", largest_in_solves);
    return PMPI_Finalize();
}
}

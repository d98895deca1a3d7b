/* Runs a CUDA grid on the calling thread, and gives it CUDA's host calls. ebbtide_cuda.h includes this.
 * A thread that reaches a barrier keeps its stack, and the next one starts on another. */
#ifndef EBBTIDE_CUDA_THREADS_H
#define EBBTIDE_CUDA_THREADS_H

#include <time.h>
#include <ucontext.h>

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#define __shared__ static

inline uint3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;

namespace ebbtide_cuda {

inline cudaError last_error = cudaSuccess;
alignas(64) inline char dynamic_bytes[228 << 10];
struct DynamicMemory {
    template <class T> operator T*() const { return reinterpret_cast<T*>(dynamic_bytes); }
};

enum class State { Idle, AtWarpBarrier, AtBlockBarrier };

class Block {
public:
    void run(const std::function<void()>& thread) {
        thread_ = &thread;
        started_ = 0;
        for (size_t k = 0; started_ < count(); k++) {
            if (k == fibers_.size()) add_fiber();
            resume(*fibers_[k]);
        }
        while (release(State::AtWarpBarrier) || release(State::AtBlockBarrier)) continue;
    }

    void pause(State state) {
        running_->state = state;
        running_->index = threadIdx;
        swapcontext(&running_->context, &scheduler_);
    }

    static Block& the() {
        static Block block;
        return block;
    }

private:
    enum { STACK_BYTES = 512 << 10 };
    struct Fiber {
        ucontext_t context{};
        State state = State::Idle;
        uint3 index{};
        std::unique_ptr<char[]> stack{new char[STACK_BYTES]};
    };

    static unsigned count() { return blockDim.x * blockDim.y * blockDim.z; }

    static void work() {
        for (Block& block = the();; block.pause(State::Idle))
            while (block.started_ < count()) {
                const unsigned k = block.started_++;
                threadIdx = {k % blockDim.x, k / blockDim.x % blockDim.y, k / blockDim.x / blockDim.y};
                (*block.thread_)();
            }
    }

    void add_fiber() {
        ucontext_t& context = fibers_.emplace_back(new Fiber)->context;
        getcontext(&context);
        context.uc_stack.ss_sp = fibers_.back()->stack.get();
        context.uc_stack.ss_size = STACK_BYTES;
        makecontext(&context, work, 0);
    }

    void resume(Fiber& fiber) {
        running_ = &fiber;
        threadIdx = fiber.index;
        swapcontext(&scheduler_, &fiber.context);
    }

    bool release(State state) {
        bool has_any = false;
        for (const auto& fiber : fibers_)
            if (fiber->state == state) has_any = true, resume(*fiber);
        return has_any;
    }

    std::vector<std::unique_ptr<Fiber>> fibers_;
    ucontext_t scheduler_{};
    Fiber* running_ = nullptr;
    const std::function<void()>* thread_ = nullptr;
    unsigned started_ = 0;
};

inline void run_grid(dim3 grid, dim3 block, size_t shared_bytes, const std::function<void()>& thread) {
    static std::mutex one_at_a_time;
    const std::lock_guard<std::mutex> lock(one_at_a_time);
    const double threads = 1.0 * block.x * block.y * block.z;
    if (threads < 1 || threads > 1024 || block.z > 64 || grid.x == 0 || grid.x > INT_MAX ||
        grid.y - 1 >= 65535 || grid.z - 1 >= 65535 || shared_bytes > sizeof dynamic_bytes) {
        last_error = cudaErrorInvalidConfiguration;
        return;
    }
    gridDim = grid;
    blockDim = block;
    for (blockIdx.z = 0; blockIdx.z < grid.z; blockIdx.z++)
        for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++) Block::the().run(thread);
}

/* launch(kernel, grid, block)(arguments) stands for kernel<<<grid, block>>>(arguments). */
template <class Kernel>
auto launch(Kernel kernel, dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t = nullptr) {
    return [=](auto&&... arguments) { run_grid(grid, block, shared_bytes, [&] { kernel(arguments...); }); };
}

template <class T> cudaError allocate(T** pointer, size_t bytes) {
    void* block = nullptr;
    if (posix_memalign(&block, 256, bytes) != 0) return last_error = cudaErrorMemoryAllocation;
    *pointer = static_cast<T*>(block);
    return cudaSuccess;
}

} // namespace ebbtide_cuda

inline void __syncthreads() { ebbtide_cuda::Block::the().pause(ebbtide_cuda::State::AtBlockBarrier); }
inline void __syncwarp(unsigned = ~0U) {
    ebbtide_cuda::Block::the().pause(ebbtide_cuda::State::AtWarpBarrier);
}
inline void __ebbtide_begin_atomic() {}
inline void __ebbtide_end_atomic() {}
inline void __ebbtide_inline_ptx() {
    fputs("ebbtide: a kernel has reached inline PTX, which cannot run on the host\n", stderr);
    exit(EXIT_FAILURE);
}

struct CUevent_st {
    timespec when;
};

#define EBBTIDE_ALLOCATES(NAME)                                                                              \
    template <class T, class... More> cudaError NAME(T** pointer, size_t bytes, More...) {                   \
        return ebbtide_cuda::allocate(pointer, bytes);                                                       \
    }
EBBTIDE_ALLOCATES(cudaMalloc)
EBBTIDE_ALLOCATES(cudaMallocAsync)
EBBTIDE_ALLOCATES(cudaMallocManaged)
EBBTIDE_ALLOCATES(cudaMallocHost)
EBBTIDE_ALLOCATES(cudaHostAlloc)
inline cudaError cudaFree(void* block) { return free(block), cudaSuccess; }
inline cudaError cudaFreeHost(void* block) { return cudaFree(block); }
inline cudaError cudaFreeAsync(void* block, cudaStream_t) { return cudaFree(block); }

inline cudaError cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
    return memmove(to, from, bytes), cudaSuccess;
}
inline cudaError cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                                 cudaStream_t = nullptr) {
    return cudaMemcpy(to, from, bytes, kind);
}
inline cudaError cudaMemset(void* to, int value, size_t bytes) {
    return memset(to, value, bytes), cudaSuccess;
}
inline cudaError cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t = nullptr) {
    return cudaMemset(to, value, bytes);
}
template <class T>
cudaError cudaMemcpyToSymbol(T& symbol, const void* from, size_t bytes, size_t offset = 0,
                             cudaMemcpyKind kind = cudaMemcpyDefault) {
    return cudaMemcpy((char*)&symbol + offset, from, bytes, kind);
}
template <class T>
cudaError cudaMemcpyFromSymbol(void* to, const T& symbol, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyDefault) {
    return cudaMemcpy(to, (const char*)&symbol + offset, bytes, kind);
}

#define EBBTIDE_SUCCEEDS(NAME)                                                                               \
    template <class... Any> cudaError NAME(Any...) { return cudaSuccess; }
EBBTIDE_SUCCEEDS(cudaDeviceSynchronize)
EBBTIDE_SUCCEEDS(cudaThreadSynchronize)
EBBTIDE_SUCCEEDS(cudaDeviceReset)
EBBTIDE_SUCCEEDS(cudaSetDevice)
EBBTIDE_SUCCEEDS(cudaStreamSynchronize)
EBBTIDE_SUCCEEDS(cudaStreamDestroy)
EBBTIDE_SUCCEEDS(cudaStreamWaitEvent)
EBBTIDE_SUCCEEDS(cudaEventSynchronize)
EBBTIDE_SUCCEEDS(cudaMemPrefetchAsync)
EBBTIDE_SUCCEEDS(cudaFuncSetCacheConfig)
EBBTIDE_SUCCEEDS(cudaFuncSetAttribute)
EBBTIDE_SUCCEEDS(cudaDeviceSetCacheConfig)
EBBTIDE_SUCCEEDS(cudaProfilerStart)
EBBTIDE_SUCCEEDS(cudaProfilerStop)

inline cudaError cudaStreamCreate(cudaStream_t* stream) { return *stream = nullptr, cudaSuccess; }
inline cudaError cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
    return cudaStreamCreate(stream);
}
inline cudaError cudaEventCreate(cudaEvent_t* event) { return *event = new CUevent_st{}, cudaSuccess; }
inline cudaError cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return cudaEventCreate(event); }
inline cudaError cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }
inline cudaError cudaEventRecord(cudaEvent_t event, cudaStream_t = nullptr) {
    return clock_gettime(CLOCK_MONOTONIC, &event->when), cudaSuccess;
}
inline cudaError cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    *milliseconds = 1e3F * (float)(end->when.tv_sec - start->when.tv_sec) +
                    1e-6F * (float)(end->when.tv_nsec - start->when.tv_nsec);
    return cudaSuccess;
}

inline cudaError cudaPeekAtLastError() { return ebbtide_cuda::last_error; }
inline cudaError cudaGetLastError() {
    const cudaError error = ebbtide_cuda::last_error;
    ebbtide_cuda::last_error = cudaSuccess;
    return error;
}
inline const char* cudaGetErrorString(cudaError error) {
    return error == cudaSuccess                 ? "no error"
           : error == cudaErrorMemoryAllocation ? "out of memory"
                                                : "invalid argument";
}
inline const char* cudaGetErrorName(cudaError error) { return cudaGetErrorString(error); }
inline cudaError cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError cudaMemGetInfo(size_t* left, size_t* total) {
    return *left = *total = (size_t)1 << 36, cudaSuccess;
}
/* With EBBTIDE_CUDA_COPIES defined, Ebbtide's runtime copies arrays as it would to a GPU. */
inline cudaError cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void*) {
#ifdef EBBTIDE_CUDA_COPIES
    attributes->type = cudaMemoryTypeUnregistered;
#else
    attributes->type = cudaMemoryTypeManaged;
#endif
    return cudaSuccess;
}

#endif

R"model(
// What the reader sees in place of runtime/ebbtide_cuda_threads.h. Raising looks for the functions named
// __ebbtide_*. Host calls are macros, so that the C library's rules see their typed arguments.
#pragma once

#define __shared__ __attribute__((annotate("__shared")))
#define EBBTIDE_DYNAMIC __attribute__((annotate("__dynamic")))

extern "C" {
void __ebbtide_begin_launch(unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, size_t);
void __ebbtide_end_launch(void);
void __ebbtide_barrier(void);
void __ebbtide_begin_atomic(void);
void __ebbtide_end_atomic(void);
void __ebbtide_inline_ptx(void);
void __ebbtide_device_heap(void);
}
extern const uint3 threadIdx, blockIdx, blockDim, gridDim;

inline void __ebbtide_configure(const dim3& grid, const dim3& block, size_t bytes) {
    __ebbtide_begin_launch(grid.x, grid.y, grid.z, block.x, block.y, block.z, bytes);
}
#define EBBTIDE_CONFIGURE(grid, block, bytes, ...) __ebbtide_configure(grid, block, bytes)
#define EBBTIDE_BEGIN_LAUNCH(...) EBBTIDE_CONFIGURE(__VA_ARGS__, 0, 0)
#define __syncthreads() __ebbtide_barrier()
#define __syncwarp(...) __ebbtide_barrier()

#define EBBTIDE_ALLOCATE(pointer, bytes) ((void)posix_memalign((void**)(pointer), 256, bytes), cudaSuccess)
#define cudaMalloc(pointer, ...) (__ebbtide_device_heap(), EBBTIDE_ALLOCATE(pointer, (__VA_ARGS__)))
#define cudaMallocAsync(pointer, bytes, ...) cudaMalloc(pointer, bytes)
#define cudaMallocManaged(pointer, bytes, ...) cudaMalloc(pointer, bytes)
#define cudaMallocHost(pointer, bytes, ...) cudaMalloc(pointer, bytes)
#define cudaHostAlloc(pointer, bytes, ...) cudaMalloc(pointer, bytes)
#define cudaFree(...) (__ebbtide_device_heap(), free(__VA_ARGS__), cudaSuccess)
#define cudaFreeHost(...) cudaFree(__VA_ARGS__)
#define cudaFreeAsync(pointer, ...) cudaFree(pointer)
#define cudaMemcpy(to, from, bytes, ...) ((void)memcpy(to, from, bytes), cudaSuccess)
#define cudaMemcpyAsync(...) cudaMemcpy(__VA_ARGS__)
#define cudaMemset(to, value, bytes, ...) ((void)memset(to, value, bytes), cudaSuccess)
#define cudaMemsetAsync(...) cudaMemset(__VA_ARGS__)
template <class T> T* __ebbtide_start(T& scalar) { return &scalar; }
template <class T, size_t N> T* __ebbtide_start(T (&array)[N]) { return array; }
#define EBBTIDE_AT(symbol, offset, ...) (__ebbtide_start(symbol) + (offset) / sizeof *__ebbtide_start(symbol))
#define cudaMemcpyToSymbol(symbol, from, bytes, ...) cudaMemcpy(EBBTIDE_AT(symbol, ##__VA_ARGS__, 0), from, bytes)
#define cudaMemcpyFromSymbol(to, symbol, bytes, ...) cudaMemcpy(to, EBBTIDE_AT(symbol, ##__VA_ARGS__, 0), bytes)

#define cudaDeviceSynchronize() cudaSuccess
#define cudaThreadSynchronize() cudaSuccess
#define cudaGetLastError() cudaSuccess
#define cudaPeekAtLastError() cudaSuccess
#define cudaStreamCreate(...) cudaSuccess
#define cudaStreamCreateWithFlags(...) cudaSuccess
#define cudaStreamSynchronize(...) cudaSuccess
#define cudaStreamDestroy(...) cudaSuccess
#define cudaStreamWaitEvent(...) cudaSuccess
#define cudaEventCreate(...) cudaSuccess
#define cudaEventCreateWithFlags(...) cudaSuccess
#define cudaEventRecord(...) cudaSuccess
#define cudaEventSynchronize(...) cudaSuccess
#define cudaEventDestroy(...) cudaSuccess
#define cudaEventElapsedTime(milliseconds, ...) (*(milliseconds) = 0, cudaSuccess)
#define cudaMemPrefetchAsync(...) cudaSuccess
#define cudaFuncSetCacheConfig(...) cudaSuccess
#define cudaFuncSetAttribute(...) cudaSuccess
#define cudaDeviceSetCacheConfig(...) cudaSuccess
#define cudaProfilerStart() cudaSuccess
#define cudaProfilerStop() cudaSuccess
// A head has the one device that was chosen before it began.
#define cudaDeviceReset() cudaSuccess
#define cudaSetDevice(...) cudaSuccess
#define cudaGetDevice(device) (*(device) = 0, cudaSuccess)
#define cudaGetDeviceCount(count) (*(count) = 1, cudaSuccess)

extern "C" {
const char* cudaGetErrorString(cudaError);
const char* cudaGetErrorName(cudaError);
cudaError cudaMemGetInfo(size_t*, size_t*);
cudaError cudaPointerGetAttributes(cudaPointerAttributes*, const void*);
}
)model"

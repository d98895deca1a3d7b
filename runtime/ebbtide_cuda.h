/* CUDA's language and runtime on the host, for a .cu file that is built without a toolkit. Device memory is
 * host memory, and every call is over when it returns, so streams and events order nothing. */
#ifndef EBBTIDE_CUDA_H
#define EBBTIDE_CUDA_H

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmath>
#include <cstdlib>
#include <type_traits>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define CUDART_VERSION 12000
#define CUDART_PI 3.14159265358979323846
#define CUDART_PI_F 3.141592654f
#define CUDART_INF HUGE_VAL
#define CUDART_INF_F HUGE_VALF

enum cudaError {
    cudaSuccess = 0,
    cudaErrorInvalidValue = 1,
    cudaErrorMemoryAllocation = 2,
    cudaErrorInvalidConfiguration = 9,
    cudaErrorInsufficientDriver = 35,
    cudaErrorNoDevice = 100,
    cudaErrorNotReady = 600
};
typedef cudaError cudaError_t;
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
enum cudaMemcpyKind {
    cudaMemcpyHostToHost,
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault
};
enum cudaMemoryType {
    cudaMemoryTypeUnregistered,
    cudaMemoryTypeHost,
    cudaMemoryTypeDevice,
    cudaMemoryTypeManaged
};
enum cudaFuncCache { cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1 };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };
enum {
    cudaStreamDefault = 0,
    cudaStreamNonBlocking = 1,
    cudaEventDefault = 0,
    cudaEventDisableTiming = 2,
    cudaHostAllocDefault = 0,
    cudaMemAttachGlobal = 1,
    cudaCpuDeviceId = -1
};
struct cudaPointerAttributes {
    cudaMemoryType type;
};
struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, sharedMemPerBlock;
    int major, minor, multiProcessorCount, warpSize, maxThreadsPerBlock, maxThreadsPerMultiProcessor;
    int maxThreadsDim[3], maxGridSize[3];
};
enum cudaDeviceAttr {
    cudaDevAttrMaxThreadsPerBlock = 1,
    cudaDevAttrMaxSharedMemoryPerBlock = 8,
    cudaDevAttrWarpSize = 10,
    cudaDevAttrMultiProcessorCount = 16
};

/* The answers are those of a typical GPU. They shape launches, on which no result should depend. */
inline cudaError cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
    properties->name[0] = 0;
    properties->totalGlobalMem = (size_t)1 << 36;
    properties->sharedMemPerBlock = 48 << 10;
    properties->major = 8;
    properties->minor = 0;
    properties->multiProcessorCount = 108;
    properties->warpSize = 32;
    properties->maxThreadsPerBlock = properties->maxThreadsDim[0] = properties->maxThreadsDim[1] = 1024;
    properties->maxThreadsDim[2] = 64;
    properties->maxThreadsPerMultiProcessor = 2048;
    properties->maxGridSize[0] = INT_MAX;
    properties->maxGridSize[1] = properties->maxGridSize[2] = 65535;
    return cudaSuccess;
}
inline cudaError cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
    *value = attribute == cudaDevAttrMaxThreadsPerBlock        ? 1024
             : attribute == cudaDevAttrMaxSharedMemoryPerBlock ? 48 << 10
             : attribute == cudaDevAttrWarpSize                ? 32
                                                               : 108;
    return cudaSuccess;
}

#define EBBTIDE_VECTORS(NAME, T)                                                                             \
    struct NAME##2 { T x, y; };                                                                              \
    struct NAME##3 { T x, y, z; };                                                                           \
    struct NAME##4 { T x, y, z, w; };                                                                        \
    inline NAME##2 make_##NAME##2(T x, T y) { return {x, y}; }                                               \
    inline NAME##3 make_##NAME##3(T x, T y, T z) { return {x, y, z}; }                                       \
    inline NAME##4 make_##NAME##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EBBTIDE_VECTORS(float, float)
EBBTIDE_VECTORS(double, double)
EBBTIDE_VECTORS(int, int)
EBBTIDE_VECTORS(uint, unsigned)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned nx = 1, unsigned ny = 1, unsigned nz = 1) : x(nx), y(ny), z(nz) {}
};
constexpr int warpSize = 32;

#include "ebbtide_cuda_threads.h"

/* Needs the coordinates and barriers above. */
#include "ebbtide_cuda_intrinsics.h"

#endif

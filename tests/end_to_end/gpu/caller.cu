// What a hand-written CUDA program does around the generated adjoint of heat.c.
#include "ebbtide_device_cuda.h"

#include <cuda_runtime.h>

extern "C" void heat_b(int n, const double *x, double *xb, const double *k, double *kb, double *y, double *yb);

// The same call on device pointers and a stream. Returns the bytes that the runtime moved, or -1 on an error.
extern "C" long heat_b_on_device(int n, double *x, double *xb, double *k, double *kb, double *y, double *yb)
{
    const size_t bytes = sizeof(double) * n * n;
    double *host[] = {x, xb, k, kb, y, yb}, *device[6];
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    for (int a = 0; a < 6; a++) {
        cudaMalloc(&device[a], bytes);
        cudaMemcpyAsync(device[a], host[a], bytes, cudaMemcpyHostToDevice, stream);
    }
    ebbtide_cuda_set_stream(stream);
    heat_b(n, device[0], device[1], device[2], device[3], device[4], device[5]);
    ebbtide_cuda_set_stream(nullptr);
    for (int a = 0; a < 6; a++)
        cudaMemcpyAsync(host[a], device[a], bytes, cudaMemcpyDeviceToHost, stream);
    const cudaError_t error = cudaStreamSynchronize(stream);
    for (double *array : device)
        cudaFree(array);
    ebbtide_device_counts counts;
    ebbtide_device_count(&counts);
    return error == cudaSuccess ? counts.bytes_to_device + counts.bytes_to_host : -1;
}

// Bytes read and written in a second by copies within the device, or -1 on an error.
extern "C" double copy_bandwidth(size_t bytes, int turns)
{
    char *from, *to;
    cudaEvent_t start, stop;
    cudaMalloc(&from, bytes);
    cudaMalloc(&to, bytes);
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaMemset(from, 1, bytes);
    cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice);
    cudaEventRecord(start);
    for (int turn = 0; turn < turns; turn++)
        cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float milliseconds = 0;
    const cudaError_t error = cudaEventElapsedTime(&milliseconds, start, stop);
    cudaFree(from);
    cudaFree(to);
    return error == cudaSuccess ? 2e3 * bytes * turns / milliseconds : -1;
}

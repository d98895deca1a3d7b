// The device behind CUDA's runtime library.
#include "ebbtide_device_backend.h"
#include "ebbtide_device_cuda.h"

#include <cuda_runtime.h>
#include <string.h>

namespace {

/// Halos and sums go through pinned memory of this size. The driver stages larger arrays itself.
constexpr size_t staging_bytes = 4 << 20;

int device = -1;
cudaDeviceProp properties;
cudaStream_t streams[EBBTIDE_STREAMS], callers_stream, kernels_stream;
cudaEvent_t event;
char* staging;
const char* kernel_name = "";

void check(cudaError_t error, const char* what) {
    if (error != cudaSuccess) ebbtide_device_fail("CUDA failed in %s: %s", what, cudaGetErrorString(error));
}

void open_device() {
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaErrorInsufficientDriver)
        ebbtide_device_fail("there is no CUDA driver, or it is older than the toolkit. Install one, or "
                            "generate the code for another --target");
    if (error == cudaErrorNoDevice || (error == cudaSuccess && count == 0))
        ebbtide_device_fail(
            "CUDA finds no device. Check CUDA_VISIBLE_DEVICES, or generate the code for another --target");
    check(error, "counting the devices");
    // A caller that has chosen a device itself keeps it.
    check(cudaGetDevice(&device), "asking for the device");
    if (const int chosen = ebbtide_choose_device(count); chosen >= 0 && device == 0) device = chosen;
    check(cudaSetDevice(device), "opening the device");
    check(cudaGetDeviceProperties(&properties, device), "asking the device's name");
    for (cudaStream_t& stream : streams)
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
    check(cudaMallocHost(&staging, staging_bytes), "pinning memory");
}

void make_wait(cudaStream_t later, cudaStream_t earlier) {
    check(cudaEventRecord(event, earlier), "marking a stream");
    check(cudaStreamWaitEvent(later, event, 0), "joining two streams");
}

const char* enter() {
    if (device < 0) open_device();
    check(cudaSetDevice(device), "opening the device");
    if (!callers_stream) check(cudaDeviceSynchronize(), "the caller's work");
    for (cudaStream_t stream : streams)
        if (callers_stream) make_wait(stream, callers_stream);
    return properties.name;
}

void finish(int stream) { check(cudaStreamSynchronize(streams[stream]), "a kernel"); }

int leave() {
    for (int k = 0; k < EBBTIDE_STREAMS; k++)
        if (callers_stream)
            make_wait(callers_stream, streams[k]);
        else
            finish(k);
    return callers_stream == nullptr;
}

ebbtide_residence residence(const void* address) {
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, address), "asking where an array lies");
    return attributes.type == cudaMemoryTypeDevice    ? EBBTIDE_ON_DEVICE
           : attributes.type == cudaMemoryTypeManaged ? EBBTIDE_ON_BOTH
                                                      : EBBTIDE_ON_HOST;
}

int64_t free_bytes() {
    size_t left = 0, total = 0;
    check(cudaMemGetInfo(&left, &total), "asking for the free memory");
    return static_cast<int64_t>(left);
}

void* allocate(char* /*host*/, size_t bytes) {
    void* memory = nullptr;
    if (cudaMalloc(&memory, bytes) == cudaSuccess) return memory;
    const cudaError_t error = cudaGetLastError();
    if (error != cudaErrorMemoryAllocation) check(error, "allocating an array");
    return nullptr;
}

void release(void* memory, char* /*host*/, size_t /*bytes*/) { check(cudaFree(memory), "freeing an array"); }

void transfer(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    check(cudaMemcpyAsync(to, from, bytes, kind, streams[EBBTIDE_TRANSFER_STREAM]), "a transfer");
    finish(EBBTIDE_TRANSFER_STREAM);
}

void upload(void* memory, size_t offset, const void* from, size_t bytes) {
    if (bytes <= staging_bytes) from = memcpy(staging, from, bytes);
    transfer(static_cast<char*>(memory) + offset, from, bytes, cudaMemcpyHostToDevice);
}

void download(void* to, void* memory, size_t offset, size_t bytes) {
    transfer(bytes <= staging_bytes ? staging : to, static_cast<char*>(memory) + offset, bytes,
             cudaMemcpyDeviceToHost);
    if (bytes <= staging_bytes) memcpy(to, staging, bytes);
}

void copy(void* to, size_t to_offset, void* from, size_t from_offset, size_t bytes, int stream) {
    check(cudaMemcpyAsync(static_cast<char*>(to) + to_offset, static_cast<char*>(from) + from_offset, bytes,
                          cudaMemcpyDeviceToDevice, streams[stream]),
          "a copy");
}

void zero(void* memory, size_t bytes, int stream) {
    check(cudaMemsetAsync(memory, 0, bytes, streams[stream]), "zeroing an array");
}

void order(int later, int earlier) { make_wait(streams[later], streams[earlier]); }

} // namespace

void ebbtide_cuda_begin(void) {
    static const ebbtide_backend cuda = {enter,  leave,    residence, free_bytes, allocate, release,
                                         upload, download, copy,      zero,       order,    finish};
    ebbtide_device_begin(&cuda);
}

void ebbtide_cuda_set_stream(void* stream) { callers_stream = static_cast<cudaStream_t>(stream); }

void ebbtide_cuda_prepare(const char* kernel) {
    kernel_name = kernel;
    kernels_stream = streams[ebbtide_kernel_queue(kernel)];
}

void* ebbtide_cuda_stream(void) { return kernels_stream; }

void* ebbtide_cuda_address(const void* array) {
    int64_t offset = 0;
    void* memory = ebbtide_device_place(array, &offset);
    return memory ? static_cast<char*>(memory) + offset : const_cast<void*>(array);
}

void ebbtide_cuda_check(void) { check(cudaGetLastError(), kernel_name); }

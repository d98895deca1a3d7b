/* What the launchers of CUDA kernels need, and the caller's stream. */
#ifndef EBBTIDE_DEVICE_CUDA_H
#define EBBTIDE_DEVICE_CUDA_H

#include "ebbtide_device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* From now on, generated code starts after the work that this cudaStream_t has been given, and later work on
 * it waits for the generated kernels. A call whose arrays all lie on the device then returns at once. With
 * null, the default, a call waits for the whole device before and after. */
void ebbtide_cuda_set_stream(void* stream);

/* For launchers. The first moves the kernel's arrays; the last ends the program if the launch failed. */
void ebbtide_cuda_prepare(const char* kernel);
void* ebbtide_cuda_stream(void);
void* ebbtide_cuda_address(const void* array);
void ebbtide_cuda_check(void);

#ifdef __cplusplus
}

/* A grid has at least one block, and along y and z at most 65,535: kernels stride over the rest. */
inline unsigned ebbtide_blocks(long threads, long each) {
    return threads > each ? (threads + each - 1) / each : 1;
}
inline unsigned ebbtide_rows(long threads, long each) {
    return threads > 65535 * each ? 65535 : ebbtide_blocks(threads, each);
}

#ifdef EBBTIDE_BEGIN_LAUNCH /* Ebbtide is raising the kernels, which will then work on the host's arrays. */
#define ebbtide_on_device(array) (array)
#else
template <class T> T* ebbtide_on_device(T* array) { return static_cast<T*>(ebbtide_cuda_address(array)); }
#endif

#endif
#endif

/* OpenCL 1.2, through the ICD loader. It is declared here, so that a build needs no OpenCL headers. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* dlmopen */
#endif
#include "ebbtide_device_opencl.h"

#include "ebbtide_device_backend.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
    CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
    CL_OUT_OF_HOST_MEMORY = -6,
    CL_GPU_OR_ACCELERATOR = 4 | 8,
    CL_ANY_DEVICE = 1 | 2 | 4 | 8,
    CL_MEM_READ_WRITE = 1,
    CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    CL_DEVICE_NAME = 0x102B,
    CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
    MOST_DEVICES = 64
};
typedef void* Handle;

#define FUNCTIONS(F)                                                                                         \
    F(int, GetPlatformIDs, (unsigned, Handle*, unsigned*))                                                   \
    F(int, GetDeviceIDs, (Handle, uint64_t, unsigned, Handle*, unsigned*))                                   \
    F(int, GetDeviceInfo, (Handle, unsigned, size_t, void*, size_t*))                                        \
    F(Handle, CreateContext, (const intptr_t*, unsigned, const Handle*, void*, void*, int*))                 \
    F(Handle, CreateCommandQueue, (Handle, Handle, uint64_t, int*))                                          \
    F(Handle, CreateBuffer, (Handle, uint64_t, size_t, void*, int*))                                         \
    F(int, ReleaseMemObject, (Handle))                                                                       \
    F(int, ReleaseEvent, (Handle))                                                                           \
    F(int, EnqueueWriteBuffer,                                                                               \
      (Handle, Handle, unsigned, size_t, size_t, const void*, unsigned, void*, void*))                       \
    F(int, EnqueueReadBuffer, (Handle, Handle, unsigned, size_t, size_t, void*, unsigned, void*, void*))     \
    F(int, EnqueueCopyBuffer, (Handle, Handle, Handle, size_t, size_t, size_t, unsigned, void*, void*))      \
    F(int, EnqueueFillBuffer, (Handle, Handle, const void*, size_t, size_t, size_t, unsigned, void*, void*)) \
    F(int, EnqueueMarkerWithWaitList, (Handle, unsigned, const Handle*, Handle*))                            \
    F(int, EnqueueBarrierWithWaitList, (Handle, unsigned, const Handle*, Handle*))                           \
    F(int, Flush, (Handle))                                                                                  \
    F(int, Finish, (Handle))                                                                                 \
    F(Handle, CreateProgramWithSource, (Handle, unsigned, const char**, const size_t*, int*))                \
    F(int, BuildProgram, (Handle, unsigned, const Handle*, const char*, void*, void*))                       \
    F(int, GetProgramBuildInfo, (Handle, Handle, unsigned, size_t, void*, size_t*))                          \
    F(Handle, CreateKernel, (Handle, const char*, int*))                                                     \
    F(int, GetKernelWorkGroupInfo, (Handle, Handle, unsigned, size_t, void*, size_t*))                       \
    F(int, SetKernelArg, (Handle, unsigned, size_t, const void*))                                            \
    F(int, EnqueueNDRangeKernel,                                                                             \
      (Handle, Handle, unsigned, const size_t*, const size_t*, const size_t*, unsigned, void*, void*))

#define DECLARE(RESULT, NAME, PARAMETERS)                                                                    \
    RESULT(*NAME) PARAMETERS; /* NOLINT(bugprone-macro-parentheses): a declarator */
static struct {
    FUNCTIONS(DECLARE)
} cl;

static Handle device, context, queues[EBBTIDE_STREAMS];
static char device_name[256];
static int64_t bytes_left;

static void check(int status, const char* what) {
    if (status <= CL_MEM_OBJECT_ALLOCATION_FAILURE && status >= CL_OUT_OF_HOST_MEMORY)
        ebbtide_device_fail("%s is out of memory or other resources, in %s. Lower --memory or "
                            "EBBTIDE_MEMORY, or use more ranks",
                            device_name, what);
    if (status != 0)
        ebbtide_device_fail("OpenCL failed with error %d on %s, in %s", status, device_name, what);
}

static void load_function(void* library, const char* name, void* slot) {
    void* function = dlsym(library, name);
    if (!function) ebbtide_device_fail("the OpenCL library has no %s; version 1.2 is needed", name);
    memcpy(slot, (const void*)&function, sizeof function);
}

static void load_library(void) {
    const char* chosen = getenv("EBBTIDE_OPENCL_LIBRARY");
    const char* name = chosen ? chosen : "libOpenCL.so.1";
    void* library = NULL;
#ifdef LM_ID_NEWLM
    /* A driver's own Clang crashes if its symbols meet another's, as they would in `ebbtide check`. */
    if (dlsym(RTLD_DEFAULT, "_ZN5clang19getClangFullVersionB5cxx11Ev"))
        library = dlmopen(LM_ID_NEWLM, name, RTLD_NOW);
#endif
    if (!library) library = dlopen(name, RTLD_NOW);
    if (!library)
        ebbtide_device_fail(
            "there is no OpenCL library (%s). Install an ICD loader and a driver, such as PoCL", dlerror());
#define LOAD(RESULT, NAME, PARAMETERS) load_function(library, "cl" #NAME, (void*)&cl.NAME);
    FUNCTIONS(LOAD)
}

static unsigned list_devices(uint64_t kinds, Handle* devices) {
    Handle platforms[MOST_DEVICES];
    unsigned platform_count = 0, count = 0;
    if (cl.GetPlatformIDs(MOST_DEVICES, platforms, &platform_count) != 0) return 0;
    for (unsigned k = 0; k < platform_count && k < MOST_DEVICES && count < MOST_DEVICES; k++) {
        unsigned more = 0;
        if (cl.GetDeviceIDs(platforms[k], kinds, MOST_DEVICES - count, devices + count, &more) == 0)
            count += more;
    }
    return count < MOST_DEVICES ? count : MOST_DEVICES;
}

static const char* enter(void) {
    if (context) return device_name;
    load_library();
    Handle devices[MOST_DEVICES];
    unsigned count = list_devices(CL_GPU_OR_ACCELERATOR, devices);
    if (count == 0) count = list_devices(CL_ANY_DEVICE, devices);
    if (count == 0)
        ebbtide_device_fail("OpenCL finds no device. Install your GPU's driver, or PoCL for the CPU");
    const int chosen = ebbtide_choose_device((int)count);
    device = devices[chosen < 0 ? 0 : chosen];
    check(cl.GetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL), "asking its name");
    check(cl.GetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof bytes_left, &bytes_left, NULL),
          "asking its memory");
    int status = 0;
    context = cl.CreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "opening it");
    for (int k = 0; k < EBBTIDE_STREAMS; k++) {
        queues[k] = cl.CreateCommandQueue(context, device, 0, &status);
        check(status, "making a queue");
    }
    return device_name;
}

static void finish(int stream) { check(cl.Finish(queues[stream]), "a kernel"); }

static int leave(void) {
    for (int k = 0; k < EBBTIDE_STREAMS; k++) finish(k);
    return 1;
}

static ebbtide_residence residence(const void* address) {
    (void)address;
    return EBBTIDE_ON_HOST;
}

static int64_t free_bytes(void) { return bytes_left; }

/* Drivers put off allocating, so the count is kept here. */
static void* allocate(char* host,
                      size_t bytes) { /* NOLINT(readability-non-const-parameter): the backend's signature */
    (void)host;
    int status = 0;
    Handle buffer = (int64_t)bytes <= bytes_left
                        ? cl.CreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status)
                        : NULL;
    if (buffer) bytes_left -= (int64_t)bytes;
    return buffer;
}

static void release(void* memory, char* host,
                    size_t bytes) { /* NOLINT(readability-non-const-parameter): likewise */
    (void)host;
    bytes_left += (int64_t)bytes;
    check(cl.ReleaseMemObject(memory), "freeing an array");
}

static void upload(void* memory, size_t offset, const void* from, size_t bytes) {
    check(
        cl.EnqueueWriteBuffer(queues[EBBTIDE_TRANSFER_STREAM], memory, 1, offset, bytes, from, 0, NULL, NULL),
        "a copy to the device");
    /* The call promises only that `from` has been read. */
    finish(EBBTIDE_TRANSFER_STREAM);
}

static void download(void* to, void* memory, size_t offset, size_t bytes) {
    check(cl.EnqueueReadBuffer(queues[EBBTIDE_TRANSFER_STREAM], memory, 1, offset, bytes, to, 0, NULL, NULL),
          "a copy to the host");
}

static void copy(void* to, size_t to_offset, void* from, size_t from_offset, size_t bytes, int stream) {
    check(cl.EnqueueCopyBuffer(queues[stream], from, to, from_offset, to_offset, bytes, 0, NULL, NULL),
          "a copy");
}

static void zero(void* memory, size_t bytes, int stream) {
    static const char zeros[64];
    check(cl.EnqueueFillBuffer(queues[stream], memory, zeros, sizeof zeros, 0, bytes, 0, NULL, NULL),
          "zeroing an array");
}

static void order(int later, int earlier) {
    Handle event = NULL;
    check(cl.EnqueueMarkerWithWaitList(queues[earlier], 0, NULL, &event), "marking a queue");
    check(cl.Flush(queues[earlier]), "starting a queue");
    check(cl.EnqueueBarrierWithWaitList(queues[later], 1, &event, NULL), "joining two queues");
    check(cl.ReleaseEvent(event), "releasing an event");
}

void ebbtide_opencl_begin(void) {
    static const ebbtide_backend opencl = {enter,  leave,    residence, free_bytes, allocate, release,
                                           upload, download, copy,      zero,       order,    finish};
    ebbtide_device_begin(&opencl);
}

static void build_program(ebbtide_opencl_program* program) {
    uint64_t doubles = 0;
    cl.GetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL);
    if (doubles == 0 && strstr(program->source, "double"))
        ebbtide_device_fail(
            "%s has no double precision, which these kernels need. Choose another with EBBTIDE_DEVICE",
            device_name);
    const char* texts[] = {doubles ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "\n",
                           program->source};
    int status = 0;
    program->built = cl.CreateProgramWithSource(context, 2, texts, NULL, &status);
    check(status, "reading the kernels");
    if (cl.BuildProgram(program->built, 1, &device, "-w", NULL, NULL) == 0) return;
    size_t bytes = 0;
    cl.GetProgramBuildInfo(program->built, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char* log = calloc(bytes + 1, 1);
    if (log) cl.GetProgramBuildInfo(program->built, device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    ebbtide_device_fail("the kernels did not compile for %s:\n%s", device_name, log ? log : "");
}

static void build_kernel(ebbtide_opencl_kernel* kernel) {
    if (!kernel->program->built) build_program(kernel->program);
    int status = 0;
    kernel->built = cl.CreateKernel(kernel->program->built, kernel->name, &status);
    check(status, kernel->name);
    check(cl.GetKernelWorkGroupInfo(kernel->built, device, CL_KERNEL_WORK_GROUP_SIZE,
                                    sizeof kernel->group_limit, &kernel->group_limit, NULL),
          kernel->name);
}

void ebbtide_opencl_launch(ebbtide_opencl_kernel* kernel, int axes, const int64_t* threads, int count,
                           const ebbtide_opencl_argument* arguments) {
    const int stream = ebbtide_kernel_queue(kernel->name);
    if (!kernel->built) build_kernel(kernel);
    size_t group[3] = {axes == 0 ? 1 : axes == 1 ? 256 : 64, axes > 1 ? 4 : 1, 1}, all[3] = {1, 1, 1};
    while (group[0] * group[1] > kernel->group_limit) group[group[1] > 1 ? 1 : 0] /= 2;
    for (int k = 0; k < axes; k++) {
        if (threads[k] <= 0) return;
        all[k] = ((size_t)threads[k] + group[k] - 1) / group[k] * group[k];
    }
    unsigned slot = 0;
    for (const ebbtide_opencl_argument* one = arguments; one < arguments + count; one++) {
        if (!one->is_array) {
            check(cl.SetKernelArg(kernel->built, slot++, one->bytes, one->address), kernel->name);
            continue;
        }
        int64_t start = 0;
        Handle buffer = ebbtide_device_place(one->address, &start);
        start = buffer ? start / (int64_t)one->bytes : 0;
        check(cl.SetKernelArg(kernel->built, slot++, sizeof buffer, (const void*)&buffer), kernel->name);
        check(cl.SetKernelArg(kernel->built, slot++, sizeof start, &start), kernel->name);
    }
    check(cl.EnqueueNDRangeKernel(queues[stream], kernel->built, axes > 0 ? (unsigned)axes : 1, NULL, all,
                                  group, 0, NULL, NULL),
          kernel->name);
    check(cl.Flush(queues[stream]), kernel->name);
}

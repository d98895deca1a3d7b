/* With the linker's --wrap, counts what generated code asks of the runtime, and prints that at the end. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

static int64_t pushed, allocated, step_began, checkpoint;

#define WRAP_PUSH(NAME, TYPE)                                  \
    void __real_ebbtide_push_##NAME(void *tape, TYPE value);   \
    void __wrap_ebbtide_push_##NAME(void *tape, TYPE value)    \
    {                                                          \
        pushed += sizeof value;                                \
        __real_ebbtide_push_##NAME(tape, value);               \
    }
WRAP_PUSH(double, double)
WRAP_PUSH(float, float)
WRAP_PUSH(long, int64_t)
WRAP_PUSH(int, int32_t)
WRAP_PUSH(byte, int8_t)
WRAP_PUSH(pointer, void *)

#define WRAP_COPY(NAME)                                                        \
    void __real_ebbtide_push_##NAME(void *tape, void *first, int64_t bytes);   \
    void __wrap_ebbtide_push_##NAME(void *tape, void *first, int64_t bytes)    \
    {                                                                          \
        pushed += bytes;                                                       \
        __real_ebbtide_push_##NAME(tape, first, bytes);                        \
    }
WRAP_COPY(bytes)
WRAP_COPY(array)

#define WRAP_ALLOCATE(NAME)                                    \
    void *__real_ebbtide_##NAME(int64_t count, size_t bytes);  \
    void *__wrap_ebbtide_##NAME(int64_t count, size_t bytes)   \
    {                                                          \
        allocated += count * (int64_t)bytes;                   \
        return __real_ebbtide_##NAME(count, bytes);            \
    }
WRAP_ALLOCATE(allocate)
WRAP_ALLOCATE(allocate_zeroed)

int32_t __real_ebbtide_begin_step(int64_t loop, void *tape);
int32_t __wrap_ebbtide_begin_step(int64_t loop, void *tape)
{
    step_began = pushed;
    return __real_ebbtide_begin_step(loop, tape);
}

void __real_ebbtide_keep_checkpoint(int64_t loop, void *state);
void __wrap_ebbtide_keep_checkpoint(int64_t loop, void *state)
{
    checkpoint = pushed - step_began;
    __real_ebbtide_keep_checkpoint(loop, state);
}

__attribute__((destructor)) static void report(void)
{
    printf("{\"pushed\": %ld, \"allocated\": %ld, \"checkpoint\": %ld}\n", pushed, allocated, checkpoint);
}

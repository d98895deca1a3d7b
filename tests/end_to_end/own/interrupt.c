/* Preloaded into ebbtide. The call numbered FAULT_AT, of those that change a file, kills the program; or with
 * FAULT=full, that write and all later ones find the disk full. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is_due(int writes) {
    static int calls;
    const int fills = strcmp(getenv("FAULT"), "full") == 0;
    if ((fills && !writes) || ++calls < atoi(getenv("FAULT_AT"))) return 0;
    if (!fills) kill(getpid(), SIGKILL);
    errno = ENOSPC;
    return 1;
}

/* Other programs run undisturbed. */
__attribute__((constructor)) static void stay_here(void) { unsetenv("LD_PRELOAD"); }

ssize_t write(int file, const void* data, size_t size) {
    if (file > 2 && is_due(1)) return -1;
    return ((ssize_t (*)(int, const void*, size_t))dlsym(RTLD_NEXT, "write"))(file, data, size);
}

int rename(const char* from, const char* to) {
    is_due(0);
    return ((int (*)(const char*, const char*))dlsym(RTLD_NEXT, "rename"))(from, to);
}

int remove(const char* path) {
    is_due(0);
    return ((int (*)(const char*))dlsym(RTLD_NEXT, "remove"))(path);
}

/* The budgets for memory and disk: what the program or the environment sets, and otherwise what is free. */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* strndup */
#endif
#include "ebbtide_loop.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PATH_ROOM = 4096 };

static const char units[] = "KMGT";

static _Atomic int64_t set_memory;
static char* set_folder;
static int64_t set_disk;

static pthread_once_t environment_read = PTHREAD_ONCE_INIT;
static Budget environment_memory;
static const char* environment_folder;
static int64_t environment_disk, ranks = 1;
static bool wants_reports;

void ebbtide_fail(const char* format, ...) {
    char message[PATH_ROOM];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ebbtide_stop(message);
}

SizeText ebbtide_size_text(int64_t bytes) {
    int unit = 0;
    while (unit < 4 && bytes >> 10 * (unit + 1) > 0) unit++;
    const int64_t one = (int64_t)1 << 10 * unit, parts = unit == 0 || bytes / one >= 100 ? 1 : 10;
    const long long count = (bytes * parts + one - 1) / one;
    const char suffix[] = {unit > 0 ? units[unit - 1] : '\0', '\0'};
    SizeText size;
    if (count % parts == 0)
        snprintf(size.text, sizeof size.text, "%d%s", (int)(count / parts), suffix);
    else
        snprintf(size.text, sizeof size.text, "%d.%d%s", (int)(count / parts), (int)(count % parts), suffix);
    return size;
}

static const char* setting(const char* name) {
    const char* text = getenv(name);
    return text && *text ? text : NULL;
}

/* By hand, since strtod follows the program's locale. */
static int64_t size_setting(const char* name) {
    const char *text = setting(name), *at = text;
    if (!text) return 0;
    double bytes = 0, divisor = 1;
    for (; *at >= '0' && *at <= '9'; at++) bytes = 10 * bytes + (*at - '0');
    if (*at == '.')
        for (at++; *at >= '0' && *at <= '9'; at++, divisor *= 10) bytes = 10 * bytes + (*at - '0');
    const char* unit = *at >= 'A' ? strchr(units, *at & ~' ') : NULL;
    if (unit) {
        bytes *= (double)((int64_t)1024 << 10 * (unit - units));
        at += at[1] == 'i' ? 2 : 1;
    }
    at += *at == 'B' || *at == 'b';
    bytes /= divisor;
    if (*at || !(bytes >= 1 && bytes < (double)EBBTIDE_NEVER))
        ebbtide_fail("%s is '%s', which is not a size; write one such as 400M or 1.5G", name, text);
    return (int64_t)bytes;
}

static int64_t ranks_on_node(void) {
    static const char* const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE",
                                        "MPI_LOCALNRANKS",
                                        "MV2_COMM_WORLD_LOCAL_SIZE",
                                        "PMI_LOCAL_SIZE",
                                        "PALS_LOCAL_SIZE",
                                        "SLURM_STEP_TASKS_PER_NODE",
                                        "LOCAL_WORLD_SIZE"};
    for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
        const long count = setting(names[k]) ? strtol(setting(names[k]), NULL, 10) : 0;
        if (count > 0) return count;
    }
    return 1;
}

static void read_environment(void) {
    const char *memory = setting("EBBTIDE_MEMORY"), *report = setting("EBBTIDE_REPORT");
    if (memory && strcmp(memory, "least") == 0)
        environment_memory.kind = BUDGET_LEAST;
    else if (memory)
        environment_memory = (Budget){BUDGET_GIVEN, size_setting("EBBTIDE_MEMORY")};
    if (setting("EBBTIDE_DISK")) environment_folder = strndup(setting("EBBTIDE_DISK"), PATH_ROOM);
    environment_disk = size_setting("EBBTIDE_DISK_SIZE");
    wants_reports = report && strcmp(report, "0") != 0;
    ranks = ranks_on_node();
}

/* The number after `key` at the start of a line, or -1. */
static int64_t read_number(const char* folder, const char* name, const char* key) {
    char line[2 * PATH_ROOM];
    snprintf(line, sizeof line, "%s/%s", folder, name);
    FILE* file = fopen(line, "r");
    int64_t number = -1;
    while (file && number < 0 && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0) continue;
        char* end = NULL;
        const int64_t value = strtoll(line + strlen(key), &end, 10);
        if (end > line + strlen(key)) number = value;
    }
    if (file) fclose(file);
    return number;
}

/* Every ancestor's limit binds too; in a container, only the topmost folder may exist. */
static int64_t free_in_cgroup(const char* root, const char* path, bool is_version_2) {
    char folder[PATH_ROOM];
    const size_t top =
        (size_t)snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s", root, is_version_2 ? "" : "/memory");
    strncat(folder, path, sizeof folder - strlen(folder) - 1);
    int64_t bytes = EBBTIDE_NEVER;
    for (char* end = folder + strlen(folder); end && end >= folder + top; end = strrchr(folder, '/')) {
        *end = '\0';
        const int64_t limit = read_number(folder, is_version_2 ? "memory.max" : "memory.limit_in_bytes", "");
        if (limit < 0 || limit >= EBBTIDE_NEVER) continue;
        const int64_t used =
            read_number(folder, is_version_2 ? "memory.current" : "memory.usage_in_bytes", "");
        const int64_t cache =
            read_number(folder, "memory.stat", is_version_2 ? "inactive_file " : "total_inactive_file ");
        bytes = ebbtide_min(bytes, limit - ebbtide_max(0, used - ebbtide_max(0, cache)));
    }
    return ebbtide_max(0, bytes);
}

int64_t ebbtide_free_memory(const char* root) {
    int64_t bytes = 1024 * read_number(root, "proc/meminfo", "MemAvailable:");
    if (bytes < 0) bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
    char line[PATH_ROOM];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE* file = fopen(line, "r");
    while (file && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        const char* memory = strstr(line, ":memory:");
        if (memory) bytes = ebbtide_min(bytes, free_in_cgroup(root, memory + strlen(":memory:"), false));
        if (strncmp(line, "0::", 3) == 0) bytes = ebbtide_min(bytes, free_in_cgroup(root, line + 3, true));
    }
    if (file) fclose(file);
    return bytes;
}

/* Looks at most once a second. What the pool keeps is free to it. */
static int64_t default_bytes(void) {
    static _Atomic int64_t bytes, when;
    const int64_t now = time(NULL);
    if (now != when) {
        bytes = (ebbtide_free_memory("") / ranks + (int64_t)ebbtide_bytes_kept()) / 2;
        when = now;
    }
    const DeviceHooks* device = ebbtide_device;
    return device ? ebbtide_min(bytes, device->free_bytes() / 2) : bytes;
}

Budget ebbtide_budget(int64_t memory) {
    pthread_once(&environment_read, read_environment);
    const int64_t set = set_memory;
    if (set > 0) return (Budget){BUDGET_GIVEN, set};
    if (environment_memory.kind != BUDGET_DEFAULT) return environment_memory;
    if (memory > 0) return (Budget){BUDGET_GIVEN, ebbtide_min(memory, EBBTIDE_NEVER)};
    return (Budget){BUDGET_DEFAULT, default_bytes()};
}

void ebbtide_set_memory(int64_t bytes) {
    if (bytes < 0) ebbtide_fail("ebbtide_set_memory was given a negative size, %lld", (long long)bytes);
    set_memory = ebbtide_min(bytes, EBBTIDE_NEVER);
}

void ebbtide_described_set_disk(const Descriptor* folder, int64_t bytes) {
    if (bytes < 0) ebbtide_fail("ebbtide_set_disk was given a negative size, %lld", (long long)bytes);
    size_t length = folder->length;
    while (length > 0 && folder->address[length - 1] == ' ') length--;
    free(set_folder);
    set_folder = length > 0 ? strndup(folder->address, length) : NULL;
    set_disk = bytes;
}

void ebbtide_set_disk(const char* folder, int64_t bytes) {
    ebbtide_described_set_disk(&(Descriptor){folder, folder ? strlen(folder) : 0}, bytes);
}

const char* ebbtide_disk_folder(int64_t* bytes) {
    *bytes = set_folder ? set_disk : environment_disk;
    return set_folder ? set_folder : environment_folder;
}

bool ebbtide_wants_reports(void) { return wants_reports; }

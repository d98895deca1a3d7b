/* Tapes in a file that has no name, so that it vanishes however the program ends. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* O_TMPFILE */
#endif
#include "ebbtide_loop.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Goes before each chunk's values, from the top of the tape down. A label of zeros ends them. */
typedef struct {
    int64_t block_bytes, used;
} Label;

static _Noreturn void bad_folder(const char* folder) {
    ebbtide_fail(
        "cannot keep checkpoints in '%s': %s; give EBBTIDE_DISK or ebbtide_set_disk a folder that you "
        "can write to",
        folder, strerror(errno));
}

Disk ebbtide_find_disk(int64_t taken) {
    Disk disk = {0};
    disk.folder = ebbtide_disk_folder(&disk.limit);
    if (!disk.folder) return disk;
    struct stat status;
    struct statvfs space;
    errno = ENOTDIR;
    if (stat(disk.folder, &status) != 0 || !S_ISDIR(status.st_mode) ||
        access(disk.folder, W_OK | X_OK) != 0 || statvfs(disk.folder, &space) != 0)
        bad_folder(disk.folder);
    disk.limit = disk.limit > 0 ? disk.limit - taken : (int64_t)(space.f_bavail / 2 * space.f_frsize);
    return disk;
}

int64_t ebbtide_disk_slots(const Disk* disk, int64_t bytes) {
    if (!disk->folder || bytes == 0) return 0;
    int64_t slots = ebbtide_max(0, disk->limit - disk->size) / bytes;
    for (const Extent* hole = disk->holes; hole; hole = hole->next) slots += hole->bytes >= bytes;
    return slots;
}

static int open_nameless(const char* folder) {
    int file = -1;
#ifdef O_TMPFILE
    file = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file >= 0) return file;
#endif
    char path[4200];
    snprintf(path, sizeof path, "%s/ebbtide-XXXXXX", folder);
    file = mkstemp(path);
    if (file < 0 || unlink(path) != 0) bad_folder(folder);
    return file;
}

static bool is_within_file_limit(int64_t bytes) {
    struct rlimit limit;
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
           (rlim_t)bytes <= limit.rlim_cur;
}

static void transfer(const Disk* disk, bool is_write, void* data, int64_t bytes, int64_t* offset,
                     const char* where) {
    /* Beyond that limit, the system would end the program with a signal and no word. */
    bool is_well = !is_write || is_within_file_limit(*offset + bytes);
    for (int64_t done = 0; is_well && done < bytes;) {
        char* const at = (char*)data + done;
        errno = EIO;
        const ssize_t part = is_write ? pwrite(disk->file, at, (size_t)(bytes - done), *offset + done)
                                      : pread(disk->file, at, (size_t)(bytes - done), *offset + done);
        is_well = part > 0 || errno == EINTR;
        done += ebbtide_max(0, part);
    }
    if (!is_well)
        ebbtide_fail(
            "%s: cannot %s a checkpoint in '%s' at %s: %s; free some space, choose another folder, or "
            "lower EBBTIDE_DISK_SIZE",
            where, is_write ? "write" : "read", disk->folder, ebbtide_size_text(*offset + bytes).text,
            strerror(errno));
    *offset += bytes;
}

static Extent* find_extent(Disk* disk, Scope* scope, int64_t bytes) {
    for (Extent** link = &disk->holes; *link; link = &(*link)->next) {
        Extent* hole = *link;
        if (hole->bytes < bytes) continue;
        *link = hole->next;
        return hole;
    }
    if (bytes > disk->limit - disk->size) return NULL;
    if (disk->size == 0) disk->file = open_nameless(disk->folder);
    Extent* extent = ebbtide_allocate_in(scope, sizeof *extent);
    *extent = (Extent){NULL, disk->size, bytes};
    disk->size += bytes;
    return extent;
}

Extent* ebbtide_write_tape(Disk* disk, Scope* scope, const ebbtide_tape* tape, int64_t bytes,
                           const char* where) {
    int64_t needed = sizeof(Label);
    for (const ebbtide_tape* part = tape; part->begin; part = &ebbtide_top_chunk(part)->previous)
        needed += (int64_t)sizeof(Label) + (part->top - part->begin);
    Extent* extent = find_extent(disk, scope, ebbtide_max(needed, bytes));
    if (!extent) return NULL;
    int64_t offset = extent->offset;
    for (; tape->begin; tape = &ebbtide_top_chunk(tape)->previous) {
        Label label = {tape->end - (char*)ebbtide_top_chunk(tape), tape->top - tape->begin};
        const DeviceHooks* device = ebbtide_device;
        if (device) device->fetch(tape->begin, (size_t)label.used);
        transfer(disk, true, &label, sizeof label, &offset, where);
        transfer(disk, true, tape->begin, label.used, &offset, where);
    }
    transfer(disk, true, &(Label){0}, sizeof(Label), &offset, where);
    return extent;
}

ebbtide_tape ebbtide_read_tape(const Disk* disk, const Extent* extent, const char* where) {
    ebbtide_tape tape = {0};
    int64_t offset = extent->offset;
    for (ebbtide_tape* part = &tape;; part = &ebbtide_top_chunk(part)->previous) {
        Label label;
        transfer(disk, false, &label, sizeof label, &offset, where);
        if (label.block_bytes == 0) return tape;
        ebbtide_add_chunk(part, (size_t)label.block_bytes);
        transfer(disk, false, part->begin, label.used, &offset, where);
        part->top += label.used;
    }
}

void ebbtide_close_disk(Disk* disk) {
    if (disk->size > 0) close(disk->file);
}

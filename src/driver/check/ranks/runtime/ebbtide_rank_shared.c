/* Ranks on one machine pass their messages through shared memory, which a fork does not copy. So each set of
 * copies gets a duplicate of it, made while all ranks stand still. With their private memory, that is the
 * whole state of MPI as it was on arrival. */
#define _GNU_SOURCE
#include "ebbtide_rank.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct region {
    struct region* next;
    char* start;
    size_t pages;
    off_t offset;
    char name[64];   /* the same on all ranks that map this memory */
    char* is_needed; /* for each page: a hole in the file would not do */
}* regions;
static size_t page;

static int is_device(const char* path) {
    return strncmp(path, "anon_inode:", 11) == 0 ||
           (strncmp(path, "/dev/", 5) == 0 && strncmp(path, "/dev/shm/", 9) != 0 &&
            strncmp(path, "/dev/zero", 9) != 0);
}

/* A mapping may be longer than its file, and a system call finds that out without a signal. */
static size_t readable_pages(const char* start, size_t pages) {
    const int sink = memfd_create("sink", 0);
    while (pages > 0 && pwrite(sink, start + (pages - 1) * page, 1, 0) != 1) pages--;
    close(sink);
    return pages;
}

static void add_region(struct region found) {
    struct region* region = calloc(1, sizeof *region + found.pages);
    ebbtide_rank_require(region != NULL, "ebbtide: the list of shared memory");
    *region = found;
    region->is_needed = (char*)(region + 1);
    for (size_t k = 0; k < found.pages; k++) {
        const char* bytes = found.start + k * page;
        region->is_needed[k] = k + 1 == found.pages || bytes[0] || memcmp(bytes, bytes + 1, page - 1) != 0;
    }
    region->next = regions;
    regions = region;
}

static void find_regions(void) {
    page = (size_t)sysconf(_SC_PAGESIZE);
    FILE* maps = fopen("/proc/self/maps", "r");
    ebbtide_rank_require(maps != NULL, "ebbtide: /proc/self/maps");
    char* line = NULL;
    for (size_t room = 0; getline(&line, &room, maps) > 0;) {
        unsigned long start, end, offset, inode;
        char access[5], device[16];
        int path = 0;
        if (sscanf(line, "%lx-%lx %4s %lx %15s %lu %n", &start, &end, access, &offset, device, &inode,
                   &path) < 6 ||
            strcmp(access, "rw-s") != 0 || is_device(line + path))
            continue;
        struct region found = {.start = (char*)start, .offset = (off_t)offset};
        found.pages = readable_pages(found.start, (end - start) / page);
        snprintf(found.name, sizeof found.name, "../shared/%s-%lu", device, inode);
        if (found.pages > 0) add_region(found);
    }
    free(line);
    fclose(maps);
}

/* Several ranks write one page, but all write the same bytes. */
void ebbtide_rank_save_shared(void) {
    if (page == 0) find_regions();
    for (const struct region* region = regions; region; region = region->next) {
        const int file = open(ebbtide_rank_path(region->name), O_WRONLY | O_CREAT, 0600);
        for (size_t k = 0; k < region->pages; k++)
            ebbtide_rank_require(!region->is_needed[k] ||
                                     pwrite(file, region->start + k * page, page,
                                            region->offset + (off_t)(k * page)) == (ssize_t)page,
                                 "ebbtide: a temporary file cannot be written");
        close(file);
    }
}

void ebbtide_rank_replace_shared(void) {
    for (const struct region* region = regions; region; region = region->next) {
        const int file = open(ebbtide_rank_path(region->name), O_RDWR);
        ebbtide_rank_require(mmap(region->start, region->pages * page, PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_FIXED, file, region->offset) != MAP_FAILED,
                             "ebbtide: the copy of shared memory");
        close(file);
    }
}

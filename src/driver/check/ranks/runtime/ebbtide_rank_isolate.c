/* A fork has its own memory, but shares its files and its places in them. */
#define _GNU_SOURCE
#include "ebbtide_rank.h"

#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static void replace(int file, int substitute) {
    if (substitute < 0) return;
    dup2(substitute, file);
    close(substitute);
}

static void make_private(int file) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        if (file == STDIN_FILENO) replace(file, open("/dev/null", O_RDONLY));
        return;
    }
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const int flags = fcntl(file, F_GETFL);
    const off_t place = lseek(file, 0, SEEK_CUR);
    int own = open(path, O_RDONLY);
    if ((flags & O_ACCMODE) != O_RDONLY) {
        const int copy = memfd_create("copy", 0);
        if ((flags & O_ACCMODE) == O_RDWR)
            while (sendfile(copy, own, NULL, 1 << 30) > 0) {
            }
        if (ftruncate(copy, status.st_size) == 0) fcntl(copy, F_SETFL, flags & O_APPEND);
        close(own);
        own = copy;
    }
    lseek(own, place, SEEK_SET);
    replace(file, own);
}

/* An input may be a constant of the program, and is to be varied all the same. */
static int unprotect(struct dl_phdr_info* program, size_t size, void* unused) {
    (void)size, (void)unused;
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    for (const ElfW(Phdr)* part = program->dlpi_phdr; part < program->dlpi_phdr + program->dlpi_phnum;
         part++) {
        const uintptr_t start = program->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && !(part->p_flags & PF_W))
            mprotect((void*)(start - start % page), part->p_memsz + start % page,
                     PROT_READ | PROT_WRITE | (part->p_flags & PF_X ? PROT_EXEC : 0));
    }
    return 1; /* The libraries follow. */
}

void ebbtide_rank_isolate(const char* output) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGALRM, SIG_DFL);
    int files[4096], count = 0;
    DIR* listing = opendir("/proc/self/fd");
    for (const struct dirent* entry; listing && count < 4096 && (entry = readdir(listing));)
        if (entry->d_name[0] != '.') files[count++] = atoi(entry->d_name);
    if (listing) closedir(listing);
    for (int k = 0; k < count; k++)
        if (files[k] != STDOUT_FILENO && files[k] != STDERR_FILENO) make_private(files[k]);
    replace(STDOUT_FILENO, open(output, O_WRONLY | O_CREAT | O_TRUNC, 0600));
    dup2(STDOUT_FILENO, STDERR_FILENO);
    dl_iterate_phdr(unprotect, NULL);
}

/* A copy can pass messages, but cannot speak with the launcher. So this file stands in for the calls that
 * would: those that start and end MPI, and its handler of errors. */
#define _GNU_SOURCE
#include "ebbtide_rank.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static MPI_Comm own; /* for messages that the program must not see */

static void fail(MPI_Comm* communicator, int* code, ...) {
    (void)communicator;
    char text[MPI_MAX_ERROR_STRING];
    int length;
    PMPI_Error_string(*code, text, &length);
    fflush(NULL);
    for (int k = 0; k < length; k++) text[k] = text[k] == '\n' ? ' ' : text[k];
    fprintf(stderr, "\nan MPI call failed: %s\n", text);
    _exit(1);
}

static int is_running(void) {
    int has_begun, has_ended;
    PMPI_Initialized(&has_begun);
    PMPI_Finalized(&has_ended);
    return has_begun && !has_ended;
}

static int init_thread(int* count, char*** arguments, int required, int* provided) {
    if (ebbtide_rank_is_copy) return PMPI_Query_thread(provided);
    int (*real)(int*, char***, int, int*);
    *(void**)&real = dlsym(RTLD_NEXT, "PMPI_Init_thread");
    ebbtide_rank_require(real != NULL, "ebbtide: a check needs MPI as a shared library");
    const int error = real(count, arguments, required, provided);
    if (error != MPI_SUCCESS) return error;
    MPI_Errhandler handler;
    PMPI_Comm_create_errhandler(fail, &handler);
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    PMPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    return PMPI_Comm_dup(MPI_COMM_WORLD, &own);
}

static int init(int* count, char*** arguments) {
    int provided;
    return init_thread(count, arguments, MPI_THREAD_SINGLE, &provided);
}

static int finalize(void) {
    if (ebbtide_rank_is_copy) return MPI_SUCCESS;
    ebbtide_rank_reply((struct ebbtide_reply){.kind = EBBTIDE_FINALIZING});
    int (*real)(void);
    *(void**)&real = dlsym(RTLD_NEXT, "PMPI_Finalize");
    return real();
}

static int abort_rank(MPI_Comm communicator, int code) {
    (void)communicator;
    fflush(NULL);
    fputs("\n" EBBTIDE_ABORT_MARK "\n", stderr);
    exit(code % 256 == 0 ? 1 : code);
}

/* Fortran's bindings call one name or the other. They are weak, since the program may wrap MPI itself. */
#define STANDS_IN(name, substitute)                                                                          \
    __typeof__(substitute) MPI_##name __attribute__((weak, alias(#substitute)));                             \
    __typeof__(substitute) PMPI_##name __attribute__((weak, alias(#substitute)))
STANDS_IN(Init, init);
STANDS_IN(Init_thread, init_thread);
STANDS_IN(Finalize, finalize);
STANDS_IN(Abort, abort_rank);

void ebbtide_rank_start_mpi(struct ebbtide_reply* arrival) {
    int has_begun, provided;
    PMPI_Initialized(&has_begun);
    if (!has_begun) init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    if (!is_running()) return;
    PMPI_Comm_size(MPI_COMM_WORLD, &arrival->ranks);
    arrival->world = MPI_Comm_c2f(MPI_COMM_WORLD);
}

void ebbtide_rank_progress(void) {
    int found;
    if (is_running()) PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, own, &found, MPI_STATUS_IGNORE);
}

/* MPI has other ways for long messages, and may read those straight from a process that is not the copy. */
void ebbtide_rank_try_messages(void) {
    enum { LONG = 1 << 16 };
    static int sent[LONG], received[LONG];
    if (!is_running()) return;
    int rank, ranks;
    PMPI_Comm_rank(own, &rank);
    PMPI_Comm_size(own, &ranks);
    for (int k = 0; k < LONG; k++) sent[k] = rank + 1;
    for (int distance = 1; distance < ranks; distance++)
        for (int count = 1; count <= (distance == 1 ? LONG : 1); count *= 256) {
            const int source = (rank + ranks - distance) % ranks;
            PMPI_Sendrecv(sent, count, MPI_INT, (rank + distance) % ranks, 0, received, count, MPI_INT,
                          source, 0, own, MPI_STATUS_IGNORE);
            if (received[count - 1] == source + 1) continue;
            fputs("a message arrived with other content\n", stderr);
            _exit(1);
        }
}

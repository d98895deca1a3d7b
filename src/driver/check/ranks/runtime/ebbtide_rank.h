/* A process that has stopped for good, and forks a copy of itself for each call that `check` wants. */
#ifndef EBBTIDE_RANK_H
#define EBBTIDE_RANK_H

#include "ebbtide_rank_protocol.h"

/* Returns in each copy, and never in the process itself. */
void ebbtide_rank_serve(void);
/* The copy has done its work. */
__attribute__((noreturn)) void ebbtide_rank_done(void);
/* Of one of the rank's files. It holds until the next call. */
const char* ebbtide_rank_path(const char* name);
/* Maps the whole of one of them. */
void* ebbtide_rank_map(const char* name);
void ebbtide_rank_require(int succeeded, const char* what);

/* Between the files of this runtime. */
extern int ebbtide_rank_is_copy;
void ebbtide_rank_reply(struct ebbtide_reply reply);
/* In a copy: nothing that it does to its open files reaches the others. */
void ebbtide_rank_isolate(const char* output);
/* Writes the memory that the ranks share to files, and in a copy puts those in its place. */
void ebbtide_rank_save_shared(void);
void ebbtide_rank_replace_shared(void);

/* Only a program that has MPI gets these. */
__attribute__((weak)) void ebbtide_rank_start_mpi(struct ebbtide_reply* arrival);
/* Lets MPI work on the transfers that other ranks wait for. */
__attribute__((weak)) void ebbtide_rank_progress(void);
__attribute__((weak)) void ebbtide_rank_try_messages(void);

#endif

/* What `check` and one rank of a stopped program say to each other. The rank's files lie in the folder
 * $EBBTIDE_RANK_FOLDER:
 *   socket     a byte goes in for each command, and a reply comes out
 *   values     memory that both map
 *   output     what the latest copy printed
 *   ../shared  the memory that the copies of all ranks share */
#ifndef EBBTIDE_RANK_PROTOCOL_H
#define EBBTIDE_RANK_PROTOCOL_H

#include <stdint.h>

enum ebbtide_command {
    EBBTIDE_FREEZE,     /* all ranks have arrived, so none needs this one to call MPI any more; READY */
    EBBTIDE_PREPARE,    /* write this rank's part of ../shared; READY */
    EBBTIDE_GO_ALONE,   /* fork a copy that passes no messages; RETURNED or ENDED */
    EBBTIDE_GO,         /* fork a copy that works with those of the other ranks; likewise */
    EBBTIDE_TRY_COPIES, /* the same, but it only passes a few messages of its own */
    EBBTIDE_END         /* kill the copy; ENDED, unless there has been a reply for it */
};

enum ebbtide_reply_kind {
    EBBTIDE_FINALIZING, /* the program calls MPI_Finalize, and has not arrived */
    EBBTIDE_ARRIVED,    /* with `ranks` and `world`, if it runs MPI */
    EBBTIDE_READY,
    EBBTIDE_RETURNED,
    EBBTIDE_ENDED /* with waitpid's `status` */
};

struct ebbtide_reply {
    int32_t kind, status;
    int32_t ranks, world; /* the size of MPI_COMM_WORLD, and the integer that stands for it */
};

/* A rank that calls MPI_Abort prints this line. */
#define EBBTIDE_ABORT_MARK "ebbtide: MPI_Abort was called"

/* The values of a call on made-up inputs begin with this. The offset of each argument follows, as int64. */
struct ebbtide_call {
    int64_t entry, threads, seconds;
};

#endif

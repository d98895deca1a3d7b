/* How many elements of `bytes` a call of MPI reaches in a C array whose extent is not declared. A `root` that
 * is not negative is the only rank whose buffer counts. */
#ifndef EBBTIDE_MPI_REACH_H
#define EBBTIDE_MPI_REACH_H

#include <mpi.h>
#include <stdio.h>

static inline long ebbtide_mpi_reach(long count, MPI_Datatype type, int bytes, int root, MPI_Comm comm) {
    int rank = root;
    if (root >= 0) MPI_Comm_rank(comm, &rank);
    if (count <= 0 || rank != root) return 0;
    MPI_Aint lower = 0, stride = 0, first = 0, span = 0;
    MPI_Type_get_extent(type, &lower, &stride);
    MPI_Type_get_true_extent(type, &first, &span);
    if (first < 0 || stride < 0) {
        fputs("ebbtide: a datatype reaches below its buffer, whose extent is not declared\n", stderr);
        MPI_Abort(comm, 1);
    }
    return (long)(((count - 1) * stride + first + span + bytes - 1) / bytes);
}

static inline long ebbtide_mpi_reach_of_each(long count, MPI_Datatype type, int bytes, int root,
                                             MPI_Comm comm) {
    int ranks = 0;
    MPI_Comm_size(comm, &ranks);
    return ebbtide_mpi_reach(count * ranks, type, bytes, root, comm);
}

static inline long ebbtide_mpi_reach_varying(const int* counts, const int* starts, MPI_Datatype type,
                                             int bytes, int root, MPI_Comm comm) {
    int rank = 0, ranks = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    long end = 0;
    for (int k = 0; k < ranks && (root < 0 || rank == root); k++)
        if (counts[k] > 0 && (long)starts[k] + counts[k] > end) end = (long)starts[k] + counts[k];
    return ebbtide_mpi_reach(end, type, bytes, root, comm);
}

#endif

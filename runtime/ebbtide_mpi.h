/* The derivatives of MPI's calls. Each has these forms, whose first arguments are MPI's own:
 *
 *   _d     The tangent. Each buffer is followed by its tangent.
 *   _fwd   The call itself, which also pushes what its reverse needs. The buffer of an irecv or of a
 *          persistent request is followed by its adjoint, which must stay in place until the reverse is done.
 *   _bwd   The reverse. It takes the adjoints that _fwd did not, and the tape.
 *   plain  A passive message in an adjoint whose steps may be replayed: the call, and the choices it made.
 *
 * A derivative that is null belongs to a passive buffer: zeros are sent, and what arrives is dropped.
 * `real_bytes` is the size of the buffer's numbers. `where` is the source line, and must outlive the request.
 * An error aborts all ranks. One thread at a time may call these. */
#ifndef EBBTIDE_MPI_H
#define EBBTIDE_MPI_H

#include "ebbtide_runtime.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For users: the ranks that call a derivative together, and agree on checkpoints and on convergence. The
 * default is MPI_COMM_WORLD. With MPI_COMM_NULL, time loops that pass messages store every step. */
void ebbtide_mpi_set_team(MPI_Comm team);

/* Around a head's derivative, and between the sweeps of an adjoint. The last two report open requests.
 * If a receive may take any tag, no rank may start its reverse sweep before all have ended the forward one.
 */
void ebbtide_mpi_begin(void);
void ebbtide_mpi_turn(int takes_any_tag);
void ebbtide_mpi_end(void);

/* Straight after ebbtide_open_loop and ebbtide_open_iteration, if the loop passes messages. */
void ebbtide_mpi_share_loop(int64_t loop);
void ebbtide_mpi_share_iteration(int64_t iteration);

/* For adjoints: these set the handle to null, and put off the rest until ebbtide_mpi_end. */
void ebbtide_mpi_type_free(MPI_Datatype* type);
void ebbtide_mpi_comm_free(MPI_Comm* comm);

/* Records and complex numbers have an array of derivatives for each field. A map of those stands in for the
 * buffer's derivative, in any form with one direction, and lasts until ebbtide_mpi_end. A field is `reals`
 * reals at byte `offset` of each record; bytes in no field are passive. */
void* ebbtide_mpi_records(int record_bytes);
void* ebbtide_mpi_field(void* map, int offset, int reals, const void* derivative);
int ebbtide_mpi_offset(const void* record, const void* field);

/* Added to `real_bytes` for each direction beyond the first. The derivative then has that many reals side by
 * side for each real of the buffer. */
enum { EBBTIDE_MPI_DIRECTION = 16 };

#define EBBTIDE_SITE int real_bytes, const char *where
#define EBBTIDE_TAPED_SITE EBBTIDE_SITE, ebbtide_tape* tape

/* Messages. */

#define EBBTIDE_ENVELOPE int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define EBBTIDE_MESSAGE(name, Buffer, ...)                                                                   \
    void ebbtide_mpi_##name(Buffer* buffer, __VA_ARGS__, const char* where);                                 \
    void ebbtide_mpi_##name##_d(Buffer* buffer, Buffer* bufferd, __VA_ARGS__, EBBTIDE_SITE);                 \
    void ebbtide_mpi_##name##_fwd(Buffer* buffer, __VA_ARGS__, EBBTIDE_TAPED_SITE);                          \
    void ebbtide_mpi_##name##_bwd(void* bufferb, ebbtide_tape* tape);
#define EBBTIDE_REMEMBERED(name, Buffer)                                                                     \
    void ebbtide_mpi_##name(Buffer* buffer, EBBTIDE_ENVELOPE, MPI_Request* request, const char* where);      \
    void ebbtide_mpi_##name##_d(Buffer* buffer, Buffer* bufferd, EBBTIDE_ENVELOPE, MPI_Request* request,     \
                                EBBTIDE_SITE);                                                               \
    void ebbtide_mpi_##name##_fwd(Buffer* buffer, void* bufferb, EBBTIDE_ENVELOPE, MPI_Request* request,     \
                                  EBBTIDE_TAPED_SITE);                                                       \
    void ebbtide_mpi_##name##_bwd(ebbtide_tape* tape);
/* NOLINTEND(bugprone-macro-parentheses) */
#define EBBTIDE_SENDS(name)                                                                                  \
    EBBTIDE_MESSAGE(name, const void, EBBTIDE_ENVELOPE)                                                      \
    EBBTIDE_MESSAGE(i##name, const void, EBBTIDE_ENVELOPE, MPI_Request* request)                             \
    EBBTIDE_REMEMBERED(name##_init, const void)

EBBTIDE_SENDS(send)
EBBTIDE_SENDS(ssend)
EBBTIDE_SENDS(bsend)
EBBTIDE_SENDS(rsend)
EBBTIDE_MESSAGE(recv, void, EBBTIDE_ENVELOPE, MPI_Status* status)
EBBTIDE_REMEMBERED(irecv, void)
EBBTIDE_REMEMBERED(recv_init, void)
EBBTIDE_MESSAGE(sendrecv_replace, void, int count, MPI_Datatype type, int dest, int sendtag, int source,
                int recvtag, MPI_Comm comm, MPI_Status* status)

#define EBBTIDE_OUTGOING int sendcount, MPI_Datatype sendtype, int dest, int sendtag
#define EBBTIDE_INCOMING                                                                                     \
    int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm, MPI_Status *status
void ebbtide_mpi_sendrecv(const void* send, EBBTIDE_OUTGOING, void* recv, EBBTIDE_INCOMING,
                          const char* where);
void ebbtide_mpi_sendrecv_d(const void* send, const void* sendd, EBBTIDE_OUTGOING, void* recv, void* recvd,
                            EBBTIDE_INCOMING, EBBTIDE_SITE);
void ebbtide_mpi_sendrecv_fwd(const void* send, EBBTIDE_OUTGOING, void* recv, EBBTIDE_INCOMING,
                              EBBTIDE_TAPED_SITE);
void ebbtide_mpi_sendrecv_bwd(void* sendb, void* recvb, ebbtide_tape* tape);

/* Requests. An array may mix active, passive and null ones. */

#define EBBTIDE_ON_REQUESTS(name, ...)                                                                       \
    void ebbtide_mpi_##name(__VA_ARGS__, const char* where);                                                 \
    void ebbtide_mpi_##name##_d(__VA_ARGS__, const char* where);                                             \
    void ebbtide_mpi_##name##_fwd(__VA_ARGS__, const char* where, ebbtide_tape* tape);                       \
    void ebbtide_mpi_##name##_bwd(ebbtide_tape* tape);

EBBTIDE_ON_REQUESTS(start, MPI_Request* request)
EBBTIDE_ON_REQUESTS(startall, int count, MPI_Request* requests)
EBBTIDE_ON_REQUESTS(request_free, MPI_Request* request)
EBBTIDE_ON_REQUESTS(wait, MPI_Request* request, MPI_Status* status)
EBBTIDE_ON_REQUESTS(waitall, int count, MPI_Request* requests, MPI_Status* statuses)
EBBTIDE_ON_REQUESTS(waitany, int count, MPI_Request* requests, int* index, MPI_Status* status)
EBBTIDE_ON_REQUESTS(waitsome, int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses)
EBBTIDE_ON_REQUESTS(test, MPI_Request* request, int* flag, MPI_Status* status)
EBBTIDE_ON_REQUESTS(testall, int count, MPI_Request* requests, int* flag, MPI_Status* statuses)
EBBTIDE_ON_REQUESTS(testany, int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status)
EBBTIDE_ON_REQUESTS(testsome, int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses)

/* Probes. In a tangent that probes, every message that holds reals must have a tangent. */

void ebbtide_mpi_probe(int source, int tag, MPI_Comm comm, MPI_Status* status, const char* where);
void ebbtide_mpi_probe_d(int source, int tag, MPI_Comm comm, MPI_Status* status, const char* where);
void ebbtide_mpi_iprobe(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status, const char* where);
void ebbtide_mpi_iprobe_d(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status,
                          const char* where);
void ebbtide_mpi_get_count_d(const MPI_Status* status, MPI_Datatype type, int* count, const char* where);

/* Collectives. A tied maximum or minimum credits the lowest rank. */

void ebbtide_mpi_bcast_d(void* buffer, void* bufferd, int count, MPI_Datatype type, int root, MPI_Comm comm,
                         EBBTIDE_SITE);
void ebbtide_mpi_bcast_fwd(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm,
                           EBBTIDE_TAPED_SITE);
void ebbtide_mpi_bcast_bwd(void* bufferb, ebbtide_tape* tape);

#define EBBTIDE_REDUCTION(name, ...)                                                                         \
    void ebbtide_mpi_##name##_d(const void* send, const void* sendd, void* recv, void* recvd, __VA_ARGS__,   \
                                EBBTIDE_SITE);                                                               \
    void ebbtide_mpi_##name##_fwd(const void* send, void* recv, __VA_ARGS__, EBBTIDE_TAPED_SITE);            \
    void ebbtide_mpi_##name##_bwd(void* sendb, void* recvb, ebbtide_tape* tape);

EBBTIDE_REDUCTION(reduce, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm)
EBBTIDE_REDUCTION(allreduce, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
EBBTIDE_REDUCTION(scan, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
EBBTIDE_REDUCTION(exscan, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
EBBTIDE_REDUCTION(reduce_scatter, const int* counts, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
EBBTIDE_REDUCTION(reduce_scatter_block, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)

/* A side has one count for all ranks, or a count and a displacement for each. */
#define EBBTIDE_EVEN(side) int side##count, MPI_Datatype side##type
#define EBBTIDE_UNEVEN(side) const int *side##counts, const int *side##displs, MPI_Datatype side##type
#define EBBTIDE_MOVEMENT(name, SEND, RECV, ...)                                                              \
    void ebbtide_mpi_##name##_d(const void* send, const void* sendd, EBBTIDE_##SEND(send), void* recv,       \
                                void* recvd, EBBTIDE_##RECV(recv), __VA_ARGS__, EBBTIDE_SITE);               \
    void ebbtide_mpi_##name##_fwd(const void* send, EBBTIDE_##SEND(send), void* recv, EBBTIDE_##RECV(recv),  \
                                  __VA_ARGS__, EBBTIDE_TAPED_SITE);                                          \
    void ebbtide_mpi_##name##_bwd(void* sendb, void* recvb, ebbtide_tape* tape);

EBBTIDE_MOVEMENT(gather, EVEN, EVEN, int root, MPI_Comm comm)
EBBTIDE_MOVEMENT(gatherv, EVEN, UNEVEN, int root, MPI_Comm comm)
EBBTIDE_MOVEMENT(scatter, EVEN, EVEN, int root, MPI_Comm comm)
EBBTIDE_MOVEMENT(scatterv, UNEVEN, EVEN, int root, MPI_Comm comm)
EBBTIDE_MOVEMENT(allgather, EVEN, EVEN, MPI_Comm comm)
EBBTIDE_MOVEMENT(allgatherv, EVEN, UNEVEN, MPI_Comm comm)
EBBTIDE_MOVEMENT(alltoall, EVEN, EVEN, MPI_Comm comm)
EBBTIDE_MOVEMENT(alltoallv, UNEVEN, UNEVEN, MPI_Comm comm)

#ifdef __cplusplus
}
#endif

#endif

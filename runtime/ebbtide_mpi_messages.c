/* The forms of the calls that send and receive. A ready send goes as a standard one, which MPI allows. */
#include "ebbtide_mpi_internal.h"

static void await(Transfer* transfer, MPI_Status* status, ebbtide_tape* tape) {
    MPI_Status own;
    if (status == MPI_STATUS_IGNORE) status = &own;
    ebbtide_mpi_check(MPI_Wait(&transfer->request, status));
    ebbtide_mpi_complete(transfer, status, tape);
}

static void pass(const Call* call, const Message* message, MPI_Status* status) {
    Transfer transfer = ebbtide_mpi_describe(call, message);
    ebbtide_mpi_post(&transfer);
    await(&transfer, status, call->tape);
}

static void reverse_pass(void* adjoint, ebbtide_tape* tape) {
    ebbtide_mpi_reverse_start(ebbtide_mpi_reverse_completion(adjoint, tape), adjoint);
}

static void swap(const Call* call, const Message* outgoing, const Message* incoming, MPI_Status* status) {
    Transfer send = ebbtide_mpi_describe(call, outgoing), receive = ebbtide_mpi_describe(call, incoming);
    ebbtide_mpi_post(&send);
    ebbtide_mpi_post(&receive);
    await(&send, MPI_STATUS_IGNORE, call->tape);
    await(&receive, status, call->tape);
}

void ebbtide_mpi_sendrecv_bwd(void* sendb, void* recvb, ebbtide_tape* tape) {
    const int64_t received = ebbtide_mpi_reverse_completion(recvb, tape);
    reverse_pass(sendb, tape);
    ebbtide_mpi_reverse_start(received, NULL);
}

#define MESSAGE(mode, derivative)                                                                            \
    (&(Message){mode, (void*)buffer, (void*)(derivative), count, type, peer, tag, comm})

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
#define UNTAPED_FORMS(name, Buffer, mode, function, last, ...)                                               \
    void ebbtide_mpi_##name(Buffer* buffer, __VA_ARGS__, const char* where) {                                \
        function(PLAIN_CALL, MESSAGE(mode, NULL), last);                                                     \
    }                                                                                                        \
    void ebbtide_mpi_##name##_d(Buffer* buffer, Buffer* bufferd, __VA_ARGS__, EBBTIDE_SITE) {                \
        function(TANGENT_CALL, MESSAGE(mode, bufferd), last);                                                \
    }
#define FORMS(name, Buffer, mode, function, last, ...)                                                       \
    UNTAPED_FORMS(name, Buffer, mode, function, last, __VA_ARGS__)                                           \
    void ebbtide_mpi_##name##_fwd(Buffer* buffer, __VA_ARGS__, EBBTIDE_TAPED_SITE) {                         \
        function(FORWARD_CALL, MESSAGE(mode, NULL), last);                                                   \
    }
#define REMEMBERED_FORMS(name, Buffer, mode, function)                                                       \
    UNTAPED_FORMS(name, Buffer, mode, function, request, EBBTIDE_ENVELOPE, MPI_Request* request)             \
    void ebbtide_mpi_##name##_fwd(Buffer* buffer, void* bufferb, EBBTIDE_ENVELOPE, MPI_Request* request,     \
                                  EBBTIDE_TAPED_SITE) {                                                      \
        function(FORWARD_CALL, MESSAGE(mode, bufferb), request);                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define SENDS(name, mode)                                                                                    \
    FORMS(name, const void, mode, pass, MPI_STATUS_IGNORE, EBBTIDE_ENVELOPE)                                 \
    FORMS(i##name, const void, mode, ebbtide_mpi_begin_request, request, EBBTIDE_ENVELOPE,                   \
          MPI_Request* request)                                                                              \
    REMEMBERED_FORMS(name##_init, const void, mode, ebbtide_mpi_init_request)                                \
    void ebbtide_mpi_##name##_bwd(void* bufferb, ebbtide_tape* tape) { reverse_pass(bufferb, tape); }        \
    void ebbtide_mpi_i##name##_bwd(void* bufferb, ebbtide_tape* tape) {                                      \
        ebbtide_mpi_reverse_start(ebbtide_pop_long(tape), bufferb);                                          \
    }                                                                                                        \
    void ebbtide_mpi_##name##_init_bwd(ebbtide_tape* tape) { (void)tape; }

SENDS(send, STANDARD)
SENDS(ssend, SYNCHRONOUS)
SENDS(bsend, BUFFERED)
SENDS(rsend, STANDARD)

FORMS(recv, void, RECEIVE, pass, status, EBBTIDE_ENVELOPE, MPI_Status* status)
REMEMBERED_FORMS(irecv, void, RECEIVE, ebbtide_mpi_begin_request)
REMEMBERED_FORMS(recv_init, void, RECEIVE, ebbtide_mpi_init_request)

void ebbtide_mpi_recv_bwd(void* bufferb, ebbtide_tape* tape) { reverse_pass(bufferb, tape); }
void ebbtide_mpi_irecv_bwd(ebbtide_tape* tape) { ebbtide_mpi_reverse_start(ebbtide_pop_long(tape), NULL); }
void ebbtide_mpi_recv_init_bwd(ebbtide_tape* tape) { (void)tape; }

#define SENDRECV(call, sendd, recvd)                                                                         \
    swap(call, &(Message){STANDARD, (void*)send, (void*)(sendd), sendcount, sendtype, dest, sendtag, comm},  \
         &(Message){RECEIVE, recv, recvd, recvcount, recvtype, source, recvtag, comm}, status)

void ebbtide_mpi_sendrecv(const void* send, EBBTIDE_OUTGOING, void* recv, EBBTIDE_INCOMING,
                          const char* where) {
    SENDRECV(PLAIN_CALL, NULL, NULL);
}

void ebbtide_mpi_sendrecv_d(const void* send, const void* sendd, EBBTIDE_OUTGOING, void* recv, void* recvd,
                            EBBTIDE_INCOMING, EBBTIDE_SITE) {
    SENDRECV(TANGENT_CALL, sendd, recvd);
}

void ebbtide_mpi_sendrecv_fwd(const void* send, EBBTIDE_OUTGOING, void* recv, EBBTIDE_INCOMING,
                              EBBTIDE_TAPED_SITE) {
    SENDRECV(FORWARD_CALL, NULL, NULL);
}

#define BOTH_WAYS                                                                                            \
    int count, MPI_Datatype type, int dest, int sendtag, int source, int recvtag, MPI_Comm comm,             \
        MPI_Status *status
#define REPLACE(call, derivative)                                                                            \
    swap(call, &(Message){COPIED, buffer, derivative, count, type, dest, sendtag, comm},                     \
         &(Message){RECEIVE, buffer, derivative, count, type, source, recvtag, comm}, status)

void ebbtide_mpi_sendrecv_replace(void* buffer, BOTH_WAYS, const char* where) { REPLACE(PLAIN_CALL, NULL); }

void ebbtide_mpi_sendrecv_replace_d(void* buffer, void* bufferd, BOTH_WAYS, EBBTIDE_SITE) {
    REPLACE(TANGENT_CALL, bufferd);
}

void ebbtide_mpi_sendrecv_replace_fwd(void* buffer, BOTH_WAYS, EBBTIDE_TAPED_SITE) {
    REPLACE(FORWARD_CALL, NULL);
}

void ebbtide_mpi_sendrecv_replace_bwd(void* bufferb, ebbtide_tape* tape) {
    ebbtide_mpi_sendrecv_bwd(bufferb, bufferb, tape);
}

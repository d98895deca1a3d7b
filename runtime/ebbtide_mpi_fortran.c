/* What the module ebbtide_mpi binds to: each converts its arguments, and calls the C function of its name. */
#include "ebbtide_mpi_internal.h"

#include <stdlib.h>
#include <string.h>

enum { STATUS_SIZE = sizeof(MPI_Status) / sizeof(MPI_Fint), LINE_BUCKETS = 256 };

/* The module defines these. */
extern MPI_Fint ebbtide_mpi_in_place, ebbtide_mpi_ignore, ebbtide_mpi_none;

typedef struct Line {
    struct Line* next;
    size_t length;
    char text[];
} Line;

/* A copy that ends in a zero, and lasts. */
static const char* line_of(const Descriptor* where) {
    static Line* buckets[LINE_BUCKETS];
    size_t hash = where->length;
    for (size_t k = 1; k <= 4 && k <= where->length; k++)
        hash = 11 * hash + (unsigned char)where->address[where->length - k];
    Line** bucket = &buckets[hash % LINE_BUCKETS];
    for (const Line* line = *bucket; line; line = line->next)
        if (line->length == where->length && memcmp(line->text, where->address, where->length) == 0)
            return line->text;
    Line* line = calloc(1, sizeof *line + where->length + 1);
    if (!line) ebbtide_mpi_fail("out of memory");
    line->next = *bucket;
    line->length = where->length;
    memcpy(line->text, where->address, where->length);
    *bucket = line;
    return line->text;
}

static void* pointer(void* address) {
    return address == &ebbtide_mpi_none ? NULL : address == &ebbtide_mpi_in_place ? MPI_IN_PLACE : address;
}

/* The C copies of a call's requests and statuses. */
typedef struct {
    MPI_Fint *own_requests, *own_statuses;
    int request_count;
    MPI_Request* requests;
    MPI_Status* statuses;
} Copies;

static bool is_ignored(const MPI_Fint* statuses) {
    return !statuses || statuses == &ebbtide_mpi_ignore || statuses == MPI_F_STATUS_IGNORE ||
           statuses == MPI_F_STATUSES_IGNORE;
}

static Copies copy_in(int count, MPI_Fint* requests, bool are_read, MPI_Fint* statuses) {
    const size_t room = (size_t)(count > 0 ? count : 0) + 1;
    Copies copies = {requests, is_ignored(statuses) ? NULL : statuses, count, NULL, NULL};
    copies.statuses = ebbtide_mpi_stage((int64_t)(room * (sizeof(MPI_Status) + sizeof(MPI_Request))));
    copies.requests = (MPI_Request*)(copies.statuses + room);
    memset(copies.statuses, 0, sizeof(MPI_Status));
    for (int k = 0; are_read && k < count; k++) copies.requests[k] = MPI_Request_f2c(requests[k]);
    ebbtide_mpi_head.fortran_requests = requests;
    return copies;
}

static void copy_out(const Copies* copies, int status_count) {
    for (int k = 0; k < copies->request_count; k++)
        copies->own_requests[k] = MPI_Request_c2f(copies->requests[k]);
    for (int k = 0; copies->own_statuses && k < status_count; k++)
        ebbtide_mpi_check(
            MPI_Status_c2f(&copies->statuses[k], copies->own_statuses + (ptrdiff_t)k * STATUS_SIZE));
    ebbtide_mpi_head.fortran_requests = NULL;
    ebbtide_free(copies->statuses);
}

/* Returns `count`, or 0 if that is undefined. */
static int count_from_one(MPI_Fint* indices, int count) {
    for (int k = 0; count != MPI_UNDEFINED && k < count; k++) indices[k] += indices[k] != MPI_UNDEFINED;
    return count == MPI_UNDEFINED ? 0 : count;
}

#define TYPE(name) MPI_Type_f2c(*(name))
#define COMM MPI_Comm_f2c(*comm)

/* Each list is in parentheses. `before` and `after` are statements around the call. */
#define BINDING(name, parameters, arguments, before, after)                                                  \
    void ebbtide_fortran_##name parameters {                                                                 \
        UNWRAP before;                                                                                       \
        ebbtide_mpi_##name arguments;                                                                        \
        UNWRAP after;                                                                                        \
    }
#define PLAIN_FORM(name, parameters, arguments, ...)                                                         \
    BINDING(name, (UNWRAP parameters, const Descriptor* where), (UNWRAP arguments, line_of(where)),          \
            __VA_ARGS__)
#define TANGENT_FORM(name, parameters, arguments, ...)                                                       \
    BINDING(name##_d, (UNWRAP parameters, int real_bytes, const Descriptor* where),                          \
            (UNWRAP arguments, real_bytes, line_of(where)), __VA_ARGS__)
#define FORWARD_FORM(name, parameters, arguments, ...)                                                       \
    BINDING(name##_fwd, (UNWRAP parameters, int real_bytes, const Descriptor* where, ebbtide_tape* tape),    \
            (UNWRAP arguments, real_bytes, line_of(where), tape), __VA_ARGS__)
#define REVERSE_OF_ONE(name) BINDING(name##_bwd, (void* b, ebbtide_tape* tape), (pointer(b), tape), (), ())
#define REVERSE_OF_TWO(name)                                                                                 \
    BINDING(name##_bwd, (void* sb, void* rb, ebbtide_tape* tape), (pointer(sb), pointer(rb), tape), (), ())

#define WITH_STATUS (const Copies c = copy_in(0, NULL, false, status)), (copy_out(&c, 1))
#define WITH_NEW_REQUEST (const Copies c = copy_in(1, request, false, NULL)), (copy_out(&c, 0))

/* Messages: `b` is the buffer and `d` its derivative. */

#define ENVELOPE int count, MPI_Fint *type, int peer, int tag, MPI_Fint *comm
#define ADDRESS count, TYPE(type), peer, tag, COMM
#define UNTAPED_FORMS(name, parameters, arguments, ...)                                                      \
    PLAIN_FORM(name, (void* b, UNWRAP parameters), (b, UNWRAP arguments), __VA_ARGS__)                       \
    TANGENT_FORM(name, (void* b, void* d, UNWRAP parameters), (b, pointer(d), UNWRAP arguments), __VA_ARGS__)
#define MESSAGE(name, parameters, arguments, ...)                                                            \
    UNTAPED_FORMS(name, parameters, arguments, __VA_ARGS__)                                                  \
    FORWARD_FORM(name, (void* b, UNWRAP parameters), (b, UNWRAP arguments), __VA_ARGS__)                     \
    REVERSE_OF_ONE(name)
#define REMEMBERED(name)                                                                                     \
    UNTAPED_FORMS(name, (ENVELOPE, MPI_Fint * request), (ADDRESS, c.requests), WITH_NEW_REQUEST)             \
    FORWARD_FORM(name, (void* b, void* d, ENVELOPE, MPI_Fint* request),                                      \
                 (b, pointer(d), ADDRESS, c.requests), WITH_NEW_REQUEST)
#define SENDS(name)                                                                                          \
    MESSAGE(name, (ENVELOPE), (ADDRESS), (), ())                                                             \
    MESSAGE(i##name, (ENVELOPE, MPI_Fint * request), (ADDRESS, c.requests), WITH_NEW_REQUEST)                \
    REMEMBERED(name##_init)

SENDS(send)
SENDS(ssend)
SENDS(bsend)
SENDS(rsend)
MESSAGE(recv, (ENVELOPE, MPI_Fint* status), (ADDRESS, c.statuses), WITH_STATUS)
REMEMBERED(irecv)
REMEMBERED(recv_init)
MESSAGE(sendrecv_replace,
        (int count, MPI_Fint* type, int dest, int sendtag, int source, int recvtag, MPI_Fint* comm,
         MPI_Fint* status),
        (count, TYPE(type), dest, sendtag, source, recvtag, COMM, c.statuses), WITH_STATUS)

/* Calls with two buffers: `s` is sent and `r` received, and each is followed by a list. */

#define TWO_BUFFERS(name, sent, sending, received, receiving, ...)                                           \
    TANGENT_FORM(name, (void* s, void* sd, UNWRAP sent void* r, void* rd, UNWRAP received),                  \
                 (pointer(s), pointer(sd), UNWRAP sending pointer(r), pointer(rd), UNWRAP receiving),        \
                 __VA_ARGS__)                                                                                \
    FORWARD_FORM(name, (void* s, UNWRAP sent void* r, UNWRAP received),                                      \
                 (pointer(s), UNWRAP sending pointer(r), UNWRAP receiving), __VA_ARGS__)                     \
    REVERSE_OF_TWO(name)

#define OUTGOING int sendcount, MPI_Fint *sendtype, int dest, int sendtag
#define OUT sendcount, TYPE(sendtype), dest, sendtag
TWO_BUFFERS(sendrecv, (OUTGOING, ), (OUT, ), (ENVELOPE, MPI_Fint* status), (ADDRESS, c.statuses), WITH_STATUS)
PLAIN_FORM(sendrecv, (void* s, OUTGOING, void* r, ENVELOPE, MPI_Fint* status),
           (s, OUT, r, ADDRESS, c.statuses), WITH_STATUS)

TANGENT_FORM(bcast, (void* b, void* d, int count, MPI_Fint* type, int root, MPI_Fint* comm),
             (b, pointer(d), count, TYPE(type), root, COMM), (), ())
FORWARD_FORM(bcast, (void* b, int count, MPI_Fint* type, int root, MPI_Fint* comm),
             (b, count, TYPE(type), root, COMM), (), ())
REVERSE_OF_ONE(bcast)

#define ROOTED int root, MPI_Fint *comm
#define ROOTED_AT root, COMM
#define ROOTLESS MPI_Fint* comm
#define ROOTLESS_AT COMM
#define REDUCTION(name, Count, ROOT)                                                                         \
    TWO_BUFFERS(name, (), (), (Count count, MPI_Fint * type, MPI_Fint * op, ROOT),                           \
                (count, TYPE(type), MPI_Op_f2c(*op), ROOT##_AT), (), ())

REDUCTION(reduce, int, ROOTED)
REDUCTION(allreduce, int, ROOTLESS)
REDUCTION(scan, int, ROOTLESS)
REDUCTION(exscan, int, ROOTLESS)
REDUCTION(reduce_scatter, const int*, ROOTLESS)
REDUCTION(reduce_scatter_block, int, ROOTLESS)

#define EVEN(side) int side##count, MPI_Fint *side##type
#define EVEN_AT(side) side##count, TYPE(side##type)
#define UNEVEN(side) const int *side##counts, const int *side##displs, MPI_Fint *side##type
#define UNEVEN_AT(side) side##counts, side##displs, TYPE(side##type)
#define MOVEMENT(name, SEND, RECV, ROOT)                                                                     \
    TWO_BUFFERS(name, (SEND(send), ), (SEND##_AT(send), ), (RECV(recv), ROOT), (RECV##_AT(recv), ROOT##_AT), \
                (), ())

MOVEMENT(gather, EVEN, EVEN, ROOTED)
MOVEMENT(gatherv, EVEN, UNEVEN, ROOTED)
MOVEMENT(scatter, EVEN, EVEN, ROOTED)
MOVEMENT(scatterv, UNEVEN, EVEN, ROOTED)
MOVEMENT(allgather, EVEN, EVEN, ROOTLESS)
MOVEMENT(allgatherv, EVEN, UNEVEN, ROOTLESS)
MOVEMENT(alltoall, EVEN, EVEN, ROOTLESS)
MOVEMENT(alltoallv, UNEVEN, UNEVEN, ROOTLESS)

/* Requests. `told` is how many statuses the call has set. */

#define ON_REQUESTS(name, parameters, arguments, count, statuses, told)                                      \
    UNBUFFERED_FORMS(name, parameters, arguments,                                                            \
                     (const Copies c = copy_in(count, requests, true, statuses)), (copy_out(&c, told)))
#define UNBUFFERED_FORMS(name, parameters, arguments, ...)                                                   \
    PLAIN_FORM(name, parameters, arguments, __VA_ARGS__)                                                     \
    PLAIN_FORM(name##_d, parameters, arguments, __VA_ARGS__)                                                 \
    BINDING(name##_fwd, (UNWRAP parameters, const Descriptor* where, ebbtide_tape* tape),                    \
            (UNWRAP arguments, line_of(where), tape), __VA_ARGS__)
#define ARRAY int count, MPI_Fint *requests

ON_REQUESTS(start, (MPI_Fint * requests), (c.requests), 1, NULL, 0)
ON_REQUESTS(startall, (ARRAY), (count, c.requests), count, NULL, 0)
ON_REQUESTS(request_free, (MPI_Fint * requests), (c.requests), 1, NULL, 0)
ON_REQUESTS(wait, (MPI_Fint * requests, MPI_Fint* status), (c.requests, c.statuses), 1, status, 1)
ON_REQUESTS(test, (MPI_Fint * requests, int* flag, MPI_Fint* status), (c.requests, flag, c.statuses), 1,
            status, *flag)
ON_REQUESTS(waitall, (ARRAY, MPI_Fint* status), (count, c.requests, c.statuses), count, status, count)
ON_REQUESTS(testall, (ARRAY, int* flag, MPI_Fint* status), (count, c.requests, flag, c.statuses), count,
            status, *flag ? count : 0)
ON_REQUESTS(waitany, (ARRAY, int* index, MPI_Fint* status), (count, c.requests, index, c.statuses), count,
            status, count_from_one(index, 1))
ON_REQUESTS(testany, (ARRAY, int* index, int* flag, MPI_Fint* status),
            (count, c.requests, index, flag, c.statuses), count, status, count_from_one(index, *flag))
ON_REQUESTS(waitsome, (ARRAY, int* done, int* indices, MPI_Fint* status),
            (count, c.requests, done, indices, c.statuses), count, status, count_from_one(indices, *done))
ON_REQUESTS(testsome, (ARRAY, int* done, int* indices, MPI_Fint* status),
            (count, c.requests, done, indices, c.statuses), count, status, count_from_one(indices, *done))

#define PROBES(suffix)                                                                                       \
    PLAIN_FORM(probe##suffix, (int source, int tag, MPI_Fint* comm, MPI_Fint* status),                       \
               (source, tag, COMM, c.statuses), WITH_STATUS)                                                 \
    PLAIN_FORM(iprobe##suffix, (int source, int tag, MPI_Fint* comm, int* flag, MPI_Fint* status),           \
               (source, tag, COMM, flag, c.statuses), (const Copies c = copy_in(0, NULL, false, status)),    \
               (copy_out(&c, *flag = *flag != 0)))
PROBES()
PROBES(_d)

PLAIN_FORM(get_count_d, (const MPI_Fint* status, MPI_Fint* type, int* count), (&own, TYPE(type), count),
           (MPI_Status own; ebbtide_mpi_check(MPI_Status_f2c(status, &own))), ())
BINDING(set_team, (const MPI_Fint* comm), (COMM), (), ())
BINDING(type_free, (MPI_Fint * type), (&own), (MPI_Datatype own = TYPE(type)), (*type = MPI_Type_c2f(own)))
BINDING(comm_free, (MPI_Fint * comm), (&own), (MPI_Comm own = COMM), (*comm = MPI_Comm_c2f(own)))

void* ebbtide_fortran_field(void* map, int offset, int reals, void* derivative) {
    return ebbtide_mpi_field(map, offset, reals, pointer(derivative));
}

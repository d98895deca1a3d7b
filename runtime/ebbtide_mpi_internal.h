/* The parts of the MPI runtime, one section for each file. Generated code does not use it. */
#ifndef EBBTIDE_MPI_INTERNAL_H
#define EBBTIDE_MPI_INTERNAL_H

#include "ebbtide_internal.h"
#include "ebbtide_mpi.h"

typedef enum { PLAIN, TANGENT, FORWARD } Form;

typedef struct {
    Form form;
    int real_bytes, directions;
    const char* where;
    ebbtide_tape* tape;
} Call;

/* These read the arguments of the function that they stand in. */
#define SIZES real_bytes % EBBTIDE_MPI_DIRECTION, 1 + real_bytes / EBBTIDE_MPI_DIRECTION
#define PLAIN_CALL (&(Call){PLAIN, 0, 1, where, NULL})
#define TANGENT_CALL (&(Call){TANGENT, SIZES, where, NULL})
#define FORWARD_CALL (&(Call){FORWARD, SIZES, where, tape})

#define UNWRAP(...) __VA_ARGS__
/* Defines the three forms of a call without buffers, which pass a Call and the last arguments to `function`.
 */
#define REQUEST_FORMS(name, parameters, function, ...)                                                       \
    void ebbtide_mpi_##name(UNWRAP parameters, const char* where) { function(PLAIN_CALL, __VA_ARGS__); }     \
    void ebbtide_mpi_##name##_d(UNWRAP parameters, const char* where) {                                      \
        function(&(Call){TANGENT, 0, 1, where, NULL}, __VA_ARGS__);                                          \
    }                                                                                                        \
    void ebbtide_mpi_##name##_fwd(UNWRAP parameters, const char* where, ebbtide_tape* tape) {                \
        function(&(Call){FORWARD, 0, 1, where, tape}, __VA_ARGS__);                                          \
    }

/* An array that grows. Its storage serves until the head's derivative ends. */
#define LIST(Item)                                                                                           \
    struct {                                                                                                 \
        Item* items; /* NOLINT(bugprone-macro-parentheses) */                                                \
        int64_t count, room;                                                                                 \
    }
#define RESERVE(list, wanted)                                                                                \
    ((wanted) > (list).room                                                                                  \
         ? (void)((list).items = (__typeof__((list).items))ebbtide_mpi_enlarge(                              \
                      (void*)(list).items, &(list).room, wanted, sizeof((list).items[0])))                   \
         : (void)0)
#define APPEND(list) (RESERVE(list, (list).count + 1), &(list).items[(list).count++])
#define RELEASE(list) (ebbtide_free((void*)(list).items), (list).items = NULL, (list).count = (list).room = 0)

/* ebbtide_mpi_team.c: a head's derivative from its beginning to its end, and its errors. */

typedef struct {
    int depth;          /* of heads that have begun */
    int64_t number;     /* counts them */
    bool keeps_layouts; /* tapes or persistent requests point at them */
    const char* where;  /* of the present call; null in the reverse */
    uint64_t traffic;   /* a hash of the messages sent, less one of those received */
    bool has_taken_any_source;
    /* While Fortran calls, the handles of which the requests are copies. */
    const MPI_Fint* fortran_requests;
} Head;
extern Head ebbtide_mpi_head;

__attribute__((noreturn, format(printf, 1, 2))) void ebbtide_mpi_fail(const char* format, ...);
__attribute__((noreturn)) void ebbtide_mpi_fail_with(int code);
static inline void ebbtide_mpi_check(int code) {
    if (code != MPI_SUCCESS) ebbtide_mpi_fail_with(code);
}
/* Warns if the adjoint of a message is long in coming. */
void ebbtide_mpi_await_adjoint(MPI_Request* request, MPI_Status* status, const char* where);
/* The ranks that call the derivative; MPI_COMM_NULL if MPI is not running. */
MPI_Comm ebbtide_mpi_whole_team(void);
/* Fails if the others do not come. */
void ebbtide_mpi_await_team(MPI_Request* request);
uint64_t ebbtide_mpi_hash(int source, int dest, int tag);
void* ebbtide_mpi_enlarge(void* items, int64_t* room, int64_t wanted, size_t item_bytes);

/* ebbtide_mpi_layout.c: where a datatype has its bytes. */

typedef struct {
    int64_t offset, bytes, count, stride;
} Stripe;

typedef struct {
    LIST(Stripe) stripes;
    int64_t bytes, extent;
} Shape;

typedef struct Layout {
    Shape whole, reals;     /* raw bytes count as reals if the type has nothing else */
    int real_bytes;         /* 0 if it names no real; -1 if it names two sizes */
    int basic_bytes;        /* of its elements; 0 if they differ */
    int directions;         /* `reals` is so many times as wide */
    bool is_mixed;          /* it has more than reals */
    struct Layout* next;    /* among the orphans */
    struct Layout* variant; /* of the same type: for one size of its reals, or for more directions */
} Layout;

const Layout* ebbtide_mpi_layout(MPI_Datatype type);
/* Fails unless `count` of the type hold whole reals of that size. */
const Layout* ebbtide_mpi_real_layout(MPI_Datatype type, int64_t count, const Call* call);
void ebbtide_mpi_forget_layouts(void);

/* ebbtide_mpi_staging.c: packed copies of buffers. */

typedef enum {
    PACK,   /* from the buffer; zeros if it is null */
    TAKE,   /* likewise, and leaves zeros */
    UNPACK, /* to the buffer, unless it is null */
    ADD     /* likewise */
} Move;

/* From the pool, outside every scope: a message may outlast the step that sent it. */
static inline void* ebbtide_mpi_stage(int64_t bytes) { return ebbtide_allocate_in(NULL, (size_t)bytes); }
/* The shape repeats until `bytes` have moved. */
void ebbtide_mpi_move(Move move, const Shape* shape, int real_bytes, void* buffer, void* staged,
                      int64_t bytes);
void ebbtide_mpi_move_reals(Move move, int real_bytes, void* buffer, void* staged, int64_t bytes);
static inline MPI_Datatype ebbtide_mpi_real(int real_bytes) {
    return real_bytes == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE;
}
int ebbtide_mpi_count(int64_t bytes, int unit_bytes);
/* Frees `staged` once the send is complete, at the latest in ebbtide_mpi_finish_sends. */
void ebbtide_mpi_detach_send(MPI_Request request, void* staged);
void ebbtide_mpi_finish_sends(void);

/* ebbtide_mpi_records.c: derivatives that are maps of fields. */

/* As ebbtide_mpi_move, for a derivative of any kind, from `first_item` of the datatype on. */
void ebbtide_mpi_move_derivative(Move move, const Layout* layout, int real_bytes, void* derivative,
                                 int64_t first_item, void* staged, int64_t bytes);
void ebbtide_mpi_forget_maps(void);

/* ebbtide_mpi_choices.c: what chance decided in the first sweep, for the replays. */

typedef struct {
    int first, second;
} Choice;

bool ebbtide_mpi_is_replaying(void);
Choice ebbtide_mpi_recall(void);
void ebbtide_mpi_note(Choice choice);
/* For a choice that is made later than a replay needs it. Returns -1 if no replay will. */
int64_t ebbtide_mpi_leave_blank(void);
void ebbtide_mpi_fill_blank(int64_t blank, Choice choice);
/* How many checkpoints have been taken. */
int64_t ebbtide_mpi_epoch(void);
int64_t ebbtide_mpi_mark_choices(void);
void ebbtide_mpi_repeat_choices(int64_t mark);
int64_t ebbtide_mpi_choice_bytes(void);
void ebbtide_mpi_forget_choices(void);

/* ebbtide_mpi_transfer.c: one message, from its start to its completion. */

/* COPIED is a standard send whose buffer may be overwritten at once. */
typedef enum { RECEIVE, STANDARD, SYNCHRONOUS, BUFFERED, COPIED } Mode;

typedef struct {
    Mode mode;
    void *buffer, *derivative;
    int count;
    MPI_Datatype type;
    int peer, tag;
    MPI_Comm comm;
} Message;

typedef struct {
    int peer, tag;
    int64_t serial;
} Overtaker;

typedef struct {
    Message message;
    Form form;
    int real_bytes;
    const char* where;
    const Layout* layout;
    int64_t serial; /* in the order of posting */
    int64_t blank;  /* for its wildcards' choice */
    MPI_Request request;
    MPI_Request handle; /* the program's, which differs only for a persistent request */
    const void* place;  /* where the program first had it */
    char* staged;
    LIST(Overtaker) overtakers; /* later messages that were completed first, and may have its envelope */
    bool is_persistent, is_claimed, is_done;
} Transfer;

Transfer ebbtide_mpi_describe(const Call* call, const Message* message);
void ebbtide_mpi_post(Transfer* transfer);
/* Corrects the status. In a forward form, it pushes what ebbtide_mpi_reverse_completion pops. */
void ebbtide_mpi_complete(Transfer* transfer, MPI_Status* status, ebbtide_tape* tape);
/* What a tangent's message of `bytes` holds of values. */
int64_t ebbtide_mpi_value_bytes(const Layout* layout, int64_t bytes);

/* ebbtide_mpi_requests.c: the requests that are open, and the persistent ones. */

typedef LIST(Transfer) Transfers;
extern Transfers ebbtide_mpi_open; /* in the order of posting */

void ebbtide_mpi_begin_request(const Call* call, const Message* message, MPI_Request* request);
void ebbtide_mpi_init_request(const Call* call, const Message* message, MPI_Request* request);
/* Sets `found[k]` to the open transfer of `requests[k]`, or to null. ebbtide_mpi_settle must follow. */
void ebbtide_mpi_claim(Form form, int count, const MPI_Request* requests, Transfer** found);
/* Forgets the transfers that are done. */
void ebbtide_mpi_settle(void);
void ebbtide_mpi_require_completion(void);
void ebbtide_mpi_forget_requests(void);

/* ebbtide_mpi_reverse.c: the adjoints of messages. */

typedef struct {
    int64_t serial;
    int64_t awaited; /* the serial of the message whose adjoint must start first, or 0 */
    int64_t bytes;   /* of reals; 0 if nothing travelled */
    const Layout* layout;
    void* adjoint;
    const char* where;
    MPI_Comm comm;
    int peer, tag;
    int8_t real_bytes;
    bool is_send;
} Trace;

/* Each starts the opposite transfer of a trace that it pops. `adjoint` stands in for one that is not
 * remembered. Returns the trace's serial. */
int64_t ebbtide_mpi_reverse_completion(void* adjoint, ebbtide_tape* tape);
void ebbtide_mpi_reverse_start(int64_t serial, void* adjoint);
void ebbtide_mpi_finish_reverse(void);

/* ebbtide_mpi_exchange.c: the derivatives of collectives, all of which are linear once weights are known. */

typedef enum {
    BCAST,
    REDUCE,
    ALLREDUCE,
    GATHER,
    SCATTER,
    ALLGATHER,
    REDUCE_SCATTER,
    ALLTOALL,
    SCAN,
    EXSCAN
} Pattern;

/* What one rank sends or receives: `blocks` of `count` items, or of `counts[k]` at `displs[k]`. */
typedef struct {
    const Layout* layout;
    int blocks, count;
    int64_t first; /* the displacement of them all */
    const int *counts, *displs;
} Side;

typedef enum { SUM, MAX, MIN, PRODUCT } Operation;

typedef struct {
    Pattern pattern;
    Operation operation;
    Side from, to;
    MPI_Comm comm;
    int rank, size, root, real_bytes;
    bool is_uneven;
    bool is_in_place;  /* what it sends lies in the receiving buffer */
    bool drops_result; /* this rank's receiving buffer stays as it is */
    /* The partial derivatives of a reduction that is no sum; for a scan, every rank's values. */
    void* weights;
} Exchange;

Exchange ebbtide_mpi_begin_exchange(const Call* call, Pattern pattern, int root, MPI_Comm comm);
Side ebbtide_mpi_side(const Call* call, int blocks, int count, const int* counts, const int* displs,
                      MPI_Datatype type);
int64_t ebbtide_mpi_side_bytes(const Side* side);
/* If set, it is offered the packed tangents of each exchange, and returns whether it has dealt with them. */
extern bool (*ebbtide_mpi_divert_exchange)(const Exchange* exchange, const void* in, void* out);
/* After the call itself: exchanges the tangents, or pushes. Frees the weights. */
void ebbtide_mpi_end_exchange(const Call* call, Exchange* exchange, const void* sendd, void* recvd);
void ebbtide_mpi_reverse_exchange(void* sendb, void* recvb, ebbtide_tape* tape);

/* ebbtide_mpi_weights.c: reductions other than sums, and scans. */

int64_t ebbtide_mpi_weight_bytes(const Exchange* exchange);
/* For a maximum or minimum, from this rank's `own` values and the `result`. */
void ebbtide_mpi_find_owners(Exchange* exchange, const void* own, const void* result);
/* For a product, and for a scan. */
void ebbtide_mpi_gather_values(Exchange* exchange, const void* own);
void ebbtide_mpi_weigh(const Exchange* exchange, void* derivatives);
void ebbtide_mpi_scan_derivatives(const Exchange* exchange, bool is_adjoint, const void* in, void* out);

#endif

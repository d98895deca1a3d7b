/* A head's derivative on several ranks: its beginning and end, what its ranks agree on, and its errors. */
#include "ebbtide_mpi_internal.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_ROOM = 2048, USUAL_PATIENCE = 60 };

Head ebbtide_mpi_head;

static bool has_own_team;
static MPI_Comm own_team;
static double start_time;
static pthread_t caller;
static atomic_int head_lock;
static LIST(MPI_Datatype) freed_types;
static LIST(MPI_Comm) freed_comms;

static bool is_running(void) {
    int has_begun = 0, has_ended = 0;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    return has_begun && !has_ended;
}

static void abort_all(void) {
    fflush(NULL);
    if (is_running()) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static int world_rank(void) {
    int rank = 0;
    if (is_running()) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

void ebbtide_mpi_fail(const char* format, ...) {
    char cause[MESSAGE_ROOM], message[2 * MESSAGE_ROOM];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const char* where = ebbtide_mpi_head.where;
    snprintf(message, sizeof message, "%s%son rank %d, %s", where ? where : "", where ? ": " : "",
             world_rank(), cause);
    ebbtide_abort = abort_all;
    ebbtide_stop(message);
}

void ebbtide_mpi_fail_with(int code) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    ebbtide_mpi_fail("MPI failed in a derivative: %s", text);
}

void* ebbtide_mpi_enlarge(void* items, int64_t* room, int64_t wanted, size_t item_bytes) {
    const size_t used = (size_t)*room * item_bytes;
    *room = 2 * wanted;
    return ebbtide_grow(NULL, items, used, (size_t)*room * item_bytes);
}

static uint64_t mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

uint64_t ebbtide_mpi_hash(int source, int dest, int tag) {
    return mix(mix(((uint64_t)(uint32_t)source << 32 | (uint32_t)dest) + 1) + (uint32_t)tag);
}

/* In seconds. It grows with the run, since so does the imbalance between ranks. */
static double patience(double since) {
    const char* text = getenv("EBBTIDE_PATIENCE");
    if (!text || !*text) return USUAL_PATIENCE + 10 * (since - start_time);
    char* end = NULL;
    const long seconds = strtol(text, &end, 10);
    if (*end || seconds < 1)
        ebbtide_mpi_fail("EBBTIDE_PATIENCE is '%s', which is not a whole number of seconds above 0", text);
    return (double)seconds;
}

/* Returns 0, or the seconds after which it gave up. */
static double wait_patiently(MPI_Request* request, MPI_Status* status) {
    double since = 0, limit = 0;
    for (int64_t tries = 1;; tries++) {
        int is_done = 0;
        ebbtide_mpi_check(MPI_Test(request, &is_done, status));
        if (is_done) return 0;
        if (tries % 256 != 0) continue;
        if (limit == 0) limit = patience(since = MPI_Wtime());
        if (MPI_Wtime() - since > limit) return limit;
    }
}

void ebbtide_mpi_await_adjoint(MPI_Request* request, MPI_Status* status, const char* where) {
    const double seconds = wait_patiently(request, status);
    if (seconds == 0) return;
    fprintf(stderr,
            "ebbtide: %s: rank %d has waited %.0f s for the adjoint of this message, and waits on; it comes "
            "only if the receiver took the message within the same adjoint\n",
            where, world_rank(), seconds);
    ebbtide_mpi_check(MPI_Wait(request, status));
}

void ebbtide_mpi_set_team(MPI_Comm team) {
    has_own_team = true;
    own_team = team;
}

static bool has_no_team(void) { return has_own_team && own_team == MPI_COMM_NULL; }
static MPI_Comm team_comm(void) { return has_own_team && !has_no_team() ? own_team : MPI_COMM_WORLD; }

static int team_size(void) {
    int size = 1;
    if (is_running()) ebbtide_mpi_check(MPI_Comm_size(team_comm(), &size));
    return size;
}

static int size_for_time_loops(void) { return has_no_team() ? 0 : team_size(); }

static void await_team(MPI_Request* request) {
    const double seconds = wait_patiently(request, MPI_STATUS_IGNORE);
    if (seconds > 0)
        ebbtide_mpi_fail(
            "the other ranks have not come here in %.0f s. If only some ranks call this derivative, give "
            "their communicator to ebbtide_mpi_set_team; if they do not run a time loop in step, give it "
            "MPI_COMM_NULL. Set a memory budget on all ranks or on none. If they are merely slow, set "
            "EBBTIDE_PATIENCE to more seconds",
            seconds);
}

static void reduce(const char* where, void* values, int count, MPI_Datatype type, MPI_Op op) {
    ebbtide_mpi_head.where = where;
    if (team_size() == 1) return;
    MPI_Request request;
    ebbtide_mpi_check(MPI_Iallreduce(MPI_IN_PLACE, values, count, type, op, team_comm(), &request));
    await_team(&request);
}

MPI_Comm ebbtide_mpi_whole_team(void) {
    if (!is_running()) return MPI_COMM_NULL;
    return team_comm() == MPI_COMM_NULL ? MPI_COMM_WORLD : team_comm();
}

void ebbtide_mpi_await_team(MPI_Request* request) { await_team(request); }

static int32_t meet(const char* where, int64_t occasion, int32_t wish) {
    uint64_t hash = mix((uint64_t)occasion);
    for (const char* c = where; *c; c++) hash = mix(hash + (unsigned char)*c);
    const int32_t identity = (int32_t)(hash >> 33);
    int32_t least[] = {identity, -identity, wish};
    reduce(where, least, 3, MPI_INT32_T, MPI_MIN);
    return least[0] == -least[1] ? least[2] : -1;
}

static void find_most(const char* where, double* values, int count) {
    reduce(where, values, count, MPI_DOUBLE, MPI_MAX);
}

static uint64_t add_up(const char* where, uint64_t value) {
    reduce(where, &value, 1, MPI_UINT64_T, MPI_SUM);
    return value;
}

static void synchronise(const char* where) {
    ebbtide_mpi_head.where = where;
    if (team_size() == 1) return;
    MPI_Request request;
    ebbtide_mpi_check(MPI_Ibarrier(team_comm(), &request));
    await_team(&request);
}

static bool has_taken_any_source(void) { return ebbtide_mpi_head.has_taken_any_source; }

static uint64_t in_flight(void) { return ebbtide_mpi_head.traffic + (uint64_t)ebbtide_mpi_open.count; }

static const Team team = {size_for_time_loops,
                          meet,
                          find_most,
                          add_up,
                          synchronise,
                          has_taken_any_source,
                          in_flight,
                          ebbtide_mpi_mark_choices,
                          ebbtide_mpi_repeat_choices,
                          ebbtide_mpi_choice_bytes};

void ebbtide_mpi_begin(void) {
    ebbtide_lock(&head_lock);
    const bool is_first = ebbtide_mpi_head.depth++ == 0;
    if (is_first) caller = pthread_self();
    const bool is_alone = pthread_equal(caller, pthread_self());
    ebbtide_unlock(&head_lock);
    if (!is_alone)
        ebbtide_mpi_fail("two threads call derivatives that pass messages; call them one at a time");
    if (!is_first) return;
    ebbtide_mpi_head.number++;
    ebbtide_mpi_head.traffic = 0;
    ebbtide_mpi_head.has_taken_any_source = false;
    ebbtide_mpi_head.where = NULL;
    /* A head may leave MPI alone on the path that it takes. */
    if (is_running()) start_time = MPI_Wtime();
    ebbtide_abort = abort_all;
    ebbtide_team = &team;
}

void ebbtide_mpi_turn(int takes_any_tag) {
    if (ebbtide_mpi_head.depth > 1) return;
    ebbtide_mpi_require_completion();
    if (takes_any_tag) synchronise("the end of a forward sweep with MPI_ANY_TAG");
}

void ebbtide_mpi_type_free(MPI_Datatype* type) {
    *APPEND(freed_types) = *type;
    *type = MPI_DATATYPE_NULL;
}

void ebbtide_mpi_comm_free(MPI_Comm* comm) {
    int64_t k = 0;
    while (k < freed_comms.count && freed_comms.items[k] != *comm) k++;
    if (k == freed_comms.count) *APPEND(freed_comms) = *comm;
    *comm = MPI_COMM_NULL;
}

static int by_handle(const void* a, const void* b) { return memcmp(a, b, sizeof(MPI_Datatype)); }

/* A replay may have freed a handle again. Communicators go in the program's order, for that is collective. */
static void free_handles(void) {
    MPI_Datatype* types = freed_types.items;
    if (types) qsort((void*)types, (size_t)freed_types.count, sizeof(MPI_Datatype), by_handle);
    for (int64_t k = 0; k < freed_types.count; k++)
        if (k + 1 == freed_types.count || types[k] != types[k + 1])
            ebbtide_mpi_check(MPI_Type_free(&types[k]));
    for (int64_t k = 0; k < freed_comms.count; k++) ebbtide_mpi_check(MPI_Comm_free(&freed_comms.items[k]));
    RELEASE(freed_types);
    RELEASE(freed_comms);
}

void ebbtide_mpi_end(void) {
    if (ebbtide_mpi_head.depth == 1) {
        ebbtide_mpi_require_completion();
        ebbtide_mpi_head.where = NULL;
        ebbtide_mpi_finish_reverse();
        ebbtide_mpi_finish_sends();
        ebbtide_mpi_forget_requests();
        free_handles();
        ebbtide_mpi_forget_layouts();
        ebbtide_mpi_forget_maps();
        ebbtide_mpi_forget_choices();
        ebbtide_mpi_head.keeps_layouts = false;
    }
    ebbtide_lock(&head_lock);
    ebbtide_mpi_head.depth--;
    ebbtide_unlock(&head_lock);
}

/* One message, from its start to its completion. A tangent's message is the packed values and then the packed
 * tangents, so that one wildcard matches both. */
#include "ebbtide_mpi_internal.h"

static int64_t last_serial;

Transfer ebbtide_mpi_describe(const Call* call, const Message* message) {
    ebbtide_mpi_head.where = call->where;
    ebbtide_mpi_head.keeps_layouts |= call->form == FORWARD;
    const bool has_layout = call->form != PLAIN && message->peer != MPI_PROC_NULL;
    return (Transfer){.message = *message,
                      .form = call->form,
                      .real_bytes = call->real_bytes,
                      .where = call->where,
                      .layout =
                          has_layout ? ebbtide_mpi_real_layout(message->type, message->count, call) : NULL,
                      .blank = -1};
}

/* Reals where possible, since MPI counts in an int. */
static int unit_bytes(const Transfer* transfer) {
    return transfer->layout->is_mixed ? 1 : transfer->real_bytes;
}

static MPI_Datatype unit_type(const Transfer* transfer) {
    return transfer->layout->is_mixed ? MPI_BYTE : ebbtide_mpi_real(transfer->real_bytes);
}

static void stage_with_tangent(Transfer* transfer, Message* wire) {
    const Layout* layout = transfer->layout;
    const int64_t values = wire->count * layout->whole.bytes, tangents = wire->count * layout->reals.bytes;
    char* staged = transfer->staged = ebbtide_mpi_stage(values + tangents);
    if (wire->mode != RECEIVE) {
        ebbtide_mpi_move(PACK, &layout->whole, transfer->real_bytes, wire->buffer, staged, values);
        ebbtide_mpi_move_derivative(PACK, layout, transfer->real_bytes, wire->derivative, 0, staged + values,
                                    tangents);
    }
    wire->buffer = staged;
    wire->count = ebbtide_mpi_count(values + tangents, unit_bytes(transfer));
    wire->type = unit_type(transfer);
}

static void stage_values(Transfer* transfer, Message* wire) {
    int room = 0, bytes = 0;
    ebbtide_mpi_check(MPI_Pack_size(wire->count, wire->type, wire->comm, &room));
    transfer->staged = ebbtide_mpi_stage(room);
    ebbtide_mpi_check(
        MPI_Pack(wire->buffer, wire->count, wire->type, transfer->staged, room, &bytes, wire->comm));
    wire->buffer = transfer->staged;
    wire->count = bytes;
    wire->type = MPI_PACKED;
}

static int start(const Message* wire, MPI_Request* request) {
    if (wire->mode == RECEIVE)
        return MPI_Irecv(wire->buffer, wire->count, wire->type, wire->peer, wire->tag, wire->comm, request);
    return (wire->mode == SYNCHRONOUS ? MPI_Issend
            : wire->mode == BUFFERED  ? MPI_Ibsend
                                      : MPI_Isend)(wire->buffer, wire->count, wire->type, wire->peer,
                                                  wire->tag, wire->comm, request);
}

/* The program's buffer has no room for tangents, and may be detached by the time of a replay. */
static void send_from_own_buffer(Transfer* transfer, Message wire) {
    MPI_Request request;
    if (!transfer->staged) stage_values(transfer, &wire);
    wire.mode = STANDARD;
    ebbtide_mpi_check(start(&wire, &request));
    ebbtide_mpi_detach_send(request, transfer->staged);
    transfer->staged = NULL;
    ebbtide_mpi_check(MPI_Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, wire.comm, &transfer->request));
}

static void count_traffic(const Transfer* transfer, int peer, int tag) {
    if (transfer->form == TANGENT || peer == MPI_PROC_NULL) return;
    int rank = 0;
    ebbtide_mpi_check(MPI_Comm_rank(transfer->message.comm, &rank));
    if (transfer->message.mode == RECEIVE)
        ebbtide_mpi_head.traffic -= ebbtide_mpi_hash(peer, rank, tag);
    else
        ebbtide_mpi_head.traffic += ebbtide_mpi_hash(rank, peer, tag);
}

/* Returns whether it has filled in the wildcards. */
static bool repeat_match(Transfer* transfer, Message* wire) {
    if (transfer->form == TANGENT || (wire->peer != MPI_ANY_SOURCE && wire->tag != MPI_ANY_TAG)) return false;
    if (!ebbtide_mpi_is_replaying()) {
        ebbtide_mpi_head.has_taken_any_source |= wire->peer == MPI_ANY_SOURCE;
        transfer->blank = ebbtide_mpi_leave_blank();
        return false;
    }
    const Choice choice = ebbtide_mpi_recall();
    wire->peer = choice.first;
    wire->tag = choice.second;
    return true;
}

void ebbtide_mpi_post(Transfer* transfer) {
    Message wire = transfer->message;
    transfer->serial = ++last_serial;
    const bool travels = wire.peer != MPI_PROC_NULL;
    if (travels && transfer->form == TANGENT)
        stage_with_tangent(transfer, &wire);
    else if (travels && wire.mode == COPIED)
        stage_values(transfer, &wire);
    const bool is_changed = travels && wire.mode == RECEIVE && repeat_match(transfer, &wire);
    if (wire.mode != RECEIVE) count_traffic(transfer, wire.peer, wire.tag);
    if (travels && wire.mode == BUFFERED && (transfer->staged || ebbtide_mpi_is_replaying())) {
        send_from_own_buffer(transfer, wire);
    } else if (transfer->is_persistent && !transfer->staged && !is_changed) {
        transfer->request = transfer->handle;
        ebbtide_mpi_check(MPI_Start(&transfer->request));
    } else {
        ebbtide_mpi_check(start(&wire, &transfer->request));
    }
}

int64_t ebbtide_mpi_value_bytes(const Layout* layout, int64_t bytes) {
    const bool is_mixed = layout->is_mixed;
    const int64_t both = layout->whole.bytes + layout->reals.bytes;
    if (bytes % (is_mixed ? both
                          : (int64_t)(1 + layout->directions) *
                                (layout->real_bytes > 0 ? layout->real_bytes : 1)) !=
        0)
        ebbtide_mpi_fail(
            "the message that arrived has no tangent, or ends within an element; it must be sent "
            "by the same derivative, with a matching datatype");
    return is_mixed ? bytes / both * layout->whole.bytes : bytes / (1 + layout->directions);
}

static void unpack_with_tangent(const Transfer* transfer, MPI_Status* status) {
    const Layout* layout = transfer->layout;
    int count = 0;
    ebbtide_mpi_check(MPI_Get_count(status, unit_type(transfer), &count));
    const int64_t bytes = count == MPI_UNDEFINED ? 1 : (int64_t)count * unit_bytes(transfer);
    const int64_t values = ebbtide_mpi_value_bytes(layout, bytes);
    ebbtide_mpi_move(UNPACK, &layout->whole, transfer->real_bytes, transfer->message.buffer, transfer->staged,
                     values);
    ebbtide_mpi_move_derivative(UNPACK, layout, transfer->real_bytes, transfer->message.derivative, 0,
                                transfer->staged + values, bytes - values);
    ebbtide_mpi_check(
        MPI_Status_set_elements(status, unit_type(transfer), (int)(values / unit_bytes(transfer))));
}

static int64_t reals_received(const Transfer* transfer, const MPI_Status* status) {
    const Layout* layout = transfer->layout;
    int count = 0;
    ebbtide_mpi_check(MPI_Get_count(status, transfer->message.type, &count));
    int64_t bytes = count * layout->reals.bytes;
    if (count == MPI_UNDEFINED) {
        ebbtide_mpi_check(MPI_Get_elements(status, transfer->message.type, &count));
        bytes = layout->is_mixed ? 0 : (int64_t)count * layout->basic_bytes * layout->directions;
        if (bytes <= 0) ebbtide_mpi_fail("the message that arrived ends within a record; send whole records");
    }
    if (bytes % transfer->real_bytes != 0)
        ebbtide_mpi_fail("the message that arrived ends within a real; send whole reals");
    return bytes;
}

static bool may_share_envelope(const Message* open, const Trace* done) {
    return open->comm == done->comm && (open->mode != RECEIVE) == done->is_send &&
           (open->peer == done->peer || open->peer == MPI_ANY_SOURCE) &&
           (open->tag == done->tag || open->tag == MPI_ANY_TAG);
}

static int64_t first_overtaker(const Transfer* transfer, const Trace* trace) {
    for (int64_t k = 0; k < transfer->overtakers.count; k++) {
        const Overtaker* other = &transfer->overtakers.items[k];
        if (other->peer == trace->peer && other->tag == trace->tag) return other->serial;
    }
    return 0;
}

/* Messages with one envelope match in the order of their posting, and so must their adjoints, backwards. One
 * that was overtaken waits for the first that overtook it, which is reversed last of those. */
static void push_trace(const Transfer* transfer, int peer, int tag, int64_t bytes, ebbtide_tape* tape) {
    const Message* message = &transfer->message;
    Trace trace = {.serial = transfer->serial,
                   .bytes = bytes,
                   .layout = transfer->layout,
                   .adjoint = message->derivative,
                   .where = transfer->where,
                   .comm = message->comm,
                   .peer = peer,
                   .tag = tag,
                   .real_bytes = (int8_t)transfer->real_bytes,
                   .is_send = message->mode != RECEIVE};
    trace.awaited = first_overtaker(transfer, &trace);
    ebbtide_push_bytes(tape, &trace, sizeof trace);
    for (int64_t k = 0; bytes > 0 && k < ebbtide_mpi_open.count; k++) {
        Transfer* open = &ebbtide_mpi_open.items[k];
        if (open->serial >= trace.serial) break;
        if (!open->is_done && open->form == FORWARD && may_share_envelope(&open->message, &trace) &&
            !first_overtaker(open, &trace))
            *APPEND(open->overtakers) = (Overtaker){peer, tag, trace.serial};
    }
}

void ebbtide_mpi_complete(Transfer* transfer, MPI_Status* status, ebbtide_tape* tape) {
    const Message* message = &transfer->message;
    const bool is_receive = message->mode == RECEIVE && message->peer != MPI_PROC_NULL;
    int is_cancelled = 0;
    if (is_receive) ebbtide_mpi_check(MPI_Test_cancelled(status, &is_cancelled));
    const int peer = is_cancelled ? MPI_PROC_NULL : is_receive ? status->MPI_SOURCE : message->peer;
    const int tag = is_receive && !is_cancelled ? status->MPI_TAG : message->tag;
    ebbtide_mpi_head.where = transfer->where;
    if (is_receive) {
        status->MPI_ERROR = MPI_SUCCESS; /* a probe may have marked it */
        ebbtide_mpi_fill_blank(transfer->blank, (Choice){peer, tag});
        count_traffic(transfer, peer, tag);
    }
    if (transfer->form == TANGENT && is_receive && !is_cancelled) unpack_with_tangent(transfer, status);
    if (transfer->form == FORWARD) {
        const int64_t bytes = peer == MPI_PROC_NULL ? 0
                              : is_receive          ? reals_received(transfer, status)
                                                    : message->count * transfer->layout->reals.bytes;
        push_trace(transfer, peer, tag, bytes, tape);
    }
    ebbtide_free(transfer->staged);
    RELEASE(transfer->overtakers);
    transfer->is_done = true;
}

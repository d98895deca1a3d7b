/* Device memory, and the order of the work on it: what shares no array may run on different streams. */
#include "ebbtide_device_internal.h"

#include <stdlib.h>

static Buffer* spares;
static int64_t bytes_in_use, bytes_spare;
static uint64_t issued, latest[EBBTIDE_STREAMS], finished[EBBTIDE_STREAMS];
static uint64_t awaited[EBBTIDE_STREAMS][EBBTIDE_STREAMS]; /* by the first stream, of the second */

static void finish_stream(int stream) {
    if (finished[stream] < latest[stream]) ebbtide_backend_in_use->finish(stream);
    finished[stream] = latest[stream];
}

void ebbtide_finish_streams(void) {
    for (int stream = 0; stream < EBBTIDE_STREAMS; stream++) finish_stream(stream);
}

void ebbtide_note_streams_finished(void) {
    for (int stream = 0; stream < EBBTIDE_STREAMS; stream++) finished[stream] = latest[stream];
}

static void destroy(Buffer* buffer) {
    for (int stream = 0; stream < EBBTIDE_STREAMS; stream++)
        if (buffer->used[stream] > finished[stream]) finish_stream(stream);
    ebbtide_backend_in_use->release(buffer->memory, buffer->host, buffer->bytes);
    free(buffer);
}

void ebbtide_free_spare_buffers(void) {
    for (Buffer* buffer = spares; buffer; buffer = spares) {
        spares = buffer->next;
        destroy(buffer);
    }
    bytes_spare = 0;
}

int64_t ebbtide_spare_bytes(void) { return bytes_spare; }

/* Eight sizes to each doubling, so that buffers can serve again. */
static size_t rounded(size_t bytes) {
    size_t step = 256;
    while (16 * step < bytes) step *= 2;
    return (bytes + step - 1) / step * step;
}

Buffer* ebbtide_take_buffer(char* host, size_t bytes) {
    static int64_t peak;
    const ebbtide_backend* backend = ebbtide_backend_in_use;
    if (backend->copy) bytes = rounded(bytes);
    bytes_in_use += (int64_t)bytes;
    if (bytes_in_use > peak) peak = bytes_in_use;
    for (Buffer** link = &spares; *link; link = &(*link)->next) {
        Buffer* spare = *link;
        if (spare->bytes != bytes) continue;
        *link = spare->next;
        bytes_spare -= (int64_t)bytes;
        return spare;
    }
    if (bytes_spare > peak + (4 << 20)) ebbtide_free_spare_buffers();
    void* memory = backend->allocate(host, bytes);
    if (!memory) {
        ebbtide_free_spare_buffers();
        memory = backend->allocate(host, bytes);
    }
    Buffer* buffer = memory ? calloc(1, sizeof *buffer) : NULL;
    if (!buffer)
        ebbtide_device_fail(
            "%s is out of memory: an array needs %zu more bytes, with %lld in use. Lower --memory or "
            "EBBTIDE_MEMORY, or use more ranks",
            ebbtide_device_name(), bytes, (long long)bytes_in_use - (long long)bytes);
    *buffer = (Buffer){.memory = memory, .host = host, .bytes = bytes};
    return buffer;
}

void ebbtide_return_buffer(Buffer* buffer) {
    bytes_in_use -= (int64_t)buffer->bytes;
    if (!ebbtide_backend_in_use->copy) {
        destroy(buffer);
        return;
    }
    buffer->next = spares;
    spares = buffer;
    bytes_spare += (int64_t)buffer->bytes;
}

/* That of the latest work that it depends on, so that a chain needs no events; otherwise the longest idle. */
static int choose_stream(const uint64_t* needed) {
    int chosen = 1, idlest = 1;
    for (int stream = 2; stream < EBBTIDE_STREAMS; stream++) {
        if (needed[stream] > needed[chosen]) chosen = stream;
        if (latest[stream] < latest[idlest]) idlest = stream;
    }
    return needed[chosen] > 0 ? chosen : idlest;
}

int ebbtide_schedule(const Use* uses, size_t count, bool is_transfer) {
    uint64_t needed[EBBTIDE_STREAMS] = {0};
    for (size_t k = 0; k < count; k++)
        for (int stream = 0; stream < EBBTIDE_STREAMS; stream++) {
            const uint64_t work = (uses[k].writes ? uses[k].buffer->used : uses[k].buffer->written)[stream];
            if (work > needed[stream] && work > finished[stream]) needed[stream] = work;
        }
    const int chosen = is_transfer ? EBBTIDE_TRANSFER_STREAM : choose_stream(needed);
    for (int stream = 0; stream < EBBTIDE_STREAMS; stream++) {
        if (stream == chosen || needed[stream] <= awaited[chosen][stream]) continue;
        if (is_transfer)
            finish_stream(stream);
        else
            ebbtide_backend_in_use->order(chosen, stream);
        awaited[chosen][stream] = latest[stream];
    }
    ebbtide_counts.streams += latest[chosen] == 0;
    latest[chosen] = ++issued;
    if (is_transfer) finished[chosen] = issued;
    for (size_t k = 0; k < count; k++) {
        uses[k].buffer->used[chosen] = issued;
        if (uses[k].writes) uses[k].buffer->written[chosen] = issued;
    }
    return chosen;
}

/* What the files of the device's runtime share. All of it is used under ebbtide_lock_device. */
#ifndef EBBTIDE_DEVICE_INTERNAL_H
#define EBBTIDE_DEVICE_INTERNAL_H

#include "ebbtide_device_backend.h"
#include "ebbtide_internal.h"

/* Memory on the device. Work is numbered as it is issued. */
typedef struct Buffer {
    void* memory;
    char* host;
    size_t bytes;
    uint64_t written[EBBTIDE_STREAMS], used[EBBTIDE_STREAMS]; /* by the latest work on each stream */
    struct Buffer* next;                                      /* among the spare ones */
} Buffer;

typedef struct {
    char *begin, *end;
} Span;

/* The device's copy of some host memory. Mirrors do not overlap. */
typedef struct {
    Span span;
    Buffer* buffer;   /* null until the device needs it */
    size_t skew;      /* where `span` starts in it, so that both are aligned alike */
    Span stale;       /* only the host has these bytes right */
    bool has_changed; /* only the device has the others right */
    bool is_whole;    /* it is all of an array */
    bool starts_zero;
    bool is_checkpoint; /* of a part of a tape, which the host reads only on request */
    int loans;
    char* snapshot; /* while it is lent: what the device was last known to hold */
} Mirror;

typedef struct {
    Buffer* buffer;
    bool writes;
} Use;

extern const ebbtide_backend* ebbtide_backend_in_use;
extern ebbtide_device_counts ebbtide_counts;
extern const DeviceHooks ebbtide_checkpoint_hooks;
/* Returns false, and takes no lock, outside a begin and its end. */
bool ebbtide_lock_device(void);
void ebbtide_unlock_device(void);
__attribute__((format(printf, 1, 2))) void ebbtide_trace(const char* format, ...);

/* ebbtide_device_streams.c */
Buffer* ebbtide_take_buffer(char* host, size_t bytes);
void ebbtide_return_buffer(Buffer* buffer);
void ebbtide_free_spare_buffers(void);
int64_t ebbtide_spare_bytes(void);
/* Gives the stream for work on these, after what it depends on. */
int ebbtide_schedule(const Use* uses, size_t count, bool is_transfer);
void ebbtide_finish_streams(void);
void ebbtide_note_streams_finished(void);

/* ebbtide_device_mirrors.c */
static inline size_t ebbtide_length(Span span) {
    return span.end > span.begin ? (size_t)(span.end - span.begin) : 0;
}
static inline Span ebbtide_hull(Span a, Span b) {
    if (ebbtide_length(a) == 0) return b;
    return (Span){a.begin < b.begin ? a.begin : b.begin, a.end > b.end ? a.end : b.end};
}

static inline bool ebbtide_covers(Span outer, Span inner) {
    return outer.begin <= inner.begin && inner.end <= outer.end;
}
static inline size_t ebbtide_offset_in(const Mirror* mirror, const char* address) {
    return mirror->skew + (size_t)(address - mirror->span.begin);
}
/* The lowest one that overlaps `span`, or null. */
Mirror* ebbtide_find_mirror(Span span);
/* Needs: none overlaps it. The device is taken to hold what matters. */
Mirror* ebbtide_add_mirror(Span span);
void ebbtide_drop_mirror(Mirror* mirror);
void ebbtide_move_mirror(Mirror* mirror, char* begin);
/* One mirror for all of `span`, which takes over those that overlap it. */
Mirror* ebbtide_mirror_of(Span span);
/* Gives it a buffer that is up to date. */
void ebbtide_refresh(Mirror* mirror);
/* Brings the host's `span` up to date; with `writes`, the device's goes stale. Checkpoints are left alone. */
void ebbtide_bring_back(Span span, bool writes);
void ebbtide_download(Mirror* mirror, Span span);
void ebbtide_forget_span(Span span);

#endif

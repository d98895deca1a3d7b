/* The checkpoints of a time loop: each is a tape, in memory or on disk. */
#include "ebbtide_loop.h"

#include <string.h>

typedef struct Checkpoint {
    ebbtide_tape state;
    Extent* extent; /* null in memory */
    LogCursor input;
    int64_t region_bytes;
    int64_t choices; /* a mark, if the loop passes messages */
} Checkpoint;

/* From the values alone, so that all checkpoints of one state count alike. It allows for the records, and for
 * the rounding of the last chunk. */
int64_t ebbtide_checkpoint_bytes(int64_t values) { return 384 + values + ebbtide_min(values / 4, 16 << 10); }

static void shrink_last_chunk(ebbtide_tape* tape) {
    const size_t used = (size_t)(tape->top - tape->begin);
    if (used == 0 || tape->top == tape->end) return;
    const ebbtide_tape roomy = *tape;
    *tape = ebbtide_top_chunk(&roomy)->previous;
    ebbtide_add_chunk(tape, sizeof(Chunk) + used);
    memcpy(tape->begin, roomy.begin, used);
    const DeviceHooks* device = ebbtide_device;
    if (device) device->moved(tape->begin, roomy.begin, used);
    tape->top += used;
    ebbtide_free(ebbtide_top_chunk(&roomy));
}

void ebbtide_push_checkpoint(Loop* loop, ebbtide_tape* state) {
    Plan* plan = &loop->plan;
    if (state->end == state->begin) ebbtide_close_tape(state);
    loop->pushed_state = ebbtide_max(loop->pushed_state, ebbtide_tape_bytes(state) + ebbtide_packing.skipped);
    const int64_t region_bytes = ebbtide_save_regions(&loop->regions, state);
    const int64_t bytes = ebbtide_checkpoint_bytes(ebbtide_tape_bytes(state) + ebbtide_packing.skipped);
    if (plan->count == 0) loop->first_state = bytes;
    if (ebbtide_packing.skipped > 0) {
        plan->must_store = true;
        ebbtide_close_tape(state);
        return;
    }
    shrink_last_chunk(state);
    if (plan->count == loop->place_room) {
        loop->place_room = 2 * loop->place_room + 2;
        plan->places = ebbtide_grow(&loop->kept, plan->places, (size_t)plan->count * sizeof(Place),
                                    (size_t)loop->place_room * sizeof(Place));
    }
    Checkpoint* checkpoint = ebbtide_allocate_in(&loop->kept, sizeof *checkpoint);
    *checkpoint = (Checkpoint){*state, NULL, loop->log.cursor, region_bytes,
                               loop->team.is_shared ? ebbtide_team->mark_choices() : 0};
    *state = (ebbtide_tape){0};
    plan->places[plan->count++] = (Place){plan->step - 1, bytes, checkpoint};
    plan->checkpoint_bytes += bytes;
    loop->report.checkpoints++;
}

void ebbtide_drop_checkpoint(Loop* loop, int64_t index) {
    Plan* plan = &loop->plan;
    Place* place = &plan->places[index];
    Checkpoint* checkpoint = place->contents;
    if (checkpoint->extent) {
        checkpoint->extent->next = loop->disk.holes;
        loop->disk.holes = checkpoint->extent;
        plan->disk_slots += checkpoint->extent->bytes >= plan->state_bytes;
    }
    ebbtide_close_tape(&checkpoint->state);
    ebbtide_free(checkpoint);
    plan->checkpoint_bytes -= place->bytes;
    memmove(place, place + 1, (size_t)(--plan->count - index) * sizeof *place);
}

void ebbtide_spill_checkpoint(Loop* loop, int64_t index) {
    Plan* plan = &loop->plan;
    Place* place = &plan->places[index];
    Checkpoint* checkpoint = place->contents;
    checkpoint->extent =
        ebbtide_write_tape(&loop->disk, &loop->kept, &checkpoint->state, plan->state_bytes, loop->where);
    plan->disk_slots = checkpoint->extent ? plan->disk_slots - 1 : 0;
    if (!checkpoint->extent) return;
    ebbtide_close_tape(&checkpoint->state);
    plan->checkpoint_bytes -= place->bytes;
    place->bytes = 0;
    loop->report.disk_bytes = loop->disk.size;
}

ebbtide_tape ebbtide_restore_checkpoint(Loop* loop) {
    const Checkpoint* checkpoint = loop->plan.places[loop->plan.count - 1].contents;
    if (checkpoint->extent) loop->loaded = ebbtide_read_tape(&loop->disk, checkpoint->extent, loop->where);
    const ebbtide_tape* tape = checkpoint->extent ? &loop->loaded : &checkpoint->state;
    ebbtide_tape state = ebbtide_view(tape->begin, tape->top);
    ebbtide_restore_regions(&loop->regions, &state, checkpoint->region_bytes);
    loop->log.cursor = checkpoint->input;
    if (loop->team.is_shared) ebbtide_team->repeat_choices(checkpoint->choices);
    return state;
}

#include "libtrace/model/trace.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

// Locations have a table of their own, not an interner: this is the hottest lookup of a replay,
// and the key is in `locations` already.
static location_id *probe(const struct trace *trace, const struct location_facts *facts) {
    for (size_t at = XXH3_64bits(facts, sizeof *facts);; at++) {
        location_id *slot = &trace->location_slots[at & (trace->location_slot_count - 1)];
        if (!*slot || memcmp(&trace_location(trace, *slot)->facts, facts, sizeof *facts) == 0)
            return slot;
    }
}

static void grow(struct trace *trace) {
    free(trace->location_slots);
    trace->location_slot_count = trace->location_slot_count ? 4 * trace->location_slot_count : 4096;
    trace->location_slots = allocate_zeroed(trace->location_slot_count, sizeof(location_id));
    for (location_id id = 1; id < trace->locations.count; id++)
        *probe(trace, &trace_location(trace, id)->facts) = id;
}

location_id trace_add_location(struct trace *trace, struct location_facts facts) {
    if (2 * trace->locations.count >= trace->location_slot_count)
        grow(trace);
    location_id *slot = probe(trace, &facts);
    if (!*slot) {
        struct finding unsought = {.no_name = REASON_NOT_SYMBOLIZED};
        struct finding bare = {.no_name = facts.no_module, .depth = LOOKUP_LINES};
        *slot = (location_id)trace->locations.count;
        array_push(&trace->locations, (struct location){facts, facts.module ? unsought : bare});
    }
    return *slot;
}

frames_id trace_add_frames(struct trace *trace, const struct frame *frames, size_t count) {
    return interner_add(&trace->frames, frames, count * sizeof *frames);
}

location_id trace_add_fixed_location(struct trace *trace, struct location_facts facts,
                                     frames_id frames, enum reason no_name) {
    facts.flags |= LOCATION_FIXED;
    facts.version = frames;
    location_id id = trace_add_location(trace, facts);
    trace->locations.items[id].finding = (struct finding){
        .frames = frames, .no_name = frames ? REASON_NONE : no_name, .depth = LOOKUP_LINES};
    return id;
}

static int worth(const struct trace *trace, struct finding finding) {
    if (finding.frames) {
        if (trace_frames(trace, finding.frames).items[0].line)
            return finding.no_lines ? 7 : 8;
        if (finding.depth != LOOKUP_LINES)
            return 4;
        return finding.no_lines == REASON_NO_DEBUG_INFO ? 5 : 6;
    }
    switch (finding.no_name) {
    case REASON_NOT_SYMBOLIZED:
        return 0;
    case REASON_FILE_MISSING:
    case REASON_ANONYMOUS_CODE:
    case REASON_KERNEL_SYMBOLS_MISSING:
        return 1;
    case REASON_FILE_UNREADABLE:
    case REASON_FILE_DAMAGED:
    case REASON_FILE_CHANGED:
    case REASON_JIT_MAP_STALE:
        return 2;
    default:
        return 3;
    }
}

void trace_improve_finding(struct trace *trace, location_id location, struct finding finding) {
    struct finding *known = &trace->locations.items[location].finding;
    enum lookup_depth depth = finding.depth > known->depth ? finding.depth : known->depth;
    if (worth(trace, finding) > worth(trace, *known))
        *known = finding;
    known->depth = depth;
}

uint64_t location_lookup_offset(const struct location *location) {
    return location->facts.offset - (location->facts.flags & LOCATION_RETURN ? 1 : 0);
}

enum frame_kind trace_location_kind(const struct trace *trace, location_id location) {
    const struct location *known = trace_location(trace, location);
    if (known->finding.frames)
        return trace_frames(trace, known->finding.frames).items[0].kind;
    if (known->facts.flags & LOCATION_KERNEL)
        return FRAME_KERNEL;
    bool generated = trace_module(trace, known->facts.module)->facts.kind == MODULE_JIT;
    return generated ? FRAME_JIT : FRAME_NATIVE;
}

const char *frame_kind_name(enum frame_kind kind) {
    static const char *const names[FRAME_KIND_COUNT] = {"native", "kernel", "jit", "python"};
    return names[kind];
}

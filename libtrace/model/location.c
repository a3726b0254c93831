#include "libtrace/model/trace.h"

location_id trace_add_location(struct trace *trace, struct location_facts facts) {
    location_id *slot = location_table_slot(&trace->location_table, &facts, trace->locations.items,
                                            sizeof(struct location));
    if (!*slot) {
        struct finding unsought = {.no_name = REASON_NOT_SYMBOLIZED};
        struct finding bare = {.no_name = facts.no_module, .depth = LOOKUP_LINES};
        *slot = (location_id)trace->locations.count;
        array_push(&trace->locations, (struct location){facts, facts.module ? unsought : bare});
    }
    return *slot;
}

void trace_add_locations(struct trace *trace, const struct location_facts *facts, size_t count,
                         location_id *ids) {
    enum { LOOKAHEAD = 16 };
    for (size_t i = 0; i < count + LOOKAHEAD; i++) {
        if (i < count)
            location_table_prefetch(&trace->location_table, &facts[i]);
        if (i >= LOOKAHEAD)
            ids[i - LOOKAHEAD] = trace_add_location(trace, facts[i - LOOKAHEAD]);
    }
}

frames_id trace_add_frames(struct trace *trace, const struct frame *frames, size_t count) {
    return interner_add(&trace->frames, frames, count * sizeof *frames);
}

location_id trace_add_fixed_location(struct trace *trace, struct location_facts facts,
                                     frames_id frames, enum reason no_name) {
    facts.flags |= LOCATION_FIXED;
    facts.version = 0;
    const uint64_t key[] = {facts.offset, map_key(facts.module, frames),
                            map_key(facts.flags, facts.no_module)};
    location_id *known =
        array_at(&trace->fixed_by_key, interner_add(&trace->fixed_keys, key, sizeof key));
    if (!*known) {
        *known = (location_id)trace->locations.count;
        array_push(&trace->locations, (struct location){.facts = facts});
    }
    location_id id = *known;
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
    case REASON_FILE_NOT_ELF:
    case REASON_JIT_MAP_STALE:
        return 2;
    default:
        return 3;
    }
}

void trace_improve_finding(struct trace *trace, location_id location, struct finding finding) {
    struct finding *known = &trace->locations.items[location].finding;
    enum lookup_depth depth = finding.depth > known->depth ? finding.depth : known->depth;
    bool skips_caller = finding.skips_caller || known->skips_caller;
    uint32_t function_start = known->function_start ?: finding.function_start;
    if (worth(trace, finding) > worth(trace, *known))
        *known = finding;
    known->depth = depth;
    known->skips_caller = skips_caller;
    known->function_start = known->frames ? 0 : function_start;
}

void trace_rename_location(struct trace *trace, location_id location, frames_id frames) {
    trace->locations.items[location].finding.frames = frames;
}

void trace_mark_skipped_caller(struct trace *trace, location_id location) {
    trace->locations.items[location].finding.skips_caller = true;
}

void trace_keep_doubts(struct trace *trace, location_id location, struct finding from) {
    struct finding *finding = &trace->locations.items[location].finding;
    finding->ambiguity = from.ambiguity;
    finding->other_names = from.other_names;
    finding->skips_caller = from.skips_caller;
    finding->function_start = finding->frames ? 0 : from.function_start;
}

enum frame_kind trace_location_kind(const struct trace *trace, location_id location) {
    const struct location *known = trace_location(trace, location);
    if (known->finding.frames)
        return trace_frames(trace, known->finding.frames).items[0].kind;
    if (known->facts.flags & LOCATION_KERNEL)
        return FRAME_KERNEL;
    return module_is_generated(trace, trace_module(trace, known->facts.module)) ? FRAME_JIT
                                                                                : FRAME_NATIVE;
}

const char *frame_kind_name(enum frame_kind kind) {
    static const char *const names[FRAME_KIND_COUNT] = {"native", "kernel", "jit", "python"};
    return names[kind];
}

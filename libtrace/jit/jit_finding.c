#include "libtrace/jit/jit_finding.h"

#include "libtrace/jit/jit_object.h"
#include "libtrace/model/bytecode_place.h"
#include "libtrace/model/jit_frame.h"

static struct frame outermost(const struct trace *trace, frames_id id) {
    struct frames frames = trace_frames(trace, id);
    return frames.items[frames.count - 1];
}

// A perf map has no times, so a sample may have been in any function that it lists at the address.
static frames_id earlier_names(struct trace *trace, struct jit_entry entry, uint64_t address,
                               frames_id shown) {
    enum { MOST_COMPARED = 32 };
    struct frame found[MAX_OTHER_NAMES + 1] = {outermost(trace, shown)};
    size_t count = 1;
    uint32_t number = entry.map_line;
    for (int i = 0; i < MOST_COMPARED && count < LENGTH(found) && number &&
                    (number = jit_ranges_last(&entry.map->entries, address, number - 1));
         i++) {
        found[count] =
            outermost(trace, jit_frames_from_text(trace, perf_map_name(entry.map, number)));
        size_t same = 0;
        while (found[same].function != found[count].function)
            same++;
        count += same == count;
    }
    return trace_add_frames(trace, found + 1, count - 1);
}

static struct finding of_frame(struct trace *trace, struct frame frame, enum reason without_line) {
    return (struct finding){.frames = trace_add_frames(trace, &frame, 1),
                            .no_lines = frame.line ? REASON_NONE : without_line};
}

static struct finding of_dumped_code(struct trace *trace, struct jit_entry entry,
                                     uint64_t address) {
    struct frame frame = jit_frame_from_text(trace, entry.name);
    const struct jit_dump_line *line = jit_dump_line_at(entry.dump, entry.body, address);
    if (line && line->file.left) {
        AUTO_ARRAY struct buffer path = {0};
        jit_add_path(&path, line->file);
        frame.file = trace_add_bytes(trace, path.items, path.count);
    }
    if (line && frame.file)
        frame.line = line->line;
    return of_frame(trace, frame, REASON_JIT_NO_LINES);
}

static struct finding of_python_function(struct trace *trace, struct jit_entry entry,
                                         struct location_facts facts) {
    struct frame frame = jit_frame_from_text(trace, entry.name);
    uint32_t first, last;
    if (facts.version == bytecode_unknown_build || !entry.logged->line_runs.left)
        return of_frame(trace, frame, REASON_PYTHON_BUILD_UNSUPPORTED);
    if (bytecode_place_range(facts.version, &first, &last))
        frame.line = python_log_line(entry.logged, first, last);
    return of_frame(trace, frame,
                    facts.flags & LOCATION_CHAINED ? REASON_PYTHON_NO_SNAPSHOT
                                                   : REASON_PYTHON_LINE_UNDECIDED);
}

static struct finding of_object_code(struct trace *trace, struct pool *pool, struct jit_entry entry,
                                     uint64_t address) {
    struct debug_answer answer = jit_object_lines(
        entry.logged->object, entry.logged->object_address + address - entry.extent.start, pool);
    if (!answer.count)
        return of_frame(trace, jit_frame_from_text(trace, entry.name), REASON_JIT_NO_LINES);
    AUTO_ARRAY ARRAY(struct frame) frames = {0};
    for (const struct source_frame *each = answer.frames; each < answer.frames + answer.count;
         each++) {
        bool is_inlined = each + 1 < answer.frames + answer.count && *each->function;
        struct frame frame = jit_frame_from_text(
            trace, is_inlined ? cursor_over(each->function, strlen(each->function)) : entry.name);
        frame.file = trace_add_text(trace, each->file);
        frame.line = each->line;
        array_push(&frames, frame);
    }
    return (struct finding){.frames = trace_add_frames(trace, frames.items, frames.count),
                            .no_lines = answer.no_lines ? REASON_JIT_NO_LINES : REASON_NONE};
}

struct finding jit_finding_of(struct trace *trace, struct pool *pool, struct jit_entry entry,
                              struct location_facts facts) {
    uint64_t address = location_facts_lookup_offset(facts);
    struct finding finding;
    if (!entry.name.left)
        finding = (struct finding){.no_name = entry.missing};
    else if (entry.dump)
        finding = of_dumped_code(trace, entry, address);
    else if (entry.logged && entry.logged->object)
        finding = of_object_code(trace, pool, entry, address);
    else if (entry.logged)
        finding = of_python_function(trace, entry, facts);
    else
        finding = (struct finding){.frames = jit_frames_from_text(trace, entry.name),
                                   .no_lines = version_is_bytecode_place(facts.version)
                                                   ? REASON_PYTHON_LOG_MISSING
                                                   : REASON_JIT_NO_LINES};
    finding.depth = LOOKUP_LINES;
    finding.other_names = entry.map_line ? earlier_names(trace, entry, address, finding.frames) : 0;
    finding.ambiguity = finding.other_names ? REASON_JIT_MAP_REUSED : REASON_NONE;
    return finding;
}

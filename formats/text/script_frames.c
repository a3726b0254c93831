#include "formats/text/script_frames.h"

#include <fnmatch.h>

#include "formats/text/demangled.h"
#include "formats/text/imported.h"
#include "formats/text/script_syntax.h"
#include "libtrace/base/text.h"
#include "libtrace/model/jit_frame.h"
#include "libtrace/model/names.h"

enum { MOST_GATHERED = 16 * MAX_STACK_DEPTH };

// The numbers of a frame's lines; `source` is 0 if it has none.
ASSERT_NO_PADDING
struct gathered_frame {
    uint32_t line, source;
};
END_NO_PADDING

struct frame_line {
    struct location_facts facts;
    struct frame frame;        // `function` is 0 if it has no name
    frames_id inlined_in_name; // all its frames, if the name is a chain of several
    location_id location;      // of the line by itself, once that is needed
    bool inlined;
};

struct source_line {
    string_id file;
    uint32_t line;
    bool inlined;
};

void script_frames_deinit(struct script_frames *known) {
    array_deinit(&known->gathered);
    interner_deinit(&known->frame_lines);
    interner_deinit(&known->source_lines);
    interner_deinit(&known->groups);
    array_deinit(&known->frame_by_line);
    array_deinit(&known->source_by_line);
    array_deinit(&known->location_by_group);
    array_deinit(&known->frames);
    stack_builder_deinit(&known->builder);
}

static enum frame_kind kind_of(uint64_t address, const char *path) {
    static const struct {
        const char *pattern;
        enum frame_kind kind;
    } modules[] = {{"\\[kernel.*", FRAME_KERNEL},  {"\\[guest.kernel*", FRAME_KERNEL},
                   {"vmlinux*", FRAME_KERNEL},     {"*.ko", FRAME_KERNEL},
                   {"*.ko.[gx]z", FRAME_KERNEL},   {"*.ko.zst", FRAME_KERNEL},
                   {"perf-[0-9]*.map", FRAME_JIT}, {"jitted-[0-9]*.so", FRAME_JIT},
                   {"\\[JIT\\]*", FRAME_JIT},      {"\\[vsyscall\\]", FRAME_NATIVE}};
    for (size_t i = 0; i < LENGTH(modules); i++)
        if (fnmatch(modules[i].pattern, text_base_name(path), 0) == 0)
            return modules[i].kind;
    // perf ends a failed walk with an address of all ones.
    return address >> 48 == 0xffff && address != UINT64_MAX ? FRAME_KERNEL : FRAME_NATIVE;
}

static struct frame make_frame(struct trace *trace, struct span symbol, enum frame_kind kind) {
    struct frame frame = imported_frame(trace, symbol, kind);
    if (frame.kind == FRAME_JIT)
        return jit_frame_from_text(trace, cursor_over(symbol.at, symbol.size));
    if (frame.kind == FRAME_PYTHON || frame.function != frame.symbol)
        return frame;
    AUTO_ARRAY struct buffer name = {0};
    name_add_short(&name, trace_text(trace, frame.symbol));
    struct span function = demangled_shorten((struct span){buffer_text(&name), name.count});
    if (function.size)
        frame.function = trace_add_bytes(trace, function.at, function.size);
    return frame;
}

static struct frame_line make_frame_line(struct trace *trace, const struct script_frame *parsed) {
    struct frame_line line = {.facts.offset = parsed->address, .inlined = parsed->inlined};
    if (parsed->module.size || parsed->symbol.size)
        line.facts.module = imported_module(trace, parsed->module);
    string_id path = trace_module(trace, line.facts.module)->facts.path;
    enum frame_kind kind = kind_of(parsed->address, trace_text(trace, path));
    line.facts.flags = kind == FRAME_KERNEL ? LOCATION_KERNEL : 0;
    if (parsed->symbol.size)
        line.frame = make_frame(trace, parsed->symbol, kind);
    if (line.frame.kind == FRAME_JIT && span_find(parsed->symbol, "->"))
        line.inlined_in_name =
            jit_frames_from_text(trace, cursor_over(parsed->symbol.at, parsed->symbol.size));
    return line;
}

bool script_frames_add(struct script_frames *known, struct span line) {
    uint32_t number = interner_find(&known->frame_lines, line.at, line.size);
    if (!number) {
        struct script_frame parsed;
        if (!script_parse_frame(line, &parsed))
            return false;
        known->has_modules |= parsed.has_module_field;
        number = interner_add(&known->frame_lines, line.at, line.size);
        *array_at(&known->frame_by_line, number) = make_frame_line(known->trace, &parsed);
    }
    if (known->gathered.count < MOST_GATHERED)
        array_push(&known->gathered, (struct gathered_frame){.line = number});
    return true;
}

bool script_frames_add_source(struct script_frames *known, struct span line) {
    struct script_source parsed;
    if (!known->gathered.count || !script_parse_source(line, &parsed))
        return false;
    uint32_t number = interner_add(&known->source_lines, line.at, line.size);
    if (number >= known->source_by_line.count)
        *array_at(&known->source_by_line, number) =
            (struct source_line){trace_add_bytes(known->trace, parsed.file.at, parsed.file.size),
                                 parsed.line, parsed.inlined};
    known->gathered.items[known->gathered.count - 1].source = number;
    return true;
}

// perf also calls a function inlined whose DWARF name differs from its symbol, and then writes no
// caller at that address.
static bool is_inlined_in(const struct script_frames *known, struct gathered_frame callee,
                          struct gathered_frame caller) {
    const struct frame_line *inner = &known->frame_by_line.items[callee.line];
    if (!inner->inlined && !(callee.source && known->source_by_line.items[callee.source].inlined))
        return false;
    const struct frame_line *outer = &known->frame_by_line.items[caller.line];
    return inner->facts.offset == outer->facts.offset &&
           (outer->frame.function || !inner->frame.function);
}

static location_id make_location(struct script_frames *known, const struct gathered_frame *group,
                                 size_t count) {
    const struct frame_line *outer = &known->frame_by_line.items[group[count - 1].line];
    if (count == 1 && outer->inlined_in_name) {
        struct frames chain = trace_frames(known->trace, outer->inlined_in_name);
        return imported_location(known->trace, outer->facts, chain.items, chain.count);
    }
    known->frames.count = 0;
    for (size_t i = 0; i < count && outer->frame.function; i++) {
        struct frame frame = known->frame_by_line.items[group[i].line].frame;
        if (!frame.function) // an inlined call without a name adds nothing to its caller
            continue;
        frame.kind = frame.kind == FRAME_PYTHON ? FRAME_PYTHON : outer->frame.kind;
        const struct source_line *source = array_at(&known->source_by_line, group[i].source);
        if (source->file) {
            frame.file = source->file;
            frame.line = source->line;
        }
        array_push(&known->frames, frame);
    }
    return imported_location(known->trace, outer->facts, known->frames.items, known->frames.count);
}

static location_id find_location(struct script_frames *known, const struct gathered_frame *group,
                                 size_t count) {
    location_id *location = &known->frame_by_line.items[group->line].location;
    if (count > 1 || group->source)
        location = array_at(&known->location_by_group,
                            interner_add(&known->groups, group, count * sizeof *group));
    if (!*location)
        *location = make_location(known, group, count);
    return *location;
}

// The kernel is no caller of user code: an address of its range there is what a lost walk found.
static location_id as_caller_of_user_code(struct trace *trace, location_id location) {
    struct location_facts facts = trace_location(trace, location)->facts;
    if (facts.module)
        return location;
    facts.flags &= ~(uint32_t)LOCATION_KERNEL;
    return imported_location(trace, facts, NULL, 0);
}

stack_id script_frames_to_stack(struct script_frames *known, enum reason end) {
    const struct gathered_frame *frames = known->gathered.items;
    size_t total = known->gathered.count;
    stack_builder_truncate(&known->builder, 0);
    bool in_user_code = false;
    for (size_t first = 0, next; first < total; first = next) {
        next = first + 1;
        while (next < total && is_inlined_in(known, frames[next - 1], frames[next]))
            next++;
        if (next - first > MAX_INLINE_DEPTH || next == MOST_GATHERED ||
            known->builder.locations.count == MAX_STACK_DEPTH)
            return 0;
        location_id location = find_location(known, frames + first, next - first);
        if (!(trace_location(known->trace, location)->facts.flags & LOCATION_KERNEL))
            in_user_code = true;
        else if (in_user_code)
            location = as_caller_of_user_code(known->trace, location);
        stack_builder_push(&known->builder, location, 0);
    }
    return trace_add_stack(known->trace, &known->builder, end);
}

#include "formats/text/folded_frames.h"

#include "formats/text/imported.h"

static const char inlined_mark[] = "_[i]";

void folded_frames_deinit(struct folded_frames *known) {
    interner_deinit(&known->texts);
    array_deinit(&known->locations);
    array_deinit(&known->frames);
    stack_builder_deinit(&known->builder);
}

static struct span cut_last_frame(struct span *stack) {
    const char *end = span_end(*stack), *separator = memrchr(stack->at, ';', stack->size);
    stack->size = separator ? (size_t)(separator - stack->at) : 0;
    return span_between(separator ? separator + 1 : stack->at, end);
}

static enum frame_kind cut_kind(struct span *name) {
    if (span_cut_suffix(name, "_[k]"))
        return FRAME_KERNEL;
    return span_cut_suffix(name, "_[j]") ? FRAME_JIT : FRAME_NATIVE;
}

// py-spy's "0x7f12 (libc.so.6)". Leaves the module.
static bool cut_address(struct span *name, uint64_t *address) {
    struct span rest = *name, word = span_cut_first_word(&rest);
    if (!span_cut_prefix(&word, "0x") || !span_cut_prefix(&rest, " (") ||
        !span_cut_suffix(&rest, ")") || !span_to_hex(word, address))
        return false;
    *name = rest;
    return true;
}

// "[libfoo.so]" and "[unknown]". An unnamed frame has no kind to keep "_[j]" in, so with that mark
// the brackets are a name.
static bool is_unnamed(struct span name) {
    enum frame_kind kind = cut_kind(&name);
    uint64_t address;
    return !span_trim(name).size || span_is(name, "??") || cut_address(&name, &address) ||
           (name.size > 2 && kind != FRAME_JIT && name.at[0] == '[' && span_ends_with(name, "]") &&
            !span_ends_with(name, inlined_mark) && !span_find(name, "/") &&
            !span_starts_with(name, "[cut: "));
}

static bool is_inlined(struct span name) {
    return span_cut_suffix(&name, inlined_mark) && name.size;
}

// The last frame, and if that is inlined, all back to the named one that holds it.
static struct span cut_last_location(struct span *stack) {
    struct span last = cut_last_frame(stack), first = last;
    while (is_inlined(first) && stack->size) {
        struct span rest = *stack, caller = cut_last_frame(&rest);
        if (is_unnamed(caller))
            break;
        *stack = rest;
        first = caller;
    }
    return span_between(first.at, span_end(last));
}

static location_id unnamed_location(struct trace *trace, struct span name,
                                    struct location_facts facts) {
    struct span module = name;
    span_cut_prefix(&module, "[");
    span_cut_suffix(&module, "]");
    struct span rest = module;
    if (cut_address(&module, &facts.offset)) {
        facts.flags &= ~(uint32_t)LOCATION_NO_OFFSET;
    } else if (span_cut_suffix(&rest, ">") && span_cut_number(&rest, " <", 16, &facts.offset)) {
        facts.flags &= ~(uint32_t)LOCATION_NO_OFFSET;
        module = rest;
    } else if (span_starts_with(module, "[")) {
        module = name; // "[[vdso]]" keeps the pair that showing a module's name takes off
    }
    if (span_is(module, "unknown") || span_is(module, "?") || span_is(module, "??") ||
        !span_trim(module).size)
        module.size = 0;
    facts.module = imported_module(trace, module);
    return imported_location(trace, facts, NULL, 0);
}

// 0 if it has too many frames.
static location_id make_location(struct folded_frames *known, struct span text) {
    const char *separator = memchr(text.at, ';', text.size);
    struct span outer = separator ? span_between(text.at, separator) : text;
    struct span inlined = span_between(span_end(outer), span_end(text));
    bool unnamed = is_unnamed(outer);
    enum frame_kind kind = cut_kind(&outer);
    struct location_facts facts = {.flags = LOCATION_NO_OFFSET};
    facts.flags |= kind == FRAME_KERNEL ? LOCATION_KERNEL : 0;
    if (unnamed)
        return unnamed_location(known->trace, outer, facts);
    known->frames.count = 0;
    while (inlined.size) {
        if (known->frames.count + 1 == MAX_INLINE_DEPTH)
            return 0;
        struct span name = cut_last_frame(&inlined);
        span_cut_suffix(&name, inlined_mark);
        array_push(&known->frames, imported_frame(known->trace, name, kind));
    }
    array_push(&known->frames, imported_frame(known->trace, outer, kind));
    facts.module = imported_module(known->trace, (struct span){"", 0});
    return imported_location(known->trace, facts, known->frames.items, known->frames.count);
}

stack_id folded_frames_to_stack(struct folded_frames *known, struct span text) {
    stack_builder_truncate(&known->builder, 0);
    while (text.size) {
        struct span last = cut_last_location(&text);
        if (!last.size)
            continue;
        uint32_t number = interner_add(&known->texts, last.at, last.size);
        location_id *location = array_at(&known->locations, number);
        if (!*location)
            *location = make_location(known, last);
        if (!*location || known->builder.locations.count == MAX_STACK_DEPTH)
            return 0;
        stack_builder_push(&known->builder, *location, 0);
    }
    return trace_add_stack(known->trace, &known->builder, REASON_ROOT);
}

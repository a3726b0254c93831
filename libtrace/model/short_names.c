#include "libtrace/model/short_names.h"

#include <ctype.h>

#include "libtrace/base/text.h"

static bool is_in_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_';
}

// The length of the operator's name that starts here, or 0.
static size_t operator_length(const char *name, const char *at) {
    static const char *const signs[] = {
        "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">", "()", "[]"};
    if (!text_starts_with(at, "operator") || (at > name && is_in_word(at[-1])))
        return 0;
    for (size_t i = 0; i < LENGTH(signs); i++)
        if (text_starts_with(at + strlen("operator"), signs[i]))
            return strlen("operator") + strlen(signs[i]);
    size_t others = strspn(at + strlen("operator"), "+-*/%^&|~!=,");
    return others ? strlen("operator") + others : 0;
}

// Just after the ">" that ends the arguments, or NULL. In parentheses, one may be a comparison.
static const char *end_of_arguments(const char *name, const char *open) {
    size_t depth = 0, parentheses = 0;
    for (const char *at = open; *at; at++) {
        size_t skipped = operator_length(name, at) ?: text_starts_with(at, "->") ? 2 : 0;
        if (skipped)
            at += skipped - 1;
        else if (*at == '(' || (*at == ')' && parentheses))
            parentheses = *at == '(' ? parentheses + 1 : parentheses - 1;
        else if (*at == '<' && !parentheses)
            depth++;
        else if (*at == '>' && !parentheses && !--depth)
            return at + 1;
    }
    return NULL;
}

// The length of what leads up to a list of arguments here, with its "<"; or 0. Rust's "<T as
// Trait>" and g++'s "<lambda()>" are no such list.
static size_t opening_length(const char *name, const char *at, bool follows_operator) {
    if (*at == '<')
        return follows_operator || (at > name && (is_in_word(at[-1]) || at[-1] == ']'));
    if (follows_operator && text_starts_with(at, " <"))
        return 2;
    return text_starts_with(at, "::<") && !text_starts_with(at, "::<lambda") &&
                   !text_starts_with(at, "::<impl ")
               ? 3
               : 0;
}

void name_add_without_templates(struct buffer *out, const char *name) {
    size_t start = out->count;
    bool follows_operator = false;
    for (const char *at = name; *at;) {
        size_t opening = opening_length(name, at, follows_operator),
               kept = opening ? 0 : operator_length(name, at);
        follows_operator = kept;
        if (!opening) {
            buffer_add(out, at, kept ?: 1);
            at += kept ?: 1;
        } else if (!(at = end_of_arguments(name, at + opening - 1))) {
            out->count = start;
            buffer_add_text(out, name);
            return;
        }
    }
}

static frames_id shorten(struct trace *trace, struct frames frames) {
    AUTO_ARRAY ARRAY(struct frame) shorter = {0};
    AUTO_ARRAY struct buffer name = {0};
    for (size_t i = 0; i < frames.count; i++) {
        struct frame frame = frames.items[i];
        name.count = 0;
        if (frame.kind != FRAME_PYTHON)
            name_add_without_templates(&name, trace_text(trace, frame.function));
        frame.function =
            name.count ? trace_add_bytes(trace, name.items, name.count) : frame.function;
        array_push(&shorter, frame);
    }
    return trace_add_frames(trace, shorter.items, shorter.count);
}

void name_shortener_run(struct name_shortener *shortener, struct trace *trace) {
    for (location_id id = 1; id < trace->locations.count; id++) {
        frames_id frames = trace_location(trace, id)->finding.frames;
        frames_id *shorter = array_at(&shortener->short_by_frames, frames);
        if (frames && !*shorter)
            *shorter = shorten(trace, trace_frames(trace, frames));
        if (frames != *shorter)
            trace_rename_location(trace, id, *shorter);
    }
}

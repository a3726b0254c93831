#include "libtrace/analyze/frame_match.h"

#include "libtrace/analyze/view.h"
#include "libtrace/base/text.h"

bool name_is_matched(const struct pattern *pattern, const char *name) {
    return pattern->text && (strcmp(pattern->text, name) == 0 || pattern_matches(pattern, name));
}

static bool spelling_is_matched(const struct pattern *pattern, const char *function,
                                const char *tail, uint32_t line) {
    AUTO_ARRAY struct buffer name = {0};
    buffer_add_text(&name, function);
    view_add_place(&name, tail, line);
    return name_is_matched(pattern, buffer_text(&name));
}

bool name_with_place_is_matched(const struct pattern *pattern, const char *function,
                                const char *file, uint32_t line, enum frame_kind kind) {
    if (!pattern->text || !*file)
        return false;
    bool tries_line = line && strchr(pattern->text, ':');
    if (kind != FRAME_PYTHON)
        return tries_line && spelling_is_matched(pattern, function, text_base_name(file), line);
    for (const char *tail = file_tail_shortest(file); tail; tail = file_tail_longer(file, tail))
        if (spelling_is_matched(pattern, function, tail, 0) ||
            (tries_line && spelling_is_matched(pattern, function, tail, line)))
            return true;
    return false;
}

bool frame_is_matched(const struct pattern *pattern, const struct trace *trace,
                      location_id location, const struct frame *frame) {
    if (frame) {
        const char *function = trace_text(trace, frame->function);
        return name_is_matched(pattern, function) ||
               name_with_place_is_matched(pattern, function, trace_text(trace, frame->file),
                                          frame->line, frame->kind);
    }
    AUTO_ARRAY struct buffer name = {0};
    view_add_unnamed(&(struct view){.trace = trace}, &name, location);
    if (name_is_matched(pattern, buffer_text(&name)))
        return true;
    // Only a pattern that asks for an address gets one, or "1" would match half of a stripped file.
    name.count = 0;
    view_add_unnamed(&(struct view){.trace = trace, .options.splits_unnamed = true}, &name,
                     location);
    return pattern->text && strstr(pattern->text, "0x") &&
           name_is_matched(pattern, buffer_text(&name));
}

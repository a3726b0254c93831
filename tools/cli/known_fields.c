#include "tools/cli/known_fields.h"

#include "tools/cli/message.h"

enum { LONG_ENOUGH = 600 };

struct listing {
    struct buffer text;
    struct map listed;
};

static void list_field(struct listing *listing, const struct trace *trace,
                       const struct field *field) {
    if (field->flags & FIELD_COMMON || (*map_at(&listing->listed, field->name))++)
        return;
    if (listing->text.count < LONG_ENOUGH)
        buffer_format(&listing->text, "%s%s", listing->text.count ? ", " : "",
                      trace_text(trace, field->name));
    else if (!text_ends_with(buffer_text(&listing->text), "..."))
        buffer_add_text(&listing->text, ", ...");
}

void known_fields_check(struct trace *trace, const struct event_choice *events, const char *name,
                        bool as_number) {
    string_id wanted = trace_add_bytes(trace, name, as_number ? strlen(name) : strcspn(name, "="));
    struct listing listing = {0};
    bool is_there = false;
    for (layout_id id = 1; id < interner_limit(&trace->layouts); id++) {
        const struct layout *layout = trace_layout(trace, id);
        if (!event_choice_includes(events, trace,
                                   (event_id)map_get(&trace->event_by_name, layout->event)))
            continue;
        for (const struct field *field = layout->fields;
             field < layout->fields + layout->field_count; field++) {
            if (as_number && !field_is_number(field))
                continue;
            is_there |= field->name == wanted;
            list_field(&listing, trace, field);
        }
    }
    map_deinit(&listing.listed);
    if (!is_there)
        fail("there is no %sfield '%s'; %s %s", as_number ? "numeric " : "",
             trace_text(trace, wanted), events->names.count ? "that event has" : "the input has",
             listing.text.count ? buffer_text(&listing.text)
                                : "none, and tracepoints, perf record -d and -W give some");
    array_deinit(&listing.text);
}

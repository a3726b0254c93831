#include "formats/reader.h"

#include <stdarg.h>
#include <stdio.h>

recording_id reader_add_recording(const struct reader_context *context) {
    recording_id id = trace_add_recording(context->trace);
    trace_recording(context->trace, id)->source =
        trace_add_text(context->trace, context->source->path);
    return id;
}

void reader_note_damage(const struct reader_context *context, recording_id recording,
                        const char *format, ...) {
    struct recording *damaged = trace_recording(context->trace, recording);
    if (damaged->damage)
        return;
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    // A failure to read is behind whatever the reader made of it.
    if (context->source->read_error)
        error_set(&cause, "%s", strerror(context->source->read_error));
    else if (source_has_shrunk(context->source))
        error_set(&cause, "truncated while it was being read");
    error_prefix(&cause, "%s", context->source->name);
    damaged->damage = trace_add_text(context->trace, cause.message);
}

void reader_set_host(struct trace *trace, recording_id recording, string_id host) {
    trace_recording(trace, recording)->host = host;
    if (host)
        trace_set_label(trace, recording, trace_add_text(trace, "host"), host);
}

void reader_set_live(const struct reader_context *context, bool is_live) {
    if (context->live)
        context->live(is_live);
}

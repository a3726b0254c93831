#include "libtrace/read/reader.h"

#include <stdarg.h>
#include <stdio.h>

#include "libtrace/base/nanoseconds.h"

recording_id reader_add_recording(const struct reader_context *context) {
    recording_id id = trace_add_recording(context->trace);
    struct recording *recording = trace_recording(context->trace, id);
    const struct input *input = context->input;
    recording->input_path = trace_add_text(context->trace, input->path);
    recording->input_is_file = S_ISREG(input->status.st_mode);
    bool is_stored = recording->input_is_file || S_ISDIR(input->status.st_mode);
    recording->input_mode = is_stored ? input->status.st_mode : S_IRUSR | S_IWUSR;
    recording->input_group = input->status.st_gid;
    if (input->path || recording->input_is_file)
        recording->input_mtime = nanoseconds_of(input->status.st_mtim);
    return id;
}

void reader_note_damage(const struct reader_context *context, recording_id recording,
                        const char *format, ...) {
    context->trace->lacks_input = true;
    struct recording *damaged = trace_recording(context->trace, recording);
    if (damaged->damage)
        return;
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    // If reading failed, that is the real cause of whatever the reader noticed.
    if (context->input->read_error)
        error_set(&cause, "%s", strerror(context->input->read_error));
    else if (input_has_shrunk(context->input))
        error_set(&cause, "truncated while it was being read");
    error_prefix(&cause, "%s", context->input->name);
    damaged->damage = trace_add_text(context->trace, cause.message);
}

void reader_set_host(struct trace *trace, recording_id recording, string_id host) {
    trace_recording(trace, recording)->host = host;
    if (host)
        trace_set_label(trace, recording, trace_add_text(trace, "host"), host);
}

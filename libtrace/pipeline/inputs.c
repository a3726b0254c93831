#include "libtrace/pipeline/inputs.h"

#include <stdio.h>

void inputs_init(struct inputs *inputs, struct trace *trace, struct pool *pool,
                 const struct pipeline_options *options) {
    *inputs = (struct inputs){
        .options = options,
        .pool = pool,
        .context = {.trace = trace,
                    .input = &inputs->input,
                    .listener = options->search.listener,
                    .is_rewritten = options->writes_stream,
                    .window = options->window,
                    .wants_switches = options->spans,
                    .wants_fields = options->keeps_fields || options->field || options->weight}};
}

void inputs_close(struct inputs *inputs) {
    if (!inputs->reader)
        return;
    inputs->format->close(inputs->reader);
    input_deinit(&inputs->input);
    inputs->reader = NULL;
}

static bool open_reader(struct inputs *inputs, struct error *error) {
    inputs->input.pool = inputs->pool;
    inputs->format = inputs->options->format_of(&inputs->input, error);
    inputs->reader = inputs->format ? inputs->format->open(&inputs->context, error) : NULL;
    inputs->any_opened |= inputs->reader != NULL;
    return inputs->reader;
}

static void give_up(struct inputs *inputs, const char *cause) {
    reader_note_damage(&inputs->context, reader_add_recording(&inputs->context), "%s", cause);
    input_deinit(&inputs->input);
}

bool inputs_open_next(struct inputs *inputs) {
    struct error error;
    if (inputs->reader && inputs->input.has_sequel) {
        inputs->format->close(inputs->reader);
        input_start_sequel(&inputs->input);
        if (!open_reader(inputs, &error)) {
            error_prefix(&error, "after the end of a recording");
            give_up(inputs, error.message);
        }
        return true;
    }
    inputs_close(inputs);
    if (!inputs->paths_left)
        return false;
    inputs->paths_left--;
    if (!input_open(&inputs->input, *inputs->paths++, &error) || !open_reader(inputs, &error))
        give_up(inputs, error.message);
    return true;
}

bool inputs_have_shrunk(const struct inputs *inputs) {
    return inputs->reader && input_has_shrunk(&inputs->input);
}

void inputs_close_truncated(struct inputs *inputs) {
    recording_id last = (recording_id)inputs->context.trace->recordings.count - 1;
    reader_note_damage(&inputs->context, last, "truncated");
    inputs_close(inputs);
}

void inputs_tell_progress(struct inputs *inputs) {
    const struct input *input = &inputs->input;
    uint64_t told =
        inputs->reader && input->whole.left ? 1 + 100 * input->position / input->whole.left : 0;
    if (told == inputs->told)
        return;
    inputs->told = told;
    char text[64] = "";
    if (told)
        snprintf(text, sizeof text, "reading %.32s: %u%%", basename(input->name),
                 (unsigned)told - 1);
    listener_activity(&inputs->context.listener, text);
}

void inputs_label_recordings(struct inputs *inputs) {
    struct trace *trace = inputs->context.trace;
    while (inputs->labelled + 1 < trace->recordings.count) {
        inputs->labelled++;
        bool all_fit = true;
        ARRAY_EACH(label, &inputs->options->labels) {
            const char *equals = strchr(*label, '=');
            string_id key = trace_add_bytes(trace, *label, (size_t)(equals - *label));
            all_fit &=
                trace_set_label(trace, inputs->labelled, key, trace_add_text(trace, equals + 1));
        }
        if (!all_fit)
            listener_notice(&inputs->context.listener,
                            "a recording may have %d labels; the rest are left out", MAX_LABELS);
    }
}

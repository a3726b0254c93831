#include "formats/report/longest_writer.h"

#include <inttypes.h>

#include "formats/json/json.h"
#include "formats/report/fit.h"
#include "libtrace/base/nanoseconds.h"
#include "libtrace/base/text.h"

enum { MOST_FRAMES = 8, MILLISECOND = 1000000 };

struct longest_writer {
    const struct longest *longest;
    const struct trace *trace;
    struct view view;
    struct arena arena;
    struct text_list names; // of the last stack that was listed, leaf first
    struct buffer line, text;
    FILE *out;
};

static void list_name(struct longest_writer *writer) {
    array_push(&writer->names,
               arena_copy(&writer->arena, buffer_text(&writer->text), writer->text.count));
    writer->text.count = 0;
}

// The kernel's part of a stack is much the same for every wait, so the text leaves it out.
static void list_names(struct longest_writer *writer, stack_id id, bool with_kernel) {
    arena_deinit(&writer->arena);
    writer->names.count = writer->text.count = 0;
    struct stack stack = stack_without_state(writer->trace, view_stack(&writer->view, id));
    size_t user = 0;
    while (user < stack.depth &&
           trace_location_kind(writer->trace, stack.locations[user]) == FRAME_KERNEL)
        user++;
    for (size_t at = with_kernel || user == stack.depth ? 0 : user; at < stack.depth; at++) {
        struct frames frames = view_frames(&writer->view, stack.locations[at]);
        for (size_t i = 0; i < frames.count || !i; i++) {
            if (frames.count)
                view_add_frame_name(&writer->view, &writer->text, &frames.items[i]);
            else
                view_add_unnamed(&writer->view, &writer->text, stack.locations[at]);
            list_name(writer);
        }
    }
}

static const char *thread_text(struct longest_writer *writer, thread_id id) {
    const struct thread *thread = trace_thread(writer->trace, id);
    const char *name = trace_text(writer->trace, thread_title(thread));
    writer->text.count = 0;
    buffer_format(&writer->text, "%s%s%d/%d", name, *name ? " " : "", thread->pid, thread->tid);
    return buffer_text(&writer->text);
}

static const struct recording *recording_of(const struct longest_writer *writer,
                                            const struct sample *wait) {
    return trace_recording(writer->trace, trace_thread(writer->trace, wait->thread)->recording);
}

static void write_frames(struct longest_writer *writer, stack_id stack) {
    list_names(writer, stack, false);
    for (size_t i = 0; i < writer->names.count && i <= MOST_FRAMES; i++) {
        buffer_format(&writer->line, "%16s", "");
        fit_add_name(&writer->line,
                     i == MOST_FRAMES && i + 1 < writer->names.count ? "..."
                                                                     : writer->names.items[i],
                     0, writer->view.options.columns);
        table_write_line(&writer->line, writer->out);
    }
}

static void write_wait_text(struct longest_writer *writer, const struct long_wait *each) {
    const struct sample *wait = &each->wait;
    const struct recording *recording = recording_of(writer, wait);
    struct buffer *line = &writer->line;
    buffer_format(line, "\n%9.3f ms  ", (double)wait->period / MILLISECOND);
    text_add_printable(line, thread_text(writer, wait->thread));
    if (recording->host && writer->trace->recordings.count > 2) {
        buffer_add_text(line, " on ");
        text_add_printable(line, trace_text(writer->trace, recording->host));
    }
    uint64_t since = wait->time > recording->spans_from ? wait->time - recording->spans_from : 0;
    buffer_format(line, ", %s at %" PRIu64 ".%06" PRIu64 " (%.3f s in)",
                  span_state_name(wait->span), wait->time / SECOND, wait->time % SECOND / 1000,
                  (double)since / SECOND);
    table_write_line(line, writer->out);
    write_frames(writer, wait->stack);
    if (!each->waking.thread)
        return;
    buffer_format(line, "%14swoken after %.3f ms by ", "",
                  (double)(each->waking.time - wait->time) / MILLISECOND);
    text_add_printable(line, each->waking.in_interrupt ? "an interrupt"
                                                       : thread_text(writer, each->waking.thread));
    table_write_line(line, writer->out);
    if (!each->waking.in_interrupt)
        write_frames(writer, each->waking.stack);
}

static void write_text(struct longest_writer *writer) {
    const struct longest *longest = writer->longest;
    fprintf(writer->out, "%" PRIu64 " wait%s, %.3f seconds in all\n", longest->count,
            plural(longest->count), (double)longest->total / SECOND);
    ARRAY_EACH(each, &longest->waits)
        write_wait_text(writer, each);
}

// Root first, as in folded stacks.
static void add_stack_cell(struct longest_writer *writer, stack_id stack) {
    list_names(writer, stack, true);
    for (size_t i = writer->names.count; i--;)
        buffer_format(&writer->text, "%s%s", writer->names.items[i], i ? ";" : "");
    table_add_cell(&writer->line, buffer_text(&writer->text));
}

static void write_tsv(struct longest_writer *writer) {
    fputs("duration_ns\ttime_ns\tstate\tthread\tstack\twaker\twaker_stack\n", writer->out);
    ARRAY_EACH(each, &writer->longest->waits) {
        const struct waking *waking = &each->waking;
        buffer_format(&writer->line, "%" PRIu64 "\t%" PRIu64 "\t%s", each->wait.period,
                      each->wait.time, span_state_name(each->wait.span));
        table_add_cell(&writer->line, thread_text(writer, each->wait.thread));
        add_stack_cell(writer, each->wait.stack);
        table_add_cell(&writer->line, waking->in_interrupt ? "interrupt"
                                      : waking->thread     ? thread_text(writer, waking->thread)
                                                           : "");
        if (waking->thread && !waking->in_interrupt)
            add_stack_cell(writer, waking->stack);
        else
            table_add_cell(&writer->line, "");
        table_write_line(&writer->line, writer->out);
    }
}

static void put_thread_and_stack(struct longest_writer *writer, json_t *object, thread_id id,
                                 stack_id stack) {
    const struct thread *thread = trace_thread(writer->trace, id);
    json_put(object, "pid", json_if_recorded(thread->pid));
    json_put(object, "tid", json_if_recorded(thread->tid));
    json_put(object, "name", json_trace_text(writer->trace, thread_title(thread)));
    json_t *names = allocated(json_array());
    list_names(writer, stack, true);
    ARRAY_EACH(name, &writer->names)
        json_append(names, json_text(*name));
    json_put(object, "stack", names);
    json_put(object, "stack_end", json_text(reason_slug(trace_stack_end(writer->trace, stack))));
}

static json_t *wait_object(struct longest_writer *writer, const struct long_wait *each) {
    json_t *object = allocated(json_object());
    json_put(object, "duration_ns", json_count(each->wait.period));
    json_put(object, "time_ns", json_count(each->wait.time));
    json_put(object, "state", json_text(span_state_name(each->wait.span)));
    json_put(object, "host",
             json_trace_text(writer->trace, recording_of(writer, &each->wait)->host));
    put_thread_and_stack(writer, object, each->wait.thread, each->wait.stack);
    if (!each->waking.thread)
        return object;
    json_t *waker = allocated(json_object());
    json_put(waker, "time_ns", json_count(each->waking.time));
    if (each->waking.in_interrupt)
        json_put(waker, "interrupt", json_true());
    else
        put_thread_and_stack(writer, waker, each->waking.thread, each->waking.stack);
    json_put(object, "waker", waker);
    return object;
}

static void write_json(struct longest_writer *writer) {
    json_t *object = allocated(json_object()), *waits = allocated(json_array());
    json_put(object, "event", json_text(WAIT_EVENT));
    json_put(object, "samples", json_count(writer->longest->count));
    json_put(object, "period", json_count(writer->longest->total));
    ARRAY_EACH(each, &writer->longest->waits)
        json_append(waits, wait_object(writer, each));
    json_put(object, "waits", waits);
    json_write(object, writer->out);
}

void longest_write(const struct longest *longest, struct view_options options,
                   enum report_format format, FILE *out) {
    static void (*const writers[])(struct longest_writer *) = {
        [REPORT_TEXT] = write_text, [REPORT_TSV] = write_tsv, [REPORT_JSON] = write_json};
    struct longest_writer writer = {.longest = longest, .trace = longest->trace, .out = out};
    view_init(&writer.view, writer.trace, options);
    writers[format](&writer);
    view_deinit(&writer.view);
    arena_deinit(&writer.arena);
    array_deinit(&writer.names);
    array_deinit(&writer.line);
    array_deinit(&writer.text);
}

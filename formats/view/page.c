#include "formats/view/page.h"

#include "formats/diagnose/diagnosis_json.h"
#include "formats/view/document.h"
#include "formats/view/excerpts.h"
#include "formats/view/instructions.h"
#include "libtrace/analyze/pool_stack.h"
#include "libtrace/analyze/worker_join.h"
#include "libtrace/diagnose/perf_command.h"
#include "libtrace/diagnose/perf_words.h"

// A diagnosis takes time for each location, so only the first events get one.
enum { MOST_WAITS = 2000, MOST_DIAGNOSES = 16, MOST_FINDINGS = 300 };

struct page_writer {
    struct page *page;
    const struct page_options *options;
    struct trace *trace;
    struct stack_table stacks;
    struct timeline timeline;
    ARRAY(event_id) series;   // the events with samples, in the order of their first
    key_list series_by_event; // + 1
    json_t *object;
};

void page_init(struct page *page, struct trace *trace) {
    *page = (struct page){.longest = {.trace = trace, .most = MOST_WAITS}};
}

void page_deinit(struct page *page) {
    array_deinit(&page->samples);
    longest_deinit(&page->longest);
}

void page_add(struct page *page, const struct sample *sample) {
    longest_add(&page->longest, sample);
    struct sample *kept = array_add(&page->samples);
    *kept = *sample;
    kept->payload = NULL;
}

static bool has_workers(const struct page *page) {
    struct pool_reader reader = {.trace = page->longest.trace};
    AUTO_ARRAY ARRAY(bool) is_seen = {0};
    enum pool_part part = POOL_NONE;
    for (size_t i = 0; i < page->samples.count && part < POOL_WORKING; i++) {
        stack_id stack = page->samples.items[i].stack;
        part = *array_at(&is_seen, stack) ? part : pool_reader_read(&reader, stack).part;
        is_seen.items[stack] = true;
    }
    pool_reader_deinit(&reader);
    return part >= POOL_WORKING;
}

static uint32_t function_number(void *stacks, location_id location, const struct frame *frame) {
    return stack_table_function(stacks, location, frame);
}

static void put_instructions(struct page_writer *writer) {
    struct profile profile = {0};
    ARRAY_EACH(sample, &writer->page->samples) {
        struct sample weighed = *sample;
        weighed.count = sample->period;
        if (sample->event == writer->options->event &&
            trace_thread(writer->trace, sample->thread)->recording >= writer->options->first_after)
            profile_add(&profile, &weighed, 0);
    }
    key_list by_location = {0};
    json_put(writer->object, "assembly",
             instructions_list(writer->options, &profile, writer->options->event,
                               (struct function_numbering){&writer->stacks, function_number},
                               &by_location));
    ARRAY_EACH(number, &by_location)
        array_push(&writer->stacks.instructions, *number);
    array_deinit(&by_location);
    profile_deinit(&profile);
}

typedef ARRAY(stack_id) stack_list;

// Joining adds locations, which a view must know of from its start.
static void join_workers(struct page_writer *writer, stack_list *joined) {
    struct worker_join *join = worker_join_create(writer->trace);
    ARRAY_EACH(sample, &writer->page->samples)
        worker_join_observe(join, sample);
    ARRAY_EACH(sample, &writer->page->samples) {
        struct sample changed = *sample;
        worker_join_apply(join, &changed);
        array_push(joined, changed.stack);
    }
    worker_join_destroy(join);
}

static void add_samples(struct page_writer *writer, const stack_list *joined) {
    for (size_t i = 0; i < writer->page->samples.count; i++) {
        const struct sample *sample = &writer->page->samples.items[i];
        uint32_t *series = array_at(&writer->series_by_event, sample->event);
        if (!*series) {
            array_push(&writer->series, sample->event);
            *series = (uint32_t)writer->series.count;
        }
        timeline_add(&writer->timeline, sample,
                     stack_table_shape(&writer->stacks, sample->stack,
                                       joined->count ? joined->items[i] : sample->stack,
                                       sample->span));
    }
    timeline_coarsen(&writer->timeline, &writer->stacks);
}

static json_t *diagnose(const struct page_writer *writer, event_id event) {
    struct diagnosis diagnosis;
    diagnosis_init(&diagnosis, writer->trace);
    ARRAY_EACH(sample, &writer->page->samples) {
        if (sample->event != event)
            continue;
        struct sample counted = *sample;
        counted.count = sample->span || writer->options->weight ? sample->period : sample->count;
        diagnosis_add(&diagnosis, &counted);
    }
    diagnosis_finish(&diagnosis, event);
    json_t *object = diagnosis_summary_json(&diagnosis, MOST_FINDINGS);
    diagnosis_deinit(&diagnosis);
    return object;
}

static void put_series(struct page_writer *writer) {
    json_t *list = allocated(json_array());
    ARRAY_EACH(id, &writer->series) {
        bool is_time = trace_event(writer->trace, *id)->unit == UNIT_NANOSECONDS;
        bool is_diagnosed = json_array_size(list) < MOST_DIAGNOSES || *id == writer->options->event;
        json_append(list, json_pack("{s:o,s:o,s:b,s:o*}", "name",
                                    json_text(trace_event_name(writer->trace, *id)), "unit",
                                    json_text(writer->options->weight
                                                  ?: is_time ? "ns"
                                                             : ""),
                                    "isOfSpans", event_is_of_spans(writer->trace, *id), "diagnosis",
                                    is_diagnosed ? diagnose(writer, *id) : NULL));
    }
    json_put(writer->object, "series", list);
}

// The program and its arguments, without their directories.
static json_t *program_of(const char *command_line) {
    struct perf_words command = {0};
    AUTO_ARRAY struct buffer text = {0};
    bool is_known =
        perf_words_parse(&command, command_line) && !perf_command_attaches(command_line);
    for (size_t i = command.next; is_known && i < command.words.count; i++) {
        const char *word = command.words.items[i],
                   *name = strchr(word, ' ') ? word : text_base_name(word);
        if (strcmp(name, "trace-python") != 0)
            buffer_format(&text, "%s%s", text.count ? " " : "", name);
    }
    perf_words_deinit(&command);
    return json_text(buffer_text(&text));
}

static void put_recordings(struct page_writer *writer) {
    json_t *list = allocated(json_array());
    for (recording_id id = 1; id < writer->trace->recordings.count; id++) {
        const struct recording *recording = trace_recording(writer->trace, id);
        json_append(list,
                    json_pack("{s:o,s:o*,s:o*,s:o*,s:b}", "program",
                              program_of(trace_text(writer->trace, recording->command_line)),
                              "command", json_trace_text(writer->trace, recording->command_line),
                              "labels", json_labels(writer->trace, id), "damage",
                              json_trace_text(writer->trace, recording->damage), "isBefore",
                              id < writer->options->first_after));
    }
    json_put(writer->object, "recordings", list);
    json_put(writer->object, "isDiff", json_boolean(writer->options->first_after));
}

// A thread and a stack. Waits come in order of length, so they must not rename a lane.
static json_t *place_of(struct page_writer *writer, thread_id thread, stack_id stack,
                        enum span_kind span) {
    return allocated(
        json_pack("{s:i,s:i}", "lane", (int)*array_at(&writer->timeline.lane_by_thread, thread) - 1,
                  "shape", (int)stack_table_shape(&writer->stacks, stack, stack, span)));
}

static void put_waits(struct page_writer *writer) {
    struct longest *longest = &writer->page->longest;
    longest_finish(longest);
    json_t *list = allocated(json_array());
    ARRAY_EACH(each, &longest->waits) {
        const struct sample *wait = &each->wait;
        const struct waking *waking = &each->waking;
        json_t *object = place_of(writer, wait->thread, wait->stack, wait->span);
        recording_id recording = trace_thread(writer->trace, wait->thread)->recording;
        json_put(object, "time",
                 json_count(timeline_time(&writer->timeline, recording, wait->time)));
        json_put(object, "length", json_count(wait->period));
        if (waking->thread)
            json_put(object, "wokenAfter", json_count(waking->time - wait->time));
        if (waking->thread && !waking->in_interrupt)
            json_put(object, "waker", place_of(writer, waking->thread, waking->stack, SPAN_NONE));
        json_append(list, object);
    }
    json_put(writer->object, "waits", list);
    json_put(writer->object, "hasWakers", json_boolean(longest->has_wakings));
}

static void put_defaults(struct page_writer *writer) {
    static const char *const views[] = {"mixed", "all", "only"};
    const struct page_options *options = writer->options;
    json_put(writer->object, "defaults",
             allocated(json_pack("{s:o,s:s,s:b,s:b}", "event",
                                 json_text(options->only_waits
                                               ? WAIT_EVENT
                                               : trace_event_name(writer->trace, options->event)),
                                 "frames", views[options->view.python], "inline",
                                 !options->view.no_inline, "join", options->join_workers)));
}

static void put_reasons(struct page_writer *writer) {
    json_t *reasons = allocated(json_object());
    for (enum reason reason = 1; reason < REASON_COUNT; reason++)
        json_put(reasons, reason_slug(reason),
                 allocated(json_pack("[s,s]", reason_info(reason)->sentence,
                                     reason_info(reason)->remedy ?: "")));
    json_put(writer->object, "reasons", reasons);
}

struct page_outcome page_write(struct page *page, const struct page_options *options, FILE *out) {
    struct page_writer writer = {.page = page,
                                 .options = options,
                                 .trace = page->longest.trace,
                                 .object = allocated(json_object())};
    AUTO_ARRAY stack_list joined = {0};
    if (has_workers(page))
        join_workers(&writer, &joined);
    stack_table_init(&writer.stacks, writer.trace, joined.count, options->first_after);
    timeline_init(&writer.timeline, writer.trace);
    if (options->assembly)
        put_instructions(&writer);
    add_samples(&writer, &joined);
    put_waits(&writer);
    put_series(&writer);
    put_recordings(&writer);
    put_defaults(&writer);
    put_reasons(&writer);
    struct page_outcome outcome = {.step = writer.timeline.step};
    excerpts_write(&writer.stacks, &writer.timeline, options, writer.object, &outcome);
    AUTO_ARRAY struct buffer numbers = {0};
    stack_table_write(&writer.stacks, writer.object, &numbers);
    timeline_write(&writer.timeline, writer.series_by_event.items, writer.object, &numbers);
    document_write(writer.object, &numbers, out);
    stack_table_deinit(&writer.stacks);
    timeline_deinit(&writer.timeline);
    array_deinit(&writer.series);
    array_deinit(&writer.series_by_event);
    return outcome;
}

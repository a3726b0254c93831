// Samples pass in batches. At the end of one, files are downloaded, suspended unwinds are resumed
// and locations are named, each for all of its samples at once and so in parallel.
#include "libtrace/pipeline/pipeline.h"

#include "libtrace/locate/identity.h"
#include "libtrace/locate/packages.h"
#include "libtrace/locate/recording_clock.h"
#include "libtrace/model/short_names.h"
#include "libtrace/pipeline/admission.h"
#include "libtrace/pipeline/inputs.h"
#include "libtrace/pipeline/review.h"
#include "libtrace/pipeline/stacks.h"
#include "libtrace/pipeline/unwind_queue.h"
#include "libtrace/replay/lives.h"

enum {
    LARGE_BATCH = 1 << 18,
    QUEUED_BATCH = 1 << 14, // other threads have nothing to unwind at the end of a batch
    SMALL_BATCH = 1 << 9, // when nothing waits for the end of a batch; it stays in the CPU's cache
    MOST_SUSPENDED_BYTES = 48 << 20,
    LOOKAHEAD = 12,
};

struct batch {
    ARRAY(struct sample) samples;
    ARRAY(struct unfinished_sample) unfinished; // in the order of their samples
    struct arena arena;                         // holds their suspended unwinds, and payloads
    size_t confirmed;                           // see confirm_samples
    size_t queued; // of the last samples, whose stacks wait for stacks_commit
    size_t given, unfinished_given;
    bool uses_queue; // later samples of it may be in the unwind queue
};

struct pipeline {
    struct trace *trace;
    const struct pipeline_options *options;
    struct lookups lookups;
    struct inputs inputs;
    struct replay *replay;
    struct lives *lives; // NULL if spans are ignored
    struct admission admission;
    struct stacks *stacks;
    struct unwind_queue *unwinding;
    struct naming naming;
    struct review review;
    struct name_shortener shortener;

    struct batch batch;
    bool finished;
    bool paused, is_only_delayed;             // the last batch ended early, for lack of input
    const struct suspended_unwind *suspended; // of the last sample that was given
    ARRAY(uint64_t) event_samples;
};

// `suspended` may be NULL.
static void add_sample(struct pipeline *pipeline, struct sample sample,
                       const struct suspended_unwind *suspended, bool untried) {
    struct batch *batch = &pipeline->batch;
    if (!admission_admit(&pipeline->admission, &sample))
        return;
    if (suspended)
        array_push(&batch->unfinished,
                   (struct unfinished_sample){batch->samples.count,
                                              suspended_unwind_copy(suspended, &batch->arena),
                                              untried});
    if (sample.payload)
        sample.payload = payload_copy(sample.payload, &batch->arena);
    array_push(&batch->samples, sample);
}

static void commit_stacks(struct pipeline *pipeline) {
    struct batch *batch = &pipeline->batch;
    if (batch->queued)
        stacks_commit(pipeline->stacks, batch->samples.items + batch->samples.count - batch->queued,
                      batch->queued);
    batch->queued = 0;
}

// Returns what would resume the sample, or NULL.
static const struct suspended_unwind *
add_unwound(struct pipeline *pipeline, const struct raw_sample *raw, const struct raw_stack *stack,
            const struct event_period *periods, size_t period_count) {
    struct sample sample = stacks_add(pipeline->stacks, raw, stack);
    // Unwinding can get further later only if more files may arrive: in another run, from a server,
    // or as the perf map of a process that is still being recorded into a pipe.
    bool may_resume = stack->wanted && (pipeline->options->writes_stream ||
                                        lookups_may_download(&pipeline->lookups) ||
                                        !input_is_in_memory(&pipeline->inputs.input));
    const struct suspended_unwind *suspended =
        may_resume ? stacks_suspend(pipeline->stacks, raw, stack) : NULL;
    for (size_t i = 0; i < period_count; i++) {
        sample.event = periods[i].event;
        sample.period = periods[i].period;
        add_sample(pipeline, sample, suspended, false);
    }
    pipeline->batch.queued += period_count;
    return suspended;
}

static void receive_unwound(void *pipeline, const struct raw_sample *raw,
                            const struct raw_stack *stack, const struct event_period *periods,
                            size_t period_count) {
    add_unwound(pipeline, raw, stack, periods, period_count);
}

// A wait may have begun before the files that came at the end of the last batch.
static void add_span(void *pipeline, const struct sample *span,
                     const struct suspended_unwind *suspended) {
    unwind_queue_drain(((struct pipeline *)pipeline)->unwinding);
    commit_stacks(pipeline);
    add_sample(pipeline, *span, suspended, true);
}

static void start_lives(struct pipeline *pipeline) {
    const struct pipeline_options *options = pipeline->options;
    bool is_wanted = options->spans > SPANS_COUNTED && !options->field && !options->weight;
    if (options->spans)
        pipeline->lives =
            lives_create(pipeline->trace, pipeline->replay,
                         (struct span_receiver){pipeline, is_wanted ? add_span : NULL});
}

struct pipeline *pipeline_create(struct trace *trace, struct pool *pool,
                                 const struct pipeline_options *options, struct error *error) {
    struct pipeline *pipeline = NEW(struct pipeline);
    if (!lookups_init(&pipeline->lookups, trace, pool, options, error)) {
        free(pipeline);
        return NULL;
    }
    pipeline->trace = trace;
    pipeline->options = options;
    inputs_init(&pipeline->inputs, trace, pool, options);
    pipeline->replay = replay_create(trace);
    admission_init(&pipeline->admission, trace, options);
    start_lives(pipeline);
    pipeline->stacks = stacks_create(&pipeline->lookups);
    pipeline->unwinding = unwind_queue_create(stacks_unwinder(pipeline->stacks), pool,
                                              (struct unwound_receiver){pipeline, receive_unwound});
    pipeline->naming.lookups = &pipeline->lookups;
    pipeline->review =
        (struct review){.naming = &pipeline->naming, .unwinder = stacks_unwinder(pipeline->stacks)};
    return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline) {
    listener_activity(&pipeline->options->search.listener, "");
    unwind_queue_destroy(pipeline->unwinding);
    inputs_close(&pipeline->inputs);
    if (pipeline->lives)
        lives_destroy(pipeline->lives);
    replay_destroy(pipeline->replay);
    stacks_destroy(pipeline->stacks);
    review_deinit(&pipeline->review);
    array_deinit(&pipeline->shortener.short_by_frames);
    naming_deinit(&pipeline->naming);
    lookups_deinit(&pipeline->lookups);
    array_deinit(&pipeline->batch.samples);
    array_deinit(&pipeline->batch.unfinished);
    arena_deinit(&pipeline->batch.arena);
    array_deinit(&pipeline->event_samples);
    free(pipeline);
}

void pipeline_start(struct pipeline *pipeline, const char *const *paths, size_t count) {
    pipeline->inputs.paths = paths;
    pipeline->inputs.paths_left = count;
    pipeline->inputs.any_opened = pipeline->finished = false;
}

// If a mapped input is truncated, the lost part reads as zeroes, also in records that were queued
// before. So samples count only once the file is seen to be whole after them; if it is not, they
// go.
static void confirm_samples(struct pipeline *pipeline) {
    struct batch *batch = &pipeline->batch;
    bool has_shrunk = inputs_have_shrunk(&pipeline->inputs);
    if (has_shrunk)
        unwind_queue_drain(pipeline->unwinding);
    commit_stacks(pipeline);
    if (has_shrunk) {
        inputs_close_truncated(&pipeline->inputs);
        batch->samples.count = batch->confirmed;
        while (batch->unfinished.count &&
               batch->unfinished.items[batch->unfinished.count - 1].index >= batch->confirmed)
            batch->unfinished.count--;
    }
    for (; batch->confirmed < batch->samples.count; batch->confirmed++) {
        const struct sample *sample = &batch->samples.items[batch->confirmed];
        *array_at(&pipeline->event_samples, sample->event) += sample->event ? sample->count : 0;
    }
}

static void finish_samples(struct pipeline *pipeline) {
    unwind_queue_drain(pipeline->unwinding);
    pipeline->batch.uses_queue = false;
    confirm_samples(pipeline);
}

// A call chain is walked sooner than it is handed to another thread, and a thread's life needs its
// stack before the next record.
static void add_recorded_sample(struct pipeline *pipeline, const struct record *record) {
    struct raw_sample raw;
    replay_sample(pipeline->replay, record, &raw);
    bool is_of_life = pipeline->lives && lives_want_sample(pipeline->lives, record);
    if (raw.stack.snapshot || pipeline->batch.uses_queue) {
        pipeline->batch.uses_queue = !is_of_life;
        if (!is_of_life) {
            unwind_queue_add(pipeline->unwinding, &raw, &record->sample,
                             pipeline->inputs.input.whole);
            return;
        }
        unwind_queue_drain(pipeline->unwinding);
    }
    const struct suspended_unwind *suspended =
        add_unwound(pipeline, &raw, stacks_unwind(pipeline->stacks, &raw), record->sample.periods,
                    record->sample.period_count);
    if (is_of_life) {
        struct batch *batch = &pipeline->batch;
        commit_stacks(pipeline);
        lives_add_sample(pipeline->lives, record, batch->samples.items[batch->samples.count - 1],
                         suspended);
    }
    raw_sample_deinit(&raw);
}

static uint64_t suspect_ctime(struct pipeline *pipeline, const struct module *mapped) {
    const struct recording *recording = trace_recording(pipeline->trace, mapped->facts.recording);
    uint64_t ctime = identity_suspect_ctime(pipeline->trace, mapped);
    uint64_t last_time =
        ctime && identity_needs_last_time(recording) ? inputs_last_time(&pipeline->inputs) : 0;
    return identity_was_there_at_end(recording, last_time, ctime) ? ctime : 0;
}

// A build ID that was read by path is checked before the module is added, because mappings of an
// old file and of its replacement must not become one module. A run that only converts opens no
// binary, and leaves the rest of that check to the run that searches.
static module_id add_module(struct pipeline *pipeline, const struct record *record) {
    struct module mapped = {.facts = record->module.facts, .mapping_time = record->time};
    if (record->module.build_id_is_by_path)
        mapped.doubt.unchecked_ctime = suspect_ctime(pipeline, &mapped);
    if (!lookups_only_convert(&pipeline->lookups))
        identity_settle_doubt(pipeline->trace, &mapped);
    module_id id = trace_add_doubted_module(pipeline->trace, mapped.facts, mapped.doubt);
    struct module *module = trace_module(pipeline->trace, id);
    if (mapped.facts.kind == MODULE_FILE && !module->mapping_time &&
        module->facts.recording == mapped.facts.recording)
        module->mapping_time = record->time;
    return id;
}

// Some versions of perf record --off-cpu swap the pid and the tid of a long wait.
static void mend_task(const struct pipeline *pipeline, struct record *record) {
    struct task_ids swapped = {record->task.tid, record->task.pid};
    if (!replay_knows(pipeline->replay, record->task) && replay_knows(pipeline->replay, swapped))
        record->task = swapped;
}

static void take_record(struct pipeline *pipeline, struct record *record) {
    struct trace *trace = pipeline->trace;
    switch (record->kind) {
    case RECORD_WHOLE_SAMPLE:
        if (admission_has_fields(&pipeline->admission, record->whole.sample.payload))
            add_sample(pipeline, record->whole.sample, record->whole.suspended, true);
        break;
    case RECORD_SAMPLE:
        if (record->sample.role == ROLE_OFF_CPU)
            mend_task(pipeline, record);
        if (record->sample.period_count &&
            admission_has_fields(&pipeline->admission, record->sample.payload))
            add_recorded_sample(pipeline, record);
        break;
    case RECORD_MODULE:
        replay_add_module(pipeline->replay, add_module(pipeline, record));
        break;
    case RECORD_FIRST_TIME:
        recording_estimate_clock(trace_recording(trace, record->recording),
                                 pipeline->inputs.input.descriptor, record->time);
        break;
    default:
        if ((record->kind == RECORD_FORK || record->kind == RECORD_EXEC) &&
            record->task.pid == record->task.tid)
            listener_process(&pipeline->options->search.listener, record->task.pid);
        if (pipeline->lives)
            lives_apply(pipeline->lives, record);
        replay_apply(pipeline->replay, record);
    }
}

static void fill_batch(struct pipeline *pipeline) {
    struct batch *batch = &pipeline->batch;
    bool has_work_at_end =
        pipeline->options->names_with_samples || lookups_may_download(&pipeline->lookups);
    while (!pipeline->finished &&
           batch->samples.count < (has_work_at_end     ? LARGE_BATCH
                                   : batch->uses_queue ? QUEUED_BATCH
                                                       : SMALL_BATCH) &&
           batch->arena.total < MOST_SUSPENDED_BYTES) {
        struct record record;
        if (!inputs_read(&pipeline->inputs, &record)) {
            finish_samples(pipeline);
            replay_forget(pipeline->replay);
            pipeline->finished = !inputs_open_next(&pipeline->inputs);
            inputs_tell_progress(&pipeline->inputs);
            continue;
        }
        pipeline->is_only_delayed = record.kind == RECORD_DELAY;
        pipeline->paused = (record.kind == RECORD_PAUSE || record.kind == RECORD_DELAY) &&
                           pipeline->options->names_with_samples;
        if (pipeline->paused)
            break;
        size_t before = batch->samples.count;
        take_record(pipeline, &record);
        if (batch->samples.count / SMALL_BATCH != before / SMALL_BATCH) {
            confirm_samples(pipeline);
            naming_prefetch(&pipeline->naming);
            inputs_tell_progress(&pipeline->inputs);
        }
    }
    finish_samples(pipeline);
}

static void shorten_names(struct pipeline *pipeline) {
    if (pipeline->options->shortens_names)
        name_shortener_run(&pipeline->shortener, pipeline->trace);
}

static void run_batch(struct pipeline *pipeline) {
    struct batch *batch = &pipeline->batch;
    batch->samples.count = batch->unfinished.count = 0;
    batch->confirmed = batch->given = batch->unfinished_given = 0;
    arena_deinit(&batch->arena);
    fill_batch(pipeline);
    inputs_label_recordings(&pipeline->inputs);
    admission_update(&pipeline->admission);
    naming_prefetch(&pipeline->naming);
    if (batch->unfinished.count)
        stacks_resume(pipeline->stacks, batch->samples.items, batch->unfinished.items,
                      batch->unfinished.count);
    ARRAY_EACH(sample, &batch->samples) {
        if (batch->samples.items + batch->samples.count - sample > LOOKAHEAD)
            naming_expect_sample(&pipeline->naming, sample + LOOKAHEAD);
        naming_add_sample(&pipeline->naming, sample);
        review_add_sample(&pipeline->review, sample);
    }
    const struct search_options *search = &pipeline->options->search;
    if ((pipeline->options->names_with_samples && batch->samples.count) || pipeline->finished) {
        listener_activity(&search->listener, "reading symbols and debug info");
        naming_run(&pipeline->naming);
        review_run(&pipeline->review);
        shorten_names(pipeline);
        listener_activity(&search->listener, "");
    }
    if (pipeline->finished && pipeline->options->finds_gaps &&
        (search->sysroot || !search->no_default_paths))
        packages_find(pipeline->trace, search->sysroot ?: "", pipeline->naming.stack_samples.items,
                      pipeline->naming.stack_samples.count);
    if (pipeline->options->names_with_samples)
        ARRAY_EACH(sample, &batch->samples)
            review_apply(&pipeline->review, sample);
}

enum pipeline_step pipeline_next(struct pipeline *pipeline, struct sample *sample) {
    struct batch *batch = &pipeline->batch;
    while (batch->given == batch->samples.count) {
        if (pipeline->finished)
            return PIPELINE_END;
        if (pipeline->paused) {
            pipeline->paused = false;
            return pipeline->is_only_delayed ? PIPELINE_DELAY : PIPELINE_PAUSE;
        }
        run_batch(pipeline);
    }
    pipeline->suspended = NULL;
    if (batch->unfinished_given < batch->unfinished.count &&
        batch->unfinished.items[batch->unfinished_given].index == batch->given)
        pipeline->suspended = batch->unfinished.items[batch->unfinished_given++].suspended;
    *sample = batch->samples.items[batch->given++];
    return PIPELINE_SAMPLE;
}

const struct suspended_unwind *pipeline_suspended(const struct pipeline *pipeline) {
    return pipeline->suspended;
}

bool pipeline_failed(const struct pipeline *pipeline) {
    return !pipeline->inputs.any_opened;
}

uint64_t pipeline_event_samples(const struct pipeline *pipeline, event_id event) {
    return event < pipeline->event_samples.count ? pipeline->event_samples.items[event] : 0;
}

const uint64_t *pipeline_stack_samples(const struct pipeline *pipeline, size_t *stack_limit) {
    *stack_limit = pipeline->naming.stack_samples.count;
    return pipeline->naming.stack_samples.items;
}

struct trace *pipeline_trace(const struct pipeline *pipeline) {
    return pipeline->trace;
}

struct finder *pipeline_finder(const struct pipeline *pipeline) {
    return pipeline->lookups.finder;
}

struct symbolizer *pipeline_symbolizer(const struct pipeline *pipeline) {
    return pipeline->lookups.symbolizer;
}

const struct cython *pipeline_cython(const struct pipeline *pipeline) {
    return pipeline->lookups.cython;
}

struct jit_names *pipeline_jit_names(const struct pipeline *pipeline) {
    return pipeline->lookups.jit_names;
}

void pipeline_name_locations(struct pipeline *pipeline) {
    naming_run(&pipeline->naming);
    shorten_names(pipeline);
}

// Samples pass in batches. At the end of one, files are downloaded, unfinished walks are finished
// and locations are named, each for all of its samples at once and so in parallel.
#include "formats/input.h"

#include "formats/open.h"
#include "libtrace/replay/kept.h"

enum {
    LARGE_BATCH = 1 << 18,
    SMALL_BATCH = 1 << 9, // when nothing waits for the end of a batch; it stays in the cache
    MOST_KEPT_BYTES = 48 << 20,
};

struct input {
    struct trace *trace;
    const struct input_options *options;
    struct resolver *resolver;
    const char *const *paths;
    size_t paths_left;
    bool any_opened, finished;

    struct source source;
    struct reader_context context;
    const struct format *format; // NULL between files
    void *reader;
    recording_id labelled;

    ARRAY(struct sample) batch;
    size_t vouched, given;
    ARRAY(struct unfinished_walk) walks; // in the order of their samples
    size_t walks_given;
    struct arena kept_arena;
    const struct kept_snapshot *kept;
    ARRAY(uint64_t) event_samples;
};

static void ignore_notice(const char *message) {
    (void)message;
}

struct input *input_create(struct trace *trace, struct pool *pool,
                           const struct input_options *options, struct error *error) {
    struct resolver *resolver = resolver_create(trace, pool, &options->resolver, error);
    if (!resolver)
        return NULL;
    struct input *input = NEW(struct input);
    input->trace = trace;
    input->options = options;
    input->resolver = resolver;
    void (*notice)(const char *) = options->resolver.search.notice;
    input->context = (struct reader_context){.trace = trace,
                                             .source = &input->source,
                                             .unwinder = resolver->unwinder,
                                             .notice = notice ? notice : ignore_notice,
                                             .live = options->live};
    return input;
}

static void close_file(struct input *input) {
    if (input->reader)
        input->format->close(input->reader);
    source_deinit(&input->source);
    input->reader = NULL;
}

void input_destroy(struct input *input) {
    if (input->reader)
        close_file(input);
    resolver_destroy(input->resolver);
    array_deinit(&input->batch);
    array_deinit(&input->walks);
    array_deinit(&input->event_samples);
    arena_deinit(&input->kept_arena);
    free(input);
}

void input_start(struct input *input, const char *const *paths, size_t count) {
    input->paths = paths;
    input->paths_left = count;
    input->any_opened = input->finished = false;
}

static void open_file(struct input *input) {
    struct error error;
    input->paths_left--;
    if (source_open(&input->source, *input->paths++, &error) &&
        (input->format = format_of(&input->source, &error)) &&
        (input->reader = input->format->open(&input->context, &error))) {
        input->any_opened = true;
        return;
    }
    reader_note_damage(&input->context, reader_add_recording(&input->context), "%s", error.message);
    close_file(input);
}

static void label_new_recordings(struct input *input) {
    while (input->labelled + 1 < input->trace->recordings.count) {
        input->labelled++;
        bool all_fit = true;
        ARRAY_EACH(label, &input->options->labels) {
            const char *equals = strchr(*label, '=');
            all_fit &=
                trace_set_label(input->trace, input->labelled,
                                trace_add_bytes(input->trace, *label, (size_t)(equals - *label)),
                                trace_add_text(input->trace, equals + 1));
        }
        if (!all_fit)
            input->context.notice("a recording may have 1024 labels; the rest are left out");
    }
}

// What a mapped file has lost reads as zeroes, even in records that were whole when first seen. So
// the samples since it was last known to be whole are in doubt, and go.
static void vouch_for_samples(struct input *input) {
    if (input->reader && source_has_shrunk(&input->source)) {
        recording_id last = (recording_id)input->trace->recordings.count - 1;
        reader_note_damage(&input->context, last, "truncated");
        close_file(input);
        input->batch.count = input->vouched;
        while (input->walks.count &&
               input->walks.items[input->walks.count - 1].index >= input->vouched)
            input->walks.count--;
    }
    for (; input->vouched < input->batch.count; input->vouched++) {
        const struct sample *sample = &input->batch.items[input->vouched];
        *array_at(&input->event_samples, sample->event) += sample->count;
    }
}

static bool read_sample(struct input *input, struct sample *sample) {
    while (!input->reader || !input->format->next(input->reader, sample)) {
        vouch_for_samples(input);
        if (input->reader)
            close_file(input);
        if (!input->paths_left)
            return false;
        open_file(input);
    }
    return true;
}

static void keep_walk(struct input *input) {
    const struct kept_snapshot *kept = input->format->kept(input->reader);
    if (kept)
        array_push(&input->walks,
                   (struct unfinished_walk){.index = input->batch.count,
                                            .kept = kept_snapshot_copy(kept, &input->kept_arena),
                                            .untried = !input->format->unwinds});
}

static void read_batch(struct input *input) {
    const struct input_options *options = input->options;
    input->batch.count = input->vouched = input->given = input->walks.count = input->walks_given =
        0;
    arena_deinit(&input->kept_arena);
    bool may_fetch = resolver_may_fetch(input->resolver);
    size_t limit = options->names_with_samples || may_fetch ? LARGE_BATCH : SMALL_BATCH;
    struct sample sample;
    while (input->batch.count < limit && input->kept_arena.total < MOST_KEPT_BYTES) {
        if (!read_sample(input, &sample)) {
            input->finished = true;
            break;
        }
        // A walk in a file that is whole has met all that there is on the disk.
        bool may_get_further =
            may_fetch || !input->format->unwinds || !source_is_whole(&input->source);
        if (input->format->kept && (options->keeps_snapshots || may_get_further))
            keep_walk(input);
        array_push(&input->batch, sample);
        if (input->batch.count % SMALL_BATCH == 0) {
            vouch_for_samples(input);
            resolver_prefetch(input->resolver);
        }
    }
    vouch_for_samples(input);
    label_new_recordings(input);
    resolver_finish_stacks(input->resolver, input->batch.items, input->batch.count,
                           input->walks.items, input->walks.count);
    if (options->names_with_samples || input->finished)
        resolver_name_locations(input->resolver);
}

bool input_next(struct input *input, struct sample *sample) {
    while (input->given == input->batch.count) {
        if (input->finished)
            return false;
        read_batch(input);
    }
    input->kept = NULL;
    if (input->walks_given < input->walks.count &&
        input->walks.items[input->walks_given].index == input->given)
        input->kept = input->walks.items[input->walks_given++].kept;
    *sample = input->batch.items[input->given++];
    return true;
}

const struct kept_snapshot *input_kept(const struct input *input) {
    return input->kept;
}

bool input_failed(const struct input *input) {
    return !input->any_opened;
}

struct resolver *input_resolver(const struct input *input) {
    return input->resolver;
}

uint64_t input_event_samples(const struct input *input, event_id event) {
    return event < input->event_samples.count ? input->event_samples.items[event] : 0;
}

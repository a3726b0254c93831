#include "libtrace/jit/jit_guess.h"

#include "libtrace/base/nanoseconds.h"

// Runtimes fill a region from its start, after a header at most.
enum { MAX_FIRST_CODE_OFFSET = 16 << 10 };

// Two leave a doubt. A few more are worth showing, but each is compared with all the others.
enum { MOST_MATCHES = 8 };

void jit_guess_deinit(struct jit_guess *guess) {
    array_deinit(&guess->matches);
}

// File times lag by a tick, and archives round them to one or two seconds.
static uint64_t latest_meaning(uint64_t file_time) {
    return file_time + (file_time % SECOND ? SECOND / 20 : 2 * SECOND);
}

struct time_span {
    uint64_t start, end;
};

// When the process may have started, in nanoseconds since 1970. perf's own clock drifts.
static struct time_span start_of(const struct jit_process *process,
                                 const struct recording *recording) {
    uint64_t start = process->start_time + recording->wall_clock_offset;
    uint64_t doubt = recording->monotonic_clock ? SECOND / 10 : 3 * SECOND;
    if (!process->start_time || !recording->wall_clock_offset || start < doubt)
        return (struct time_span){0, UINT64_MAX};
    return (struct time_span){start - doubt, start + doubt};
}

bool jit_written_after_start(struct file_stamp stamp, const struct jit_process *process,
                             const struct recording *recording) {
    return stamp.written > start_of(process, recording).end;
}

bool jit_written_before_start(struct file_stamp stamp, const struct jit_process *process,
                              const struct recording *recording) {
    return latest_meaning(stamp.written) < start_of(process, recording).start;
}

// When the recording was made. Where its file does not tell, this takes it to be recent.
static struct time_span span_of(const struct trace *trace, const struct jit_process *process,
                                const struct recording *recording) {
    struct file_stamp source = jit_file_stamp(trace_text(trace, recording->source));
    struct time_span span = {source.created, source.written ? source.written : UINT64_MAX};
    if (!source.created || source.created > source.written)
        span.start =
            (source.written ? source.written : (uint64_t)time(NULL) * SECOND) - 60 * SECOND;
    struct time_span started = start_of(process, recording);
    if (started.start && (!source.created || source.created > started.end)) // a copy, or a stream
        span.start = started.start;
    return span;
}

// Addresses alone are too little to go by in /tmp: they repeat where their randomization is off,
// and V8's have only some 14 random bits.
static bool was_written_during(struct file_stamp stamp, struct time_span span) {
    return latest_meaning(stamp.written) >= span.start &&
           (stamp.created < SECOND || stamp.created - SECOND <= span.end);
}

static bool has_copy_of(const struct jit_file_list *list, const struct jit_file *file) {
    ARRAY_EACH(other, list)
        if ((*other)->content.count == file->content.count &&
            memcmp((*other)->content.items, file->content.items, file->content.count) == 0)
            return true;
    return false;
}

// Without it each process would go through all maps, even those that have their own process.
static const struct unclaimed_maps *unclaimed_maps(const struct jit_guess_context *context,
                                                   struct jit_listing *listing,
                                                   recording_id recording, struct time_span span) {
    struct unclaimed_maps *known = &listing->unclaimed;
    if (known->recording != recording || known->written_from != span.start ||
        known->written_until != span.end) {
        *known = (struct unclaimed_maps){known->maps, recording, span.start, span.end};
        known->maps.count = 0;
        ARRAY_EACH(map, &listing->maps)
            if (was_written_during(map->stamp, span))
                array_push(&known->maps, map);
    }
    size_t left = 0;
    ARRAY_EACH(map, &known->maps)
        if (!map_get(context->recorded_pids, map_key(recording, (uint32_t)(*map)->pid)))
            known->maps.items[left++] = *map;
    known->maps.count = left;
    return known;
}

static void list_candidates(const struct jit_guess_context *context, module_id id,
                            struct jit_file_list *candidates) {
    const struct module *module = trace_module(context->trace, id);
    const struct recording *recording = trace_recording(context->trace, module->facts.recording);
    struct time_span span = span_of(context->trace, module->process, recording);
    struct jit_places directories = {0};
    jit_places_of_maps(context->trace, context->options, id, &directories);
    ARRAY_EACH(directory, &directories) {
        struct time_span written =
            directory->origin == JIT_FROM_TMP ? span : (struct time_span){0, UINT64_MAX};
        struct jit_listing *listing = jit_files_list(context->files, directory->path);
        const struct unclaimed_maps *unclaimed =
            unclaimed_maps(context, listing, module->facts.recording, written);
        ARRAY_EACH(map, &unclaimed->maps) {
            if (jit_written_before_start((*map)->stamp, module->process, recording))
                continue;
            const struct jit_file *file = jit_files_get(context->files, JIT_PERF_MAP, (*map)->path);
            if (file->map.names.count && !has_copy_of(context->others, file))
                array_push(candidates, file);
        }
    }
    jit_places_deinit(&directories);
}

static bool fits(const struct jit_file *file, struct address_range region) {
    uint32_t lowest = jit_ranges_lowest(&file->map.entries, region);
    if (!lowest)
        return false;
    struct address_range entry = jit_ranges_get(&file->map.entries, lowest);
    return entry.start >= region.start && entry.start - region.start <= MAX_FIRST_CODE_OFFSET &&
           entry.end <= region.end;
}

const struct jit_file *jit_guess_map(const struct jit_guess_context *context, module_id module,
                                     struct jit_guess *guess) {
    const struct jit_process *process = trace_module(context->trace, module)->process;
    AUTO_ARRAY struct jit_file_list candidates = {0};
    if (!guess->matches.count && guess->regions_checked < process->regions.count)
        list_candidates(context, module, &candidates);
    while (!guess->matches.count && guess->regions_checked < process->regions.count) {
        struct address_range region = process->regions.items[guess->regions_checked++];
        ARRAY_EACH(file, &candidates)
            if (guess->matches.count < MOST_MATCHES && fits(*file, region) &&
                !has_copy_of(&guess->matches, *file))
                array_push(&guess->matches, *file);
    }
    return guess->matches.count == 1 ? guess->matches.items[0] : NULL;
}

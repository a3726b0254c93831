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
    struct file_stamp input = jit_file_stamp(trace_text(trace, recording->input_path));
    struct time_span span = {input.created, input.written ? input.written : UINT64_MAX};
    if (!input.created || input.created > input.written)
        span.start = (input.written ? input.written : (uint64_t)time(NULL) * SECOND) - 60 * SECOND;
    struct time_span started = start_of(process, recording);
    if (started.start && (!input.created || input.created > started.end)) // a copy, or a stream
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

static bool fits(const struct jit_file *file, struct address_range region) {
    uint32_t lowest = jit_ranges_lowest(&file->map->entries, region);
    if (!lowest)
        return false;
    struct address_range entry = jit_ranges_get(&file->map->entries, lowest);
    return entry.start >= region.start && entry.start - region.start <= MAX_FIRST_CODE_OFFSET &&
           entry.end <= region.end;
}

// A directory, as one process sees it.
struct shelf {
    struct jit_listing *listing;
    recording_id recording;
    struct time_span written;
};

static bool may_be_its_own(const struct jit_guess_context *context, const struct shelf *shelf,
                           const struct listed_map *map) {
    return was_written_during(map->stamp, shelf->written) &&
           !map_get(context->recorded_pids, map_key(shelf->recording, (uint32_t)map->pid));
}

static void index_map(struct jit_files *files, struct map_index *index, struct listed_map *map) {
    map->indexed = true;
    ARRAY_EACH(bound, &jit_files_get(files, JIT_PERF_MAP, map->path)->map->entries.bounds) {
        uint64_t *last = map_at(&index->last_by_block, *bound / MAX_FIRST_CODE_OFFSET);
        if (*last && index->postings.items[*last - 1].map == map)
            continue;
        array_push(&index->postings, (struct map_posting){map, *last});
        *last = index->postings.count;
    }
}

static int by_age(const void *left, const void *right) {
    const struct listed_map *a = *(struct listed_map *const *)left;
    const struct listed_map *b = *(struct listed_map *const *)right;
    return COMPARE(latest_meaning(b->stamp.written), latest_meaning(a->stamp.written))
               ?: COMPARE(a, b);
}

// Reads only the maps that may be the process's, and looks at each once for a whole recording.
static void index_shelf(const struct jit_guess_context *context, const struct shelf *shelf) {
    struct map_index *index = &shelf->listing->index;
    if (!index->newest_first.count) {
        ARRAY_EACH(map, &shelf->listing->maps)
            array_push(&index->newest_first, map);
        array_sort(&index->newest_first, by_age);
    }
    if (index->recording != shelf->recording || index->end != shelf->written.end)
        index->considered = 0;
    index->recording = shelf->recording;
    index->end = shelf->written.end;
    for (; index->considered < index->newest_first.count; index->considered++) {
        struct listed_map *map = index->newest_first.items[index->considered];
        if (latest_meaning(map->stamp.written) < shelf->written.start)
            break;
        if (!map->indexed && may_be_its_own(context, shelf, map))
            index_map(context->files, index, map);
    }
}

struct shelves {
    struct shelf *items;
    size_t count, capacity;
};

static void list_shelves(const struct jit_guess_context *context, module_id id,
                         struct shelves *shelves) {
    const struct module *module = trace_module(context->trace, id);
    const struct recording *recording = trace_recording(context->trace, module->facts.recording);
    struct time_span since_start = {start_of(module->process, recording).start, UINT64_MAX};
    struct time_span recorded = span_of(context->trace, module->process, recording);
    if (recorded.start < since_start.start)
        recorded.start = since_start.start;
    struct jit_places directories = {0};
    jit_places_of_maps(context->trace, context->options, id, &directories);
    ARRAY_EACH(directory, &directories) {
        struct shelf shelf = {jit_files_list(context->files, directory->path),
                              module->facts.recording,
                              directory->origin == JIT_FROM_TMP ? recorded : since_start};
        index_shelf(context, &shelf);
        array_push(shelves, shelf);
    }
    jit_places_deinit(&directories);
}

static void add_matches(const struct jit_guess_context *context, const struct shelf *shelf,
                        struct address_range region, struct jit_file_list *matches) {
    const struct map_index *index = &shelf->listing->index;
    uint64_t first = region.start / MAX_FIRST_CODE_OFFSET;
    for (uint64_t block = first; block <= first + 1; block++) {
        size_t number = map_get(&index->last_by_block, block);
        while (number && matches->count < MOST_MATCHES) {
            struct map_posting posting = index->postings.items[number - 1];
            number = posting.previous;
            if (!may_be_its_own(context, shelf, posting.map))
                continue;
            const struct jit_file *file =
                jit_files_get(context->files, JIT_PERF_MAP, posting.map->path);
            if (fits(file, region) && !has_copy_of(context->others, file) &&
                !has_copy_of(matches, file))
                array_push(matches, file);
        }
    }
}

const struct jit_file *jit_guess_map(const struct jit_guess_context *context, module_id module,
                                     struct jit_guess *guess) {
    const struct jit_process *process = trace_module(context->trace, module)->process;
    AUTO_ARRAY struct shelves shelves = {0};
    if (!guess->matches.count && guess->regions_checked < process->regions.count)
        list_shelves(context, module, &shelves);
    while (!guess->matches.count && guess->regions_checked < process->regions.count) {
        struct address_range region = process->regions.items[guess->regions_checked++];
        ARRAY_EACH(shelf, &shelves)
            add_matches(context, shelf, region, &guess->matches);
    }
    return guess->matches.count == 1 ? guess->matches.items[0] : NULL;
}

#include "libtrace/jit/jit_search.h"

#include "libtrace/jit/jit_guess.h"
#include "libtrace/jit/jit_regions.h"

struct candidate {
    const struct jit_file *file; // NULL until every better one has been turned down
    size_t regions_checked : 63;
    bool in_regions : 1;
    const char *objection; // why it is not this process's
};

struct choice {
    struct jit_places places;
    ARRAY(struct candidate) candidates; // one for each place
    const struct jit_file *taken;
};

struct inheritance {
    const struct jit_file *map;
    size_t regions_checked;
    uint32_t entries;
};

// All that was concluded from the disk and the process's name for its jitdump.
struct verdicts {
    struct choice choices[JIT_FORMAT_COUNT];
    struct jit_guess guess;
    ARRAY(struct inheritance) inheritances;
    struct jit_chosen_files chosen;
};

struct process {
    struct verdicts verdicts;
    struct jit_regions regions;
    module_id predecessor, successor;
    bool reported;

    // What was known when the verdicts were reached.
    uint32_t refreshes;
    string_id jitdump;
    size_t region_count;
    uint64_t end_time;
};

struct jit_search {
    struct trace *trace;
    const struct search_options *options;
    struct jit_files files;
    ARRAY(struct process *) processes; // by module
    struct map last_by_pid;            // recording and pid to module
    uint32_t refreshes, epoch;
    bool live;         // some recording comes through a pipe, so its processes may still be writing
    bool reconsidered; // a process has chosen other files than at the last refresh
};

struct jit_search *jit_search_create(struct trace *trace, const struct search_options *options) {
    struct jit_search *search = NEW(struct jit_search);
    *search = (struct jit_search){.trace = trace, .options = options, .refreshes = 1, .epoch = 1};
    return search;
}

static void verdicts_clear(struct verdicts *verdicts) {
    for (size_t format = 0; format < JIT_FORMAT_COUNT; format++) {
        jit_places_deinit(&verdicts->choices[format].places);
        array_deinit(&verdicts->choices[format].candidates);
    }
    jit_guess_deinit(&verdicts->guess);
    array_deinit(&verdicts->inheritances);
    *verdicts = (struct verdicts){0};
}

void jit_search_destroy(struct jit_search *search) {
    ARRAY_EACH(process, &search->processes) {
        if (!*process)
            continue;
        verdicts_clear(&(*process)->verdicts);
        jit_regions_deinit(&(*process)->regions);
        free(*process);
    }
    array_deinit(&search->processes);
    map_deinit(&search->last_by_pid);
    jit_files_deinit(&search->files);
    free(search);
}

bool jit_search_refresh(struct jit_search *search) {
    bool changed = search->live && jit_files_refresh(&search->files);
    search->refreshes += changed;
    search->epoch += changed;
    changed |= search->reconsidered;
    search->reconsidered = false;
    return changed;
}

uint32_t jit_search_epoch(const struct jit_search *search) {
    return search->epoch;
}

static const struct jit_process *facts_of(const struct jit_search *search, module_id module) {
    return trace_module(search->trace, module)->process;
}

static const struct recording *recording_of(const struct jit_search *search, module_id module) {
    return trace_recording(search->trace, trace_module(search->trace, module)->facts.recording);
}

static void meet_new_processes(struct jit_search *search) {
    for (module_id id = (module_id)search->processes.count; id < search->trace->modules.count;
         id++) {
        const struct module *module = id ? trace_module(search->trace, id) : NULL;
        array_push(&search->processes, NULL);
        if (!module || !module->process)
            continue;
        search->processes.items[id] = NEW(struct process);
        uint64_t *last = map_at(&search->last_by_pid,
                                map_key(module->facts.recording, (uint32_t)module->process->pid));
        if (*last)
            search->processes.items[*last]->successor = id;
        search->processes.items[id]->predecessor = (module_id)*last;
        *last = id;
    }
}

static struct process *process_of(struct jit_search *search, module_id module) {
    meet_new_processes(search);
    return search->processes.items[module];
}

module_id jit_search_parent(const struct jit_search *search, module_id module) {
    module_id parent = facts_of(search, module)->parent;
    return parent && facts_of(search, parent) ? parent : 0;
}

module_id jit_search_predecessor(struct jit_search *search, module_id module) {
    return process_of(search, module)->predecessor;
}

module_id jit_search_successor(struct jit_search *search, module_id module) {
    return process_of(search, module)->successor;
}

bool jit_search_has_mapped(struct jit_search *search, module_id module, uint64_t address) {
    return jit_regions_hold(&process_of(search, module)->regions, facts_of(search, module),
                            address);
}

uint32_t jit_search_inherited_entries(struct jit_search *search, module_id module,
                                      const struct jit_file *map) {
    struct verdicts *verdicts = &process_of(search, module)->verdicts;
    size_t at = 0;
    while (at < verdicts->inheritances.count && verdicts->inheritances.items[at].map != map)
        at++;
    if (at == verdicts->inheritances.count)
        array_push(&verdicts->inheritances,
                   (struct inheritance){.map = map, .entries = UINT32_MAX});
    struct inheritance *known = &verdicts->inheritances.items[at];
    const struct jit_process *facts = facts_of(search, module);
    while (known->regions_checked < facts->regions.count) {
        uint32_t later =
            jit_ranges_lowest(&map->map->entries, facts->regions.items[known->regions_checked++]);
        if (later && later <= known->entries)
            known->entries = later - 1;
    }
    return known->entries;
}

static bool touches(const struct jit_file *file, const struct jit_process *facts, size_t from) {
    for (size_t i = from; i < facts->regions.count; i++)
        if (jit_ranges_lowest(jit_file_ranges(file), facts->regions.items[i]))
            return true;
    return false;
}

static bool touches_inherited(const struct jit_search *search, const struct jit_file *file,
                              module_id module) {
    for (int forks = 0; forks < JIT_MAX_ANCESTORS; forks++) {
        module = jit_search_parent(search, module);
        if (!module)
            break;
        if (touches(file, facts_of(search, module), 0))
            return true;
    }
    return false;
}

static bool is_timed(const struct jit_search *search, module_id module,
                     const struct jit_file *file) {
    return file->format == JIT_DUMP && recording_of(search, module)->monotonic_clock &&
           !file->dump->cycle_clock;
}

static const char *objection_to(const struct jit_search *search, module_id module,
                                const struct candidate *candidate, enum jit_origin origin) {
    const struct jit_process *facts = facts_of(search, module);
    const struct jit_file *file = candidate->file;
    uint32_t count = (uint32_t)jit_file_ranges(file)->ranges.count;
    bool timed = count && is_timed(search, module, file);
    if (origin != JIT_FROM_BUNDLE && !timed &&
        jit_written_before_start(file->stamp, facts, recording_of(search, module)))
        return "it was last written before the process started";
    if (timed && jit_dump_body(file->dump, count)->time < facts->start_time)
        return "its last code was loaded before the process started";
    if (timed && facts->end_time && jit_dump_body(file->dump, 1)->time > facts->end_time)
        return "its first code was loaded after the process ended";
    // A runtime may keep its code in a file, where it has no regions.
    bool fits = candidate->in_regions || !count || (timed && !facts->regions.count);
    return fits ? NULL : "none of its addresses is in the process's generated code";
}

static void choose(struct jit_search *search, module_id module, enum jit_format format,
                   struct choice *choice) {
    const struct jit_process *facts = facts_of(search, module);
    choice->taken = NULL;
    for (size_t i = 0; i < choice->places.count; i++) {
        struct candidate *candidate = array_at(&choice->candidates, i);
        if (!candidate->file) {
            candidate->file = jit_files_get(&search->files, format, choice->places.items[i].path);
            candidate->in_regions = candidate->file->outcome == REASON_FOUND &&
                                    touches_inherited(search, candidate->file, module);
        }
        if (candidate->file->outcome != REASON_FOUND)
            continue;
        if (!candidate->in_regions)
            candidate->in_regions = touches(candidate->file, facts, candidate->regions_checked);
        candidate->regions_checked = facts->regions.count & INT64_MAX;
        candidate->objection =
            objection_to(search, module, candidate, choice->places.items[i].origin);
        if (candidate->objection)
            continue;
        choice->taken = candidate->file;
        if (jit_file_ranges(candidate->file)->ranges.count) // an empty one must not hide the next
            return;
    }
}

// What was wrong with the best file that was there.
static enum reason why_missing(const struct verdicts *verdicts) {
    for (size_t format = 0; format < JIT_FORMAT_COUNT; format++) {
        ARRAY_EACH(candidate, &verdicts->choices[format].candidates) {
            if (candidate->file->outcome == REASON_UNREADABLE)
                return candidate->file->damaged ? REASON_FILE_DAMAGED : REASON_FILE_UNREADABLE;
            if (candidate->objection)
                return REASON_JIT_MAP_STALE;
        }
    }
    if (verdicts->guess.matches.count)
        return REASON_JIT_MAP_AMBIGUOUS;
    return verdicts->choices[JIT_DUMP].places.count ? REASON_FILE_MISSING : REASON_ANONYMOUS_CODE;
}

// Whether the process may have a pid that we do not know, and which maps are then its ancestors'.
static bool may_be_renumbered(struct jit_search *search, module_id module,
                              struct jit_file_list *others) {
    if (facts_of(search, module)->jitdump)
        return false;
    for (int forks = 0; forks < JIT_MAX_ANCESTORS; forks++) {
        module = jit_search_parent(search, module);
        if (!module)
            break;
        const struct verdicts *verdicts = &process_of(search, module)->verdicts;
        if (verdicts->choices[JIT_PERF_MAP].taken)
            return false;
        if (verdicts->chosen.map)
            array_push(others, verdicts->chosen.map);
    }
    return true;
}

static const struct jit_file *guess_map(struct jit_search *search, module_id module,
                                        struct jit_guess *guess) {
    AUTO_ARRAY struct jit_file_list others = {0};
    if (!may_be_renumbered(search, module, &others))
        return NULL;
    struct jit_guess_context context = {search->trace, search->options, &search->files,
                                        &search->last_by_pid, &others};
    return jit_guess_map(&context, module, guess);
}

static bool is_piped(const struct jit_search *search, module_id module) {
    return !recording_of(search, module)->input_is_file;
}

static bool is_current(struct jit_search *search, module_id module) {
    const struct process *process = process_of(search, module);
    const struct jit_process *facts = facts_of(search, module);
    return process->refreshes == search->refreshes && process->jitdump == facts->jitdump &&
           process->region_count == facts->regions.count && process->end_time == facts->end_time;
}

static void decide(struct jit_search *search, module_id module) {
    struct process *process = process_of(search, module);
    struct verdicts *verdicts = &process->verdicts;
    const struct jit_process *facts = facts_of(search, module);
    struct jit_chosen_files before = verdicts->chosen, *chosen = &verdicts->chosen;
    bool afresh = process->refreshes != search->refreshes || process->jitdump != facts->jitdump ||
                  !process->region_count; // the first region may be part of the bundle's key
    if (afresh)
        verdicts_clear(verdicts);
    for (enum jit_format format = 0; format < JIT_FORMAT_COUNT; format++) {
        struct choice *choice = &verdicts->choices[format];
        if (afresh)
            jit_places_of_file(search->trace, search->options, module, format, &choice->places);
        choose(search, module, format, choice);
    }
    chosen->dump = verdicts->choices[JIT_DUMP].taken;
    chosen->map = verdicts->choices[JIT_PERF_MAP].taken;
    struct choice *logs = &verdicts->choices[JIT_PYTHON_LOG];
    if (!chosen->map && !logs->taken)
        chosen->map = guess_map(search, module, &verdicts->guess);
    if (chosen->map && !logs->taken && logs->places.count) {
        jit_places_of_log_beside(chosen->map, &logs->places);
        choose(search, module, JIT_PYTHON_LOG, logs);
    }
    chosen->log = logs->taken;
    chosen->missing = why_missing(verdicts);
    chosen->timed = chosen->dump && is_timed(search, module, chosen->dump);
    bool changed =
        chosen->map != before.map || chosen->dump != before.dump || chosen->log != before.log;
    search->epoch += changed;
    search->reconsidered |=
        changed && process->refreshes && process->refreshes == search->refreshes;
    search->live = search->live || (afresh && is_piped(search, module));

    process->reported = false;
    process->refreshes = search->refreshes;
    process->jitdump = facts->jitdump;
    process->region_count = facts->regions.count;
    process->end_time = facts->end_time;
}

struct jit_chosen_files jit_search_chosen(struct jit_search *search, module_id module) {
    if (!is_current(search, module)) {
        module_id line[JIT_MAX_ANCESTORS];
        size_t count = 0;
        for (module_id next = module; next && count < LENGTH(line);
             next = jit_search_parent(search, next))
            line[count++] = next;
        while (count--) // ancestors first, as a guess goes by their maps
            if (!is_current(search, line[count]))
                decide(search, line[count]);
    }
    return process_of(search, module)->verdicts.chosen;
}

static void add_attempt(struct trace *trace, module_id module, const struct jit_file *file,
                        enum reason outcome, const char *detail) {
    struct attempt attempt = {trace_add_text(trace, file->path), outcome,
                              trace_add_text(trace, detail)};
    trace_add_attempt(trace, module, attempt);
}

static void add_attempts(struct trace *trace, module_id module, const struct verdicts *verdicts) {
    for (size_t format = 0; format < JIT_FORMAT_COUNT; format++) {
        ARRAY_EACH(candidate, &verdicts->choices[format].candidates) {
            const struct jit_file *file = candidate->file;
            const struct choice *choice = &verdicts->choices[format];
            // Where the input happens to lie must not change the stream, unless it helped.
            if (file->outcome == REASON_ABSENT &&
                choice->places.items[candidate - choice->candidates.items].origin ==
                    JIT_FROM_BESIDE)
                continue;
            // trace-python is loaded into programs that are not Python, too.
            if (file->outcome == REASON_ABSENT && format == JIT_PYTHON_LOG)
                continue;
            if (candidate->objection)
                add_attempt(trace, module, file, REASON_OTHER_PROCESS, candidate->objection);
            else
                add_attempt(trace, module, file, file->outcome, file->detail);
        }
    }
    ARRAY_EACH(match, &verdicts->guess.matches) {
        if (verdicts->guess.matches.count == 1)
            add_attempt(trace, module, *match, REASON_FOUND,
                        "it has another pid, but no other map has the process's addresses");
        else
            add_attempt(trace, module, *match, REASON_OTHER_PROCESS,
                        "it has the process's addresses, but so has another map");
    }
}

void jit_search_report(struct jit_search *search, module_id module) {
    struct jit_chosen_files chosen = jit_search_chosen(search, module);
    struct process *process = process_of(search, module);
    if (process->reported)
        return;
    process->reported = true;
    add_attempts(search->trace, module, &process->verdicts);
    struct module *known = trace_module(search->trace, module);
    const struct jit_file *best = chosen.dump ?: chosen.log ?: chosen.map;
    if (!best)
        return;
    known->trust = TRUST_PATH;
    known->part_file[PART_SYMBOLS] = trace_add_text(search->trace, best->path);
    if (chosen.dump)
        known->part_file[PART_CODE] = known->part_file[PART_SYMBOLS];
    if (chosen.dump && chosen.dump->dump->lines.count)
        known->part_file[PART_LINES] = known->part_file[PART_SYMBOLS];
    else if (chosen.log)
        known->part_file[PART_LINES] = trace_add_text(search->trace, chosen.log->path);
}

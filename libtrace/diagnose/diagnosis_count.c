#include "libtrace/diagnose/diagnosis_count.h"

#include "libtrace/analyze/pool_stack.h"
#include "libtrace/base/nanoseconds.h"
#include "libtrace/diagnose/interpreters.h"
#include "libtrace/diagnose/provenance.h"
#include "libtrace/diagnose/runtime.h"

// __libc_start_call_main, __libc_start_main and _start.
enum { START_UP_FRAMES = 3 };

enum position { AT_LEAF, AT_CALLER, AT_START_UP };

ASSERT_NO_PADDING
struct part_key {
    enum reason reason;
    module_id module;
    string_id function;
};
END_NO_PADDING

// A finding's share of one module, and for a cut stack of one function in it.
struct part {
    struct part_key key;
    struct diagnosis_finding *finding;
    thread_id thread;
    struct tally tally;
};

struct module_count {
    uint32_t row; // in diagnosis->modules, + 1
    bool is_c_library;
    struct tally tally;
};

// All are numbered in the order of the samples.
struct counter {
    struct map runtime_memo;
    struct interpreter_reader interpreters;
    struct diagnosis *diagnosis;
    const struct trace *trace;
    struct interner part_keys, finding_keys, cause_keys;
    ARRAY(struct part) parts;
    ARRAY(uint32_t) part_by_location; // index + 1
    ARRAY(struct module_count) by_module;
    ARRAY(module_id) modules;
    struct map module_rows;
    const struct profile_row *row;
    thread_id thread;
};

bool reason_cuts_stack(enum reason reason) {
    return reason == REASON_BAD_ADDRESS ||
           (reason_info(reason)->family == FAMILY_STACK_END && reason != REASON_ROOT);
}

bool reason_lacks_python_line(enum reason reason) {
    return reason == REASON_PYTHON_NO_SNAPSHOT || reason == REASON_PYTHON_LINE_UNDECIDED ||
           reason == REASON_PYTHON_BUILD_UNSUPPORTED || reason == REASON_PYTHON_LOG_MISSING;
}

// How many of a stack's locations there are up to the outermost that is in a module.
static size_t stack_depth_in_code(const struct trace *trace, struct stack stack) {
    while (stack.depth && !trace_location(trace, stack.locations[stack.depth - 1])->facts.module)
        stack.depth--;
    return stack.depth;
}

// A row's locations must come leaf first.
static void tally_row(struct tally *tally, const struct profile_row *row, enum position position) {
    if (tally->last_row != row)
        tally->samples += row->samples;
    tally->last_row = row;
    if (position == AT_START_UP || tally->last_counted_row == row)
        return;
    tally->last_counted_row = row;
    *(position == AT_LEAF ? &tally->leaf_samples : &tally->caller_samples) += row->samples;
}

ASSERT_NO_PADDING
struct finding_key {
    enum reason reason;
    uint32_t remedy; // tells apart the causes that have one reason
    string_id path;
};
END_NO_PADDING

static struct finding_key finding_key_of(struct counter *counter, struct part_key part) {
    const struct trace *trace = counter->trace;
    const struct module *module = trace_module(trace, part.module);
    struct finding_key key = {.reason = part.reason};
    switch (part.reason) {
    case REASON_SNAPSHOT_TOO_SMALL:
    case REASON_SNAPSHOT_INCOMPLETE:
    case REASON_DEPTH_LIMIT:
    case REASON_OTHER_STACK:
    case REASON_REGISTERS_LATE:
    case REASON_KERNEL_SYMBOLS_MISSING:
    case REASON_NOT_SYMBOLIZED:
        return key;
    case REASON_FILE_MISSING:
        key.remedy = module->facts.kind == MODULE_VDSO;
        break;
    case REASON_STRIPPED:
    case REASON_NO_DEBUG_INFO:
        key.remedy = provenance_of(trace, module);
        break;
    default:
        break;
    }
    const struct runtime *runtime = counter->diagnosis->languages.items[part.module]
                                        ?: runtime_of_file(trace_text(trace, module->facts.path));
    // Each runtime has remedies of its own, but a distribution packages them all alike.
    if (key.remedy == PROVENANCE_OWN && runtime && part.reason != REASON_FILE_MISSING)
        key.remedy = PROVENANCE_COUNT + runtime_number(runtime);
    if (module->facts.kind == MODULE_JIT)
        key.remedy = PROVENANCE_COUNT +
                     runtime_number(runtime_of(trace, part.module, &counter->runtime_memo).runtime);
    else
        key.path = module->facts.path;
    return key;
}

static struct diagnosis_finding *finding_for(struct counter *counter, struct finding_key key) {
    struct diagnosis *diagnosis = counter->diagnosis;
    struct diagnosis_finding **finding =
        array_at(&diagnosis->findings, interner_add(&counter->finding_keys, &key, sizeof key) - 1);
    if (!*finding) {
        key.path = 0;
        *finding = NEW(struct diagnosis_finding);
        (*finding)->reason = key.reason;
        (*finding)->cause = interner_add(&counter->cause_keys, &key, sizeof key) - 1;
        array_at(&diagnosis->causes, (*finding)->cause);
    }
    return *finding;
}

static uint32_t part_number(struct counter *counter, struct part_key key) {
    uint32_t number = interner_add(&counter->part_keys, &key, sizeof key);
    if (number > counter->parts.count)
        array_push(&counter->parts,
                   (struct part){.key = key,
                                 .finding = finding_for(counter, finding_key_of(counter, key)),
                                 .thread = counter->thread});
    return number;
}

static void count_part(struct counter *counter, uint32_t number, enum position position) {
    struct part *part = array_at(&counter->parts, number - 1);
    tally_row(&part->tally, counter->row, position);
    tally_row(&part->finding->tally, counter->row, position);
    tally_row(&counter->diagnosis->causes.items[part->finding->cause].tally, counter->row,
              position);
}

static struct module_count *module_count_for(struct counter *counter, module_id id) {
    struct module_count *count = array_at(&counter->by_module, id);
    if (count->row)
        return count;
    const struct module *module = trace_module(counter->trace, id);
    uint64_t *row =
        map_at(&counter->module_rows, map_key(module->facts.path, module_build_id(module)));
    if (!*row) {
        array_push(&counter->diagnosis->modules,
                   (struct diagnosis_module){.module = module, .id = id});
        *row = counter->diagnosis->modules.count;
    }
    count->row = (uint32_t)*row;
    count->is_c_library = is_c_library(trace_text(counter->trace, module->facts.path));
    array_push(&counter->modules, id);
    return count;
}

static void count_doubt(struct counter *counter, location_id id, enum reason reason,
                        enum position position) {
    const struct location *location = trace_location(counter->trace, id);
    struct part_key key = {reason, location->facts.module,
                           trace_outer_function(counter->trace, id)};
    count_part(counter, part_number(counter, key), position);
}

static void count_location(struct counter *counter, location_id id, enum position position) {
    const struct location *location = trace_location(counter->trace, id);
    module_id module = location->facts.module;
    struct module_count *count = module ? module_count_for(counter, module) : NULL;
    if (position == AT_START_UP && !(count && count->is_c_library))
        position = AT_CALLER;
    if (count) {
        tally_row(&count->tally, counter->row, position);
        tally_row(&counter->diagnosis->modules.items[count->row - 1].tally, counter->row, position);
    }
    const struct finding *found = &location->finding;
    enum reason reason = found->frames ? found->no_lines : found->no_name ?: REASON_NOT_SYMBOLIZED;
    if (found->ambiguity)
        count_doubt(counter, id, found->ambiguity, position);
    if (reason == found->ambiguity)
        return;
    // Junk at the end of a stack counts as the reason why it ends, or not at all.
    if (!reason || (reason == REASON_BAD_ADDRESS && position != AT_LEAF))
        return;
    uint32_t *number = array_at(&counter->part_by_location, id);
    if (!*number)
        *number = part_number(counter, (struct part_key){reason, module, 0});
    count_part(counter, *number, position);
}

static void count_end(struct counter *counter, struct stack stack, size_t depth_in_code) {
    struct part_key key = {.reason = trace_stack_end(counter->trace, counter->row->stack)};
    if (key.reason == REASON_ROOT) {
        counter->diagnosis->whole_stacks += counter->row->samples;
        return;
    }
    if (key.reason != REASON_NO_CALL_CHAINS && reason_cuts_stack(key.reason) && depth_in_code) {
        location_id last = stack.locations[depth_in_code - 1];
        key.module = trace_location(counter->trace, last)->facts.module;
        key.function = trace_outer_function(counter->trace, last);
    }
    if (key.reason)
        count_part(counter, part_number(counter, key), AT_CALLER);
}

static void count_row(struct counter *counter) {
    const struct profile_row *row = counter->row;
    struct stack stack =
        stack_without_state(counter->trace, trace_stack(counter->trace, row->stack));
    counter->diagnosis->samples += row->samples;
    if (!stack.depth) {
        count_part(counter, part_number(counter, (struct part_key){.reason = REASON_NO_ADDRESS}),
                   AT_LEAF);
        return;
    }
    if (trace_location(counter->trace, stack.locations[0])->finding.frames &&
        !reason_lacks_span_stack(stack.end))
        counter->diagnosis->attributed += row->samples;
    size_t in_code = stack_depth_in_code(counter->trace, stack);
    for (size_t i = 0; i < stack.depth; i++) {
        enum position outer = i + START_UP_FRAMES >= in_code ? AT_START_UP : AT_CALLER;
        count_location(counter, stack.locations[i], i ? outer : AT_LEAF);
        if (trace_location(counter->trace, stack.locations[i])->finding.skips_caller)
            count_doubt(counter, stack.locations[i], REASON_CALLER_MISSING, AT_CALLER);
    }
    count_end(counter, stack, in_code);
    struct part_key hidden = {REASON_INTERPRETED_FRAMES_MISSING,
                              interpreter_reader_read(&counter->interpreters, stack), 0};
    if (hidden.module)
        count_part(counter, part_number(counter, hidden), AT_CALLER);
}

static void offer_part(struct diagnosis_finding *finding, const struct part *part) {
    if (finding->part_count++ && part->tally.samples <= finding->hottest_samples)
        return;
    finding->hottest_samples = part->tally.samples;
    finding->module = part->key.module;
    finding->function = part->key.function;
    finding->thread = part->thread;
}

static void choose_hottest(struct counter *counter) {
    ARRAY_EACH(part, &counter->parts)
        offer_part(part->finding, part);
    ARRAY_EACH(id, &counter->modules) {
        const struct module_count *count = array_at(&counter->by_module, *id);
        struct diagnosis_module *row = &counter->diagnosis->modules.items[count->row - 1];
        if (count->tally.samples > row->hottest_samples)
            *row = (struct diagnosis_module){trace_module(counter->trace, *id), *id, row->tally,
                                             count->tally.samples};
    }
}

// For what is not counted stack by stack.
static void add_part(struct counter *counter, const struct part *part, string_id path) {
    struct diagnosis_finding *finding =
        finding_for(counter, (struct finding_key){.reason = part->key.reason, .path = path});
    finding->tally.samples += part->tally.samples;
    counter->diagnosis->causes.items[finding->cause].tally.samples += part->tally.samples;
    offer_part(finding, part);
}

static void count_python(struct counter *counter) {
    struct python_gaps *gaps = &counter->diagnosis->python;
    python_gaps_finish(gaps, counter->trace, &counter->diagnosis->profile);
    ARRAY_EACH(process, &gaps->processes) {
        if (process->event != counter->diagnosis->event || process->has_frames)
            continue;
        struct part part = {.key = {REASON_PYTHON_FRAMES_MISSING, process->interpreter, 0},
                            .thread = process->thread,
                            .tally.samples = process->samples};
        add_part(counter, &part, trace_module(counter->trace, process->interpreter)->facts.path);
    }
}

// Joining helps only if some stack shows who calls a pool.
static void count_workers(struct counter *counter) {
    struct pool_reader reader = {.trace = counter->trace};
    AUTO_ARRAY ARRAY(struct part) workers = {0};
    bool has_caller = false;
    ARRAY_EACH(row, &counter->diagnosis->profile.rows) {
        if (row->event != counter->diagnosis->event)
            continue;
        struct pool_stack stack = pool_reader_read(&reader, row->stack);
        has_caller |= reader.hand_overs.count > 0;
        if (stack.part == POOL_WORKING)
            array_push(&workers, (struct part){.key = {REASON_WORKERS_APART, stack.runtime, 0},
                                               .tally.samples = row->samples});
    }
    for (size_t i = 0; has_caller && i < workers.count; i++)
        add_part(counter, &workers.items[i],
                 trace_module(counter->trace, workers.items[i].key.module)->facts.path);
    pool_reader_deinit(&reader);
}

static void count_recordings(struct counter *counter) {
    const struct trace *trace = counter->trace;
    for (recording_id id = 1; id < trace->recordings.count; id++) {
        const struct recording *recording = trace_recording(trace, id);
        struct part lost = {.key.reason = REASON_SAMPLES_LOST, .tally.samples = recording->lost};
        if (recording->damage)
            add_part(counter, &(struct part){.key.reason = REASON_TRUNCATED}, 0);
        if (recording->lost)
            add_part(counter, &lost, 0);
        if (recording->throttles)
            add_part(counter, &(struct part){.key.reason = REASON_THROTTLED}, 0);
    }
    if (trace_event(trace, counter->diagnosis->event)->flags & EVENT_EXCLUDES_KERNEL &&
        !event_is_of_spans(trace, counter->diagnosis->event))
        add_part(counter, &(struct part){.key.reason = REASON_KERNEL_EXCLUDED}, 0);
}

// A short run is mostly its start, which waits for the disk.
static void count_waiting(struct counter *counter) {
    struct diagnosis *diagnosis = counter->diagnosis;
    ARRAY_EACH(recording, &counter->trace->recordings) {
        diagnosis->lived += (*recording)->lived;
        diagnosis->waited +=
            (*recording)->lived > (*recording)->ran ? (*recording)->lived - (*recording)->ran : 0;
    }
    if (diagnosis->waited > diagnosis->lived / 2 && diagnosis->waited > SECOND / 2 &&
        !event_is_of_spans(counter->trace, diagnosis->event))
        add_part(counter, &(struct part){.key.reason = REASON_MOSTLY_WAITING}, 0);
}

// A language shows in the functions that its threads start with.
static void find_languages(struct diagnosis *diagnosis) {
    enum { OUTER_FRAMES = 12 };
    const struct trace *trace = diagnosis->trace;
    AUTO_FREE bool *is_seen = allocate_zeroed(trace->locations.count, sizeof(bool));
    array_at(&diagnosis->languages, trace->modules.count);
    ARRAY_EACH(row, &diagnosis->profile.rows) {
        struct stack stack = trace_stack(trace, row->stack);
        for (size_t i = stack.depth > OUTER_FRAMES ? stack.depth - OUTER_FRAMES : 0;
             i < stack.depth; i++) {
            location_id id = stack.locations[i];
            const struct runtime **language =
                &diagnosis->languages.items[trace_location(trace, id)->facts.module];
            if (!*language && !is_seen[id])
                *language = runtime_of_function(trace_text(trace, trace_outer_function(trace, id)));
            is_seen[id] = true;
        }
    }
}

void diagnosis_count(struct diagnosis *diagnosis) {
    struct counter counter = {
        .diagnosis = diagnosis, .trace = diagnosis->trace, .interpreters.trace = diagnosis->trace};
    find_languages(diagnosis);
    for (size_t i = 0; i < diagnosis->profile.rows.count; i++) {
        counter.row = &diagnosis->profile.rows.items[i];
        counter.thread = diagnosis->first_threads.items[i];
        if (counter.row->event == diagnosis->event)
            count_row(&counter);
    }
    choose_hottest(&counter);
    count_python(&counter);
    count_workers(&counter);
    count_recordings(&counter);
    count_waiting(&counter);
    interner_deinit(&counter.part_keys);
    interner_deinit(&counter.finding_keys);
    interner_deinit(&counter.cause_keys);
    array_deinit(&counter.parts);
    array_deinit(&counter.part_by_location);
    array_deinit(&counter.by_module);
    array_deinit(&counter.modules);
    map_deinit(&counter.module_rows);
    map_deinit(&counter.runtime_memo);
    interpreter_reader_deinit(&counter.interpreters);
}

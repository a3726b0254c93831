// Why stacks lack their outer callers.
#include "libtrace/diagnose/diagnosis_count.h"
#include "libtrace/diagnose/explain.h"
#include "libtrace/diagnose/figures.h"
#include "libtrace/diagnose/provenance.h"
#include "libtrace/model/span.h"

enum { LARGEST_SNAPSHOT = 65528 };

static const char *code_name(const struct subject *subject) {
    return subject->module->process ? "generated code" : subject->name;
}

static void say_where_walks_stop(struct subject *subject) {
    const struct diagnosis_finding *finding = subject->finding;
    if (!finding->module)
        return;
    if (finding->hottest_samples == finding->tally.samples) {
        say(subject->evidence, "The walks stop in");
    } else {
        say(subject->evidence, "%s", "");
        diagnosis_add_share(subject->evidence, finding->hottest_samples, finding->tally.samples);
        say(subject->evidence, "of these walks stop in");
    }
    const char *function = subject_text(subject, finding->function);
    if (*function)
        say(subject->evidence, "%.*s%s (%s).", LONGEST_FUNCTION, function,
            strlen(function) > LONGEST_FUNCTION ? "..." : "", code_name(subject));
    else if (subject->module->process)
        say(subject->evidence, "generated code that has no name.");
    else
        say(subject->evidence, "unnamed code of %s.", subject->name);
}

static bool recurs(struct stack stack) {
    for (size_t i = 0; i + 1 < stack.depth; i++)
        if (stack.locations[i] == stack.locations[stack.depth - 1])
            return true;
    return false;
}

// A cut walk got to its last call within one snapshot. If some whole stack has that call too, the
// rest fits in another, unless the call is recursive and so may stand at any depth.
static bool twice_would_do(const struct subject *subject) {
    const struct diagnosis *diagnosis = subject->diagnosis;
    AUTO_FREE bool *reaches_root = allocate_zeroed(subject->trace->locations.count, sizeof(bool));
    ARRAY_EACH(row, &diagnosis->profile.rows) {
        struct stack stack = trace_stack(subject->trace, row->stack);
        for (size_t i = 0; row->event == diagnosis->event && i < stack.depth; i++)
            reaches_root[stack.locations[i]] |= stack.end == REASON_ROOT;
    }
    uint64_t unbounded = 0;
    ARRAY_EACH(row, &diagnosis->profile.rows) {
        struct stack stack = trace_stack(subject->trace, row->stack);
        if (row->event == diagnosis->event && stack.end == REASON_SNAPSHOT_TOO_SMALL &&
            stack.depth && (!reaches_root[stack.locations[stack.depth - 1]] || recurs(stack)))
            unbounded += row->samples;
    }
    return unbounded <= subject->finding->tally.samples / 20;
}

// trace-record has the hook loaded into every process, whatever it runs.
static bool ran_under_trace_python(const struct subject *subject) {
    module_id jit = trace_thread(subject->trace, subject->finding->thread)->jit;
    return python_was_set_up(subject->trace, subject->recording, jit) &&
           python_file_is_loaded(subject->trace, jit, PYTHON_INTERPRETER);
}

static bool has_cut_wait(const struct subject *subject) {
    ARRAY_EACH(row, &subject->diagnosis->profile.rows) {
        struct stack stack = trace_stack(subject->trace, row->stack);
        if (row->event == subject->diagnosis->event && stack.end == REASON_SNAPSHOT_TOO_SMALL &&
            stack_without_state(subject->trace, stack).depth < stack.depth)
            return true;
    }
    return false;
}

// A wait has the stack of its context switch, whose copy may be smaller than a CPU sample's.
static uint32_t size_of_cut_copies(const struct subject *subject) {
    ARRAY_EACH(event, &subject->trace->events)
        if (event->flags & EVENT_MARKS_STOPS && event->snapshot_size && has_cut_wait(subject))
            return event->snapshot_size;
    return subject->event->snapshot_size;
}

static void explain_snapshot(struct subject *subject) {
    uint32_t size = size_of_cut_copies(subject);
    if (size)
        say(subject->title, "Stacks are deeper than the %u bytes that perf copied", size);
    if (size >= LARGEST_SNAPSHOT && ran_under_trace_python(subject)) {
        say(subject->remedy, "perf cannot copy more. These samples keep their inner frames. "
                             "Where nested imports are the cause, trace-filter --time can "
                             "leave out the program's start.");
        return;
    }
    if (size >= LARGEST_SNAPSHOT) {
        say(subject->remedy, "perf cannot copy more.");
        advise_frame_pointers(subject);
        return;
    }
    // Unless it is given a size, trace-record has a smaller one only for frequent events.
    AUTO_FREE char *given = perf_command_value(subject->command_line, "call-graph");
    bool needs_size = perf_command_is_own(subject->command_line) && !strchr(given ?: "", ',');
    bool bounded = !needs_size && size && size <= LARGEST_SNAPSHOT / 2 && twice_would_do(subject);
    AUTO_FREE char *option =
        allocate_format("--call-graph dwarf,%u", bounded ? 2 * size : LARGEST_SNAPSHOT);
    AUTO_FREE char *advice = allocate_format(
        bounded ? "Whole stacks through the same calls show that %s will do"
                : "Nothing shows how deep they go, so even %s, the most that perf allows, may not "
                  "do. Try it",
        option);
    advise(subject, advice,
           (struct perf_edit){.drop = "g call-graph",
                              .add = option,
                              .own = needs_size ? option : NULL,
                              .is_own_default = !needs_size});
}

static void explain_broken_chain(struct subject *subject) {
    subject->finding->title_of_many = "Frame-pointer walks break in # modules";
    if (subject->finding->module)
        say(subject->title, "Frame-pointer walks break in %s", code_name(subject));
    else
        say(subject->title, "Frame-pointer walks break outside any module");
    say(subject->evidence, "%s",
        subject->finding->reason == REASON_BAD_ADDRESS
            ? "What follows is not code: a function there keeps no frame pointer."
            : "That is not where a thread starts, so it probably keeps no frame pointer.");
    if (subject->module->process) {
        advise_frame_pointers(subject);
        return;
    }
    const char *build = subject->runtime->frame_pointers.advice;
    bool is_built_here = provenance_of(subject->trace, subject->module) == PROVENANCE_OWN &&
                         build && subject->runtime->debug_info;
    AUTO_FREE char *advice =
        is_built_here
            ? allocate_format("%s, or record with --call-graph dwarf", build)
            : allocate_format("Record with --call-graph dwarf, which needs no frame pointers");
    advise_snapshots(subject, advice);
}

static void explain_failed_unwinding(struct subject *subject) {
    const struct module *module = subject->module;
    subject->finding->title_of_many = "Stacks cannot be unwound through # modules";
    if (!subject->finding->module)
        return;
    say(subject->title, "Stacks cannot be unwound through %s", code_name(subject));
    if (module->process) {
        say(subject->evidence, "It has neither unwind info nor a frame pointer.");
        if (!subject->runtime || !advise_remedy(subject, subject->runtime->frame_pointers))
            say(subject->remedy,
                subject->runtime && subject->runtime->keeps_frame_pointers
                    ? "Nothing helps, because the runtime keeps frame pointers wherever it can."
                    : "Have the generator keep frame pointers, and write a map.");
    } else if (!module->part_file[PART_CODE]) {
        say(subject->evidence, "Unwinding needs its file, which is not at hand.");
        if (path_has_vanished(subject->path) && !module_trusted_build_id(module)) {
            say(subject->remedy, "The finding that it was not found says what to do.");
            return;
        }
        say(subject->remedy, "Pass %s with %s--sysroot DIR; there is no need to record again.",
            subject->name, module_trusted_build_id(module) ? "--symbol-path DIR or " : "");
    } else {
        say(subject->evidence, "%s",
            subject->finding->reason == REASON_BAD_ADDRESS
                ? "The caller that its unwind info leads to is not code."
                : "There is no usable unwind info for that code.");
        if (subject->runtime->keeps_frame_pointers)
            advise_frame_pointers(subject);
        else if (provenance_of(subject->trace, module) != PROVENANCE_OWN)
            say(subject->remedy, "%s",
                module->part_file[PART_LINES]
                    ? "Nothing helps, because its debug file has none either."
                    : "Its debug file may have some: pass that with --symbol-path DIR or --debuginfod URL.");
        else
            say(subject->remedy,
                "Build it with -fasynchronous-unwind-tables and give assembly .cfi "
                "directives, or pass its debug file with --symbol-path DIR.");
    }
}

// Text does not say how its stacks were walked.
static void explain_imported(struct subject *subject) {
    subject->finding->title_of_many = "Stacks end early in # modules";
    say(subject->title, "Stacks end early in %s", subject->name);
    say(subject->evidence, "That is not where a thread starts, and imported text tells no more.");
    say(subject->remedy, "Diagnose the perf.data that the text was made from.");
}

static void explain_chain_end(struct subject *subject) {
    subject->finding->title_of_many = "Stacks end in unnamed code of # modules, and may be cut";
    if (subject->finding->module)
        say(subject->title, "Stacks end in %s, and may be cut there", code_name(subject));
    say(subject->evidence, "Only a name could show that it is where the thread starts.");
    if (can_unwind(subject) && !subject->event->snapshot_size)
        advise_snapshots(subject, "Give that code names, or record again with --call-graph dwarf");
    else
        say(subject->remedy, "Give that code names; its own finding says how.");
}

static void explain_other_stack(struct subject *subject) {
    const char *function = subject_text(subject, subject->finding->function);
    if (!text_starts_with(function, "runtime.") && strcmp(function, "time.now") != 0) {
        say(subject->title, "Stacks end at a signal handler with a stack of its own");
    } else {
        say(subject->title, "Stacks end where Go's runtime changes stacks");
        subject->runtime = runtime_of_function("runtime.systemstack");
    }
    advise_frame_pointers(subject);
}

void explain_cut_stack(struct subject *subject) {
    say_where_walks_stop(subject);
    switch (subject->finding->reason) {
    case REASON_NO_CALL_CHAINS:
        say(subject->evidence, "Each sample has its own function, and no callers.");
        advise_snapshots(subject,
                         "Record with --call-graph dwarf, or -g if all code keeps frame pointers");
        break;
    case REASON_SNAPSHOT_TOO_SMALL:
        explain_snapshot(subject);
        break;
    case REASON_BAD_ADDRESS:
    case REASON_NO_UNWIND_INFO:
        if (subject->module->facts.kind == MODULE_IMPORTED)
            explain_imported(subject);
        else if (subject->event->snapshot_size)
            explain_failed_unwinding(subject);
        else
            explain_broken_chain(subject);
        break;
    case REASON_CHAIN_END:
        explain_chain_end(subject);
        break;
    case REASON_SNAPSHOT_INCOMPLETE:
        say(subject->title, "perf's copy of the stack ends early");
        say(subject->evidence, "%s.", reason_info(REASON_SNAPSHOT_INCOMPLETE)->sentence);
        say(subject->remedy, "A larger copy does not help.");
        advise_frame_pointers(subject);
        break;
    case REASON_OTHER_STACK:
        explain_other_stack(subject);
        break;
    case REASON_OTHER_ARCHITECTURE:
        subject->finding->title_of_many =
            "Stacks of this architecture are not unwound, in # modules";
        say(subject->title, "Stacks of this architecture are not unwound");
        say(subject->evidence, "%s.", reason_info(REASON_OTHER_ARCHITECTURE)->sentence);
        advise_frame_pointers(subject);
        break;
    case REASON_REGISTERS_LATE:
        say(subject->title, "Precise samples on a return have lost their callers");
        say(subject->evidence,
            "The CPU gave the registers from after the return. The build is not at fault.");
        break;
    case REASON_DEPTH_LIMIT:
        say(subject->title, "Stacks are deeper than a walk may go");
        if (subject->event->snapshot_size)
            say(subject->remedy, "Nothing helps, because no stack keeps more than %d frames.",
                MAX_STACK_DEPTH);
        else if (can_unwind(subject))
            advise(subject,
                   "Raise kernel.perf_event_max_stack as root, or record with a copy of the stack",
                   edit_to_snapshots(LARGEST_SNAPSHOT));
        else
            say(subject->remedy, "Raise kernel.perf_event_max_stack as root.");
        break;
    default:
        break;
    }
}

void explain_workers(struct subject *subject) {
    subject->finding->title_of_many = "The workers of # thread pools are not under their callers";
    say(subject->title, "A thread pool's workers are not under their callers");
    say(subject->evidence, "Their stacks start in %s, not in the code that gave them the work.",
        subject->name);
}

// Why generated code has no names or no lines.
#include "libtrace/diagnose/explain.h"

static void say_regions(struct subject *subject) {
    const struct jit_process *process = subject->module->process;
    size_t count = process->regions.count;
    say_process(subject, process->comm, process->pid);
    if (count)
        say(subject->evidence, "had %zu anonymous executable region%s,", count, plural(count));
    else
        say(subject->evidence, "ran code that its parent generated,");
    say(subject->evidence, "and no %s was found.", subject->path);
}

static void advise_generator(struct subject *subject, struct runtime_match match) {
    say(subject->evidence, "It had loaded %s, so the likely generator is %s.",
        text_base_name(match.file), match.runtime->name);
    struct runtime_match next =
        runtime_after(subject->trace, subject->finding->module, match.runtime);
    if (next.runtime)
        say(subject->evidence, "It may also be %s (%s).", next.runtime->name,
            text_base_name(next.file));
    advise(subject, match.runtime->map.advice, match.runtime->map.edit);
}

static void explain_anonymous(struct subject *subject, struct runtime_match match) {
    say_regions(subject);
    if (!match.runtime) {
        say(subject->evidence, "It had loaded no generator that tracesym knows.");
        say(subject->remedy, "Have the generator write /tmp/perf-PID.map (see trace-jit(7)), or "
                             "pass the directory of the one it wrote with --symbol-path DIR.");
    } else if (runtime_was_asked(subject->trace, subject->finding->module, match.runtime) &&
               !perf_command_is_own(subject->command_line)) {
        say(subject->evidence, "It was told to write one, which is gone or on another machine.");
        say(subject->remedy, "Pass the map's directory with --symbol-path DIR. Next time, run "
                             "trace-symbolize right after recording: its stream keeps the names.");
        if (match.runtime->map.edit.otherwise)
            say(subject->remedy, "%s", match.runtime->map.edit.otherwise);
    } else {
        advise_generator(subject, match);
    }
}

static void explain_gap(struct subject *subject, struct runtime_match match) {
    const struct jit_process *process = subject->module->process;
    string_id map = subject->module->part_file[PART_SYMBOLS];
    say(subject->title, "Generated code that its map does not list");
    say_process(subject, process->comm, process->pid);
    say(subject->evidence, "ran addresses that are not in %s.",
        map ? subject_text(subject, map) : "the map that it inherited");
    if (match.runtime && match.runtime->gap)
        say(subject->remedy, "%s", match.runtime->gap);
    else if (match.runtime && match.runtime->map.edit.environment)
        advise_generator(subject, match);
}

// Most often the process wrote no map, and an earlier one with its pid did.
static void explain_stale(struct subject *subject, struct runtime_match match) {
    const struct jit_process *process = subject->module->process;
    const struct attempt *stale = attempt_with(subject, REASON_OTHER_PROCESS);
    say(subject->title, "The map of generated code is another process's");
    say_process(subject, process->comm, process->pid);
    if (stale)
        say(subject->evidence, "cannot have written %s: %s.", subject_text(subject, stale->place),
            subject_text(subject, stale->detail));
    else
        say(subject->evidence, "shares its map with a program that ran before or after an exec.");
    if (stale && match.runtime && !process->jitdump &&
        !runtime_was_asked(subject->trace, subject->finding->module, match.runtime))
        advise_generator(subject, match);
}

static void explain_no_lines(struct subject *subject, struct runtime_match match) {
    const struct jit_process *process = subject->module->process;
    say(subject->title, "Generated code has names, but no lines");
    say_process(subject, process->comm, process->pid);
    say(subject->evidence, "listed none for it.");
    if (process->jitdump && !(match.runtime && match.runtime->lines.edit.environment))
        say(subject->remedy, "Nothing helps, because its jitdump has no lines for this code.");
    else if (!match.runtime || !advise_remedy(subject, match.runtime->lines))
        say(subject->remedy,
            "Have the generator write a jitdump with lines, if it can; see trace-jit(7).");
}

static void explain_unusable_map(struct subject *subject, const char *title) {
    const struct jit_process *process = subject->module->process;
    if (title)
        say(subject->title, "%s", title);
    say_process(subject, process->comm, process->pid);
    if (process->jitdump)
        say(subject->evidence, "wrote %s.", subject_text(subject, process->jitdump));
    else
        say(subject->evidence, "ran generated code.");
    say_failed_attempts(subject);
}

static const char *title_for(enum reason reason) {
    switch (reason) {
    case REASON_JIT_MAP_AMBIGUOUS:
        return "Several maps of generated code fit the process";
    case REASON_JIT_TIME_UNKNOWN:
        return "Generated code was replaced at unknown times";
    case REASON_FILE_MISSING:
        return "The jitdump was not found";
    case REASON_FILE_UNREADABLE:
        return "The map of generated code cannot be read";
    case REASON_FILE_DAMAGED:
        return "The map of generated code is damaged";
    default:
        return NULL;
    }
}

void explain_generated_code(struct subject *subject) {
    enum reason reason = subject->finding->reason;
    struct runtime_match match = runtime_of(subject->trace, subject->finding->module, NULL);
    if (reason == REASON_ANONYMOUS_CODE)
        explain_anonymous(subject, match);
    else if (reason == REASON_JIT_MAP_GAP)
        explain_gap(subject, match);
    else if (reason == REASON_JIT_MAP_STALE)
        explain_stale(subject, match);
    else if (reason == REASON_JIT_NO_LINES)
        explain_no_lines(subject, match);
    else
        explain_unusable_map(subject, title_for(reason));
    if (reason == REASON_JIT_TIME_UNKNOWN)
        advise(
            subject, "Record again with -k mono, the jitdump's clock",
            (struct perf_edit){
                .drop = "k clockid",
                .add = "-k mono",
                .is_own_default = true,
                .otherwise =
                    "Nothing helps, because the jitdump goes by another clock than CLOCK_MONOTONIC."});
    if (reason == REASON_FILE_MISSING)
        say(subject->remedy, "Pass its directory with --symbol-path DIR.");
    say_other_processes(subject);
}

void explain_interpreter(struct subject *subject) {
    const struct thread *thread = trace_thread(subject->trace, subject->finding->thread);
    subject->finding->title_of_many = "# interpreters hide the functions that they run";
    say(subject->title, "The interpreter of %s hides the functions that it runs",
        subject->runtime->name);
    say_process(subject, thread->comm, thread->pid);
    say(subject->evidence, "shows the interpreter's frames in their place.");
    advise_remedy(subject, subject->runtime->interpreted);
}

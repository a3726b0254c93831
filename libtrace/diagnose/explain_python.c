// Why Python has no frames, or no lines.
#include <ctype.h>

#include "libtrace/diagnose/explain.h"

enum { PYTHON_SNAPSHOT_SIZE = 16384, FIRST_SERVED_MINOR = 6 };

struct python_version {
    unsigned long major, minor; // 0 and 0 if the path does not tell
};

// As in "bin/python3.11", "libpython3.6m.so.1.0" and "Python-3.8.10/python".
static struct python_version version_in(const char *path) {
    struct python_version version = {0};
    for (const char *at = path; (at = strcasestr(at, "python"));) {
        at += strlen("python");
        at += *at == '-';
        if ((*at == '2' || *at == '3') && at[1] == '.' && isdigit((unsigned char)at[2]))
            version = (struct python_version){strtoul(at, NULL, 10), strtoul(at + 2, NULL, 10)};
    }
    return version;
}

// A virtualenv's copy is a bare "python", but its extension modules are in "lib/python3.11".
static struct python_version python_version(const struct subject *subject) {
    struct python_version version = version_in(subject->path);
    ARRAY_EACH(row, &subject->diagnosis->modules) {
        const char *path = subject_text(subject, row->module->facts.path);
        if (!version.major && strstr(path, "/lib-dynload/"))
            version = version_in(path);
    }
    return version;
}

void explain_python(struct subject *subject) {
    const struct thread *thread = trace_thread(subject->trace, subject->finding->thread);
    struct python_version version = python_version(subject);
    subject->finding->title_of_many = "# interpreters show no Python functions";
    say(subject->title, "Python functions are missing from the stacks");
    say_process(subject, thread->comm, thread->pid);
    say(subject->evidence, "is CPython");
    if (version.major)
        say(subject->evidence, "%lu.%lu", version.major, version.minor);
    buffer_add_text(subject->evidence, ", of which perf sees only the C functions.");
    say_other_processes(subject);
    if (version.major == 2 || (version.major && version.minor < FIRST_SERVED_MINOR)) {
        say(subject->remedy, "trace-python needs 3.6 or later. For this version, use py-spy.");
        return;
    }
    if (perf_command_attaches(subject->command_line)) {
        say(subject->remedy,
            "Start it as trace-record COMMAND, or as trace-python COMMAND to record it later. Without a "
            "restart, py-spy reads its Python stacks, and the trace commands read py-spy's output:");
        buffer_format(&subject->finding->command,
                      "py-spy record -p %d -d 10 -f raw -o python.folded", thread->pid);
        return;
    }
    struct perf_edit edit = subject->event->snapshot_size < PYTHON_SNAPSHOT_SIZE
                                ? edit_to_snapshots(PYTHON_SNAPSHOT_SIZE)
                                : (struct perf_edit){.is_own_default = true};
    edit.wrapper = "trace-python";
    edit.otherwise =
        "trace-python did not reach it: it is static, or its launcher cleared LD_PRELOAD. Put trace-python "
        "right before python in the launcher, or use py-spy record -f raw, whose output the trace commands read.";
    advise(subject, "Run it under trace-python, and record again", edit);
    if (!*subject->command_line)
        say(subject->remedy, "trace-record COMMAND does that.");
}

void explain_python_lines(struct subject *subject) {
    const struct jit_process *process = subject->module->process;
    enum reason reason = subject->finding->reason;
    say(subject->title, "%s Python frames have no lines",
        reason == REASON_PYTHON_LINE_UNDECIDED ? "Some" : "The");
    say(subject->evidence, "%s. One process is", reason_info(reason)->sentence);
    say_process(subject, process->comm, process->pid);
    buffer_add_text(subject->evidence, ".");
    say_other_processes(subject);
    if (reason == REASON_PYTHON_NO_SNAPSHOT)
        advise(subject, "Record again with --call-graph dwarf,32768",
               edit_to_snapshots(PYTHON_SNAPSHOT_SIZE));
    else if (reason == REASON_PYTHON_LOG_MISSING)
        say(subject->remedy,
            "Copy /tmp/tracesym-%d.log from the recorded machine, and pass its directory with "
            "--symbol-path DIR.",
            process->pid);
}

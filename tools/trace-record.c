#include <errno.h>
#include <fnmatch.h>

#include "tools/cli/output.h"
#include "tools/cli/overwrite.h"
#include "tools/record/processes.h"
#include "tools/record/supervisor.h"

static double parse_duration(const char *text) {
    static const double longest = 1e9;
    char *end;
    double seconds = text ? strtod(text, &end) : 0;
    if (text && (*end || !(seconds > 0 && seconds < longest)))
        fail_usage("--duration takes a number of seconds, not '%s'", text);
    return seconds;
}

static void check_pids(const char *list) {
    if (list && fnmatch("[1-9]*([0-9])*(,[1-9]*([0-9]))", list, FNM_EXTMATCH) != 0)
        fail_usage("-p takes process IDs with commas between them, not '%s'", list);
    for (char *rest = (char *)list; rest && *rest; rest += *rest == ',') {
        long pid = strtol(rest, &rest, 10);
        errno = ESRCH;
        if (pid == (pid_t)pid && kill((pid_t)pid, 0) == 0)
            continue;
        if (errno == EPERM)
            fail("process %ld is another user's; run trace-record as that user, or as root", pid);
        fail("there is no process %ld", pid);
    }
}

// perf follows only the children that are born while it records.
static void note_children(const char *list) {
    AUTO_ARRAY struct buffer children = {0};
    if (list)
        processes_add_children(&children, list);
    if (children.count)
        note("child processes that already run are left out; to record them too: -p %s%s", list,
             buffer_text(&children));
}

static void check_perf_data(struct tool *tool, const char *path) {
    if (!path)
        return;
    if (strcmp(path, "-") == 0 || strcmp(path, tool->output_path) == 0)
        fail_usage("--perf-data takes a file of its own");
    array_push(&tool->paths, tool->output_path);
    overwrite_check(path, &tool->paths, &tool->options.search, false);
    tool->paths.items[tool->paths.count - 1] = path;
}

static int print_command(struct tool *tool, struct plan *plan, const struct settings *settings) {
    AUTO_ARRAY struct buffer line = {0};
    command_line_add_pipe(&line, tool, plan, settings);
    puts(buffer_text(&line));
    output_commit(stdout);
    return EXIT_DONE;
}

int main(int argc, char **argv) {
    struct inherited_signals inherited = inherited_signals_get();
    signal(SIGCHLD, SIG_DFL);
    // The converter, which is another process, frees what this holds.
    static struct tool tool = {.output_path = DEFAULT_STREAM};
    static struct request request;
    const struct option_row options[] = {
        {"wall", OPTION_FLAG, &request.wall, NULL, "record waiting time too", 0},
        {"pid", OPTION_TEXT, &request.pids, "PID", "record this running process", 'p'},
        {"duration", OPTION_TEXT, &request.duration, "SECONDS", "stop recording after this time",
         0},
        {"freq", OPTION_NUMBER, &request.frequency, "N", "take N samples in a second", 'F'},
        {"event", OPTION_LIST, &request.events, "NAME", "sample this event, not cpu-clock", 'e'},
        {"call-graph", OPTION_TEXT, &request.call_graph, "dwarf|fp",
         "copy the stack, or follow frame pointers", 0},
        {"perf-option", OPTION_LIST, &request.perf_options, "OPTION",
         "pass this word on to perf record", 0},
        {"perf-data", OPTION_TEXT, &request.perf_data, "FILE", "keep perf's recording too", 0},
        {"label", OPTION_LIST, &tool.options.labels, "KEY=VALUE", "tag every sample", 0},
        {"dry-run", OPTION_FLAG, &request.dry_run, NULL, "only print perf's command", 0},
        {0}};
    const struct command command = {.name = "trace-record",
                                    .operands = "COMMAND [ARGUMENT...]",
                                    .summary =
                                        "Record a program with perf, and write " DEFAULT_STREAM
                                        " for the other commands.",
                                    .example = "trace-record python train.py",
                                    .options = options,
                                    .runs_a_command = true};
    tool_parse(&tool, &command, argc, argv);
    tool_check_labels(&tool.options.labels);
    request.program = argv + argc - tool.paths.count;
    if (!request.program[0] == !request.pids)
        fail_usage(request.pids ? "-p takes no command; --duration SECONDS sets the time"
                                : "no command to run, and no -p PID");
    double seconds = parse_duration(request.duration);
    check_pids(request.pids);
    note_children(request.pids);
    check_perf_data(&tool, request.perf_data);

    struct plan plan;
    struct settings settings;
    plan_init(&plan, &request);
    settings_init(&settings, request.program);
    int status = request.dry_run ? print_command(&tool, &plan, &settings)
                                 : supervise(&tool, &plan, &settings, &inherited, seconds);
    settings_deinit(&settings);
    plan_deinit(&plan);
    return status;
}

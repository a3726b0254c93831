#include "tools/record/converter.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tools/cli/output.h"
#include "tools/cli/overwrite.h"
#include "tools/record/channel.h"
#include "tools/record/leftovers.h"
#include "tools/record/processes.h"
#include "tools/record/summary.h"

// The first that was asked for.
enum { DIAGNOSED_EVENT = 1 };

static void on_process(void *leftovers, int32_t pid) {
    leftovers_add_process(leftovers, pid);
}

// It takes the place of perf's, which has come by the time of the first sample.
static void store_command_line(struct tool *tool, const char *command_line) {
    if (tool->trace->recordings.count > 1)
        trace_recording(tool->trace, 1)->command_line = trace_add_text(tool->trace, command_line);
}

static void open_tool(struct tool *tool, struct leftovers *leftovers) {
    overwrite_check(tool->output_path, &tool->paths, &tool->options.search, false);
    tool->paths.count = 0;
    array_push(&tool->paths, "-");
    struct listener *listener = &tool->options.search.listener;
    *listener = (struct listener){leftovers, .notice = listener->notice, .process = on_process};
    tool->options.writes_stream = tool->options.finds_gaps = tool->options.searches_again = true;
    tool->no_snapshots = tool->omits_notes = true;
    tool_open(tool);
}

static void say_who_runs_on(const struct leftovers *leftovers) {
    enum { MOST_LISTED = 16 };
    AUTO_ARRAY struct buffer list = {0};
    size_t count = 0;
    ARRAY_EACH(pid, &leftovers->pids)
        if (count < MOST_LISTED && process_is_running(*pid))
            buffer_format(&list, "%s%d", count++ ? "," : "", *pid);
    if (count)
        note("the command has left processes running; to record them: trace-record -p %s",
             buffer_text(&list));
}

static enum exit_status convert(struct tool *tool, const struct plan *plan,
                                const struct settings *settings, int ready, int program_end) {
    struct leftovers leftovers = {.settings = settings, .start = time(NULL)};
    AUTO_ARRAY struct buffer command_line = {0};
    command_line_add_request(&command_line, tool, plan);
    open_tool(tool, &leftovers);
    channel_put(ready, 0);
    tool_start_stream(tool);
    struct diagnosis diagnosis;
    diagnosis_init(&diagnosis, tool->trace);
    struct sample sample;
    bool has_sample = tool_next(tool, &sample);
    store_command_line(tool, buffer_text(&command_line));
    for (; has_sample; has_sample = tool_next(tool, &sample)) {
        tool_write_sample(tool, &sample, tool->chosen.suspended);
        if (sample.event)
            diagnosis_add(&diagnosis, &sample);
    }
    if (plan->request->duration && !plan->request->pids &&
        leftovers_are_yet_to_come(&leftovers, tool->trace)) {
        note(
            "the recording has ended; waiting for the command, as Java names its code only when it exits");
        channel_take(program_end, &(unsigned char){0});
        pipeline_name_locations(tool->pipeline);
    }
    stream_writer_finish(tool->stream);
    output_commit(tool->out);
    tool->out = NULL;
    diagnosis_finish(&diagnosis, tool->trace->events.count > DIAGNOSED_EVENT ? DIAGNOSED_EVENT : 0);
    if (!plan->request->duration && !plan->request->pids)
        say_who_runs_on(&leftovers);
    summary_say(&diagnosis, plan->request->wall, tool->output_path);
    diagnosis_deinit(&diagnosis);
    channel_take(program_end, &(unsigned char){0});
    leftovers_remove(&leftovers, tool->trace, plan->request->perf_data);
    leftovers_deinit(&leftovers);
    return tool_finish(tool);
}

struct converter converter_start(struct tool *tool, const struct plan *plan,
                                 const struct settings *settings) {
    struct channel recording = channel_create(), ready = channel_create(), end = channel_create();
    struct recording_window *window =
        mmap(NULL, sizeof *window, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (window == MAP_FAILED)
        out_of_memory();
    tool->options.window = window;
    pid_t pid = fork_or_fail();
    if (!pid) {
        dup2(recording.reader, STDIN_FILENO);
        close(recording.writer);
        close(end.writer);
        sigset_t cancel;
        sigemptyset(&cancel);
        sigaddset(&cancel, SIGPIPE);
        sigprocmask(SIG_UNBLOCK, &cancel, NULL);
        exit((int)convert(tool, plan, settings, ready.writer, end.reader));
    }
    close(recording.reader);
    close(ready.writer);
    close(end.reader);
    struct converter converter = {pid, 0, recording.writer, end.writer, window};
    if (!channel_take(ready.reader, &(unsigned char){0})) {
        converter_reap(&converter, true);
        leave(WEXITSTATUS(converter.status) == EXIT_USAGE ? EXIT_USAGE : EXIT_FAILED);
    }
    close(ready.reader);
    return converter;
}

void converter_reap(struct converter *converter, bool waits) {
    if (converter->pid &&
        TEMP_FAILURE_RETRY(waitpid(converter->pid, &converter->status, waits ? 0 : WNOHANG)))
        converter->pid = 0;
}

// Every command takes SIGPIPE that way.
void converter_cancel(struct converter *converter) {
    if (converter->pid)
        kill(converter->pid, SIGPIPE);
    converter_reap(converter, true);
}

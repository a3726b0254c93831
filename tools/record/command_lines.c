#include "tools/record/command_lines.h"

#include "libtrace/base/shell.h"

static void add_assignment(struct buffer *out, const char *assignment) {
    int length = (int)strcspn(assignment, "=") + 1;
    AUTO_ARRAY struct buffer value = {0};
    shell_add_word(&value, assignment + length);
    buffer_format(out, "%.*s%s ", length, assignment, buffer_text(&value));
}

static void add_option(struct buffer *out, void (*add)(struct buffer *, const char *),
                       const char *option, const char *value) {
    if (!value)
        return;
    AUTO_FREE char *joined = allocate_format("%s%s", option, value);
    bool is_joined = text_ends_with(option, "=");
    add(out, is_joined ? joined : option);
    if (!is_joined)
        add(out, value);
}

void command_line_add_pipe(struct buffer *out, const struct tool *tool, struct plan *plan,
                           const struct settings *settings) {
    const struct request *request = plan->request;
    ARRAY_EACH(assignment, &settings->assignments)
        add_assignment(out, *assignment);
    buffer_add_text(out, "perf record");
    AUTO_ARRAY struct text_list options = {0};
    plan_list_options(plan, &options);
    ARRAY_EACH(option, &options)
        shell_add_word(out, *option);
    add_option(out, shell_add_word, "-p", request->pids);
    if (request->program[0])
        buffer_add_text(out, settings->preloads_python ? " -- trace-python" : " --");
    else
        add_option(out, shell_add_word, "sleep", request->duration);
    for (char **word = request->program; *word; word++)
        shell_add_word(out, *word);
    if (request->perf_data)
        buffer_add_text(out, " |");
    add_option(out, shell_add_word, "tee", request->perf_data);
    buffer_add_text(out, " | trace-symbolize --no-snapshots");
    ARRAY_EACH(label, &tool->options.labels)
        add_option(out, shell_add_word, "--label", *label);
    add_option(out, shell_add_word, "-o", tool->output_path);
}

static void store_option(struct buffer *out, const char *option, const char *value) {
    add_option(out, shell_add_stored_word, option, value);
}

static void store_options(struct buffer *out, const char *option, const struct text_list *values) {
    ARRAY_EACH(value, values)
        store_option(out, option, *value);
}

void command_line_add_request(struct buffer *out, const struct tool *tool,
                              const struct plan *plan) {
    const struct request *request = plan->request;
    buffer_format(out, "trace-record%s -F %u", request->wall ? " --wall" : "",
                  plan_frequency(plan));
    store_options(out, "-e", &request->events);
    store_option(out, "--call-graph", request->call_graph);
    store_options(out, "--perf-option=", &request->perf_options);
    store_options(out, "--symbol-path=", &tool->options.search.symbol_paths);
    store_options(out, "--label=", &tool->options.labels);
    store_option(out, "--perf-data=", request->perf_data);
    store_option(out, "-o", strcmp(tool->output_path, DEFAULT_STREAM) ? tool->output_path : NULL);
    store_option(out, "-p", request->pids);
    store_option(out, "--duration=", request->duration);
    if (request->program[0])
        shell_add_stored_word(out, "--");
    for (char **word = request->program; *word; word++)
        shell_add_stored_word(out, *word);
}

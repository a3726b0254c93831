#include "formats/json/json_info.h"
#include "formats/json/json_samples.h"
#include "tools/cli/tool.h"

static void write_info(struct tool *tool) {
    tool->options.depth = LOOKUP_NONE;
    tool_open(tool);
    struct json_info info = {0};
    for (struct sample sample; tool_next(tool, &sample);)
        json_info_add(&info, &sample);
    json_info_write(&info, tool->trace, tool->out);
    json_info_deinit(&info);
}

static void write_samples(struct tool *tool) {
    tool->options.names_with_samples = tool->options.finds_gaps = tool->options.keeps_fields = true;
    tool_open(tool);
    struct json_samples *writer = json_samples_create(tool->trace, tool->out);
    for (struct sample sample; tool_next(tool, &sample);)
        json_samples_write(writer, &sample);
    json_samples_destroy(writer);
}

int main(int argc, char **argv) {
    struct tool tool = {.keeps_events_apart = true};
    bool info = false;
    const struct option_row options[] = {
        {"info", OPTION_FLAG, &info, NULL, "write one object about the whole input instead", 0},
        EVENT_OPTION(&tool),
        WEIGHT_OPTION(&tool),
        JOIN_WORKERS_OPTION(&tool),
        {0}};
    const struct command command = {
        .name = "trace-json",
        .operands = "[FILE...]",
        .summary = "Write one JSON object for each sample, one to a line, in order of time.",
        .example = "trace-json perf.data | jq -r '.stack[0].function' | sort | uniq -c",
        .options = options};
    tool_parse(&tool, &command, argc, argv);
    if (info)
        write_info(&tool);
    else
        write_samples(&tool);
    return (int)tool_finish(&tool);
}

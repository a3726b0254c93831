#include "tools/cli/tool.h"

int main(int argc, char **argv) {
    struct tool tool = {0};
    bool no_symbols = false;
    const struct option_row options[] = {
        {"no-symbols", OPTION_FLAG, &no_symbols, NULL, "only convert, for a later run to finish",
         0},
        {"label", OPTION_LIST, &tool.options.labels, "KEY=VALUE", "tag every sample", 0},
        NO_SNAPSHOTS_OPTION(&tool),
        {0}};
    const struct command command = {
        .name = "trace-symbolize",
        .operands = "[FILE...]",
        .summary = "Turn recordings into a trace stream with functions, lines and inlined calls.",
        .example =
            "trace-symbolize perf.data | trace-fold | flamegraph.pl --countname ns >flame.svg",
        .options = options};
    tool_parse(&tool, &command, argc, argv);
    tool_check_labels(&tool.options.labels);

    tool.options.writes_stream = tool.options.finds_gaps = true;
    tool.keeps_everything = !tool.no_snapshots;
    tool.options.searches_again = true;
    tool.options.depth = no_symbols ? LOOKUP_NONE : LOOKUP_LINES;
    tool_open(&tool);
    tool_start_stream(&tool);
    for (struct sample sample; tool_next(&tool, &sample);)
        tool_write_sample(&tool, &sample, tool.chosen.suspended);
    stream_writer_finish(tool.stream);
    return (int)tool_finish(&tool);
}

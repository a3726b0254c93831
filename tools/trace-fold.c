#include "formats/text/folded_writer.h"
#include "tools/cli/tool.h"

int main(int argc, char **argv) {
    struct tool tool = {0};
    struct fold_options folding = {0};
    struct view_options *view = &folding.view;
    bool mark_all = false;
    const struct option_row options[] = {
        {"pid", OPTION_FLAG, &folding.pid, NULL, "make the root frame COMM-PID", 0},
        {"tid", OPTION_FLAG, &folding.tid, NULL, "make the root frame COMM-PID/TID", 0},
        {"no-comm", OPTION_FLAG, &folding.no_comm, NULL, "leave that root frame out", 0},
        {"label", OPTION_LIST, &folding.labels, "KEY", "put KEY=VALUE before it", 0},
        {"kernel", OPTION_FLAG, &folding.mark_kernel, NULL, "mark kernel frames with _[k]", 0},
        {"jit", OPTION_FLAG, &folding.mark_jit, NULL, "mark generated code with _[j]", 0},
        {"all", OPTION_FLAG, &mark_all, NULL, "the same as --kernel --jit", 0},
        {"addrs", OPTION_FLAG, &view->addresses, NULL, "give unnamed frames their offsets", 0},
        {"why", OPTION_FLAG, &view->why, NULL, "give unnamed frames and cut stacks their reasons",
         0},
        {"lines", OPTION_FLAG, &view->lines, NULL, "give frames their files and lines", 0},
        NO_INLINE_OPTION(view),
        SPLIT_UNNAMED_OPTION(view),
        RAW_NAMES_OPTION(view),
        PYTHON_OPTION(view),
        JOIN_WORKERS_OPTION(&tool),
        NO_JOIN_WORKERS_OPTION(&tool),
        EVENT_OPTION(&tool),
        WEIGHT_OPTION(&tool),
        {"event-filter", OPTION_LIST, &tool.events.names, "NAME", "the same as --event", 0},
        {"samples", OPTION_FLAG, &folding.samples, NULL, "count samples, not periods", 0},
        {"reverse", OPTION_FLAG, &folding.reverse, NULL, "put the leaf first", 0},
        {0}};
    const struct command command = {
        .name = "trace-fold",
        .operands = "[FILE...]",
        .summary = "Write folded stacks, one line for each distinct stack, for flame graphs.",
        .example = "trace-fold perf.data | flamegraph.pl --countname ns >flame.svg",
        .options = options};
    tool_parse(&tool, &command, argc, argv);
    folding.mark_kernel |= mark_all;
    folding.mark_jit |= mark_all;
    if (view->no_inline && !view->lines)
        tool.options.depth = LOOKUP_NAMES;

    tool.view = view;
    tool_open(&tool);
    struct fold fold;
    fold_init(&fold, tool.trace, folding);
    for (struct sample sample; tool_next(&tool, &sample);)
        fold_add(&fold, &sample);
    fold_finish(&fold, tool_choose_event(&tool));
    folded_write(&fold, tool.out);
    fold_deinit(&fold);
    return (int)tool_finish(&tool);
}

#include "formats/report/report_writer.h"
#include "tools/cli/tool.h"

static const double UNSET = -1, TREE_THRESHOLD = 1;
static const unsigned BY_UNSET = ~0U;

static void settle_options(struct report_options *options) {
    if (options->by == BY_UNSET)
        options->by = options->label ? BY_LABEL : BY_FUNCTION;
    if (options->label && options->by != BY_LABEL)
        fail_usage("--label goes with --by label; trace-filter --label picks samples");
    if (!options->label)
        options->label = "host";
    if (options->callers.text && options->callees.text)
        fail_usage("--callers and --callees exclude each other");
    if (options->by > BY_LINE && (options->tree || report_pattern(options)->text))
        fail_usage("--tree, --callers and --callees go by function, module, file or line");
    options->view.is_flat = !options->tree && !report_pattern(options)->text;
    if (options->threshold < 0)
        options->threshold = options->tree ? TREE_THRESHOLD : 0;
}

static enum lookup_depth depth_for(const struct report_options *options) {
    if (options->by > BY_LINE)
        return LOOKUP_NONE;
    bool has_pattern = report_pattern(options)->text;
    bool needs_inlines =
        !options->view.no_inline && (options->by != BY_MODULE || has_pattern || options->tree);
    return options->by >= BY_FILE || needs_inlines ? LOOKUP_LINES : LOOKUP_NAMES;
}

int main(int argc, char **argv) {
    struct tool tool = {0};
    struct report_options reporting = {.by = BY_UNSET, .threshold = UNSET};
    unsigned format = REPORT_TEXT;
    const struct option_row options[] = {
        {"by", OPTION_CHOICE, &reporting.by, "function|module|file|line|thread|process|cpu|label",
         "what a row is", 0},
        {"label", OPTION_TEXT, &reporting.label, "KEY", "make a row of each value of this label",
         0},
        {"callers", OPTION_PATTERN, &reporting.callers, "REGEX",
         "show where these functions are called from", 0},
        {"callees", OPTION_PATTERN, &reporting.callees, "REGEX", "show what these functions call",
         0},
        {"tree", OPTION_FLAG, &reporting.tree, NULL, "show the call tree", 0},
        {"threshold", OPTION_PERCENT, &reporting.threshold, "PERCENT",
         "leave out smaller totals (default: 0, in a tree 1)", 0},
        {"top", OPTION_NUMBER, &reporting.top, "N", "show only the first N rows", 0},
        {"sort", OPTION_CHOICE, &reporting.order, "self|total", "what orders the table", 0},
        {"format", OPTION_CHOICE, &format, "text|tsv|json", "what to write", 0},
        NO_INLINE_OPTION(&reporting.view),
        RAW_NAMES_OPTION(&reporting.view),
        PYTHON_OPTION(&reporting.view),
        JOIN_WORKERS_OPTION(&tool),
        NO_JOIN_WORKERS_OPTION(&tool),
        EVENT_OPTION(&tool),
        {0}};
    const struct command command = {
        .name = "trace-report",
        .operands = "[FILE...]",
        .summary = "Print the hotspots, the callers or callees of a function, or the call tree.",
        .example = "trace-report --top 20 perf.data",
        .options = options};
    tool_parse(&tool, &command, argc, argv);
    settle_options(&reporting);
    tool.options.depth = depth_for(&reporting);
    tool.options.names_threads = reporting.by == BY_THREAD;

    tool.view = &reporting.view;
    tool_open(&tool);
    struct report report;
    report_init(&report, tool.trace, &reporting);
    for (struct sample sample; tool_next(&tool, &sample);)
        report_add(&report, &sample);
    report_finish(&report, tool_choose_event(&tool));
    const char *pattern = report_pattern(&reporting)->text;
    if (pattern && !report.matched.samples)
        fail("no sampled function matches '%s'; trace-report lists them", pattern);
    report_write(&report, format, tool.out);
    report_deinit(&report);
    return (int)tool_finish(&tool);
}

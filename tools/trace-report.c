#include "formats/report/event_table_writer.h"
#include "formats/report/longest_writer.h"
#include "formats/report/report_writer.h"
#include "tools/cli/tool.h"

static const double UNSET = -1, TREE_THRESHOLD = 1;
static const unsigned NOT_GIVEN = ~0U;

static void settle_options(struct report_options *options, const char *field) {
    if (options->by == NOT_GIVEN)
        options->by = field ? BY_FIELD : options->label ? BY_LABEL : BY_FUNCTION;
    if ((options->by == BY_FIELD) != (field && *field))
        fail_usage("--field NAME goes with --by field; trace-filter --field picks samples");
    if (options->label && options->by != BY_LABEL)
        fail_usage("--label goes with --by label; trace-filter --label picks samples");
    if (!options->label)
        options->label = field ?: "host";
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

static void open_for_table(struct tool *tool, struct report_options *options) {
    settle_options(options, tool->options.field);
    options->weight = tool->options.weight;
    tool->options.depth = depth_for(options);
    tool->options.names_threads = options->by == BY_THREAD;
    tool_open(tool);
}

static void write_all_events(struct tool *tool, struct report_options *options,
                             enum report_format format) {
    if (options->tree || report_pattern(options)->text)
        fail_usage("--all-events makes a flat table, without --tree, --callers or --callees");
    tool->keeps_events_apart = true;
    open_for_table(tool, options);
    struct event_table table;
    event_table_init(&table, tool->trace, options);
    for (struct sample sample; tool_next(tool, &sample);)
        event_table_add(&table, &sample);
    event_table_finish(&table);
    event_table_write(&table, format, tool->out);
    event_table_deinit(&table);
}

enum { NOTABLE_PERCENT = 1 };

static void write_table(struct tool *tool, struct report_options *options,
                        enum report_format format) {
    open_for_table(tool, options);
    struct report report;
    report_init(&report, tool->trace, options);
    for (struct sample sample; tool_next(tool, &sample);)
        report_add(&report, &sample);
    report_finish(&report, tool_choose_event(tool));
    const char *pattern = report_pattern(options)->text;
    if (pattern && !report.matched.samples)
        fail("no sampled function matches '%s'; trace-report lists them", pattern);
    double hidden = report_percent(&report, report.hidden);
    if (!pattern && hidden >= NOTABLE_PERCENT)
        note("the row [unknown] is the %.1f%% that has no Python frame to show; --python mixed "
             "shows what ran",
             hidden);
    report_write(&report, format, tool->out);
    report_deinit(&report);
}

static void check_longest_stands_alone(const struct tool *tool,
                                       const struct report_options *options) {
    if (options->by != NOT_GIVEN || options->label || options->tree ||
        report_pattern(options)->text || options->top || options->threshold >= 0 ||
        tool->options.field || tool->options.weight)
        fail_usage("--longest makes a list of its own, without the options of the table");
    ARRAY_EACH(name, &tool->events.names)
        if (strcmp(*name, WAIT_EVENT) != 0 && strcmp(*name, WALL_EVENT) != 0)
            fail_usage("--longest lists waits, not %s", *name);
}

// It needs the other events too, for what ended each wait.
static void write_longest(struct tool *tool, struct report_options *options, unsigned most,
                          enum report_format format) {
    check_longest_stands_alone(tool, options);
    tool->events.names.count = 0;
    tool->options.spans = SPANS_AS_WAIT;
    tool->options.keeps_fields = options->view.lines = true;
    tool_open(tool);
    struct longest longest = {.trace = tool->trace, .most = most};
    for (struct sample sample; tool_next(tool, &sample);)
        longest_add(&longest, &sample);
    if (!map_get(&tool->trace->event_by_name, trace_add_text(tool->trace, WAIT_EVENT)))
        fail("the input has no event 'wait'; %s", span_notes_why_absent(WAIT_EVENT));
    longest_finish(&longest);
    longest_write(&longest, options->view, format, tool->out);
    if (longest.summed)
        note("leaving out %.3f seconds of waits that perf record --off-cpu added up",
             (double)longest.summed / 1e9);
    else if (!longest.has_wakings)
        note("record with -e sched:sched_waking too, as root, to see what ended each wait");
    longest_deinit(&longest);
}

int main(int argc, char **argv) {
    struct tool tool = {0};
    struct report_options reporting = {.by = NOT_GIVEN, .order = ORDER_DEFAULT, .threshold = UNSET};
    unsigned format = REPORT_TEXT, longest = NOT_GIVEN;
    bool all_events = false;
    const struct option_row options[] = {
        {"by", OPTION_CHOICE, &reporting.by,
         "function|module|file|line|thread|process|cpu|label|field", "what a row is", 0},
        {"label", OPTION_TEXT, &reporting.label, "KEY", "make a row of each value of this label",
         0},
        {"field", OPTION_TEXT, &tool.options.field, "NAME",
         "make a row of each value of this field", 0},
        {"all-events", OPTION_FLAG, &all_events, NULL, "make a column of each event", 0},
        {"longest", OPTION_NUMBER, &longest, "N", "list the N longest waits instead", 0},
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
        SPLIT_UNNAMED_OPTION(&reporting.view),
        RAW_NAMES_OPTION(&reporting.view),
        PYTHON_OPTION(&reporting.view),
        JOIN_WORKERS_OPTION(&tool),
        NO_JOIN_WORKERS_OPTION(&tool),
        EVENT_OPTION(&tool),
        WEIGHT_OPTION(&tool),
        {0}};
    const struct command command = {
        .name = "trace-report",
        .operands = "[FILE...]",
        .summary = "Print the hotspots, the callers or callees of a function, or the call tree.",
        .example = "trace-report --top 20 perf.data",
        .options = options};
    tool_parse(&tool, &command, argc, argv);
    tool.view = &reporting.view;
    if (all_events && longest != NOT_GIVEN)
        fail_usage("--all-events and --longest exclude each other");
    if (all_events)
        write_all_events(&tool, &reporting, format);
    else if (longest == NOT_GIVEN)
        write_table(&tool, &reporting, format);
    else
        write_longest(&tool, &reporting, longest, format);
    return (int)tool_finish(&tool);
}

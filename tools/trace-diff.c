#include "formats/report/diff_writer.h"
#include "tools/cli/tool.h"

enum format { FORMAT_TEXT, FORMAT_FOLDED, FORMAT_JSON };
enum { TEXT_ROWS = 20 };
static const unsigned TOP_UNSET = ~0U;

struct comparison {
    struct report reports[SIDES];
    struct fold folds[SIDES];
    event_id events[SIDES];
};

static void read_sides(struct tool *tool, struct comparison *both, bool folded, bool normalize) {
    event_id summed[SIDES];
    for (enum side side = BEFORE; side < SIDES; side++) {
        tool->has_more_input = side == BEFORE;
        tool->summed = 0;
        pipeline_start(tool->pipeline, &tool->paths.items[side], 1);
        for (struct sample sample; tool_next(tool, &sample);) {
            report_add(&both->reports[side], &sample);
            if (folded)
                fold_add(&both->folds[side], &sample);
        }
        summed[side] = tool->summed;
    }
    for (enum side side = BEFORE; side < SIDES; side++)
        if (!both->reports[side].profile.rows.count ||
            !event_choice_includes(&tool->events, tool->trace, summed[side]))
            fail("%s: there are no samples %s", tool->paths.items[side],
                 tool->events.names.count ? "of that event; repeat --event to add another"
                                          : "to compare");
    if (!normalize)
        tool_check_units(tool, summed[BEFORE], summed[AFTER]);
    both->events[BEFORE] = profile_event(&both->reports[BEFORE].profile, tool_choose_event(tool));
    both->events[AFTER] = profile_event(&both->reports[AFTER].profile, both->events[BEFORE]);
    if (both->events[BEFORE] != both->events[AFTER] && !normalize)
        fail("%s has %s, but %s has %s; --normalize compares their shares%s",
             tool->paths.items[BEFORE], trace_event_name(tool->trace, both->events[BEFORE]),
             tool->paths.items[AFTER], trace_event_name(tool->trace, both->events[AFTER]),
             trace_event(tool->trace, both->events[BEFORE])->unit ==
                     trace_event(tool->trace, both->events[AFTER])->unit
                 ? ", and an --event for each takes them as one"
                 : "");
}

static bool fails_gate(const struct diff *diff, const struct trace *trace, double percent) {
    const struct diff_row *row = percent < 0 ? NULL : diff_regression(diff, percent);
    if (row)
        complain("%s grew by %.2f%% of the old total, which is over %g%%",
                 row == &diff->whole ? "the total" : trace_text(trace, row->name),
                 row->self.after - row->self.before, percent);
    return row;
}

int main(int argc, char **argv) {
    struct tool tool = {0};
    struct report_options reporting = {.by_name_alone = true, .view.no_places = true};
    unsigned format = FORMAT_TEXT, top = TOP_UNSET;
    bool normalize = false, no_comm = false;
    double fail_over = -1;
    const struct option_row options[] = {
        {"normalize", OPTION_FLAG, &normalize, NULL, "scale AFTER to the total of BEFORE", 0},
        {"fail-over", OPTION_PERCENT, &fail_over, "PERCENT",
         "exit 1 if anything grew by more of the old total", 0},
        {"top", OPTION_NUMBER, &top, "N", "show the N largest changes; 0 for all", 0},
        {"format", OPTION_CHOICE, &format, "text|folded|json", "what to write", 0},
        {"no-comm", OPTION_FLAG, &no_comm, NULL, "leave thread names out of folded stacks", 0},
        NO_INLINE_OPTION(&reporting.view),
        RAW_NAMES_OPTION(&reporting.view),
        PYTHON_OPTION(&reporting.view),
        JOIN_WORKERS_OPTION(&tool),
        NO_JOIN_WORKERS_OPTION(&tool),
        EVENT_OPTION(&tool),
        WEIGHT_OPTION(&tool),
        {0}};
    const struct command command = {
        .name = "trace-diff",
        .operands = "BEFORE AFTER",
        .summary = "Compare two profiles by function name.",
        .example = "trace-diff --format folded old.trace new.trace | flamegraph.pl >diff.svg",
        .options = options};
    tool_parse(&tool, &command, argc, argv);
    if (tool.paths.count != SIDES)
        fail_usage("it takes two inputs, BEFORE and AFTER");
    reporting.view.is_flat = format != FORMAT_FOLDED;
    if (reporting.view.no_inline)
        tool.options.depth = LOOKUP_NAMES;

    tool.view = &reporting.view;
    tool_open(&tool);
    struct comparison both;
    for (enum side side = BEFORE; side < SIDES; side++) {
        report_init(&both.reports[side], tool.trace, &reporting);
        fold_init(&both.folds[side], tool.trace,
                  (struct fold_options){.view = reporting.view, .no_comm = no_comm});
    }
    read_sides(&tool, &both, format == FORMAT_FOLDED, normalize);
    for (enum side side = BEFORE; side < SIDES; side++) {
        report_finish(&both.reports[side], both.events[side]);
        if (format == FORMAT_FOLDED)
            fold_finish(&both.folds[side], both.events[side]);
    }
    struct diff diff;
    diff_init(&diff, both.reports, normalize);
    if (format == FORMAT_FOLDED)
        diff_write_folded(both.folds, diff.scale, tool.out);
    else if (format == FORMAT_JSON)
        diff_write_json(&diff, tool.trace, top == TOP_UNSET ? 0 : top, tool.out);
    else
        diff_write_text(&diff, tool.trace, top == TOP_UNSET ? TEXT_ROWS : top, tool.out);
    fflush(tool.out);
    bool regressed = fails_gate(&diff, tool.trace, fail_over);
    diff_deinit(&diff);
    for (enum side side = BEFORE; side < SIDES; side++) {
        report_deinit(&both.reports[side]);
        fold_deinit(&both.folds[side]);
    }
    enum exit_status status = tool_finish(&tool);
    return regressed ? EXIT_FAILED : (int)status;
}

#include "formats/report/diff_writer.h"
#include "tools/cli/tool.h"

enum format { FORMAT_TEXT, FORMAT_FOLDED, FORMAT_JSON };
enum { TEXT_ROWS = 20, HIGHEST_STATUS = 125 };
static const unsigned TOP_UNSET = ~0U;

struct run {
    enum side side;
    struct report report;
    event_id summed;
};

// The runs are in the order of the tool's paths, with those of BEFORE first.
struct comparison {
    ARRAY(struct run) runs;
    struct report_options reporting;
    struct pattern watched;
    struct fold folds[SIDES];
    bool is_folded;
    struct diff diff;
};

static bool is_value_in(const struct text_list *values, const char *argument) {
    ARRAY_EACH(value, values)
        if ((uintptr_t)*value - (uintptr_t)argument <= strlen(argument))
            return true;
    return false;
}

// An operand belongs to the last --before or --after in front of it. `arguments` are as they were
// typed.
static void list_runs(struct tool *tool, const struct text_list *arguments,
                      struct text_list files[SIDES], struct comparison *both) {
    bool has_sides = files[BEFORE].count || files[AFTER].count;
    if (has_sides ? !files[BEFORE].count || !files[AFTER].count : tool->paths.count != SIDES)
        fail_usage(
            "it takes two inputs, BEFORE and AFTER, or several with both --before and --after");
    enum side side = SIDES;
    for (size_t i = 0; has_sides && i < arguments->count; i++) {
        const char *argument = arguments->items[i];
        side = is_value_in(&files[BEFORE], argument)  ? BEFORE
               : is_value_in(&files[AFTER], argument) ? AFTER
                                                      : side;
        if (is_value_in(&tool->paths, argument) && side == SIDES)
            fail_usage("%s comes before any --before or --after", argument);
        if (is_value_in(&tool->paths, argument))
            array_push(&files[side], argument);
    }
    for (side = BEFORE; !has_sides && side < SIDES; side++)
        array_push(&files[side], tool->paths.items[side]);
    tool->paths.count = 0;
    for (side = BEFORE; side < SIDES; side++)
        ARRAY_EACH(file, &files[side]) {
            array_push(&tool->paths, *file);
            array_push(&both->runs, (struct run){.side = side});
        }
}

static void read_runs(struct tool *tool, struct comparison *both) {
    for (size_t i = 0; i < both->runs.count; i++) {
        struct run *run = &both->runs.items[i];
        tool->has_more_input = i + 1 < both->runs.count;
        tool->summed = 0;
        report_init(&run->report, tool->trace, &both->reporting);
        pipeline_start(tool->pipeline, &tool->paths.items[i], 1);
        for (struct sample sample; tool_next(tool, &sample);) {
            report_add(&run->report, &sample);
            if (both->is_folded)
                fold_add(&both->folds[run->side], &sample);
        }
        run->summed = tool->summed;
    }
    for (size_t i = 0; i < both->runs.count; i++)
        if (!both->runs.items[i].report.profile.rows.count ||
            !event_choice_includes(&tool->events, tool->trace, both->runs.items[i].summed))
            fail("%s: there are no samples %s", tool->paths.items[i],
                 tool->events.names.count ? "of that event; repeat --event to add another"
                                          : "to compare");
}

// Under --normalize, the two sides may have different events.
static void choose_events(struct tool *tool, const struct comparison *both,
                          event_id events[SIDES]) {
    const struct run *runs = both->runs.items;
    bool normalize = both->diff.options.normalize;
    for (size_t i = 1; i < both->runs.count && !normalize; i++)
        tool_check_units(tool, runs->summed, runs[i].summed);
    events[BEFORE] = events[AFTER] = profile_event(&runs->report.profile, tool_choose_event(tool));
    for (size_t i = 1, first = 0; i < both->runs.count; i++) {
        event_id event = profile_event(&runs[i].report.profile, events[runs[i].side]);
        if (normalize && runs[i].side != runs[i - 1].side) {
            events[AFTER] = event;
            first = i;
        }
        event_id other = events[runs[i].side];
        if (event != other)
            fail("%s has %s, but %s has %s%s%s", tool->paths.items[first],
                 trace_event_name(tool->trace, other), tool->paths.items[i],
                 trace_event_name(tool->trace, event),
                 normalize || runs[i].side == BEFORE ? "" : "; --normalize compares their shares",
                 trace_event(tool->trace, other)->unit == trace_event(tool->trace, event)->unit
                     ? ", and an --event for each takes them as one"
                     : "");
    }
}

// Of the samples that have a watched function anywhere in their stack.
static struct weight watched_weight(const struct comparison *both, const struct report *run) {
    struct report_options options = both->reporting;
    options.callees = both->watched;
    struct report report;
    report_init(&report, run->subjects.trace, &options);
    report.profile = run->profile;
    report_finish(&report, run->event);
    struct weight matched = report.matched;
    report.profile = (struct profile){0};
    report_deinit(&report);
    return matched;
}

static void compare(struct tool *tool, struct comparison *both) {
    event_id events[SIDES];
    choose_events(tool, both, events);
    both->diff.trace = tool->trace;
    ARRAY_EACH(run, &both->runs) {
        report_finish(&run->report, events[run->side]);
        diff_add_run(&both->diff, run->side, &run->report,
                     both->watched.text ? watched_weight(both, &run->report) : (struct weight){0});
        report_deinit(&run->report);
    }
    for (enum side side = BEFORE; both->is_folded && side < SIDES; side++)
        fold_finish(&both->folds[side], events[side]);
    diff_finish(&both->diff);
    const struct weight *watched = both->diff.chosen.total.weights;
    if (both->watched.text && !watched[BEFORE].samples && !watched[AFTER].samples)
        fail("no sampled function matches '%s'; trace-report lists them", both->watched.text);
    if (both->watched.text && !(watched[BEFORE].samples && watched[AFTER].samples))
        complain("'%s' matches nothing %s; for a renamed function, give both names as 'old|new'",
                 both->watched.text, watched[BEFORE].samples ? "after" : "before");
}

// Returns whether the gate fails.
static bool say_verdict(const struct diff *diff, bool has_sides) {
    struct verdict verdict = diff_verdict(diff);
    if (has_sides && !diff_has_spread(diff))
        note(
            "one run on a side is too few to tell how runs vary, so only sampling noise is allowed for; record five of each");
    if (!verdict.row)
        return false;
    const char *name = verdict.row == &diff->whole    ? "the total"
                       : verdict.row == &diff->chosen ? "the total of the watched functions"
                                                      : trace_text(diff->trace, verdict.row->name);
    double growth = verdict.row->self.change.after - verdict.row->self.change.before;
    if (verdict.kind == VERDICT_REGRESSED)
        complain("%s grew by %.2f%% of the old total, which is over %g%%", name, growth,
                 diff->options.fail_over);
    else if (diff_has_spread(diff))
        note(
            "%s grew by %.2f%% of the old total, but there are too few runs to tell that from their spread; record more",
            name, growth);
    return verdict.kind == VERDICT_REGRESSED;
}

static void settle_gate(struct comparison *both, bool watches_whole, unsigned status) {
    struct diff_options *options = &both->diff.options;
    if (watches_whole && (both->watched.text || options->normalize))
        fail_usage("--watch-whole goes with neither --watch nor --normalize");
    if (options->fail_over < 0 && (watches_whole || status != EXIT_FAILED))
        fail_usage("--watch-whole and --regression-status need --fail-over");
    if (status != EXIT_FAILED && (status <= EXIT_INCOMPLETE || status > HIGHEST_STATUS))
        fail_usage("--regression-status takes a number from 4 to %d", HIGHEST_STATUS);
    options->watch = watches_whole ? WATCH_WHOLE : both->watched.text ? WATCH_CHOSEN : WATCH_EACH;
}

int main(int argc, char **argv) {
    struct tool tool = {0};
    struct comparison both = {.reporting = {.by_name_alone = true, .view.no_places = true},
                              .diff.options.fail_over = -1};
    struct view_options *view = &both.reporting.view;
    struct text_list files[SIDES] = {0};
    unsigned format = FORMAT_TEXT, top = TOP_UNSET, regression_status = EXIT_FAILED;
    bool no_comm = false, watches_whole = false;
    const struct option_row options[] = {
        {"before", OPTION_LIST, &files[BEFORE], "FILE", "runs of the old version; more may follow",
         0},
        {"after", OPTION_LIST, &files[AFTER], "FILE", "runs of the new version; more may follow",
         0},
        {"normalize", OPTION_FLAG, &both.diff.options.normalize, NULL,
         "scale AFTER to the total of BEFORE", 0},
        {"fail-over", OPTION_PERCENT, &both.diff.options.fail_over, "PERCENT",
         "exit 1 if anything grew by more of the old total", 0},
        {"watch", OPTION_PATTERN, &both.watched, "REGEX",
         "gate only on the total of these functions", 0},
        {"watch-whole", OPTION_FLAG, &watches_whole, NULL, "gate only on the whole", 0},
        {"regression-status", OPTION_NUMBER, &regression_status, "N",
         "exit N, not 1, when the gate fails", 0},
        {"top", OPTION_NUMBER, &top, "N", "show the N largest changes; 0 for all", 0},
        {"format", OPTION_CHOICE, &format, "text|folded|json", "what to write", 0},
        {"no-comm", OPTION_FLAG, &no_comm, NULL, "leave thread names out of folded stacks", 0},
        NO_INLINE_OPTION(view),
        SPLIT_UNNAMED_OPTION(view),
        RAW_NAMES_OPTION(view),
        PYTHON_OPTION(view),
        JOIN_WORKERS_OPTION(&tool),
        NO_JOIN_WORKERS_OPTION(&tool),
        EVENT_OPTION(&tool),
        WEIGHT_OPTION(&tool),
        {0}};
    const struct command command = {
        .name = "trace-diff",
        .operands = "BEFORE AFTER",
        .summary = "Compare two profiles, or several runs of each, by function name.",
        .example = "trace-diff --fail-over 5 --before old-*.trace --after new-*.trace",
        .options = options};
    message_set_program(command.name);
    AUTO_ARRAY struct text_list arguments = {0};
    for (int i = 1; i < argc; i++)
        array_push(&arguments, argv[i]);
    tool_parse(&tool, &command, argc, argv);
    bool has_sides = files[BEFORE].count;
    list_runs(&tool, &arguments, files, &both);
    settle_gate(&both, watches_whole, regression_status);
    both.is_folded = format == FORMAT_FOLDED;
    view->is_flat = !both.is_folded;
    if (view->no_inline)
        tool.options.depth = LOOKUP_NAMES;

    tool.view = view;
    tool_open(&tool);
    for (enum side side = BEFORE; side < SIDES; side++)
        fold_init(&both.folds[side], tool.trace,
                  (struct fold_options){.view = *view, .no_comm = no_comm});
    read_runs(&tool, &both);
    compare(&tool, &both);
    if (both.is_folded)
        diff_write_folded(both.folds, both.diff.scale, tool.out);
    else if (format == FORMAT_JSON)
        diff_write_json(&both.diff, top == TOP_UNSET ? 0 : top, tool.out);
    else
        diff_write_text(&both.diff, top == TOP_UNSET ? TEXT_ROWS : top, view->columns, tool.out);
    fflush(tool.out);
    bool regressed = say_verdict(&both.diff, has_sides);
    diff_deinit(&both.diff);
    array_deinit(&both.runs);
    for (enum side side = BEFORE; side < SIDES; side++)
        fold_deinit(&both.folds[side]);
    enum exit_status status = tool_finish(&tool);
    return regressed ? (int)regression_status : (int)status;
}

#include "formats/spool.h"
#include "libtrace/analyze/pruning.h"
#include "libtrace/analyze/selection.h"
#include "tools/cli/tool.h"

struct filter {
    struct tool tool;
    struct selection selection;
    struct pruning *pruning;
    bool any_read, any_written;
};

static void pass(struct filter *filter, struct sample sample,
                 const struct suspended_unwind *suspended) {
    stack_id whole = sample.stack;
    if (!selection_apply(&filter->selection, filter->tool.trace, &sample) ||
        !pruning_apply(filter->pruning, &sample))
        return;
    // A walk cannot go on from a stack that has been changed.
    tool_write_sample(&filter->tool, &sample, sample.stack == whole ? suspended : NULL);
    filter->any_written |= sample.event != 0;
}

static bool next(struct filter *filter, struct sample *sample) {
    struct error error;
    if (!tool_next(&filter->tool, sample))
        return false;
    if (!selection_observe(&filter->selection, filter->tool.trace, sample, &error))
        fail("%s", error.message);
    filter->any_read |= sample->event != 0;
    return true;
}

static void pass_after_the_end(struct filter *filter, struct sample sample) {
    struct spool spool;
    struct error error;
    if (!spool_init(&spool, &error))
        fail("%s", error.message);
    do
        spool_add(&spool, &sample, filter->tool.chosen.suspended);
    while (next(filter, &sample));
    spool_rewind(&spool);
    for (const struct suspended_unwind *suspended; spool_next(&spool, &sample, &suspended);)
        pass(filter, sample, suspended);
    if (!spool_deinit(&spool, &error))
        fail("%s", error.message);
}

static void pass_all(struct filter *filter) {
    for (struct sample sample; next(filter, &sample);) {
        if (selection_needs_end(&filter->selection)) {
            pass_after_the_end(filter, sample);
            return;
        }
        pass(filter, sample, filter->tool.chosen.suspended);
    }
}

static void note_surprises(const struct filter *filter, const struct pruning_options *options) {
    for (enum prune_rule rule = 0; rule < RULE_COUNT && filter->any_read; rule++)
        if (options->patterns[rule].text && !pruning_has_matched(filter->pruning, rule))
            note("no frame matches '%s'", options->patterns[rule].text);
    if (filter->selection.has_dropped_sums)
        note("leaving out the sums of waits that perf record --off-cpu wrote, which have no time");
    if (filter->any_read && !filter->any_written)
        note("no samples are left");
}

int main(int argc, char **argv) {
    struct filter filter = {0};
    struct tool *tool = &filter.tool;
    struct selection_options by = {0};
    struct pruning_options prune = {0};
    const struct option_row options[] = {
        {"pid", OPTION_LIST, &by.pids, "LIST", "keep these processes, such as 12,20-29", 0},
        {"tid", OPTION_LIST, &by.tids, "LIST", "keep these threads", 0},
        {"comm", OPTION_LIST, &by.comms, "GLOB", "keep threads of this name", 0},
        {"cpu", OPTION_LIST, &by.cpus, "LIST", "keep samples on these CPUs", 0},
        {"label", OPTION_LIST, &by.labels, "KEY=VALUE", "keep samples with this label", 0},
        {"field", OPTION_LIST, &by.fields, "NAME=VALUE", "keep samples with this value in a field",
         0},
        EVENT_OPTION(tool),
        WEIGHT_OPTION(tool),
        {"time", OPTION_TEXT, &by.time, "FROM-TO", "keep this time: seconds, percent or timestamps",
         0},
        {"user", OPTION_FLAG, &by.user, NULL, "keep samples taken in user space", 0},
        {"kernel", OPTION_FLAG, &by.kernel, NULL, "keep samples taken in the kernel", 0},
        {"focus", OPTION_PATTERN, &prune.patterns[RULE_FOCUS], "REGEX",
         "keep samples with a matching frame", 0},
        {"ignore", OPTION_PATTERN, &prune.patterns[RULE_IGNORE], "REGEX",
         "drop samples with a matching frame", 0},
        {"hide", OPTION_PATTERN, &prune.patterns[RULE_HIDE], "REGEX",
         "take matching frames out of stacks", 0},
        {"show-from", OPTION_PATTERN, &prune.patterns[RULE_SHOW_FROM], "REGEX",
         "start stacks at their outermost matching frame", 0},
        {"collapse-recursion", OPTION_FLAG, &prune.collapse_recursion, NULL,
         "make one frame of a function that calls itself", 0},
        JOIN_WORKERS_OPTION(tool),
        NO_SNAPSHOTS_OPTION(tool),
        {0}};
    const struct command command = {
        .name = "trace-filter",
        .operands = "[FILE...]",
        .summary = "Write a trace stream with fewer samples or simpler stacks.",
        .example = "trace-filter --time 2-5 --focus parse perf.data | trace-report",
        .options = options};
    tool_parse(tool, &command, argc, argv);
    tool_check_labels(&by.labels);
    struct error error;
    if (!selection_init(&filter.selection, &by, &error))
        fail_usage("%s", error.message);

    tool->options.writes_stream = tool->options.finds_gaps = tool->omits_notes = true;
    tool->fields = by.fields;
    tool_open(tool);
    filter.pruning = pruning_create(tool->trace, &prune);
    tool_start_stream(tool);
    pass_all(&filter);
    stream_writer_finish(tool->stream);
    note_surprises(&filter, &prune);
    pruning_destroy(filter.pruning);
    selection_deinit(&filter.selection);
    return (int)tool_finish(tool);
}

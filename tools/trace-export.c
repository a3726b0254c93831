#include "formats/export/exporter.h"
#include "tools/cli/tool.h"

// In the order of the choices of --format.
static const struct exporter *const exporters[] = {&pprof_exporter, &perf_script_exporter,
                                                   &speedscope_exporter};

enum { NO_FORMAT = INT32_MAX };

static void note_several_events(const struct tool *tool) {
    size_t with_samples = 0;
    for (event_id event = 1; event < tool->trace->events.count; event++)
        with_samples += pipeline_event_samples(tool->pipeline, event) > 0;
    if (!with_samples)
        note("there are no samples");
    else if (with_samples > 1 && !tool->events.names.count)
        note("writing %zu events, which some viewers add up; --event picks one", with_samples);
}

int main(int argc, char **argv) {
    struct tool tool = {0};
    struct view_options view = {0};
    unsigned format = NO_FORMAT;
    bool all_events = false;
    const struct option_row options[] = {
        {"format", OPTION_CHOICE, &format, "pprof|perf-script|speedscope", "what to write", 0},
        {"all-events", OPTION_FLAG, &all_events, NULL, "put every event into a pprof profile", 0},
        EVENT_OPTION(&tool),
        WEIGHT_OPTION(&tool),
        NO_INLINE_OPTION(&view),
        SPLIT_UNNAMED_OPTION(&view),
        RAW_NAMES_OPTION(&view),
        PYTHON_OPTION(&view),
        JOIN_WORKERS_OPTION(&tool),
        NO_JOIN_WORKERS_OPTION(&tool),
        {0}};
    const struct command command = {
        .name = "trace-export",
        .operands = "--format FORMAT [FILE...]",
        .summary = "Write a profile for pprof, the Firefox Profiler or speedscope.",
        .example = "trace-export --format pprof -o cpu.pb.gz perf.data && go tool pprof cpu.pb.gz",
        .options = options};
    tool_parse(&tool, &command, argc, argv);
    if (format == NO_FORMAT)
        fail_usage("--format is needed: pprof, perf-script or speedscope");
    const struct exporter *exporter = exporters[format];
    tool.options.keeps_fields = exporter->has_fields;
    tool.binary_output = exporter->binary;
    tool.keeps_events_apart = !exporter->one_event || all_events;

    tool.view = &view;
    tool_open(&tool);
    void *writer = exporter->create(tool.trace, view);
    for (struct sample sample; tool_next(&tool, &sample);)
        exporter->add(writer, &sample);
    if (!exporter->one_event)
        note_several_events(&tool);
    exporter->write(writer, tool.keeps_events_apart ? 0 : tool_choose_event(&tool),
                    &tool.options.search.listener, tool.out);
    exporter->destroy(writer);
    return (int)tool_finish(&tool);
}

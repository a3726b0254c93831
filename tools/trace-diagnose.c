#include "formats/diagnose/diagnosis_json.h"
#include "formats/diagnose/diagnosis_modules.h"
#include "formats/diagnose/diagnosis_text.h"
#include "libtrace/diagnose/figures.h"
#include "tools/cli/tool.h"

// An input without samples fails every limit but 0.
static bool falls_short(const struct diagnosis *diagnosis, double percent) {
    if (100.0 * (double)diagnosis->attributed >= percent * (double)(diagnosis->samples ?: 1))
        return false;
    AUTO_ARRAY struct buffer share = {0};
    diagnosis_add_share(&share, diagnosis->attributed, diagnosis->samples);
    complain("%s of samples have a named leaf function, and --fail-under asks for %g%%",
             buffer_text(&share), percent);
    return true;
}

int main(int argc, char **argv) {
    struct tool tool = {.omits_notes = true, .goes_by_count = true};
    struct diagnosis_style style = {0};
    bool modules = false, json = false;
    const char *module = NULL;
    double least_percent = 0;
    const struct option_row options[] = {
        {"all", OPTION_FLAG, &style.all, NULL, "give every finding in full", 0},
        {"modules", OPTION_FLAG, &modules, NULL, "list the sampled modules and what each has", 0},
        {"module", OPTION_TEXT, &module, "NAME", "list every place that was tried for it", 0},
        {"json", OPTION_FLAG, &json, NULL, "write all of this as one JSON object", 0},
        {"fail-under", OPTION_PERCENT, &least_percent, "PERCENT",
         "exit 1 if fewer samples have a named leaf", 0},
        EVENT_OPTION(&tool),
        WEIGHT_OPTION(&tool),
        {0}};
    const struct command command = {
        .name = "trace-diagnose",
        .operands = "[FILE...]",
        .summary = "Say what is missing from a profile, how much it matters, and what to do.",
        .example = "trace-diagnose perf.data",
        .options = options};
    tool_parse(&tool, &command, argc, argv);
    if (least_percent > 100)
        fail_usage("--fail-under takes a percentage up to 100, not %g", least_percent);

    tool.options.finds_gaps = true;
    tool.options.spans = SPANS_COUNTED;
    tool_open(&tool);
    struct diagnosis diagnosis;
    diagnosis_init(&diagnosis, tool.trace);
    for (struct sample sample; tool_next(&tool, &sample);)
        diagnosis_add(&diagnosis, &sample);
    diagnosis_finish(&diagnosis, tool_choose_event(&tool));
    diagnosis.unit = tool_count_unit(&tool, diagnosis.event);
    if (module && !diagnosis_keep_modules(&diagnosis, module))
        fail("no module named '%s' was sampled; --modules lists those that were", module);

    style.colour = wants_colour(tool.out);
    if (json)
        diagnosis_write_json(&diagnosis, tool.out);
    else if (modules)
        diagnosis_write_modules(&diagnosis, tool.out);
    else if (module)
        diagnosis_write_attempts(&diagnosis, tool.out);
    else
        diagnosis_write_text(&diagnosis, style, tool.out);
    fflush(tool.out);
    bool failed = falls_short(&diagnosis, least_percent);
    diagnosis_deinit(&diagnosis);
    enum exit_status status = tool_finish(&tool);
    return failed ? EXIT_FAILED : (int)status;
}

#include <limits.h>

#include "formats/annotate/annotated.h"
#include "tools/cli/tool.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_QUICKFIX, FORMAT_HTML };

enum { NOT_GIVEN = UINT_MAX, MOST_DOUBTS = 10 };

static const struct {
    void (*write)(const struct annotated *annotated, FILE *out);
    unsigned top, context;
} formats[] = {
    [FORMAT_TEXT] = {annotated_write_text, 10, 3},
    [FORMAT_JSON] = {annotated_write_json, 0, 0},
    [FORMAT_QUICKFIX] = {annotated_write_quickfix, 10, 0},
    [FORMAT_HTML] = {annotated_write_html, 50, 10},
};

struct request {
    struct function_choice choice;
    struct source_options sources;
    struct view_options view;
    unsigned format, context;
    bool assembly, intel;
    bool may_open_on_python; // nothing says what to show
};

static void check_request(struct request *request) {
    struct error error;
    if (!function_choice_compile(&request->choice, &error) ||
        !source_options_check(&request->sources, &error))
        fail_usage("%s", error.message);
    request->assembly |= request->intel;
    if (request->assembly && request->format == FORMAT_QUICKFIX)
        fail_usage("--format quickfix has no instructions; leave out --asm and --intel");
    if (request->choice.top == NOT_GIVEN)
        request->choice.top = formats[request->format].top;
    request->choice.with_callers = request->format == FORMAT_JSON;
    request->may_open_on_python = request->view.python == NOT_GIVEN && !request->assembly &&
                                  request->format != FORMAT_JSON &&
                                  !function_choice_has_patterns(&request->choice);
    if (request->view.python == NOT_GIVEN)
        request->view.python = PYTHON_MIXED;
}

// Instructions read best in the function that holds them, unless an inlined one may be meant.
static struct view_options view_for(const struct request *request) {
    const struct text_list *patterns = request->choice.patterns;
    struct view_options view = request->view;
    view.no_inline |= request->assembly && request->format == FORMAT_TEXT &&
                      !patterns[BY_FUNCTION].count && !patterns[BY_FILE].count;
    return view;
}

static void warn_of_sources(const struct source_search *sources) {
    size_t doubts = 0;
    ARRAY_EACH(file, &sources->files)
        if ((*file)->doubt && ++doubts <= MOST_DOUBTS)
            note("warning: %s %s; --source-path can name the right copy", (*file)->found,
                 source_doubt_text((*file)->doubt));
    if (doubts > MOST_DOUBTS)
        note("warning: the same goes for %zu more source files", doubts - MOST_DOUBTS);
}

static bool has_lines(const struct chosen_functions *chosen) {
    ARRAY_EACH(function, chosen)
        if ((*function)->lines.count)
            return true;
    return false;
}

static void write_chosen(struct tool *tool, const struct request *request,
                         const struct annotation *annotation,
                         const struct chosen_functions *chosen) {
    struct listing listing = {0};
    bool lists =
        request->assembly || request->format == FORMAT_JSON || request->format == FORMAT_HTML;
    if (lists)
        listing_init(&listing, annotation, chosen, tool->pipeline, tool->pool, request->intel);
    struct source_search sources;
    source_search_init(&sources, tool->trace, pipeline_finder(tool->pipeline), &request->sources);
    bool has_context = request->context != NOT_GIVEN;
    struct annotated annotated = {.annotation = annotation,
                                  .chosen = chosen,
                                  .sources = &sources,
                                  .listing = lists ? &listing : NULL,
                                  .context = has_context ? request->context
                                                         : formats[request->format].context,
                                  .whole_bodies = !has_context,
                                  .all_bodies = !request->choice.top,
                                  .no_inline = request->view.no_inline,
                                  .colour = wants_colour(tool->out)};
    formats[request->format].write(&annotated, tool->out);
    fflush(tool->out);
    warn_of_sources(&sources);
    if (!lists && chosen->count && chosen->items[0]->kind == FRAME_NATIVE && !has_lines(chosen))
        note("these functions have no source lines; --asm shows their instructions");
    source_search_deinit(&sources);
    listing_deinit(&listing);
}

int main(int argc, char **argv) {
    struct tool tool = {.goes_by_count = true};
    struct request request = {
        .choice.top = NOT_GIVEN,
        .context = NOT_GIVEN,
        .view = {.python = NOT_GIVEN, .is_flat = true, .charges_waits = true}};
    struct text_list *patterns = request.choice.patterns;
    const struct option_row options[] = {
        {"function", OPTION_LIST, &patterns[BY_FUNCTION], "REGEX", "show functions of this name",
         0},
        {"file", OPTION_LIST, &patterns[BY_FILE], "GLOB", "show functions in this source file", 0},
        {"module", OPTION_LIST, &patterns[BY_MODULE], "GLOB", "show functions in this binary", 0},
        {"top", OPTION_NUMBER, &request.choice.top, "N",
         "show the N hottest (default: 10; 0 for all)", 0},
        {"context", OPTION_NUMBER, &request.context, "N",
         "show N lines around hot ones (default: 3)", 0},
        {"asm", OPTION_FLAG, &request.assembly, NULL, "show instructions", 0},
        {"intel", OPTION_FLAG, &request.intel, NULL, "show them in Intel's syntax", 0},
        {"format", OPTION_CHOICE, &request.format, "text|json|quickfix|html", "what to write", 0},
        {"source-path", OPTION_LIST, &request.sources.directories, "DIR",
         "look for source files under here", 0},
        {"source-map", OPTION_LIST, &request.sources.maps, "OLD=NEW",
         "what was compiled under OLD is now under NEW", 0},
        NO_INLINE_OPTION(&request.view),
        SPLIT_UNNAMED_OPTION(&request.view),
        PYTHON_OPTION(&request.view),
        JOIN_WORKERS_OPTION(&tool),
        NO_JOIN_WORKERS_OPTION(&tool),
        EVENT_OPTION(&tool),
        WEIGHT_OPTION(&tool),
        {0}};
    const struct command command = {
        .name = "trace-annotate",
        .operands = "[FILE...]",
        .summary = "Show the cost of each source line or instruction of the hottest functions.",
        .example = "trace-annotate --function '^parse' --asm perf.data",
        .options = options};
    tool_parse(&tool, &command, argc, argv);
    check_request(&request);

    tool.joins_under_python = request.may_open_on_python;
    tool.view = &request.view;
    tool_open(&tool);
    struct profile profile = {0};
    for (struct sample sample; tool_next(&tool, &sample);)
        profile_add(&profile, &sample, 0);
    event_id event = tool_choose_event(&tool);
    if (request.may_open_on_python && profile_suits_own_python(tool.trace, &profile, event)) {
        request.view.python = PYTHON_OWN;
        note(
            "time in libraries counts for the line of yours that called them; --python mixed shows their own lines");
    }
    struct annotation annotation;
    annotation_init(&annotation, tool.trace, &profile, event, view_for(&request));
    annotation.unit = tool_count_unit(&tool, event) ?: annotation.unit;
    profile_deinit(&profile);

    struct chosen_functions chosen = {0};
    struct error error;
    if (!function_choice_apply(&request.choice, &annotation, &chosen, &error))
        fail("%s", error.message);
    write_chosen(&tool, &request, &annotation, &chosen);
    array_deinit(&chosen);
    annotation_deinit(&annotation);
    function_choice_deinit(&request.choice);
    return (int)tool_finish(&tool);
}

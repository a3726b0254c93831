#include <errno.h>

#include "formats/view/page.h"
#include "tools/cli/browser.h"
#include "tools/cli/tool.h"

static const double MILLISECOND = 1e6;

// It outlives the command, since the browser reads it later.
static char *create_page_to_open(void) {
    char *path = allocate_format("%s/trace-view-XXXXXX.html", getenv("TMPDIR") ?: "/tmp");
    int descriptor = mkstemps(path, (int)strlen(".html"));
    if (descriptor < 0)
        fail("%s: %s; name a file with -o", path, strerror(errno));
    close(descriptor);
    return path;
}

static void read_samples(struct tool *tool, struct page *page) {
    for (struct sample sample; tool_next(tool, &sample);)
        page_add(page, &sample);
}

typedef ARRAY(uint64_t) event_counts;

// Of two sides, only what both have counts.
static void count_events(const struct page *page, size_t first_after, event_counts *counts) {
    AUTO_ARRAY event_counts before = {0};
    for (size_t i = 0; i < page->samples.count; i++) {
        const struct sample *sample = &page->samples.items[i];
        if (i < first_after)
            *array_at(&before, sample->event) = true;
        else if (!first_after || *array_at(&before, sample->event))
            *array_at(counts, sample->event) += sample->count;
    }
}

// The one that was named; or else wall, since waits are recorded only on purpose; or else the one
// with most samples.
static event_id choose_event(const struct trace *trace, const event_counts *counts,
                             const char *name) {
    bool wants_spans = !name || strcmp(name, WAIT_EVENT) == 0 || strcmp(name, WALL_EVENT) == 0;
    struct event_choice choice = {0};
    if (name)
        array_push(&choice.names, name);
    for (event_id event = 1; event < counts->count; event++)
        if (counts->items[event])
            event_choice_see(&choice, trace, event);
    event_id chosen = 0, spans = 0;
    AUTO_ARRAY struct buffer list = {0};
    for (event_id event = 1; event < counts->count; event++) {
        if (!counts->items[event])
            continue;
        event_list_add(&list, trace, event);
        spans = wants_spans && event_is_of_spans(trace, event) ? event : spans;
        if (event_choice_includes(&choice, trace, event) &&
            counts->items[event] > counts->items[chosen])
            chosen = event;
    }
    array_deinit(&choice.names);
    event_choice_deinit(&choice);
    if (name && !chosen && !spans)
        fail("there is no event '%s'; the input has %s", name,
             list.count ? buffer_text(&list) : "none");
    return spans ?: chosen;
}

static void say_outcome(struct page_outcome outcome, bool no_sources) {
    if (!no_sources)
        note("the page holds lines from %zu source file%s%s", outcome.sources,
             plural(outcome.sources), outcome.sources ? "; --no-sources leaves them out" : "");
    if (outcome.sources_left_out)
        note("there was no room for %zu colder ones", outcome.sources_left_out);
    if (outcome.doubted_sources)
        note("warning: %zu of them may have changed since; the page says which",
             outcome.doubted_sources);
    if (outcome.step)
        note("there are so many samples that times are rounded to %g ms; the totals are exact",
             (double)outcome.step / MILLISECOND);
}

int main(int argc, char **argv) {
    struct tool tool = {.keeps_events_apart = true};
    struct page_options options = {0};
    bool diff = false, opens = false;
    const char *event = NULL;
    const struct option_row rows[] = {
        {"open", OPTION_FLAG, &opens, NULL, "show the page in the browser", 0},
        {"diff", OPTION_FLAG, &diff, NULL, "compare two inputs, BEFORE and AFTER", 0},
        {"asm", OPTION_FLAG, &options.assembly, NULL, "put in the hottest functions' instructions",
         0},
        {"intel", OPTION_FLAG, &options.intel, NULL, "the same, in Intel's syntax", 0},
        {"no-sources", OPTION_FLAG, &options.no_sources, NULL, "leave out all source text", 0},
        {"source-path", OPTION_LIST, &options.sources.directories, "DIR",
         "look for source files under here", 0},
        {"source-map", OPTION_LIST, &options.sources.maps, "OLD=NEW",
         "what was compiled under OLD is now under NEW", 0},
        {"event", OPTION_TEXT, &event, "NAME", "open on this event", 'e'},
        {"python", OPTION_CHOICE, &options.view.python, "mixed|all|only",
         "open on these frames of Python stacks", 0},
        {"no-inline", OPTION_FLAG, &options.view.no_inline, NULL, "open without inlined calls", 0},
        {"join-workers", OPTION_FLAG, &options.join_workers, NULL,
         "open with workers under their callers", 0},
        WEIGHT_OPTION(&tool),
        {0}};
    const struct command command = {
        .name = "trace-view",
        .operands = "[FILE...]",
        .summary = "Write the whole profile as one HTML page, which needs only a browser.",
        .example = "trace-view -o profile.html profile.trace",
        .options = rows};
    tool_parse(&tool, &command, argc, argv);
    struct error error;
    if (!source_options_check(&options.sources, &error))
        fail_usage("%s", error.message);
    if (diff && tool.paths.count != 2)
        fail_usage("--diff takes two inputs, BEFORE and AFTER");
    bool has_file = tool.output_path && strcmp(tool.output_path, "-") != 0;
    if (!has_file && !opens && isatty(STDOUT_FILENO))
        fail_usage("the page would go to a terminal; use -o FILE, or --open");
    AUTO_FREE char *temporary = opens && !has_file ? create_page_to_open() : NULL;
    tool.output_path = temporary ?: tool.output_path;

    tool.options.spans = SPANS_AS_WALL;
    tool.options.finds_function_starts = tool.options.keeps_fields = tool.options.finds_gaps = true;
    tool.has_more_input = diff;
    tool_open(&tool);
    struct page page;
    page_init(&page, tool.trace);
    size_t first_after = 0;
    if (diff) {
        pipeline_start(tool.pipeline, tool.paths.items, 1);
        read_samples(&tool, &page);
        first_after = page.samples.count;
        options.first_after = (recording_id)tool.trace->recordings.count;
        tool.has_more_input = false;
        pipeline_start(tool.pipeline, tool.paths.items + 1, 1);
    }
    read_samples(&tool, &page);
    AUTO_ARRAY event_counts counts = {0};
    count_events(&page, first_after, &counts);
    if (diff && (!first_after || !counts.count))
        fail("%s and %s have no event with samples in both", tool.paths.items[0],
             tool.paths.items[1]);
    options.event = choose_event(tool.trace, &counts, event);
    options.only_waits = event && strcmp(event, WAIT_EVENT) == 0;
    options.join_workers |= python_view_hides_native(options.view.python);
    options.assembly |= options.intel;
    options.weight = tool.options.weight;
    options.pipeline = tool.pipeline;
    options.pool = tool.pool;
    say_outcome(page_write(&page, &options, tool.out), options.no_sources);
    page_deinit(&page);
    enum exit_status status = tool_finish(&tool);
    return opens && !browser_open(tool.output_path) ? EXIT_FAILED : (int)status;
}

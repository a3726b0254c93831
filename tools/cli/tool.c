#include "tools/cli/tool.h"

#include <inttypes.h>

#include "libtrace/analyze/attribution.h"
#include "libtrace/analyze/view.h"
#include "tools/cli/allocator.h"
#include "tools/cli/output.h"
#include "tools/cli/signals.h"

enum { MOST_DAMAGE_LINES = 5, MOST_THREADS = 256, WANTED = 1, UNWANTED = 2 };

static void add_from_environment(struct tool *tool, struct text_list *list, const char *variable,
                                 const char *separators) {
    const char *value = getenv(variable);
    char *rest = value ? arena_copy(&tool->environment, value, strlen(value)) : NULL;
    for (const char *word; (word = strsep(&rest, separators));)
        if (*word)
            array_push(list, word);
}

static void give_notice(const char *message) {
    note("%s", message);
}

void tool_parse(struct tool *tool, const struct command *command, int argc, char **argv) {
    struct search_options *search = &tool->options.resolver.search;
    const struct option_row shared[] = {
        {"output", OPTION_TEXT, &tool->output_path, "FILE", "write here, not to standard output",
         'o'},
        {"symbol-path", OPTION_LIST, &search->symbol_paths, "DIR",
         "look for binaries and debug files here first", 0},
        {"sysroot", OPTION_TEXT, &search->sysroot, "DIR",
         "the root of the recorded machine or container", 0},
        {"kallsyms", OPTION_TEXT, &search->kallsyms, "FILE",
         "a copy of the recorded kernel's /proc/kallsyms", 0},
        {"vmlinux", OPTION_TEXT, &search->vmlinux, "FILE", "the recorded kernel's image", 0},
        {"no-default-paths", OPTION_FLAG, &search->no_default_paths, NULL,
         "look only where these options say", 0},
        {"debuginfod", OPTION_LIST, &search->servers, "URL",
         "ask this server, not those in DEBUGINFOD_URLS", 0},
        {"offline", OPTION_FLAG, &search->offline, NULL, "use debuginfod's cache, but no server",
         0},
        {"jobs", OPTION_NUMBER, &tool->threads, "N", "use N threads (default: one for each CPU)",
         'j'},
        {"quiet", OPTION_FLAG, &tool->quiet, NULL, "say nothing but errors", 'q'},
        {0}};
    tool->command = command;
    for (int i = options_parse(command, shared, argc, argv); i < argc; i++)
        array_push(&tool->paths, argv[i]);
    if (!tool->paths.count)
        array_push(&tool->paths, isatty(STDIN_FILENO) ? "perf.data" : "-");
    message_set_quiet(tool->quiet);
    signals_install(command->name);
    allocator_guard();
    output_hold_standard_descriptors();

    add_from_environment(tool, &search->symbol_paths, "TRACE_SYMBOL_PATH", ":");
    // Some systems set DEBUGINFOD_URLS for everyone, and each tool in a pipe would ask again.
    tool->options.resolver.searches_again = search->symbol_paths.count || search->servers.count ||
                                            search->sysroot || search->kallsyms ||
                                            search->vmlinux || search->offline;
    if (!search->servers.count)
        add_from_environment(tool, &search->servers, "DEBUGINFOD_URLS", " \t\n");
    search->progress = show_progress;
    search->notice = give_notice;
    tool->options.live = signals_expect_interrupt;
    tool->options.resolver.depth = LOOKUP_LINES;
}

void tool_check_labels(const struct text_list *labels) {
    ARRAY_EACH(label, labels)
        if (!strchr(*label, '=') || **label == '=')
            fail_usage("--label takes KEY=VALUE, not '%s'", *label);
    if (labels->count > MAX_LABELS / 2)
        fail_usage("more than %d labels", MAX_LABELS / 2);
}

void tool_open(struct tool *tool) {
    if (tool->writes_stream)
        tool->binary_output = tool->options.keeps_snapshots = tool->options.names_with_samples =
            true;
    if (!tool->owns_output)
        tool->out = output_open(tool->output_path, tool->binary_output);
    tool->trace = trace_create();
    tool->pool = pool_create(tool->threads < MOST_THREADS ? tool->threads : MOST_THREADS);
    struct error error;
    tool->input = input_create(tool->trace, tool->pool, &tool->options, &error);
    if (!tool->input)
        fail("%s", error.message);
    input_start(tool->input, tool->paths.items, tool->paths.count);
}

static const char *event_name(const struct tool *tool, event_id event) {
    return trace_text(tool->trace, trace_event(tool->trace, event)->name);
}

// "cycles" also means "cycles:u", unless there is an event of just that name.
static bool is_named(const struct tool *tool, event_id event) {
    const char *name = event_name(tool, event);
    if (!text_starts_with(name, tool->event))
        return false;
    const char *rest = name + strlen(tool->event);
    if (!*rest)
        return true;
    string_id exact = interner_find(&tool->trace->strings, tool->event, strlen(tool->event));
    return *rest == ':' && !rest[1 + strspn(rest + 1, "ukhIGHpPSDWebR")] &&
           !(exact && map_get(&tool->trace->event_by_name, exact));
}

static bool is_wanted(struct tool *tool, event_id event) {
    if (!tool->event)
        return true;
    uint8_t *wanted = array_at(&tool->event_wanted, event);
    if (!*wanted)
        *wanted = is_named(tool, event) ? WANTED : UNWANTED;
    return *wanted == WANTED;
}

// Returns whether there was any.
static bool report_damage(const struct tool *tool) {
    size_t damaged = 0;
    ARRAY_EACH(recording, &tool->trace->recordings)
        if ((*recording)->damage && ++damaged <= MOST_DAMAGE_LINES)
            complain("%s", trace_text(tool->trace, (*recording)->damage));
    if (damaged > MOST_DAMAGE_LINES)
        complain("%zu more inputs are not whole; trace-json --info lists them",
                 damaged - MOST_DAMAGE_LINES);
    return damaged;
}

static void add_event_list(const struct tool *tool, struct buffer *list, event_id left_out) {
    enum { MOST_LISTED = 12 };
    size_t listed = 0;
    for (event_id event = 1; event < tool->trace->events.count; event++) {
        if (event == left_out || (left_out && !input_event_samples(tool->input, event)))
            continue;
        if (listed++ == MOST_LISTED) {
            buffer_add_text(list, ", ...");
            break;
        }
        buffer_format(list, "%s%s", listed > 1 ? ", " : "", event_name(tool, event));
    }
}

static void check_event_exists(struct tool *tool) {
    for (event_id event = 1; event < tool->trace->events.count; event++)
        if (is_wanted(tool, event))
            return;
    AUTO_ARRAY struct buffer list = {0};
    add_event_list(tool, &list, 0);
    report_damage(tool);
    fail("there is no event '%s'; the input has %s", tool->event,
         list.count ? buffer_text(&list) : "none");
}

bool tool_next(struct tool *tool, struct sample *sample) {
    if (tool->out && tool->options.names_with_samples)
        output_check(tool->out);
    while (input_next(tool->input, sample))
        if (is_wanted(tool, sample->event))
            return true;
    signals_input_ended();
    if (!input_failed(tool->input)) {
        if (tool->event)
            check_event_exists(tool);
    } else if (!tool->writes_stream || tool->out != stdout) {
        report_damage(tool);
        leave(EXIT_FAILED);
    }
    return false;
}

event_id tool_choose_event(struct tool *tool) {
    event_id chosen = 0;
    size_t with_samples = 0;
    for (event_id event = 1; event < tool->trace->events.count; event++) {
        uint64_t samples = input_event_samples(tool->input, event);
        if (!is_wanted(tool, event))
            continue;
        with_samples += samples > 0;
        if (!chosen || samples > input_event_samples(tool->input, chosen))
            chosen = event;
    }
    if (with_samples > 1) {
        AUTO_ARRAY struct buffer others = {0};
        add_event_list(tool, &others, chosen);
        note("using %s, the event with most samples; --event picks another: %s",
             event_name(tool, chosen), buffer_text(&others));
    } else if (!with_samples) {
        note("there are no samples");
    }
    return chosen;
}

static void note_missing_names(const struct tool *tool) {
    const struct resolver *resolver = input_resolver(tool->input);
    struct attribution names = attribution_measure(tool->trace, resolver->stack_samples.items,
                                                   resolver->stack_samples.count);
    double percent = 100.0 / (double)(names.samples ? names.samples : 1);
    if (!names.samples || (double)names.attributed * percent > 99)
        return;
    AUTO_ARRAY struct buffer gaps = {0};
    for (size_t i = 0; i < ATTRIBUTION_GAPS && names.gaps[i].samples; i++) {
        buffer_format(&gaps, "%s%.1f%% in ", i ? ", " : "",
                      (double)names.gaps[i].samples * percent);
        view_add_module_name(tool->trace, &gaps, names.gaps[i].module);
        buffer_format(&gaps, " (%s)", reason_slug(names.gaps[i].reason));
    }
    note("%.1f%% of samples have no function name: %s; trace-diagnose says what to do",
         (double)(names.samples - names.attributed) * percent, buffer_text(&gaps));
}

static void tool_deinit(struct tool *tool) {
    input_destroy(tool->input);
    pool_destroy(tool->pool);
    trace_destroy(tool->trace);
    options_deinit(tool->command->options);
    array_deinit(&tool->options.resolver.search.symbol_paths);
    array_deinit(&tool->options.resolver.search.servers);
    array_deinit(&tool->paths);
    array_deinit(&tool->event_wanted);
    arena_deinit(&tool->environment);
}

enum exit_status tool_finish(struct tool *tool) {
    if (tool->out)
        output_commit(tool->out);
    if (!tool->diagnoses && !tool->quiet && tool->options.resolver.depth)
        note_missing_names(tool);
    bool damaged = report_damage(tool);
    enum exit_status status = input_failed(tool->input) ? EXIT_FAILED
                              : damaged                 ? EXIT_INCOMPLETE
                                                        : EXIT_DONE;
    tool_deinit(tool);
    return status;
}

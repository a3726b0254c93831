#include "tools/cli/tool.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "formats/open.h"
#include "libtrace/cache/cache_settings.h"
#include "libtrace/diagnose/attribution.h"
#include "libtrace/diagnose/runtime.h"
#include "tools/cli/activity.h"
#include "tools/cli/allocator.h"
#include "tools/cli/known_fields.h"
#include "tools/cli/output.h"
#include "tools/cli/overwrite.h"
#include "tools/cli/signals.h"

enum { MOST_DAMAGE_LINES = 5 };

static void add_from_environment(struct tool *tool, struct text_list *list, const char *variable,
                                 const char *separators) {
    const char *value = getenv(variable);
    char *rest = value ? arena_copy(&tool->environment, value, strlen(value)) : NULL;
    for (const char *word; (word = strsep(&rest, separators));)
        if (*word)
            array_push(list, word);
}

static void on_notice(void *context, const char *message) {
    (void)context;
    note("%s", message);
}

static void on_progress(void *context, const char *line) {
    (void)context;
    activity_interrupt(line);
}

static void on_activity(void *context, const char *text) {
    (void)context;
    activity_set(text);
}

static void on_live(void *context, bool is_live) {
    (void)context;
    signals_expect_interrupt(is_live);
}

static const char *default_input(void) {
    if (!isatty(STDIN_FILENO))
        return "-";
    return access("perf.data", F_OK) != 0 && access(DEFAULT_STREAM, F_OK) == 0 ? DEFAULT_STREAM
                                                                               : "perf.data";
}

void tool_parse(struct tool *tool, const struct command *command, int argc, char **argv) {
    struct search_options *search = &tool->options.search;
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
        {"no-cache", OPTION_FLAG, &tool->no_cache, NULL,
         "neither use nor fill the cache of indexes", 0},
        {"jobs", OPTION_NUMBER, &tool->threads, "N", "use N threads (default: one for each CPU)",
         'j'},
        {"quiet", OPTION_FLAG, &tool->quiet, NULL, "say nothing but errors", 'q'},
        {tool->reads_no_samples ? NULL : "short-names", OPTION_FLAG, &tool->options.shortens_names,
         NULL, "leave out template arguments", 0},
        {0}};
    tool->command = command;
    for (int i = options_parse(command, shared, argc, argv); i < argc; i++)
        array_push(&tool->paths, argv[i]);
    if (!tool->paths.count && !command->runs_a_command && !tool->reads_no_samples)
        array_push(&tool->paths, default_input());
    message_set_quiet(tool->quiet);
    signals_install(command->name);
    allocator_guard();
    output_hold_standard_descriptors();

    struct error error;
    if (!tool->no_cache && !cache_from_environment(&search->cache, &tool->environment, &error))
        fail_usage("%s", error.message);
    add_from_environment(tool, &search->symbol_paths, "TRACE_SYMBOL_PATH", ":");
    // Some systems set DEBUGINFOD_URLS for everyone, and each tool in a pipe would ask again.
    tool->options.searches_again = search->symbol_paths.count || search->servers.count ||
                                   search->sysroot || search->kallsyms || search->vmlinux ||
                                   search->offline;
    if (!search->servers.count)
        add_from_environment(tool, &search->servers, "DEBUGINFOD_URLS", " \t\n");
    search->listener = (struct listener){
        .notice = on_notice, .progress = on_progress, .activity = on_activity, .live = on_live};
    tool->options.format_of = format_of;
    tool->options.depth = LOOKUP_LINES;
}

void tool_check_labels(const struct text_list *labels) {
    ARRAY_EACH(label, labels)
        if (!strchr(*label, '=') || **label == '=')
            fail_usage("--label takes KEY=VALUE, not '%s'", *label);
    if (labels->count > MAX_LABELS / 2)
        fail_usage("more than %d labels", MAX_LABELS / 2);
}

static bool names_event(const struct tool *tool, const char *name) {
    ARRAY_EACH(each, &tool->events.names)
        if (strcmp(*each, name) == 0)
            return true;
    return false;
}

static enum span_use span_use_of(const struct tool *tool) {
    if (names_event(tool, WAIT_EVENT) && names_event(tool, WALL_EVENT))
        fail_usage("the event wall has the waits already; name only one of the two");
    if (names_event(tool, WAIT_EVENT))
        return SPANS_AS_WAIT;
    if (names_event(tool, WALL_EVENT))
        return SPANS_AS_WALL;
    if (!tool->options.writes_stream)
        return tool->options.spans;
    bool picks = tool->events.names.count || tool->options.weight || tool->fields.count;
    return picks ? SPANS_COUNTED : SPANS_PASSED;
}

const char *tool_count_unit(const struct tool *tool, event_id event) {
    return tool->options.weight
               ?: event_is_of_spans(tool->trace, event) && tool->span_notes.all ? "ns"
                                                                                : NULL;
}

void tool_open_output(struct tool *tool, const struct text_list *inputs) {
    if (!tool->owns_output) {
        tool->replaces_input =
            overwrite_check(tool->output_path, inputs, &tool->options.search,
                            tool->keeps_everything && !tool->options.shortens_names);
        tool->out = output_open(tool->output_path, tool->binary_output);
    }
    tool->pool = pool_create(tool->threads < MOST_THREADS ? tool->threads : MOST_THREADS);
}

void tool_open(struct tool *tool) {
    const char *weight = tool->options.weight;
    if (weight && fnmatch("+([[:alnum:]_])", weight, FNM_EXTMATCH) != 0)
        fail_usage("--weight takes the name of a field, not '%s'", weight);
    tool->options.spans = span_use_of(tool);
    tool->options.keeps_fields |= tool->options.writes_stream;
    tool->options.finds_function_starts |= tool->view && tool->view->splits_unnamed;
    tool->join_workers |= tool->view && python_view_hides_native(tool->view->python);
    if (tool->no_join_workers || !tool->options.depth)
        tool->join_workers = tool->joins_under_python = false;
    if (tool->options.writes_stream)
        tool->keeps_events_apart = tool->binary_output = tool->options.names_with_samples = true;
    tool_open_output(tool, &tool->paths);
    if (tool->view && tool->out)
        tool->view->columns = output_columns(tool->out);
    tool->trace = trace_create();
    struct error error;
    tool->pipeline = pipeline_create(tool->trace, tool->pool, &tool->options, &error);
    if (!tool->pipeline)
        fail("%s", error.message);
    pipeline_start(tool->pipeline, tool->paths.items, tool->paths.count);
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

static void check_events_exist(struct tool *tool) {
    const char *absent = event_choice_absent(&tool->events, tool->trace);
    if (!absent)
        return;
    AUTO_ARRAY struct buffer list = {0};
    for (event_id event = 1; event < tool->trace->events.count; event++)
        event_list_add(&list, tool->trace, event);
    report_damage(tool);
    const char *why = span_notes_why_absent(absent);
    fail("there is no event '%s'; the input has %s%s%s", absent,
         list.count ? buffer_text(&list) : "none", why ? "; " : "", why ?: "");
}

static void check_fields_exist(struct tool *tool) {
    ARRAY_EACH(name, &tool->fields)
        known_fields_check(tool->trace, &tool->events, *name, false);
    if (tool->options.field)
        known_fields_check(tool->trace, &tool->events, tool->options.field, false);
    if (tool->options.weight)
        known_fields_check(tool->trace, &tool->events, tool->options.weight, true);
}

static void end_input(struct tool *tool) {
    bool damaged = !trace_is_whole(tool->trace);
    if (damaged)
        signals_deliver_interrupt();
    if (tool->replaces_input && tool->trace->lacks_input) {
        report_damage(tool);
        fail(
            "%s is left as it was, since not all of the input could be kept; write to another file",
            tool->output_path);
    }
    // A stream that only tells of a failure upstream must not replace a file either.
    bool failed = pipeline_failed(tool->pipeline) ||
                  (damaged && tool->trace->events.count == 1 && tool->out != stdout);
    if (!failed) {
        if (!tool->has_more_input) {
            check_events_exist(tool);
            check_fields_exist(tool);
        }
    } else if (!tool->options.writes_stream || tool->out != stdout) {
        report_damage(tool);
        leave(EXIT_FAILED);
    }
}

static void flush(struct tool *tool) {
    if (tool->stream)
        stream_writer_flush(tool->stream);
    fflush(tool->out);
    output_check(tool->out);
}

void tool_check_units(const struct tool *tool, event_id a, event_id b) {
    if (trace_event(tool->trace, a)->unit == trace_event(tool->trace, b)->unit ||
        tool->options.weight)
        return;
    bool a_is_time = trace_event(tool->trace, a)->unit == UNIT_NANOSECONDS;
    fail_usage("%s counts nanoseconds and %s does not, so they cannot be taken as one event",
               trace_event_name(tool->trace, a_is_time ? a : b),
               trace_event_name(tool->trace, a_is_time ? b : a));
}

static bool next_chosen(struct tool *tool, struct sample *sample) {
    for (enum pipeline_step step;
         (step = chosen_samples_next(&tool->chosen, &tool->events, tool->pipeline, sample));) {
        if (step != PIPELINE_SAMPLE) {
            if (step == PIPELINE_PAUSE || !tool->stream)
                flush(tool);
            continue;
        }
        if (!tool->keeps_events_apart && tool->events.names.count) {
            tool->summed = tool->summed ?: sample->event;
            tool_check_units(tool, tool->summed, sample->event);
            sample->event = event_choice_sum(&tool->events, sample->event);
        }
        span_notes_add(&tool->span_notes, tool->trace, sample);
        if (tool->goes_by_count && (sample->span || tool->options.weight))
            sample->count = sample->period;
        return true;
    }
    return false;
}

static bool is_joined(struct tool *tool, const struct sample *sample) {
    if (tool->join_workers || !tool->joins_under_python)
        return tool->join_workers;
    const struct thread *thread = trace_thread(tool->trace, sample->thread);
    uint8_t *known = array_at(&tool->runs_python, thread->jit);
    if (!*known)
        *known = python_was_set_up(tool->trace, thread->recording, thread->jit) ? 2 : 1;
    return *known == 2;
}

bool tool_next(struct tool *tool, struct sample *sample) {
    if (tool->out && tool->options.names_with_samples)
        output_check(tool->out);
    while (!tool->joined.join && next_chosen(tool, sample)) {
        if (!is_joined(tool, sample))
            return true;
        joined_samples_hold(&tool->joined, sample, tool->chosen.suspended);
    }
    if (joined_samples_next(&tool->joined, tool->trace, sample, &tool->chosen.suspended))
        return true;
    end_input(tool);
    return false;
}

void tool_start_stream(struct tool *tool) {
    tool->stream = stream_writer_create(
        tool->trace, tool->out, tool->pool,
        (struct stream_claims){.searched = tool->options.depth,
                               .has_spans = tool->options.spans == SPANS_PASSED});
}

static void make_private(struct tool *tool, const struct sample *sample) {
    recording_id id = trace_thread(tool->trace, sample->thread)->recording;
    const struct recording *recording = trace_recording(tool->trace, id);
    if (id != tool->last_made_private)
        output_restrict(tool->out, recording->input_mode, recording->input_group);
    tool->last_made_private = id;
}

void tool_write_sample(struct tool *tool, const struct sample *sample,
                       const struct suspended_unwind *suspended) {
    bool holds_stack =
        suspended && (!suspended_unwind_is_of_chain(suspended) || suspended->snapshot.stack_size);
    if (holds_stack && tool->no_snapshots) {
        suspended = NULL;
    } else if (holds_stack) {
        if (!tool->has_told_of_snapshots)
            note(
                "the stream holds some of the program's stack memory, perhaps with its environment, to finish stacks later; --no-snapshots leaves it out");
        tool->has_told_of_snapshots = true;
        make_private(tool, sample);
    }
    if (sample->payload &&
        layout_has_indirect_field(trace_layout(tool->trace, sample->payload->layout)))
        make_private(tool, sample);
    stream_writer_add(tool->stream, sample, suspended);
}

// One host may call cycles:u what another calls cycles.
static void note_variants_left_out(struct tool *tool) {
    if (tool->trace->recordings.count <= 2)
        return;
    AUTO_ARRAY struct buffer list = {0};
    for (event_id event = 1; event < tool->trace->events.count; event++)
        if (pipeline_event_samples(tool->pipeline, event) &&
            event_choice_passes_over(&tool->events, tool->trace, event))
            event_list_add(&list, tool->trace, event);
    if (list.count)
        note("leaving out %s; another --event adds it", buffer_text(&list));
}

event_id tool_choose_event(struct tool *tool) {
    note_variants_left_out(tool);
    event_id chosen = 0;
    for (event_id event = 1; event < tool->trace->events.count; event++)
        if (event_choice_includes(&tool->events, tool->trace, event) &&
            (!chosen || pipeline_event_samples(tool->pipeline, event) >
                            pipeline_event_samples(tool->pipeline, chosen)))
            chosen = event;
    chosen = tool->events.sum ? tool->events.sum : chosen;
    AUTO_ARRAY struct buffer others = {0};
    for (event_id event = 1; event < tool->trace->events.count; event++)
        if (event != chosen && pipeline_event_samples(tool->pipeline, event) &&
            event_choice_includes(&tool->events, tool->trace, event))
            event_list_add(&others, tool->trace, event);
    const char *name = trace_event_name(tool->trace, chosen);
    if (others.count && tool->events.sum)
        note("adding to %s the samples of %s", name, buffer_text(&others));
    else if (others.count)
        note("using %s, the event with most samples; --event picks another: %s", name,
             buffer_text(&others));
    else if (!pipeline_event_samples(tool->pipeline, chosen))
        note("there are no samples");
    if (!tool->options.weight && !tool->options.field)
        span_notes_suggest(tool->trace, chosen);
    return chosen;
}

static void note_lost_records(const struct tool *tool) {
    double lost = 0, samples = 0;
    ARRAY_EACH(recording, &tool->trace->recordings)
        lost += (double)(*recording)->lost;
    for (event_id event = 1; event < tool->trace->events.count; event++)
        samples += (double)pipeline_event_samples(tool->pipeline, event);
    if (100 * lost > samples)
        note("perf lost %.0f records beside these %.0f samples; trace-diagnose says what to do",
             lost, samples);
}

static void note_missing_names(const struct tool *tool) {
    size_t stack_limit;
    const uint64_t *stack_samples = pipeline_stack_samples(tool->pipeline, &stack_limit);
    struct attribution names = attribution_measure(tool->trace, stack_samples, stack_limit);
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

static void note_reused_addresses(const struct tool *tool) {
    size_t stack_limit;
    const uint64_t *stack_samples = pipeline_stack_samples(tool->pipeline, &stack_limit);
    double share =
        attribution_share_in_doubt(tool->trace, stack_samples, stack_limit, REASON_JIT_MAP_REUSED);
    if (share >= 0.01)
        note(
            "%.1f%% of samples may have a wrong name, as the perf map reuses their addresses; trace-diagnose says what to do",
            100 * share);
}

void tool_deinit(struct tool *tool) {
    if (tool->pipeline) {
        pipeline_destroy(tool->pipeline);
        trace_destroy(tool->trace);
    }
    pool_destroy(tool->pool);
    options_deinit(tool->command->options);
    array_deinit(&tool->options.search.symbol_paths);
    array_deinit(&tool->options.search.servers);
    array_deinit(&tool->paths);
    array_deinit(&tool->runs_python);
    event_choice_deinit(&tool->events);
    arena_deinit(&tool->environment);
}

enum exit_status tool_finish(struct tool *tool) {
    if (tool->out)
        output_commit(tool->out);
    if (!tool->omits_notes && !tool->quiet && tool->options.depth) {
        note_missing_names(tool);
        note_reused_addresses(tool);
        note_lost_records(tool);
    }
    if (!tool->omits_notes && tool->span_notes.all)
        span_notes_say(&tool->span_notes, tool->trace);
    bool damaged = report_damage(tool);
    enum exit_status status = pipeline_failed(tool->pipeline) ? EXIT_FAILED
                              : damaged                       ? EXIT_INCOMPLETE
                                                              : EXIT_DONE;
    tool_deinit(tool);
    return status;
}

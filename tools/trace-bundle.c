#include <signal.h>

#include "libtrace/bundle/gather.h"
#include "libtrace/bundle/wanted.h"
#include "tools/cli/tool.h"

enum { MOST_SUBJECTS = 12, MOST_SOURCES = 3, MOST_FAILURES = 5 };

struct request {
    bool list, sources, debug_paths;
    struct source_options source_options;
};

static const struct wording {
    const char *what, *remedy;
} wordings[REMARK_FAILED] = {
    [REMARK_NO_FILE] = {"not found", "--list prints what to fetch for --sysroot"},
    [REMARK_NO_KERNEL] = {"no kernel symbols for",
                          "pass --kallsyms with root's copy of the target's /proc/kallsyms"},
    [REMARK_NO_MAP] = {"no names for generated code in", "see trace-jit(7)"},
    [REMARK_NO_DEBUG_FILE] = {"no debug info for", "--symbol-path or --debuginfod can add it"},
    [REMARK_NO_DWZ] = {"dwz file not found", "--symbol-path or --debuginfod can add it"},
    [REMARK_NO_DWO] = {"split DWARF not found", "pass the build directory as --symbol-path"},
    [REMARK_NO_SOURCE] = {"source not found", "--source-path can add it"},
    [REMARK_SOURCE_CHANGED] = {"left out, as it is not what was compiled",
                               "--source-path can name the right copy"},
    [REMARK_UNCHECKED] = {"taken on trust, with no build ID to check",
                          "make sure that the files given are the target's"},
    [REMARK_OWN_BOOT] = {"the recording hides where the kernel was, so this fits only its boot",
                         "pass it as --kallsyms to use it"},
    [REMARK_CONFLICT] = {"left out, as the bundle has other content in its place",
                         "use another directory"},
    [REMARK_AMBIGUOUS] = {"the bundle has seen two files that the recording cannot tell apart, and "
                          "will use neither for",
                          "use another directory, or record with --buildid-mmap"},
};

static void note_subjects(const struct interner *subjects, struct wording wording, uint32_t most) {
    uint32_t count = interner_limit(subjects) - 1;
    AUTO_ARRAY struct buffer list = {0};
    for (uint32_t number = 1; number <= count && number <= most; number++)
        buffer_format(&list, "%s%s", number > 1 ? ", " : "",
                      (const char *)interner_bytes(subjects, number));
    if (count > most)
        buffer_format(&list, " and %u more", count - most);
    if (count)
        note("%s: %s; %s", wording.what, buffer_text(&list), wording.remedy);
}

// Returns whether every entry could be written.
static bool report(const struct gathering *gathering, const char *directory) {
    for (size_t kind = 0; kind < LENGTH(wordings); kind++)
        note_subjects(&gathering->remarks[kind], wordings[kind],
                      kind == REMARK_NO_SOURCE ? MOST_SOURCES : MOST_SUBJECTS);
    const struct interner *failures = &gathering->remarks[REMARK_FAILED];
    uint32_t failed = interner_limit(failures) - 1;
    for (uint32_t number = 1; number <= failed && number <= MOST_FAILURES; number++)
        complain("%s", (const char *)interner_bytes(failures, number));
    if (failed > MOST_FAILURES)
        complain("%u more files could not be written", failed - MOST_FAILURES);
    struct bundle_tally tally = bundle_store_tally(gathering->store);
    note("%s: added %zu file%s (%.1f MB), and had %zu already", directory, tally.added,
         tally.added == 1 ? "" : "s", (double)tally.bytes_added / 1e6, tally.kept);
    return !failed;
}

static const struct bundle_store *_Atomic open_store;
static void (*end_by_signal)(int number);

static void discard_unfinished(void) {
    if (open_store)
        bundle_store_discard(open_store);
}

static void on_termination(int number) {
    discard_unfinished();
    end_by_signal(number);
}

// Goes ahead of the handler that all tools have, for each signal that is not ignored.
static void discard_on_termination(void) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < LENGTH(endings); i++) {
        struct sigaction action;
        sigaction(endings[i], NULL, &action);
        if (action.sa_handler == SIG_IGN)
            continue;
        end_by_signal = action.sa_handler;
        action.sa_handler = on_termination;
        sigaction(endings[i], &action, NULL);
    }
}

static bool write_bundle(struct tool *tool, const struct sampled_modules *sampled,
                         struct source_search *sources) {
    struct error error;
    struct gathering gathering = {.store = bundle_store_open(tool->output_path, &error),
                                  .pipeline = tool->pipeline};
    if (!gathering.store)
        fail("%s", error.message);
    open_store = gathering.store;
    discard_on_termination();
    sampled_modules_fetch(sampled, gathering.pipeline);
    ARRAY_EACH(module, sampled) {
        gather_module(&gathering, module, tool->pool);
        if (sources)
            gather_sources(&gathering, module, sources);
    }
    open_store = NULL;
    bool is_whole = report(&gathering, tool->output_path);
    bundle_store_close(gathering.store);
    gathering_deinit(&gathering);
    return is_whole;
}

static void write_list(struct tool *tool, const struct sampled_modules *sampled,
                       struct source_search *sources, bool debug_paths) {
    struct wanted_paths wanted = {
        .pipeline = tool->pipeline, .sources = sources, .debug_paths = debug_paths};
    ARRAY_EACH(module, sampled)
        wanted_paths_add(&wanted, module);
    wanted_paths_write(&wanted, tool->out);
    note_subjects(
        &wanted.refused,
        (struct wording){"not listed, as the name is not a plain path", "copy it by hand"},
        MOST_SUBJECTS);
    if (wanted.lacks_kernel)
        note("the kernel's symbols are missing too, and rsync cannot copy them; save the target's "
             "/proc/kallsyms with cat, as root, and pass it as --kallsyms");
    wanted_paths_deinit(&wanted);
}

static void check_request(const struct request *request, const char *output) {
    struct error error;
    if (!request->list && (!output || strcmp(output, "-") == 0))
        fail_usage("name the bundle's directory with -o DIR, or pass --list");
    if (request->debug_paths && !request->list)
        fail_usage("--debug-paths needs --list");
    if (!source_options_check(&request->source_options, &error))
        fail_usage("%s", error.message);
}

int main(int argc, char **argv) {
    struct tool tool = {.omits_notes = true};
    struct request request = {0};
    const struct option_row options[] = {
        {"sources", OPTION_FLAG, &request.sources, NULL, "take the sampled source files too", 0},
        {"source-path", OPTION_LIST, &request.source_options.directories, "DIR",
         "look for source files under here", 0},
        {"source-map", OPTION_LIST, &request.source_options.maps, "OLD=NEW",
         "what was compiled under OLD is now under NEW", 0},
        {"list", OPTION_FLAG, &request.list, NULL, "print the target's paths that are missing here",
         0},
        {"debug-paths", OPTION_FLAG, &request.debug_paths, NULL,
         "also list where the target may have debug files", 0},
        {0}};
    const struct command command = {
        .name = "trace-bundle",
        .operands = "[FILE...]",
        .summary = "Gather the files that recordings need into the directory named by -o.",
        .example = "trace-bundle --sources -o symbols perf.data",
        .options = options};
    tool_parse(&tool, &command, argc, argv);
    check_request(&request, tool.output_path);
    tool.owns_output = !request.list;
    tool.options.searches_again = true;
    if (!request.sources)
        tool.options.depth = LOOKUP_NAMES;

    tool_open(&tool);
    for (struct sample sample; tool_next(&tool, &sample);)
        continue;
    struct pipeline *pipeline = tool.pipeline;
    struct sampled_modules sampled;
    sampled_modules_init(&sampled, pipeline);
    struct source_search search;
    source_search_init(&search, tool.trace, pipeline_finder(pipeline), &request.source_options);
    struct source_search *sources = request.sources ? &search : NULL;
    bool is_whole = true;
    if (request.list)
        write_list(&tool, &sampled, sources, request.debug_paths);
    else
        is_whole = write_bundle(&tool, &sampled, sources);
    source_search_deinit(&search);
    sampled_modules_deinit(&sampled);
    enum exit_status status = tool_finish(&tool);
    return (int)(is_whole ? status : EXIT_FAILED);
}

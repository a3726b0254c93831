#include "formats/addresses/answer.h"
#include "formats/addresses/log_frames.h"
#include "tools/cli/address_notes.h"
#include "tools/cli/line_batches.h"
#include "tools/cli/output.h"
#include "tools/cli/tool.h"

struct job {
    struct tool tool;
    struct answer_style style;
    const char *program, *build_id;
    struct addresses *addresses;
    struct address_notes notes;
    struct buffer text; // to be written
};

// The two tools' options that may carry a value, which ours do not.
static void respell(int argc, char **argv) {
    static const char *const spellings[][2] = {{"--functions=none", "--no-functions"},
                                               {"--functions=linkage", "--functions"},
                                               {"--inlining=false", "--no-inlines"},
                                               {"--inlining=true", "--inlines"},
                                               {"--inlining", "--inlines"},
                                               {"--demangle=false", "--no-demangle"},
                                               {"--demangle=true", "--demangle"},
                                               {"--demangle=auto", "--demangle"},
                                               {"--demangle=gnu-v3", "--demangle"},
                                               {"--print-address", "--addresses"}};
    for (int i = 1; i < argc; i++)
        for (size_t j = 0; j < LENGTH(spellings); j++)
            if (strcmp(argv[i], spellings[j][0]) == 0)
                argv[i] = (char *)spellings[j][1];
}

static void flush(struct job *job) {
    address_notes_say(&job->notes);
    if (job->text.count)
        fwrite(job->text.items, 1, job->text.count, job->tool.out);
    job->text.count = 0;
    fflush(job->tool.out);
    output_check(job->tool.out);
}

static const char *default_program(const struct job *job) {
    return job->program ?: job->build_id ? "" : "a.out";
}

static module_id default_module(struct job *job) {
    return addresses_module(job->addresses,
                            (struct given_module){GIVEN_BY_USER, MODULE_FILE, default_program(job),
                                                  job->build_id, NULL});
}

struct question {
    struct answer answer;
    module_id module; // 0 if there is nothing to say of it
};

static struct question ask(struct job *job, struct span line, struct arena *arena) {
    struct request request = request_parse(line, job->style.as_llvm);
    bool is_default = !request.path.size && !request.build_id.size;
    if (is_default && job->style.as_llvm && !job->program && !job->build_id)
        request.kind = REQUEST_INVALID;
    const char *path = is_default ? default_program(job)
                                  : arena_copy(arena, request.path.at ?: "", request.path.size);
    const char *id = is_default
                         ? job->build_id
                         : arena_copy(arena, request.build_id.at ?: "", request.build_id.size);
    struct answer answer = {request, .module = path};
    module_id module = addresses_module(
        job->addresses, (struct given_module){GIVEN_BY_USER, MODULE_FILE, path, id, NULL});
    const struct elf_file *file =
        module && job->style.addresses ? addresses_file(job->addresses, module) : NULL;
    answer.is_32_bit = file && file->header.e_ident[EI_CLASS] == ELFCLASS32;
    if (!module || request.kind != REQUEST_CODE)
        return (struct question){answer, 0};
    uint64_t start = 0;
    if (request.function.size) {
        struct sought_function sought = {
            .name = arena_copy(arena, request.function.at, request.function.size)};
        // perf sends a comma to mark the end of an answer.
        if (span_is(request.function, ",") ||
            !addresses_find_function(job->addresses, module, sought, &start))
            return (struct question){answer, span_is(request.function, ",") ? 0 : module};
    }
    answer.request.address += start;
    answer.location = addresses_add(job->addresses, module, answer.request.address, false);
    return (struct question){answer, module};
}

// In JSON, the answers to arguments are one array.
static void answer_lines(struct job *job, const struct batch_line *lines, size_t count,
                         bool are_arguments) {
    AUTO_FREE struct question *questions = allocate_zeroed(count, sizeof *questions);
    struct arena arena = {0};
    for (size_t i = 0; i < count; i++) {
        if (lines[i].is_piece)
            fail("standard input: a line is longer than %d bytes", LONGEST_LINE);
        questions[i] = ask(job, lines[i].text, &arena);
    }
    addresses_run(job->addresses);
    for (size_t i = 0; i < count; i++) {
        bool is_json = job->style.format == ANSWER_JSON;
        buffer_add_text(&job->text, !is_json || !are_arguments ? "" : i ? "," : "[");
        answer_add(&job->text, addresses_trace(job->addresses), &questions[i].answer, job->style);
        buffer_add_text(&job->text, !is_json         ? ""
                                    : !are_arguments ? "\n"
                                    : i + 1 == count ? "]\n"
                                                     : "");
        address_notes_add(&job->notes, questions[i].module, questions[i].answer.location);
    }
    arena_deinit(&arena);
    flush(job);
}

static void filter_lines(struct job *job, struct log_frames *log, const struct batch_line *lines,
                         size_t count) {
    const struct trace *trace = addresses_trace(job->addresses);
    AUTO_FREE struct log_frame *frames = allocate_zeroed(count, sizeof *frames);
    for (size_t i = 0; i < count; i++)
        frames[i] = lines[i].is_piece ? (struct log_frame){0} : log_frames_add(log, lines[i].text);
    addresses_run(job->addresses);
    for (size_t i = 0; i < count; i++) {
        buffer_add(&job->text, lines[i].text.at, lines[i].text.size);
        if (frames[i].location && trace_location(trace, frames[i].location)->finding.frames) {
            buffer_add_text(&job->text, " in ");
            answer_add_for_log(&job->text, trace, frames[i].location,
                               span_is(lines[i].end, "\r\n") ? "\r\n        inlined by "
                                                             : "\n        inlined by ",
                               job->style.basenames);
        }
        buffer_add(&job->text, lines[i].end.at, lines[i].end.size);
        address_notes_add(&job->notes, frames[i].module, frames[i].location);
    }
    flush(job);
}

static void read_lines(struct job *job, const char *path, bool filters) {
    struct line_batches batches = {0};
    struct log_frames log = {job->addresses, .program = job->program};
    struct error error;
    if (!input_open(&batches.input, path, &error))
        fail("%s: %s", path, error.message);
    while (line_batches_next(&batches))
        if (filters)
            filter_lines(job, &log, batches.lines.items, batches.lines.count);
        else
            answer_lines(job, batches.lines.items, batches.lines.count, false);
    line_batches_finish(&batches);
    log_frames_deinit(&log);
}

static void answer_arguments(struct job *job) {
    AUTO_ARRAY ARRAY(struct batch_line) lines = {0};
    ARRAY_EACH(argument, &job->tool.paths)
        array_push(&lines, (struct batch_line){.text = {*argument, strlen(*argument)}});
    answer_lines(job, lines.items, lines.count, true);
}

// llvm-symbolizer goes on without its file, and addr2line does not.
static void check_default_module(struct job *job) {
    module_id module = default_module(job);
    if (!module)
        fail_usage("--build-id takes hex digits, not '%s'", job->build_id);
    if (job->style.as_llvm || !(job->program || job->build_id) ||
        addresses_file(job->addresses, module))
        return;
    location_id location = addresses_add(job->addresses, module, 1, false);
    addresses_run(job->addresses);
    message_set_quiet(false);
    address_notes_add(&job->notes, module, location);
    address_notes_say(&job->notes);
    leave(EXIT_FAILED);
}

static void run(struct job *job, bool filters) {
    struct tool *tool = &job->tool;
    AUTO_ARRAY struct text_list inputs = {0};
    ARRAY_EACH(path, &tool->paths)
        if (filters)
            array_push(&inputs, *path);
    if (!tool->paths.count)
        array_push(&inputs, "-");
    size_t logs = inputs.count;
    array_push(&inputs, default_program(job));
    tool_open_output(tool, &inputs);
    // It may be the debug file of a program of any name.
    if (filters && job->program)
        array_push(&tool->options.search.symbol_paths, job->program);
    struct error error;
    job->notes.addresses = job->addresses =
        addresses_create(tool->pool, &tool->options.search, &error);
    if (!job->addresses)
        fail("%s", error.message);
    check_default_module(job);
    for (size_t i = 0; i < logs; i++)
        read_lines(job, inputs.items[i], filters);
    if (!logs)
        answer_arguments(job);
    output_commit(tool->out);
}

int main(int argc, char **argv) {
    bool as_llvm = text_starts_with(text_base_name(argv[0]), "llvm-symbolizer");
    struct job job = {.tool.reads_no_samples = true,
                      .style = {as_llvm ? ANSWER_LLVM : ANSWER_GNU, .functions = as_llvm,
                                .inlines = as_llvm, .demangle = as_llvm, .as_llvm = as_llvm}};
    struct answer_style *style = &job.style;
    bool filters = false, no_functions = false, no_inlines = false, no_demangle = false;
    const char *ignored;
    const struct option_row options[] = {
        {"exe", OPTION_TEXT, &job.program, "FILE", "the file that the addresses are in", 'e'},
        {"obj", OPTION_TEXT, &job.program, "FILE", "the same", 0},
        {"build-id", OPTION_TEXT, &job.build_id, "HEX", "find the file by its build ID", 0},
        {"filter", OPTION_FLAG, &filters, NULL, "copy a crash log, and name its frames", 0},
        {"addresses", OPTION_FLAG, &style->addresses, NULL, "print each address first", 'a'},
        {"functions", OPTION_FLAG, &style->functions, NULL, "print function names", 'f'},
        {"inlines", OPTION_FLAG, &style->inlines, NULL, "print inlined calls", 'i'},
        {"demangle", OPTION_FLAG, &style->demangle, NULL, "demangle the names", 'C'},
        {"pretty-print", OPTION_FLAG, &style->pretty, NULL, "print one line for each frame", 'p'},
        {"basenames", OPTION_FLAG, &style->basenames, NULL, "leave out directories", 's'},
        {"output-style", OPTION_CHOICE, &style->format, "GNU|LLVM|JSON", "the form of the answers",
         0},
        {"no-functions", OPTION_FLAG, &no_functions, NULL, "as llvm-symbolizer, leave out names",
         0},
        {"no-inlines", OPTION_FLAG, &no_inlines, NULL, "or inlined calls", 0},
        {"no-demangle", OPTION_FLAG, &no_demangle, NULL, "or keep names mangled", 0},
        {"default-arch", OPTION_TEXT, &ignored, "NAME", "ignored; sanitizers pass it", 0},
        {0}};
    const struct command command = {
        .name = "trace-addr2line",
        .operands = "[ADDRESS...]",
        .summary =
            "Print the function, file and line of addresses, as addr2line and llvm-symbolizer do.\n"
            "With --filter, add them to the backtraces in a log.",
        .example = "trace-addr2line -fipC -e app 0x11a9\n  trace-addr2line --filter <crash.log",
        .options = options};
    respell(argc, argv);
    tool_parse(&job.tool, &command, argc, argv);
    style->functions &= !no_functions;
    style->inlines &= !no_inlines;
    style->demangle &= !no_demangle;
    run(&job, filters);
    address_notes_deinit(&job.notes);
    addresses_destroy(job.addresses);
    array_deinit(&job.text);
    tool_deinit(&job.tool);
    return EXIT_DONE;
}

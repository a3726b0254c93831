// A run asks the symbol tables, then has the pool read the DWARF of all binaries at once, and only
// then writes to the trace, in the order of its locations: ids never depend on timing.
#include "libtrace/symbolize/symbolizer.h"

#include "libtrace/base/text.h"
#include "libtrace/model/jit_frame.h"
#include "libtrace/model/names.h"
#include "libtrace/symbolize/name_store.h"

// A program can have thousands of .dwo files, and they go missing together.
enum { MOST_SPLIT_ATTEMPTS = 8 };

// One binary's share of a run.
struct job {
    struct task task;
    struct binary_tables *tables;
    ARRAY(struct debug_query) queries;
    bool intact;
    unsigned split_attempts;
};

// What a run has learnt of one location.
struct progress {
    struct job *job;
    const char *symbol;
    size_t query;      // 1 + its index in the job; 0 if DWARF is not asked
    bool placed;       // it has an address in the binary's files
    bool false_caller; // it is a return address that no call comes before
};

struct symbolizer {
    struct trace *trace;
    struct pool *pool;
    enum lookup_depth depth;
    struct name_store store;
    ARRAY(struct job *) job_by_tables, jobs; // of the run under way
    struct map id_by_text;                   // keyed by where a table keeps the text
    ARRAY(string_id) function_by_symbol;
    ARRAY(struct frame) frames;
    struct buffer name;
};

struct symbolizer *symbolizer_create(struct trace *trace, struct finder *finder, struct pool *pool,
                                     enum lookup_depth depth) {
    struct symbolizer *symbolizer = NEW(struct symbolizer);
    *symbolizer = (struct symbolizer){.trace = trace,
                                      .pool = pool,
                                      .depth = depth,
                                      .store = {.trace = trace, .finder = finder, .pool = pool}};
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer) {
    if (!symbolizer)
        return;
    name_store_deinit(&symbolizer->store);
    array_deinit(&symbolizer->job_by_tables);
    array_deinit(&symbolizer->jobs);
    map_deinit(&symbolizer->id_by_text);
    array_deinit(&symbolizer->function_by_symbol);
    array_deinit(&symbolizer->frames);
    array_deinit(&symbolizer->name);
    free(symbolizer);
}

// NULL for a module that has no files.
static struct module_names *names_of(struct symbolizer *symbolizer, module_id module) {
    if (!module_has_files(symbolizer->trace, module))
        return NULL;
    return name_store_of(&symbolizer->store, module);
}

void symbolizer_prefetch(struct symbolizer *symbolizer, module_id module) {
    struct module_names *names = symbolizer->depth ? names_of(symbolizer, module) : NULL;
    if (!names)
        return;
    name_store_prefetch(&symbolizer->store, names);
    if (symbolizer->depth == LOOKUP_LINES && names->tables->debug)
        debug_info_prefetch(names->tables->debug);
}

bool symbolizer_symbol_at(struct symbolizer *symbolizer, module_id module, uint64_t address,
                          struct symbol *symbol) {
    struct module_names *names = names_of(symbolizer, module);
    if (!names)
        return false;
    const struct elf_symbols *symbols = name_store_symbols(&symbolizer->store, names->tables);
    const struct table_symbol *found = symbol_table_find(&symbols->table, address);
    if (found)
        *symbol = (struct symbol){found->name, found->start, found->end - found->start};
    return found;
}

static void run_job(void *argument) {
    struct job *job = argument;
    debug_info_look_up(job->tables->debug, job->queries.items, job->queries.count);
}

static struct job *job_for(struct symbolizer *symbolizer, struct binary_tables *tables) {
    struct job **job = array_at(&symbolizer->job_by_tables, tables->number);
    if (!*job) {
        *job = NEW(struct job);
        **job = (struct job){.task = {.run = run_job, .argument = *job}, .tables = tables};
        array_push(&symbolizer->jobs, *job);
    }
    return *job;
}

static struct progress ask_tables(struct symbolizer *symbolizer, const struct location *location) {
    struct module_names *names = names_of(symbolizer, location->facts.module);
    if (!names)
        return (struct progress){0};
    struct progress progress = {.job = job_for(symbolizer, names->tables)};
    uint64_t address;
    progress.placed =
        name_store_address(&symbolizer->store, names, location_lookup_offset(location), &address);
    if (!progress.placed)
        return progress;
    const struct elf_symbols *symbols = name_store_symbols(&symbolizer->store, names->tables);
    const struct table_symbol *symbol = symbol_table_find(&symbols->table, address);
    bool is_return = location->facts.flags & LOCATION_RETURN;
    if (!symbol && is_return)
        symbol = elf_symbols_signal_return(symbols, address + 1);
    // Frame-pointer walks pick up pointers to functions, which must not cost a look into DWARF.
    if (!symbol && elf_symbols_is_padding(symbols, address)) {
        progress.false_caller = is_return;
        return progress;
    }
    progress.symbol = symbol ? symbol->name : NULL;
    if (names->tables->debug && (!symbol || symbolizer->depth == LOOKUP_LINES)) {
        array_push(&progress.job->queries, (struct debug_query){.address = address});
        progress.query = progress.job->queries.count;
    }
    return progress;
}

static const char *from_kernel_listing(struct symbolizer *symbolizer,
                                       const struct location *location) {
    struct module_names *names = names_of(symbolizer, location->facts.module);
    if (!names || !names->listing)
        return NULL;
    return name_store_listed_name(&symbolizer->store, names, location_lookup_offset(location));
}

// perf records the name of a BPF program or a trampoline as its module's path.
static const char *from_recorded_symbol(struct symbolizer *symbolizer,
                                        const struct location *location) {
    const struct module *module = trace_module(symbolizer->trace, location->facts.module);
    return module->facts.kind == MODULE_KERNEL_SYMBOL
               ? trace_text(symbolizer->trace, module->facts.path)
               : NULL;
}

// For a location that the ELF symbol table does not name, in the order they are asked. They run
// while the pool reads DWARF, whose name is the last resort.
static const char *(*const name_providers[])(struct symbolizer *, const struct location *) = {
    from_kernel_listing, from_recorded_symbol};

static bool is_intact(const struct binary *binary) {
    return (!binary->code || elf_file_is_intact(binary->code)) &&
           (!binary->symbols || elf_file_is_intact(binary->symbols)) &&
           (!binary->debug || elf_file_is_intact(binary->debug)) &&
           (!binary->alternate || elf_file_is_intact(binary->alternate));
}

static string_id add_text(struct symbolizer *symbolizer, const char *text) {
    uint64_t *id = map_at(&symbolizer->id_by_text, (uintptr_t)text);
    if (!*id)
        *id = trace_add_text(symbolizer->trace, text);
    return (string_id)*id;
}

static void add_frame(struct symbolizer *symbolizer, struct source_frame source,
                      enum frame_kind kind) {
    struct frame frame = {.symbol = add_text(symbolizer, source.function),
                          .file = add_text(symbolizer, source.file),
                          .line = source.line,
                          .kind = kind};
    if (kind == FRAME_JIT && frame.symbol) {
        struct frame generated = jit_frame_from_text(
            symbolizer->trace, cursor_over(source.function, strlen(source.function)));
        generated.file = generated.file ? generated.file : frame.file;
        generated.line = frame.line;
        array_push(&symbolizer->frames, generated);
        return;
    }
    string_id *function = array_at(&symbolizer->function_by_symbol, frame.symbol);
    if (!*function) {
        symbolizer->name.count = 0;
        name_add_short(&symbolizer->name, trace_text(symbolizer->trace, frame.symbol));
        *function = trace_add_text(symbolizer->trace, buffer_text(&symbolizer->name));
    }
    frame.function = *function;
    array_push(&symbolizer->frames, frame);
}

// The symbol table names the outermost frame wherever it can, so that both depths agree.
static frames_id add_frames(struct symbolizer *symbolizer, const char *symbol,
                            struct debug_answer answer, enum frame_kind kind) {
    struct source_frame outermost = {.file = ""};
    if (answer.count)
        outermost = answer.frames[answer.count - 1];
    if (symbol)
        outermost.function = symbol;
    if (!outermost.function || !*outermost.function)
        return 0;
    symbolizer->frames.count = 0;
    if (symbolizer->depth == LOOKUP_LINES) {
        for (size_t i = 0; i + 1 < answer.count; i++)
            add_frame(symbolizer, answer.frames[i], kind);
    } else {
        outermost = (struct source_frame){.function = outermost.function, .file = ""};
    }
    add_frame(symbolizer, outermost, kind);
    return trace_add_frames(symbolizer->trace, symbolizer->frames.items, symbolizer->frames.count);
}

static enum reason why_unnamed(struct symbolizer *symbolizer, const struct module *module,
                               const struct progress *progress) {
    if (!progress->job)
        return module_is_kernel(module) ? REASON_KERNEL_SYMBOLS_MISSING : REASON_NOT_SYMBOLIZED;
    struct binary_tables *tables = progress->job->tables;
    const struct binary *binary = tables->binary;
    if (!progress->job->intact || name_store_symbols(&symbolizer->store, tables)->damaged ||
        (binary->has_damaged_copy && !binary->symbols && !progress->false_caller))
        return REASON_FILE_DAMAGED;
    if (progress->placed)
        return progress->false_caller ? REASON_BAD_ADDRESS : REASON_STRIPPED;
    if (binary->missing)
        return binary->missing;
    if (module_is_kernel(module))
        return REASON_KERNEL_SYMBOLS_MISSING;
    return binary->code ? REASON_STRIPPED : REASON_FILE_MISSING;
}

static void note_split_attempt(struct symbolizer *symbolizer, module_id id, struct job *job,
                               struct debug_answer answer) {
    if (job->split_attempts == MOST_SPLIT_ATTEMPTS)
        return;
    const struct module *module = trace_module(symbolizer->trace, id);
    size_t before = module->attempts.count;
    struct attempt attempt = {add_text(symbolizer, answer.split_place), answer.split_outcome, 0};
    trace_add_attempt(symbolizer->trace, id, attempt);
    job->split_attempts += module->attempts.count > before;
}

static enum frame_kind kind_in(const struct trace *trace, const struct module *module) {
    if (module_is_kernel(module))
        return FRAME_KERNEL;
    return module_is_injected(trace, module) ? FRAME_JIT : FRAME_NATIVE;
}

static void store_finding(struct symbolizer *symbolizer, location_id location,
                          const struct progress *progress) {
    module_id id = trace_location(symbolizer->trace, location)->facts.module;
    const struct module *module = trace_module(symbolizer->trace, id);
    struct debug_answer answer = {.no_lines = REASON_NO_DEBUG_INFO};
    if (progress->query)
        answer = progress->job->queries.items[progress->query - 1].answer;
    if (progress->query && answer.split_place)
        note_split_attempt(symbolizer, id, progress->job, answer);
    struct finding finding = {.depth = symbolizer->depth};
    if (!progress->job || progress->job->intact)
        finding.frames =
            add_frames(symbolizer, progress->symbol, answer, kind_in(symbolizer->trace, module));
    if (!finding.frames)
        finding.no_name = why_unnamed(symbolizer, module, progress);
    else if (symbolizer->depth == LOOKUP_LINES)
        finding.no_lines = answer.no_lines;
    trace_improve_finding(symbolizer->trace, location, finding);
}

void symbolizer_run(struct symbolizer *symbolizer, const location_id *locations, size_t count) {
    const struct trace *trace = symbolizer->trace;
    AUTO_FREE struct progress *progress = allocate_zeroed(count + 1, sizeof *progress);
    for (size_t i = 0; i < count; i++)
        symbolizer_prefetch(symbolizer, trace_location(trace, locations[i])->facts.module);
    for (size_t i = 0; i < count; i++)
        progress[i] = ask_tables(symbolizer, trace_location(trace, locations[i]));
    ARRAY_EACH(job, &symbolizer->jobs)
        if ((*job)->queries.count)
            pool_submit(symbolizer->pool, &(*job)->task);
    for (size_t i = 0; i < count; i++)
        for (size_t next = 0; !progress[i].symbol && next < LENGTH(name_providers); next++)
            progress[i].symbol =
                name_providers[next](symbolizer, trace_location(trace, locations[i]));
    ARRAY_EACH(job, &symbolizer->jobs) {
        if ((*job)->queries.count)
            pool_await(symbolizer->pool, &(*job)->task);
        (*job)->intact = is_intact((*job)->tables->binary);
    }
    for (size_t i = 0; i < count; i++)
        store_finding(symbolizer, locations[i], &progress[i]);
    ARRAY_EACH(job, &symbolizer->jobs) {
        symbolizer->job_by_tables.items[(*job)->tables->number] = NULL;
        array_deinit(&(*job)->queries);
        free(*job);
    }
    symbolizer->jobs.count = 0;
}

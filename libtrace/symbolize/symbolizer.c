// A run asks the symbol tables, then has the pool read the DWARF of all binaries at once, and only
// then writes to the trace, in the order of its locations: ids never depend on timing.
#include "libtrace/symbolize/symbolizer.h"

#include "libtrace/locate/function_extents.h"
#include "libtrace/model/names.h"
#include "libtrace/symbolize/frame_maker.h"
#include "libtrace/unwind/landmarks.h"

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
    const char *go_function; // as Go's table has it, which a stripped file has too
    uint64_t address;
    const struct table_symbol *folded; // if the table has other functions with its code
    size_t query;                      // 1 + its index in the job; 0 if DWARF is not asked
    bool seeks_folded;  // two more queries follow: for its own function, and for any other
    bool goes_by_dwarf; // of folded functions, it is the one that has lines
    bool placed;        // it has an address in the binary's files
    bool is_cython;     // its name depends on its source file, so it needs lines at any depth
    bool false_caller;  // it is a return address that no call comes before
};

struct symbolizer {
    struct trace *trace;
    struct pool *pool;
    enum lookup_depth depth;
    bool finds_function_starts;
    struct name_store store;
    ARRAY(struct job *) job_by_tables, jobs; // of the run under way
    struct frame_maker maker;
    struct source_frames go_frames;
};

struct symbolizer *symbolizer_create(struct trace *trace, struct finder *finder, struct pool *pool,
                                     enum lookup_depth depth) {
    struct symbolizer *symbolizer = NEW(struct symbolizer);
    *symbolizer = (struct symbolizer){.trace = trace,
                                      .pool = pool,
                                      .depth = depth,
                                      .maker = {.trace = trace},
                                      .store = {.trace = trace, .finder = finder, .pool = pool}};
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer) {
    if (!symbolizer)
        return;
    name_store_deinit(&symbolizer->store);
    array_deinit(&symbolizer->job_by_tables);
    array_deinit(&symbolizer->jobs);
    frame_maker_deinit(&symbolizer->maker);
    array_deinit(&symbolizer->go_frames);
    free(symbolizer);
}

void symbolizer_find_function_starts(struct symbolizer *symbolizer) {
    symbolizer->finds_function_starts = true;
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
    const struct elf_file *code = names->tables->binary->code;
    if (symbolizer->depth == LOOKUP_LINES && names->tables->debug && !(code && code->is_go))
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
    return found || go_table_symbol(&symbols->go, address, symbol);
}

const struct symbol_table *symbolizer_table(struct symbolizer *symbolizer, module_id module) {
    return &name_store_symbols(&symbolizer->store, names_of(symbolizer, module)->tables)->table;
}

bool symbolizer_go_frame_at(struct symbolizer *symbolizer, module_id module, uint64_t address,
                            struct go_frame *frame) {
    struct module_names *names = names_of(symbolizer, module);
    return names && go_table_frame(&name_store_symbols(&symbolizer->store, names->tables)->go,
                                   address, frame);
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

// Whether a supposed return address is the first byte of a function, with no call before it.
static bool is_bare_start(const struct binary *binary, const struct elf_symbols *symbols,
                          uint64_t address) {
    const struct table_symbol *next = symbol_table_find(&symbols->table, address);
    const struct abi *abi = binary->code ? abi_of_machine(binary->code->header.e_machine) : NULL;
    return next && next->start == address && abi && binary->code->header.e_type != ET_REL &&
           !landmark_follows_call(abi, binary->code, address);
}

static void ask_dwarf(struct symbolizer *symbolizer, struct progress *progress) {
    __typeof__(&progress->job->queries) queries = &progress->job->queries;
    const char *own = progress->folded || progress->seeks_folded
                          ? trace_text(symbolizer->trace,
                                       frame_maker_short_name(&symbolizer->maker, progress->symbol))
                          : NULL;
    array_push(queries,
               (struct debug_query){.address = progress->address,
                                    .only_function =
                                        progress->folded && !progress->goes_by_dwarf ? own : NULL});
    progress->query = queries->count;
    for (int other = 0; progress->seeks_folded && other < 2; other++)
        array_push(queries, (struct debug_query){.address = progress->address,
                                                 .only_function = own,
                                                 .any_other = other});
}

static struct progress ask_tables(struct symbolizer *symbolizer, const struct location *location) {
    struct module_names *names = names_of(symbolizer, location->facts.module);
    if (!names)
        return (struct progress){0};
    struct progress progress = {.job = job_for(symbolizer, names->tables)};
    uint64_t address;
    progress.placed =
        name_store_address(&symbolizer->store, names, location_lookup_offset(location), &address);
    bool is_return = location->facts.flags & LOCATION_RETURN;
    const struct elf_file *code =
        module_is_kernel(names->module) ? NULL : names->tables->binary->code;
    progress.false_caller =
        is_return && code && !(progress.placed && elf_file_may_be_code(code, address));
    if (!progress.placed || progress.false_caller)
        return progress;
    const struct elf_symbols *symbols = name_store_symbols(&symbolizer->store, names->tables);
    const struct table_symbol *symbol = symbol_table_find(&symbols->table, address);
    struct go_frame go_frame;
    progress.address = address;
    if (go_table_frame(&symbols->go, address, &go_frame)) {
        progress.go_function = go_frame.function;
        progress.symbol = symbol ? symbol->name : go_frame.function;
        return progress;
    }
    bool is_neighbour = is_return && symbol && symbol->end == address + 1 &&
                        !module_is_kernel(names->module) &&
                        is_bare_start(names->tables->binary, symbols, address + 1);
    if (is_neighbour || (!symbol && is_return))
        symbol = elf_symbols_signal_return(symbols, address + 1);
    // Frame-pointer walks pick up pointers to functions, which must not cost a look into DWARF.
    if (!symbol && (is_neighbour || elf_symbols_is_padding(symbols, address))) {
        progress.false_caller = is_return;
        return progress;
    }
    progress.symbol = symbol ? symbol->name : NULL;
    struct folded_code folded =
        symbol ? folded_code_at(&names->tables->folding, symbol) : (struct folded_code){0};
    if (folded.count) {
        progress.folded = symbol;
        progress.symbol = folded.names[0];
        // A recording must get the same name without DWARF. A lone address is always looked up in
        // it.
        progress.goes_by_dwarf = names->module->giver;
    }
    progress.is_cython = symbol && strstr(progress.symbol, CYTHON_PREFIX);
    if (names->tables->debug &&
        (!symbol || progress.is_cython || symbolizer->depth == LOOKUP_LINES)) {
        progress.seeks_folded =
            symbol && !folded.count && names->tables->folding.linker == LINKER_MAY_HIDE;
        ask_dwarf(symbolizer, &progress);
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

// Go's linker lists the C functions that it links, without their frames or lines.
static const char *from_go_table(struct symbolizer *symbolizer, const struct location *location) {
    struct module_names *names = names_of(symbolizer, location->facts.module);
    struct symbol symbol;
    uint64_t address;
    if (!names || !names->tables->binary->code || !names->tables->binary->code->is_go ||
        !name_store_address(&symbolizer->store, names, location_lookup_offset(location), &address))
        return NULL;
    return go_table_symbol(&name_store_symbols(&symbolizer->store, names->tables)->go, address,
                           &symbol)
               ? symbol.name
               : NULL;
}

// For a location that the ELF symbol table does not name, in the order they are asked. They run
// while the pool reads DWARF, whose name is the last resort.
static const char *(*const name_providers[])(struct symbolizer *, const struct location *) = {
    from_kernel_listing, from_recorded_symbol, from_go_table};

static bool is_intact(const struct binary *binary) {
    return (!binary->code || elf_file_is_intact(binary->code)) &&
           (!binary->symbols || elf_file_is_intact(binary->symbols)) &&
           (!binary->debug || elf_file_is_intact(binary->debug)) &&
           (!binary->alternate || elf_file_is_intact(binary->alternate));
}

static struct frame *add_frame(struct symbolizer *symbolizer, const struct progress *progress,
                               struct source_frame source, enum frame_kind kind) {
    return frame_maker_add(&symbolizer->maker, progress->job ? progress->job->tables : NULL, source,
                           kind);
}

// The symbol table names the outermost frame wherever it can, so that both depths agree.
static frames_id add_frames(struct symbolizer *symbolizer, const struct progress *progress,
                            struct debug_answer answer, enum frame_kind kind) {
    struct source_frame outermost = {.file = ""};
    if (answer.count)
        outermost = answer.frames[answer.count - 1];
    if (progress->symbol && !(progress->goes_by_dwarf && outermost.function && *outermost.function))
        outermost.function = progress->symbol;
    if (!outermost.function || !*outermost.function)
        return 0;
    if (symbolizer->depth == LOOKUP_LINES) {
        for (size_t i = 0; i + 1 < answer.count; i++)
            add_frame(symbolizer, progress, answer.frames[i], kind);
    } else if (!progress->is_cython) {
        outermost = (struct source_frame){.function = outermost.function, .file = ""};
    }
    struct frame *last = add_frame(symbolizer, progress, outermost, kind);
    if (progress->go_function)
        last->function = frame_maker_short_name(&symbolizer->maker, progress->go_function);
    return frame_maker_finish(&symbolizer->maker);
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
    if (module->giver && binary->code && binary->code->header.e_type != ET_REL &&
        (progress->false_caller || !elf_file_may_be_code(binary->code, progress->address)))
        return REASON_NOT_CODE;
    if (progress->false_caller || progress->placed)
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
    struct attempt attempt = {frame_maker_text(&symbolizer->maker, answer.split_place),
                              answer.split_outcome, 0};
    trace_add_attempt(symbolizer->trace, id, attempt);
    job->split_attempts += module->attempts.count > before;
}

static enum frame_kind kind_in(const struct trace *trace, const struct module *module) {
    if (module_is_kernel(module))
        return FRAME_KERNEL;
    return module_is_injected(trace, module) ? FRAME_JIT : FRAME_NATIVE;
}

static struct debug_answer answer_from_go(struct symbolizer *symbolizer,
                                          const struct progress *progress) {
    const struct go_table *table =
        &name_store_symbols(&symbolizer->store, progress->job->tables)->go;
    symbolizer->go_frames.count = 0;
    bool is_read = go_table_add_frames(table, progress->address, &symbolizer->go_frames);
    return (struct debug_answer){.frames = symbolizer->go_frames.items,
                                 .count = symbolizer->go_frames.count,
                                 .no_lines = is_read ? REASON_NONE : REASON_NO_DEBUG_INFO};
}

// Where DWARF has both the symbol's function and another at the address, this makes `answer` that
// of the former. It returns the names of the others.
static struct folded_code find_folded(const struct progress *progress,
                                      struct debug_answer *answer) {
    if (progress->folded)
        return folded_code_at(&progress->job->tables->folding, progress->folded);
    if (!progress->seeks_folded)
        return (struct folded_code){0};
    struct debug_answer own = progress->job->queries.items[progress->query].answer;
    struct debug_answer other = progress->job->queries.items[progress->query + 1].answer;
    if (!own.count || !other.count)
        return (struct folded_code){0};
    *answer = own;
    return (struct folded_code){{progress->symbol, other.frames[other.count - 1].function}, 2};
}

static void store_finding(struct symbolizer *symbolizer, location_id location,
                          const struct progress *progress) {
    module_id id = trace_location(symbolizer->trace, location)->facts.module;
    const struct module *module = trace_module(symbolizer->trace, id);
    struct debug_answer answer = {.no_lines = REASON_NO_DEBUG_INFO};
    if (progress->query)
        answer = progress->job->queries.items[progress->query - 1].answer;
    else if (progress->go_function && symbolizer->depth == LOOKUP_LINES)
        answer = answer_from_go(symbolizer, progress);
    if (progress->query && answer.split_place)
        note_split_attempt(symbolizer, id, progress->job, answer);
    struct folded_code folded = find_folded(progress, &answer);
    enum frame_kind kind = kind_in(symbolizer->trace, module);
    struct finding finding = {.depth = symbolizer->depth};
    if (!progress->job || progress->job->intact)
        finding.frames = add_frames(symbolizer, progress, answer, kind);
    if (!finding.frames)
        finding.no_name = why_unnamed(symbolizer, module, progress);
    else if (symbolizer->depth == LOOKUP_LINES)
        finding.no_lines = answer.no_lines;
    struct address_range extent;
    if (finding.no_name == REASON_STRIPPED && symbolizer->finds_function_starts &&
        progress->address &&
        function_extents_around(progress->job->tables->binary->code, progress->address, &extent) &&
        extent.start <= UINT32_MAX)
        finding.function_start = (uint32_t)extent.start;
    if (finding.frames && folded.count) {
        for (size_t i = 1; i < folded.count; i++)
            add_frame(symbolizer, progress,
                      (struct source_frame){.function = folded.names[i], .file = ""}, kind);
        finding.ambiguity = REASON_CODE_FOLDED;
        finding.other_names = frame_maker_finish(&symbolizer->maker);
    }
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

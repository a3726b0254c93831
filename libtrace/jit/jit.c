#include "libtrace/jit/jit.h"

#include "libtrace/jit/jit_finding.h"
#include "libtrace/jit/jit_refiner.h"

struct jit_names {
    struct trace *trace;
    struct jit_search *search;
    struct jit_refiner *refiner;
    struct pool *pool;
    ARRAY(struct named_thread {
        uint32_t epoch;
        thread_id thread;
    }) named_threads; // by the thread that came in
};

struct jit_names *jit_names_create(struct trace *trace, const struct search_options *options,
                                   struct symbolizer *symbolizer, struct pool *pool) {
    struct jit_names *names = NEW(struct jit_names);
    names->trace = trace;
    names->pool = pool;
    names->search = jit_search_create(trace, options);
    names->refiner = jit_refiner_create(trace, names->search, symbolizer);
    return names;
}

void jit_names_destroy(struct jit_names *names) {
    if (!names)
        return;
    jit_refiner_destroy(names->refiner);
    jit_search_destroy(names->search);
    array_deinit(&names->named_threads);
    free(names);
}

bool jit_names_refresh(struct jit_names *names) {
    return jit_search_refresh(names->search);
}

static thread_id with_name(struct jit_names *names, thread_id id) {
    struct thread thread = *trace_thread(names->trace, id);
    if (thread.name || !trace_module(names->trace, thread.jit)->process)
        return id;
    const struct jit_file *file = jit_search_chosen(names->search, thread.jit).log;
    struct cursor name =
        file ? python_log_thread_name(file->log, thread.pid, thread.tid) : cursor_over(NULL, 0);
    thread.name = trace_add_bytes(names->trace, name.at, name.left);
    return trace_add_thread(names->trace, thread);
}

void jit_names_refine(struct jit_names *names, struct sample *sample) {
    jit_refiner_run(names->refiner, sample);
    struct named_thread *known = array_at(&names->named_threads, sample->thread);
    if (known->epoch != jit_search_epoch(names->search))
        *known = (struct named_thread){jit_search_epoch(names->search),
                                       with_name(names, sample->thread)};
    sample->thread = known->thread;
}

static struct jit_entry entry_of(struct jit_names *names, const struct location *location) {
    return jit_look_up(names->search, names->trace, location->facts.module,
                       location_lookup_offset(location), location->facts.version);
}

// A process that has only inherited code shows the file that its names come from.
static void report(struct jit_names *names, module_id id) {
    struct module *module = trace_module(names->trace, id);
    for (int forks = 0; id && forks < JIT_MAX_ANCESTORS; forks++) {
        jit_search_report(names->search, id);
        const struct module *ancestor = trace_module(names->trace, id);
        if (!module->part_file[PART_SYMBOLS]) {
            module->part_file[PART_SYMBOLS] = ancestor->part_file[PART_SYMBOLS];
            module->trust = ancestor->trust;
        }
        id = jit_search_parent(names->search, id);
    }
}

void jit_names_run(struct jit_names *names, const location_id *locations, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct location *location = trace_location(names->trace, locations[i]);
        report(names, location->facts.module);
        trace_improve_finding(
            names->trace, locations[i],
            jit_finding_of(names->trace, names->pool, entry_of(names, location), location->facts));
    }
}

static struct jit_body body_of(struct jit_entry entry) {
    const struct jit_dump_body *dumped = entry.dump ? jit_dump_body(entry.dump, entry.body) : NULL;
    if (dumped)
        return (struct jit_body){entry.extent, dumped->code, dumped->eh_frame};
    return (struct jit_body){.extent = entry.extent,
                             .code = entry.logged ? entry.logged->code : cursor_over(NULL, 0)};
}

struct cursor jit_names_text_at(struct jit_names *names, module_id module, uint64_t address,
                                struct jit_body *body) {
    struct jit_entry entry =
        jit_look_up(names->search, names->trace, module, address, jit_version_unknown);
    *body = body_of(entry);
    return entry.name;
}

bool jit_names_body(struct jit_names *names, location_id location, struct jit_body *body) {
    struct jit_entry entry = entry_of(names, trace_location(names->trace, location));
    *body = body_of(entry);
    return entry.name.left;
}

static void add_needed(const struct trace *trace, module_id module, enum jit_format format,
                       const struct jit_file *found, struct jit_needed_files *needed) {
    array_push(needed, (struct jit_needed_file){found, jit_target_path(trace, module, format),
                                                jit_bundle_path(trace, module, format)});
}

void jit_names_needed_files(struct jit_names *names, module_id module,
                            struct jit_needed_files *needed) {
    for (int forks = 0; module && forks < JIT_MAX_ANCESTORS; forks++) {
        struct jit_chosen_files own = jit_search_chosen(names->search, module);
        bool dumps = trace_module(names->trace, module)->process->jitdump;
        AUTO_FREE char *log_path = jit_target_path(names->trace, module, JIT_PYTHON_LOG);
        if (own.map || !(dumps || own.log))
            add_needed(names->trace, module, JIT_PERF_MAP, own.map, needed);
        if (dumps)
            add_needed(names->trace, module, JIT_DUMP, own.dump, needed);
        if (log_path)
            add_needed(names->trace, module, JIT_PYTHON_LOG, own.log, needed);
        module = jit_search_parent(names->search, module);
    }
}

void jit_needed_files_deinit(struct jit_needed_files *needed) {
    ARRAY_EACH(file, needed) {
        free(file->target);
        free(file->bundled);
    }
    array_deinit(needed);
}

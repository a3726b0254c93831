#include "libtrace/jit/jit.h"

#include "libtrace/jit/jit_lookup.h"
#include "libtrace/jit/jit_refiner.h"
#include "libtrace/model/jit_frame.h"

struct jit_names {
    struct trace *trace;
    struct jit_search *search;
    struct jit_refiner *refiner;
};

struct jit_names *jit_names_create(struct trace *trace, const struct search_options *options,
                                   struct symbolizer *symbolizer) {
    struct jit_names *names = NEW(struct jit_names);
    names->trace = trace;
    names->search = jit_search_create(trace, options);
    names->refiner = jit_refiner_create(trace, names->search, symbolizer);
    return names;
}

void jit_names_destroy(struct jit_names *names) {
    if (!names)
        return;
    jit_refiner_destroy(names->refiner);
    jit_search_destroy(names->search);
    free(names);
}

bool jit_names_refresh(struct jit_names *names) {
    return jit_search_refresh(names->search);
}

void jit_names_refine(struct jit_names *names, struct sample *sample) {
    jit_refiner_run(names->refiner, sample);
}

static struct jit_entry entry_of(struct jit_names *names, const struct location *location) {
    return jit_look_up(names->search, names->trace, location->facts.module,
                       location_lookup_offset(location), location->facts.version);
}

static struct frame outermost(const struct trace *trace, frames_id id) {
    struct frames frames = trace_frames(trace, id);
    return frames.items[frames.count - 1];
}

// A perf map has no times, so a sample may have been in any function that it lists at the address.
static frames_id earlier_names(struct trace *trace, struct jit_entry entry, uint64_t address,
                               frames_id shown) {
    enum { MOST_COMPARED = 32 };
    struct frame found[MAX_OTHER_NAMES + 1] = {outermost(trace, shown)};
    size_t count = 1;
    uint32_t number = entry.map_line;
    for (int i = 0; i < MOST_COMPARED && count < LENGTH(found) && number &&
                    (number = jit_ranges_last(&entry.map->entries, address, number - 1));
         i++) {
        found[count] =
            outermost(trace, jit_frames_from_text(trace, perf_map_name(entry.map, number)));
        size_t same = 0;
        while (found[same].function != found[count].function)
            same++;
        count += same == count;
    }
    return trace_add_frames(trace, found + 1, count - 1);
}

static struct finding finding_of(struct jit_names *names, const struct location *location) {
    struct jit_entry entry = entry_of(names, location);
    if (!entry.name.left)
        return (struct finding){.no_name = entry.missing, .depth = LOOKUP_LINES};
    if (!entry.dump) {
        frames_id frames = jit_frames_from_text(names->trace, entry.name);
        frames_id others =
            earlier_names(names->trace, entry, location_lookup_offset(location), frames);
        return (struct finding){.frames = frames,
                                .no_lines = REASON_JIT_NO_LINES,
                                .depth = LOOKUP_LINES,
                                .ambiguity = others ? REASON_JIT_MAP_REUSED : REASON_NONE,
                                .other_names = others};
    }
    struct frame frame = jit_frame_from_text(names->trace, entry.name);
    const struct jit_dump_line *line =
        jit_dump_line_at(entry.dump, entry.body, location_lookup_offset(location));
    if (line && line->file.left) {
        AUTO_ARRAY struct buffer path = {0};
        jit_add_path(&path, line->file);
        frame.file = trace_add_bytes(names->trace, path.items, path.count);
    }
    if (line && frame.file)
        frame.line = line->line;
    return (struct finding){.frames = trace_add_frames(names->trace, &frame, 1),
                            .no_lines = frame.line ? REASON_NONE : REASON_JIT_NO_LINES,
                            .depth = LOOKUP_LINES};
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
        trace_improve_finding(names->trace, locations[i], finding_of(names, location));
    }
}

struct cursor jit_names_text_at(struct jit_names *names, module_id module, uint64_t address,
                                struct address_range *extent) {
    struct jit_entry entry =
        jit_look_up(names->search, names->trace, module, address, jit_version_unknown);
    *extent = entry.extent;
    return entry.name;
}

bool jit_names_body(struct jit_names *names, location_id location, struct jit_body *body) {
    struct jit_entry entry = entry_of(names, trace_location(names->trace, location));
    *body = (struct jit_body){.extent = entry.extent};
    if (entry.dump)
        body->code = jit_dump_body(entry.dump, entry.body)->code;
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
        if (own.map || !dumps)
            add_needed(names->trace, module, JIT_PERF_MAP, own.map, needed);
        if (dumps)
            add_needed(names->trace, module, JIT_DUMP, own.dump, needed);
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

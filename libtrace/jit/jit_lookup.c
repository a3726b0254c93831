#include "libtrace/jit/jit_lookup.h"

#include "libtrace/jit/jit_guess.h"
#include "libtrace/model/bytecode_place.h"

// Past these counts an address is taken to be in doubt, so that a lookup stays cheap.
enum { MAX_BODIES_COMPARED = 256, MAX_SUCCESSORS = 64 };

static const struct jit_entry gap = {.missing = REASON_JIT_MAP_GAP};

static struct jit_entry body_entry(const struct jit_dump *dump, uint32_t number, uint64_t address) {
    if (!number || number > dump->bodies.count)
        return gap;
    const struct jit_dump_body *body = jit_dump_body(dump, number);
    if (!body->name.left || address < body->extent.start || address >= body->extent.end)
        return gap;
    return (struct jit_entry){
        .name = body->name, .extent = body->extent, .dump = dump, .body = number};
}

static bool same_bytes(struct cursor a, struct cursor b) {
    return a.left == b.left && memcmp(a.at, b.at, a.left) == 0;
}

// Without a time, an address has a name only if it never had another.
static struct jit_entry timeless_entry(const struct jit_dump *dump, uint64_t address) {
    struct jit_entry only = gap;
    uint32_t number = 0;
    for (int seen = 0; (number = jit_ranges_next(&dump->extents, address, number)); seen++) {
        struct jit_entry entry = body_entry(dump, number, address);
        if (!entry.name.left)
            continue;
        if (seen >= MAX_BODIES_COMPARED || (only.name.left && !same_bytes(only.name, entry.name)))
            return (struct jit_entry){.missing = REASON_JIT_TIME_UNKNOWN};
        if (only.name.left)
            entry.dump = NULL;
        only = entry;
    }
    return only;
}

// One step from a process to an ancestor. `heir` is 0 in the process itself.
struct lineage {
    module_id module, heir;
    uint64_t fork_time;
};

static struct jit_entry dump_entry(struct jit_chosen_files chosen, struct lineage lineage,
                                   uint64_t address, uint32_t version) {
    const struct jit_dump *dump = chosen.dump->dump;
    if (!lineage.heir && version != jit_version_unknown)
        return body_entry(dump, version, address);
    if (!lineage.fork_time || !chosen.timed)
        return timeless_entry(dump, address);
    uint32_t inherited = jit_dump_count_at(dump, lineage.fork_time);
    return body_entry(dump, jit_ranges_last(&dump->extents, address, inherited), address);
}

// After an exec the next program writes to the same path, over or after the lines of this one.
static bool may_be_successors(struct jit_search *search, module_id module, uint64_t address) {
    for (int seen = 0; (module = jit_search_successor(search, module)); seen++)
        if (seen == MAX_SUCCESSORS ||
            ((jit_search_chosen(search, module).map || jit_search_chosen(search, module).log) &&
             jit_search_has_mapped(search, module, address)))
            return true;
    return false;
}

// The only line for an address that two different programs had may be the first one's, unless the
// map's age has shown that the second wrote to it.
static bool may_be_predecessors(struct jit_search *search, const struct trace *trace,
                                module_id module, const struct jit_file *map, uint64_t address) {
    const struct module *own = trace_module(trace, module);
    if (jit_written_after_start(map->stamp, own->process,
                                trace_recording(trace, own->facts.recording)))
        return false;
    module_id previous = jit_search_predecessor(search, module);
    return previous && trace_module(trace, previous)->process->comm != own->process->comm &&
           jit_search_has_mapped(search, previous, address);
}

static struct jit_entry map_entry(struct jit_search *search, const struct trace *trace,
                                  const struct jit_file *file, struct lineage lineage,
                                  uint64_t address) {
    uint32_t limit =
        lineage.heir ? jit_search_inherited_entries(search, lineage.heir, file) : UINT32_MAX;
    uint32_t number = jit_ranges_last(&file->map->entries, address, limit);
    if (!number)
        return gap;
    bool only = jit_ranges_next(&file->map->entries, address, 0) == number;
    if (may_be_successors(search, lineage.module, address) ||
        (only && may_be_predecessors(search, trace, lineage.module, file, address)))
        return (struct jit_entry){.missing = REASON_JIT_MAP_STALE};
    module_id previous = only ? 0 : jit_search_predecessor(search, lineage.module);
    bool has_own_past = !only && !(previous && jit_search_has_mapped(search, previous, address));
    return (struct jit_entry){.name = perf_map_name(file->map, number),
                              .map = file->map,
                              .map_line = has_own_past ? number : 0,
                              .logged = file->log ? &file->log->codes.items[number - 1] : NULL,
                              .extent = jit_ranges_get(&file->map->entries, number)};
}

static struct jit_entry own_entry(struct jit_search *search, const struct trace *trace,
                                  struct lineage lineage, uint64_t address, uint32_t version) {
    struct jit_chosen_files chosen = jit_search_chosen(search, lineage.module);
    struct jit_entry entry = {.missing = chosen.missing};
    if (chosen.dump)
        entry = dump_entry(chosen, lineage, address, version);
    if (chosen.log && !entry.name.left && entry.missing != REASON_JIT_TIME_UNKNOWN)
        entry = map_entry(search, trace, chosen.log, lineage, address);
    if (chosen.map && !entry.name.left && entry.missing != REASON_JIT_TIME_UNKNOWN)
        entry = map_entry(search, trace, chosen.map, lineage, address);
    return entry;
}

struct jit_entry jit_look_up(struct jit_search *search, const struct trace *trace, module_id module,
                             uint64_t address, uint32_t version) {
    struct lineage lineage = {.module = module};
    if (version_is_bytecode_place(version))
        version = jit_version_unknown;
    enum reason missing = REASON_ANONYMOUS_CODE;
    for (int forks = 0; lineage.module && forks < JIT_MAX_ANCESTORS; forks++) {
        struct jit_entry entry = own_entry(search, trace, lineage, address, version);
        if (entry.name.left || entry.missing == REASON_JIT_TIME_UNKNOWN)
            return entry;
        if (entry.missing != REASON_ANONYMOUS_CODE)
            missing = entry.missing;
        // A body of its own, or memory that it mapped, is not what it inherited.
        bool own_body =
            !forks && version != jit_version_unknown && version != jit_version_before_any;
        module_id parent = jit_search_parent(search, lineage.module);
        if (!parent || own_body || jit_search_has_mapped(search, lineage.module, address))
            break;
        lineage = (struct lineage){parent, lineage.module,
                                   trace_module(trace, lineage.module)->process->start_time};
    }
    return (struct jit_entry){.missing = missing};
}

struct jit_version jit_version_at(struct jit_search *search, module_id module, uint64_t address,
                                  uint64_t time) {
    struct jit_chosen_files chosen = jit_search_chosen(search, module);
    struct jit_version found = {jit_version_unknown, 0, UINT64_MAX};
    if (!chosen.timed)
        return found;
    const struct jit_dump *dump = chosen.dump->dump;
    uint32_t loaded = jit_dump_count_at(dump, time);
    uint32_t current = jit_ranges_last(&dump->extents, address, loaded);
    uint32_t next = jit_ranges_next(&dump->extents, address, loaded);
    if (next) {
        found.version = jit_version_before_any;
        found.last = jit_dump_body(dump, next)->time - 1;
    }
    if (current) {
        found.version = current;
        found.first = jit_dump_body(dump, current)->time;
    }
    return found;
}

#include "libtrace/symbolize/debug_info.h"

#include <dwarf.h>
#include <stdatomic.h>

#include "libtrace/locate/module_layout.h"
#include "libtrace/symbolize/debug_index.h"

// A reader starts by stepping over the header of every unit, which a few units do not repay.
enum { UNITS_PER_READER = 8 };
enum { MOST_UNITS_ASKED = 16 };

// One look-up, from which the workers take a unit at a time.
struct batch {
    struct debug_query *askers;
    ARRAY(struct unit_queries) units;
    atomic_size_t taken;
    _Atomic bool met_damaged_index;
};

struct worker {
    struct task task;
    struct debug_info *debug;
    struct unit_reader reader; // opened when it first has work
};

struct debug_info {
    const struct binary *binary;
    struct pool *pool;
    struct task loading;
    bool prefetched, damaged;
    struct debug_files files;
    struct unit_directory units;
    struct cache_entry index; // while it is open, units are read from it and not from the files
    struct cache_entry damaged_index; // earlier answers point into it
    struct worker *workers;           // one for each of the pool's threads
    struct batch *batch;
};

static struct address_range code_span(const struct elf_file *file) {
    if (file->header.e_type == ET_REL)
        return (struct address_range){MODULE_TEXT_ADDRESS, UINT32_MAX};
    struct address_range span = {UINT64_MAX, 0};
    ARRAY_EACH(section, &file->sections) {
        const GElf_Shdr *header = &section->header;
        if (!(header->sh_flags & SHF_EXECINSTR) || !header->sh_addr)
            continue;
        if (header->sh_addr < span.start)
            span.start = header->sh_addr;
        if (header->sh_addr + header->sh_size > span.end)
            span.end = header->sh_addr + header->sh_size;
    }
    return span;
}

static void index_unit(struct debug_info *debug, Dwarf_Die *die) {
    array_push(&debug->units.places, dwarf_dieoffset(die));
    Dwarf_Addr base, start, end;
    ptrdiff_t at = 0;
    while ((at = dwarf_ranges(die, at, &base, &start, &end)) > 0)
        if (address_is_kept(debug->files.code, start))
            array_push(&debug->units.ranges,
                       (struct unit_range){start, end, debug->units.places.count});
    debug->damaged |= at < 0;
}

// Clang writes no .debug_aranges, so the units themselves are asked.
static void index_units(struct debug_info *debug, Dwarf *dwarf) {
    bool split = false;
    Dwarf_Die die;
    int status;
    for (Dwarf_CU *unit = NULL;
         (status = dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL)) == 0;) {
        int tag = dwarf_tag(&die);
        debug->damaged |= tag == DW_TAG_invalid;
        if (tag == DW_TAG_compile_unit || tag == DW_TAG_skeleton_unit) {
            index_unit(debug, &die);
            split = split || unit_is_skeleton(&die);
        }
    }
    debug->damaged |= status < 0;
    if (split)
        split_search_load_packages(&debug->files.split, debug->pool);
}

static void read_files(struct debug_info *debug) {
    struct debug_files *files = &debug->files;
    const struct elf_file *file = debug->binary->debug, *alternate = debug->binary->alternate;
    debug_sections_init(&files->sections, file, DEBUG_FOR_LINES, debug->pool);
    if (alternate)
        debug_sections_init(&files->alternate, alternate, DEBUG_FOR_LINES, debug->pool);
    files->code = code_span(file);
    debug->damaged = files->sections.damaged;
    if (files->sections.bytes[DEBUG_INFO].left && !debug->damaged) {
        unit_reader_open(&debug->workers[0].reader, files);
        index_units(debug, debug->workers[0].reader.main.dwarf);
    }
}

static void close_files(struct debug_info *debug) {
    for (unsigned i = 0; i < pool_threads(debug->pool); i++)
        unit_reader_close(&debug->workers[i].reader);
    debug_sections_deinit(&debug->files.sections);
    debug_sections_deinit(&debug->files.alternate);
    debug->files.sections = debug->files.alternate = (struct debug_sections){0};
}

// A run that writes the index also answers from it.
static void read_and_index(struct debug_info *debug, bool indexes) {
    const struct cache *cache = &debug->files.split.options->cache;
    struct unit_directory indexed = {0};
    read_files(debug);
    if (!indexes || debug->damaged || debug->files.alternate.damaged ||
        !debug->units.places.count ||
        !debug_index_write(cache, debug->binary, &debug->files, &debug->units, debug->pool) ||
        debug->damaged_index.file.bytes ||
        debug_index_open(cache, debug->binary, &debug->index, &indexed, &debug->files.code) !=
            INDEX_OPEN)
        return;
    close_files(debug);
    unit_directory_deinit(&debug->units);
    debug->units = indexed;
}

static void load(void *argument) {
    struct debug_info *debug = argument;
    const struct elf_file *file = debug->binary->debug;
    debug->files.lacks_alternate =
        !debug->binary->alternate &&
        (elf_file_section(file, ".gnu_debugaltlink") || elf_file_section(file, ".debug_sup"));
    enum index_state state = debug_index_open(&debug->files.split.options->cache, debug->binary,
                                              &debug->index, &debug->units, &debug->files.code);
    if (state != INDEX_OPEN)
        read_and_index(debug, state == INDEX_ABSENT);
}

static void work(void *argument) {
    struct worker *worker = argument;
    struct debug_info *debug = worker->debug;
    struct batch *batch = debug->batch;
    worker->reader.files = &debug->files;
    for (size_t i; (i = atomic_fetch_add(&batch->taken, 1)) < batch->units.count;) {
        struct unit_queries queries = batch->units.items[i];
        uint64_t place = debug->units.places.items[queries.items->unit - 1];
        struct cursor digest;
        if (!debug->index.file.bytes) {
            unit_reader_open(&worker->reader, &debug->files);
            unit_reader_answer(&worker->reader, place, queries, batch->askers);
        } else if (!cache_entry_block(&debug->index, place, &digest) ||
                   !unit_reader_answer_from(&worker->reader, digest, queries, batch->askers)) {
            batch->met_damaged_index = true;
        }
    }
}

struct debug_info *debug_info_create(const struct binary *binary,
                                     const struct search_options *options,
                                     const char *recorded_path, struct pool *pool) {
    struct debug_info *debug = NEW(struct debug_info);
    *debug = (struct debug_info){
        .binary = binary,
        .pool = pool,
        .loading = {.run = load, .argument = debug},
        .files.split = {.binary = binary, .options = options, .recorded_path = recorded_path},
        .workers = allocate_zeroed(pool_threads(pool), sizeof *debug->workers),
    };
    return debug;
}

void debug_info_destroy(struct debug_info *debug) {
    if (!debug)
        return;
    pool_cancel(debug->pool, &debug->loading);
    close_files(debug);
    for (unsigned i = 0; i < pool_threads(debug->pool); i++)
        unit_reader_deinit(&debug->workers[i].reader);
    free(debug->workers);
    split_search_deinit(&debug->files.split);
    unit_directory_deinit(&debug->units);
    cache_entry_close(&debug->index);
    cache_entry_close(&debug->damaged_index);
    free(debug);
}

void debug_info_prefetch(struct debug_info *debug) {
    if (!debug->prefetched)
        pool_submit(debug->pool, &debug->loading);
    debug->prefetched = true;
}

static int by_unit_and_address(const void *left, const void *right) {
    const struct unit_query *a = left, *b = right;
    return a->unit != b->unit ? COMPARE(a->unit, b->unit) : COMPARE(a->address, b->address);
}

// Every unit that had a copy of an inline function may claim it. The linker kept the first.
static void group_by_unit(const struct debug_info *debug, struct unit_queries all,
                          struct batch *batch) {
    array_sort(&all, by_unit_and_address);
    ARRAY_EACH(range, &debug->units.ranges)
        for (size_t i = unit_queries_from(all, range->start);
             i < all.count && all.items[i].address < range->end; i++)
            if (!all.items[i].unit && range->unit > all.items[i].last_unit)
                all.items[i].unit = (uint32_t)range->unit;
    array_sort(&all, by_unit_and_address);
    uint32_t unit = 0;
    ARRAY_EACH(query, &all) {
        if (query->unit != unit)
            array_push(&batch->units, (struct unit_queries){query, 0});
        unit = query->unit;
        if (unit)
            batch->units.items[batch->units.count - 1].count++;
    }
}

static void run_workers(struct debug_info *debug, struct batch *batch) {
    size_t count = 1 + batch->units.count / UNITS_PER_READER;
    if (count > pool_threads(debug->pool))
        count = pool_threads(debug->pool);
    debug->batch = batch;
    for (size_t i = 0; i < count; i++) {
        struct worker *worker = &debug->workers[i];
        worker->task = (struct task){.run = work, .argument = worker};
        worker->debug = debug;
        if (i)
            pool_submit(debug->pool, &worker->task);
    }
    for (size_t i = 0; i < count; i++)
        pool_await(debug->pool, &debug->workers[i].task);
    debug->batch = NULL;
}

// gold leaves the DWARF of every function that it folded, so another unit may have the wanted one.
static size_t keep_unanswered(const struct debug_query *askers, struct unit_queries all) {
    size_t kept = 0;
    ARRAY_EACH(query, &all)
        if (query->unit && askers[query->asker].answer.no_lines == REASON_CODE_FOLDED)
            all.items[kept++] = (struct unit_query){.address = query->address,
                                                    .asker = query->asker,
                                                    .only_function = query->only_function,
                                                    .any_other = query->any_other,
                                                    .last_unit = query->unit};
    return kept;
}

// False if the index turns out to be damaged.
static bool look_up(struct debug_info *debug, struct debug_query *queries, size_t count) {
    AUTO_FREE struct unit_query *sorted = allocate_zeroed(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (struct unit_query){.address = queries[i].address,
                                        .asker = i,
                                        .only_function = queries[i].only_function,
                                        .any_other = queries[i].any_other};
        queries[i].answer = (struct debug_answer){
            .no_lines = debug->damaged ? REASON_DEBUG_INFO_DAMAGED : REASON_NO_DEBUG_INFO};
    }
    for (unsigned i = 0; i < pool_threads(debug->pool); i++) {
        arena_deinit(&debug->workers[i].reader.frames);
        debug->workers[i].reader.frames = (struct arena){0};
    }
    for (int round = 0; count && round < MOST_UNITS_ASKED; round++) {
        struct batch batch = {.askers = queries};
        group_by_unit(debug, (struct unit_queries){sorted, count}, &batch);
        run_workers(debug, &batch);
        array_deinit(&batch.units);
        if (batch.met_damaged_index)
            return false;
        count = keep_unanswered(queries, (struct unit_queries){sorted, count});
    }
    return true;
}

void debug_info_look_up(struct debug_info *debug, struct debug_query *queries, size_t count) {
    debug->prefetched = true;
    pool_await(debug->pool, &debug->loading);
    if (look_up(debug, queries, count))
        return;
    debug->damaged_index = debug->index;
    debug->index = (struct cache_entry){0};
    unit_directory_deinit(&debug->units);
    read_and_index(debug, true);
    look_up(debug, queries, count);
}

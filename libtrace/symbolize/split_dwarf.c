#include "libtrace/symbolize/split_dwarf.h"

#include <dwarf.h>

#include "libtrace/base/text.h"
#include "libtrace/locate/bundle_layout.h"
#include "libtrace/symbolize/die_attributes.h"

struct paths {
    char **items;
    size_t count, capacity;
};

static void paths_deinit(struct paths *paths) {
    ARRAY_EACH(path, paths)
        free(*path);
    array_deinit(paths);
}

#define AUTO_PATHS __attribute__((cleanup(paths_deinit)))

static void add_place_beside(struct paths *places, const struct elf_file *file, const char *name) {
    if (!file)
        return;
    int directory = (int)(text_base_name(file->path) - file->path);
    array_push(places, allocate_format("%.*s%s", directory, file->path, name));
}

// In a bundle, a file without a build ID is its own stem.
static void add_places_in_bundles(struct paths *places, const struct split_search *search,
                                  const char *ending) {
    const struct elf_file *file = search->binary->code ?: search->binary->debug;
    struct bundle_key key = bundle_key_of_build_id(file->build_id);
    if (!*key.digits.hex) {
        array_push(places, allocate_format("%s%s", file->path, ending));
        return;
    }
    AUTO_FREE char *stem = bundle_stem(&key);
    ARRAY_EACH(directory, &search->options->symbol_paths)
        array_push(places, allocate_format("%s/%s%s", *directory, stem, ending));
}

// The places for a file that was at `path` when the program was built or run.
static void list_places(struct paths *places, const struct split_search *search, const char *path) {
    const struct search_options *options = search->options;
    const char *base = text_base_name(path);
    if (options->sysroot)
        array_push(places, allocate_format("%s/%s", options->sysroot, path + (*path == '/')));
    if (!options->no_default_paths)
        array_push(places, allocated(strdup(path)));
    ARRAY_EACH(directory, &options->symbol_paths) {
        array_push(places, allocate_format("%s/%s", *directory, base));
        array_push(places, allocate_format("%s/%s", *directory, path + (*path == '/')));
    }
    add_place_beside(places, search->binary->debug, base);
    add_place_beside(places, search->binary->code, base);
}

static enum reason package_open(struct split_package *package, const char *path,
                                struct pool *pool) {
    enum reason outcome;
    struct error error;
    *package = (struct split_package){.file = elf_file_open(path, &outcome, &error)};
    if (package->file)
        debug_sections_init(&package->sections, package->file, DEBUG_FOR_LINES | DEBUG_SPLIT, pool);
    return package->sections.damaged ? REASON_NOT_ELF : outcome;
}

static void package_close(struct split_package *package) {
    debug_sections_deinit(&package->sections);
    elf_file_close(package->file);
    *package = (struct split_package){0};
}

static bool is_loaded(const struct split_search *search, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    ARRAY_EACH(package, &search->packages)
        if (package->file->status.st_ino == status.st_ino &&
            package->file->status.st_dev == status.st_dev)
            return true;
    return false;
}

void split_search_load_packages(struct split_search *search, struct pool *pool) {
    AUTO_PATHS struct paths places = {0};
    AUTO_FREE char *recorded = allocate_format("%s.dwp", search->recorded_path);
    add_places_in_bundles(&places, search, ".dwp");
    list_places(&places, search, recorded);
    array_push(&places, allocate_format("%s.dwp", search->binary->debug->path));
    if (search->binary->code)
        array_push(&places, allocate_format("%s.dwp", search->binary->code->path));
    ARRAY_EACH(place, &places) {
        struct split_package package = {0};
        if (!is_loaded(search, *place) && package_open(&package, *place, pool) == REASON_FOUND)
            array_push(&search->packages, package);
        else
            package_close(&package);
    }
}

void split_search_deinit(struct split_search *search) {
    ARRAY_EACH(package, &search->packages)
        package_close(package);
    array_deinit(&search->packages);
}

static uint64_t item(struct cursor table, uint64_t index, size_t size) {
    struct cursor field = cursor_range(table, index * size, size);
    return cursor_number(&field, size);
}

// The unit's row in a package's index, from 1; or 0.
static uint64_t find_row(struct cursor ids, struct cursor rows, uint64_t id) {
    uint64_t slots = ids.left / sizeof id, step = id >> 32 | 1;
    for (uint64_t tried = 0, slot = id; tried < slots; tried++, slot += step) {
        uint64_t row = item(rows, slot & (slots - 1), 4);
        if (!row || item(ids, slot & (slots - 1), 8) == id)
            return row;
    }
    return 0;
}

// Cuts a package's sections down to one unit's share, which then reads like a .dwo file.
static bool narrow_to_unit(struct debug_sections *sections, uint64_t id) {
    static const enum debug_section by_column[] = {[DW_SECT_INFO] = DEBUG_INFO,
                                                   [DW_SECT_ABBREV] = DEBUG_ABBREV,
                                                   [DW_SECT_STR_OFFSETS] = DEBUG_STR_OFFSETS,
                                                   [DW_SECT_RNGLISTS] = DEBUG_RNGLISTS};
    struct cursor index = sections->bytes[DEBUG_CU_INDEX];
    cursor_u32(&index); // the version: 2 and 5 agree on all that we read
    uint64_t columns = cursor_u32(&index), units = cursor_u32(&index), slots = cursor_u32(&index);
    struct cursor ids = cursor_split(&index, slots, 8), rows = cursor_split(&index, slots, 4);
    struct cursor kinds = cursor_split(&index, columns, 4);
    struct cursor offsets = cursor_split(&index, units * columns, 4);
    struct cursor sizes = cursor_split(&index, units * columns, 4);
    uint64_t row = index.overrun ? 0 : find_row(ids, rows, id);
    if (!row || row > units)
        return false;
    for (uint64_t cell = (row - 1) * columns; kinds.left; cell++) {
        uint32_t kind = cursor_u32(&kinds);
        if (kind != DW_SECT_INFO && (kind >= LENGTH(by_column) || !by_column[kind]))
            continue;
        struct cursor *bytes = &sections->bytes[by_column[kind]];
        *bytes = cursor_range(*bytes, item(offsets, cell, 4), item(sizes, cell, 4));
    }
    sections->bytes[DEBUG_TYPES] = cursor_over(NULL, 0);
    return true;
}

static uint64_t unit_id(Dwarf_Die *unit) {
    uint64_t id = 0;
    dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

// The unit's addresses, and before DWARF 5 its ranges, stay in the binary. Each goes in as a
// section that starts where the unit's share does.
static bool open_in(struct split_unit *unit, struct debug_sections split, Dwarf_Die *skeleton,
                    const struct debug_sections *sections) {
    uint64_t addresses = 0, ranges = 0;
    if (!die_number(skeleton, DW_AT_addr_base, &addresses))
        die_number(skeleton, DW_AT_GNU_addr_base, &addresses);
    die_number(skeleton, DW_AT_GNU_ranges_base, &ranges);
    split.bytes[DEBUG_ADDR] = sections->bytes[DEBUG_ADDR];
    split.bytes[DEBUG_RANGES] = sections->bytes[DEBUG_RANGES];
    cursor_take(&split.bytes[DEBUG_ADDR], addresses);
    cursor_take(&split.bytes[DEBUG_RANGES], ranges);
    unit->handle = debug_handle_open(&split);
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(unit->handle.dwarf, cu, &cu, NULL, NULL, &unit->die, NULL) == 0;) {
        if (dwarf_tag(&unit->die) == DW_TAG_compile_unit &&
            unit_id(&unit->die) == unit_id(skeleton)) {
            unit->outcome = REASON_FOUND;
            return true;
        }
    }
    debug_handle_close(&unit->handle);
    unit->handle = (struct debug_handle){0};
    return false;
}

static const char *split_file_name(Dwarf_Die *unit) {
    const char *name = die_text(unit, DW_AT_dwo_name);
    return name ? name : die_text(unit, DW_AT_GNU_dwo_name);
}

bool unit_is_skeleton(Dwarf_Die *unit) {
    return dwarf_hasattr(unit, DW_AT_dwo_name) || dwarf_hasattr(unit, DW_AT_GNU_dwo_name);
}

bool split_unit_open(struct split_unit *unit, const struct split_search *search,
                     Dwarf_Die *skeleton, const struct debug_sections *sections) {
    *unit = (struct split_unit){.outcome = REASON_ABSENT, .id = unit_id(skeleton)};
    ARRAY_EACH(package, &search->packages) {
        struct debug_sections share = package->sections;
        unit->file = package->file;
        if (narrow_to_unit(&share, unit->id) && open_in(unit, share, skeleton, sections))
            return true;
    }
    const char *name = split_file_name(skeleton), *directory = die_text(skeleton, DW_AT_comp_dir);
    if (!name)
        return false;
    unit->place = directory && *name != '/' ? allocate_format("%s/%s", directory, name)
                                            : allocated(strdup(name));
    AUTO_PATHS struct paths places = {0};
    AUTO_FREE char *ending = bundle_split_ending(unit->id);
    add_places_in_bundles(&places, search, ending);
    list_places(&places, search, unit->place);
    ARRAY_EACH(place, &places) {
        enum reason outcome = package_open(&unit->own, *place, NULL);
        unit->file = unit->own.file;
        if (outcome == REASON_FOUND && open_in(unit, unit->own.sections, skeleton, sections))
            return true;
        package_close(&unit->own);
        if (outcome != REASON_ABSENT && unit->outcome == REASON_ABSENT) {
            unit->outcome = outcome == REASON_FOUND ? REASON_OTHER_BUILD : outcome;
            free(unit->place);
            unit->place = allocated(strdup(*place));
        }
    }
    return false;
}

void split_unit_close(struct split_unit *unit) {
    debug_handle_close(&unit->handle);
    package_close(&unit->own);
    free(unit->place);
}

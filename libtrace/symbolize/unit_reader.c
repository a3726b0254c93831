#include "libtrace/symbolize/unit_reader.h"

#include "libtrace/symbolize/die_attributes.h"
#include "libtrace/symbolize/line_table.h"

struct unit {
    struct unit_reader *reader;
    struct die_names *names;
    struct line_table lines;
    ARRAY(const char *) paths; // by file number, once joined
    ARRAY(struct source_frame) frames;
    struct debug_answer blank; // what is wrong with the unit as a whole
};

void unit_reader_open(struct unit_reader *reader, const struct debug_files *files) {
    if (reader->main.elf)
        return;
    reader->files = files;
    reader->main = debug_handle_open(&files->sections);
    // A dwz file may hold strings alone, which libdw refuses unless there is a section of units.
    static const uint8_t no_units[1];
    struct debug_sections alternate = files->alternate;
    if (alternate.bytes[DEBUG_STR].left && !alternate.bytes[DEBUG_INFO].left)
        alternate.bytes[DEBUG_INFO] = cursor_over(no_units, sizeof no_units);
    if (alternate.bytes[DEBUG_INFO].left)
        reader->alternate = debug_handle_open(&alternate);
    if (reader->main.dwarf && reader->alternate.dwarf)
        dwarf_setalt(reader->main.dwarf, reader->alternate.dwarf);
}

void unit_reader_close(struct unit_reader *reader) {
    debug_handle_close(&reader->main);
    debug_handle_close(&reader->alternate);
    reader->main = reader->alternate = (struct debug_handle){0};
}

void unit_reader_deinit(struct unit_reader *reader) {
    unit_reader_close(reader);
    die_names_deinit(&reader->names);
    array_deinit(&reader->scopes);
    interner_deinit(&reader->texts);
    arena_deinit(&reader->frames);
}

static const char *keep_text(struct unit_reader *reader, const char *text) {
    return interner_bytes(&reader->texts, interner_add(&reader->texts, text, strlen(text)));
}

static const char *path_of(struct unit *unit, uint64_t file) {
    if (file >= unit->lines.files.count)
        return "";
    const char **path = array_at(&unit->paths, file);
    if (!*path) {
        AUTO_ARRAY struct buffer joined = {0};
        line_table_add_path(&unit->lines, file, &joined);
        *path = keep_text(unit->reader, buffer_text(&joined));
    }
    return *path;
}

static enum reason why_unreadable(const struct unit_reader *reader) {
    return reader->files->lacks_alternate ? REASON_DWZ_MISSING : REASON_DEBUG_INFO_DAMAGED;
}

static struct debug_answer answer(struct unit *unit, const struct unit_query *query) {
    struct unit_reader *reader = unit->reader;
    struct debug_answer answer = unit->blank;
    if (query->only_function && !query->scope) {
        answer.no_lines = answer.no_lines ?: REASON_CODE_FOLDED;
        return answer;
    }
    struct source_frame frame = {.file = ""};
    if (query->has_row)
        frame = (struct source_frame){.file = path_of(unit, query->file), .line = query->line};
    else if (!answer.no_lines)
        answer.no_lines = REASON_NO_DEBUG_INFO;
    unit->frames.count = 0;
    for (uint32_t at = query->scope; at; at = reader->scopes.items[at].outer) {
        struct scope *scope = &reader->scopes.items[at];
        scope_read(scope, unit->names, &reader->texts);
        frame.function = scope->name;
        if (!scope->outer)
            break;
        // Without its name, what it calls would seem to be called by its caller.
        if (frame.function) {
            array_push(&unit->frames, frame);
        } else {
            unit->frames.count = 0;
            answer.no_lines = why_unreadable(reader);
        }
        frame = (struct source_frame){.file = path_of(unit, scope->file), .line = scope->line};
    }
    array_push(&unit->frames, frame);
    answer.count = unit->frames.count;
    answer.frames = arena_copy(&reader->frames, unit->frames.items, answer.count * sizeof frame);
    return answer;
}

static void open_lines(struct unit *unit, Dwarf_Die *die) {
    const struct debug_files *files = unit->reader->files;
    const char *directory = die_text(die, DW_AT_comp_dir);
    uint64_t offset;
    if (!dwarf_hasattr(die, DW_AT_stmt_list))
        return;
    if (!die_number(die, DW_AT_stmt_list, &offset) ||
        !line_table_init(&unit->lines, &files->sections, &files->alternate, offset, directory)) {
        unit->blank.no_lines = REASON_DEBUG_INFO_DAMAGED;
        return;
    }
    if (!directory && files->lacks_alternate && dwarf_hasattr(die, DW_AT_comp_dir))
        unit->blank.no_lines = REASON_DWZ_MISSING;
}

static void note_declaration(struct unit *unit, struct unit_query *query) {
    struct unit_reader *reader = unit->reader;
    struct scope *scope = &reader->scopes.items[query->scope];
    while (scope->outer)
        scope = &reader->scopes.items[scope->outer];
    scope_read(scope, unit->names, &reader->texts);
    query->declared_file = (uint32_t)scope->file;
    query->declared_line = scope->line;
}

// The queries have their scopes.
static void answer_in_scopes(struct unit *unit, struct unit_queries queries,
                             struct debug_query *askers) {
    ARRAY_EACH(query, &queries)
        if (query->only_function && query->scope)
            note_declaration(unit, query);
    line_table_find(&unit->lines, unit->reader->files->code, queries);
    ARRAY_EACH(query, &queries)
        askers[query->asker].answer = answer(unit, query);
}

static void answer_all(struct unit *unit, Dwarf_Die *die, uint64_t split_base,
                       struct unit_queries queries, struct debug_query *askers) {
    struct unit_reader *reader = unit->reader;
    unit_scopes_find(&reader->scopes, die, split_base, reader->files->code, queries, unit->names,
                     &reader->texts);
    answer_in_scopes(unit, queries, askers);
}

static void unit_deinit(struct unit *unit) {
    line_table_deinit(&unit->lines);
    array_deinit(&unit->paths);
    array_deinit(&unit->frames);
}

static void answer_split(struct unit *unit, Dwarf_Die *skeleton, struct unit_queries queries,
                         struct debug_query *askers) {
    const struct debug_files *files = unit->reader->files;
    struct split_unit split;
    if (split_unit_open(&split, &files->split, skeleton, &files->sections)) {
        struct die_names names = {0};
        Dwarf_Addr base = 0;
        dwarf_lowpc(skeleton, &base);
        unit->names = &names;
        answer_all(unit, &split.die, base, queries, askers);
        unit->names = NULL;
        die_names_deinit(&names);
    } else {
        unit->blank.no_lines = REASON_DWO_MISSING;
        unit->blank.split_place = split.place ? keep_text(unit->reader, split.place) : NULL;
        unit->blank.split_outcome = split.outcome;
        answer_all(unit, skeleton, 0, queries, askers);
    }
    split_unit_close(&split);
}

void unit_reader_answer(struct unit_reader *reader, uint64_t offset, struct unit_queries queries,
                        struct debug_query *askers) {
    Dwarf_Die die;
    if (!dwarf_offdie(reader->main.dwarf, offset, &die))
        return;
    struct unit unit = {.reader = reader, .names = &reader->names};
    open_lines(&unit, &die);
    if (unit_is_skeleton(&die))
        answer_split(&unit, &die, queries, askers);
    else
        answer_all(&unit, &die, 0, queries, askers);
    unit_deinit(&unit);
}

bool unit_reader_digest(struct unit_reader *reader, struct digester *digester, uint64_t offset,
                        struct buffer *out) {
    // Few names are met again in another unit, and small tables stay in the CPU's cache.
    enum { MOST_NAMES_KEPT = 1 << 12 };
    if (reader->names.name_by_die.count > MOST_NAMES_KEPT) {
        die_names_deinit(&reader->names);
        interner_deinit(&reader->texts);
        reader->names = (struct die_names){0};
        reader->texts = (struct interner){0};
    }
    Dwarf_Die die;
    if (!dwarf_offdie(reader->main.dwarf, offset, &die) || unit_is_skeleton(&die))
        return false;
    struct unit unit = {.reader = reader};
    open_lines(&unit, &die);
    buffer_add_varint(out, unit.blank.no_lines == REASON_DWZ_MISSING);
    bool is_read = unit.blank.no_lines != REASON_DEBUG_INFO_DAMAGED;
    if (is_read)
        line_table_save(&unit.lines, out);
    unit_deinit(&unit);
    return is_read && digester_add_scopes(digester, &reader->files->sections, &die,
                                          reader->files->code, &reader->names, &reader->texts, out);
}

bool unit_reader_answer_from(struct unit_reader *reader, struct cursor digest,
                             struct unit_queries queries, struct debug_query *askers) {
    struct unit unit = {.reader = reader,
                        .blank.no_lines =
                            cursor_varint(&digest) ? REASON_DWZ_MISSING : REASON_NONE};
    bool is_read = line_table_restore(&unit.lines, &digest) &&
                   digest_find_scopes(&reader->scopes, digest, queries);
    if (is_read)
        answer_in_scopes(&unit, queries, askers);
    unit_deinit(&unit);
    return is_read;
}

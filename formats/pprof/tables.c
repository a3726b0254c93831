#include "formats/pprof/tables.h"

#include <ctype.h>

#include "formats/text/imported.h"

void profile_tables_deinit(struct profile_tables *tables) {
    array_deinit(&tables->strings);
    array_deinit(&tables->entries);
    map_deinit(&tables->mappings);
    map_deinit(&tables->functions);
    map_deinit(&tables->locations);
    array_deinit(&tables->frames);
}

void profile_tables_add(struct profile_tables *tables, const struct wire_field *field) {
    struct map *ids = field->number == PROFILE_MAPPING    ? &tables->mappings
                      : field->number == PROFILE_FUNCTION ? &tables->functions
                      : field->number == PROFILE_LOCATION ? &tables->locations
                                                          : NULL;
    if (field->number == PROFILE_STRING)
        array_push(&tables->strings, (struct profile_string){.bytes = field->bytes});
    // All three have their id in the first field.
    struct wire_numbers numbers = ids ? wire_numbers(field->bytes) : (struct wire_numbers){0};
    if (!numbers.of[LOCATION_ID] || numbers.is_malformed)
        return;
    array_push(&tables->entries, (struct profile_entry){.message = field->bytes});
    *map_at(ids, numbers.of[LOCATION_ID]) = tables->entries.count;
}

string_id profile_tables_string(struct profile_tables *tables, uint64_t index) {
    tables->is_malformed |= index >= tables->strings.count;
    if (index >= tables->strings.count)
        return 0;
    struct profile_string *string = &tables->strings.items[index];
    return string->id =
               string->id ?: trace_add_bytes(tables->trace, string->bytes.at, string->bytes.left);
}

static struct profile_entry *entry_of(struct profile_tables *tables, const struct map *ids,
                                      uint64_t id) {
    uint64_t number = id ? map_get(ids, id) : 0;
    tables->is_malformed |= !number;
    return number ? &tables->entries.items[number - 1] : NULL;
}

// A mapping may have another kind of ID, such as Go's own.
static string_id build_id_of(struct trace *trace, string_id given) {
    char id[129];
    const char *text = trace_text(trace, given);
    size_t length = strnlen(text, sizeof id);
    if (length == sizeof id || length % 2)
        return 0;
    for (size_t i = 0; i < length; i++)
        if (!isxdigit(id[i] = (char)tolower((unsigned char)text[i] & 0x7f)))
            return 0;
    return trace_add_bytes(trace, id, length);
}

static struct profile_mapping mapping_of(struct profile_tables *tables, uint64_t id) {
    struct profile_entry *entry = id ? entry_of(tables, &tables->mappings, id) : NULL;
    if (entry && !entry->is_read) {
        struct wire_numbers numbers = wire_numbers(entry->message);
        entry->mapping = (struct profile_mapping){
            numbers.of[MAPPING_START],
            numbers.of[MAPPING_LIMIT],
            numbers.of[MAPPING_OFFSET],
            0,
            profile_tables_string(tables, numbers.of[MAPPING_FILE]),
            build_id_of(tables->trace,
                        profile_tables_string(tables, numbers.of[MAPPING_BUILD_ID]))};
        entry->is_read = true;
    }
    return entry ? entry->mapping : (struct profile_mapping){0};
}

static struct frame frame_named(struct profile_tables *tables, uint64_t index) {
    const char *name = trace_text(tables->trace, profile_tables_string(tables, index));
    if (!*name)
        return (struct frame){0};
    struct frame *frame = &tables->strings.items[index].frame;
    if (!frame->function)
        *frame = imported_frame(tables->trace, (struct span){name, strlen(name)}, FRAME_NATIVE);
    return *frame;
}

static struct frame function_of(struct profile_tables *tables, uint64_t id) {
    struct profile_entry *entry = id ? entry_of(tables, &tables->functions, id) : NULL;
    if (entry && !entry->is_read) {
        struct wire_numbers numbers = wire_numbers(entry->message);
        struct frame frame =
            frame_named(tables, numbers.of[FUNCTION_NAME] ?: numbers.of[FUNCTION_SYMBOL]);
        frame.symbol = profile_tables_string(tables, numbers.of[FUNCTION_SYMBOL]) ?: frame.symbol;
        frame.file = profile_tables_string(tables, numbers.of[FUNCTION_FILE]) ?: frame.file;
        entry->frame = frame;
        entry->is_read = true;
    }
    return entry ? entry->frame : (struct frame){0};
}

// An address in a caller lies inside its call already.
static struct profile_location read_location(struct profile_tables *tables, struct cursor message) {
    struct wire_numbers numbers = wire_numbers(message);
    struct profile_mapping mapping = mapping_of(tables, numbers.of[LOCATION_MAPPING]);
    bool is_kernel =
        strncmp(trace_text(tables->trace, mapping.path), "[kernel", strlen("[kernel")) == 0;
    tables->frames.count = 0;
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number != LOCATION_LINE)
            continue;
        struct wire_numbers line = wire_numbers(field.bytes);
        struct frame frame = function_of(tables, line.of[LINE_FUNCTION]);
        frame.line = line.of[LINE_NUMBER] > UINT32_MAX ? 0 : (uint32_t)line.of[LINE_NUMBER] ?: frame.line;
        frame.kind = is_kernel ? FRAME_KERNEL : frame.kind;
        tables->is_malformed |= line.is_malformed || tables->frames.count == MAX_INLINE_DEPTH;
        if (frame.function && !tables->is_malformed)
            array_push(&tables->frames, frame);
    }
    uint64_t address = numbers.of[LOCATION_ADDRESS];
    return tables->frames.count
               ? mapped_frames(tables->trace, &mapping, address, tables->frames.items,
                               tables->frames.count)
               : mapped_address(tables->trace, tables->recording, &mapping, address, 0);
}

struct profile_location profile_tables_location(struct profile_tables *tables, uint64_t id) {
    struct profile_entry *entry = entry_of(tables, &tables->locations, id);
    if (entry && !entry->is_read) {
        struct profile_location location = read_location(tables, entry->message);
        entry->location = tables->is_malformed ? (struct profile_location){0} : location;
        entry->is_read = true;
    }
    tables->is_malformed |= !entry || !entry->location.id;
    return entry ? entry->location : (struct profile_location){0};
}

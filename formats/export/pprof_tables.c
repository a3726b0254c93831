#include "formats/export/pprof_tables.h"

#include "formats/export/protobuf.h"
#include "libtrace/base/text.h"

// A module is mapped at 0, so an address is an offset and all processes share its locations.
struct pprof_mapping {
    module_id module;
    uint64_t last_address;
    bool has_lines;
};

ASSERT_NO_PADDING
struct pprof_function {
    uint32_t name, symbol, file;
};
END_NO_PADDING

void pprof_tables_deinit(struct pprof_tables *tables) {
    interner_deinit(&tables->strings);
    interner_deinit(&tables->functions);
    array_deinit(&tables->location_numbers);
    array_deinit(&tables->mapping_numbers);
    array_deinit(&tables->mappings);
    array_deinit(&tables->locations);
    array_deinit(&tables->name);
    array_deinit(&tables->printable);
    array_deinit(&tables->message);
    array_deinit(&tables->part);
}

uint32_t pprof_string(struct pprof_tables *tables, const char *text) {
    tables->printable.count = 0;
    text_add_printable(&tables->printable, text);
    return interner_add(&tables->strings, tables->printable.items, tables->printable.count);
}

static uint32_t trace_string(struct pprof_tables *tables, string_id text) {
    return pprof_string(tables, trace_text(tables->view->trace, text));
}

uint32_t pprof_mapping(struct pprof_tables *tables, module_id module) {
    uint32_t *number = array_at(&tables->mapping_numbers, module);
    if (!*number) {
        array_push(&tables->mappings, (struct pprof_mapping){.module = module});
        *number = (uint32_t)tables->mappings.count;
    }
    return *number;
}

// Adds a line to tables->message, for the function in tables->name.
static void add_line(struct pprof_tables *tables, const struct frame *frame) {
    struct pprof_function function = {.name = pprof_string(tables, buffer_text(&tables->name))};
    tables->name.count = 0;
    // pprof takes a name that equals its symbol for a mangled one, and strips its brackets.
    uint32_t symbol = trace_string(tables, frame->symbol);
    function.symbol = symbol == function.name ? 0 : symbol;
    function.file = trace_string(tables, frame->file);
    protobuf_add_number(&tables->part, LINE_FUNCTION,
                        interner_add(&tables->functions, &function, sizeof function));
    protobuf_add_number(&tables->part, LINE_NUMBER, frame->line);
    protobuf_move(&tables->message, LOCATION_LINE, &tables->part);
}

static void add_location(struct pprof_tables *tables, location_id id, uint32_t number) {
    const struct view *view = tables->view;
    const struct location *location = trace_location(view->trace, id);
    uint64_t address = location_lookup_offset(location);
    struct frames frames = view_frames(view, id);
    uint32_t mapping_number = pprof_mapping(tables, location->facts.module);
    struct pprof_mapping *mapping = &tables->mappings.items[mapping_number - 1];
    mapping->last_address = address > mapping->last_address ? address : mapping->last_address;
    mapping->has_lines |= frames.count && frames.items[0].line;

    protobuf_add_number(&tables->message, LOCATION_ID, number);
    protobuf_add_number(&tables->message, LOCATION_MAPPING, mapping_number);
    protobuf_add_number(&tables->message, LOCATION_ADDRESS, address);
    for (size_t i = 0; i < frames.count; i++) {
        view_add_frame_name(view, &tables->name, &frames.items[i]);
        add_line(tables, &frames.items[i]);
    }
    if (!frames.count) {
        view_add_unnamed(view, &tables->name, id);
        add_line(tables, &(struct frame){0});
    }
    protobuf_move(&tables->locations, PROFILE_LOCATION, &tables->message);
}

uint32_t pprof_location(struct pprof_tables *tables, location_id location) {
    uint32_t *number = array_at(&tables->location_numbers, location);
    if (!*number) {
        *number = ++tables->location_count;
        add_location(tables, location, *number);
    }
    return *number;
}

// has_functions keeps pprof from looking for the file, which may have changed, and naming it anew.
static void add_mapping(struct pprof_tables *tables, size_t index, struct buffer *profile) {
    const struct pprof_mapping *mapping = &tables->mappings.items[index];
    const struct module *module = trace_module(tables->view->trace, mapping->module);
    struct buffer *message = &tables->message;
    protobuf_add_number(message, MAPPING_ID, index + 1);
    protobuf_add_number(message, MAPPING_LIMIT,
                        mapping->last_address + (mapping->last_address < UINT64_MAX));
    protobuf_add_number(message, MAPPING_FILE, trace_string(tables, module->facts.path));
    protobuf_add_number(message, MAPPING_BUILD_ID, trace_string(tables, module_build_id(module)));
    protobuf_add_number(message, MAPPING_HAS_FUNCTIONS, true);
    protobuf_add_number(message, MAPPING_HAS_FILES, mapping->has_lines);
    protobuf_add_number(message, MAPPING_HAS_LINES, mapping->has_lines);
    protobuf_add_number(message, MAPPING_HAS_INLINES,
                        mapping->has_lines && !tables->view->options.no_inline);
    protobuf_move(profile, PROFILE_MAPPING, message);
}

void pprof_tables_add_to(struct pprof_tables *tables, struct buffer *profile) {
    for (size_t i = 0; i < tables->mappings.count; i++)
        add_mapping(tables, i, profile);
    buffer_add(profile, tables->locations.items, tables->locations.count);
    for (uint32_t id = 1; id < interner_limit(&tables->functions); id++) {
        const struct pprof_function *function = interner_bytes(&tables->functions, id);
        protobuf_add_number(&tables->message, FUNCTION_ID, id);
        protobuf_add_number(&tables->message, FUNCTION_NAME, function->name);
        protobuf_add_number(&tables->message, FUNCTION_SYMBOL, function->symbol);
        protobuf_add_number(&tables->message, FUNCTION_FILE, function->file);
        protobuf_move(profile, PROFILE_FUNCTION, &tables->message);
    }
    for (uint32_t id = 0; id < interner_limit(&tables->strings); id++)
        protobuf_add_bytes(profile, PROFILE_STRING, interner_bytes(&tables->strings, id),
                           interner_size(&tables->strings, id));
}

#include "formats/view/instructions.h"

#include "formats/annotate/rows.h"

enum { MOST_FUNCTIONS = 100, CONTEXT_INSTRUCTIONS = 10 };

static uint32_t number_of(const struct trace *trace, const struct annotated_function *function,
                          struct function_numbering numbering) {
    location_id location = function->locations.items[0];
    struct frames frames = trace_location_frames(trace, location);
    const struct frame *own = NULL;
    for (size_t i = 0; i < frames.count; i++)
        own = strcmp(trace_text(trace, frames.items[i].function), function->name)
                  ? own
                  : &frames.items[i];
    return own || !frames.count ? numbering.of_frame(numbering.context, location, own) : 0;
}

// Each is its kind, its label, its text, and the number of its instruction or 0.
static json_t *rows_of(const struct annotated *annotated, size_t index, bool no_sources,
                       struct map *numbers) {
    static const char *const kinds[] = {
        [ROW_HEADING] = "heading", [ROW_REMARK] = "remark", [ROW_GAP] = "gap",
        [ROW_LINE] = "origin",     [ROW_ORIGIN] = "origin", [ROW_INSTRUCTION] = "code"};
    struct rows rows = {0};
    rows_add_instructions(&rows, annotated, index);
    json_t *list = allocated(json_array());
    ARRAY_EACH(row, &rows) {
        uint64_t *number = row->instruction ? map_at(numbers, row->instruction) : &(uint64_t){0};
        *number = *number || !row->instruction ? *number : numbers->count;
        json_append(list, json_pack("[s,o,o,I]", row->is_foreign ? "foreign" : kinds[row->kind], json_text(row->label ?: ""),
                                    json_text(row->kind == ROW_ORIGIN && no_sources ? "" : row->text ?: ""), (json_int_t)*number));
    }
    rows_deinit(&rows);
    return list;
}

json_t *instructions_list(const struct page_options *options, const struct profile *profile,
                          event_id event, struct function_numbering numbering,
                          key_list *by_location) {
    struct trace *trace = pipeline_trace(options->pipeline);
    struct annotation annotation;
    annotation_init(&annotation, trace, profile, event,
                    (struct view_options){.python = PYTHON_ALL});
    AUTO_ARRAY struct chosen_functions chosen = {0};
    ARRAY_EACH(function, &annotation.functions)
        if (function->kind != FRAME_PYTHON && function->module && function->locations.count &&
            chosen.count < MOST_FUNCTIONS)
            array_push(&chosen, function);
    struct listing listing = {0};
    listing_init(&listing, &annotation, &chosen, options->pipeline, options->pool, options->intel);
    struct source_options sources = options->sources;
    sources.is_local = options->no_sources;
    struct source_search search;
    source_search_init(&search, trace, pipeline_finder(options->pipeline), &sources);
    const struct annotated annotated = {
        &annotation, &chosen, &search, &listing, CONTEXT_INSTRUCTIONS, .whole_bodies = true};
    json_t *object = allocated(json_object());
    struct map numbers = {0};
    for (size_t i = 0; i < chosen.count; i++) {
        uint32_t function = number_of(trace, chosen.items[i], numbering);
        AUTO_FREE char *key = allocate_format("%u", function - 1);
        if (function && !json_object_get(object, key))
            json_put(object, key, rows_of(&annotated, i, options->no_sources, &numbers));
    }
    ARRAY_EACH(instruction, &listing.by_location)
        array_push(by_location,
                   *instruction ? (uint32_t)map_get(&numbers, (*instruction)->location) : 0);
    map_deinit(&numbers);
    source_search_deinit(&search);
    listing_deinit(&listing);
    annotation_deinit(&annotation);
    return object;
}

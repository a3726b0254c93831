// Each item is written as it is made, on a line of its own: there may be millions.
#include "formats/annotate/rows.h"
#include "formats/json/json.h"

struct json_list {
    FILE *out;
    size_t count;
};

static struct json_list start_list(const char *key, FILE *out) {
    fprintf(out, ",\"%s\":[\n", key);
    return (struct json_list){out, 0};
}

static void write_item(struct json_list *list, json_t *item, struct cost cost) {
    json_put(item, "self", json_count(cost.self_samples));
    json_put(item, "total", json_count(cost.total_samples));
    json_put(item, "self_period", json_count(cost.self));
    json_put(item, "total_period", json_count(cost.total));
    AUTO_ARRAY struct buffer text = {0};
    buffer_add_text(&text, list->count++ ? ",\n" : "");
    json_add_to(&text, item, false);
    fwrite(text.items, 1, text.count, list->out);
}

static void put_text(json_t *object, const char *key, const char *text) {
    if (*text)
        json_put(object, key, json_text(text));
}

static json_t *object_for(const char *function, const char *module) {
    json_t *object = allocated(json_object());
    put_text(object, "function", function);
    put_text(object, "module", module);
    return object;
}

static void write_functions(const struct annotated *annotated, FILE *out) {
    struct json_list list = start_list("functions", out);
    ARRAY_EACH(each, annotated->chosen) {
        const struct annotated_function *function = *each;
        json_t *item = object_for(function->name, function->module_path);
        put_text(item, "file", function->file);
        put_text(item, "kind", frame_kind_name(function->kind));
        json_put(item, "inlined", json_boolean(function->is_inlined));
        put_text(item, "reason", reason_slug(function->no_lines));
        json_put(item, "self_without_line", json_count(function->samples_without_line));
        json_put(item, "period_without_line", json_count(function->self_without_line));
        write_item(&list, item, function->cost);
    }
    fputs("]", out);
}

static void write_lines(const struct annotated *annotated, FILE *out) {
    struct json_list list = start_list("lines", out);
    ARRAY_EACH(function, annotated->chosen) {
        ARRAY_EACH(line, &(*function)->lines) {
            json_t *item = object_for((*function)->name, (*function)->module_path);
            put_text(item, "file", line->file);
            json_put(item, "line", json_count(line->line));
            write_item(&list, item, line->cost);
        }
    }
    fputs("]", out);
}

static json_t *instruction_object(const struct annotated *annotated, const struct listed_body *body,
                                  const struct listed_instruction *instruction) {
    const struct trace *trace = annotated->annotation->trace;
    struct frames frames = trace_location_frames(trace, instruction->location);
    const struct frame *outermost = frames.count ? &frames.items[frames.count - 1] : NULL;
    json_t *item =
        object_for(outermost ? trace_text(trace, outermost->function) : "", body->module_path);
    put_text(item, "symbol", body->code.symbol);
    json_put(item, "address", json_address(instruction->address));
    AUTO_ARRAY struct buffer bytes = {0};
    text_add_hex(&bytes, instruction->bytes, instruction->decoded.size);
    put_text(item, "bytes", buffer_text(&bytes));
    put_text(item, "text", instruction->text);
    if (instruction->decoded.has_target)
        json_put(item, "target_address", json_address(instruction->decoded.target));
    put_text(item, "target", instruction->target);
    json_put(item, "loop_depth", json_count(instruction->loop_depth));
    const struct frame *frame = instruction_frame(annotated, instruction);
    if (frame && frame != outermost)
        json_put(item, "inlined_function", json_trace_text(trace, frame->function));
    if (frame && frame->line) {
        json_put(item, "file", json_trace_text(trace, frame->file));
        json_put(item, "line", json_count(frame->line));
    }
    return item;
}

static void write_instructions(const struct annotated *annotated, FILE *out) {
    struct json_list list = start_list("instructions", out);
    ARRAY_EACH(body, &annotated->listing->bodies)
        ARRAY_EACH(instruction, &(*body)->instructions)
            write_item(&list, instruction_object(annotated, *body, instruction), instruction->cost);
    fputs("]", out);
}

void annotated_write_json(const struct annotated *annotated, FILE *out) {
    json_t *head = allocated(json_object());
    put_text(head, "event", annotated->annotation->event);
    if (strcmp(annotated->annotation->unit, "samples") != 0)
        put_text(head, "unit", annotated->annotation->unit);
    json_put(head, "samples", json_count(annotated->annotation->samples));
    json_put(head, "period", json_count(annotated->annotation->period));
    AUTO_ARRAY struct buffer members = {0};
    json_add_to(&members, head, true);
    fprintf(out, "{%s", buffer_text(&members));
    write_functions(annotated, out);
    write_lines(annotated, out);
    write_instructions(annotated, out);
    fputs("}\n", out);
}

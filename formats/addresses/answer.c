#include "formats/addresses/answer.h"

#include <inttypes.h>

#include "formats/json/json.h"
#include "libtrace/base/text.h"
#include "libtrace/model/names.h"

// Without inlined calls, the line is still the innermost. LLVM's own formats put it under the
// function that was compiled.
static struct frames frames_of(const struct trace *trace, location_id location,
                               struct answer_style style, struct frame *only) {
    struct frames frames = location ? trace_location_frames(trace, location) : (struct frames){0};
    if (frames.count && style.inlines)
        return frames;
    *only = frames.count ? frames.items[0] : (struct frame){0};
    if (frames.count && style.format != ANSWER_GNU)
        only->symbol = frames.items[frames.count - 1].symbol;
    return (struct frames){only, 1};
}

static const char *name_of(const struct trace *trace, const struct frame *frame,
                           struct answer_style style, struct buffer *room) {
    const char *symbol = trace_text(trace, frame->symbol);
    if (!style.demangle || !*symbol)
        return symbol;
    room->count = 0;
    name_add_whole(room, symbol);
    return buffer_text(room);
}

static const char *file_of(const struct trace *trace, const struct frame *frame,
                           struct answer_style style) {
    const char *file = trace_text(trace, frame->file);
    return style.basenames ? text_base_name(file) : file;
}

static void add_text(struct buffer *out, const struct trace *trace, struct frames frames,
                     struct answer_style style) {
    AUTO_ARRAY struct buffer room = {0};
    bool is_gnu = style.format == ANSWER_GNU && !style.as_llvm;
    for (const struct frame *frame = frames.items; frame < frames.items + frames.count; frame++) {
        if (style.pretty && frame != frames.items)
            buffer_add_text(out, " (inlined by) ");
        if (style.functions) {
            text_add_printable(out, frame->symbol ? name_of(trace, frame, style, &room) : "??");
            buffer_add_text(out, !style.pretty ? "\n" : is_gnu && !frame->symbol ? " " : " at ");
        }
        text_add_printable(out, frame->file ? file_of(trace, frame, style) : "??");
        buffer_add_text(out, ":");
        if (is_gnu && frame->symbol && !frame->line)
            buffer_add_text(out, "?");
        else
            buffer_add_decimal(out, frame->line);
        buffer_add_text(out, style.format == ANSWER_LLVM ? ":0\n" : "\n");
    }
}

static json_t *json_of(const struct trace *trace, const struct answer *answer, struct frames frames,
                       struct answer_style style) {
    AUTO_ARRAY struct buffer room = {0};
    const struct request *request = &answer->request;
    json_t *object = allocated(json_object());
    if (request->kind) {
        json_put(object, "Address", json_address(request->address));
    } else {
        buffer_format(&room, "unable to parse arguments: %.*s", (int)request->line.size,
                      request->line.at);
        json_put(object, "Error", json_pack("{s:o}", "Message", json_text(buffer_text(&room))));
    }
    if (request->kind == REQUEST_DATA)
        json_put(object, "Data",
                 json_pack("{s:s,s:s,s:s}", "Name", "", "Size", "0x0", "Start", "0x0"));
    if (request->kind == REQUEST_FRAME)
        json_put(object, "Frame", json_array());
    json_put(object, "ModuleName", json_text(answer->module));
    if (request->kind != REQUEST_CODE)
        return object;
    json_t *symbols = allocated(json_array());
    for (const struct frame *frame = frames.items; frame < frames.items + frames.count; frame++)
        json_append(symbols,
                    json_pack("{s:i,s:i,s:o,s:o,s:I,s:s,s:s,s:i}", "Column", 0, "Discriminator", 0,
                              "FileName", json_text(file_of(trace, frame, style)), "FunctionName",
                              json_text(style.functions ? name_of(trace, frame, style, &room) : ""),
                              "Line", (json_int_t)frame->line, "StartAddress", "", "StartFileName",
                              "", "StartLine", 0));
    json_put(object, "Symbol", symbols);
    return object;
}

void answer_add(struct buffer *out, const struct trace *trace, const struct answer *answer,
                struct answer_style style) {
    const struct request *request = &answer->request;
    struct frame only;
    struct frames frames = frames_of(trace, answer->location, style, &only);
    bool is_gnu = style.format == ANSWER_GNU && !style.as_llvm;
    if (style.format == ANSWER_JSON) {
        json_add_to(out, json_of(trace, answer, frames, style), false);
        return;
    }
    if (!request->kind && !is_gnu) {
        buffer_add(out, request->line.at, request->line.size);
        buffer_add_text(out, "\n");
        return;
    }
    if (style.addresses)
        buffer_format(out, "0x%0*" PRIx64 "%s",
                      !is_gnu             ? 1
                      : answer->is_32_bit ? 8
                                          : 16,
                      request->address, style.pretty ? ": " : "\n");
    if (request->kind > REQUEST_CODE)
        buffer_add_text(out, request->kind == REQUEST_DATA ? "??\n0 0\n" : "??\n");
    else
        add_text(out, trace, frames, style);
    if (style.format == ANSWER_LLVM)
        buffer_add_text(out, "\n");
}

void answer_add_for_log(struct buffer *out, const struct trace *trace, location_id location,
                        const char *between, bool basenames) {
    struct frames frames = trace_location_frames(trace, location);
    for (size_t i = 0; i < frames.count; i++) {
        const struct frame *frame = &frames.items[i];
        buffer_add_text(out, i ? between : "");
        text_add_printable(out, trace_text(trace, frame->function));
        if (!frame->file)
            continue;
        buffer_add_text(out, " at ");
        text_add_printable(out,
                           file_of(trace, frame, (struct answer_style){.basenames = basenames}));
        if (frame->line)
            buffer_format(out, ":%" PRIu32, frame->line);
    }
}

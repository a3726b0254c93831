#include "libtrace/symbolize/frame_maker.h"

#include "libtrace/model/jit_frame.h"
#include "libtrace/model/names.h"

void frame_maker_deinit(struct frame_maker *maker) {
    map_deinit(&maker->id_by_text);
    array_deinit(&maker->function_by_symbol);
    array_deinit(&maker->frames);
    array_deinit(&maker->name);
}

string_id frame_maker_text(struct frame_maker *maker, const char *text) {
    uint64_t *id = map_at(&maker->id_by_text, (uintptr_t)text);
    if (!*id)
        *id = trace_add_text(maker->trace, text);
    return (string_id)*id;
}

string_id frame_maker_short_name(struct frame_maker *maker, const char *symbol) {
    string_id *function = array_at(&maker->function_by_symbol, frame_maker_text(maker, symbol));
    if (!*function) {
        maker->name.count = 0;
        name_add_short(&maker->name, symbol);
        *function = trace_add_text(maker->trace, buffer_text(&maker->name));
    }
    return *function;
}

// Only the binary shows that a name such as "shop__cart__total" is Ada's, and not C's.
static string_id function_of(struct frame_maker *maker, struct binary_tables *tables,
                             const char *symbol) {
    maker->name.count = 0;
    if (tables && name_may_be_ada(symbol) && name_store_is_ada(tables) &&
        name_add_ada(&maker->name, symbol))
        return trace_add_text(maker->trace, buffer_text(&maker->name));
    return frame_maker_short_name(maker, symbol);
}

struct frame *frame_maker_add(struct frame_maker *maker, struct binary_tables *tables,
                              struct source_frame source, enum frame_kind kind) {
    struct frame frame = {.symbol = frame_maker_text(maker, source.function),
                          .file = frame_maker_text(maker, source.file),
                          .line = source.line,
                          .kind = kind};
    if (kind == FRAME_JIT && frame.symbol) {
        struct frame generated = jit_frame_from_text(
            maker->trace, cursor_over(source.function, strlen(source.function)));
        frame.function = generated.function;
        frame.file = generated.file ?: frame.file;
        frame.kind = generated.kind;
    } else {
        frame.function = function_of(maker, tables, source.function);
    }
    array_push(&maker->frames, frame);
    return &maker->frames.items[maker->frames.count - 1];
}

frames_id frame_maker_finish(struct frame_maker *maker) {
    frames_id frames = trace_add_frames(maker->trace, maker->frames.items, maker->frames.count);
    maker->frames.count = 0;
    return frames;
}

// Turns the names in a binary's tables into the trace's frames, demangling each only once.
#pragma once

#include "libtrace/symbolize/name_store.h"

// Set `trace`, and zero the rest. The texts that it is given must outlive it.
struct frame_maker {
    struct trace *trace;
    struct map id_by_text; // keyed by where a table keeps the text
    ARRAY(string_id) function_by_symbol;
    ARRAY(struct frame) frames;
    struct buffer name;
};

void frame_maker_deinit(struct frame_maker *maker);

string_id frame_maker_text(struct frame_maker *maker, const char *text);

// See name_add_short.
string_id frame_maker_short_name(struct frame_maker *maker, const char *symbol);

// Adds a frame to those that are waiting, and returns it until the next call. `tables` are those
// that its name came from, or NULL.
struct frame *frame_maker_add(struct frame_maker *maker, struct binary_tables *tables,
                              struct source_frame source, enum frame_kind kind);

// Gives the waiting frames to the trace.
frames_id frame_maker_finish(struct frame_maker *maker);

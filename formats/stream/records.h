// Takes the records of one trace stream into a trace.
#pragma once

#include "formats/stream/tags.h"
#include "formats/stream/unknown.h"
#include "libtrace/read/reader.h"

struct stream_records {
    const struct reader_context *context;
    struct trace *trace;
    ARRAY(uint32_t) ids[TAG_LIMIT]; // the stream's number - 1 -> the trace's id
    struct map reasons;             // by slug
    struct unknown_parts unknown;
    uint64_t tag;         // of the record at hand
    struct cursor fields; // of the record at hand
    struct stack_builder builder;
    ARRAY(struct frame) frames;

    struct sample sample;          // after a TAG_SAMPLE or a TAG_SPAN
    const struct payload *payload; // after a TAG_PAYLOAD, for the next TAG_SAMPLE
    struct buffer payload_room;
    uint64_t time;
    struct build_id_doubt doubt; // after a TAG_DOUBT, for the next TAG_MODULE
    string_id doubted_build_id;
    bool inputs_were_whole;            // after a TAG_END
    struct suspended_unwind suspended; // after a TAG_SNAPSHOT
    ARRAY(struct mapping) suspended_mappings;
    struct buffer suspended_stack;
};

void stream_records_init(struct stream_records *records, const struct reader_context *context);
void stream_records_deinit(struct stream_records *records);

// Forgets the numbers of the last stream, for the next.
void stream_records_restart(struct stream_records *records);

// False if the record is cut, refers to something undefined or breaks a limit.
bool stream_records_read(struct stream_records *records, uint64_t tag, struct cursor fields);

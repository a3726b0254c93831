#include "formats/stream/reader.h"

#include <inttypes.h>

#include "formats/stream/block_reader.h"
#include "formats/stream/records.h"

struct stream_reader {
    const struct reader_context *context;
    struct block_reader blocks;
    struct stream_records records;
    struct cursor block; // what is left of it
    bool in_stream;      // between a header and its end record
    size_t streams;
    bool snapshot_waits;
};

// Ends the stream at hand as damaged. The recording that it had reached takes the blame.
static void abandon(struct stream_reader *reader, const char *what) {
    __typeof__(&reader->records.ids[0]) recordings = &reader->records.ids[TAG_RECORDING];
    recording_id recording = reader->in_stream && recordings->count
                                 ? recordings->items[recordings->count - 1]
                                 : reader_add_recording(reader->context);
    size_t stream = reader->streams + !reader->in_stream;
    if (stream > 1 || input_peek(reader->context->input, 1).left)
        reader_note_damage(reader->context, recording, "stream %zu: %s", stream, what);
    else
        reader_note_damage(reader->context, recording, "%s", what);
    reader->streams = stream;
    reader->in_stream = false;
    reader->block.left = 0;
}

static bool next_block(struct stream_reader *reader) {
    struct input *input = reader->context->input;
    input->has_sequel =
        !reader->in_stream && starts_with_magic(input_peek(input, MAGIC_SIZE), PERF_MAGIC);
    if (input->has_sequel)
        return false;
    struct error error;
    enum block_kind kind = block_reader_next(&reader->blocks, &error);
    if (kind == BLOCK_DAMAGE) {
        abandon(reader, error.message);
    } else if (kind == BLOCK_RECORDS && reader->in_stream) {
        reader->block = cursor_over(reader->blocks.records.items, reader->blocks.records.count);
    } else if (kind == BLOCK_RECORDS) {
        block_reader_skip_stream(&reader->blocks);
        abandon(reader, "damaged: its header is missing");
    } else if (reader->in_stream || reader->context->input->read_error) {
        abandon(reader, "truncated: the trace stream has no end, so what wrote it did not finish");
    }
    if (kind == BLOCK_HEADER) {
        stream_records_restart(&reader->records);
        reader->in_stream = true;
        reader->snapshot_waits = false;
        reader->streams++;
    }
    return kind != BLOCK_END_OF_INPUT;
}

static void end_stream(struct stream_reader *reader) {
    bool explained = reader->records.inputs_were_whole;
    ARRAY_EACH(recording, &reader->records.ids[TAG_RECORDING])
        explained |= trace_recording(reader->context->trace, *recording)->damage != 0;
    if (!explained)
        abandon(reader, "the trace stream was made from incomplete input");
    reader->in_stream = false;
    reader->block.left = 0;
}

static bool stream_next(void *self, struct record *record) {
    struct stream_reader *reader = self;
    for (;;) {
        while (!reader->block.left) {
            size_t last_size = reader->blocks.records.count;
            bool writer_paused = reader->in_stream && last_size && last_size < FULL_BLOCK_SIZE;
            record->kind = writer_paused ? RECORD_PAUSE : RECORD_DELAY;
            if (!block_reader_awaits(&reader->blocks))
                return true;
            if (!next_block(reader))
                return false;
        }
        uint64_t tag = cursor_varint(&reader->block), size = cursor_varint(&reader->block);
        struct cursor fields = cursor_split(&reader->block, size, 1);
        if (fields.overrun || size > MAX_RECORD_SIZE ||
            !stream_records_read(&reader->records, tag, fields)) {
            struct error error;
            error_set(&error,
                      "a record with tag %" PRIu64 " before byte %" PRIu64
                      " is damaged, or past a limit in trace(5)",
                      tag, reader->context->input->position);
            block_reader_skip_stream(&reader->blocks);
            abandon(reader, error.message);
        } else if (tag == TAG_SAMPLE || tag == TAG_SPAN) {
            record->kind = RECORD_WHOLE_SAMPLE;
            record->whole.sample = reader->records.sample;
            record->whole.suspended = reader->snapshot_waits ? &reader->records.suspended : NULL;
            reader->snapshot_waits = false;
            return true;
        } else if (tag == TAG_SNAPSHOT || tag == TAG_SPAN_SNAPSHOT) {
            reader->snapshot_waits = true;
        } else if (tag == TAG_END) {
            end_stream(reader);
        }
    }
}

static void *stream_open(const struct reader_context *context, struct error *error) {
    (void)error;
    struct stream_reader *reader = NEW(struct stream_reader);
    reader->context = context;
    block_reader_init(&reader->blocks, context->input);
    stream_records_init(&reader->records, context);
    listener_live(&context->listener, S_ISFIFO(context->input->status.st_mode));
    return reader;
}

static void stream_close(void *self) {
    struct stream_reader *reader = self;
    listener_live(&reader->context->listener, false);
    if (reader->context->is_rewritten)
        unknown_parts_report(&reader->records.unknown, reader->context);
    block_reader_deinit(&reader->blocks);
    stream_records_deinit(&reader->records);
    free(reader);
}

const struct input_format stream_format = {.recognizes = block_reader_recognizes,
                                           .open = stream_open,
                                           .next = stream_next,
                                           .close = stream_close};

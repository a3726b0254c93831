#include "formats/perf/records.h"

#include <inttypes.h>

#include "formats/magic/magic.h"
#include "formats/perf/abi.h"

// Types are numbered from 1, and a new one comes every year or so.
enum { INFLATE_STEP = 1 << 17, TYPE_LIMIT = 1 << 16, LONGEST_MESSAGE = 4096 };

// A compressed record has at most 64 KiB, from one read of one ring buffer.
enum { MAX_INFLATED_SIZE = 256 << 20 };

void perf_records_init(struct perf_records *records, struct input *input, uint64_t end) {
    *records = (struct perf_records){.input = input, .end = end};
}

void perf_records_deinit(struct perf_records *records) {
    ZSTD_freeDCtx(records->decompressor);
    array_deinit(&records->inflated);
}

// Returns the size that the header states, or 0 if it is not the header of a record.
static inline size_t read_header(struct cursor bytes, struct perf_record *record) {
    record->type = cursor_u32(&bytes);
    record->misc = cursor_u16(&bytes);
    size_t size = cursor_u16(&bytes);
    if (!record->type || record->type >= TYPE_LIMIT || size < RECORD_HEADER_SIZE)
        return 0;
    record->body = cursor_split(&bytes, size - RECORD_HEADER_SIZE, 1);
    return size;
}

static enum perf_next damaged(const struct perf_records *records, const char *what,
                              struct error *error) {
    error_set(error, "damaged at byte %" PRIu64 ": %s", records->input->position, what);
    return NEXT_DAMAGE;
}

static enum perf_next cut(const struct perf_records *records, struct error *error) {
    error_set(error, "truncated in the record at byte %" PRIu64, records->input->position);
    return NEXT_DAMAGE;
}

// NEXT_END here means that the compressed records so far hold no further whole record.
static enum perf_next next_inflated(struct perf_records *records, struct perf_record *record,
                                    struct error *error) {
    struct buffer *inflated = &records->inflated;
    for (;;) {
        size_t left = inflated->count - records->inflated_start;
        if (left >= RECORD_HEADER_SIZE) {
            size_t size =
                read_header(cursor_over(inflated->items + records->inflated_start, left), record);
            if (!size)
                return damaged(records, "a compressed record holds no records", error);
            if (size <= left) {
                records->inflated_start += size;
                record->stays = false;
                return NEXT_RECORD;
            }
        }
        if (!records->more_to_inflate)
            return NEXT_END;
        array_reserve(inflated, left + INFLATE_STEP);
        memmove(inflated->items, inflated->items + records->inflated_start, left);
        ZSTD_outBuffer out = {inflated->items, inflated->capacity, left};
        size_t result = ZSTD_decompressStream(records->decompressor, &out, &records->compressed);
        if (ZSTD_isError(result))
            return damaged(records, ZSTD_getErrorName(result), error);
        records->inflated_total += out.pos - left;
        if (records->inflated_total > MAX_INFLATED_SIZE)
            return damaged(records, "a compressed record grows past the limit of 256 MiB", error);
        records->inflated_start = 0;
        inflated->count = out.pos;
        records->more_to_inflate =
            records->compressed.pos < records->compressed.size || out.pos == out.size;
    }
}

static void start_inflating(struct perf_records *records, uint32_t type, struct cursor body) {
    if (type == PERF_RECORD_COMPRESSED2) {
        uint64_t size = cursor_u64(&body);
        body.left = size < body.left ? size : body.left;
    }
    if (!records->decompressor)
        records->decompressor = allocated(ZSTD_createDCtx());
    records->compressed = (ZSTD_inBuffer){body.at, body.left, 0};
    records->more_to_inflate = true;
    records->inflated_total = 0;
}

// `perf record -o - >file 2>&1` puts perf's closing lines after the records.
static bool skip_message(struct input *input) {
    static const char start[] = "[ perf record: ";
    struct cursor bytes = input_peek(input, LONGEST_MESSAGE);
    if (bytes.left < strlen(start) || memcmp(bytes.at, start, strlen(start)) != 0)
        return false;
    const uint8_t *newline = memchr(bytes.at, '\n', bytes.left);
    return input_skip(input, newline ? (size_t)(newline - bytes.at) + 1 : bytes.left);
}

// Two records are followed by a payload that their size leaves out.
static uint64_t payload_size(struct perf_record record) {
    if (record.type == PERF_RECORD_AUXTRACE)
        return cursor_u64(&record.body);
    return record.type == PERF_RECORD_HEADER_TRACING_DATA ? cursor_u32(&record.body) : 0;
}

// Each header says where the next one is, so without this every record would wait for memory. Large
// records are stack snapshots, which all have one size.
static void prefetch_ahead(const uint8_t *record, size_t size) {
    enum { CACHE_LINE = 64, LARGE = 512, RECORDS_AHEAD = 4 };
    uintptr_t ahead = (uintptr_t)record + RECORDS_AHEAD * (size > LARGE ? size : LARGE);
    for (size_t at = 0; at < (size > LARGE ? CACHE_LINE : size); at += CACHE_LINE)
        __builtin_prefetch((const void *)(ahead + at));
}

static enum perf_next next_stored(struct perf_records *records, struct perf_record *record,
                                  struct error *error) {
    struct input *input = records->input;
    size_t size = 0;
    while (!size) {
        if (!input_awaits(input, RECORD_HEADER_SIZE))
            return NEXT_PAUSE;
        struct cursor bytes = input_peek(input, RECORD_HEADER_SIZE);
        if (input->position >= records->end ||
            (!bytes.left && records->end == UINT64_MAX && !input->read_error))
            return NEXT_END;
        if (bytes.left < RECORD_HEADER_SIZE)
            return cut(records, error);
        size = read_header(bytes, record);
        input->has_sequel = !size && (starts_with_magic(bytes, PERF_MAGIC) ||
                                      starts_with_magic(bytes, STREAM_MAGIC));
        if (input->has_sequel)
            return NEXT_END;
        if (!size && !skip_message(input))
            return damaged(records, "no record starts there", error);
    }
    if (size > records->end - input->position)
        return damaged(records, "a record runs past the end of the data", error);
    if (record->body.overrun && !input_awaits(input, size))
        return NEXT_PAUSE;
    if (record->body.overrun)
        read_header(input_peek(input, size), record);
    if (record->body.overrun)
        return cut(records, error);
    record->stays = input_is_in_memory(input);
    prefetch_ahead(record->body.at, size);
    input_skip(input, size);

    uint64_t payload = payload_size(*record);
    if (record->type == PERF_RECORD_HEADER_TRACING_DATA) {
        if (payload > MAX_INFLATED_SIZE)
            return damaged(records, "the formats of tracepoints are past the limit of 256 MiB",
                           error);
        record->body = cursor_range(input_peek(input, payload), 0, payload);
    } else if (payload) {
        record->body = cursor_over(NULL, 0);
    }
    return !payload || input_skip(input, payload) ? NEXT_RECORD : cut(records, error);
}

enum perf_next perf_records_next(struct perf_records *records, struct perf_record *record,
                                 struct error *error) {
    for (;;) {
        enum perf_next next =
            records->decompressor ? next_inflated(records, record, error) : NEXT_END;
        if (next != NEXT_END)
            return next;
        next = next_stored(records, record, error);
        if (next == NEXT_END && records->inflated.count > records->inflated_start)
            return cut(records, error);
        if (next != NEXT_RECORD ||
            (record->type != PERF_RECORD_COMPRESSED && record->type != PERF_RECORD_COMPRESSED2))
            return next;
        start_inflating(records, record->type, record->body);
    }
}

#include "formats/stream/block_reader.h"

#include <inttypes.h>
#include <zstd_errors.h>

#include "formats/stream/tags.h"
#include "libtrace/model/limits.h"

enum { SHORTEST_STUMP = 4, CHECKSUM_FLAG = 4 };

void block_reader_init(struct block_reader *reader, struct input *input) {
    *reader = (struct block_reader){.input = input, .decompressor = allocated(ZSTD_createDCtx())};
}

void block_reader_deinit(struct block_reader *reader) {
    ZSTD_freeDCtx(reader->decompressor);
    array_deinit(&reader->records);
}

static const uint8_t *find_magic(struct cursor bytes, size_t within) {
    return memmem(bytes.at, bytes.left < within ? bytes.left : within, STREAM_MAGIC,
                  sizeof STREAM_MAGIC);
}

bool block_reader_recognizes(struct input *input) {
    struct cursor bytes = input_peek(input, STREAM_HEADER_SIZE);
    if (!bytes.left || bytes.at[0] != (uint8_t)STREAM_MAGIC[0])
        return false;
    return (bytes.left >= SHORTEST_STUMP && memcmp(bytes.at, STREAM_MAGIC, SHORTEST_STUMP) == 0) ||
           find_magic(bytes, STREAM_HEADER_SIZE);
}

void block_reader_skip_stream(struct block_reader *reader) {
    for (;;) {
        struct cursor bytes = input_peek(reader->input, sizeof STREAM_MAGIC);
        if (bytes.left < sizeof STREAM_MAGIC) {
            input_skip(reader->input, bytes.left);
            return;
        }
        const uint8_t *magic = find_magic(bytes, bytes.left);
        input_skip(reader->input,
                   magic ? (size_t)(magic - bytes.at) : bytes.left - sizeof STREAM_MAGIC + 1);
        if (magic)
            return;
    }
}

static enum block_kind read_header(struct block_reader *reader, struct error *error) {
    struct cursor bytes = input_peek(reader->input, STREAM_HEADER_SIZE);
    cursor_take(&bytes, sizeof STREAM_MAGIC);
    uint32_t version = cursor_u32(&bytes);
    if (version == STREAM_VERSION && !bytes.overrun) {
        input_skip(reader->input, STREAM_HEADER_SIZE);
        return BLOCK_HEADER;
    }
    if (bytes.overrun || version > UINT8_MAX)
        error_set(error, "truncated in the header of a trace stream");
    else
        error_set(error, "a trace stream of version %" PRIu32 "; read it with a newer tracesym",
                  version);
    return BLOCK_DAMAGE;
}

// The whole of the next zstd frame, or nothing if the input ends first or it is no frame.
static struct cursor peek_frame(struct input *input, bool *cut) {
    for (size_t wanted = 1; wanted <= ZSTD_COMPRESSBOUND(MAX_BLOCK_SIZE);) {
        struct cursor bytes = input_peek(input, wanted);
        size_t size = ZSTD_findFrameCompressedSize(bytes.at, bytes.left);
        if (!ZSTD_isError(size))
            return cursor_over(bytes.at, size);
        if (ZSTD_getErrorCode(size) != ZSTD_error_srcSize_wrong)
            break;
        if (bytes.left < wanted) {
            *cut = true;
            break;
        }
        wanted = bytes.left + 1;
    }
    return cursor_over(NULL, 0);
}

static enum block_kind read_block(struct block_reader *reader, struct error *error) {
    uint64_t position = reader->input->position;
    bool cut = false;
    struct cursor frame = peek_frame(reader->input, &cut), fields = frame;
    bool checked = cursor_u32(&fields) == ZSTD_MAGICNUMBER && (cursor_u8(&fields) & CHECKSUM_FLAG);
    unsigned long long size = ZSTD_getFrameContentSize(frame.at, frame.left);
    bool states_size = size < ZSTD_CONTENTSIZE_ERROR;
    bool too_large = checked && states_size && size > MAX_BLOCK_SIZE;
    if (checked && !too_large) {
        size_t room = states_size ? size : MAX_BLOCK_SIZE;
        array_reserve(&reader->records, room + 1);
        size_t got = ZSTD_decompressDCtx(reader->decompressor, reader->records.items, room,
                                         frame.at, frame.left);
        too_large = !states_size && ZSTD_getErrorCode(got) == ZSTD_error_dstSize_tooSmall;
        if (!ZSTD_isError(got)) {
            reader->records.count = got;
            input_skip(reader->input, frame.left);
            input_release(reader->input, position);
            return BLOCK_RECORDS;
        }
    }
    if (too_large)
        error_set(error, "the block at byte %" PRIu64 " is larger than the limit of %d MiB",
                  position, MAX_BLOCK_SIZE >> 20);
    else
        error_set(error, "%s in the block at byte %" PRIu64,
                  cut ? "truncated" : "truncated or damaged", position);
    return BLOCK_DAMAGE;
}

bool block_reader_awaits(struct block_reader *reader) {
    for (size_t wanted = 1;
         !input_is_in_memory(reader->input) && wanted <= ZSTD_COMPRESSBOUND(MAX_BLOCK_SIZE);) {
        if (!input_awaits(reader->input, wanted))
            return false;
        struct cursor bytes = input_peek(reader->input, wanted);
        if (bytes.left < wanted || ZSTD_getErrorCode(ZSTD_findFrameCompressedSize(
                                       bytes.at, bytes.left)) != ZSTD_error_srcSize_wrong)
            break;
        wanted = bytes.left + 1;
    }
    return true;
}

enum block_kind block_reader_next(struct block_reader *reader, struct error *error) {
    struct cursor bytes = input_peek(reader->input, sizeof STREAM_MAGIC);
    if (!bytes.left)
        return BLOCK_END_OF_INPUT;
    enum block_kind kind = find_magic(bytes, sizeof STREAM_MAGIC) ? read_header(reader, error)
                                                                  : read_block(reader, error);
    if (kind == BLOCK_DAMAGE) {
        input_skip(reader->input, 1);
        block_reader_skip_stream(reader);
    }
    return kind;
}

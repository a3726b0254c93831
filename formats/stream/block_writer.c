#include "formats/stream/block_writer.h"

#include <endian.h>
#include <zstd.h>

#include "formats/stream/tags.h"

enum { BLOCKS_IN_FLIGHT = 8, LEVEL = 1 };

struct block {
    struct task task;
    struct buffer records, compressed;
    ZSTD_CCtx *compressor;
    bool in_flight;
};

struct block_writer {
    FILE *out;
    struct pool *pool;
    struct block blocks[BLOCKS_IN_FLIGHT];
    size_t current;
};

static void compress(void *argument) {
    struct block *block = argument;
    if (!block->compressor) {
        block->compressor = allocated(ZSTD_createCCtx());
        ZSTD_CCtx_setParameter(block->compressor, ZSTD_c_compressionLevel, LEVEL);
        ZSTD_CCtx_setParameter(block->compressor, ZSTD_c_checksumFlag, 1);
    }
    array_reserve(&block->compressed, ZSTD_compressBound(block->records.count));
    block->compressed.count =
        ZSTD_compress2(block->compressor, block->compressed.items, block->compressed.capacity,
                       block->records.items, block->records.count);
    // With room for the worst case, nothing else can fail.
    if (ZSTD_isError(block->compressed.count))
        out_of_memory();
}

struct block_writer *block_writer_create(FILE *out, struct pool *pool) {
    struct block_writer *writer = NEW(struct block_writer);
    writer->out = out;
    writer->pool = pool;
    uint32_t version = htole32(STREAM_VERSION);
    fwrite(STREAM_MAGIC, sizeof STREAM_MAGIC, 1, out);
    fwrite(&version, sizeof version, 1, out);
    fflush(out);
    return writer;
}

// Sends the current block off, and writes the oldest one to make room.
static void advance(struct block_writer *writer) {
    struct block *block = &writer->blocks[writer->current];
    if (block->records.count) {
        block->task = (struct task){.run = compress, .argument = block};
        block->in_flight = true;
        pool_submit(writer->pool, &block->task);
    }
    writer->current = (writer->current + 1) % BLOCKS_IN_FLIGHT;
    block = &writer->blocks[writer->current];
    if (block->in_flight) {
        pool_await(writer->pool, &block->task);
        fwrite(block->compressed.items, 1, block->compressed.count, writer->out);
        block->in_flight = false;
        block->records.count = 0;
    }
}

void block_writer_add_record(struct block_writer *writer, unsigned tag, const void *body,
                             size_t size) {
    struct buffer *records = &writer->blocks[writer->current].records;
    buffer_add_varint(records, tag);
    buffer_add_varint(records, size);
    buffer_add(records, body, size);
    if (records->count >= FULL_BLOCK_SIZE)
        advance(writer);
}

void block_writer_flush(struct block_writer *writer) {
    for (size_t i = 0; i < BLOCKS_IN_FLIGHT; i++)
        advance(writer);
}

void block_writer_finish(struct block_writer *writer) {
    block_writer_flush(writer);
    for (size_t i = 0; i < BLOCKS_IN_FLIGHT; i++) {
        array_deinit(&writer->blocks[i].records);
        array_deinit(&writer->blocks[i].compressed);
        ZSTD_freeCCtx(writer->blocks[i].compressor);
    }
    free(writer);
}

// Trace streams. No change survives a block's checksum, so an input that does not start as a stream
// does is taken for the records of one.
#include "formats/stream/block_writer.h"
#include "formats/stream/tags.h"
#include "libtrace/base/cursor.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size && data[0] == (uint8_t)STREAM_MAGIC[0]) {
        fuzz_pipeline(data, size);
        return 0;
    }
    char *stream;
    size_t stream_size;
    FILE *out = open_memstream(&stream, &stream_size);
    struct pool *pool = pool_create(1);
    struct block_writer *writer = block_writer_create(out, pool);
    for (struct cursor records = cursor_over(data, size); records.left;) {
        unsigned tag = (unsigned)cursor_varint(&records);
        struct cursor body = cursor_split(&records, cursor_varint(&records), 1);
        block_writer_add_record(writer, tag, body.at, body.left);
    }
    block_writer_finish(writer);
    pool_destroy(pool);
    fclose(out);
    fuzz_pipeline(stream, stream_size);
    free(stream);
    return 0;
}

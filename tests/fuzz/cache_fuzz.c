// Checksums would keep a fuzzer from all but the outer reader, so the input is tried as each kind
// of block too.
#include "libtrace/symbolize/debug_index.h"
#include "libtrace/symbolize/listing_index.h"
#include "tests/fuzz/fuzz.h"

static volatile size_t sink;

static void touch(const char *text) {
    sink += text ? strlen(text) : 0;
}

static void read_as_digest(struct cursor block) {
    enum { QUERIES = 64 };
    struct debug_files files = {.code = {1, UINT64_MAX}};
    struct unit_reader reader = {.files = &files};
    struct unit_query queries[QUERIES];
    struct debug_query askers[QUERIES] = {0};
    for (size_t i = 0; i < QUERIES; i++)
        queries[i] = (struct unit_query){.address = 0x1000 + 16 * i,
                                         .asker = i,
                                         .unit = 1,
                                         .only_function = i % 8 ? NULL : "main"};
    if (unit_reader_answer_from(&reader, block, (struct unit_queries){queries, QUERIES}, askers))
        for (const struct debug_query *asker = askers; asker < askers + QUERIES; asker++)
            for (size_t i = 0; i < asker->answer.count; i++) {
                touch(asker->answer.frames[i].function);
                touch(asker->answer.frames[i].file);
            }
    unit_reader_deinit(&reader);
}

static void read_as_listing(struct cursor block) {
    struct indexed_table table = listing_index_table(block, "");
    uint64_t start = 0;
    const char *name;
    indexed_table_start(table, "_text", &start);
    for (uint64_t offset = 0; offset < 0x2000; offset += 0x100)
        if (indexed_table_find(table, start + offset, &name))
            touch(name);
    indexed_table_start(listing_index_table(block, "ext4"), NULL, &start);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct cursor block = cursor_over(data, size), inner;
    struct cache_entry entry = {.file = {.bytes = (void *)data, .size = size}};
    for (uint64_t place = 0; place < 64; place += 8)
        if (cache_entry_block(&entry, place, &inner) && inner.left > size)
            abort();
    struct unit_directory directory = {0};
    struct address_range code;
    if (debug_index_read_root(block, &directory, &code))
        ARRAY_EACH(range, &directory.ranges)
            sink += directory.places.items[range->unit - 1];
    unit_directory_deinit(&directory);
    read_as_digest(block);
    read_as_listing(block);
    return 0;
}

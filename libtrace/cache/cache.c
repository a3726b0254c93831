// An entry is a header, the key as its first block, and the other blocks in any order. It is never
// changed once it has its name, so a reader needs no lock.
#include "libtrace/cache/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libtrace/cache/cache_directory.h"

struct entry_header {
    char magic[8];
    uint64_t root;
};

struct block_header {
    uint64_t size, checksum;
};

static const char magic[8] = {'t', 'r', 'a', 'c', 'e', 's', 'y', 'm'};

// Another version may derive other things from the same files.
static uint64_t seed_of(const struct buffer *key) {
    return XXH3_64bits_withSeed(key->items, key->count,
                                XXH3_64bits(TRACESYM_VERSION, sizeof TRACESYM_VERSION));
}

static void name_entry(char name[NAME_MAX], uint64_t seed) {
    snprintf(name, NAME_MAX, "%016" PRIx64 CACHE_ENTRY_SUFFIX, seed);
}

bool cache_entry_block(const struct cache_entry *entry, uint64_t place, struct cursor *block) {
    struct cursor rest = cursor_over(entry->file.bytes, entry->file.size);
    cursor_take(&rest, place);
    uint64_t size = cursor_u64(&rest), checksum = cursor_u64(&rest);
    *block = cursor_split(&rest, size, 1);
    return !rest.overrun && place % sizeof(uint64_t) == 0 &&
           XXH3_64bits_withSeed(block->at, block->left, entry->seed + place) == checksum;
}

static bool has_key(struct cache_entry *entry, const struct buffer *key) {
    struct cursor header = cursor_over(entry->file.bytes, entry->file.size), stored;
    const uint8_t *start = cursor_take(&header, sizeof magic);
    return start && memcmp(start, magic, sizeof magic) == 0 &&
           cache_entry_block(entry, sizeof(struct entry_header), &stored) &&
           stored.left == key->count && memcmp(stored.at, key->items, key->count) == 0 &&
           cache_entry_block(entry, cursor_u64(&header), &entry->root);
}

bool cache_entry_open(struct cache_entry *entry, const struct cache *cache,
                      const struct buffer *key) {
    *entry = (struct cache_entry){.seed = seed_of(key)};
    char name[NAME_MAX];
    name_entry(name, entry->seed);
    AUTO_CLOSE int directory = cache_directory_open(cache, false);
    AUTO_CLOSE int descriptor =
        directory < 0 ? -1
                      : openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != geteuid() || !status.st_size ||
        !mapped_file_init(&entry->file, descriptor, (size_t)status.st_size, false))
        return false;
    if (!has_key(entry, key)) {
        cache_entry_close(entry);
        return false;
    }
    // The mtime says when it was last used.
    futimens(descriptor, NULL);
    return true;
}

void cache_entry_close(struct cache_entry *entry) {
    mapped_file_deinit(&entry->file);
    *entry = (struct cache_entry){0};
}

bool cache_writer_init(struct cache_writer *writer, const struct cache *cache,
                       const struct buffer *key, uint64_t most) {
    *writer = (struct cache_writer){.cache = cache,
                                    .directory = cache_directory_open(cache, true),
                                    .seed = seed_of(key),
                                    .most = most < cache->limit ? most : cache->limit,
                                    .size = sizeof(struct entry_header)};
    uint64_t unique = 0;
    if (writer->directory < 0 || getrandom(&unique, sizeof unique, GRND_NONBLOCK) < 0) {
        close_pointee(&writer->directory);
        return false;
    }
    name_entry(writer->name, writer->seed);
    snprintf(writer->temporary, sizeof writer->temporary, "%016" PRIx64 CACHE_UNFINISHED_SUFFIX,
             unique);
    writer->descriptor =
        openat(writer->directory, writer->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (writer->descriptor < 0) {
        close(writer->directory);
        return false;
    }
    cache_writer_add(writer, key);
    return true;
}

uint64_t cache_writer_add(struct cache_writer *writer, const struct buffer *block) {
    uint64_t size = sizeof(struct block_header) + block->count;
    uint64_t place = atomic_fetch_add(&writer->size, size + -size % sizeof(uint64_t));
    if (place + size > writer->most)
        writer->is_too_large = writer->has_failed = true;
    struct block_header header = {
        htole64(block->count),
        htole64(XXH3_64bits_withSeed(block->items, block->count, writer->seed + place))};
    const struct iovec parts[] = {{&header, sizeof header}, {block->items, block->count}};
    if (!writer->has_failed &&
        pwritev(writer->descriptor, parts, LENGTH(parts), (off_t)place) != (ssize_t)size)
        writer->has_failed = true;
    return writer->has_failed ? 0 : place;
}

// There is no fsync: what a crash of the machine loses fails its checksum.
bool cache_writer_finish(struct cache_writer *writer, const struct buffer *root) {
    struct entry_header header = {.root = root ? htole64(cache_writer_add(writer, root)) : 0};
    memcpy(header.magic, magic, sizeof magic);
    bool is_whole =
        header.root && pwrite(writer->descriptor, &header, sizeof header, 0) == sizeof header;
    is_whole &= close(writer->descriptor) == 0;
    if (is_whole) {
        cache_directory_trim(writer->directory, writer->cache->limit, writer->name);
        is_whole =
            renameat(writer->directory, writer->temporary, writer->directory, writer->name) == 0;
    }
    if (!is_whole)
        unlinkat(writer->directory, writer->temporary, 0);
    close(writer->directory);
    return is_whole;
}

#include "libtrace/symbolize/debug_index.h"

#include <elfutils/version.h>

// Raise it whenever the same DWARF would give another digest, as with a change to names.
enum { INDEX_FORMAT = 1 };

enum { SMALLEST_FILE = 1 << 20, ROOM_FOR_A_NOTE = 1 << 12 };

void unit_directory_deinit(struct unit_directory *directory) {
    array_deinit(&directory->places);
    array_deinit(&directory->ranges);
    *directory = (struct unit_directory){0};
}

static bool is_worth_indexing(const struct elf_file *file) {
    const struct elf_section *info = elf_file_section(file, ".debug_info");
    return file->status.st_size >= SMALLEST_FILE && !file->member_offset &&
           (info ? info->header.sh_flags & SHF_COMPRESSED
                 : !!elf_file_section(file, ".zdebug_info"));
}

// A build ID is not enough: dwz and objcopy keep it. A device's number differs between the hosts
// that share a home.
static void add_identity(struct buffer *key, const struct elf_file *file) {
    if (!file)
        return;
    const struct stat *status = &file->status;
    const uint64_t numbers[] = {status->st_ino,
                                (uint64_t)status->st_size,
                                (uint64_t)status->st_mtim.tv_sec,
                                (uint64_t)status->st_mtim.tv_nsec,
                                (uint64_t)status->st_ctim.tv_sec,
                                (uint64_t)status->st_ctim.tv_nsec};
    buffer_add(key, numbers, sizeof numbers);
    buffer_add(key, file->build_id, strlen(file->build_id) + 1);
}

static struct buffer key_of(const struct binary *binary) {
    struct buffer key = {0};
    buffer_format(&key, "dwarf %d, libdw %d.", INDEX_FORMAT, _ELFUTILS_VERSION);
    add_identity(&key, binary->debug);
    add_identity(&key, binary->alternate);
    return key;
}

bool debug_index_read_root(struct cursor root, struct unit_directory *directory,
                           struct address_range *code) {
    code->start = cursor_u64(&root);
    code->end = cursor_u64(&root);
    for (uint64_t count = cursor_u64(&root); count && root.left; count--)
        array_push(&directory->places, cursor_u64(&root));
    array_reserve(&directory->ranges, root.left / sizeof(struct unit_range));
    while (root.left) {
        struct unit_range *range = array_add(&directory->ranges);
        range->start = cursor_u64(&root);
        range->end = cursor_u64(&root);
        range->unit = cursor_u64(&root);
        if (range->unit - 1 >= directory->places.count)
            cursor_fail(&root);
    }
    if (root.overrun)
        unit_directory_deinit(directory);
    return !root.overrun;
}

enum index_state debug_index_open(const struct cache *cache, const struct binary *binary,
                                  struct cache_entry *entry, struct unit_directory *directory,
                                  struct address_range *code) {
    if (!cache->directory || !is_worth_indexing(binary->debug))
        return INDEX_UNWANTED;
    AUTO_ARRAY struct buffer key = key_of(binary);
    if (!cache_entry_open(entry, cache, &key))
        return INDEX_ABSENT;
    if (debug_index_read_root(entry->root, directory, code))
        return INDEX_OPEN;
    bool is_note = !entry->root.left;
    cache_entry_close(entry);
    return is_note ? INDEX_UNWANTED : INDEX_ABSENT;
}

struct indexing {
    const struct debug_files *files;
    const struct unit_directory *directory;
    struct cache_writer writer;
    uint64_t *places;
    atomic_size_t taken;
    _Atomic bool is_unfit;
};

static void digest_units(void *argument) {
    struct indexing *indexing = argument;
    struct unit_reader reader = {0};
    struct digester digester = {0};
    AUTO_ARRAY struct buffer digest = {0};
    for (size_t i;
         !indexing->is_unfit && !indexing->writer.has_failed &&
         (i = atomic_fetch_add(&indexing->taken, 1)) < indexing->directory->places.count;) {
        unit_reader_open(&reader, indexing->files);
        digest.count = 0;
        if (unit_reader_digest(&reader, &digester, indexing->directory->places.items[i], &digest))
            indexing->places[i] = cache_writer_add(&indexing->writer, &digest);
        else
            indexing->is_unfit = true;
    }
    digester_deinit(&digester);
    unit_reader_deinit(&reader);
}

static void add_words(struct buffer *out, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_add(out, &(uint64_t){htole64(words[i])}, sizeof *words);
}

bool debug_index_write(const struct cache *cache, const struct binary *binary,
                       const struct debug_files *files, const struct unit_directory *directory,
                       struct pool *pool) {
    AUTO_ARRAY struct buffer key = key_of(binary);
    AUTO_FREE uint64_t *places = allocate_zeroed(directory->places.count + 1, sizeof *places);
    struct indexing indexing = {files, directory, .places = places};
    uint64_t file_size = (uint64_t)binary->debug->status.st_size;
    if (!cache_writer_init(&indexing.writer, cache, &key, file_size))
        return false;
    AUTO_FREE struct task *tasks = allocate_zeroed(pool_threads(pool), sizeof *tasks);
    for (unsigned i = 0; i < pool_threads(pool); i++) {
        tasks[i] = (struct task){.run = digest_units, .argument = &indexing, .is_leaf = true};
        if (i)
            pool_submit(pool, &tasks[i]);
    }
    for (unsigned i = 0; i < pool_threads(pool); i++)
        pool_await(pool, &tasks[i]);

    AUTO_ARRAY struct buffer root = {0};
    add_words(&root, (uint64_t[]){files->code.start, files->code.end, directory->places.count}, 3);
    add_words(&root, places, directory->places.count);
    ARRAY_EACH(range, &directory->ranges)
        add_words(&root, (uint64_t[]){range->start, range->end, range->unit}, 3);
    bool is_intact = elf_file_is_intact(binary->debug) &&
                     (!binary->alternate || elf_file_is_intact(binary->alternate));
    if (cache_writer_finish(&indexing.writer, indexing.is_unfit || !is_intact ? NULL : &root))
        return true;
    // An empty entry spares later runs the attempt, unless a larger cache would change its outcome.
    bool is_hopeless =
        indexing.is_unfit || (indexing.writer.is_too_large && file_size <= cache->limit);
    if (is_intact && is_hopeless &&
        cache_writer_init(&indexing.writer, cache, &key, ROOM_FOR_A_NOTE))
        cache_writer_finish(&indexing.writer, &(struct buffer){0});
    return false;
}

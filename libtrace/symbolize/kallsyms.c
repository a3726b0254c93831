#include "libtrace/symbolize/kallsyms.h"

#include <ctype.h>
#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "libtrace/base/file.h"
#include "libtrace/base/interner.h"
#include "libtrace/base/text.h"
#include "libtrace/symbolize/listing_index.h"

enum { BLOCK_SIZE = 1 << 18, LONGEST_LINE = 1 << 12, SMALLEST_PAGE = 1 << 12 };

struct kallsyms {
    int descriptor; // -1 once all is read
    bool past_text, has_failed;
    struct arena blocks;
    char *line, *filled, *block_end; // the unfinished line, in the last block
    struct symbol_table kernel;
    struct interner module_names;
    ARRAY(struct symbol_table) modules;

    const struct cache *cache;          // NULL unless this is the running kernel's
    struct cache_entry parts[2];        // by listing_part
    struct indexed_table cached_kernel; // from the last of them that is open
};

static char *skip_blanks(char *text) {
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

// Ends the next word with a NUL, and steps over it.
static char *take_word(char **line) {
    char *word = skip_blanks(*line), *end = *word ? word + strcspn(word, " \t\r") : word;
    *line = *end ? end + 1 : end;
    *end = 0;
    return word;
}

// 0 for what is not a number, which is also what a user without the right to see it gets.
// strtoull would take as long as all the rest of the parsing.
static uint64_t take_address(char **line) {
    uint64_t address = 0;
    char *start = skip_blanks(*line), *at = start;
    for (; isxdigit((unsigned char)*at); at++)
        address = address << 4 | (uint64_t)((*at & 0xf) + 9 * (*at >> 6));
    *line = skip_blanks(at);
    return *line > at && at - start <= 16 ? address : 0;
}

static bool ends_text(const char *name) {
    return name[0] == '_' && name[1] == 'e' &&
           (strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0);
}

// "ADDRESS TYPE NAME", and "[MODULE]" if it is in one.
static void parse_line(struct kallsyms *listing, char *line) {
    if (*line == *BYTE_ORDER_MARK && text_starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    uint64_t address = take_address(&line);
    if (!address || !*line || !isblank((unsigned char)line[1]))
        return;
    char type = *line++;
    const char *name = take_word(&line), *module = take_word(&line);
    if (!*name || *name == '$' || (name[0] == '.' && name[1] == 'L'))
        return;
    struct symbol_table *table = &listing->kernel;
    if (*module == '[') {
        uint32_t id = interner_add(&listing->module_names, module + 1, strcspn(module + 1, "]"));
        table = array_at(&listing->modules, id);
    }
    bool code = type == 't' || type == 'T' || type == 'w' || type == 'W';
    if (ends_text(name)) {
        listing->past_text = true;
        code = false;
    }
    // Kernel names are not ranked by binding: an alias's spelling says more.
    symbol_table_add(table, address, UINT64_MAX, code ? name : NULL, SYMBOL_UNSIZED);
}

// Names stay in the blocks that they were read into.
static void start_block(struct kallsyms *listing) {
    size_t carried = (size_t)(listing->filled - listing->line);
    char *block = arena_allocate(&listing->blocks, BLOCK_SIZE);
    if (carried > LONGEST_LINE)
        carried = 0;
    if (carried)
        memcpy(block, listing->line, carried);
    listing->line = block;
    listing->filled = block + carried;
    listing->block_end = block + BLOCK_SIZE - 1;
}

static void read_more(struct kallsyms *listing) {
    if (listing->filled == listing->block_end)
        start_block(listing);
    char *at = listing->filled;
    ssize_t got = read(listing->descriptor, at, (size_t)(listing->block_end - at));
    if (got < 0 && errno == EINTR)
        return;
    if (got <= 0) {
        // A last line without an end may be cut in its name, so it only ends the one before.
        *at = 0;
        size_t before = listing->kernel.symbols.count;
        parse_line(listing, listing->line);
        if (listing->kernel.symbols.count > before)
            listing->kernel.symbols.items[before].name = NULL;
        listing->has_failed = got < 0;
        close(listing->descriptor);
        listing->descriptor = -1;
        return;
    }
    listing->filled += got;
    while ((at = memchr(at, '\n', (size_t)(listing->filled - at)))) {
        *at++ = 0;
        parse_line(listing, listing->line);
        listing->line = at;
    }
}

// Nothing says where the last symbol ends. A module's text fills whole pages; the kernel's ends in
// a label, unless the listing was cut.
static void sort(struct symbol_table *table, bool fills_pages) {
    symbol_table_sort(table);
    for (size_t i = table->symbols.count; i-- && table->symbols.items[i].end == UINT64_MAX;) {
        struct table_symbol *last = &table->symbols.items[i];
        last->end = (fills_pages ? last->start | (SMALLEST_PAGE - 1) : last->start) + 1;
    }
}

static void read_on(struct kallsyms *listing, bool to_the_end) {
    if (listing->descriptor < 0)
        return;
    while (listing->descriptor >= 0 && (to_the_end || !listing->past_text))
        read_more(listing);
    // The last symbol so far may yet get its end from the next.
    if (listing->descriptor >= 0) {
        symbol_table_sort(&listing->kernel);
        return;
    }
    sort(&listing->kernel, false);
    ARRAY_EACH(module, &listing->modules)
        sort(module, true);
}

static bool is_module(const char *name) {
    return strcmp(name, "bpf") != 0 && !text_starts_with(name, "__builtin__");
}

// The kernel decides when the file is opened whether to show addresses, so zeroes are never kept.
static void save(const struct kallsyms *listing, const struct buffer *key) {
    struct cache_writer writer;
    if (!listing->kernel.symbols.count || !listing->past_text || listing->has_failed ||
        !cache_writer_init(&writer, listing->cache, key, UINT64_MAX))
        return;
    AUTO_ARRAY struct buffer root = {0};
    listing_index_add(&root, "", &listing->kernel);
    // What is listed under [bpf] or [__builtin__ftrace] comes and goes, and /proc/modules does not
    // tell.
    for (uint32_t id = 1; id < listing->modules.count; id++)
        if (is_module(interner_bytes(&listing->module_names, id)))
            listing_index_add(&root, interner_bytes(&listing->module_names, id),
                              &listing->modules.items[id]);
    cache_writer_finish(&writer, &root);
}

// Returns whether the cache has the part. If not, it is read.
static bool load(struct kallsyms *listing, enum listing_part part) {
    struct cache_entry *entry = &listing->parts[part];
    AUTO_ARRAY struct buffer key = {0};
    AUTO_ARRAY struct buffer later_key = {0};
    if (entry->file.bytes || listing->descriptor < 0)
        return entry->file.bytes;
    bool has_key = listing->cache && listing_key(&key, part);
    if (has_key && cache_entry_open(entry, listing->cache, &key)) {
        listing->cached_kernel = listing_index_table(entry->root, "");
        return true;
    }
    read_on(listing, part == LISTING_WHOLE);
    if (has_key && listing_key(&later_key, part) && key.count == later_key.count &&
        memcmp(key.items, later_key.items, key.count) == 0)
        save(listing, &key);
    return false;
}

struct kallsyms *kallsyms_open(const char *path, const struct cache *cache) {
    struct kallsyms *listing = NEW(struct kallsyms);
    struct stat status;
    struct statfs filesystem;
    listing->descriptor = file_open_regular(path, &status);
    if (cache && cache->directory && fstatfs(listing->descriptor, &filesystem) == 0 &&
        filesystem.f_type == PROC_SUPER_MAGIC)
        listing->cache = strcmp(path, "/proc/kallsyms") == 0 ? cache : NULL;
    // Only /proc, which states no size, is slow and sure to be in order of address.
    load(listing, listing->descriptor >= 0 && status.st_size ? LISTING_WHOLE : LISTING_TEXT);
    return listing;
}

void kallsyms_close(struct kallsyms *listing) {
    if (!listing)
        return;
    close_pointee(&listing->descriptor);
    ARRAY_EACH(module, &listing->modules)
        symbol_table_deinit(module);
    array_deinit(&listing->modules);
    interner_deinit(&listing->module_names);
    symbol_table_deinit(&listing->kernel);
    arena_deinit(&listing->blocks);
    cache_entry_close(&listing->parts[LISTING_TEXT]);
    cache_entry_close(&listing->parts[LISTING_WHOLE]);
    free(listing);
}

bool kallsyms_address_of(struct kallsyms *listing, const char *name, uint64_t *address) {
    if (indexed_table_start(listing->cached_kernel, name, address))
        return true;
    ARRAY_EACH(symbol, &listing->kernel.symbols) {
        if (strcmp(symbol->name, name) == 0) {
            *address = symbol->start;
            return true;
        }
    }
    return false;
}

const char *kallsyms_kernel_function(struct kallsyms *listing, uint64_t address) {
    const char *name;
    if (indexed_table_find(listing->cached_kernel, address, &name))
        return name;
    const struct table_symbol *symbol = symbol_table_find(&listing->kernel, address);
    if (!symbol || symbol->end == UINT64_MAX) {
        if (load(listing, LISTING_WHOLE))
            return indexed_table_find(listing->cached_kernel, address, &name) ? name : NULL;
        symbol = symbol_table_find(&listing->kernel, address);
    }
    return symbol ? symbol->name : NULL;
}

// "/lib/modules/6.1/snd-pcm.ko.xz" and "[snd_pcm]" are both snd_pcm to the kernel.
static char *name_of_module(const char *module) {
    const char *base = *module == '[' ? module + 1 : text_base_name(module);
    char *name = allocated(strndup(base, strcspn(base, ".]")));
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

static uint64_t start_of_page(uint64_t address) {
    return address & ~(uint64_t)(SMALLEST_PAGE - 1);
}

const char *kallsyms_module_function(struct kallsyms *listing, const char *module,
                                     uint64_t offset) {
    AUTO_FREE char *name = name_of_module(module);
    if (*name && is_module(name) && load(listing, LISTING_WHOLE)) {
        struct indexed_table table = listing_index_table(listing->parts[LISTING_WHOLE].root, name);
        uint64_t first;
        const char *function;
        return indexed_table_start(table, NULL, &first) &&
                       indexed_table_find(table, start_of_page(first) + offset, &function)
                   ? function
                   : NULL;
    }
    read_on(listing, true);
    uint32_t id = interner_find(&listing->module_names, name, strlen(name));
    if (!id || !listing->modules.items[id].symbols.count)
        return NULL;
    const struct symbol_table *table = &listing->modules.items[id];
    const struct table_symbol *symbol =
        symbol_table_find(table, start_of_page(table->symbols.items[0].start) + offset);
    return symbol ? symbol->name : NULL;
}

#include "libtrace/jit/jit_files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "libtrace/base/file.h"
#include "libtrace/base/nanoseconds.h"
#include "libtrace/base/text.h"

struct file_stamp jit_file_stamp(const char *path) {
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, &status) != 0)
        return (struct file_stamp){0};
    return (struct file_stamp){
        nanoseconds_of_statx(status.stx_mtime),
        status.stx_mask & STATX_BTIME ? nanoseconds_of_statx(status.stx_btime) : 0, status.stx_size,
        status.stx_ino};
}

static bool same_stamp(struct file_stamp a, struct file_stamp b) {
    return a.written == b.written && a.size == b.size && a.inode == b.inode;
}

static const struct {
    const char *prefix, *suffix;
} file_names[JIT_FORMAT_COUNT] = {
    [JIT_PERF_MAP] = {"perf-", ".map"},
    [JIT_DUMP] = {"jit-", ".dump"},
    [JIT_PYTHON_LOG] = {"tracesym-", ".log"},
};

char *jit_file_name(int32_t pid, enum jit_format format) {
    return allocate_format("%s%d%s", file_names[format].prefix, (int)pid,
                           file_names[format].suffix);
}

int32_t jit_file_pid(const char *name, enum jit_format format) {
    const char *prefix = file_names[format].prefix;
    if (!text_starts_with(name, prefix) || !isdigit((unsigned char)name[strlen(prefix)]))
        return 0;
    char *end;
    long pid = strtol(name + strlen(prefix), &end, 10);
    return pid <= INT32_MAX && strcmp(end, file_names[format].suffix) == 0 ? (int32_t)pid : 0;
}

const struct jit_ranges *jit_file_ranges(const struct jit_file *file) {
    return file->format == JIT_DUMP ? &file->dump->extents : &file->map->entries;
}

static void parse_map(struct jit_file *file, struct cursor text) {
    file->map = NEW(struct perf_map);
    perf_map_parse(text, file->map);
    size_t bad = file->map->bad_lines;
    file->damaged = bad && !file->map->names.count && memchr(text.at, '\n', text.left);
    if (file->damaged)
        file->detail = allocate_format("no line has the form START SIZE NAME");
    else if (bad)
        file->detail = allocate_format("%zu %s skipped as unfinished or not START SIZE NAME", bad,
                                       bad == 1 ? "line was" : "lines were");
}

static void parse_dump(struct jit_file *file, struct cursor bytes) {
    struct error error;
    file->dump = NEW(struct jit_dump);
    file->damaged = !jit_dump_parse(bytes, file->dump, &error);
    if (file->damaged)
        file->detail = allocate_format("%s", error.message);
    else if (file->dump->cut)
        file->detail = allocate_format("a record that is unfinished or damaged was skipped");
}

static void parse_log(struct jit_file *file, struct cursor bytes) {
    file->map = NEW(struct perf_map);
    file->log = NEW(struct python_log);
    file->damaged = !python_log_parse(bytes, file->log, file->map);
    if (file->damaged)
        file->detail = allocate_format("not a log of trace-python's");
    else if (file->log->cut)
        file->detail = allocate_format("a record that is unfinished or damaged was skipped");
}

static struct perf_map no_map;
static struct jit_dump no_dump;

static void load(struct jit_file *file) {
    file->map = &no_map;
    file->dump = &no_dump;
    file->stamp = jit_file_stamp(file->path);
    if (!file_read(file->path, &file->content)) {
        file->outcome = errno == ENOENT || errno == ENOTDIR ? REASON_ABSENT : REASON_UNREADABLE;
        if (file->outcome == REASON_UNREADABLE)
            file->detail =
                allocate_format("%s", errno == ENODEV ? "not a regular file" : strerror(errno));
        return;
    }
    // file_read leaves room to spare, which adds up over thousands of small maps.
    file->content.capacity = file->content.count + 1;
    file->content.items = reallocate(file->content.items, file->content.capacity, 1);
    struct cursor content = cursor_over(file->content.items, file->content.count);
    if (file->format == JIT_DUMP)
        parse_dump(file, content);
    else if (file->format == JIT_PYTHON_LOG)
        parse_log(file, content);
    else
        parse_map(file, content);
    file->outcome = file->damaged ? REASON_UNREADABLE : REASON_FOUND;
}

static void unload(struct jit_file *file) {
    free(file->detail);
    array_deinit(&file->content);
    if (file->map != &no_map) {
        perf_map_deinit(file->map);
        free(file->map);
    }
    if (file->dump != &no_dump) {
        jit_dump_deinit(file->dump);
        free(file->dump);
    }
    if (file->log)
        python_log_deinit(file->log);
    free(file->log);
    *file = (struct jit_file){.path = file->path, .format = file->format};
}

const struct jit_file *jit_files_get(struct jit_files *files, enum jit_format format,
                                     const char *path) {
    uint32_t id = interner_add(&files->paths[format], path, strlen(path));
    struct jit_file **file = array_at(&files->files[format], id);
    if (!*file) {
        *file = arena_allocate(&files->arena, sizeof **file);
        **file =
            (struct jit_file){.path = interner_bytes(&files->paths[format], id), .format = format};
        load(*file);
    }
    return *file;
}

static int compare_listed(const void *left, const void *right) {
    const struct listed_map *a = left, *b = right;
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : strcmp(a->path, b->path);
}

static void list(struct jit_listing *listing) {
    DIR *directory = opendir(listing->path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct listed_map map = {.pid = jit_file_pid(entry->d_name, JIT_PERF_MAP)};
        if (!map.pid)
            continue;
        map.path = allocate_format("%s/%s", listing->path, entry->d_name);
        map.stamp = jit_file_stamp(map.path);
        array_push(&listing->maps, map);
    }
    closedir(directory);
    array_sort(&listing->maps, compare_listed);
}

static void unlist(struct jit_listing *listing) {
    ARRAY_EACH(map, &listing->maps)
        free(map->path);
    array_deinit(&listing->maps);
    map_deinit(&listing->index.last_by_block);
    array_deinit(&listing->index.postings);
    array_deinit(&listing->index.newest_first);
}

struct jit_listing *jit_files_list(struct jit_files *files, const char *directory) {
    uint32_t id = interner_add(&files->directories, directory, strlen(directory));
    struct jit_listing **listing = array_at(&files->listings, id);
    if (!*listing) {
        *listing = NEW(struct jit_listing);
        (*listing)->path = interner_bytes(&files->directories, id);
        list(*listing);
    }
    return *listing;
}

static bool refresh_file(struct jit_file *file) {
    struct file_stamp now = jit_file_stamp(file->path);
    if (!now.inode || same_stamp(now, file->stamp))
        return false;
    unload(file);
    load(file);
    return true;
}

static bool refresh_listing(struct jit_listing *listing) {
    struct jit_listing now = {.path = listing->path};
    list(&now);
    bool changed = now.maps.count != listing->maps.count;
    for (size_t i = 0; !changed && i < now.maps.count; i++)
        changed = !same_stamp(now.maps.items[i].stamp, listing->maps.items[i].stamp);
    unlist(listing);
    *listing = now;
    return changed;
}

bool jit_files_refresh(struct jit_files *files) {
    bool changed = false;
    for (size_t format = 0; format < JIT_FORMAT_COUNT; format++)
        ARRAY_EACH(file, &files->files[format])
            changed |= *file && refresh_file(*file);
    ARRAY_EACH(listing, &files->listings)
        changed |= *listing && refresh_listing(*listing);
    return changed;
}

void jit_files_deinit(struct jit_files *files) {
    for (size_t format = 0; format < JIT_FORMAT_COUNT; format++) {
        ARRAY_EACH(file, &files->files[format])
            if (*file)
                unload(*file);
        array_deinit(&files->files[format]);
        interner_deinit(&files->paths[format]);
    }
    ARRAY_EACH(listing, &files->listings) {
        if (*listing)
            unlist(*listing);
        free(*listing);
    }
    array_deinit(&files->listings);
    interner_deinit(&files->directories);
    arena_deinit(&files->arena);
}

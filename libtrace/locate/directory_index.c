#include "libtrace/locate/directory_index.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "libtrace/base/text.h"
#include "libtrace/locate/build_id.h"
#include "libtrace/locate/bundle_layout.h"
#include "libtrace/locate/candidate.h"

// A distribution has thousands of compressed modules. Beyond this many they are not unpacked for
// their build IDs, and are found by name only.
enum { MAX_UNPACKED_MODULES = 64 };

struct walk {
    struct directory_index *index;
    struct path_list directories, linked_directories;
    struct interner visited;
    size_t entries, unpacked;
};

static void add(struct directory_index *index, const char *key, size_t size, const char *path) {
    struct path_list *paths = array_at(&index->paths_by_key, interner_add(&index->keys, key, size));
    array_push(paths, path);
}

static struct path_list look_up(const struct directory_index *index, const char *key) {
    uint32_t number = interner_find(&index->keys, key, strlen(key));
    return number ? index->paths_by_key.items[number] : (struct path_list){0};
}

static const char *keep(struct directory_index *index, const char *path) {
    return arena_copy(&index->paths, path, strlen(path));
}

// Mapping a file reads far ahead, which in a large tree would take most of the time.
static bool starts_as_elf(const char *path) {
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    char magic[SELFMAG];
    if (descriptor < 0)
        return false;
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM);
    return read(descriptor, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static char *code_size_key(uint64_t size) {
    return allocate_format("=%llu", (unsigned long long)size);
}

// The key of a name starts with a slash, which sets it apart from a build ID or a size.
static void index_file(struct walk *walk, const char *path) {
    AUTO_FREE char *name = allocate_format("/%s", text_base_name(path));
    size_t length = candidate_unpacked_length(name);
    if (!name[length] && !starts_as_elf(path))
        return;
    bool name_only = name[length] && walk->unpacked++ >= MAX_UNPACKED_MODULES;
    struct error error;
    enum reason outcome;
    struct elf_file *file = name_only ? NULL : candidate_open(path, &outcome, &error);
    if (!file && !name_only)
        return;
    path = keep(walk->index, path);
    add(walk->index, name, length, path);
    if (file && *file->build_id)
        add(walk->index, build_id_key(file->build_id).hex, RECORDED_ID_DIGITS, path);
    if (file && !*file->build_id && candidate_code_size(file)) {
        AUTO_FREE char *key = code_size_key(candidate_code_size(file));
        add(walk->index, key, strlen(key), path);
    }
    elf_file_close(file);
}

static void visit(struct walk *walk, const char *path, bool is_link) {
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    struct path_list *queue = is_link ? &walk->linked_directories : &walk->directories;
    if (S_ISDIR(status.st_mode))
        array_push(queue, keep(walk->index, path));
    else if (S_ISREG(status.st_mode))
        index_file(walk, path);
}

// Returns false if the walk has been there.
static bool mark_visited(struct walk *walk, const char *directory) {
    struct stat status;
    if (stat(directory, &status) != 0)
        return false;
    const uint64_t key[] = {status.st_dev, status.st_ino};
    uint32_t limit = interner_limit(&walk->visited);
    return interner_add(&walk->visited, key, sizeof key) == limit;
}

// A symbolic link to an ancestor of the top directory counts as a loop. Following it would index
// all of the top's siblings.
static void mark_ancestors(struct walk *walk, const char *top) {
    AUTO_FREE char *path = realpath(top, NULL);
    for (char *slash; path && path[1] && (slash = strrchr(path, '/'));) {
        slash[slash == path] = '\0';
        mark_visited(walk, path);
    }
}

static bool is_kernel_interface(const char *directory) {
    struct statfs filesystem;
    return statfs(directory, &filesystem) == 0 &&
           (filesystem.f_type == PROC_SUPER_MAGIC || filesystem.f_type == SYSFS_MAGIC);
}

static int is_child(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void read_directory(struct walk *walk, const char *directory) {
    if (!mark_visited(walk, directory) || is_kernel_interface(directory))
        return;
    // A bundle's own files are found by name, and a shared one may hold very many.
    bool is_bundle = !walk->entries && bundle_version(directory) == BUNDLE_VERSION;
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_child, by_name);
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        AUTO_FREE char *path = allocate_format("%s/%s", directory, entry->d_name);
        walk->index->is_partial = ++walk->entries > MAX_INDEXED_FILES;
        if (!walk->index->is_partial && !(is_bundle && bundle_is_own_directory(entry->d_name)))
            visit(walk, path, entry->d_type == DT_LNK);
    }
}

void directory_index_build(struct directory_index *index, const char *top) {
    struct walk walk = {.index = index};
    mark_ancestors(&walk, top);
    visit(&walk, top, false);
    // Links come last, so that one into a huge tree cannot crowd out the directory's own files.
    for (size_t own = 0, linked = 0; !index->is_partial;) {
        if (own < walk.directories.count)
            read_directory(&walk, walk.directories.items[own++]);
        else if (linked < walk.linked_directories.count)
            read_directory(&walk, walk.linked_directories.items[linked++]);
        else
            break;
    }
    array_deinit(&walk.directories);
    array_deinit(&walk.linked_directories);
    interner_deinit(&walk.visited);
}

void directory_index_deinit(struct directory_index *index) {
    ARRAY_EACH(paths, &index->paths_by_key)
        array_deinit(paths);
    array_deinit(&index->paths_by_key);
    interner_deinit(&index->keys);
    arena_deinit(&index->paths);
}

struct path_list directory_index_with_build_id(const struct directory_index *index,
                                               const char *id) {
    return look_up(index, build_id_key(id).hex);
}

struct path_list directory_index_with_name(const struct directory_index *index, const char *name) {
    AUTO_FREE char *key = allocate_format("/%s", name);
    return look_up(index, key);
}

struct path_list directory_index_with_code_size(const struct directory_index *index,
                                                uint64_t size) {
    AUTO_FREE char *key = code_size_key(size);
    return look_up(index, key);
}

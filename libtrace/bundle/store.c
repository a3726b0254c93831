#include "libtrace/bundle/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "libtrace/base/file.h"
#include "libtrace/base/text.h"
#include "libtrace/locate/bundle_layout.h"

enum { LOCK_DIGITS = 7 };

// An entry that this run wrote.
struct written {
    uint32_t name;
    struct stat status;
};

struct bundle_store {
    char *path;
    int directory;
    int locks; // -1 if there are none to be had
    char unfinished[32];
    struct interner names;
    ARRAY(struct written) written;
    struct map written_by_bytes; // to 1 + an index
    struct bundle_tally tally;
};

char *bundle_store_path(const struct bundle_store *store, const char *name) {
    return allocate_format("%s/%s", store->path, name);
}

void bundle_store_discard(const struct bundle_store *store) {
    unlinkat(store->directory, store->unfinished, 0);
}

struct bundle_tally bundle_store_tally(const struct bundle_store *store) {
    return store->tally;
}

enum entry_outcome entry_compare_growing(const struct bundle_entry *entry, const char *path) {
    AUTO_ARRAY struct buffer old = {0};
    if (!file_read(path, &old))
        return ENTRY_KEPT;
    size_t shared = old.count < entry->bytes.left ? old.count : entry->bytes.left;
    if (shared && memcmp(old.items, entry->bytes.at, shared) != 0)
        return ENTRY_CONFLICT;
    return shared < entry->bytes.left ? ENTRY_WRITTEN : ENTRY_KEPT;
}

enum entry_outcome entry_compare_present(const struct bundle_entry *entry, const char *path) {
    (void)entry;
    struct stat status;
    return stat(path, &status) == 0 && status.st_size ? ENTRY_KEPT : ENTRY_WRITTEN;
}

static int enter(int parent, const char *name) {
    if (strcmp(name, "..") == 0) {
        errno = EINVAL;
        return -1;
    }
    if (mkdirat(parent, name, 0777) != 0 && errno != EEXIST)
        return -1;
    return openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

// Makes and opens the directory that holds an entry, one name at a time. -1 with errno set.
static int open_parent(const struct bundle_store *store, const char *name) {
    AUTO_FREE char *copy = allocated(strdup(name));
    int directory = enter(store->directory, ".");
    char *rest = copy;
    for (const char *step = strsep(&rest, "/"); rest && directory >= 0; step = strsep(&rest, "/")) {
        AUTO_CLOSE int parent = directory;
        directory = enter(parent, step);
    }
    return directory;
}

// One byte of the lock file stands for each name. On a file system without locks entries are still
// whole, but of two that come at once the poorer may stay.
static void set_lock(const struct bundle_store *store, const char *name, short type) {
    struct bundle_key key = bundle_key_of_content(cursor_over(name, strlen(name)));
    key.digits.hex[LOCK_DIGITS] = '\0';
    struct flock lock = {.l_type = type, .l_start = strtol(key.digits.hex, NULL, 16), .l_len = 1};
    fcntl(store->locks, F_SETLKW, &lock);
}

static bool link_to_twin(struct bundle_store *store, const struct bundle_entry *entry) {
    uint64_t number = map_get(&store->written_by_bytes, (uintptr_t)entry->bytes.at);
    if (!entry->bytes_stay || !number)
        return false;
    const struct written *twin = &store->written.items[number - 1];
    struct stat linked;
    // Another run may have replaced the entry that we link to.
    if (linkat(store->directory, interner_bytes(&store->names, twin->name), store->directory,
               store->unfinished, 0) == 0 &&
        fstatat(store->directory, store->unfinished, &linked, AT_SYMLINK_NOFOLLOW) == 0 &&
        linked.st_ino == twin->status.st_ino && linked.st_dev == twin->status.st_dev)
        return true;
    bundle_store_discard(store);
    return false;
}

// A mapped file can be rewritten under us, and then its bytes are no longer those that were
// checked.
static bool was_rewritten(const struct elf_file *file) {
    struct stat now;
    if (!file || !file->status.st_size || stat(file->path, &now) != 0 ||
        now.st_ino != file->status.st_ino || now.st_dev != file->status.st_dev)
        return false;
    return now.st_size != file->status.st_size ||
           memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) != 0;
}

static bool write_unfinished(struct bundle_store *store, const struct bundle_entry *entry,
                             struct stat *status) {
    AUTO_CLOSE int descriptor =
        openat(store->directory, store->unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
               0666 & ~entry->withheld);
    if (descriptor < 0 || !file_write(descriptor, entry->bytes.at, entry->bytes.left))
        return false;
    if (entry->modified.tv_sec)
        futimens(descriptor, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, entry->modified});
    return fdatasync(descriptor) == 0 && fstat(descriptor, status) == 0;
}

static bool write_entry(struct bundle_store *store, const struct bundle_entry *entry, int parent,
                        struct error *error) {
    struct written written = {0};
    bool is_linked = link_to_twin(store, entry);
    bool is_whole = is_linked || write_unfinished(store, entry, &written.status);
    int cause = errno;
    if (was_rewritten(entry->file))
        return error_set(error, "%s changed while it was copied; try again", entry->file->path);
    if (!is_whole)
        return error_set(error, "%s", strerror(cause));
    if (renameat(store->directory, store->unfinished, parent, text_base_name(entry->name)) != 0)
        return error_set(error, "%s", strerror(errno));
    store->tally.added++;
    store->tally.bytes_added += is_linked ? 0 : entry->bytes.left;
    if (entry->bytes_stay && !is_linked) {
        written.name = interner_add(&store->names, entry->name, strlen(entry->name));
        array_push(&store->written, written);
        *map_at(&store->written_by_bytes, (uintptr_t)entry->bytes.at) = store->written.count;
    }
    return true;
}

static enum entry_outcome put_in(struct bundle_store *store, const struct bundle_entry *entry,
                                 int parent, struct error *error) {
    AUTO_FREE char *path = bundle_store_path(store, entry->name);
    struct stat old;
    bool exists = fstatat(parent, text_base_name(entry->name), &old, AT_SYMLINK_NOFOLLOW) == 0 &&
                  S_ISREG(old.st_mode);
    enum entry_outcome outcome = exists ? entry->compare(entry, path) : ENTRY_WRITTEN;
    if (outcome != ENTRY_WRITTEN)
        return outcome;
    bool is_written = write_entry(store, entry, parent, error);
    bundle_store_discard(store);
    return is_written ? ENTRY_WRITTEN : ENTRY_FAILED;
}

enum entry_outcome bundle_store_put(struct bundle_store *store, const struct bundle_entry *entry,
                                    struct error *error) {
    enum entry_outcome outcome = ENTRY_FAILED;
    AUTO_CLOSE int parent = open_parent(store, entry->name);
    if (parent < 0) {
        error_set(error, "%s",
                  errno == ENOTDIR ? "a file or a symbolic link is in place of a directory above it"
                                   : strerror(errno));
    } else {
        set_lock(store, entry->name, F_WRLCK);
        outcome = put_in(store, entry, parent, error);
        set_lock(store, entry->name, F_UNLCK);
    }
    if (outcome == ENTRY_FAILED)
        error_prefix(error, "%s/%s", store->path, entry->name);
    bool is_new = !interner_find(&store->names, entry->name, strlen(entry->name));
    store->tally.kept += outcome == ENTRY_KEPT && is_new;
    interner_add(&store->names, entry->name, strlen(entry->name));
    return outcome;
}

static bool mark(struct bundle_store *store, struct error *error) {
    AUTO_FREE char *text = allocate_format(BUNDLE_SIGNATURE " %d\n", BUNDLE_VERSION);
    struct bundle_entry marker = {.name = BUNDLE_MARKER,
                                  .bytes = cursor_over(text, strlen(text)),
                                  .compare = entry_compare_present};
    if (bundle_store_put(store, &marker, error) == ENTRY_FAILED)
        return false;
    store->tally = (struct bundle_tally){0};
    return bundle_version(store->path) == BUNDLE_VERSION ||
           error_set(error,
                     "%s/" BUNDLE_MARKER ": does not say \"" BUNDLE_SIGNATURE " %d\"; "
                     "upgrade tracesym, or name another directory",
                     store->path, BUNDLE_VERSION);
}

static bool open_directory(struct bundle_store *store, struct error *error) {
    if ((mkdir(store->path, 0777) != 0 && errno != EEXIST) ||
        (store->directory = open(store->path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_set(error, "%s: %s", store->path, strerror(errno));
    // Hosts that share the directory may have equal pids.
    uint64_t random;
    if (getrandom(&random, sizeof random, 0) != sizeof random)
        return error_set(error, "getrandom: %s", strerror(errno));
    snprintf(store->unfinished, sizeof store->unfinished, ".unfinished-%016" PRIx64, random);
    store->locks = openat(store->directory, ".lock",
                          O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    return true;
}

struct bundle_store *bundle_store_open(const char *directory, struct error *error) {
    struct bundle_store *store = NEW(struct bundle_store);
    store->path = allocated(strdup(directory));
    store->directory = store->locks = -1;
    if (open_directory(store, error) && mark(store, error))
        return store;
    bundle_store_close(store);
    return NULL;
}

void bundle_store_close(struct bundle_store *store) {
    close_pointee(&store->directory);
    close_pointee(&store->locks);
    interner_deinit(&store->names);
    array_deinit(&store->written);
    map_deinit(&store->written_by_bytes);
    free(store->path);
    free(store);
}

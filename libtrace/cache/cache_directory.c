#include "libtrace/cache/cache_directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "libtrace/base/text.h"

// No writer is silent for this long.
enum { ABANDONED_AFTER_SECONDS = 600 };

// sudo may keep the user's HOME, where root must leave nothing that the user cannot remove.
static bool make_directory(const char *path) {
    AUTO_FREE char *copy = allocated(strdup(path));
    struct stat parent;
    return stat(dirname(copy), &parent) == 0 && (geteuid() || !parent.st_uid) &&
           mkdir(path, 0700) == 0;
}

int cache_directory_open(const struct cache *cache, bool creates) {
    if (!cache->directory || !cache->limit)
        return -1;
    if (creates && access(cache->directory, F_OK) != 0) {
        AUTO_FREE char *parent = allocated(strdup(cache->directory));
        make_directory(dirname(parent));
        make_directory(cache->directory);
    }
    int directory = open(cache->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (directory >= 0 && (fstat(directory, &status) != 0 || status.st_uid != geteuid() ||
                           status.st_mode & (S_IWGRP | S_IWOTH))) {
        close(directory);
        return -1;
    }
    return directory;
}

struct listed_entry {
    char name[32];
    struct timespec used;
    uint64_t size;
};

static int oldest_first(const void *left, const void *right) {
    const struct listed_entry *a = left, *b = right;
    return COMPARE(a->used.tv_sec, b->used.tv_sec) ?: COMPARE(a->used.tv_nsec, b->used.tv_nsec);
}

void cache_directory_trim(int directory, uint64_t limit, const char *replaced) {
    int copy = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = copy < 0 ? NULL : allocated(fdopendir(copy));
    AUTO_ARRAY ARRAY(struct listed_entry) entries = {0};
    uint64_t total = 0;
    for (const struct dirent *each; listing && (each = readdir(listing));) {
        struct stat status;
        struct listed_entry entry;
        bool is_unfinished = text_ends_with(each->d_name, CACHE_UNFINISHED_SUFFIX);
        if (!(is_unfinished || text_ends_with(each->d_name, CACHE_ENTRY_SUFFIX)) ||
            strlen(each->d_name) >= sizeof entry.name || strcmp(each->d_name, replaced) == 0 ||
            fstatat(directory, each->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (is_unfinished && time(NULL) - status.st_mtime > ABANDONED_AFTER_SECONDS) {
            unlinkat(directory, each->d_name, 0);
            continue;
        }
        entry = (struct listed_entry){.used = status.st_mtim, .size = (uint64_t)status.st_size};
        memcpy(entry.name, each->d_name, strlen(each->d_name));
        array_push(&entries, entry);
        total += entry.size;
    }
    if (listing)
        closedir(listing);
    array_sort(&entries, oldest_first);
    for (size_t i = 0; i < entries.count && total > limit; i++) {
        unlinkat(directory, entries.items[i].name, 0);
        total -= entries.items[i].size;
    }
}

#include "libtrace/locate/root.h"

#include <errno.h>
#include <limits.h>

#include "libtrace/base/buffer.h"

enum { MAX_LINKS = 40 }; // as in the kernel

static void drop_last_name(struct buffer *path, size_t floor) {
    while (path->count > floor && path->items[--path->count] != '/')
        continue;
}

char *root_resolve(const char *root, const char *path) {
    AUTO_ARRAY struct buffer reached = {0};
    AUTO_FREE char *ahead = allocated(strdup(path));
    buffer_add_text(&reached, root);
    size_t floor = reached.count;
    unsigned links = 0;
    for (char *rest = ahead; rest;) {
        const char *name = strsep(&rest, "/");
        if (!*name || strcmp(name, ".") == 0)
            continue;
        if (strcmp(name, "..") == 0) {
            drop_last_name(&reached, floor);
            continue;
        }
        buffer_format(&reached, "/%s", name);
        char target[PATH_MAX];
        ssize_t size = readlink(buffer_text(&reached), target, sizeof target);
        if (size < 0 && errno == EINVAL)
            continue;
        if (size < 0)
            return NULL;
        if (++links > MAX_LINKS) {
            errno = ELOOP;
            return NULL;
        }
        drop_last_name(&reached, floor);
        if (target[0] == '/')
            reached.count = floor;
        char *longer = allocate_format("%.*s/%s", (int)size, target, rest ? rest : "");
        free(ahead);
        rest = ahead = longer;
    }
    return allocated(strdup(buffer_text(&reached)));
}

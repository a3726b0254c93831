#include "tools/cli/unfinished.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "libtrace/base/text.h"

static char destination[PATH_MAX], unfinished[PATH_MAX + 32];
static mode_t final_mode;
static _Atomic bool has_unfinished;

int unfinished_create(const char *path, const struct stat *existing) {
    // Through a symbolic link, it is the target that is replaced.
    if (!existing || !realpath(path, destination))
        snprintf(destination, sizeof destination, "%s", path);
    if (existing && access(destination, W_OK) != 0)
        return -1;
    int directory_length = (int)(text_base_name(destination) - destination);
    snprintf(unfinished, sizeof unfinished, "%.*s.tracesym-XXXXXX", directory_length, destination);
    int descriptor = mkostemp(unfinished, O_CLOEXEC);
    has_unfinished = descriptor >= 0;
    mode_t mask = umask(0);
    umask(mask);
    final_mode = existing ? existing->st_mode & 0777 : 0666 & ~mask;
    return descriptor;
}

void unfinished_withhold(mode_t permissions) {
    final_mode &= ~permissions;
}

void unfinished_set_mode(int descriptor) {
    if (has_unfinished)
        fchmod(descriptor, final_mode);
}

bool unfinished_commit(void) {
    if (has_unfinished && rename(unfinished, destination) != 0)
        return false;
    has_unfinished = false;
    return true;
}

void unfinished_discard(void) {
    if (has_unfinished)
        unlink(unfinished);
}

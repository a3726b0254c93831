#include "tools/record/processes.h"

#include <glob.h>

#include "libtrace/base/file.h"

bool process_is_running(int32_t pid) {
    AUTO_FREE char *link = allocate_format("/proc/%d/cwd", pid);
    return readlink(link, &(char){0}, 1) > 0;
}

static void add_children_in(struct buffer *out, const char *path, const char *listed) {
    AUTO_ARRAY struct buffer children = {0};
    file_read(path, &children);
    char *rest = (char *)buffer_text(&children);
    for (long child; (child = strtol(rest, &rest, 10)) > 0;) {
        AUTO_FREE char *item = allocate_format(",%ld,", child);
        if (child != getpid() && !strstr(listed, item))
            buffer_format(out, ",%ld", child);
    }
}

void processes_add_children(struct buffer *out, const char *list) {
    AUTO_FREE char *listed = allocate_format(",%s,", list);
    AUTO_FREE char *pattern = allocate_format("/proc/{%s,0}/task/*/children", list);
    glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_children_in(out, found.gl_pathv[i], listed);
    globfree(&found);
}

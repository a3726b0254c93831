#include "tools/record/attached.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>

#include "libtrace/base/file.h"
#include "tools/cli/message.h"

// A zombie still takes signals. So does a process whose first thread alone has ended.
static bool runs(pid_t pid) {
    AUTO_FREE char *path = allocate_format("/proc/%d/status", pid);
    AUTO_ARRAY struct buffer status = {0};
    return file_read(path, &status) && !(strstr(buffer_text(&status), "\nState:\tZ") &&
                                         strstr(buffer_text(&status), "\nThreads:\t1\n"));
}

void attached_init(struct attached *attached, const char *list) {
    *attached = (struct attached){0};
    if (list && fnmatch("[1-9]*([0-9])*(,[1-9]*([0-9]))", list, FNM_EXTMATCH) != 0)
        fail_usage("-p takes process IDs with commas between them, not '%s'", list);
    for (char *rest = (char *)list; rest && *rest; rest += *rest == ',') {
        long pid = strtol(rest, &rest, 10);
        if (pid != (pid_t)pid || !runs((pid_t)pid))
            fail("there is no process %ld", pid);
        if (kill((pid_t)pid, 0) != 0 && errno == EPERM)
            fail("process %ld is another user's; run trace-record as that user, or as root", pid);
        array_push(&attached->pids, (pid_t)pid);
    }
}

void attached_deinit(struct attached *attached) {
    array_deinit(&attached->pids);
}

bool attached_run(const struct attached *attached) {
    ARRAY_EACH(pid, &attached->pids)
        if (runs(*pid))
            return true;
    return false;
}

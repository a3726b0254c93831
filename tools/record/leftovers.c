#include "tools/record/leftovers.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

void leftovers_deinit(struct leftovers *leftovers) {
    array_deinit(&leftovers->pids);
    map_deinit(&leftovers->directory_by_pid);
    interner_deinit(&leftovers->directories);
}

void leftovers_add_process(struct leftovers *leftovers, int32_t pid) {
    AUTO_FREE char *link = allocate_format("/proc/%d/cwd", pid);
    char directory[PATH_MAX] = "";
    uint64_t *known = map_at(&leftovers->directory_by_pid, (uint32_t)pid);
    if (!*known)
        array_push(&leftovers->pids, pid);
    if (readlink(link, directory, sizeof directory - 1) > 0 || !*known)
        *known = interner_add(&leftovers->directories, directory, strlen(directory) + 1);
}

static bool has_ended(int32_t pid) {
    return kill(pid, 0) != 0 && errno == ESRCH;
}

static bool remove_if_new(const struct leftovers *leftovers, const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_mtime >= leftovers->start - 1 && unlink(path) == 0;
}

static bool remove_from_tmp(const struct leftovers *leftovers, const char *start, int32_t pid,
                            const char *end) {
    AUTO_FREE char *path = allocate_format("/tmp/%s-%d.%s", start, pid, end);
    return remove_if_new(leftovers, path);
}

static void remove_logs(const struct leftovers *leftovers, const char *directory,
                        const char *pattern) {
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        AUTO_FREE char *path = allocate_format("%s/%s", directory, entry->d_name);
        if (fnmatch(pattern, entry->d_name, 0) == 0)
            remove_if_new(leftovers, path);
    }
    if (listing)
        closedir(listing);
}

// V8 opens such a log beside its map, and no flag that the environment may hold stops it.
static void remove_v8_logs(const struct leftovers *leftovers, int32_t pid) {
    AUTO_FREE char *pattern = allocate_format("isolate-0x*-%d-v8.log", pid);
    uint64_t directory = map_get(&leftovers->directory_by_pid, (uint32_t)pid);
    remove_logs(leftovers, ".", pattern);
    if (directory)
        remove_logs(leftovers, interner_bytes(&leftovers->directories, (uint32_t)directory),
                    pattern);
}

// oneDNN makes a directory for each dump.
static void remove_dump(const struct leftovers *leftovers, const char *path) {
    AUTO_FREE char *copy = allocated(strdup(path));
    const char *directory = dirname(copy);
    if (text_starts_with(text_base_name(directory), "dnnl.") && remove_if_new(leftovers, path))
        rmdir(directory);
}

static void remove_generated(const struct leftovers *leftovers, const struct trace *trace,
                             module_id id, bool keeps_names) {
    const struct jit_process *process = trace_module(trace, id)->process;
    for (struct runtime_match match = runtime_of(trace, id, NULL); match.runtime;
         match = runtime_after(trace, id, match.runtime)) {
        unsigned files =
            settings_cause_map_of(leftovers->settings, match.runtime) ? match.runtime->writes : 0;
        if (files & WRITES_V8_LOG)
            remove_v8_logs(leftovers, process->pid);
        if (files & WRITES_MAP && !keeps_names) {
            remove_from_tmp(leftovers, "perf", process->pid, "map");
            remove_from_tmp(leftovers, "perfinfo", process->pid, "map");
        }
        if (files & WRITES_DUMP && !keeps_names && process->jitdump)
            remove_dump(leftovers, trace_text(trace, process->jitdump));
    }
}

bool leftovers_are_yet_to_come(const struct leftovers *leftovers, const struct trace *trace) {
    for (module_id id = 1; id < trace->modules.count; id++) {
        const struct module *module = trace_module(trace, id);
        if (!module->process || module->process->end_time || module->part_file[PART_SYMBOLS])
            continue;
        const struct runtime *runtime = runtime_of(trace, id, NULL).runtime;
        if (runtime && runtime->writes & WRITES_AT_EXIT &&
            settings_cause_map_of(leftovers->settings, runtime))
            return true;
    }
    return false;
}

void leftovers_remove(const struct leftovers *leftovers, const struct trace *trace,
                      bool keeps_names) {
    ARRAY_EACH(pid, &leftovers->pids)
        if (leftovers->settings->preloads_python && !keeps_names && has_ended(*pid) &&
            remove_from_tmp(leftovers, "tracesym", *pid, "log"))
            remove_from_tmp(leftovers, "perf", *pid, "map");
    for (module_id id = 1; id < trace->modules.count; id++) {
        const struct jit_process *process = trace_module(trace, id)->process;
        if (process && has_ended(process->pid))
            remove_generated(leftovers, trace, id, keeps_names);
    }
}

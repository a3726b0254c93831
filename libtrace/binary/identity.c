#include "libtrace/binary/identity.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "libtrace/base/file.h"
#include "libtrace/base/nanoseconds.h"
#include "libtrace/binary/build_id.h"

#ifndef FUSE_SUPER_MAGIC // the kernel's headers have it since 5.17
#define FUSE_SUPER_MAGIC 0x65735546
#endif

const char identity_too_new[] = "written or touched after it was mapped";

// perf's own clock drifts from the system's, and a program is often built just before it is run.
static const uint64_t clock_doubt = 2 * SECOND;

static bool is_this_host(const struct trace *trace, const struct module *module) {
    struct utsname here;
    return uname(&here) == 0 && strcmp(here.nodename, trace_text(trace, module->facts.host)) == 0;
}

bool identity_is_this_kernel(const struct trace *trace, const struct module *module) {
    struct utsname here;
    return is_this_host(trace, module) && uname(&here) == 0 &&
           strcmp(here.release, trace_text(trace, module->facts.kernel_release)) == 0;
}

// perf's clock counts from boot. So on the recording's host, a time lies no later than as long
// after the last boot, but for the clocks' drift. 0 if that tells nothing.
static uint64_t latest_by_uptime(const struct trace *trace, const struct module *module) {
    const uint64_t time = module->mapping_time, worst_drift = time / 10000;
    if (time < SECOND || !is_this_host(trace, module))
        return 0;
    return nanoseconds_monotonic_offset() + time + worst_drift + clock_doubt;
}

static uint64_t earlier_known(uint64_t a, uint64_t b) {
    return a && (a < b || !b) ? a : b;
}

// 0 for what is not a regular file.
static uint64_t last_written(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? nanoseconds_of(status.st_mtim) : 0;
}

// Without a wall clock in the recording, its own file was at least written after the mapping.
static uint64_t mapped_by(const struct trace *trace, const struct module *module) {
    if (!module->facts.recording)
        return 0;
    const struct recording *recording = trace_recording(trace, module->facts.recording);
    uint64_t saved = recording->saved ?: last_written(trace_text(trace, recording->source));
    // perf inject writes its files after the times that it gives their mappings.
    if (!module->mapping_time || module_is_injected(trace, module))
        return saved;
    if (!recording->wall_clock_offset)
        return earlier_known(saved, latest_by_uptime(trace, module));
    uint64_t mapped = recording->wall_clock_offset + module->mapping_time;
    return recording->monotonic_clock ? mapped : earlier_known(saved, mapped + clock_doubt);
}

// The recording's clock began at its boot. The date of its file proves nothing, as a copy has a new
// one.
bool identity_is_this_boot(const struct trace *trace, const struct module *module) {
    uint64_t now = nanoseconds_now(CLOCK_REALTIME), uptime = nanoseconds_now(CLOCK_BOOTTIME);
    uint64_t began = trace_recording(trace, module->facts.recording)->wall_clock_offset;
    return is_this_host(trace, module) && began && began + uptime + 2 * SECOND >= now;
}

struct mapped_file identity_of_module(const struct trace *trace, const struct module *module) {
    return (struct mapped_file){
        .inode = module->facts.inode,
        // perf inject writes 1, whatever it is.
        .generation = module_is_injected(trace, module) ? 0 : module->facts.inode_generation,
        .mapped_by = mapped_by(trace, module),
        .same_host = is_this_host(trace, module),
    };
}

// What the filesystem tells beyond `struct stat`; 0 where it does not.
struct inode_details {
    uint64_t generation, birth;
    bool renumbers; // stat may give another inode number than perf saw
};

static struct inode_details inode_details(const char *path) {
    struct inode_details details = {0};
    struct stat status;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status);
    struct statfs filesystem;
    if (descriptor < 0 || fstatfs(descriptor, &filesystem) != 0)
        return details;
    details.renumbers = filesystem.f_type == OVERLAYFS_SUPER_MAGIC ||
                        filesystem.f_type == NFS_SUPER_MAGIC ||
                        filesystem.f_type == FUSE_SUPER_MAGIC || filesystem.f_type == V9FS_MAGIC;
    uint32_t generation[2] = {0}; // the request is declared for a long, and filled with an int
    if (!details.renumbers && ioctl(descriptor, FS_IOC_GETVERSION, generation) == 0)
        details.generation = generation[0];
    struct statx extended;
    if (statx(descriptor, "", AT_EMPTY_PATH, STATX_BTIME, &extended) == 0 &&
        (extended.stx_mask & STATX_BTIME))
        details.birth = nanoseconds_of_statx(extended.stx_btime);
    return details;
}

static enum trust object(struct error *objection, const char *text) {
    error_set(objection, "%s", text);
    return TRUST_NONE;
}

enum trust identity_check(const struct mapped_file *mapped, const struct elf_file *file,
                          struct error *objection) {
    struct inode_details details = inode_details(file->path);
    uint64_t limit = mapped->mapped_by ? mapped->mapped_by : UINT64_MAX;
    bool same_inode = mapped->inode && mapped->inode == file->status.st_ino;
    // The time of the last change of status proves only that a file is untouched: a new link moves
    // it too, and perf makes one for its cache.
    bool untouched = mapped->mapped_by && nanoseconds_of(file->status.st_ctim) <= limit;
    if (mapped->inode && !same_inode && !(details.renumbers && untouched)) {
        error_set(objection, "inode %" PRIu64 ", but %" PRIu64 " was recorded",
                  (uint64_t)file->status.st_ino, mapped->inode);
        return TRUST_NONE;
    }
    bool has_generations = same_inode && mapped->generation && details.generation;
    if (has_generations && mapped->generation != details.generation)
        return object(objection, "a new file with the recorded inode number");
    if (!untouched && (nanoseconds_of(file->status.st_mtim) > limit || details.birth > limit))
        return object(objection, identity_too_new);
    // cp -p rewrites a file and sets its date back. A file that has not moved or gained a link has
    // few other reasons for a new status.
    if (mapped->mapped_by && !untouched && mapped->at_own_path && file->status.st_nlink == 1)
        return object(objection, identity_too_new);
    if (has_generations)
        return TRUST_INODE;
    if (!mapped->same_host)
        return object(objection, "not known to be recorded on this host");
    if (!mapped->at_own_path)
        return object(objection, "nothing shows that it is the recorded file");
    return same_inode ? TRUST_INODE : TRUST_PATH;
}

bool identity_is_mistaken(const struct trace *trace, const struct module *module,
                          const char *build_id) {
    const struct recording *recording = trace_recording(trace, module->facts.recording);
    const char *path = trace_text(trace, module->facts.path);
    struct stat present, saved;
    if (!recording->wall_clock_offset || stat(path, &present) != 0)
        return false;
    bool changed_since = nanoseconds_of(present.st_ctim) + clock_doubt >=
                         recording->wall_clock_offset + module->mapping_time;
    // A mapping without a time is of a process that perf attached to. As a rule that is still alive
    // at the end, and perf then reads the process's own tree.
    bool is_another = module->mapping_time && module->facts.inode &&
                      module->facts.inode != present.st_ino && identity_is_this_boot(trace, module);
    if ((!changed_since && !is_another) || !is_this_host(trace, module) ||
        stat(trace_text(trace, recording->source), &saved) != 0 ||
        nanoseconds_of(present.st_ctim) > nanoseconds_of(saved.st_mtim))
        return false;
    enum reason outcome;
    struct error objection;
    struct elf_file *file = elf_file_open(path, &outcome, &objection);
    struct mapped_file mapped = identity_of_module(trace, module);
    mapped.at_own_path = true;
    bool is_mistaken = file && build_id_matches(build_id, file->build_id) &&
                       identity_check(&mapped, file, &objection) == TRUST_NONE;
    elf_file_close(file);
    return is_mistaken;
}

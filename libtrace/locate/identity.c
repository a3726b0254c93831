#include "libtrace/locate/identity.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include "libtrace/base/file.h"
#include "libtrace/base/nanoseconds.h"
#include "libtrace/locate/build_id.h"

#ifndef FUSE_SUPER_MAGIC // the kernel's headers have it since 5.17
#define FUSE_SUPER_MAGIC 0x65735546
#endif

const char identity_too_new[] = "written or touched after it was mapped";

// perf's own clock drifts from the system's, and a program is often built just before it is run.
static const uint64_t clock_doubt = 2 * SECOND;

bool identity_is_this_host(const struct trace *trace, const struct module *module) {
    struct utsname here;
    return uname(&here) == 0 && strcmp(here.nodename, trace_text(trace, module->facts.host)) == 0;
}

bool identity_is_this_kernel(const struct trace *trace, const struct module *module) {
    struct utsname here;
    return identity_is_this_host(trace, module) && uname(&here) == 0 &&
           strcmp(here.release, trace_text(trace, module->facts.kernel_release)) == 0;
}

// The latest date at which the module can have been mapped, or 0 if that is not known. perf's clock
// counts from boot, and on the recording's host that boot was this one or an earlier one.
static uint64_t latest_by_uptime(const struct trace *trace, const struct module *module) {
    const uint64_t time = module->mapping_time, worst_drift = time / 10000;
    if (time < SECOND || !identity_is_this_host(trace, module))
        return 0;
    return nanoseconds_monotonic_offset() + time + worst_drift + clock_doubt;
}

static uint64_t earlier_known(uint64_t a, uint64_t b) {
    return a && (a < b || !b) ? a : b;
}

// A date by which the module had been mapped. Without a wall clock in the recording, that is the
// mtime of the recording's own file.
static uint64_t mapped_by(const struct trace *trace, const struct module *module) {
    if (!module->facts.recording)
        return 0;
    const struct recording *recording = trace_recording(trace, module->facts.recording);
    uint64_t saved = recording->saved ?: recording->input_is_file ? recording->input_mtime : 0;
    // perf inject writes its files after the times that it gives their mappings.
    if (!module->mapping_time || module_is_injected(trace, module))
        return saved;
    if (!recording->wall_clock_offset)
        return earlier_known(saved, latest_by_uptime(trace, module));
    uint64_t mapped = recording->wall_clock_offset + module->mapping_time;
    return recording->monotonic_clock ? mapped : earlier_known(saved, mapped + clock_doubt);
}

// Compares the date at which the recording's clock was 0 with that of this boot. The mtime of the
// recording's file would prove nothing, because a copy has a new one.
bool identity_is_this_boot(const struct trace *trace, const struct module *module) {
    uint64_t now = nanoseconds_now(CLOCK_REALTIME), uptime = nanoseconds_now(CLOCK_BOOTTIME);
    uint64_t began = trace_recording(trace, module->facts.recording)->wall_clock_offset;
    return identity_is_this_host(trace, module) && began && began + uptime + 2 * SECOND >= now;
}

struct recorded_file identity_of_module(const struct trace *trace, const struct module *module) {
    return (struct recorded_file){
        .inode = module->facts.inode,
        // perf inject writes 1, whatever it is.
        .generation = module_is_injected(trace, module) ? 0 : module->facts.inode_generation,
        .mapped_by = mapped_by(trace, module),
        .host_is_unknown = !module->facts.host,
        .same_host = identity_is_this_host(trace, module),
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

enum trust identity_check(const struct recorded_file *mapped, const struct elf_file *file,
                          struct error *objection) {
    struct inode_details details = inode_details(file->path);
    uint64_t limit = mapped->mapped_by ? mapped->mapped_by : UINT64_MAX;
    bool same_inode = mapped->inode && mapped->inode == file->status.st_ino;
    // An old ctime proves that the file is untouched. A new one proves nothing, because a new hard
    // link changes it too, and perf makes such a link for its cache.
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
    // The file's ctime must also be old, because cp -p can restore an old mtime. Files that were
    // moved or have several hard links skip this check, since that explains a new ctime.
    if (mapped->mapped_by && !untouched && mapped->at_own_path && file->status.st_nlink == 1)
        return object(objection, identity_too_new);
    if (has_generations ||
        (mapped->host_is_unknown && mapped->at_own_path && same_inode && untouched))
        return TRUST_INODE;
    if (!mapped->same_host)
        return object(objection, "not known to be recorded on this host");
    if (!mapped->at_own_path)
        return object(objection, "nothing shows that it is the recorded file");
    return same_inode ? TRUST_INODE : TRUST_PATH;
}

// A recording from a pipe, or a copy, does not show when it was made. It may be of this boot.
static uint64_t presumed_clock_offset(const struct recording *recording) {
    return recording->wall_clock_offset ?: nanoseconds_monotonic_offset();
}

uint64_t identity_suspect_ctime(const struct trace *trace, const struct module *module) {
    const struct recording *recording = trace_recording(trace, module->facts.recording);
    struct stat present;
    // perf inject's thousands of files are all made after the recording.
    if (module->facts.kind != MODULE_FILE || module_is_injected(trace, module) ||
        !(recording->wall_clock_offset || module->mapping_time) ||
        !identity_is_this_host(trace, module) ||
        stat(trace_text(trace, module->facts.path), &present) != 0)
        return 0;
    uint64_t ctime = nanoseconds_of(present.st_ctim);
    bool changed_since =
        ctime + clock_doubt >= presumed_clock_offset(recording) + module->mapping_time;
    // A mapping without a time belongs to a process that perf attached to. Such a process is
    // usually alive at the end, and perf then reads the file inside that process's own root.
    bool is_another = module->mapping_time && module->facts.inode &&
                      module->facts.inode != present.st_ino && identity_is_this_boot(trace, module);
    return changed_since || is_another ? ctime : 0;
}

bool identity_needs_last_time(const struct recording *recording) {
    return !recording->wall_clock_offset || !recording->input_mtime;
}

bool identity_was_there_at_end(const struct recording *recording, uint64_t last_time,
                               uint64_t ctime) {
    if (recording->input_mtime && ctime > recording->input_mtime)
        return false;
    return !identity_needs_last_time(recording) ||
           (last_time && ctime <= presumed_clock_offset(recording) + last_time + clock_doubt);
}

void identity_settle_doubt(const struct trace *trace, struct module *module) {
    uint64_t ctime = module->doubt.unchecked_ctime;
    module->doubt.unchecked_ctime = 0;
    if (!ctime || !identity_is_this_host(trace, module))
        return;
    enum reason outcome;
    struct error objection;
    struct elf_file *file =
        elf_file_open(trace_text(trace, module->facts.path), &outcome, &objection);
    struct recorded_file mapped = identity_of_module(trace, module);
    mapped.at_own_path = true;
    module->doubt.is_upheld |=
        file && nanoseconds_of(file->status.st_ctim) == ctime &&
        build_id_matches(trace_text(trace, module->facts.build_id), file->build_id) &&
        identity_check(&mapped, file, &objection) == TRUST_NONE;
    elf_file_close(file);
}

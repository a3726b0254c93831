// Whether a file on this machine is the one that a module without a trusted build ID was mapped
// from.
#pragma once

#include "libtrace/locate/elf_file.h"
#include "libtrace/model/trace.h"

// What the recording knows of the file.
struct recorded_file {
    uint64_t inode, generation; // 0 if not recorded
    uint64_t mapped_by;         // nanoseconds since 1970; 0 if unknown
    bool host_is_unknown;       // the format has no place for it
    bool same_host;
    bool at_own_path; // the candidate is at the recorded path, which was not marked as deleted
};

struct recorded_file identity_of_module(const struct trace *trace, const struct module *module);

// TRUST_INODE; TRUST_PATH where the inode cannot tell and nothing speaks against the file; or
// TRUST_NONE with what does.
enum trust identity_check(const struct recorded_file *mapped, const struct elf_file *file,
                          struct error *objection);

// The steps to a `struct build_id_doubt`. They work only on the recording's host, and only
// while the file that perf read the build ID from is still at the module's path.

// Opens nothing. Returns that file's ctime if it changed after the mapping or has another inode
// than the mapped file; else 0.
uint64_t identity_suspect_ctime(const struct trace *trace, const struct module *module);

// Whether a file with that ctime was in place when perf read the build IDs. The time of the last
// record is needed only if the dates of the recording's own file do not tell.
bool identity_needs_last_time(const struct recording *recording);
bool identity_was_there_at_end(const struct recording *recording, uint64_t last_time,
                               uint64_t ctime);

// If the doubt is unchecked, opens the file and upholds the doubt or drops it.
void identity_settle_doubt(const struct trace *trace, struct module *module);

// The objection to a file that was rewritten in place.
extern const char identity_too_new[];

bool identity_is_this_host(const struct trace *trace, const struct module *module);

// Whether the module is known to have been recorded on this host since it last booted.
bool identity_is_this_boot(const struct trace *trace, const struct module *module);

// Whether the module was recorded on a host of this name, and that still runs the same release.
bool identity_is_this_kernel(const struct trace *trace, const struct module *module);

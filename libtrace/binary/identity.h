// Whether a file on this machine is the one that a module without a build ID was mapped from.
#pragma once

#include "libtrace/binary/elf_file.h"
#include "libtrace/model/trace.h"

// What the recording knows of the file.
struct mapped_file {
    uint64_t inode, generation; // 0 if not recorded
    uint64_t mapped_by;         // nanoseconds since 1970; 0 if unknown
    bool same_host;
    bool at_own_path; // the candidate is at the recorded path, which was not marked as deleted
};

struct mapped_file identity_of_module(const struct trace *trace, const struct module *module);

// TRUST_INODE; TRUST_PATH where the inode cannot tell and nothing speaks against the file; or
// TRUST_NONE with what does.
enum trust identity_check(const struct mapped_file *mapped, const struct elf_file *file,
                          struct error *objection);

// Whether the build ID is that of a file that stood at the module's path when the recording ended,
// but is not the one that was mapped: it came later, or the process saw another tree. That can be
// told only on the recording's host, and while that file is still there.
bool identity_is_mistaken(const struct trace *trace, const struct module *module,
                          const char *build_id);

// The objection to a file that was rewritten in place.
extern const char identity_too_new[];

// Whether the module is known to have been recorded on this host since it last booted.
bool identity_is_this_boot(const struct trace *trace, const struct module *module);

// Whether the module was recorded on a host of this name, and that still runs the same release.
bool identity_is_this_kernel(const struct trace *trace, const struct module *module);

// Who built a module, as far as its path tells. That decides where its debug info is to be had.
#pragma once

#include "libtrace/model/trace.h"

enum provenance {
    PROVENANCE_OWN,
    PROVENANCE_SYSTEM,
    PROVENANCE_CONDA,
    PROVENANCE_WHEEL,
    PROVENANCE_KERNEL,
    PROVENANCE_VDSO,
    PROVENANCE_COUNT
};

enum provenance provenance_of(const struct trace *trace, const struct module *module);

// Whether the path is that of libc, the dynamic linker, or another part of glibc.
bool is_c_library(const char *path);

// Whether a name, or a path's last part, matches a pattern of fnmatch(3), which may have
// @(this|that).
bool name_matches(const char *name, const char *pattern);
bool file_name_matches(const char *path, const char *pattern);

// By where it was mapped.
bool module_is_32_bit(const struct module *module);

// Whether the file had no name any more when it was mapped, or when perf attached.
bool path_has_vanished(const char *path);

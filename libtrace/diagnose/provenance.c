#include "libtrace/diagnose/provenance.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "libtrace/base/text.h"
#include "libtrace/model/distribution.h"

enum provenance provenance_of(const struct trace *trace, const struct module *module) {
    static const char *const conda[] = {"/conda",     "/.conda/",  "anaconda",
                                        "miniconda",  "/mamba/",   "micromamba",
                                        "mambaforge", "miniforge", "/.pixi/"};
    if (module_is_kernel(module))
        return PROVENANCE_KERNEL;
    if (module->facts.kind == MODULE_VDSO)
        return PROVENANCE_VDSO;
    const char *path = trace_text(trace, module->facts.path);
    if (path_is_of_system(path))
        return PROVENANCE_SYSTEM;
    for (size_t i = 0; i < LENGTH(conda); i++) {
        const char *sign = strstr(path, conda[i]);
        if (sign && strchr(sign + 1, '/'))
            return PROVENANCE_CONDA;
    }
    bool is_wheel = strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");
    return is_wheel ? PROVENANCE_WHEEL : PROVENANCE_OWN;
}

// Some patterns take fnmatch quadratic time, and all of ours are decided by a name's start.
bool name_matches(const char *name, const char *pattern) {
    char start[NAME_MAX + 1];
    snprintf(start, sizeof start, "%s", name);
    return fnmatch(pattern, start, FNM_EXTMATCH) == 0;
}

bool file_name_matches(const char *path, const char *pattern) {
    const char *name = text_base_name(path);
    return strlen(name) <= NAME_MAX && name_matches(name, pattern);
}

// A 32-bit program lies at 0x8048000 or from 1 GiB up, and so do its libraries. No 64-bit one does.
bool module_is_32_bit(const struct module *module) {
    uint64_t start = module->first_mapping.range.start;
    return module->facts.kind == MODULE_FILE && start >> 32 == 0 &&
           (start >> 30 || start - module->first_mapping.offset == 0x8048000);
}

bool is_c_library(const char *path) {
    return file_name_matches(path, "@(lib@(c|m|pthread|dl)@(.so|-2.)|ld-@(linux|musl|2.))*");
}

bool path_has_vanished(const char *path) {
    return text_ends_with(path, " (deleted)") || text_starts_with(path, "/memfd:");
}

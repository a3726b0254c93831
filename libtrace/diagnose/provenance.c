#include "libtrace/diagnose/provenance.h"

#include <fnmatch.h>
#include <limits.h>

#include "libtrace/base/text.h"

enum provenance provenance_of(const struct trace *trace, const struct module *module) {
    static const char *const system[] = {"/usr/bin/", "/usr/sbin/", "/usr/lib", "/usr/share/",
                                         "/bin/",     "/sbin/",     "/lib/",    "/lib64/"};
    static const char *const conda[] = {"/conda",     "/.conda/",  "anaconda",
                                        "miniconda",  "/mamba/",   "micromamba",
                                        "mambaforge", "miniforge", "/.pixi/"};
    if (module_is_kernel(module))
        return PROVENANCE_KERNEL;
    if (module->facts.kind == MODULE_VDSO)
        return PROVENANCE_VDSO;
    const char *path = trace_text(trace, module->facts.path);
    for (size_t i = 0; i < LENGTH(system); i++)
        if (text_starts_with(path, system[i]))
            return PROVENANCE_SYSTEM;
    for (size_t i = 0; i < LENGTH(conda); i++) {
        const char *sign = strstr(path, conda[i]);
        if (sign && strchr(sign + 1, '/'))
            return PROVENANCE_CONDA;
    }
    bool is_wheel = strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");
    return is_wheel ? PROVENANCE_WHEEL : PROVENANCE_OWN;
}

bool file_name_matches(const char *path, const char *pattern) {
    const char *name = text_base_name(path);
    return strlen(name) <= NAME_MAX && fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

bool is_c_library(const char *path) {
    return file_name_matches(path, "@(lib@(c|m|pthread|dl)@(.so|-2.)|ld-@(linux|musl|2.))*");
}

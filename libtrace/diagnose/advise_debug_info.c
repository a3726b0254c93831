// Where the symbols and the debug info of a file are to be had.
#include <limits.h>

#include "libtrace/base/shell.h"
#include "libtrace/diagnose/explain.h"
#include "libtrace/diagnose/provenance.h"
#include "libtrace/model/distribution.h"

static bool is_debian_path(const char *path) {
    return strstr(path, "-linux-gnu/") || strstr(path, "-linux-gnueabihf/");
}

// Only Debian and its derivatives keep libraries in a directory named after the architecture.
static bool is_debian(const struct subject *subject) {
    if (is_debian_path(subject->path) || strstr(subject->path, "/lib64/"))
        return is_debian_path(subject->path);
    ARRAY_EACH(row, &subject->diagnosis->modules) {
        const char *path = subject_text(subject, row->module->facts.path);
        if (is_debian_path(path) && is_c_library(path))
            return true;
    }
    return false;
}

// dpkg may list /usr/lib/x as /lib/x, so it is asked for the end of the path.
static const char *telling_end(const char *path) {
    const char *start = text_base_name(path);
    if (strstr(start, ".so"))
        return start;
    start -= start > path;
    while (start > path && start[-1] != '/')
        start--;
    return start;
}

// A stream may hold any text, and these go into a command.
static const char *plain_name(const char *text) {
    return name_matches(text, "[a-z0-9]*([a-z0-9+.-])") && strlen(text) < NAME_MAX ? text : NULL;
}

static void advise_apt(struct subject *subject, const struct distribution *distribution,
                       const char *code_name) {
    const char *package = plain_name(subject_text(subject, subject->module->package));
    struct buffer *command = &subject->finding->command;
    if (is_c_library(subject->path) && is_debian_path(subject->path) &&
        !strstr(subject->name, "musl")) {
        say(subject->remedy, "install libc6-dbg.");
    } else if (file_name_matches(subject->path, "?(lib)python3.+([0-9])?(.so*)")) {
        const char *version = strchr(subject->name, '.') + 1;
        say(subject->remedy, "install python3.%.*s-dbg.", (int)strspn(version, "0123456789"),
            version);
    } else if (package && code_name) {
        say(subject->remedy, "install %s-dbgsym, from the apt source for debug packages:", package);
        buffer_format(
            command,
            "echo '%s%s%s' | sudo tee /etc/apt/sources.list.d/debug.list && sudo apt update && sudo apt install %s-dbgsym",
            distribution->apt_start, code_name, distribution->apt_end, package);
    } else {
        AUTO_ARRAY struct buffer end = {0};
        shell_add_word(&end, telling_end(subject->path));
        say(subject->remedy,
            "install the -dbgsym of its package (dpkg -S %s), from the apt source \"%s%s%s\".",
            buffer_text(&end), distribution->apt_start, code_name ?: "RELEASE",
            distribution->apt_end);
    }
}

static bool has_asked(const struct subject *subject, const char *server) {
    ARRAY_EACH(attempt, &subject->module->attempts)
        if (server && text_starts_with(subject_text(subject, attempt->place), server))
            return true;
    return false;
}

static void advise_package(struct subject *subject) {
    const char *release = subject_text(subject, subject->module->release);
    AUTO_FREE char *id = allocated(strndup(release, strcspn(release, " ")));
    const struct distribution *distribution = distribution_named(id);
    const char *code_name =
        distribution && strchr(release, ' ') ? plain_name(strchr(release, ' ') + 1) : NULL;
    if (!distribution && is_debian(subject))
        distribution = distribution_named("debian");
    const char *server = distribution ? distribution->debuginfod : NULL;
    if (has_asked(subject, server))
        say(subject->remedy, "%s did not give it. As root,", server);
    else if (server)
        say(subject->remedy, "Add --debuginfod %s%s. Or, as root,", server,
            distribution_named(id) ? "" : ", or your distribution's server");
    else
        say(subject->remedy, "Name the distribution's server with --debuginfod URL. Or, as root,");
    if (distribution && distribution->apt_start) {
        advise_apt(subject, distribution, code_name);
        return;
    }
    AUTO_ARRAY struct buffer end = {0};
    AUTO_ARRAY struct buffer path = {0};
    shell_add_word(&end, telling_end(subject->path));
    shell_add_word(&path, subject->path);
    if (distribution || strstr(subject->path, "/lib64/"))
        say(subject->remedy, "install the debug info of its package (with RPM: rpm -qf %s).",
            buffer_text(&path));
    else // no sample may have fallen in a library that tells the distribution
        say(subject->remedy, "install the debug info of its package (dpkg -S %s, or rpm -qf %s).",
            buffer_text(&end), buffer_text(&path));
}

// Where CFLAGS is set, it takes the place of the flags that would have optimised the build.
static void advise_wheel(struct subject *subject) {
    say(subject->remedy,
        "It is part of a Python package. Build that from source with debug info, and record again: "
        "CFLAGS='-O3 -g' CXXFLAGS='-O3 -g' pip install --force-reinstall --no-deps --no-cache-dir "
        "--no-binary PACKAGE PACKAGE");
}

void advise_debug_info(struct subject *subject) {
    bool stripped = subject->finding->reason == REASON_STRIPPED;
    switch (provenance_of(subject->trace, subject->module)) {
    case PROVENANCE_SYSTEM:
        advise_package(subject);
        break;
    case PROVENANCE_CONDA:
        say(subject->remedy,
            "It is in a conda environment, whose packages rarely have debug "
            "files. Build it with debug info and its usual optimisation, install that build, and record again.");
        break;
    case PROVENANCE_WHEEL:
        advise_wheel(subject);
        break;
    case PROVENANCE_KERNEL:
        say(subject->remedy,
            "Install the debug package of kernel %s, or pass its image with "
            "--vmlinux FILE and its modules with --symbol-path DIR.",
            subject_text(subject, subject->module->facts.kernel_release));
        break;
    case PROVENANCE_VDSO:
        say(subject->remedy, "Pass the unstripped vdso from the kernel's build or debug package "
                             "with --symbol-path DIR.");
        break;
    default:
        if (stripped)
            say(subject->remedy,
                "Pass the unstripped build or its debug file with --symbol-path DIR.");
        say(subject->remedy, "%s%s, and record again%s", stripped ? "Or: " : "",
            subject->runtime->debug_info ?: c_language->debug_info,
            stripped ? "." : ". Or pass this build's debug file with --symbol-path DIR.");
    }
}

#include "tools/cli/python_preload.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>

#include "libtrace/base/memory.h"
#include "libtrace/base/text.h"
#include "libtrace/locate/elf_file.h"
#include "tools/cli/message.h"

// As from env and the shell, so that they differ from most programs' own.
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const char library_name[] = "libtracesym-python.so";

static void refuse(const char *subject, const char *reason) {
    complain("%s: %s; running without Python frames", subject, reason);
}

// PREFIX/lib/tracesym, for a command in PREFIX/bin. NULL with errno set.
static char *library_directory(void) {
    AUTO_FREE char *executable = realpath("/proc/self/exe", NULL);
    if (!executable)
        return NULL;
    const char *prefix = dirname(dirname(executable));
    return allocate_format("%s/lib/tracesym", strcmp(prefix, "/") == 0 ? "" : prefix);
}

// Last, so that the user's own entries keep their precedence.
static void append_to_variable(const char *name, const char *entry) {
    const char *old = getenv(name);
    AUTO_FREE char *value =
        old && *old ? allocate_format("%s:%s", old, entry) : allocate_format("%s", entry);
    if (setenv(name, value, 1) != 0)
        out_of_memory();
}

static void preload_library(void) {
    AUTO_FREE char *directory = library_directory();
    if (!directory) {
        refuse("/proc/self/exe", strerror(errno));
        return;
    }
    AUTO_FREE char *path = allocate_format("%s/%s", directory, library_name);
    if (access(path, R_OK) != 0) {
        refuse(path, strerror(errno));
    } else if (!strpbrk(directory, " :")) {
        append_to_variable("LD_PRELOAD", path);
    } else if (!strpbrk(directory, ";:")) {
        // The dynamic linker splits LD_PRELOAD at spaces too, but not its search path.
        append_to_variable("LD_LIBRARY_PATH", directory);
        append_to_variable("LD_PRELOAD", library_name);
    } else {
        refuse(path, "the dynamic linker cannot take a path with a colon or semicolon");
    }
}

char *command_find(const char *name) {
    if (strchr(name, '/'))
        return allocate_format("%s", name);
    for (const char *entry = getenv("PATH"); entry;) {
        int length = (int)strcspn(entry, ":");
        char *path = allocate_format("%.*s%s%s", length, entry, length ? "/" : "", name);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        entry = entry[length] ? entry + length + 1 : NULL;
    }
    return NULL;
}

// The library speaks for itself once it is loaded, but nothing loads it into such a program.
static bool is_static_python(const char *name) {
    if (!text_starts_with(text_base_name(name), "python"))
        return false;
    AUTO_FREE char *path = command_find(name);
    enum reason outcome;
    struct error error;
    struct elf_file *file = path ? elf_file_open(path, &outcome, &error) : NULL;
    bool is_static = file != NULL;
    for (size_t i = 0; file && i < file->segments.count; i++)
        is_static &= file->segments.items[i].p_type != PT_INTERP;
    elf_file_close(file);
    return is_static;
}

bool python_is_preloaded(void) {
    return strstr(getenv("LD_PRELOAD") ?: "", library_name);
}

void python_preload(const char *command) {
    if (is_static_python(command))
        refuse(command, "a fully static program cannot load a library");
    else if (!python_is_preloaded())
        preload_library();
}

int command_run(char *const *words) {
    execvp(words[0], words);
    int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    complain("%s: %s", words[0], strerror(errno));
    return status;
}

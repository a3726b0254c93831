#include "tools/cli/overwrite.h"

#include "formats/stream/reader.h"
#include "tools/cli/message.h"
#include "tools/cli/output.h"

static bool is_at(const struct stat *output, const char *path) {
    struct stat status;
    bool exists =
        strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) == 0 : stat(path, &status) == 0;
    return exists && status.st_dev == output->st_dev && status.st_ino == output->st_ino;
}

// perf record --threads writes DIR/data, DIR/data.0 and so on. The input is DIR or DIR/data.
static bool is_part_of(const struct stat *output, const char *input) {
    AUTO_FREE char *inside = allocate_format("%s/data", input);
    const char *first = access(inside, F_OK) == 0 ? inside : input;
    if (strcmp(text_base_name(first), "data") != 0)
        return false;
    for (unsigned number = 0;; number++) {
        AUTO_FREE char *part = allocate_format("%s.%u", first, number);
        if (is_at(output, part))
            return true;
        if (access(part, F_OK) != 0)
            return is_at(output, inside);
    }
}

static bool is_stream(const char *path) {
    struct input input;
    bool is_stream =
        input_open(&input, path, &(struct error){0}) && stream_format.recognizes(&input);
    input_deinit(&input);
    return is_stream;
}

static bool is_searched(const struct stat *output, const struct search_options *search) {
    ARRAY_EACH(path, &search->symbol_paths)
        if (is_at(output, *path))
            return true;
    return (search->kallsyms && is_at(output, search->kallsyms)) ||
           (search->vmlinux && is_at(output, search->vmlinux));
}

bool overwrite_check(const char *output, const struct text_list *inputs,
                     const struct search_options *search, bool may_rewrite_stream) {
    bool is_standard = !output || strcmp(output, "-") == 0;
    struct stat status;
    if ((is_standard ? fstat(STDOUT_FILENO, &status) : stat(output, &status)) != 0 ||
        !S_ISREG(status.st_mode))
        return false;
    bool is_input = false, is_needed = is_searched(&status, search);
    ARRAY_EACH(input, inputs) {
        is_input |= is_at(&status, *input);
        is_needed |= is_part_of(&status, *input);
    }
    if (!is_input && !is_needed)
        return false;
    if (is_needed || !may_rewrite_stream || is_standard || output_names_descriptor(output) ||
        !is_stream(output))
        fail_usage("%s is also an input, and would be destroyed; write to another file",
                   is_standard ? "standard output" : output);
    return true;
}

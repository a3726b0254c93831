#include "formats/addresses/log_line.h"

#include <ctype.h>

enum { KERNEL_BUILD_ID_DIGITS = 40 };

static bool is_hex(struct span word) {
    for (size_t i = 0; i < word.size; i++)
        if (!isxdigit((unsigned char)word.at[i]))
            return false;
    return word.size;
}

// Removes "(...)" from the end, and gives what was inside.
static bool cut_group(struct span *text, struct span *inside) {
    const char *open = span_last_group(*text);
    if (open) {
        *inside = span_between(open + 1, span_end(*text) - 1);
        *text = span_between(text->at, open);
    }
    return open;
}

// "./app(work+0x1a) [0x55d0c0de11a9]", or with "(+0x11a9)", "()" or nothing in the middle.
static bool parse_glibc(struct span text, struct log_line *line) {
    if (!span_cut_suffix(&text, "]") || !span_cut_number(&text, "[0x", 16, &line->address))
        return false;
    text = span_trim(text);
    bool has_group = cut_group(&text, &line->function);
    line->offset = line->function.size ? 0 : line->address;
    if (line->function.size && !span_cut_suffix(&line->function, "+0") &&
        !span_cut_number(&line->function, "+0x", 16, &line->offset))
        return false;
    // Programs put their own words before it, so only a path that starts the line may have spaces.
    line->module = span_starts_with(text, "/") || span_starts_with(text, "./")
                       ? text
                       : span_cut_last_word(&text);
    line->kind = LOG_GLIBC;
    line->is_return = true;
    return line->module.size && (has_group || span_find(line->module, "/"));
}

// "#1 0x55d0c0de11a8  (/srv/app+0x11a8) (BuildId: 5f0c)". A sanitizer has stepped back into the
// call itself.
static bool parse_sanitizer(struct span text, struct log_line *line) {
    const char *number = span_find(text, "#");
    if (!(number && number + 1 < span_end(text) && isdigit((unsigned char)number[1])) &&
        !span_find(text, "SUMMARY: "))
        return false;
    if (!cut_group(&text, &line->module))
        return false;
    if (span_cut_prefix(&line->module, "BuildId: ")) {
        line->build_id = line->module;
        text = span_trim_end(text);
        if (!is_hex(line->build_id) || !cut_group(&text, &line->module))
            return false;
    }
    uint64_t number_of_line;
    text = span_trim_end(text);
    line->kind = LOG_SANITIZER;
    return span_cut_number(&line->module, "+0x", 16, &line->offset) && line->module.size &&
           !span_cut_number(&text, ":", 10, &number_of_line);
}

// "CPU: 0 PID: 1 Comm: sh Not tainted 6.1.0-18-amd64 #1", which may end in a build ID.
static bool parse_kernel_heading(struct span text, struct log_line *line) {
    const char *comm = span_find(text, "CPU: ") ? span_find(text, " Comm: ") : NULL;
    const char *taint = comm ? span_find(span_between(comm, span_end(text)), "ainted") : NULL;
    const char *build = taint ? span_find(span_between(taint, span_end(text)), " #") : NULL;
    if (!build)
        return false;
    struct span before = span_between(taint, build), last = span_cut_last_word(&text);
    line->kind = LOG_KERNEL_HEADING;
    line->module = span_cut_last_word(&before);
    if (last.size == KERNEL_BUILD_ID_DIGITS && is_hex(last))
        line->build_id = last;
    return true;
}

// " ? vfs_read+0x9c/0x1b0", "RIP: 0010:ext4_map+0x12/0x40 [ext4 BUILD-ID]". A WARNING has its place
// already.
static bool parse_kernel(struct span text, struct log_line *line) {
    static const char *const exact[] = {"RIP:", "EIP:",  "pc :", "PC is at",
                                        "NIP ", "epc :", "ERA:"};
    bool is_exact = span_cut_suffix(&text, " (P)");
    span_cut_suffix(&text, " (L)");
    const char *bracket = span_cut_suffix(&text, "]") ? memrchr(text.at, '[', text.size) : NULL;
    if (bracket) {
        struct span inside = span_between(bracket + 1, span_end(text));
        line->module = span_cut_first_word(&inside);
        line->build_id = is_hex(span_trim(inside)) ? span_trim(inside) : line->build_id;
        text = span_trim_end(span_between(text.at, bracket));
    }
    if (!span_cut_number(&text, "/0x", 16, &line->room) ||
        !span_cut_number(&text, "+0x", 16, &line->offset) || line->offset > line->room ||
        span_find(text, "WARNING:"))
        return false;
    const char *start = span_end(text);
    while (start > text.at &&
           (isalnum((unsigned char)start[-1]) || start[-1] == '_' || start[-1] == '.'))
        start--;
    line->function = span_between(start, span_end(text));
    for (size_t i = 0; i < sizeof exact / sizeof *exact; i++)
        is_exact |= span_find(text, exact[i]) != NULL;
    line->kind = LOG_KERNEL;
    line->is_return = !is_exact && line->offset;
    return line->function.size;
}

struct log_line log_line_parse(struct span text) {
    static bool (*const parsers[])(struct span, struct log_line *) = {
        parse_glibc, parse_sanitizer, parse_kernel, parse_kernel_heading};
    text = span_trim_end(text);
    for (size_t i = 0; i < sizeof parsers / sizeof *parsers; i++) {
        struct span none = {text.at, 0};
        struct log_line line = {.module = none, .build_id = none, .function = none};
        if (parsers[i](text, &line))
            return line;
    }
    return (struct log_line){0};
}

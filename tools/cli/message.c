#include "tools/cli/message.h"

#include <stdarg.h>

#include "libtrace/base/file.h"
#include "libtrace/base/text.h"
#include "tools/cli/unfinished.h"

static const char *program = "tracesym";
static bool is_quiet;
static _Atomic bool progress_shown;

static void fail_without_memory(void *context) {
    (void)context;
    char line[96];
    int length = snprintf(line, sizeof line, "%s: out of memory\n", program);
    file_write(STDERR_FILENO, line, (size_t)length);
    leave(EXIT_FAILED);
}

void message_set_program(const char *name) {
    program = name;
    memory_set_handler(fail_without_memory, NULL);
}

void message_set_quiet(bool quiet) {
    is_quiet = quiet;
}

// One write, so that the lines of the tools in a pipe do not mix.
static void write_line(const char *text, const char *end) {
    AUTO_ARRAY struct buffer line = {0};
    buffer_add_text(&line, progress_shown ? "\r\033[K" : "");
    if (*text) {
        buffer_format(&line, "%s: ", program);
        text_add_printable(&line, text);
        buffer_add_text(&line, end);
    }
    progress_shown = *text && !*end;
    file_write(STDERR_FILENO, line.items, line.count);
}

static __attribute__((format(printf, 1, 0))) void say(const char *format, va_list arguments,
                                                      const char *end) {
    AUTO_FREE char *text = allocate_vformat(format, arguments);
    write_line(text, end);
}

void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!is_quiet)
        say(format, arguments, "\n");
    va_end(arguments);
}

void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments, "\n");
    va_end(arguments);
}

void show_progress(const char *line) {
    if (!is_quiet && isatty(STDERR_FILENO))
        write_line(line, "");
}

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments, "\n");
    va_end(arguments);
    leave(EXIT_FAILED);
}

void fail_usage(const char *format, ...) {
    char end[64];
    snprintf(end, sizeof end, "; see %s --help\n", program);
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments, end);
    va_end(arguments);
    leave(EXIT_USAGE);
}

// Other threads may be at work, so this runs no exit handlers.
void leave(enum exit_status status) {
    unfinished_discard();
    _exit((int)status);
}

bool wants_colour(FILE *stream) {
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

#include "libtrace/diagnose/perf_command.h"

#include "libtrace/base/shell.h"
#include "libtrace/diagnose/perf_words.h"
#include "libtrace/diagnose/provenance.h"

#define AUTO_WORDS __attribute__((cleanup(perf_words_deinit))) struct perf_words

static bool has_program(const struct perf_words *command) {
    return command->next < command->words.count &&
           !perf_words_option(command, "p pid t tid u uid") &&
           !file_name_matches(command->words.items[command->next], "sleep");
}

static bool changes_program(struct perf_edit edit) {
    return edit.environment || edit.wrapper || edit.program_options;
}

// What is left to do for a recording that trace-record made.
static struct perf_edit for_command(const struct perf_words *command, struct perf_edit edit) {
    if (!command->is_own)
        return edit;
    if (edit.is_own_default && has_program(command))
        edit.environment = edit.wrapper = edit.program = edit.program_options = NULL;
    if (edit.own || edit.is_own_default)
        edit.add = edit.own && *edit.own ? edit.own : NULL;
    return edit;
}

// The rest of the pipe was not recorded, and without it the output would hit the terminal.
static bool writes_to_pipe(const struct perf_option *option) {
    return is_among(option->name, "o output") && strcmp(perf_option_value(option), "-") == 0;
}

static void add_own(struct buffer *out, const char *text) {
    if (text)
        buffer_format(out, "%s%s", out->count ? " " : "", text);
}

// An event's own terms, as in cycles/call-graph=fp/, would overrule the option.
static void add_without_call_graph_terms(struct buffer *out, const char *events) {
    AUTO_ARRAY struct buffer kept = {0};
    for (const char *at = events; *at;) {
        size_t length = strcspn(at, ",/");
        if (!text_starts_with(at, "call-graph=") && !text_starts_with(at, "stack-size="))
            buffer_add(&kept, at, length + !!at[length]);
        else if (at[length] == '/' && kept.count && kept.items[kept.count - 1] == ',')
            kept.items[kept.count - 1] = '/';
        else if (at[length] == '/')
            buffer_add_text(&kept, "/");
        at += length + !!at[length];
    }
    shell_add_word(out, buffer_text(&kept));
}

static void write_option(struct buffer *out, const struct perf_option *option,
                         struct perf_edit edit) {
    bool drops_terms = is_among(option->name, "e event") && is_among("call-graph", edit.drop);
    void (*add)(struct buffer *, const char *) =
        drops_terms ? add_without_call_graph_terms : shell_add_word;
    add(out, option->word);
    if (option->value)
        add(out, option->value);
}

// Adds those of the words that the program lacks, or only counts them if `out` is NULL.
static size_t add_missing(struct buffer *out, const struct perf_words *command, const char *words) {
    size_t missing = 0;
    for (const char *at = words ?: ""; *at; at += strspn(at, " ")) {
        AUTO_FREE char *word = allocated(strndup(at, strcspn(at, " ")));
        at += strlen(word);
        if (perf_words_program_has(command, word))
            continue;
        missing++;
        if (out)
            add_own(out, word);
    }
    return missing;
}

static void write_added(struct buffer *out, const struct perf_words *command,
                        struct perf_edit edit) {
    if (!command->is_own || edit.own) {
        add_own(out, edit.add);
        return;
    }
    for (const char *at = edit.add ?: ""; *at; at += strspn(at, " ")) {
        int length = (int)strcspn(at, " ");
        buffer_format(out, " --perf-option=%.*s", length, at);
        at += length;
    }
}

static void write_program(struct buffer *out, const struct perf_words *command, size_t first,
                          struct perf_edit edit) {
    for (size_t i = first; i < command->words.count; i++) {
        if (i == first) {
            add_own(out, "--");
            add_missing(out, command, edit.wrapper);
        }
        shell_add_word(out, command->words.items[i]);
        if (i == first)
            add_missing(out, command, edit.program_options);
    }
}

bool perf_command_edit(struct buffer *out, const char *recorded, struct perf_edit edit) {
    AUTO_WORDS command = {0};
    if (!(changes_program(edit) || edit.add || edit.drop) || !perf_words_parse(&command, recorded))
        return false;
    edit = for_command(&command, edit);
    if (changes_program(edit) &&
        (!has_program(&command) ||
         (edit.program && !file_name_matches(command.words.items[command.next], edit.program))))
        return false;
    add_own(out, edit.environment);
    add_own(out, command.is_own ? "trace-record" : "perf record");
    ARRAY_EACH(option, &command.options)
        if (!is_among(option->name, edit.drop) && !writes_to_pipe(option))
            write_option(out, option, edit);
    write_added(out, &command, edit);
    // New kernels refuse an ordinary user call chains that do not leave out the kernel's part.
    if (edit.lacks_kernel && is_among("call-graph", edit.drop) && !command.is_own &&
        !perf_words_option(&command, "user-callchains"))
        add_own(out, "--user-callchains");
    write_program(out, &command, command.next, edit);
    return true;
}

// Any of these stands for time on the CPU, as trace-record's own event does.
static bool samples_time(const char *event) {
    return name_matches(event, "@(cpu-clock|task-clock|cycles)?([:/]*)") && !strchr(event, ',');
}

bool perf_command_shorten(struct buffer *out, const char *recorded, struct perf_edit edit) {
    AUTO_WORDS command = {0};
    if (!edit.is_own_default || !perf_words_parse(&command, recorded) || command.is_own ||
        perf_words_option(&command, "a all-cpus C cpu G cgroup t tid u uid"))
        return false;
    const struct perf_option *pids = perf_words_option(&command, "p pid");
    if (pids ? changes_program(edit) : command.next == command.words.count)
        return false;
    ARRAY_EACH(option, &command.options)
        if (is_among(option->name, "e event") && !samples_time(perf_option_value(option)))
            return false;
    add_own(out, "trace-record");
    add_own(out, edit.own && *edit.own ? edit.own : NULL);
    if (pids) {
        add_own(out, "--duration 10 -p");
        shell_add_word(out, perf_option_value(pids));
        return true;
    }
    bool is_wrapped = file_name_matches(command.words.items[command.next], "trace-python");
    for (size_t i = command.next + is_wrapped; i < command.words.count; i++)
        shell_add_word(out, command.words.items[i]);
    return true;
}

static bool has_option(const struct perf_words *command, const struct perf_option *wanted,
                       const char *synonyms) {
    ARRAY_EACH(option, &command->options)
        if ((strcmp(option->name, wanted->name) == 0 || is_among(option->name, synonyms)) &&
            strcmp(perf_option_value(option), perf_option_value(wanted)) == 0)
            return true;
    return false;
}

bool perf_command_follows(const char *recorded, struct perf_edit edit) {
    AUTO_WORDS command = {0};
    AUTO_WORDS added = {0};
    if (!(changes_program(edit) || edit.add) || !perf_words_parse(&command, recorded))
        return false;
    if (edit.hopeless_with && perf_words_program_has(&command, edit.hopeless_with))
        return true;
    edit = for_command(&command, edit);
    AUTO_ARRAY struct buffer options = {0};
    add_own(&options, "perf record");
    write_added(&options, &command, edit);
    perf_words_parse(&added, buffer_text(&options));
    ARRAY_EACH(option, &added.options)
        if (!has_option(&command, option, edit.drop))
            return false;
    return (edit.add || !perf_words_option(&command, edit.drop)) &&
           !add_missing(NULL, &command, edit.environment) &&
           !add_missing(NULL, &command, edit.wrapper) &&
           !add_missing(NULL, &command, edit.program_options);
}

bool perf_command_is_own(const char *recorded) {
    return text_starts_with(recorded, "trace-record ");
}

bool perf_command_attaches(const char *recorded) {
    AUTO_WORDS command = {0};
    return perf_words_parse(&command, recorded) && !has_program(&command);
}

char *perf_command_value(const char *recorded, const char *names) {
    AUTO_WORDS command = {0};
    perf_words_parse(&command, recorded);
    const struct perf_option *option = perf_words_option(&command, names);
    return option ? allocated(strdup(perf_option_value(option))) : NULL;
}

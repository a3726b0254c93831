#include "libtrace/diagnose/perf_command.h"

#include "libtrace/base/shell.h"
#include "libtrace/diagnose/provenance.h"

// The options of perf record whose value may be the next word. Where a value is optional, it has to
// be attached.
static const char letters_with_value[] = "CDFGcejkmoprtu", letters_with_optional_value[] = "ISz";
static const char *const names_with_value[] = {"affinity",
                                               "branch-filter",
                                               "call-graph",
                                               "cgroup",
                                               "clang-opt",
                                               "clang-path",
                                               "clockid",
                                               "control",
                                               "count",
                                               "cpu",
                                               "delay",
                                               "event",
                                               "filter",
                                               "freq",
                                               "max-size",
                                               "mmap-flush",
                                               "mmap-pages",
                                               "num-thread-synthesize",
                                               "off-cpu-thresh",
                                               "output",
                                               "pfm-events",
                                               "pid",
                                               "proc-map-timeout",
                                               "realtime",
                                               "setup-filter",
                                               "switch-max-files",
                                               "switch-output-event",
                                               "synth",
                                               "tid",
                                               "uid",
                                               "vmlinux"};

struct option {
    const char *name;  // in full, without dashes
    const char *word;  // as it is to be written
    const char *value; // the word after it, or NULL
};

struct perf_command {
    struct arena arena;
    struct text_list words;
    ARRAY(struct option) options;
    size_t next; // the first word that is not yet parsed; in the end, the program
};

static void perf_command_deinit(struct perf_command *command) {
    arena_deinit(&command->arena);
    array_deinit(&command->words);
    array_deinit(&command->options);
}

static const char *take_word(struct perf_command *command) {
    return command->next < command->words.count ? command->words.items[command->next++] : NULL;
}

// perf takes any unambiguous start of a long option.
static void parse_long(struct perf_command *command, const char *word) {
    size_t length = strcspn(word + 2, "=");
    struct option option = {arena_copy(&command->arena, word + 2, length), word, NULL};
    bool is_whole =
        strcmp(option.name, "switch-output") == 0 || strcmp(option.name, "off-cpu") == 0;
    for (size_t i = 0; i < LENGTH(names_with_value) && !is_whole; i++) {
        if (!text_starts_with(names_with_value[i], option.name))
            continue;
        option.name = names_with_value[i];
        option.value = word[2 + length] ? NULL : take_word(command);
        break;
    }
    array_push(&command->options, option);
}

static void parse_letters(struct perf_command *command, const char *letters) {
    for (size_t length; *letters; letters += length) {
        bool needs_value = strchr(letters_with_value, *letters);
        length = needs_value || strchr(letters_with_optional_value, *letters) ? strlen(letters) : 1;
        char *word = arena_copy(&command->arena, letters - 1, length + 1);
        word[0] = '-';
        array_push(&command->options,
                   (struct option){arena_copy(&command->arena, letters, 1), word,
                                   needs_value && length == 1 ? take_word(command) : NULL});
    }
}

static bool parse(struct perf_command *command, const char *recorded) {
    shell_split(recorded, &command->arena, &command->words);
    if (command->words.count < 2 || strcmp(command->words.items[1], "record") != 0)
        return false;
    command->next = 2;
    while (command->next < command->words.count && command->words.items[command->next][0] == '-') {
        const char *word = command->words.items[command->next++];
        if (strcmp(word, "--") == 0)
            break;
        if (word[1] == '-')
            parse_long(command, word);
        else
            parse_letters(command, word + 1);
    }
    return true;
}

static bool is_among(const char *name, const char *names) {
    while (names && *names) {
        size_t length = strcspn(names, " ");
        if (length == strlen(name) && strncmp(names, name, length) == 0)
            return true;
        names += length + (names[length] == ' ');
    }
    return false;
}

static bool can_change_program(const struct perf_command *command, struct perf_edit edit) {
    if (command->next == command->words.count)
        return false;
    ARRAY_EACH(option, &command->options)
        if (is_among(option->name, "p pid t tid u uid"))
            return false;
    const char *program = command->words.items[command->next];
    return !file_name_matches(program, "sleep") &&
           (!edit.program || file_name_matches(program, edit.program));
}

static const char *value_of(const struct option *option) {
    if (option->value)
        return option->value;
    return option->word[1] == '-' ? (strchr(option->word, '=') ?: "=") + 1 : option->word + 2;
}

// The rest of the pipe was not recorded, and without it the output would hit the terminal.
static bool writes_to_pipe(const struct option *option) {
    return is_among(option->name, "o output") && strcmp(value_of(option), "-") == 0;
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

static void write_option(struct buffer *out, const struct option *option, struct perf_edit edit) {
    bool drops_terms = is_among(option->name, "e event") && is_among("call-graph", edit.drop);
    void (*add)(struct buffer *, const char *) =
        drops_terms ? add_without_call_graph_terms : shell_add_word;
    add(out, option->word);
    if (option->value)
        add(out, option->value);
}

static void write_edited(struct buffer *out, const struct perf_command *command,
                         struct perf_edit edit) {
    add_own(out, edit.environment);
    add_own(out, "perf record");
    // New kernels refuse an ordinary user call chains that do not leave out the kernel's part.
    bool wants_user_chains = edit.lacks_kernel && is_among("call-graph", edit.drop);
    ARRAY_EACH(option, &command->options) {
        wants_user_chains &= !is_among(option->name, "user-callchains");
        if (!is_among(option->name, edit.drop) && !writes_to_pipe(option))
            write_option(out, option, edit);
    }
    add_own(out, edit.add);
    add_own(out, wants_user_chains ? "--user-callchains" : NULL);
    for (size_t i = command->next; i < command->words.count; i++) {
        if (i == command->next) {
            add_own(out, "--");
            add_own(out, edit.wrapper);
        }
        shell_add_word(out, command->words.items[i]);
        add_own(out, i == command->next ? edit.program_options : NULL);
    }
}

bool perf_command_edit(struct buffer *out, const char *recorded, struct perf_edit edit) {
    struct perf_command command = {0};
    bool changes_program = edit.environment || edit.wrapper || edit.program_options;
    bool possible = (changes_program || edit.add || edit.drop) && parse(&command, recorded) &&
                    (!changes_program || can_change_program(&command, edit));
    if (possible)
        write_edited(out, &command, edit);
    perf_command_deinit(&command);
    return possible;
}

char *perf_command_value(const char *recorded, const char *names) {
    struct perf_command command = {0};
    const char *value = NULL;
    parse(&command, recorded);
    ARRAY_EACH(option, &command.options)
        if (is_among(option->name, names))
            value = value_of(option);
    char *copy = value ? allocated(strdup(value)) : NULL;
    perf_command_deinit(&command);
    return copy;
}

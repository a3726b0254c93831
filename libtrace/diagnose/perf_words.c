#include "libtrace/diagnose/perf_words.h"

#include "libtrace/base/shell.h"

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

void perf_words_deinit(struct perf_words *command) {
    arena_deinit(&command->arena);
    array_deinit(&command->words);
    array_deinit(&command->options);
}

static const char *take_word(struct perf_words *command) {
    return command->next < command->words.count ? command->words.items[command->next++] : NULL;
}

// perf takes any unambiguous start of a long option.
static void parse_long(struct perf_words *command, const char *word) {
    size_t length = strcspn(word + 2, "=");
    struct perf_option option = {arena_copy(&command->arena, word + 2, length), word, NULL};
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

static void parse_letters(struct perf_words *command, const char *letters) {
    for (size_t length; *letters; letters += length) {
        bool needs_value = strchr(letters_with_value, *letters);
        length = needs_value || strchr(letters_with_optional_value, *letters) ? strlen(letters) : 1;
        char *word = arena_copy(&command->arena, letters - 1, length + 1);
        word[0] = '-';
        array_push(&command->options,
                   (struct perf_option){arena_copy(&command->arena, letters, 1), word,
                                        needs_value && length == 1 ? take_word(command) : NULL});
    }
}

bool perf_words_parse(struct perf_words *command, const char *recorded) {
    shell_split(recorded, &command->arena, &command->words);
    command->is_own = command->words.count && strcmp(command->words.items[0], "trace-record") == 0;
    if (!command->is_own &&
        (command->words.count < 2 || strcmp(command->words.items[1], "record") != 0))
        return false;
    command->next = command->is_own ? 1 : 2;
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

bool is_among(const char *name, const char *names) {
    while (names && *names) {
        size_t length = strcspn(names, " ");
        if (length == strlen(name) && strncmp(names, name, length) == 0)
            return true;
        names += length + (names[length] == ' ');
    }
    return false;
}

const char *perf_option_value(const struct perf_option *option) {
    if (option->value)
        return option->value;
    return option->word[1] == '-' ? (strchr(option->word, '=') ?: "=") + 1 : option->word + 2;
}

const struct perf_option *perf_words_option(const struct perf_words *command, const char *names) {
    const struct perf_option *last = NULL;
    ARRAY_EACH(option, &command->options)
        last = is_among(option->name, names) ? option : last;
    return last;
}

bool perf_words_program_has(const struct perf_words *command, const char *word) {
    for (size_t i = command->next; i < command->words.count; i++) {
        const char *each = command->words.items[i];
        if (strcmp(each, word) == 0 || strcmp(text_base_name(each), word) == 0)
            return true;
    }
    return false;
}

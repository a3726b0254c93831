#include "tools/cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>

#include "tools/cli/message.h"

enum { FIRST_ROW_CODE = 256, HELP_COLUMN = 26 };

typedef ARRAY(struct option_row) option_table;

static void print_help(const struct command *command, const option_table *table, size_t own) {
    printf("Usage: %s [OPTION...] %s\n%s\n\n  %s\n", command->name, command->operands,
           command->summary, command->example);
    for (size_t i = 0; i < table->count; i++) {
        const struct option_row *row = &table->items[i];
        if (i == 0 || i == own)
            printf("\n");
        int width = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
        width += printf("--%s%s%s", row->name, row->value ? " " : "", row->value ? row->value : "");
        if (width >= HELP_COLUMN)
            printf("\n");
        printf("%*s%s\n", width >= HELP_COLUMN ? HELP_COLUMN : HELP_COLUMN - width, "", row->help);
    }
    printf("\nSee %s(1), tracesym(7) and trace-files(7).\n", command->name);
}

// For the script that makes the shells' completions.
static void print_table(const option_table *table) {
    ARRAY_EACH(row, table)
        printf("%s\t%c\t%s\t%s\t%s\n", row->name, row->letter ? row->letter : '-',
               row->value ? row->value : "-", row->kind == OPTION_LIST ? "many" : "once",
               row->help);
}

static unsigned parse_choice(const struct option_row *row, const char *text) {
    unsigned index = 0;
    for (const char *word = row->value; *word; index++) {
        size_t length = strcspn(word, "|");
        if (strlen(text) == length && strncmp(word, text, length) == 0)
            return index;
        word += length + (word[length] == '|');
    }
    fail_usage("--%s takes %s, not '%s'", row->name, row->value, text);
}

static unsigned parse_number(const struct option_row *row, const char *text) {
    char *end;
    unsigned long long number = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || number > INT_MAX)
        fail_usage("--%s takes a whole number, not '%s'", row->name, text);
    return (unsigned)number;
}

static double parse_percent(const struct option_row *row, const char *text) {
    char *end;
    double percent = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !isfinite(percent) || percent < 0)
        fail_usage("--%s takes a percentage, not '%s'", row->name, text);
    return percent;
}

static void parse_pattern(const struct option_row *row, const char *text) {
    struct pattern *pattern = row->target;
    struct error error;
    if (pattern->text)
        fail_usage("--%s is given twice; join the patterns with |", row->name);
    if (!pattern_init(pattern, text, &error))
        fail_usage("--%s '%s': %s", row->name, text, error.message);
}

static void store(const struct option_row *row, const char *text) {
    switch (row->kind) {
    case OPTION_FLAG:
        *(bool *)row->target = true;
        break;
    case OPTION_TEXT:
        *(const char **)row->target = text;
        break;
    case OPTION_LIST:
        array_push((struct text_list *)row->target, text);
        break;
    case OPTION_NUMBER:
        *(unsigned *)row->target = parse_number(row, text);
        break;
    case OPTION_PERCENT:
        *(double *)row->target = parse_percent(row, text);
        break;
    case OPTION_PATTERN:
        parse_pattern(row, text);
        break;
    case OPTION_CHOICE:
        *(unsigned *)row->target = parse_choice(row, text);
        break;
    }
}

static void parse_table(const option_table *table, bool stop_at_operand, int argc, char **argv) {
    AUTO_ARRAY ARRAY(struct option) longs = {0};
    AUTO_ARRAY struct buffer letters = {0};
    buffer_add_text(&letters, stop_at_operand ? "+:" : ":");
    ARRAY_EACH(row, table) {
        int code = row->letter ? row->letter : FIRST_ROW_CODE + (int)longs.count;
        array_push(&longs, (struct option){row->name, row->value != NULL, NULL, code});
        if (row->letter)
            buffer_format(&letters, "%c%s", row->letter, row->value ? ":" : "");
    }
    array_push(&longs, (struct option){0});
    for (int code;
         (code = getopt_long(argc, argv, buffer_text(&letters), longs.items, NULL)) >= 0;) {
        if (code == ':')
            fail_usage("%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt && optopt < FIRST_ROW_CODE && !strchr(letters.items, optopt))
            fail_usage("unknown option -%c", optopt);
        if (code == '?')
            fail_usage(optopt ? "%s takes no value" : "unknown option %s", argv[optind - 1]);
        for (size_t i = 0; i < table->count; i++)
            if (longs.items[i].val == code)
                store(&table->items[i], optarg);
    }
}

static void add_rows(option_table *table, const struct option_row *rows) {
    for (; rows && rows->name; rows++)
        array_push(table, *rows);
}

int options_parse(const struct command *command, const struct option_row *shared, int argc,
                  char **argv) {
    message_set_program(command->name);
    bool help = false, version = false;
    const struct option_row standard[] = {
        {"help", OPTION_FLAG, &help, NULL, "print this help", 'h'},
        {"version", OPTION_FLAG, &version, NULL, "print the version", 0},
        {0}};
    AUTO_ARRAY option_table table = {0};
    add_rows(&table, command->options);
    size_t own = table.count;
    add_rows(&table, shared);
    add_rows(&table, standard);

    if (argc == 2 && strcmp(argv[1], "--option-table") == 0) {
        print_table(&table);
    } else {
        parse_table(&table, command->runs_a_command, argc, argv);
        if (help)
            print_help(command, &table, own);
        else if (version)
            printf("%s (tracesym) %s\n", command->name, TRACESYM_VERSION);
        else
            return optind;
    }
    if (fflush(stdout) != 0)
        fail("standard output: %s", strerror(errno));
    leave(EXIT_DONE);
}

void options_deinit(const struct option_row *rows) {
    for (; rows && rows->name; rows++) {
        if (rows->kind == OPTION_PATTERN)
            pattern_deinit(rows->target);
        if (rows->kind != OPTION_LIST)
            continue;
        // Two names may share a list.
        struct text_list *list = rows->target;
        array_deinit(list);
        *list = (struct text_list){0};
    }
}

#include "libtrace/base/shell.h"

#include <ctype.h>

static bool is_plain(char byte) {
    return (byte > 0 && isalnum(byte)) || (byte && strchr("%+,-./:=@_", byte));
}

static bool is_printable(const char *word) {
    AUTO_ARRAY struct buffer printable = {0};
    text_add_printable(&printable, word);
    return printable.count == strlen(word);
}

static void add_word(struct buffer *line, const char *word, bool must_quote, bool escaped) {
    buffer_add_text(line, line->count ? " " : "");
    const char *special = word;
    while (is_plain(*special))
        special++;
    if (*word && !*special && !must_quote) {
        buffer_add_text(line, word);
        return;
    }
    buffer_add_text(line, escaped ? "$'" : "'");
    for (const char *at = word; *at; at++) {
        if (escaped && !is_plain(*at) && *at != ' ')
            buffer_format(line, "\\x%02x", (unsigned char)*at);
        else if (*at == '\'')
            buffer_add_text(line, "'\\''");
        else
            array_push(line, *at);
    }
    buffer_add_text(line, "'");
}

// zsh turns =ls into /usr/bin/ls.
void shell_add_word(struct buffer *line, const char *word) {
    add_word(line, word, *word == '=', !is_printable(word));
}

void shell_add_stored_word(struct buffer *line, const char *word) {
    add_word(line, word, false, text_has_controls(word));
}

static bool is_hex_escape(const char *at) {
    return text_starts_with(at, "\\x") && isxdigit((unsigned char)at[2]) &&
           isxdigit((unsigned char)at[3]);
}

// Returns what follows the closing quote.
static const char *add_quoted(struct buffer *word, const char *at, bool escaped) {
    for (; *at && *at != '\''; at++) {
        if (escaped && is_hex_escape(at)) {
            array_push(word, (char)strtoul((char[]){at[2], at[3], 0}, NULL, 16));
            at += 3;
        } else {
            array_push(word, *at);
        }
    }
    return *at ? at + 1 : at;
}

void shell_split(const char *line, struct arena *arena, struct text_list *words) {
    AUTO_ARRAY struct buffer word = {0};
    while (*(line += strspn(line, " "))) {
        word.count = 0;
        while (*line && *line != ' ') {
            bool escaped = text_starts_with(line, "$'");
            if (escaped || *line == '\'') {
                line = add_quoted(&word, line + 1 + escaped, escaped);
            } else {
                line += *line == '\\' && line[1];
                array_push(&word, *line++);
            }
        }
        const char *text = buffer_text(&word);
        array_push(words, arena_copy(arena, text, word.count));
    }
}

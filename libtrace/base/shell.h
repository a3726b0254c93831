// Command lines as a shell reads them.
#pragma once

#include "libtrace/base/arena.h"
#include "libtrace/base/text.h"

// Adds a word to a command line, after a space and quoted if need be. What it adds is printable.
void shell_add_word(struct buffer *line, const char *word);

// Undoes shell_add_word. Nothing is expanded, so any text gives words, which live in the arena.
void shell_split(const char *line, struct arena *arena, struct text_list *words);

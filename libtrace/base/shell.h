// Command lines as a shell reads them.
#pragma once

#include "libtrace/base/arena.h"
#include "libtrace/base/text.h"

// Adds a word to a command line, after a space and quoted if need be. What it adds is printable.
void shell_add_word(struct buffer *line, const char *word);

// The same for a recording's command line, which is not for pasting. Bundles file things under a
// hash of that text, so this quoting may never change.
void shell_add_stored_word(struct buffer *line, const char *word);

// Undoes either. Nothing is expanded, so any text gives words, which live in the arena.
void shell_split(const char *line, struct arena *arena, struct text_list *words);

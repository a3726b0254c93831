// Keeps a command from writing its output over a file that it reads.
#pragma once

#include "libtrace/locate/finder.h"

// Exits with a usage error if the output, which is standard output for NULL or "-", is one of the
// inputs or a file that the search options name, by any path or link. With `may_rewrite_stream`,
// -o may name an input that is a trace stream, and then it returns true.
bool overwrite_check(const char *output, const struct text_list *inputs,
                     const struct search_options *search, bool may_rewrite_stream);

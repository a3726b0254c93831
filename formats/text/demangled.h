// Shortens a C++ name that perf has already demangled.
#pragma once

#include "formats/text/span.h"

// The part that name_add_short would give for its symbol: no return type, arguments, qualifiers or
// "[clone ...]". A name without arguments comes back as it is.
struct span demangled_shorten(struct span name);

// The forms of a function's name. They add to `out`, and any thread may call them.
#pragma once

#include <stdbool.h>

#include "libtrace/base/buffer.h"

// The name that makes one function one frame: demangled, without return type, arguments, Rust
// hash, compiler tails such as ".isra.0" and ".cold", or symbol version. "@plt" stays.
void name_add_short(struct buffer *out, const char *symbol);

// Demangled, with nothing dropped.
void name_add_whole(struct buffer *out, const char *symbol);

// The short name, for a symbol in an Ada program. The first is a quick test; the second adds
// nothing if it returns false.
bool name_may_be_ada(const char *symbol);
bool name_add_ada(struct buffer *out, const char *symbol);

// How the C functions start that Cython makes of a program's.
#define CYTHON_PREFIX "__pyx_"

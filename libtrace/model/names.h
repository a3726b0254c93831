// The forms of a function's name. Both add to `out`, and any thread may call them.
#pragma once

#include "libtrace/base/buffer.h"

// The name that makes one function one frame: demangled, without return type, arguments, Rust
// hash, compiler tails such as ".isra.0" and ".cold", or symbol version. "@plt" stays.
void name_add_short(struct buffer *out, const char *symbol);

// Demangled, with nothing dropped.
void name_add_whole(struct buffer *out, const char *symbol);

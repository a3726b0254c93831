// The demanglers of libiberty and perf, held to bounds of stack, time and output whatever the name.
// Each adds to `out`, or returns false and adds nothing. `whole` keeps arguments and hashes.
#pragma once

#include <stdbool.h>

#include "libtrace/base/buffer.h"

bool demangle_cxx(struct buffer *out, const char *name, size_t size, bool whole);

// Rust's older mangling is valid C++ too, so try this one first.
bool demangle_rust(struct buffer *out, const char *name, size_t size, bool whole);

bool demangle_d(struct buffer *out, const char *name, size_t size);
bool demangle_ocaml(struct buffer *out, const char *name, size_t size);

// Many names in C are valid Ada too.
bool demangle_ada(struct buffer *out, const char *name, size_t size);

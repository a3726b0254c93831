// The symbols of a kernel and its modules, from /proc/kallsyms, a copy of it, or a System.map.
// The kernel takes long to write that file, so it is read only as far as is needed.
// One thread at a time may use a listing.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "libtrace/cache/cache.h"

// Reads the kernel's own text. A file that cannot be read, or is all zeroes, names nothing.
// With a cache, the caller must have seen that this user is shown addresses.
struct kallsyms *kallsyms_open(const char *path, const struct cache *cache);
void kallsyms_close(struct kallsyms *listing);

// The address that the listing gives to a label in the kernel's text, such as "_text".
bool kallsyms_address_of(struct kallsyms *listing, const char *name, uint64_t *address);

// The function at one of the listing's addresses, or NULL. Names last as long as the listing.
const char *kallsyms_kernel_function(struct kallsyms *listing, uint64_t address);

// The function at an offset in the text of a module, given as "[name]" or by the path of its file.
const char *kallsyms_module_function(struct kallsyms *listing, const char *module, uint64_t offset);

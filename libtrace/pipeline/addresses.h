// Names addresses that come without a recording: the locate and symbolize stages alone. The
// addresses are the linker's; in an object file or a kernel module they count from the start of the
// text.
#pragma once

#include "libtrace/base/pool.h"
#include "libtrace/locate/finder.h"

// The options outlive it. NULL with an error if they name something unusable.
struct addresses *addresses_create(struct pool *pool, const struct search_options *options,
                                   struct error *error);
void addresses_destroy(struct addresses *addresses);

const struct trace *addresses_trace(const struct addresses *addresses);

// Any of the texts may be NULL.
struct given_module {
    enum module_giver giver;
    enum module_kind kind; // a file, the kernel or a module of it
    const char *path, *build_id, *kernel_release;
};

// 0 if the build ID is not hex.
module_id addresses_module(struct addresses *addresses, struct given_module given);

// The location has its finding after the next addresses_run, which does all at once.
location_id addresses_add(struct addresses *addresses, module_id module, uint64_t address,
                          bool is_return);
void addresses_run(struct addresses *addresses);

// The module's best file, or NULL. This and the next two may download.
const struct elf_file *addresses_file(struct addresses *addresses, module_id module);

// What a log says of a function.
struct sought_function {
    const char *name;
    uint64_t room;  // unless 0, its size and any padding after it
    uint64_t place; // unless 0, where it was in memory
};

// False unless just one function fits.
bool addresses_find_function(struct addresses *addresses, module_id module,
                             struct sought_function sought, uint64_t *start);

// Whether a signal handler returns there, so that the next frame is no return address.
bool addresses_is_signal_return(struct addresses *addresses, module_id module, uint64_t address);

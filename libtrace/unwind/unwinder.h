// Walks stack snapshots. For the trace's own thread.
#pragma once

#include "libtrace/jit/jit.h"
#include "libtrace/model/snapshot.h"

// Where an address is: a location, and address - offset.
struct place {
    uint64_t bias;
    location_id location;
};

// The process that a snapshot was taken in. `resolve` is cheap, as it is cached. It gives the
// location with the given flags, or location 0 if no code is mapped at the address.
struct code_space {
    struct place (*resolve)(void *context, uint64_t address, uint32_t flags);
    void *context;
    enum reason unmapped; // what to call a caller that is in no mapping: bad-address, mapping-lost
};

struct walk {
    enum reason end;
    // If the walk did not reach the root, and passed code for which a better file would have
    // helped (no binary, no debug file where there was no CFI, no JIT map): the first such module,
    // the state at that frame with only the stack that is left, and the builder's depth before
    // that frame. `wanted` is 0 otherwise.
    module_id wanted;
    struct snapshot resume;
    size_t resume_depth;
};

struct unwinder *unwinder_create(struct trace *trace, struct finder *finder,
                                 struct symbolizer *symbolizer, struct jit_names *jit_names);
void unwinder_destroy(struct unwinder *unwinder);

// Pushes the frame at snapshot->pc and its callers, up to MAX_STACK_DEPTH in the builder. It pushes
// no address that is not code, so nothing at all if the pc is in no mapping.
void unwinder_walk(struct unwinder *unwinder, const struct snapshot *snapshot,
                   const struct code_space *space, struct stack_builder *builder,
                   struct walk *walk);

// Forgets what it concluded from missing files, after more have been found.
void unwinder_reconsider(struct unwinder *unwinder);

// An address without the bits that pointer authentication or tagging put into it.
uint64_t unwinder_plain_address(enum architecture architecture, uint64_t address);

// Raw samples: what the replay stage gives, and all that the unwind stage may look at.
#pragma once

#include "libtrace/read/record.h"
#include "libtrace/replay/space.h"

// The code that one program, or the kernel, has mapped. Zeroed, it is empty.
struct image {
    struct space code;
    struct space injected; // perf inject's jitted-*.so, which anonymous mappings do not replace
    module_id generated;   // what GENERATED_CODE in `code` stands for; with 0, for nothing
    // Two images with one version agree on every address that both map, so lookups may be cached by
    // it. 0 promises nothing.
    uint64_t version;
};

// Takes constant time. Later changes to either image do not show in the other.
struct image image_copy(const struct image *image);
void image_deinit(struct image *image);

// The mapping at an address, with generated code in its real module. False if there is none.
bool image_find(const struct image *image, uint64_t address, struct mapping *mapping);

// A recorded stack, with the mappings frozen as they were when it was taken.
struct raw_sample {
    struct sample sample;        // with its time, CPU and thread
    struct recorded_stack stack; // points into a record
    struct image kernel, user;
    size_t frames_known; // how many frames an earlier walk found, if this resumes one
    // The kernel is inside exec, so the old program's stack is gone. `user` is the old program's if
    // that is surely where the instruction pointer is, and else empty.
    bool is_mid_exec;
    bool records_lost; // so far; then an address without a mapping may well have had one
};

void raw_sample_deinit(struct raw_sample *raw);

// Turns the frames of a crash log into locations, one line after another.
#pragma once

#include "formats/addresses/log_line.h"
#include "libtrace/pipeline/addresses.h"

// Set the first two, and zero the rest.
struct log_frames {
    struct addresses *addresses;
    const char *program; // may be NULL. It stands for the log's files of its name

    char *kernel_release, *kernel_build_id;
    bool follows_signal;
    struct log_place {
        module_id module;
        uint64_t address;
    } stopped; // where the kernel last said that the CPU was
};

void log_frames_deinit(struct log_frames *frames);

// With a module but no location, the line names a function that the module's file does not have.
struct log_frame {
    module_id module;
    location_id location;
};

struct log_frame log_frames_add(struct log_frames *frames, struct span text);

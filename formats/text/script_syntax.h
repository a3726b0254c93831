// The three kinds of line that perf script writes. Any of their fields may be left out with -F,
// and names may hold any character, so the widths that perf pads numbers to help to tell them
// apart.
#pragma once

#include "formats/text/span.h"

// COMM PID/TID [CPU] MISC TIME: PERIOD EVENT: PAYLOAD ADDRESS SYMBOL (MODULE)
struct script_header {
    struct span comm, event;
    struct span rest; // what follows the event
    uint64_t time, period;
    int32_t pid, tid, cpu; // or NOT_RECORDED
    bool has_time, has_tid;
};

// ADDRESS SYMBOL+OFFSET (MODULE), on a line of a call chain or at the end of a header.
struct script_frame {
    uint64_t address;
    struct span symbol, module; // empty if unknown or left out
    bool inlined;
    bool has_module_field;
    bool padded; // the address fills the width that perf gives it
};

// FILE:LINE, below its frame.
struct script_source {
    struct span file; // empty if unknown
    uint32_t line;
    bool inlined;
};

// False unless the line has a time where a header has it.
bool script_parse_header(struct span line, struct script_header *header);

// Without a time any line could be a header, so this never fails.
void script_parse_untimed_header(struct span line, struct script_header *header);

// For a line that starts with a tab or as a comment does, and so needs more to pass for a header:
// its comm must have a length that the kernel allows, and with a tab it must have a tid and an
// event.
bool script_header_is_credible(struct span line, const struct script_header *header);

// Whether the line has both a tid and an event, where a header without a time has them.
bool script_names_thread_and_event(struct span line);

// Whether it is a line of --header, such as "# arch : x86_64" or "# ========".
bool script_is_header_field(struct span line);

// The frame in a header's `rest`, for script_parse_frame; empty if there is none.
struct span script_header_frame(struct span rest);

bool script_parse_frame(struct span line, struct script_frame *frame);
bool script_parse_source(struct span line, struct script_source *source);

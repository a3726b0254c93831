// Locations, the unit of symbolization, and the frames that they turn out to be.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "libtrace/base/padding.h"
#include "libtrace/model/ids.h"
#include "libtrace/model/reason.h"

// Streams store these numbers.
enum frame_kind { FRAME_NATIVE, FRAME_KERNEL, FRAME_JIT, FRAME_PYTHON, FRAME_KIND_COUNT };

ASSERT_NO_PADDING
struct frame {
    string_id function; // demangled, without arguments, compiler tails or version; never 0
    string_id symbol;   // the name as its file has it, mangled and whole
    string_id file;
    uint32_t line;
    enum frame_kind kind;
};
END_NO_PADDING

// Streams store these numbers.
enum location_flag {
    LOCATION_RETURN = 1,  // a return address, which is looked up at offset - 1
    LOCATION_KERNEL = 2,  // the CPU was in the kernel
    LOCATION_GUESSED = 4, // the unwinder got here without unwind info
    LOCATION_FIXED = 8,   // its frames are facts, from imported text or a filter: never looked up
    LOCATION_NO_OFFSET = 16, // imported without an address
    LOCATION_CHAINED = 32,   // in user space, and the kernel went on from it by the frame pointer
};

ASSERT_NO_PADDING
struct location_facts {
    uint64_t offset; // in the module; with no module, the address
    module_id module;
    // In a MODULE_JIT, which of the bodies of code that stood at this address over time; 0 if that
    // is not known. For a Python frame it may be a place in the bytecode: see bytecode_place.h.
    uint32_t version;
    uint32_t flags;
    enum reason no_module; // why `module` is 0
};
END_NO_PADDING

// How deep a location has been looked up.
enum lookup_depth { LOOKUP_NONE, LOOKUP_NAMES, LOOKUP_LINES };

ASSERT_NO_PADDING
struct finding {
    frames_id frames;     // innermost first: all but the last were inlined. 0 if it has no name
    enum reason no_name;  // why `frames` is 0
    enum reason no_lines; // why the frames have no lines, after LOOKUP_LINES
    enum lookup_depth depth;
    enum reason ambiguity; // why the outermost frame may be another function's; else 0
    frames_id other_names; // some of those functions
    uint32_t skips_caller; // it is LOCATION_CHAINED but has no frame, so its caller was passed over
    uint32_t function_start; // without frames, the linker address of its function by the unwind
                             // info; or 0
};
END_NO_PADDING

// Why it has no name; or else why it has no lines, or may be another function's; or else 0.
static inline enum reason finding_gravest_reason(struct finding finding) {
    return !finding.frames ? finding.no_name : finding.no_lines ?: finding.ambiguity;
}

struct location {
    struct location_facts facts;
    struct finding finding;
};

struct frames {
    const struct frame *items;
    size_t count;
};

location_id trace_add_location(struct trace *trace, struct location_facts facts);
// The same for each of many, which is quicker.
void trace_add_locations(struct trace *trace, const struct location_facts *facts, size_t count,
                         location_id *ids);
frames_id trace_add_frames(struct trace *trace, const struct frame *frames, size_t count);

// A location whose frames are given rather than looked up. With no frames, `no_name` says why.
location_id trace_add_fixed_location(struct trace *trace, struct location_facts facts,
                                     frames_id frames, enum reason no_name);

// Stores a finding, unless the location has a better one: a later search never loses a name, or
// trades the reason from a file that was seen for "file-missing".
void trace_improve_finding(struct trace *trace, location_id location, struct finding finding);

// Replaces the frames of a finding with others that say the same in other terms.
void trace_rename_location(struct trace *trace, location_id location, frames_id frames);

void trace_mark_skipped_caller(struct trace *trace, location_id location);

// Gives a fixed location the ambiguity and the skipped caller of the finding that it was made from.
void trace_keep_doubts(struct trace *trace, location_id location, struct finding from);

// The offset of a byte inside the instruction that the location stands for.
static inline uint64_t location_facts_lookup_offset(struct location_facts facts) {
    return facts.offset - (facts.flags & LOCATION_RETURN ? 1 : 0);
}

static inline uint64_t location_lookup_offset(const struct location *location) {
    return location_facts_lookup_offset(location->facts);
}

// The kind of the location's frames, or of the unnamed frame that stands for it.
enum frame_kind trace_location_kind(const struct trace *trace, location_id location);

const char *frame_kind_name(enum frame_kind kind);

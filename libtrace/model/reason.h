// Reasons: the stable slugs that say why something is missing. reason.def lists them.
#pragma once

enum reason {
    REASON_NONE,
#define REASON(name, slug, family, sentence, remedy) REASON_##name,
#include "libtrace/model/reason.def"
#undef REASON
    REASON_COUNT
};

enum reason_family {
    FAMILY_STREAM,    // Is the recording whole?
    FAMILY_STACK_END, // Why did the walk stop?
    FAMILY_MAPPING,   // Why no module? These end a walk too.
    FAMILY_ATTEMPT,   // Why not this file?
    FAMILY_NAME,      // Why no function?
    FAMILY_LINE,      // Why no line?
    FAMILY_DOUBT,     // Why may a name or a caller mislead?
};

struct reason_info {
    const char *slug, *sentence, *remedy;
    enum reason_family family;
};

// REASON_NONE has empty texts.
const struct reason_info *reason_info(enum reason reason);
const char *reason_slug(enum reason reason);

// REASON_UNRECOGNIZED for a slug that is not in the table.
enum reason reason_from_slug(const char *slug);

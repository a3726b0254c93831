#include "libtrace/model/reason.h"

#include <string.h>

static const struct reason_info reasons[REASON_COUNT] = {
    [REASON_NONE] = {"", "", "", FAMILY_STREAM},
#define REASON(name, slug, family, sentence, remedy)                                               \
    [REASON_##name] = {slug, sentence, remedy, FAMILY_##family},
#include "libtrace/model/reason.def"
#undef REASON
};

const struct reason_info *reason_info(enum reason reason) {
    return &reasons[reason];
}

const char *reason_slug(enum reason reason) {
    return reasons[reason].slug;
}

enum reason reason_from_slug(const char *slug) {
    for (enum reason reason = REASON_NONE; reason < REASON_COUNT; reason++)
        if (strcmp(reasons[reason].slug, slug) == 0)
            return reason;
    return REASON_UNRECOGNIZED;
}

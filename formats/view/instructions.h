// The instructions of the hottest functions, for the page. It works out their costs by itself, from
// the number that each frame has of its instruction.
#pragma once

#include "formats/json/json.h"
#include "formats/view/page.h"
#include "libtrace/analyze/paths.h"

struct function_numbering {
    void *context;
    uint32_t (*of_frame)(void *context, location_id location, const struct frame *frame);
};

// Returns an object of rows by the number of their function, and fills `by_location`.
json_t *instructions_list(const struct page_options *options, const struct profile *profile,
                          event_id event, struct function_numbering numbering,
                          key_list *by_location);

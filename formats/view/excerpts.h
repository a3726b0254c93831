// The source that the page holds: the lines around those that were sampled, and no more of a file.
#pragma once

#include "formats/view/page.h"
#include "formats/view/timeline.h"

// Puts "files" in the object.
void excerpts_write(const struct stack_table *stacks, const struct timeline *timeline,
                    const struct page_options *options, json_t *page, struct page_outcome *outcome);

// What the frame pointer is worth at a site, from its unwind rule and from the code around it.
#pragma once

#include "libtrace/unwind/providers.h"

enum frame_shape shape_find(struct providers *providers, const struct file_site *site);

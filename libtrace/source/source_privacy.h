// An input can name any file as its source, and source goes into pages and bundles that are passed
// on. This keeps the user's private keys and their like out of those.
#pragma once

#include "libtrace/base/text.h"

// Whether only the owner may read the file, by its own permissions or a directory's, and it neither
// is named as source code is nor lies under one of the directories. Symbolic links are followed
// first, so a link's own name and place count for nothing.
bool source_may_be_secret(const char *path, const struct text_list *allowed_directories);

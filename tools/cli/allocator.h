// libelf and libdw report a failed allocation as they do a damaged file, or crash on it, and the C
// library's own functions are little better. So the commands stand between them and malloc.
#pragma once

// From here on a failed allocation, whoever asked for it, calls out_of_memory. One of a gibibyte or
// more is still left to its caller: a damaged file may have asked for it.
void allocator_guard(void);

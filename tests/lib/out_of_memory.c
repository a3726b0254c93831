#include "libtrace/base/memory.h"

void out_of_memory(void) {
    abort();
}

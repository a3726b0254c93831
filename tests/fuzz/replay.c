// Runs a fuzz target on the given files, without libFuzzer.
#include <stdio.h>

#include "libtrace/base/file.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        AUTO_ARRAY struct buffer content = {0};
        fprintf(stderr, "%s\n", argv[i]);
        if (!file_read(argv[i], &content))
            return 1;
        // With no room to spare, so that a sanitizer sees a read past the end.
        content.items = reallocate(content.items, content.count, 1);
        LLVMFuzzerTestOneInput((const uint8_t *)content.items, content.count);
    }
    return 0;
}

// perf.data and the text formats. The seeds decide which of them a run explores.
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_pipeline(data, size);
    return 0;
}

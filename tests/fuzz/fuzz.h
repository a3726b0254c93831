// What the fuzz targets share. Each NAME_fuzz.c defines LLVMFuzzerTestOneInput, and aborts on a
// fault.
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The path of a file with this content, until the next call.
const char *fuzz_file(const void *data, size_t size);

// Takes a recording in any format through the tools' work, and checks that its stream gives the
// same folded stacks, JSON and diagnosis.
void fuzz_pipeline(const void *data, size_t size);

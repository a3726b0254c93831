#include "libtrace/model/names.h"
#include "libtrace/symbolize/kallsyms.h"
#include "tests/fuzz/fuzz.h"

static void shorten(const char *symbol) {
    AUTO_ARRAY struct buffer name = {0};
    if (symbol)
        name_add_short(&name, symbol);
    if (symbol && !name.count)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct kallsyms *listing = kallsyms_open(fuzz_file(data, size), NULL);
    uint64_t text = 0;
    kallsyms_address_of(listing, "_text", &text);
    for (uint64_t offset = 0; offset < 0x2000; offset += 0x100) {
        shorten(kallsyms_kernel_function(listing, text + offset));
        shorten(kallsyms_module_function(listing, "[ext4]", offset));
    }
    kallsyms_close(listing);
    return 0;
}

#include "libtrace/locate/mini_debug_info.h"

#include <lzma.h>

#include "libtrace/base/buffer.h"

enum { STEP_SIZE = 1 << 16, MAX_UNPACKED_SIZE = 1 << 28 };

struct elf_file *mini_debug_info_open(const struct elf_file *file,
                                      const struct elf_section *section) {
    struct cursor packed = elf_file_section_bytes(file, section);
    struct buffer image = {0};
    lzma_stream stream = {.next_in = packed.at, .avail_in = packed.left};
    lzma_ret result = lzma_stream_decoder(&stream, MAX_UNPACKED_SIZE, 0);
    while (result == LZMA_OK && image.count < MAX_UNPACKED_SIZE) {
        array_reserve(&image, image.count + STEP_SIZE);
        stream.next_out = (uint8_t *)image.items + image.count;
        stream.avail_out = STEP_SIZE;
        result = lzma_code(&stream, LZMA_FINISH);
        image.count = stream.total_out;
    }
    lzma_end(&stream);
    if (result != LZMA_STREAM_END) {
        array_deinit(&image);
        return NULL;
    }
    struct error error;
    return elf_file_from_memory(file->path, image.items, image.count, &error);
}

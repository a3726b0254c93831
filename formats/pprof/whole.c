#include "formats/pprof/whole.h"

#include <libdeflate.h>

bool whole_is_gzip(struct input *input) {
    struct cursor start = input_peek(input, 2);
    return cursor_u16(&start) == 0x8b1f;
}

bool whole_take(struct input *input, struct buffer *bytes, struct error *error) {
    struct cursor all = input_peek(input, MAX_PROFILE_SIZE + 1);
    if (all.left > MAX_PROFILE_SIZE)
        return error_set(error, "it is a profile of over %d MiB, which is the limit",
                         MAX_PROFILE_SIZE >> 20);
    buffer_add(bytes, all.at, all.left);
    input_skip(input, all.left);
    return true;
}

bool whole_inflate(struct input *input, struct buffer *bytes, struct error *error) {
    struct cursor all = input_peek(input, MAX_PROFILE_SIZE + 1);
    struct libdeflate_decompressor *inflater = allocated(libdeflate_alloc_decompressor());
    enum libdeflate_result result = LIBDEFLATE_INSUFFICIENT_SPACE;
    size_t taken = 0;
    for (size_t room = MAX_PROFILE_SIZE >> 12;
         room <= MAX_PROFILE_SIZE && result == LIBDEFLATE_INSUFFICIENT_SPACE; room *= 4) {
        array_reserve(bytes, room);
        result = libdeflate_gzip_decompress_ex(inflater, all.at, all.left, bytes->items, room,
                                               &taken, &bytes->count);
    }
    libdeflate_free_decompressor(inflater);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE || (result && all.left > MAX_PROFILE_SIZE))
        return error_set(
            error,
            "it is compressed with gzip, and larger than the %d MiB that a pprof profile may be; if it is "
            "another format, pipe it through gzip -dc",
            MAX_PROFILE_SIZE >> 20);
    if (result)
        return error_set(error, "it is compressed with gzip, and is cut short or damaged");
    input_skip(input, taken);
    input->has_sequel = all.left > taken;
    return true;
}

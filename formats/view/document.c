#include "formats/view/document.h"

#include <libdeflate.h>
#include <resolv.h>

enum { COMPRESSION_LEVEL = 3 };

static const char start[] =
    "<!DOCTYPE html>\n"
    "<html lang=en>\n"
    "<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; base-uri 'none'; "
    "form-action 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "require-trusted-types-for 'script'\">\n"
    "<title>Profile</title>\n"
    "<style>\n"
#include "formats/view/style.inc"
    "</style>\n"
    "<body><noscript>This page needs JavaScript.</noscript>\n"
    "<script type=application/octet-stream id=data>";

static const char end[] = "</script>\n"
                          "<script type=module>\n"
#include "formats/view/script.inc"
                          "</script>\n"
                          "</html>\n";

void document_write(json_t *object, const struct buffer *numbers, FILE *out) {
    AUTO_ARRAY struct buffer text = {0};
    AUTO_ARRAY struct buffer data = {0};
    json_add_to(&text, object, false);
    buffer_add_varint(&data, text.count);
    buffer_add(&data, text.items, text.count);
    buffer_add(&data, numbers->items, numbers->count);

    struct libdeflate_compressor *compressor =
        allocated(libdeflate_alloc_compressor(COMPRESSION_LEVEL));
    size_t room = libdeflate_zlib_compress_bound(compressor, data.count);
    AUTO_FREE unsigned char *compressed = reallocate(NULL, room, 1);
    size_t size = libdeflate_zlib_compress(compressor, data.items, data.count, compressed, room);
    libdeflate_free_compressor(compressor);

    AUTO_FREE char *encoded = reallocate(NULL, size / 3 + 2, 4);
    b64_ntop(compressed, size, encoded, (size / 3 + 2) * 4);
    fputs(start, out);
    fputs(encoded, out);
    fputs(end, out);
}

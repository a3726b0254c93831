#include "formats/open.h"

#include "formats/perf/reader.h"
#include "formats/pprof/reader.h"
#include "formats/stream/reader.h"
#include "formats/text/folded_reader.h"
#include "formats/text/script_reader.h"

static const struct input_format *const binary_formats[] = {&perf_format, &stream_format,
                                                            &gperftools_format, NULL};

// A line of perf script may end in a number, as a folded line does.
static const struct input_format *const text_formats[] = {&script_format, &folded_format, NULL};

#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const struct encoding {
    const char *magic;
    size_t magic_size;
    const char *name, *command;
} encodings[] = {
    {MAGIC("\x1f\x8b"), "compressed with gzip", "gzip -dc"},
    {MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd", "zstd -dc"},
    {MAGIC("\xfd\x37\x7a\x58\x5a\0"), "compressed with xz", "xz -dc"},
    {MAGIC("BZh"), "compressed with bzip2", "bzip2 -dc"},
    {MAGIC("\x04\x22\x4d\x18"), "compressed with lz4", "lz4 -dc"},
    {MAGIC("PK\3\4"), "a zip archive", "funzip"},
    {MAGIC("\xff\xfe\0\0"), "UTF-32 text", "iconv -f UTF-32 -t UTF-8"},
    {MAGIC("\xff\xfe"), "UTF-16 text", "iconv -f UTF-16 -t UTF-8"},
    {MAGIC("\xfe\xff"), "UTF-16 text", "iconv -f UTF-16 -t UTF-8"},
};

// By the byte of each pair that is 0, for text without a byte-order mark.
static const struct encoding unmarked_utf16[] = {
    {.name = "UTF-16 text", .command = "iconv -f UTF-16BE -t UTF-8"},
    {.name = "UTF-16 text", .command = "iconv -f UTF-16LE -t UTF-8"},
};

enum { SNIFFED_SIZE = 12 };

static bool is_ascii_in_pairs(struct cursor start, size_t zero_byte) {
    for (size_t i = 0; i < SNIFFED_SIZE; i++)
        if (i >= start.left || !start.at[i] != (i % 2 == zero_byte))
            return false;
    return true;
}

static const struct encoding *encoding_of(struct input *input) {
    struct cursor start = input_peek(input, SNIFFED_SIZE);
    for (const struct encoding *each = encodings; each < encodings + LENGTH(encodings); each++)
        if (start.left >= each->magic_size && memcmp(start.at, each->magic, each->magic_size) == 0)
            return each;
    for (size_t i = 0; i < LENGTH(unmarked_utf16); i++)
        if (is_ascii_in_pairs(start, i))
            return &unmarked_utf16[i];
    return NULL;
}

static bool has_carriage_returns_only(struct input *input) {
    enum { EXAMINED_SIZE = 1 << 16 };
    struct cursor start = input_peek(input, EXAMINED_SIZE);
    size_t size = start.left < EXAMINED_SIZE ? start.left : EXAMINED_SIZE;
    return memchr(start.at, '\r', size) && !memchr(start.at, '\n', size) &&
           !memchr(start.at, 0, size);
}

const struct input_format *format_of(struct input *input, struct error *error) {
    for (size_t i = 0; binary_formats[i]; i++)
        if (binary_formats[i]->recognizes(input))
            return binary_formats[i];
    // An archive may hold short text as it is, which must not be read through its wrapping.
    const struct encoding *encoding = encoding_of(input);
    for (size_t i = 0; text_formats[i] && !encoding; i++)
        if (text_formats[i]->recognizes(input))
            return text_formats[i];
    if (pprof_format.recognizes(input))
        return &pprof_format;
    if (input->read_error)
        error_set(error, "%s", strerror(input->read_error));
    else if (encoding)
        error_set(error, "it is %s; pipe it through %s", encoding->name, encoding->command);
    else if (has_carriage_returns_only(input))
        error_set(error, "its lines end in carriage returns; pipe it through tr '\\r' '\\n'");
    else if (!input_peek(input, 1).left)
        error_set(error, "it is empty");
    else
        error_set(error, "not a perf.data, a trace stream, perf script text or folded stacks, "
                         "nor a pprof profile; trace-formats(7) describes them");
    return NULL;
}

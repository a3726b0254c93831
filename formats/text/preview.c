#include "formats/text/preview.h"

#include <ctype.h>

#include "formats/text/lines.h"
#include "formats/text/script_syntax.h"

enum { PREVIEW_SIZE = 1 << 18 };

// A whole header of perf script, or a stack with callers and one weight. No title looks so.
static bool is_unmistakable(struct span line) {
    struct script_header header;
    if (script_parse_header(line, &header))
        return header.has_tid && header.event.size && script_header_is_credible(line, &header);
    uint64_t number;
    return isalpha((unsigned char)*line.at) &&
           span_to_decimal(span_cut_last_word(&line), &number) && span_find(line, ";") &&
           !span_to_decimal(span_cut_last_word(&line), &number);
}

// PREVIEW_LINES lines of content, so that the verdict is the same however the bytes arrive. A
// silent pipe is waited for only while the lines so far leave a doubt.
static size_t measure(struct input *input) {
    size_t size = 0, seen = 0, content = 0, sure = 0, unsure = 0;
    struct cursor bytes = input_peek(input, 1);
    while (content < PREVIEW_LINES && size < PREVIEW_SIZE) {
        const uint8_t *newline = memchr(bytes.at + seen, '\n', bytes.left - seen);
        if (newline) {
            struct span line = span_between((const char *)bytes.at + size, (const char *)newline);
            struct span text = span_trim(line);
            size = seen = (size_t)(newline + 1 - bytes.at);
            if (text.size <= 1 || span_starts_with(text, "# ") || span_find(text, "PERF_RECORD_"))
                continue;
            content++;
            if (!span_starts_with(line, "\t"))
                ++*(is_unmistakable(text) ? &sure : &unsure);
            continue;
        }
        seen = bytes.left;
        if (seen - size > MAX_LINE_SIZE)
            return size + MAX_LINE_SIZE + 1;
        if (sure > unsure && !input_awaits(input, seen + 1))
            return size;
        if ((bytes = input_peek(input, seen + 1)).left == seen)
            return seen;
    }
    return size;
}

void preview_take(struct input *input, struct input *preview) {
    input->preview_size = input->preview_size ?: measure(input);
    input_init_memory(preview, input->name, input_peek(input, input->preview_size).at,
                      input->preview_size);
}

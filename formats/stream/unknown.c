#include "formats/stream/unknown.h"

#include <stdio.h>

enum { MOST_PHRASES = 5, LONGEST_PHRASE = 80 };

void unknown_parts_deinit(struct unknown_parts *unknown) {
    interner_deinit(&unknown->phrases);
}

void unknown_parts_add(struct unknown_parts *unknown, const char *format, ...) {
    if (unknown->has_more)
        return;
    char phrase[LONGEST_PHRASE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase, sizeof phrase, format, arguments);
    va_end(arguments);
    unknown->has_more = interner_add(&unknown->phrases, phrase, strlen(phrase)) > MOST_PHRASES;
}

void unknown_parts_report(const struct unknown_parts *unknown,
                          const struct reader_context *context) {
    AUTO_ARRAY struct buffer list = {0};
    for (uint32_t i = 1; i < interner_limit(&unknown->phrases); i++)
        buffer_format(&list, "%s%s", i > 1 ? ", " : "",
                      i > MOST_PHRASES ? "and more"
                                       : (const char *)interner_bytes(&unknown->phrases, i));
    context->trace->lacks_input |= list.count > 0;
    if (list.count)
        listener_notice(
            &context->listener,
            "%s: dropping what this version does not know (%s); upgrade tracesym to keep it",
            context->input->name, buffer_text(&list));
}

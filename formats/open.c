#include "formats/open.h"

#include "formats/perf/reader.h"
#include "formats/stream/reader.h"

static const struct format *const formats[] = {
    &perf_format,
    &stream_format,
};

const struct format *format_of(struct source *source, struct error *error) {
    for (size_t i = 0; i < LENGTH(formats); i++)
        if (formats[i]->recognizes(source))
            return formats[i];
    if (source->read_error)
        error_set(error, "%s", strerror(source->read_error));
    else if (!source_peek(source, 1).left)
        error_set(error, "it is empty");
    else
        error_set(error, "not a perf.data or a trace stream");
    return NULL;
}

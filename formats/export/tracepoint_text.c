// A format ends with a C expression that the library interprets. It trusts that, so it runs in a
// child process. conda-forge has no libtraceevent, so it is loaded at run time and declared here.
#include "formats/export/tracepoint_text.h"

#include <dlfcn.h>

#include "libtrace/base/isolated.h"
#include "libtrace/base/text.h"

#define LIBRARY "libtraceevent.so.1"

// Offsets and sizes in a payload have 16 bits, so the library can reach this far by adding them.
enum { PADDED_SIZE = MAX_PAYLOAD_SIZE + (4 << 16), MOST_FAILURES = 3 };

struct library_text {
    char *bytes;
    unsigned capacity, size, position, state;
};

struct library_record {
    uint64_t unused[3];
    int stored_size, size;
    void *bytes;
    uint64_t rest[8];
};

struct library {
    void *(*tep_alloc)(void);
    void (*tep_set_long_size)(void *parser, int size);
    int (*tep_parse_event)(void *parser, const char *format, unsigned long size,
                           const char *system);
    void (*tep_print_event)(void *parser, struct library_text *out, struct library_record *record,
                            const char *format, ...);
    void (*trace_seq_init)(struct library_text *text);
    void (*trace_seq_reset)(struct library_text *text);
};

struct tracepoint_texts {
    const struct trace *trace;
    const struct sample *samples;
    const struct listener *listener;
    size_t next;
    struct library library;
    bool is_loaded;
    unsigned failures;
    ARRAY(bool) has_failed; // by layout
    struct isolated isolated;
    struct buffer text;

    // In the child.
    ARRAY(void *) parsers; // by layout, since two recordings may give one id to different events
    struct library_text printed;
    uint8_t *padded;
};

static const struct payload *payload_at(const struct tracepoint_texts *texts, size_t index) {
    const struct payload *payload = texts->samples[index].payload;
    return payload && trace_layout(texts->trace, payload->layout)->format ? payload : NULL;
}

static void *parser_for(struct tracepoint_texts *texts, layout_id id) {
    void **parser = array_at(&texts->parsers, id);
    if (!*parser) {
        const struct layout *layout = trace_layout(texts->trace, id);
        const char *format = trace_text(texts->trace, layout->format);
        *parser = allocated(texts->library.tep_alloc());
        texts->library.tep_set_long_size(*parser, (int)layout->long_size);
        texts->library.tep_parse_event(*parser, format, strlen(format), "recorded");
    }
    return *parser;
}

static void print(void *context, size_t index, struct buffer *out) {
    struct tracepoint_texts *texts = context;
    const struct payload *payload = payload_at(texts, index);
    if (!payload || *array_at(&texts->has_failed, payload->layout))
        return;
    if (!texts->padded) {
        texts->padded = allocate_zeroed(PADDED_SIZE, 1);
        texts->library.trace_seq_init(&texts->printed);
    }
    struct cursor raw = payload_of_tracepoint(texts->trace, payload);
    struct library_record record = {.size = (int)raw.left, .bytes = texts->padded};
    memcpy(texts->padded, payload->bytes + payload->size - raw.left, raw.left);
    texts->library.trace_seq_reset(&texts->printed);
    texts->library.tep_print_event(parser_for(texts, payload->layout), &texts->printed, &record,
                                   "%s", "INFO");
    buffer_add(out, texts->printed.bytes, texts->printed.size);
    memset(texts->padded, 0, raw.left);
}

static bool load(struct library *library) {
    void *handle = dlopen(LIBRARY, RTLD_NOW);
#define LOAD(name) (library->name = dlsym(handle, #name))
    return handle && LOAD(tep_alloc) && LOAD(tep_set_long_size) && LOAD(tep_parse_event) &&
           LOAD(tep_print_event) && LOAD(trace_seq_init) && LOAD(trace_seq_reset);
#undef LOAD
}

struct tracepoint_texts *tracepoint_texts_create(const struct trace *trace,
                                                 const struct sample *samples, size_t count,
                                                 const struct listener *listener) {
    struct tracepoint_texts *texts = NEW(struct tracepoint_texts);
    *texts = (struct tracepoint_texts){
        trace, samples, listener, .isolated = {.answer = print, .context = texts, .count = count}};
    size_t first = 0;
    while (first < count && !payload_at(texts, first))
        first++;
    texts->is_loaded = first < count && load(&texts->library);
    if (first < count && !texts->is_loaded)
        listener_notice(listener, "writing fields as NAME=VALUE; install " LIBRARY
                                  " to have them as perf prints them");
    return texts;
}

void tracepoint_texts_destroy(struct tracepoint_texts *texts) {
    isolated_deinit(&texts->isolated);
    array_deinit(&texts->has_failed);
    array_deinit(&texts->text);
    free(texts);
}

static void list_fields(struct tracepoint_texts *texts, const struct payload *payload) {
    const struct layout *layout = trace_layout(texts->trace, payload->layout);
    texts->text.count = 0;
    for (const struct field *field = layout->fields; field < layout->fields + layout->field_count;
         field++) {
        struct field_value value;
        if (field->flags & (FIELD_COMMON | FIELD_IN_PREFIX) ||
            !field_read(texts->trace, payload, field, &value))
            continue;
        buffer_format(&texts->text, "%s%s=", texts->text.count ? " " : "",
                      trace_text(texts->trace, field->name));
        field_add_text(&texts->text, value);
    }
}

void tracepoint_texts_add_next(struct tracepoint_texts *texts, struct buffer *out) {
    const struct payload *payload = payload_at(texts, texts->next++);
    bool is_asked = texts->is_loaded && texts->failures < MOST_FAILURES;
    bool is_printed = is_asked && isolated_next(&texts->isolated, &texts->text);
    texts->failures += is_asked && !is_printed;
    if (!payload)
        return;
    bool *has_failed = array_at(&texts->has_failed, payload->layout);
    if (is_asked && !is_printed) {
        *has_failed = true;
        listener_notice(
            texts->listener,
            "libtraceevent fails on the format of %s; writing its fields as NAME=VALUE",
            trace_text(texts->trace, trace_layout(texts->trace, payload->layout)->event));
    }
    if (!is_printed || *has_failed)
        list_fields(texts, payload);
    text_add_printable(out, buffer_text(&texts->text));
}

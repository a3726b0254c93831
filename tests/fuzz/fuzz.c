#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

#include "formats/diagnose/diagnosis_text.h"
#include "formats/json/json_samples.h"
#include "formats/open.h"
#include "formats/report/longest_writer.h"
#include "formats/stream/writer.h"
#include "formats/text/folded_writer.h"
#include "libtrace/base/file.h"
#include "libtrace/pipeline/pipeline.h"

const char *fuzz_file(const void *data, size_t size) {
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0)
        descriptor = memfd_create("input", 0);
    if (ftruncate(descriptor, 0) != 0 || lseek(descriptor, 0, SEEK_SET) != 0 ||
        !file_write(descriptor, data, size))
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}

struct results {
    char *text, *stream;
    size_t text_size, stream_size;
};

static struct results run_tools(const void *data, size_t size) {
    // A damaged recording must not send us to files other than the fixtures.
    const char *directory = "fixtures/recordings/bin";
    struct pipeline_options options = {
        .format_of = format_of,
        .depth = LOOKUP_LINES,
        .search = {.symbol_paths = {&directory, 1, 1}, .no_default_paths = true},
        .names_with_samples = true,
        .spans = SPANS_PASSED,
        .keeps_fields = true,
        .writes_stream = true};
    struct results results = {0};
    FILE *text = open_memstream(&results.text, &results.text_size);
    FILE *stream = open_memstream(&results.stream, &results.stream_size);
    struct trace *trace = trace_create();
    struct pool *pool = pool_create(1);
    struct error error;
    struct pipeline *pipeline = pipeline_create(trace, pool, &options, &error);
    if (!pipeline)
        abort();
    const char *path = fuzz_file(data, size);
    pipeline_start(pipeline, &path, 1);

    struct stream_writer *writer = stream_writer_create(
        trace, stream, pool, (struct stream_claims){.searched = true, .has_spans = true});
    struct json_samples *json = json_samples_create(trace, text);
    struct diagnosis diagnosis;
    diagnosis_init(&diagnosis, trace);
    struct longest longest = {.trace = trace, .most = 3};
    struct fold fold;
    fold_init(&fold, trace,
              (struct fold_options){.tid = true, .view = {.why = true, .lines = true}});
    for (struct sample sample; pipeline_next(pipeline, &sample);) {
        stream_writer_add(writer, &sample, pipeline_suspended(pipeline));
        json_samples_write(json, &sample);
        longest_add(&longest, &sample);
        if (!sample.event)
            continue;
        fold_add(&fold, &sample);
        diagnosis_add(&diagnosis, &sample);
    }
    stream_writer_finish(writer);
    event_id event = trace->events.count > 1 ? 1 : 0;
    fold_finish(&fold, event);
    folded_write(&fold, text);
    diagnosis_finish(&diagnosis, event);
    diagnosis_write_text(&diagnosis, (struct diagnosis_style){.all = true}, text);
    longest_finish(&longest);
    longest_write(&longest, (struct view_options){0}, REPORT_TEXT, text);

    longest_deinit(&longest);
    diagnosis_deinit(&diagnosis);
    fold_deinit(&fold);
    json_samples_destroy(json);
    pipeline_destroy(pipeline);
    pool_destroy(pool);
    trace_destroy(trace);
    fclose(text);
    fclose(stream);
    return results;
}

void fuzz_pipeline(const void *data, size_t size) {
    struct results direct = run_tools(data, size);
    struct results streamed = run_tools(direct.stream, direct.stream_size);
    if (direct.text_size != streamed.text_size ||
        memcmp(direct.text, streamed.text, direct.text_size) != 0) {
        fprintf(stderr, "directly:\n%s\nthrough a stream:\n%s\n", direct.text, streamed.text);
        abort();
    }
    free(direct.text);
    free(direct.stream);
    free(streamed.text);
    free(streamed.stream);
}

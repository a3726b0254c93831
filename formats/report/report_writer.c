#include "formats/report/report_writer.h"

#include <inttypes.h>

#include "formats/json/json.h"
#include "libtrace/base/text.h"

enum { DEEPEST_INDENT = 200, WIDEST_PLACE = 24 };

static const struct {
    const char *name, *title;
} kinds[] = {
    [BY_FUNCTION] = {"function", "Function"},
    [BY_MODULE] = {"module", "Module"},
    [BY_FILE] = {"file", "File"},
    [BY_LINE] = {"line", "Line"},
    [BY_THREAD] = {"thread", "Thread"},
    [BY_PROCESS] = {"process", "Process"},
    [BY_CPU] = {"cpu", "CPU"},
    [BY_LABEL] = {"label", "Label"},
};

static const char *text_of(const struct report *report, string_id text) {
    return trace_text(report->subjects.trace, text);
}

static const struct subject *subject_of(const struct report *report, const struct report_row *row) {
    return &report->subjects.list.items[row->subject];
}

static void write_line(struct buffer *line, FILE *out) {
    array_push(line, '\n');
    fwrite(line->items, 1, line->count, out);
    line->count = 0;
}

static void add_title(const struct report *report, struct buffer *line) {
    const struct report_options *options = report->options;
    buffer_format(line, "%" PRIu64 " samples", report->all.samples);
    if (report->event &&
        strcmp(trace_event_name(report->subjects.trace, report->event), "samples") != 0) {
        buffer_add_text(line, " of ");
        text_add_printable(line, trace_event_name(report->subjects.trace, report->event));
    }
    const char *pattern = report_pattern(options)->text;
    if (pattern) {
        buffer_format(line, "; %.2f%% are in '", report_percent(report, report->matched));
        text_add_printable(line, pattern);
        buffer_add_text(line, options->callers.text ? "', called from:" : "', which calls:");
    }
}

// What stands in the column before the name: a function's module, or a thread's host.
static void add_place(const struct report *report, const struct subject *subject,
                      struct buffer *line) {
    const char *place = text_of(report, subject->host);
    if (report->subjects.kind == BY_FUNCTION)
        place = text_base_name(text_of(report, subject->module));
    char shown[WIDEST_PLACE + 1];
    if (snprintf(shown, sizeof shown, "%s", place) > WIDEST_PLACE)
        memset(shown + WIDEST_PLACE - 3, '.', 3);
    text_add_printable(line, shown);
}

static int place_width(const struct report *report) {
    AUTO_ARRAY struct buffer place = {0};
    size_t width = 0;
    ARRAY_EACH(row, &report->rows) {
        place.count = 0;
        add_place(report, subject_of(report, row), &place);
        if (place.count > width && place.count <= WIDEST_PLACE)
            width = place.count;
    }
    return (int)(width && width < strlen("Module") ? strlen("Module") : width);
}

// Names come last, as they can be of any length.
static void write_text(const struct report *report, FILE *out) {
    AUTO_ARRAY struct buffer line = {0};
    AUTO_ARRAY struct buffer place = {0};
    enum subject_kind kind = report->subjects.kind;
    int width = place_width(report);
    const char *gap = width ? "  " : "", *place_title = kind == BY_FUNCTION ? "Module" : "Host";
    add_title(report, &line);
    buffer_format(&line, "\n\n   Self    Total   Samples  %-*s%s%s", width,
                  width ? place_title : "", gap, kinds[kind].title);
    write_line(&line, out);
    bool counts_total = report->options->tree || report->matched.samples;
    ARRAY_EACH(row, &report->rows) {
        const struct subject *subject = subject_of(report, row);
        place.count = 0;
        add_place(report, subject, &place);
        buffer_format(&line, "%6.2f%%  %6.2f%%  %8" PRIu64 "  %-*s%s%*s",
                      report_percent(report, row->self), report_percent(report, row->total),
                      (counts_total ? row->total : row->self).samples, width, buffer_text(&place),
                      place.count ? "  " : gap,
                      2 * (int)(row->depth < DEEPEST_INDENT ? row->depth : DEEPEST_INDENT), "");
        bool by_path = kind == BY_MODULE && subject->module;
        text_add_printable(&line, text_of(report, by_path ? subject->module : subject->name));
        write_line(&line, out);
    }
}

// A spreadsheet runs a cell that starts with =, +, - or @ as a formula, even after spaces, and a
// CSV reader takes a leading quote for the start of a quoted cell.
static void add_cell(struct buffer *line, const char *text) {
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@\"", first))
        buffer_format(line, "\\x%02x", (unsigned char)*text++);
    text_add_printable(line, text);
}

static void write_tsv(const struct report *report, FILE *out) {
    AUTO_ARRAY struct buffer line = {0};
    fputs(
        "self\ttotal\tself_period\ttotal_period\tself_percent\ttotal_percent\tdepth\tname\tmodule\thost\n",
        out);
    ARRAY_EACH(row, &report->rows) {
        const struct subject *subject = subject_of(report, row);
        buffer_format(&line, "%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%.2f\t%.2f\t%u",
                      row->self.samples, row->total.samples, row->self.period, row->total.period,
                      report_percent(report, row->self), report_percent(report, row->total),
                      row->depth);
        const string_id texts[] = {subject->name, subject->module, subject->host};
        for (size_t i = 0; i < LENGTH(texts); i++) {
            array_push(&line, '\t');
            add_cell(&line, text_of(report, texts[i]));
        }
        write_line(&line, out);
    }
}

static json_t *row_object(const struct report *report, const struct report_row *row) {
    const struct trace *trace = report->subjects.trace;
    const struct subject *subject = subject_of(report, row);
    json_t *object = allocated(json_object());
    json_put(object, "name", json_trace_text(trace, subject->name));
    json_put(object, "module", json_trace_text(trace, subject->module));
    json_put(object, "unknown", subject->unknown ? json_text(reason_slug(subject->unknown)) : NULL);
    json_put(object, "host", json_trace_text(trace, subject->host));
    json_put(object, "pid", json_if_recorded(subject->pid));
    json_put(object, "tid", json_if_recorded(subject->tid));
    json_put(object, "cpu", json_if_recorded(subject->cpu));
    json_put(object, "depth", report->options->tree ? json_count(row->depth) : NULL);
    json_put(object, "self", json_count(row->self.samples));
    json_put(object, "total", json_count(row->total.samples));
    json_put(object, "self_period", json_count(row->self.period));
    json_put(object, "total_period", json_count(row->total.period));
    json_put(object, "self_percent", json_percent(report_percent(report, row->self)));
    json_put(object, "total_percent", json_percent(report_percent(report, row->total)));
    return object;
}

static void write_json(const struct report *report, FILE *out) {
    json_t *object = allocated(json_object()), *rows = allocated(json_array());
    json_put(object, "event",
             report->event ? json_text(trace_event_name(report->subjects.trace, report->event))
                           : NULL);
    json_put(object, "samples", json_count(report->all.samples));
    json_put(object, "period", json_count(report->all.period));
    json_put(object, "by", json_text(kinds[report->subjects.kind].name));
    ARRAY_EACH(row, &report->rows)
        json_append(rows, row_object(report, row));
    json_put(object, "rows", rows);
    json_write(object, out);
}

void report_write(const struct report *report, enum report_format format, FILE *out) {
    static void (*const writers[])(const struct report *, FILE *) = {
        [REPORT_TEXT] = write_text, [REPORT_TSV] = write_tsv, [REPORT_JSON] = write_json};
    writers[format](report, out);
}

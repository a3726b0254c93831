#include "formats/diagnose/diagnosis_modules.h"

#include "libtrace/analyze/view.h"
#include "libtrace/base/text.h"
#include "libtrace/diagnose/figures.h"

enum { SHORTEST_BUILD_ID = 8 };

const char *const module_part_names[PART_COUNT] = {"code", "symbols", "lines", "unwind"};
const char *const trust_names[TRUST_COUNT] = {"", "build-id", "inode", "path", "user"};

static bool is_named(const struct trace *trace, const struct diagnosis_module *row,
                     const char *name, bool exactly) {
    const char *path = trace_text(trace, row->module->facts.path);
    if (!exactly)
        return strstr(path, name);
    AUTO_ARRAY struct buffer short_name = {0};
    view_add_module_name(trace, &short_name, row->id);
    return strcmp(name, path) == 0 || strcmp(name, buffer_text(&short_name)) == 0 ||
           (strlen(name) >= SHORTEST_BUILD_ID &&
            text_starts_with(trace_text(trace, module_build_id(row->module)), name));
}

bool diagnosis_keep_modules(struct diagnosis *diagnosis, const char *name) {
    bool exactly = false;
    ARRAY_EACH(row, &diagnosis->modules)
        exactly |= is_named(diagnosis->trace, row, name, true);
    size_t kept = 0;
    ARRAY_EACH(row, &diagnosis->modules)
        if (is_named(diagnosis->trace, row, name, exactly))
            diagnosis->modules.items[kept++] = *row;
    diagnosis->modules.count = kept;
    return kept;
}

// Writes the line, made printable, and empties it.
static void write_line(struct buffer *line, FILE *out) {
    AUTO_ARRAY struct buffer printable = {0};
    text_add_printable(&printable, buffer_text(line));
    fprintf(out, "%s\n", buffer_text(&printable));
    line->count = 0;
}

static void add_share_column(struct buffer *line, uint64_t part, uint64_t whole) {
    AUTO_ARRAY struct buffer share = {0};
    diagnosis_add_share(&share, part, whole);
    buffer_format(line, "%6s ", buffer_text(&share));
}

// A line for each file that gave something, except for the file `known`.
static void write_files(const struct trace *trace, const struct module *module, string_id known,
                        int indent, FILE *out) {
    AUTO_ARRAY struct buffer line = {0};
    unsigned told = 0;
    for (enum module_part first = 0; first < PART_COUNT; first++) {
        string_id file = module->part_file[first];
        if (!file || file == known || told >> first & 1)
            continue;
        buffer_format(&line, "%*s", indent, "");
        for (enum module_part part = first; part < PART_COUNT; part++) {
            if (module->part_file[part] != file)
                continue;
            buffer_format(&line, "%s%s", part == first ? "" : ", ", module_part_names[part]);
            told |= 1U << part;
        }
        buffer_format(&line, " from %s", trace_text(trace, file));
        write_line(&line, out);
    }
}

void diagnosis_write_modules(const struct diagnosis *diagnosis, FILE *out) {
    const struct trace *trace = diagnosis->trace;
    AUTO_ARRAY struct buffer line = {0};
    fputs("  LEAF  STACK  BUILD ID  SYMBOLS LINES UNWIND  MODULE\n", out);
    ARRAY_EACH(row, &diagnosis->modules) {
        const struct module *module = row->module;
        const string_id *files = module->part_file;
        add_share_column(&line, row->tally.leaf_samples, diagnosis->samples);
        add_share_column(&line, row->tally.samples, diagnosis->samples);
        buffer_format(&line, " %-8.8s  %-7s %-5s %-6s  ",
                      module_build_id(module) ? trace_text(trace, module_build_id(module)) : "-",
                      files[PART_SYMBOLS] ? "yes" : "no", files[PART_LINES] ? "yes" : "no",
                      files[PART_UNWIND] ? "yes" : "no");
        int indent = (int)line.count + 2;
        buffer_add_text(&line, trace_text(trace, module->facts.path));
        write_line(&line, out);
        write_files(trace, module, module->facts.path, indent, out);
    }
}

static void write_heading(const struct diagnosis *diagnosis, const struct diagnosis_module *row,
                          FILE *out) {
    const struct module *module = row->module;
    AUTO_ARRAY struct buffer line = {0};
    buffer_add_text(&line, trace_text(diagnosis->trace, module->facts.path));
    write_line(&line, out);
    buffer_add_text(&line, "  the leaf of ");
    diagnosis_add_share(&line, row->tally.leaf_samples, diagnosis->samples);
    buffer_add_text(&line, " of samples, and in the stack of ");
    diagnosis_add_share(&line, row->tally.samples, diagnosis->samples);
    write_line(&line, out);
    string_id trusted = module_trusted_build_id(module);
    if (module->facts.build_id)
        buffer_format(&line, "  build ID %s%s",
                      trace_text(diagnosis->trace, module->facts.build_id),
                      trusted ? "" : ", which may be another file's");
    else
        buffer_add_text(&line, "  no build ID was recorded");
    if (!trusted && module->found_build_id)
        buffer_format(&line, "; the file has %s",
                      trace_text(diagnosis->trace, module->found_build_id));
    if (module->trust)
        buffer_format(&line, "; matched by %s", trust_names[module->trust]);
    write_line(&line, out);
    write_files(diagnosis->trace, module, 0, 2, out);
}

void diagnosis_write_attempts(const struct diagnosis *diagnosis, FILE *out) {
    const struct trace *trace = diagnosis->trace;
    AUTO_ARRAY struct buffer line = {0};
    ARRAY_EACH(row, &diagnosis->modules) {
        fputs(row == diagnosis->modules.items ? "" : "\n", out);
        write_heading(diagnosis, row, out);
        fputs(row->module->attempts.count ? "\n" : "\n  No place was tried.\n", out);
        size_t number = 0;
        ARRAY_EACH(attempt, &row->module->attempts) {
            buffer_format(&line, "%3zu. %-16s %s", ++number, reason_slug(attempt->outcome),
                          trace_text(trace, attempt->place));
            if (attempt->detail)
                buffer_format(&line, " (%s)", trace_text(trace, attempt->detail));
            write_line(&line, out);
        }
    }
}

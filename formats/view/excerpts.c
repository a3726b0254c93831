#include "formats/view/excerpts.h"

enum { CONTEXT_LINES = 12, MOST_TEXT = 4 << 20, MOST_DOWNLOADS = 50 };

struct sampled_file {
    uint32_t number;
    uint64_t samples; // with any frame in it
    key_list lines;
};

typedef ARRAY(struct sampled_file) sampled_files;

static void weigh_files(const struct stack_table *stacks, const struct timeline *timeline,
                        sampled_files *files) {
    AUTO_FREE uint64_t *below = allocate_zeroed(stacks->nodes.count, sizeof *below);
    ARRAY_EACH(track, &timeline->tracks)
        ARRAY_EACH(row, &track->rows)
            below[((const uint32_t *)interner_bytes(&stacks->shapes, row->shape + 1))[1]] +=
                row->count;
    for (size_t i = stacks->nodes.count; --i;) {
        struct page_node node = stacks->nodes.items[i];
        uint32_t file = stack_table_frame(stacks, node.frame)->file;
        below[node.parent] += below[i];
        if (file)
            files->items[file - 1].samples += below[i];
    }
}

static int hottest_first(const void *left, const void *right) {
    const struct sampled_file *a = left, *b = right;
    return COMPARE(b->samples, a->samples) ?: COMPARE(a->number, b->number);
}

static int in_order(const void *left, const void *right) {
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

// An object of lines by their numbers.
static json_t *excerpt(const struct source_text *text, key_list *lines, size_t *size) {
    json_t *object = allocated(json_object());
    AUTO_ARRAY struct buffer line = {0};
    array_sort(lines, in_order);
    uint64_t next = 1;
    ARRAY_EACH(sampled, lines) {
        next = *sampled > next + CONTEXT_LINES ? *sampled - CONTEXT_LINES : next;
        for (; next <= (uint64_t)*sampled + CONTEXT_LINES && next <= text->line_starts.count;
             next++) {
            line.count = 0;
            source_text_add_line(text, (uint32_t)next, &line);
            AUTO_FREE char *key = allocate_format("%u", (uint32_t)next);
            json_put(object, key, json_text(buffer_text(&line)));
            *size += line.count + strlen(key);
        }
    }
    return object;
}

static void put_text(const struct stack_table *stacks, struct sampled_file *file, json_t *object,
                     struct source_search *search, size_t *size, struct page_outcome *outcome) {
    struct page_file place = stacks->files.items[file->number];
    const struct source_file *source =
        source_search_find(search, place.module, trace_text(stacks->trace, place.path));
    if (!source->found) {
        json_put(object, "problem",
                 json_text("was not found. --source-path or --source-map can say where it is"));
    } else if (*size > MOST_TEXT) {
        json_put(object, "problem", json_text("was left out, as hotter files had filled the page"));
        outcome->sources_left_out++;
    } else {
        json_put(object, "lines", excerpt(&source->text, &file->lines, size));
        json_put(object, "problem",
                 source->doubt ? json_text(source_doubt_text(source->doubt)) : NULL);
        outcome->sources++;
        outcome->doubted_sources += source->doubt != SOURCE_TRUSTED;
    }
}

void excerpts_write(const struct stack_table *stacks, const struct timeline *timeline,
                    const struct page_options *options, json_t *page,
                    struct page_outcome *outcome) {
    json_t *objects = allocated(json_array());
    AUTO_ARRAY sampled_files files = {0};
    ARRAY_EACH(file, &stacks->files) {
        array_push(&files, (struct sampled_file){.number = (uint32_t)files.count});
        json_append(objects,
                    json_pack("{s:o,s:s*}", "path",
                              json_text(trace_text(stacks->trace, file->path)), "problem",
                              options->no_sources ? "was left out by --no-sources" : NULL));
    }
    for (uint32_t number = 1; number < interner_limit(&stacks->frames); number++) {
        const struct page_frame *frame = stack_table_frame(stacks, number);
        if (frame->file && frame->line)
            array_push(&array_at(&files, frame->file - 1)->lines, frame->line);
    }
    if (files.count)
        weigh_files(stacks, timeline, &files);
    array_sort(&files, hottest_first);
    struct source_options sources = options->sources;
    struct source_search search;
    source_search_init(&search, stacks->trace, pipeline_finder(options->pipeline), &sources);
    size_t size = 0;
    ARRAY_EACH(file, &files) {
        sources.is_local = file - files.items >= MOST_DOWNLOADS;
        if (file->lines.count && !options->no_sources)
            put_text(stacks, file, json_array_get(objects, file->number), &search, &size, outcome);
        array_deinit(&file->lines);
    }
    source_search_deinit(&search);
    json_put(page, "files", objects);
}

#include "libtrace/analyze/file_tails.h"

#include "libtrace/base/text.h"

// Past this a tail is the whole path, which keeps the work linear.
enum { LONGEST_TAIL = 256 };

const char *file_tail_longer(const char *path, const char *tail) {
    if (tail == path)
        return NULL;
    const char *slash = memrchr(path, '/', (size_t)(tail - 1 - path));
    return slash && strnlen(slash, LONGEST_TAIL) < LONGEST_TAIL ? slash + 1 : path;
}

const char *file_tail_shortest(const char *path) {
    const char *base = text_base_name(path);
    return strcmp(base, "__init__.py") == 0 ? file_tail_longer(path, base) ?: base : base;
}

static void add_file(struct file_tails *tails, const char *path, struct tail_use use) {
    for (const char *tail = file_tail_shortest(path); tail; tail = file_tail_longer(path, tail)) {
        struct tail_use *last =
            array_at(&tails->uses, interner_add(&tails->tails, tail, strlen(tail)));
        use.is_shared =
            last->is_shared || (last->recording == use.recording && last->file != use.file);
        *last = use;
    }
}

void file_tails_init(struct file_tails *tails, const struct trace *trace) {
    *tails = (struct file_tails){0};
    AUTO_ARRAY ARRAY(recording_id) location_seen = {0}, file_seen = {0};
    ARRAY_EACH(use, &trace->stack_uses) {
        struct stack stack = trace_stack(trace, use->stack);
        for (size_t depth = 0; depth < stack.depth; depth++) {
            recording_id *seen = array_at(&location_seen, stack.locations[depth]);
            struct frames frames = *seen == use->recording
                                       ? (struct frames){0}
                                       : trace_location_frames(trace, stack.locations[depth]);
            *seen = use->recording;
            for (const struct frame *frame = frames.items; frames.count--; frame++) {
                if (frame->kind != FRAME_PYTHON ||
                    *array_at(&file_seen, frame->file) == use->recording)
                    continue;
                file_seen.items[frame->file] = use->recording;
                add_file(tails, trace_text(trace, frame->file),
                         (struct tail_use){use->recording, frame->file, false});
            }
        }
    }
}

void file_tails_deinit(struct file_tails *tails) {
    interner_deinit(&tails->tails);
    array_deinit(&tails->uses);
}

const char *file_tail(const struct file_tails *tails, const char *path) {
    const char *tail = file_tail_shortest(path);
    for (; tail != path; tail = file_tail_longer(path, tail)) {
        uint32_t number = interner_find(&tails->tails, tail, strlen(tail));
        if (!number || !tails->uses.items[number].is_shared)
            break;
    }
    return tail;
}

#include "libtrace/jit/jit_dump.h"
#include "tests/fuzz/fuzz.h"

static void check_inside(struct cursor part, const uint8_t *data, size_t size) {
    if (part.left && (part.at < data || part.left > (size_t)(data + size - part.at)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct jit_dump dump = {0};
    struct error error;
    jit_dump_parse(cursor_over(data, size), &dump, &error);
    for (uint32_t number = 1; number <= dump.bodies.count; number++) {
        const struct jit_dump_body *body = jit_dump_body(&dump, number);
        check_inside(body->name, data, size);
        check_inside(body->code, data, size);
        const struct jit_dump_line *line = jit_dump_line_at(&dump, number, body->extent.end - 1);
        if (line)
            check_inside(line->file, data, size);
        if (jit_dump_count_at(&dump, body->time) < number ||
            jit_ranges_last(&dump.extents, body->extent.start, number) != number)
            abort();
    }
    jit_dump_deinit(&dump);
    return 0;
}

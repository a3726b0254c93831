// What takes several runs on one symbolizer. The module is a copy of this program.
#include "libtrace/symbolize/symbolizer.h"

#include <sys/auxv.h>

#include "libtrace/base/file.h"
#include "tests/lib/unit.h"

struct fixture {
    char path[sizeof "/tmp/symbolizer-test-XXXXXX"];
    int descriptor;
    size_t size;
    struct trace *trace;
    struct search_options options;
    struct finder *finder;
    struct pool *pool;
    struct symbolizer *symbolizer;
    module_id module;
    uint64_t offset, address; // of set_up
};

static int set_up(void **state);

static void locate(struct fixture *fixture, const struct elf_file *file) {
    fixture->address = (uintptr_t)set_up - getauxval(AT_ENTRY) + file->header.e_entry;
    fixture->offset = (uint64_t)(elf_file_bytes_at(file, fixture->address).at - file->bytes.at);
}

static int set_up(void **state) {
    struct fixture *fixture = *state = NEW(struct fixture);
    struct error error;
    enum reason outcome;
    struct elf_file *self = elf_file_open("/proc/self/exe", &outcome, &error);
    *fixture = (struct fixture){.path = "/tmp/symbolizer-test-XXXXXX", .size = self->bytes.left};
    fixture->descriptor = mkstemp(fixture->path);
    assert_true(file_write(fixture->descriptor, self->bytes.at, fixture->size));
    locate(fixture, self);
    struct trace *trace = fixture->trace = trace_create();
    struct module_facts facts = {.path = trace_add_text(trace, fixture->path)};
    facts.build_id = trace_add_text(trace, self->build_id);
    elf_file_close(self);
    fixture->module = trace_add_module(trace, facts);
    fixture->finder = finder_create(trace, &fixture->options, &error);
    fixture->pool = pool_create(4);
    fixture->symbolizer = symbolizer_create(trace, fixture->finder, fixture->pool, LOOKUP_LINES);
    return 0;
}

static int tear_down(void **state) {
    struct fixture *fixture = *state;
    symbolizer_destroy(fixture->symbolizer);
    pool_destroy(fixture->pool);
    finder_destroy(fixture->finder);
    trace_destroy(fixture->trace);
    close(fixture->descriptor);
    unlink(fixture->path);
    free(fixture);
    return 0;
}

static struct finding look_up(struct fixture *fixture, uint64_t into) {
    struct location_facts facts = {.offset = fixture->offset + into, .module = fixture->module};
    location_id location = trace_add_location(fixture->trace, facts);
    symbolizer_run(fixture->symbolizer, &location, 1);
    return trace_location(fixture->trace, location)->finding;
}

static void later_runs_name_new_locations(void **state) {
    struct fixture *fixture = *state;
    for (uint64_t into = 0; into < 32; into++) {
        struct frames frames = trace_frames(fixture->trace, look_up(fixture, into).frames);
        assert_true(frames.count > 0);
        assert_string_equal(trace_text(fixture->trace, frames.items[frames.count - 1].function),
                            "set_up");
    }
}

static void the_unwinder_gets_a_function_with_its_extent(void **state) {
    struct fixture *fixture = *state;
    struct symbol symbol;
    assert_true(
        symbolizer_symbol_at(fixture->symbolizer, fixture->module, fixture->address + 9, &symbol));
    assert_string_equal(symbol.name, "set_up");
    assert_int_equal(symbol.start, fixture->address);
    assert_true(symbol.size > 9);
    assert_false(symbolizer_symbol_at(fixture->symbolizer, fixture->module, 1, &symbol));
}

static void a_file_that_shrinks_between_runs_is_damaged(void **state) {
    struct fixture *fixture = *state;
    assert_int_not_equal(look_up(fixture, 0).frames, 0);
    assert_int_equal(ftruncate(fixture->descriptor, (off_t)fixture->size - 1), 0);
    assert_int_equal(look_up(fixture, 1).no_name, REASON_FILE_DAMAGED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(later_runs_name_new_locations, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_unwinder_gets_a_function_with_its_extent, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_file_that_shrinks_between_runs_is_damaged, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

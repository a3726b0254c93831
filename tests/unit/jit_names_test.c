#include "tests/lib/unit.h"

#include <ftw.h>
#include <libgen.h>
#include <stdio.h>

#include "libtrace/jit/jit.h"
#include "libtrace/model/jit_frame.h"

// A trace whose only symbol path is the working directory, which starts empty.
struct scene {
    char directory[32];
    const char *symbol_path;
    struct search_options options;
    struct trace *trace;
    struct jit_names *names;
    recording_id recording;
};

static int set_up(void **state) {
    struct scene *scene = *state = NEW(struct scene);
    *scene = (struct scene){"/tmp/jit-names-XXXXXX", ".", .trace = trace_create()};
    scene->options = (struct search_options){{&scene->symbol_path, 1, 1}, .no_default_paths = true};
    scene->names = jit_names_create(scene->trace, &scene->options, NULL, NULL);
    scene->recording = trace_add_recording(scene->trace);
    return !mkdtemp(scene->directory) || chdir(scene->directory) != 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int tear_down(void **state) {
    struct scene *scene = *state;
    jit_names_destroy(scene->names);
    trace_destroy(scene->trace);
    int result = nftw(scene->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(scene);
    return result;
}

static void append(const char *path, const char *text) {
    FILE *file = fopen(path, "a");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void add_region(struct scene *scene, module_id module, uint64_t start) {
    array_push(&trace_module(scene->trace, module)->process->regions,
               (struct address_range){start, start + 0x1000});
}

static module_id add_process(struct scene *scene, struct jit_process process, uint64_t region) {
    module_id module = trace_add_module(
        scene->trace, (struct module_facts){.kind = MODULE_JIT,
                                            .recording = scene->recording,
                                            .serial = (uint32_t)scene->trace->modules.count});
    *trace_module(scene->trace, module)->process = process;
    if (region)
        add_region(scene, module, region);
    return module;
}

// The function, or else the reason.
static const char *name_at(struct scene *scene, struct location_facts facts) {
    location_id location = trace_add_location(scene->trace, facts);
    jit_names_run(scene->names, &location, 1);
    struct finding finding = trace_location(scene->trace, location)->finding;
    if (!finding.frames)
        return reason_slug(finding.no_name);
    return trace_text(scene->trace, trace_frames(scene->trace, finding.frames).items[0].function);
}

#define assert_name(in, address, expected)                                                         \
    assert_string_equal(                                                                           \
        name_at(*state, (struct location_facts){.offset = (address), .module = (in)}), expected)

TEST(a_return_address_belongs_to_the_code_before_it) {
    module_id process = add_process(*state, (struct jit_process){.pid = 7}, 0x1000);
    append("perf-7.map", "1000 10 caller\n1010 10 next\n");
    struct location_facts facts = {.offset = 0x1010, .module = process, .flags = LOCATION_RETURN};
    assert_string_equal(name_at(*state, facts), "caller");
    assert_name(process, 0x1010, "next");
}

TEST(a_refresh_finds_what_a_running_process_has_added) {
    struct scene *scene = *state;
    module_id process = add_process(scene, (struct jit_process){.pid = 7}, 0x1000);
    assert_name(process, 0x1000, "anonymous-code");
    assert_false(jit_names_refresh(scene->names));
    append("perf-7.map", "1000 10 first\n1010 10 sec");
    assert_true(jit_names_refresh(scene->names));
    assert_name(process, 0x1000, "first");
    assert_name(process, 0x1010, "jit-map-gap");
    append("perf-7.map", "ond\n");
    assert_true(jit_names_refresh(scene->names));
    assert_name(process, 0x1010, "second");
    assert_false(jit_names_refresh(scene->names));
}

TEST(a_map_is_taken_once_the_process_maps_what_it_lists) {
    module_id process = add_process(*state, (struct jit_process){.pid = 7}, 0x1000);
    append("perf-7.map", "8000 10 late\n");
    assert_name(process, 0x1000, "jit-map-stale");
    add_region(*state, process, 0x8000);
    assert_name(process, 0x8000, "late");
    assert_name(process, 0x1000, "jit-map-gap");
}

TEST(each_place_that_was_tried_is_an_attempt) {
    struct scene *scene = *state;
    const char *paths[] = {"empty", "stale", ".", "unreached"};
    scene->options.symbol_paths = (struct text_list){paths, LENGTH(paths), LENGTH(paths)};
    assert_int_equal(mkdir("stale", 0700), 0);
    append("stale/perf-7.map", "8000 10 other\n");
    append("perf-7.map", "1000 10 own\n");
    module_id process = add_process(scene, (struct jit_process){.pid = 7}, 0x1000);
    assert_name(process, 0x1000, "own");
    const struct module *module = trace_module(scene->trace, process);
    assert_int_equal(module->attempts.count, 3);
    assert_string_equal(trace_text(scene->trace, module->attempts.items[0].place),
                        "empty/perf-7.map");
    assert_int_equal(module->attempts.items[0].outcome, REASON_ABSENT);
    assert_int_equal(module->attempts.items[1].outcome, REASON_OTHER_PROCESS);
    assert_int_equal(module->attempts.items[2].outcome, REASON_FOUND);
    assert_string_equal(trace_text(scene->trace, module->part_file[PART_SYMBOLS]), "./perf-7.map");
}

TEST(the_unwinder_learns_of_inherited_trampolines) {
    struct scene *scene = *state;
    module_id parent = add_process(scene, (struct jit_process){.pid = 7}, 0x1000);
    module_id child = add_process(scene, (struct jit_process){.pid = 8, .parent = parent}, 0);
    append("perf-7.map", "1000 b py::main:app.py\n1010 10 stub\n");
    struct jit_body body;
    struct cursor other = jit_names_text_at(scene->names, child, 0x1010, &body);
    assert_true(other.left && !jit_text_is_python(other));
    assert_int_equal(jit_names_text_at(scene->names, child, 0x100b, &body).left, 0);
    assert_true(jit_text_is_python(jit_names_text_at(scene->names, child, 0x1006, &body)));
    assert_int_equal(body.extent.start, 0x1000);
    assert_int_equal(body.extent.end, 0x100b);
}

TEST(a_process_that_is_its_own_ancestor_does_not_hang) {
    struct scene *scene = *state;
    module_id process = add_process(scene, (struct jit_process){.pid = 7}, 0x1000);
    trace_module(scene->trace, process)->process->parent = process;
    assert_name(process, 0x8000, "anonymous-code");
}

TEST(the_files_of_a_child_include_its_parents) {
    struct scene *scene = *state;
    module_id parent = add_process(scene, (struct jit_process){.pid = 7}, 0x1000);
    module_id child = add_process(scene, (struct jit_process){.pid = 8, .parent = parent}, 0);
    append("perf-7.map", "1000 10 f\n");
    struct jit_needed_files needed = {0};
    jit_names_needed_files(scene->names, child, &needed);
    assert_int_equal(needed.count, 2);
    assert_string_equal(needed.items[0].target, "/tmp/perf-8.map");
    assert_null(needed.items[0].found);
    assert_string_equal(needed.items[1].target, "/tmp/perf-7.map");
    assert_string_equal(needed.items[1].found->path, "./perf-7.map");
    jit_needed_files_deinit(&needed);
}

static module_id add_bundled_process(struct scene *scene, uint64_t start_time, const char *map) {
    scene->recording = trace_add_recording(scene->trace);
    module_id process =
        add_process(scene, (struct jit_process){.pid = 7, .start_time = start_time}, 0x1000);
    AUTO_FREE char *path = jit_bundle_path(scene->trace, process, JIT_PERF_MAP);
    AUTO_FREE char *copy = allocate_format("%s", path);
    assert_int_equal(mkdir(dirname(copy), 0700), 0);
    append(path, map);
    return process;
}

TEST(processes_that_share_a_pid_and_addresses_do_not_mix_in_a_bundle) {
    assert_int_equal(mkdir("jit", 0700), 0);
    append("perf-7.map", "1000 10 loose\n");
    module_id first = add_bundled_process(*state, 100, "1000 10 first\n");
    module_id second = add_bundled_process(*state, 200, "1000 10 second\n");
    assert_name(first, 0x1000, "first");
    assert_name(second, 0x1000, "second");
}

TEST(a_body_from_a_jitdump_has_its_extent_and_code) {
    struct scene *scene = *state;
    const uint32_t header[10] = {0x4a695444, 1, 40};
    const uint64_t load[] = {64ULL << 32, 1, 7, 0x1010, 0x1010, 6, 0};
    FILE *file = fopen("jit-7.dump", "w");
    fwrite(header, 1, sizeof header, file);
    fwrite(load, 1, sizeof load, file);
    fwrite("f\0loop!", 1, 8, file);
    fclose(file);
    struct jit_process facts = {.pid = 7, .jitdump = trace_add_text(scene->trace, "/a/jit-7.dump")};
    module_id process = add_process(scene, facts, 0x1000);
    struct location_facts inside = {.offset = 0x1012, .module = process};
    struct jit_body body;
    assert_true(jit_names_body(scene->names, trace_add_location(scene->trace, inside), &body));
    assert_int_equal(body.extent.start, 0x1010);
    assert_int_equal(body.code.left, 6);
    assert_string_equal((const char *)body.code.at, "loop!");
    inside.offset = 0x1016;
    assert_false(jit_names_body(scene->names, trace_add_location(scene->trace, inside), &body));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_return_address_belongs_to_the_code_before_it, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_refresh_finds_what_a_running_process_has_added, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_map_is_taken_once_the_process_maps_what_it_lists, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(each_place_that_was_tried_is_an_attempt, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_unwinder_learns_of_inherited_trampolines, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_process_that_is_its_own_ancestor_does_not_hang, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_files_of_a_child_include_its_parents, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            processes_that_share_a_pid_and_addresses_do_not_mix_in_a_bundle, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_body_from_a_jitdump_has_its_extent_and_code, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

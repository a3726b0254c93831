// What the finder does with facts that perf cannot be made to record here.
#include "libtrace/locate/finder.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "libtrace/locate/build_id.h"
#include "libtrace/locate/root.h"
#include "tests/lib/unit.h"

#define ID "00112233445566778899aabbccddeeff01234567"
#define BUILD "echo 'int f(void) { return 1; }' | gcc -g -fPIC -nostdlib -x c - "

static char *directory;
static struct trace *trace;
static struct finder *finder;
static struct search_options options;
static struct module *module;
static module_id last;
static struct utsname here;

static void shell(const char *command) {
    assert_int_equal(system(command), 0);
}

static int set_up(void **state __attribute__((unused))) {
    directory = allocate_format("%s/finder-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    trace = trace_create();
    options = (struct search_options){0};
    return !mkdtemp(directory) || chdir(directory) || setenv("HOME", directory, true) ||
           unsetenv("XDG_CACHE_HOME") || unsetenv("DEBUGINFOD_CACHE_PATH") || uname(&here) < 0;
}

static int tear_down(void **state __attribute__((unused))) {
    finder_destroy(finder);
    finder = NULL;
    trace_destroy(trace);
    array_deinit(&options.symbol_paths);
    array_deinit(&options.servers);
    AUTO_FREE char *removal = allocate_format("rm -r '%s'", directory);
    free(directory);
    return chdir("/") || system(removal);
}

static string_id text(const char *bytes) {
    return trace_add_text(trace, bytes);
}

static string_id in_directory(const char *name) {
    AUTO_FREE char *path = allocate_format("%s/%s", directory, name);
    return text(path);
}

static const struct binary *find(struct module_facts facts) {
    struct error error;
    if (!finder)
        finder = finder_create(trace, &options, &error);
    last = trace_add_module(trace, facts);
    module = trace_module(trace, last);
    return finder_find(finder, last);
}

static const struct binary *find_file(const char *name, const char *id) {
    return find((struct module_facts){.path = in_directory(name), .build_id = text(id)});
}

static const char *file_of(enum module_part part) {
    return trace_text(trace, module->part_file[part]);
}

TEST(a_build_id_matches_as_perf_padded_or_cut_it) {
    shell("mkdir heap; " BUILD "-shared -Wl,--build-id=0x0123456789abcdef -o heap/short;" BUILD
          "-shared -Wl,--build-id=0x" ID "89abcdef -o heap/long");
    array_push(&options.symbol_paths, "heap");
    assert_non_null(find_file("a", "0123456789abcdef000000000000000000000000")->code);
    assert_string_equal(file_of(PART_CODE), "heap/short");
    assert_non_null(find_file("b", ID)->code);
    assert_string_equal(file_of(PART_CODE), "heap/long");
    assert_null(find_file("c", "0123456789abcdef000000000000000000000001")->code);
    assert_null(find_file("d", "0011223344556677")->code);
}

TEST(text_that_is_no_build_id_never_becomes_a_path) {
    assert_int_equal(build_id_spellings("../../etc/passwd").count, 0);
    assert_int_equal(build_id_spellings("a").count, 0);
    assert_int_equal(build_id_spellings(ID ID ID ID).count, 0);
    assert_string_equal(build_id_spellings(ID).items[0].hex, ID);
}

TEST(a_path_stays_inside_its_root) {
    shell("mkdir -p root/a; touch root/file file; ln -s /a root/absolute; ln -s ../../.. root/a/up;"
          "ln -s loop root/loop");
    const char *const paths[] = {"/../file", "/absolute/../file", "/absolute/up/file", "//./file"};
    for (size_t i = 0; i < LENGTH(paths); i++) {
        AUTO_FREE char *resolved = root_resolve("root", paths[i]);
        assert_string_equal(resolved, "root/file");
    }
    assert_null(root_resolve("root", "/loop"));
}

TEST(each_part_is_credited_to_its_file_and_attempts_are_in_order) {
    shell(BUILD "-shared -Wl,--build-id=0x" ID " -o lib; mkdir heap;"
                "objcopy --only-keep-debug lib heap/debug; strip lib");
    array_push(&options.symbol_paths, "heap");
    find_file("lib", ID);
    assert_int_equal(module->part_file[PART_CODE], in_directory("lib"));
    assert_int_equal(module->part_file[PART_UNWIND], in_directory("lib"));
    assert_string_equal(file_of(PART_SYMBOLS), "heap/debug");
    assert_string_equal(file_of(PART_LINES), "heap/debug");
    assert_int_equal(module->trust, TRUST_BUILD_ID);
    assert_int_equal(module->attempts.count, 2);
    assert_int_equal(module->attempts.items[0].place, text("heap/debug"));
    assert_int_equal(module->attempts.items[1].place, in_directory("lib"));
}

TEST(copies_of_a_build_share_a_binary_even_if_one_turns_up_later) {
    shell(BUILD "-shared -Wl,--build-id=0x" ID " -o b; cp b c");
    assert_int_equal(find_file("a", ID)->missing, REASON_FILE_MISSING);
    const struct binary *binary = find_file("b", ID);
    assert_non_null(binary->code);
    assert_ptr_equal(find_file("c", ID), binary);
    assert_ptr_equal(find_file("a", ID), binary);
}

static struct module_facts facts_by_inode(void) {
    shell(BUILD "-shared -Wl,--build-id=0x" ID " -o lib");
    struct stat status;
    assert_int_equal(stat("lib", &status), 0);
    return (struct module_facts){
        .path = in_directory("lib"), .inode = status.st_ino, .host = text(here.nodename)};
}

TEST(an_inode_number_alone_counts_only_on_the_recorded_host) {
    struct module_facts facts = facts_by_inode();
    assert_non_null(find(facts)->code);
    assert_int_equal(module->trust, TRUST_INODE);
    assert_int_equal(module->found_build_id, text(ID));
    facts.host = text("another host");
    assert_int_equal(find(facts)->missing, REASON_FILE_CHANGED);
}

TEST(a_reused_inode_number_is_told_by_its_generation) {
    struct module_facts facts = facts_by_inode();
    AUTO_CLOSE int descriptor = open("lib", O_RDONLY);
    if (ioctl(descriptor, FS_IOC_GETVERSION, &facts.inode_generation) != 0)
        skip();
    assert_non_null(find(facts)->code);
    facts.inode_generation++;
    assert_int_equal(find(facts)->missing, REASON_FILE_CHANGED);
}

TEST(a_file_written_after_its_mapping_is_another) {
    struct module_facts facts = facts_by_inode();
    facts.recording = trace_add_recording(trace);
    trace_recording(trace, facts.recording)->wall_clock_offset = 1000;
    trace_module(trace, trace_add_module(trace, facts))->mapping_time = 1;
    assert_int_equal(find(facts)->missing, REASON_FILE_CHANGED);
    facts.serial++;
    trace_module(trace, trace_add_module(trace, facts))->mapping_time = INT64_MAX;
    assert_non_null(find(facts)->code);
}

TEST(a_deleted_file_is_not_its_successor) {
    struct module_facts facts = facts_by_inode();
    facts.path = in_directory("lib (deleted)");
    facts.inode = 0;
    options.sysroot = "/";
    assert_int_equal(find(facts)->missing, REASON_FILE_CHANGED);
    assert_non_null(find_file("lib (deleted)", ID)->code);
}

TEST(a_kernel_module_is_found_however_it_is_compressed) {
    shell(BUILD "-r -Wl,--build-id=0x" ID " -o m; xz <m >a.ko.xz; zstd <m >b.ko.zst;"
                "gzip <m >c.ko.gz; head -c 200 a.ko.xz >cut.ko.xz");
    struct module_facts facts = {.kind = MODULE_KERNEL_MODULE, .build_id = text(ID)};
    const char *const recorded[] = {"a.ko.xz", "b.ko", "c.ko.xz"};
    for (size_t i = 0; i < LENGTH(recorded); i++) {
        facts.path = in_directory(recorded[i]);
        assert_non_null(find(facts)->debug);
    }
    facts.path = in_directory("cut.ko.xz");
    assert_int_equal(find(facts)->missing, REASON_KERNEL_SYMBOLS_MISSING);
}

TEST(a_compressed_kernel_module_is_found_in_a_heap) {
    shell("mkdir heap; " BUILD "-r -Wl,--build-id=0x" ID " -o m; zstd <m >heap/any.ko.zst");
    array_push(&options.symbol_paths, "heap");
    find((struct module_facts){
        .kind = MODULE_KERNEL_MODULE, .path = text("[m]"), .build_id = text(ID)});
    assert_string_equal(file_of(PART_SYMBOLS), "heap/any.ko.zst");
}

TEST(the_running_kernel_serves_only_its_own_recordings) {
    for (enum module_kind kind = MODULE_VDSO; kind <= MODULE_KERNEL; kind++) {
        struct module_facts facts = {.kind = kind,
                                     .path = text("[vdso]"),
                                     .host = text(here.nodename),
                                     .kernel_release = text(here.release)};
        find(facts);
        assert_int_not_equal(module->attempts.items[0].outcome, REASON_OTHER_BUILD);
        facts.kernel_release = text("0.1");
        assert_true(find(facts)->missing);
        facts.kernel_release = text(here.release);
        facts.build_id = text(ID);
        assert_true(find(facts)->missing);
    }
}

TEST(a_kernel_without_an_anchor_needs_the_listing_of_its_own_boot) {
    struct module_facts facts = {.kind = MODULE_KERNEL,
                                 .host = text(here.nodename),
                                 .kernel_release = text(here.release),
                                 .recording = trace_add_recording(trace)};
    shell("touch -d 2001-01-01 perf.data");
    trace_recording(trace, facts.recording)->input_path = text("perf.data");
    assert_null(find(facts)->kallsyms);
    shell("grep -q '^0* T _stext$' /proc/kallsyms && touch hidden; true");
    assert_int_equal(module->attempts.items[0].outcome,
                     access("hidden", F_OK) == 0 ? REASON_ADDRESSES_HIDDEN : REASON_OTHER_FILE);
    facts.anchor = text("_text");
    find(facts);
    assert_int_not_equal(module->attempts.items[0].outcome, REASON_OTHER_FILE);
}

// The library reads file: URLs as it does a server.
static void serve(const char *name) {
    AUTO_FREE char *url = allocate_format("file://%s/%s", directory, name);
    array_push(&options.servers, trace_text(trace, text(url)));
}

TEST(a_kernel_with_a_listing_is_not_worth_a_download) {
    shell("mkdir -p s/buildid/" ID "; echo 'ffff0000 T _text' >listing;" BUILD
          "-shared -Wl,--build-id=0x" ID " -o s/buildid/" ID "/debuginfo");
    serve("s");
    options.kallsyms = "listing";
    find((struct module_facts){.kind = MODULE_KERNEL, .build_id = text(ID)});
    assert_false(finder_fetch(finder, &last, 1, NEED_SYMBOLS | NEED_LINES));
    options.kallsyms = NULL;
    find((struct module_facts){.kind = MODULE_KERNEL, .build_id = text(ID), .serial = 1});
    assert_true(finder_fetch(finder, &last, 1, NEED_SYMBOLS));
}

TEST(code_and_source_are_fetched_when_they_are_needed) {
    shell("mkdir -p s/buildid/" ID "/source; (cd s/buildid/" ID "; echo text >source/f.c;" BUILD
          "-shared -Wl,--build-id=0x" ID " -o executable;"
          "objcopy --only-keep-debug executable debuginfo)");
    serve("s");
    find_file("gone", ID);
    assert_true(finder_fetch(finder, &last, 1, NEED_LINES));
    assert_null(finder_find(finder, last)->code);
    assert_true(finder_fetch(finder, &last, 1, NEED_CODE));
    assert_non_null(finder_find(finder, last)->code);
    AUTO_FREE char *compare =
        allocate_format("echo text | cmp - '%s'", finder_fetch_source(finder, last, "/f.c"));
    shell(compare);
    assert_null(finder_fetch_source(finder, last, "/g.c"));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_build_id_matches_as_perf_padded_or_cut_it),
        CASE(text_that_is_no_build_id_never_becomes_a_path),
        CASE(a_path_stays_inside_its_root),
        CASE(each_part_is_credited_to_its_file_and_attempts_are_in_order),
        CASE(copies_of_a_build_share_a_binary_even_if_one_turns_up_later),
        CASE(an_inode_number_alone_counts_only_on_the_recorded_host),
        CASE(a_reused_inode_number_is_told_by_its_generation),
        CASE(a_file_written_after_its_mapping_is_another),
        CASE(a_deleted_file_is_not_its_successor),
        CASE(a_kernel_module_is_found_however_it_is_compressed),
        CASE(a_compressed_kernel_module_is_found_in_a_heap),
        CASE(the_running_kernel_serves_only_its_own_recordings),
        CASE(a_kernel_without_an_anchor_needs_the_listing_of_its_own_boot),
        CASE(a_kernel_with_a_listing_is_not_worth_a_download),
        CASE(code_and_source_are_fetched_when_they_are_needed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

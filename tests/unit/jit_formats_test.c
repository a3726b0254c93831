#include "tests/lib/unit.h"

#include "libtrace/base/buffer.h"
#include "libtrace/jit/jit_dump.h"
#include "libtrace/jit/jit_regions.h"
#include "libtrace/jit/perf_map.h"
#include "libtrace/model/jit_frame.h"

static struct cursor over(const char *text) {
    return cursor_over(text, strlen(text));
}

static void assert_text(struct cursor actual, const char *expected) {
    AUTO_FREE char *text =
        allocate_format("%.*s", (int)actual.left, actual.left ? (const char *)actual.at : "");
    assert_string_equal(text, expected);
}

static bool holds(struct address_range range, uint64_t address) {
    return range.start <= address && address < range.end;
}

TEST(ranges_answer_as_a_scan_does) {
    uint64_t seed = 1;
    for (unsigned round = 0; round < 200; round++) {
        struct jit_ranges ranges = {0};
        uint32_t count = (uint32_t)random_below(&seed, 40);
        for (uint32_t i = 0; i < count; i++) {
            uint64_t start = random_below(&seed, 100),
                     size = 1 + random_below(&seed, 1 + round % 50);
            array_push(&ranges.ranges, (struct address_range){start, start + size});
        }
        jit_ranges_index(&ranges);
        for (uint64_t address = 0; address < 160; address++) {
            uint32_t limit = (uint32_t)random_below(&seed, count + 2), last = 0, next = 0,
                     lowest = 0;
            for (uint32_t i = count; i; i--) {
                if (holds(jit_ranges_get(&ranges, i), address) && i > limit)
                    next = i;
                else if (holds(jit_ranges_get(&ranges, i), address) && !last)
                    last = i;
            }
            for (uint64_t at = address; at < address + 5 && !lowest; at++)
                for (uint32_t i = 1; i <= count && !lowest; i++)
                    lowest = holds(jit_ranges_get(&ranges, i), at) ? i : 0;
            assert_int_equal(jit_ranges_last(&ranges, address, limit), last);
            assert_int_equal(jit_ranges_next(&ranges, address, limit), next);
            assert_int_equal(
                jit_ranges_lowest(&ranges, (struct address_range){address, address + 5}), lowest);
        }
        jit_ranges_deinit(&ranges);
    }
}

TEST(regions_are_found_while_they_grow) {
    struct jit_process process = {0};
    struct jit_regions regions = {0};
    for (uint64_t i = 0; i < 3000; i++) {
        assert_false(jit_regions_hold(&regions, &process, 10 * i));
        array_push(&process.regions, (struct address_range){10 * i, 10 * i + 5});
        assert_true(jit_regions_hold(&regions, &process, 10 * i + 4));
        assert_true(jit_regions_hold(&regions, &process, 10 * (i / 2)));
        assert_false(jit_regions_hold(&regions, &process, 10 * (i / 2) + 5));
    }
    jit_regions_deinit(&regions);
    array_deinit(&process.regions);
}

static void assert_map_names(const char *text, uint64_t address, const char *expected) {
    struct perf_map map = {0};
    perf_map_parse(over(text), &map);
    uint32_t entry = jit_ranges_last(&map.entries, address, UINT32_MAX);
    assert_text(entry ? perf_map_name(&map, entry) : over(""), expected);
    perf_map_deinit(&map);
}

TEST(a_later_line_wins_over_the_part_that_it_covers) {
    const char *text = "100 100 old\n140 10 new\n150 0 empty\n";
    assert_map_names(text, 0xff, "");
    assert_map_names(text, 0x13f, "old");
    assert_map_names(text, 0x140, "new");
    assert_map_names(text, 0x150, "old");
    assert_map_names(text, 0x200, "");
}

TEST(a_map_reads_the_same_however_it_was_saved) {
    const char *forms[] = {
        "1a0 10 a b\r\n",
        "0x00000000000001A0 0X10 a b\n",
        "\357\273\2771a0 10 a b\n",
        "START SIZE NAME\n\n  1a0\t10   a b \n\n",
        "1a0 10 a b\n1a0 10\n1a0 zz c\n1a0 10c\n-1 200 c\n",
        "1a0 10 a b\n100000000000001a0 10 too long\n1a0 ffffffffffffffff wraps\n",
    };
    for (size_t i = 0; i < LENGTH(forms); i++)
        assert_map_names(forms[i], 0x1a0, "a b");
}

TEST(no_prefix_of_a_map_shows_a_cut_name) {
    const char whole[] = "100 10 first\n200 10 second\n";
    for (int size = 13; size < (int)strlen(whole); size++) {
        AUTO_FREE char *text = allocate_format("%.*s", size, whole);
        assert_map_names(text, 0x100, "first");
        assert_map_names(text, 0x200, "");
    }
}

TEST(a_million_nested_lines_are_each_found) {
    enum { LINES = 1000000 };
    AUTO_ARRAY struct buffer text = {0};
    for (int i = 0; i < LINES; i++)
        buffer_format(&text, "%x %x f\n", i, 2 * (LINES - i));
    struct perf_map map = {0};
    perf_map_parse(cursor_over(text.items, text.count), &map);
    for (uint32_t i = 0; i < LINES; i += 97)
        assert_int_equal(jit_ranges_last(&map.entries, 2 * LINES - 1 - i, UINT32_MAX), i + 1);
    perf_map_deinit(&map);
}

TEST(names_are_read_by_the_runtime_that_wrote_them) {
    static const struct {
        const char *text, *function, *file;
        enum frame_kind kind;
    } cases[] = {
        {"py::A.f.<locals>.g:/a:b/app.py", "A.f.<locals>.g", "/a:b/app.py", FRAME_PYTHON},
        {"py::<module>:<frozen os>", "<module>", "<frozen os>", FRAME_PYTHON},
        {"py:::x.py", "py:::x.py", "x.py", FRAME_PYTHON},
        {"JS:*fib /a b/app.js:3:13", "fib /a b/app.js:3:13", "/a b/app.js", FRAME_JIT},
        {"LazyCompile:~get size node:fs:9", "get size node:fs:9", "node:fs", FRAME_JIT},
        {"JS:^ file:///a.mjs:4:57", "<anonymous> /a.mjs:4:57", "/a.mjs", FRAME_JIT},
        {"JS:o*f file:///a%20b.mjs:1:2", "f /a b.mjs:1:2", "/a b.mjs", FRAME_JIT},
        {"JS:o+o /100%25.js:1:2", "o /100%25.js:1:2", "/100%25.js", FRAME_JIT},
        {"instance int32[] [app] Shop.Cart::Total(class [System.Runtime]System.String)[OptimizedTier1]",
         "Shop.Cart::Total", "", FRAME_JIT},
        {"class [other]A.B [core] List`1[System.__Canon]::Add(!0)[QuickJitted]",
         "List`1[System.__Canon]::Add", "", FRAME_JIT},
        {"Ljava/lang/StringLatin1;equals([B[B)Z", "java.lang.StringLatin1.equals", "", FRAME_JIT},
        {"JS:wasm-function[3]-3-turbofan", "JS:wasm-function[3]-3-turbofan", "", FRAME_JIT},
        {"Builtin:ArrayPrototypeSort", "Builtin:ArrayPrototypeSort", "", FRAME_JIT},
        {"byte[] a.B$C.<init>(int, a.D)", "a.B$C.<init>", "", FRAME_JIT},
        {"StubRoutines (1)", "StubRoutines (1)", "", FRAME_JIT},
        {"_ZN5numba3addEdd", "numba::add", "", FRAME_JIT},
        {"_ZN3app1K4stepB2v3B4c8tJEd", "app.K.step", "", FRAME_JIT},
        {"_ZN7cpython3app4stepB3v12B4c8tJEd", "app.step", "", FRAME_JIT},
        {"cfunc._ZN3app1f12_3clocals_3e4implB2v7Ed", "app.f.<locals>.impl", "", FRAME_JIT},
        {"__gufunc__._ZN13_3cdynamic_3e26__numba_parfor_gufunc_0x7fB2v8Ed", "<parallel loop 8>", "",
         FRAME_JIT},
        {"_ZN3app4nameB5cxx11Ev", "app::name[abi:cxx11]", "", FRAME_JIT},
        {"x._ZN3app99999999999999999999", "x._ZN3app99999999999999999999", "", FRAME_JIT},
    };
    struct trace *trace = trace_create();
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct frame frame = jit_frame_from_text(trace, over(cases[i].text));
        assert_string_equal(trace_text(trace, frame.symbol), cases[i].text);
        assert_string_equal(trace_text(trace, frame.function), cases[i].function);
        assert_string_equal(trace_text(trace, frame.file), cases[i].file);
        assert_int_equal(frame.kind, cases[i].kind);
    }
    trace_destroy(trace);
}

enum { PID = 7, CODE_SIZE = 0x100 };

static struct buffer dump_header(void) {
    struct buffer bytes = {0};
    const uint32_t header[10] = {0x4a695444, 1, 40, 62, 0, PID};
    buffer_add(&bytes, header, sizeof header);
    return bytes;
}

static void add_load(struct buffer *bytes, uint64_t pid, uint64_t time, uint64_t address,
                     char name) {
    const uint64_t fields[] = {
        (56ULL + 2 + CODE_SIZE) << 32, time, pid, address, address, CODE_SIZE, (uint64_t)name};
    const char rest[2 + CODE_SIZE] = {name, 0, 'c'};
    buffer_add(bytes, fields, sizeof fields);
    buffer_add(bytes, rest, sizeof rest);
}

// Lines 1, 2 and 3, sixteen bytes apart. `files` holds four bytes for each, with the NUL.
static void add_lines(struct buffer *bytes, uint64_t address, uint64_t first, const char *files) {
    const uint64_t fields[] = {2 | 96ULL << 32, 0, address, 3};
    buffer_add(bytes, fields, sizeof fields);
    for (uint64_t i = 0; i < 3; i++) {
        const uint64_t line[] = {address + first + 16 * i, i + 1};
        buffer_add(bytes, line, sizeof line);
        buffer_add(bytes, files + 4 * i, 4);
    }
    buffer_add(bytes, "\0\0\0", 4);
}

static struct jit_dump parsed(const struct buffer *bytes) {
    struct jit_dump dump = {0};
    struct error error;
    assert_true(jit_dump_parse(cursor_over(bytes->items, bytes->count), &dump, &error));
    return dump;
}

static void assert_lines(uint64_t first, const char *files, const char *second_file) {
    AUTO_ARRAY struct buffer bytes = dump_header();
    add_lines(&bytes, 0x1000, first, files);
    add_load(&bytes, PID, 1, 0x1000, 'f');
    add_load(&bytes, PID, 2, 0x1000, 'g');
    struct jit_dump dump = parsed(&bytes);
    assert_int_equal(jit_dump_line_at(&dump, 1, 0x100f)->line, 1);
    assert_int_equal(jit_dump_line_at(&dump, 1, 0x1010)->line, 2);
    assert_int_equal(jit_dump_line_at(&dump, 1, 0x10ff)->line, 3);
    assert_text(jit_dump_line_at(&dump, 1, 0x1010)->file, second_file);
    assert_null(jit_dump_line_at(&dump, 2, 0x1010));
    jit_dump_deinit(&dump);
}

TEST(lines_belong_to_the_next_load_at_their_address) {
    assert_lines(0, "a.c\0b.c\0a.c", "b.c");
}

TEST(lines_that_allow_for_an_elf_header_are_moved_back) {
    assert_lines(0x40, "a.c\0b.c\0a.c", "b.c");
}

TEST(garbled_file_names_are_dropped_and_their_lines_kept) {
    assert_lines(0x40, "W\0x\0W\0x\0W\0x", "");
    assert_lines(0x40, "W\3x\0W\3x\0W\3x", "");
}

TEST(bodies_are_in_order_of_time_without_those_of_a_forked_writer) {
    AUTO_ARRAY struct buffer bytes = dump_header();
    add_load(&bytes, PID, 20, 0x1000, 'b');
    add_load(&bytes, PID + 1, 15, 0x1000, 'x');
    add_load(&bytes, PID, 10, 0x1000, 'a');
    struct jit_dump dump = parsed(&bytes);
    assert_int_equal(jit_dump_count_at(&dump, 9), 0);
    assert_int_equal(jit_dump_count_at(&dump, 19), 1);
    assert_int_equal(jit_dump_count_at(&dump, 20), 2);
    assert_text(jit_dump_body(&dump, 1)->name, "a");
    assert_int_equal(jit_dump_body(&dump, 1)->code.left, CODE_SIZE);
    assert_int_equal(jit_dump_body(&dump, 1)->code.at[0], 'c');
    jit_dump_deinit(&dump);
}

TEST(a_cut_jitdump_keeps_its_whole_records) {
    AUTO_ARRAY struct buffer bytes = dump_header();
    add_load(&bytes, PID, 1, 0x1000, 'a');
    size_t first_end = bytes.count;
    add_load(&bytes, PID, 2, 0x2000, 'b');
    while (--bytes.count > first_end) {
        struct jit_dump dump = parsed(&bytes);
        assert_true(dump.cut);
        assert_int_equal(dump.bodies.count, 1);
        jit_dump_deinit(&dump);
    }
}

TEST(loads_after_stray_bytes_are_kept) {
    AUTO_ARRAY struct buffer bytes = dump_header();
    add_load(&bytes, PID, 1, 0x1000, 'a');
    buffer_add_text(&bytes, "the tail of another record");
    add_load(&bytes, PID, 2, 0x2000, 'b');
    struct jit_dump dump = parsed(&bytes);
    assert_true(dump.cut);
    assert_int_equal(dump.bodies.count, 2);
    assert_text(jit_dump_body(&dump, 2)->name, "b");
    jit_dump_deinit(&dump);
}

TEST(a_damaged_jitdump_gives_only_bytes_that_it_holds) {
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++) {
        AUTO_ARRAY struct buffer bytes = dump_header();
        add_lines(&bytes, 0x1000, 0, "a.c\0b.c\0a.c");
        add_load(&bytes, PID, 1, 0x1000, 'a');
        for (int i = 0; i < 3; i++)
            bytes.items[random_below(&seed, 200)] = (char)random_below(&seed, 256);
        struct jit_dump dump = {0};
        struct error error;
        jit_dump_parse(cursor_over(bytes.items, bytes.count), &dump, &error);
        ARRAY_EACH(body, &dump.bodies) {
            assert_true(body->extent.start < body->extent.end);
            assert_true((const char *)body->code.at + body->code.left <= bytes.items + bytes.count);
            assert_true(body->first_line + body->line_count <= dump.lines.count);
        }
        jit_dump_deinit(&dump);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_answer_as_a_scan_does),
        cmocka_unit_test(regions_are_found_while_they_grow),
        cmocka_unit_test(a_later_line_wins_over_the_part_that_it_covers),
        cmocka_unit_test(a_map_reads_the_same_however_it_was_saved),
        cmocka_unit_test(no_prefix_of_a_map_shows_a_cut_name),
        cmocka_unit_test(a_million_nested_lines_are_each_found),
        cmocka_unit_test(names_are_read_by_the_runtime_that_wrote_them),
        cmocka_unit_test(lines_belong_to_the_next_load_at_their_address),
        cmocka_unit_test(lines_that_allow_for_an_elf_header_are_moved_back),
        cmocka_unit_test(garbled_file_names_are_dropped_and_their_lines_kept),
        cmocka_unit_test(bodies_are_in_order_of_time_without_those_of_a_forked_writer),
        cmocka_unit_test(a_cut_jitdump_keeps_its_whole_records),
        cmocka_unit_test(loads_after_stray_bytes_are_kept),
        cmocka_unit_test(a_damaged_jitdump_gives_only_bytes_that_it_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

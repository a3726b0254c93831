// The text readers on damaged input: whatever they accept, they give samples that are well formed.
#include "tests/lib/unit.h"

#include "formats/open.h"
#include "formats/text/span.h"

static const char *const texts[] = {
    "# hostname : h\n"
    "a (b) 3  7/8 [001] U 10.000001:  100 cycles:u: \n"
    "\t            1195 mix+0x15\n  /a.c:3 (inlined)\n"
    "\t            1195 hot(int) const+0x15 (/a (b) 3)\n  a.c:4 (discriminator 2)\n"
    "\tffffffff81000000 [unknown] ([kernel.kallsyms])\n  [kernel.kallsyms][ff]\n"
    "\t            7f02 py::f:/a.py (/tmp/perf-7.map)\n\n"
    "  :9  9 10.000002: PERF_RECORD_LOST lost 3\n"
    "  sh  7 10.000003: 5 cpu-clock:      55b9481f419c _Z1fv+0x1c (/bin/sh) insn: 48\n",

    "app     7 cycles: \n\t              11 f (/a)\n\napp     7      55b9481f419c g\n",

    "\n\t              11 f (/a)\n\t              12 g (/a)\n\n\t              13 h (/a)\n",

    ("Title\n\na;b_[j];c_[i];[x.so <1f>];[[vdso]]_[k];  3\r\n"
     "f (a.py:1);py::g:/b.py;_ZN1a1bEv (c.c:2);(x);_[i];_[k] 12.0\n 4\n"),
};

static void check_stack(const struct trace *trace, stack_id id) {
    struct stack stack = trace_stack(trace, id);
    for (size_t i = 0; i < stack.depth; i++) {
        struct finding finding = trace_location(trace, stack.locations[i])->finding;
        assert_true(!finding.frames != !finding.no_name);
        struct frames frames = trace_frames(trace, finding.frames);
        for (size_t j = 0; j < frames.count; j++)
            assert_int_not_equal(frames.items[j].function, 0);
    }
}

// The bytes are copied to a block of just their size, so that a sanitizer sees any overrun.
static size_t count_samples(const char *bytes, size_t size) {
    AUTO_FREE char *copy = memcpy(reallocate(NULL, size ? size : 1, 1), bytes, size);
    struct input input;
    input_init_memory(&input, "text", copy, size);
    struct reader_context context = {.trace = trace_create(), .input = &input};
    struct error error;
    const struct input_format *format = format_of(&input, &error);
    void *reader = format ? format->open(&context, &error) : NULL;
    size_t count = 0;
    for (struct record record; reader && format->next(reader, &record); count++) {
        struct sample sample = record.whole.sample;
        assert_true(sample.event && sample.thread && sample.stack);
        check_stack(context.trace, sample.stack);
    }
    if (reader)
        format->close(reader);
    trace_destroy(context.trace);
    input_deinit(&input);
    return count;
}

TEST(whole_texts_give_their_samples_and_prefixes_no_more) {
    static const size_t expected[] = {2, 2, 2, 3};
    for (size_t i = 0; i < LENGTH(texts); i++) {
        assert_int_equal(count_samples(texts[i], strlen(texts[i])), expected[i]);
        for (size_t size = 0; size < strlen(texts[i]); size++)
            assert_true(count_samples(texts[i], size) <= expected[i]);
    }
}

TEST(damaged_texts_give_well_formed_samples) {
    static const char telling[] = " \t\n\r;:()[]<>_/#.+0f9";
    uint64_t seed = 1;
    size_t samples = 0;
    for (size_t round = 0; round < 8000; round++) {
        AUTO_ARRAY struct buffer text = {0};
        buffer_add_text(&text, texts[round % LENGTH(texts)]);
        for (uint64_t edits = 1 + random_below(&seed, 5); edits--;) {
            size_t at = random_below(&seed, text.count - 8), gap = random_below(&seed, 8);
            if (random_below(&seed, 2)) {
                text.items[at] = telling[random_below(&seed, sizeof telling)];
            } else {
                text.count -= gap;
                memmove(text.items + at, text.items + at + gap, text.count - at);
            }
        }
        samples += count_samples(text.items, text.count);
    }
    assert_true(samples > 8000);
}

TEST(a_number_that_does_not_fit_is_no_number) {
    uint64_t value;
    assert_true(span_to_decimal((struct span){"18446744073709551615", 20}, &value));
    assert_true(value == UINT64_MAX);
    assert_false(span_to_decimal((struct span){"18446744073709551616", 20}, &value));
    assert_false(span_to_hex((struct span){"10000000000000000", 17}, &value));
    assert_false(span_to_decimal((struct span){"", 0}, &value));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_texts_give_their_samples_and_prefixes_no_more),
        cmocka_unit_test(damaged_texts_give_well_formed_samples),
        cmocka_unit_test(a_number_that_does_not_fit_is_no_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

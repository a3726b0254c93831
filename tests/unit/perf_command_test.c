#include "libtrace/diagnose/perf_command.h"

#include "libtrace/base/shell.h"
#include "tests/lib/unit.h"

static const struct perf_edit python = {
    .drop = "g call-graph", .add = "--call-graph dwarf", .wrapper = "trace-python"};

// `expected` is NULL if there can be no command.
static void check(const char *recorded, struct perf_edit edit, const char *expected) {
    AUTO_ARRAY struct buffer out = {0};
    assert_int_equal(perf_command_edit(&out, recorded, edit), expected != NULL);
    assert_string_equal(buffer_text(&out), expected ? expected : "");
}

TEST(each_spelling_of_an_option_is_dropped) {
    const char *const spellings[] = {"perf record -ag -F99 app",
                                     "/usr/bin/perf record -agF99 -- app",
                                     "perf record -a --call-graph fp -F99 app",
                                     "perf record -a --call-graph=fp -F99 app",
                                     "perf record -a --call fp -F99 app",
                                     "perf record -a -o - -F99 --output=- -o- app"};
    for (size_t i = 0; i < LENGTH(spellings); i++)
        check(spellings[i], python, "perf record -a -F99 --call-graph dwarf -- trace-python app");
}

TEST(an_events_own_call_graph_goes_with_the_option) {
    const char *recorded = "perf record -e a/call-graph=fp/u,b/period=9,call-graph=no/ "
                           "--event=c/call-graph=dwarf,stack-size=8,freq=9/";
    check(recorded, (struct perf_edit){.drop = "g call-graph", .add = "-g"},
          "perf record -e a//u,b/period=9/ --event=c/freq=9/ -g");
    check("perf record -e a/call-graph=fp/", (struct perf_edit){.drop = "m", .add = "-m 8"},
          "perf record -e a/call-graph=fp/ -m 8");
}

TEST(the_program_starts_after_the_values_of_options) {
    check("perf record -z -e cycles --freq 99 --switch-output app -g -e", python,
          "perf record -z -e cycles --freq 99 --switch-output --call-graph dwarf -- trace-python "
          "app -g -e");
}

TEST(a_program_that_perf_did_not_start_is_not_changed) {
    check("perf record -p 7 true", python, NULL);
    check("perf record -a sleep 1", python, NULL);
    check("perf record -a", python, NULL);
    check("perf record sh run.sh", (struct perf_edit){.program = "java", .program_options = "-X"},
          NULL);
    check("perf record -p 7", (struct perf_edit){.add = "-g"}, "perf record -p 7 -g");
}

TEST(other_commands_are_not_edited) {
    check("", python, NULL);
    check("perf inject -i perf.data", python, NULL);
}

TEST(shell_syntax_in_a_stream_stays_text) {
    check("perf record a; b $(c) \n 'd", (struct perf_edit){.add = "-g"},
          "perf record -g -- 'a;' b '$(c)' $'\\x0a' d");
}

TEST(any_words_survive_quoting) {
    static const char alphabet[] = "ax1 '\"\\$\n\xc3\xa9\xff";
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char words[3][8] = {0};
        AUTO_ARRAY struct buffer line = {0};
        for (size_t i = 0; i < LENGTH(words); i++) {
            for (uint64_t length = random_below(&seed, 8); length--;)
                words[i][length] = alphabet[random_below(&seed, sizeof alphabet - 1)];
            shell_add_word(&line, words[i]);
        }
        struct arena arena = {0};
        AUTO_ARRAY struct text_list split = {0};
        shell_split(buffer_text(&line), &arena, &split);
        assert_int_equal(split.count, LENGTH(words));
        for (size_t i = 0; i < split.count && i < LENGTH(words); i++)
            assert_string_equal(split.items[i], words[i]);
        arena_deinit(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_of_an_option_is_dropped),
        cmocka_unit_test(an_events_own_call_graph_goes_with_the_option),
        cmocka_unit_test(the_program_starts_after_the_values_of_options),
        cmocka_unit_test(a_program_that_perf_did_not_start_is_not_changed),
        cmocka_unit_test(other_commands_are_not_edited),
        cmocka_unit_test(shell_syntax_in_a_stream_stays_text),
        cmocka_unit_test(any_words_survive_quoting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

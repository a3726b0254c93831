#include "libtrace/symbolize/symbol_table.h"

#include "tests/lib/unit.h"

enum { SYMBOLS = 300, SPAN = 4000 };

TEST(the_covering_symbol_that_starts_last_is_found) {
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round, scale = (uint64_t)1 << round, starts[SYMBOLS], ends[SYMBOLS];
        struct symbol_table table = {0};
        for (size_t i = 0; i < SYMBOLS; i++) {
            starts[i] = (1 + random_below(&seed, SPAN)) * scale;
            ends[i] = starts[i] + (1 + random_below(&seed, i % 30 ? 8 : 200)) * scale;
            symbol_table_add(&table, starts[i], ends[i], "f", 0);
        }
        symbol_table_sort(&table);
        for (uint64_t address = 0; address < (SPAN + 300) * scale; address += scale) {
            uint64_t expected = 0;
            for (size_t i = 0; i < SYMBOLS; i++)
                if (starts[i] <= address && address < ends[i] && starts[i] > expected)
                    expected = starts[i];
            const struct table_symbol *found = symbol_table_find(&table, address);
            assert_int_equal(found ? found->start : 0, expected);
            assert_true(!found || address < found->end);
        }
        symbol_table_deinit(&table);
    }
}

TEST(the_best_alias_wins_in_either_order) {
    static const struct {
        const char *name;
        uint32_t flags;
    } ranked[] = {
        {"free@@V2", 0},
        {"release", 0},
        {"drop", SYMBOL_WEAK},
        {"__libc_free", 0},
        {"cfree@V1", 0},
        {"__GI___libc_free", SYMBOL_LOCAL},
        {"chosen", SYMBOL_RESOLVER},
        {"label", SYMBOL_UNSIZED},
    };
    for (size_t best = 0; best < LENGTH(ranked); best++) {
        for (int backwards = 0; backwards < 2; backwards++) {
            struct symbol_table table = {0};
            for (size_t i = best; i < LENGTH(ranked); i++) {
                size_t at = backwards ? LENGTH(ranked) - 1 - (i - best) : i;
                symbol_table_add(&table, 16, 32, ranked[at].name, ranked[at].flags);
            }
            symbol_table_sort(&table);
            assert_string_equal(symbol_table_find(&table, 20)->name, ranked[best].name);
            symbol_table_deinit(&table);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_covering_symbol_that_starts_last_is_found),
        cmocka_unit_test(the_best_alias_wins_in_either_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

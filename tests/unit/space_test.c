#include "libtrace/replay/space.h"
#include "tests/lib/unit.h"

#include <string.h>
#include <sys/resource.h>

enum { ADDRESSES = 200, SPACES = 6, STEPS = 5000 };

// The naive model: what is at every single address.
struct cell {
    module_id module;
    uint64_t offset;
};

static void assert_agrees(const struct space *space, const struct cell *cells) {
    for (uint64_t address = 0; address < ADDRESSES; address++) {
        const struct mapping *mapping = space_find(space, address);
        assert_int_equal(mapping ? mapping->module : 0, cells[address].module);
        if (mapping)
            assert_int_equal(mapping->offset + address - mapping->start, cells[address].offset);
    }
}

TEST(maps_unmaps_and_forks_agree_with_a_naive_model) {
    struct space spaces[SPACES] = {0};
    struct cell cells[SPACES][ADDRESSES] = {0};
    uint64_t seed = 1;
    for (module_id step = 1; step <= STEPS; step++) {
        size_t which = random_below(&seed, SPACES), other = random_below(&seed, SPACES);
        uint64_t action = random_below(&seed, 10), start = random_below(&seed, ADDRESSES - 30);
        struct mapping mapping = {start, start + random_below(&seed, 30), random_below(&seed, 999),
                                  action < 3 ? 0 : step};
        if (action == 9) {
            struct space copy = space_copy(&spaces[other]);
            space_deinit(&spaces[which]);
            spaces[which] = copy;
            memmove(cells[which], cells[other], sizeof cells[0]);
        } else {
            bool occupied = false;
            for (uint64_t at = mapping.start; at < mapping.end; at++) {
                occupied |= cells[which][at].module != 0;
                cells[which][at] = (struct cell){mapping.module, mapping.offset + at - start};
            }
            assert_int_equal(occupied, mapping.module
                                           ? space_map(&spaces[which], mapping)
                                           : space_unmap(&spaces[which], start, mapping.end));
        }
        assert_agrees(&spaces[which], cells[which]);
        assert_agrees(&spaces[other], cells[other]);
    }
    for (size_t i = 0; i < SPACES; i++)
        space_deinit(&spaces[i]);
}

static unsigned count_mappings(const struct space *space) {
    unsigned count = 0;
    for (const struct mapping *at = space_find_from(space, 0); at;
         at = space_find_from(space, at->end))
        count++;
    return count;
}

// The cap is fifty times what this takes, but a tree that has become a list is past it.
TEST(many_holes_in_one_mapping_in_either_order) {
    enum { HOLES = 200000, CPU_SECONDS = 15 };
    setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS});
    for (int descending = 0; descending < 2; descending++) {
        struct space space = {0};
        space_map(&space, (struct mapping){0, 2 * HOLES + 1, 0, 1});
        for (uint64_t i = 0; i < HOLES; i++) {
            uint64_t hole = 2 * (descending ? HOLES - 1 - i : i) + 1;
            space_unmap(&space, hole, hole + 1);
        }
        assert_int_equal(count_mappings(&space), HOLES + 1);
        space_deinit(&space);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_unmaps_and_forks_agree_with_a_naive_model),
        cmocka_unit_test(many_holes_in_one_mapping_in_either_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

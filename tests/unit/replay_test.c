#include "libtrace/replay/replay.h"
#include "libtrace/unwind/unwinder.h"
#include "tests/lib/unit.h"

#include <endian.h>

enum { PIDS = 5, PAGES = 24, PAGE = 4096, FILES = 6, PROGRAM = 7, DEPTH = 4, STEPS = 40000 };

// The naive model: what is on every page of every process. Page 0 is never mapped.
struct page {
    enum { NOTHING, FILE_CODE, ANONYMOUS } holds;
    module_id file;
    uint64_t offset;
};

struct world {
    struct trace *trace;
    struct replay *replay;
    struct unwinder *unwinder;
    struct page pages[PIDS + 1][PAGES];
    string_id comms[PIDS + 1];
    uint64_t seed;
};

static uint32_t below(struct world *world, uint64_t limit) {
    return (uint32_t)random_below(&world->seed, limit);
}

#define APPLY(world, record_kind, pid, ...)                                                        \
    replay_apply((world)->replay,                                                                  \
                 &(struct record){.kind = (record_kind), .task = {pid, pid}, __VA_ARGS__})

// Anonymous memory over the program, or between two pieces of one file, is taken for moved text.
// The model has neither: the program is out of the way, and a gap would need offsets two pages
// apart.
static void map_program(struct world *world, int32_t pid) {
    APPLY(world, RECORD_MAP_CODE, pid, .mapping = {2 * PAGES * PAGE, 3 * PAGES * PAGE, 0, PROGRAM});
}

static void map_something(struct world *world, int32_t pid) {
    uint64_t first = 1 + below(world, PAGES - 7), end = first + 1 + below(world, 6);
    module_id file = below(world, FILES + 1);
    struct mapping mapping = {first * PAGE, end * PAGE, below(world, 2) * PAGE, file};
    APPLY(world, RECORD_MAP_CODE, pid, .mapping = mapping);
    for (uint64_t page = first; page < end; page++)
        world->pages[pid][page] = (struct page){file == GENERATED_CODE ? ANONYMOUS : FILE_CODE,
                                                file, mapping.offset + (page - first) * PAGE};
}

// Generated code outlasts it, since a JIT makes its pages writable for a moment.
static void map_data(struct world *world, int32_t pid) {
    uint64_t page = below(world, PAGES);
    APPLY(world, RECORD_MAP_DATA, pid, .mapping = {page * PAGE, (page + 1) * PAGE, 0, 0});
    if (world->pages[pid][page].holds == FILE_CODE)
        world->pages[pid][page].holds = NOTHING;
}

// The pid may have been another process's.
static void fork_from_another(struct world *world, int32_t pid, uint64_t time) {
    int32_t parent = 1 + (pid + (int32_t)below(world, PIDS - 1)) % PIDS;
    APPLY(world, RECORD_EXIT, pid, .time = time);
    APPLY(world, RECORD_FORK, pid, .time = time, .fork = {{parent, parent}, true});
    memcpy(world->pages[pid], world->pages[parent], sizeof world->pages[pid]);
    world->comms[pid] = world->comms[parent];
}

static void exec(struct world *world, int32_t pid, uint64_t time) {
    world->comms[pid] = trace_add_bytes(world->trace, &(char){(char)('a' + below(world, 26))}, 1);
    APPLY(world, RECORD_EXEC, pid, .time = time);
    APPLY(world, RECORD_RENAME, pid, .text = world->comms[pid]);
    map_program(world, pid);
    memset(world->pages[pid], 0, sizeof world->pages[pid]);
}

// Returns whether there is code at the address.
static bool assert_place(const struct world *world, const struct thread *thread, uint64_t address,
                         bool is_return, struct location_facts found) {
    uint64_t number = (address - is_return) / PAGE;
    struct page page = world->pages[thread->pid][number];
    assert_int_equal(found.flags & ~(uint32_t)LOCATION_CHAINED, is_return ? LOCATION_RETURN : 0);
    assert_int_equal(found.offset,
                     page.holds == FILE_CODE ? page.offset + address - number * PAGE : address);
    if (page.holds == ANONYMOUS) {
        assert_int_equal(found.module, thread->jit);
        assert_int_equal(trace_module(world->trace, found.module)->process->pid, thread->pid);
    } else {
        assert_int_equal(found.module, page.holds ? page.file : 0);
    }
    return page.holds;
}

// Few addresses, so that most come from the cache, and half at a page's first byte.
static void assert_sample(struct world *world, int32_t pid) {
    uint64_t addresses[DEPTH], stored[DEPTH];
    for (size_t i = 0; i < DEPTH; i++) {
        addresses[i] = (1 + below(world, PAGES - 1)) * PAGE + below(world, 2);
        stored[i] = htole64(addresses[i]);
    }
    struct recorded_stack recorded = {
        .user = {true, addresses[0], cursor_over(stored + 1, sizeof stored - sizeof *stored)},
        .end = REASON_CHAIN_END};
    struct raw_sample raw;
    replay_sample(world->replay, &(struct record){.task = {pid, pid}, .sample.stack = &recorded},
                  &raw);
    const struct thread *thread = trace_thread(world->trace, raw.sample.thread);
    assert_int_equal(thread->pid, pid);
    assert_int_equal(thread->comm, world->comms[pid]);

    // The raw sample's mappings are frozen, so what happens before it is unwound must not show.
    struct world then = *world;
    if (!below(world, 4))
        map_something(world, pid);
    struct raw_stack stack = {0};
    unwinder_run(world->unwinder, &raw, NULL, &stack);
    size_t depth = 0;
    for (bool goes_on = true; goes_on && depth < DEPTH; depth++) {
        assert_true(depth < stack.places.count);
        struct location_facts found =
            sites_facts(unwinder_sites(world->unwinder), stack.places.items[depth].site);
        assert_int_equal(found.offset + stack.places.items[depth].bias, addresses[depth]);
        if (found.module)
            assert_int_equal(!!(found.flags & LOCATION_CHAINED),
                             depth + 1 < stack.places.count &&
                                 stack.places.items[depth + 1].module);
        goes_on = assert_place(&then, thread, addresses[depth], depth, found) || !depth;
    }
    assert_int_equal(stack.places.count, depth);
    raw_stack_deinit(&stack);
    raw_sample_deinit(&raw);
}

TEST(forks_execs_reused_pids_and_mappings_agree_with_a_naive_model) {
    struct world world = {.trace = trace_create(), .seed = 1};
    world.replay = replay_create(world.trace);
    world.unwinder = unwinder_create((struct unwind_info){0});
    APPLY(&world, RECORD_START, 0, .recording = trace_add_recording(world.trace));
    for (uint32_t file = 1; file <= PROGRAM; file++) {
        assert_int_equal(trace_add_module(world.trace, (struct module_facts){.serial = file}),
                         file);
        replay_add_module(world.replay, file);
    }
    for (int32_t pid = 1; pid <= PIDS; pid++)
        map_program(&world, pid);
    for (uint64_t time = 1; time <= STEPS; time++) {
        int32_t pid = 1 + (int32_t)below(&world, PIDS);
        uint32_t action = below(&world, 100);
        if (action < 1)
            exec(&world, pid, time);
        else if (action < 3)
            fork_from_another(&world, pid, time);
        else if (action < 6)
            map_data(&world, pid);
        else if (action < 20)
            map_something(&world, pid);
        else
            assert_sample(&world, pid);
    }
    unwinder_destroy(world.unwinder);
    replay_destroy(world.replay);
    trace_destroy(world.trace);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forks_execs_reused_pids_and_mappings_agree_with_a_naive_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

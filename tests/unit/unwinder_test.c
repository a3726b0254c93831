// The unwinder by itself, with no trace: on generated x86-64 code that keeps a frame pointer.
#include "libtrace/unwind/unwinder.h"
#include "tests/lib/unit.h"

#include <endian.h>

#include "libtrace/model/python.h"

enum { JIT = 7, CODE = 0x4000, STACK = 0x9000, RBP = 6, RSP = 7, FRAMES = 3 };

// Two frame records, of the caller's frame pointer and a return address, and then the first frame.
static const uint64_t words[] = {0, STACK + 32, CODE + 0x20, 0, STACK + 48, CODE + 0x30, 0, 0};

static struct module_code code_of(void *context, module_id module) {
    (void)context;
    assert_int_equal(module, JIT);
    return (struct module_code){.kind = MODULE_JIT};
}

static struct generated_code generated_at(void *is_listed, module_id module, uint64_t address) {
    (void)module;
    return (struct generated_code){
        .kind = *(bool *)is_listed || address < CODE + 0x1f ? GENERATED_OTHER : GENERATED_UNLISTED};
}

static bool is_python(void *context, module_id module) {
    (void)context, (void)module;
    return true;
}

struct seen {
    size_t count;
    uint64_t addresses[FRAMES], stack_pointers[FRAMES], frame_pointers[FRAMES];
};

static void see(void *context, const struct unwound_frame *frame) {
    struct seen *seen = context;
    assert_true(seen->count < FRAMES);
    assert_int_equal(frame->facts.module, JIT);
    seen->addresses[seen->count] = frame->address;
    seen->stack_pointers[seen->count] = frame->registers->registers[RSP];
    seen->frame_pointers[seen->count++] = frame->registers->registers[RBP];
}

TEST(a_visitor_sees_each_frames_registers_in_fresh_and_resumed_walks) {
    uint64_t stored[LENGTH(words)];
    for (size_t i = 0; i < LENGTH(words); i++)
        stored[i] = htole64(words[i]);
    struct snapshot snapshot = {.architecture = ARCH_X86_64,
                                .pc = CODE + 0x10,
                                .known_registers = 1 << RBP | 1 << RSP,
                                .registers = {[RBP] = STACK + 8, [RSP] = STACK},
                                .stack_address = STACK,
                                .stack = (const uint8_t *)stored,
                                .stack_size = sizeof stored};
    struct raw_sample raw = {
        .stack = {.user = {.present = true, .ip = snapshot.pc}, .snapshot = &snapshot}};
    space_map(&raw.user.code, (struct mapping){CODE, CODE + 0x100, CODE, JIT});
    bool is_listed = false;
    struct unwinder *unwinder = unwinder_create((struct unwind_info){.context = &is_listed,
                                                                     .code_of = code_of,
                                                                     .generated_at = generated_at,
                                                                     .is_python = is_python});
    struct raw_stack stack = {0};

    struct seen fresh = {0};
    unwinder_run(unwinder, &raw, &(struct frame_visitor){see, &fresh}, &stack);
    const struct seen expected = {FRAMES,
                                  {CODE + 0x10, CODE + 0x20, CODE + 0x30},
                                  {STACK, STACK + 24, STACK + 48},
                                  {STACK + 8, STACK + 32, STACK + 48}};
    assert_memory_equal(&fresh, &expected, sizeof expected);
    assert_int_equal(stack.places.count, FRAMES);
    assert_int_equal(stack.wanted, JIT);

    struct suspended_unwind suspended = unwinder_suspend(unwinder, &raw, &stack);
    assert_int_equal(suspended.depth, 1);
    is_listed = true;
    unwinder_reconsider(unwinder);
    raw.stack.snapshot = &suspended.snapshot;
    raw.stack.user.ip = suspended.snapshot.pc;
    raw.frames_known = suspended.depth;
    struct seen resumed = {1, {CODE + 0x10}, {STACK}, {STACK + 8}};
    unwinder_run(unwinder, &raw, &(struct frame_visitor){see, &resumed}, &stack);
    assert_memory_equal(&resumed, &expected, sizeof expected);
    assert_int_equal(stack.wanted, 0);

    raw_stack_deinit(&stack);
    raw_sample_deinit(&raw);
    unwinder_destroy(unwinder);
}

TEST(only_the_interpreter_and_the_hook_are_pythons_files) {
    static const char *const interpreters[] = {"/usr/bin/python",
                                               "python3.13t",
                                               "/usr/bin/python3.11-dbg",
                                               "python3.6m",
                                               "/usr/bin/python3.11 (deleted)",
                                               "/env/lib/libpython3.8.so.1.0",
                                               "/usr/libexec/platform-python3.6"};
    static const char *const others[] = {
        "/python/bin/app",    "libboost_python311.so",
        "pythonic",           "_json.cpython-311-x86_64-linux-gnu.so",
        "libtorch_python.so", ""};
    for (size_t i = 0; i < LENGTH(interpreters); i++)
        assert_int_equal(python_file_of(interpreters[i]), PYTHON_INTERPRETER);
    for (size_t i = 0; i < LENGTH(others); i++)
        assert_int_equal(python_file_of(others[i]), NOT_PYTHON);
    assert_int_equal(python_file_of("/lib/tracesym/libtracesym-python.so"), PYTHON_HOOK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_visitor_sees_each_frames_registers_in_fresh_and_resumed_walks),
        cmocka_unit_test(only_the_interpreter_and_the_hook_are_pythons_files)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

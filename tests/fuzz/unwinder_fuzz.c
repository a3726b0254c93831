// The unwinder and its prologue reader. An input is read both as a function's code, and as
// registers and a stack in a process that has this machine's C library and some generated code.
#include <dlfcn.h>
#include <stdio.h>

#include "libtrace/pipeline/lookups.h"
#include "libtrace/unwind/prologue.h"
#include "libtrace/unwind/unwinder.h"
#include "tests/fuzz/fuzz.h"

// Small addresses, which a fuzzer hits often.
enum { STACK = 0x100, GENERATED = 0x4000, LIBRARY = 0x10000, LIBRARY_END = 0x400000 };

static void read_prologues(struct cursor code) {
    for (enum architecture each = ARCH_OTHER + 1; each < ARCH_COUNT; each++) {
        struct prologues prologues = {0};
        struct rule rule;
        for (size_t offset = 0; offset <= code.left; offset += 1 + offset / 16)
            if (prologue_find_rule(&prologues, abi_of(each), code, offset, &rule) &&
                rule.saved_count > REGISTER_COUNT)
                abort();
        prologues_deinit(&prologues);
    }
}

static struct image image = {.version = 1};

static struct unwinder *create_process(void) {
    static const struct pipeline_options options = {
        .search = {.sysroot = "/", .no_default_paths = true}};
    static struct lookups lookups;
    struct trace *trace = trace_create();
    recording_id recording = trace_add_recording(trace);
    Dl_info library;
    dladdr(stdout, &library);
    image.generated =
        trace_add_module(trace, (struct module_facts){.kind = MODULE_JIT, .recording = recording});
    module_id file = trace_add_module(
        trace, (struct module_facts){.path = trace_add_text(trace, library.dli_fname),
                                     .recording = recording});
    space_map(&image.code, (struct mapping){GENERATED, LIBRARY, GENERATED, GENERATED_CODE});
    space_map(&image.code, (struct mapping){LIBRARY, LIBRARY_END, LIBRARY, file});
    lookups_init(&lookups, trace, pool_create(1), &options, &(struct error){0});
    return unwinder_create(lookups_unwind_info(&lookups));
}

static void walk_stack(struct cursor input) {
    static struct unwinder *unwinder;
    unwinder = unwinder ? unwinder : create_process();
    uint8_t flags = cursor_u8(&input);
    struct snapshot snapshot = {.architecture = flags & 1 ? ARCH_AARCH64 : ARCH_X86_64,
                                .stack_is_cut = flags & 2,
                                .pc = cursor_number(&input, 3) % LIBRARY_END,
                                .known_registers = ~cursor_u32(&input),
                                .stack_address = STACK};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        snapshot.registers[number] = STACK + cursor_u16(&input);
    snapshot.stack = input.at;
    snapshot.stack_size = input.left;

    struct raw_sample raw = {
        .stack = {.user = {.present = true, .ip = snapshot.pc}, .snapshot = &snapshot},
        .user = image};
    struct raw_stack stack = {0};
    unwinder_run(unwinder, &raw, NULL, &stack);
    if (!stack.end || stack.places.count > MAX_STACK_DEPTH ||
        (stack.wanted &&
         unwinder_suspend(unwinder, &raw, &stack).snapshot.stack_size > snapshot.stack_size))
        abort();
    raw_stack_deinit(&stack);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_prologues(cursor_over(data, size));
    walk_stack(cursor_over(data, size));
    return 0;
}

// The unwinder and its prologue reader. An input is read both as a function's code, and as
// registers and a stack in a process that has this machine's C library and some generated code.
#include <dlfcn.h>
#include <stdio.h>

#include "libtrace/replay/kept.h"
#include "libtrace/resolve/resolver.h"
#include "libtrace/unwind/prologue.h"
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

static struct mapping mappings[] = {{GENERATED, LIBRARY, GENERATED, 0},
                                    {LIBRARY, LIBRARY_END, LIBRARY, 0}};

static struct resolver *create_process(void) {
    static const struct resolver_options options = {
        .search = {.sysroot = "/", .no_default_paths = true}};
    struct trace *trace = trace_create();
    recording_id recording = trace_add_recording(trace);
    Dl_info library;
    dladdr(stdout, &library);
    mappings[0].module =
        trace_add_module(trace, (struct module_facts){.kind = MODULE_JIT, .recording = recording});
    mappings[1].module = trace_add_module(
        trace, (struct module_facts){.path = trace_add_text(trace, library.dli_fname),
                                     .recording = recording});
    struct error error;
    return resolver_create(trace, pool_create(1), &options, &error);
}

static struct place resolve(void *trace, uint64_t address, uint32_t flags) {
    if (address - GENERATED - 1 >= LIBRARY_END - GENERATED - 1)
        return (struct place){0};
    return place_in_mapping(trace, &mappings[address > LIBRARY], address, flags);
}

static void walk_stack(struct cursor input) {
    static struct resolver *resolver;
    resolver = resolver ? resolver : create_process();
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

    struct stack_builder builder = {0};
    struct code_space space = {resolve, resolver->trace, REASON_BAD_ADDRESS};
    struct walk walk;
    unwinder_walk(resolver->unwinder, &snapshot, &space, &builder, &walk);
    if (!walk.end || builder.locations.count > MAX_STACK_DEPTH ||
        (walk.wanted && walk.resume.stack_size > snapshot.stack_size))
        abort();
    stack_builder_deinit(&builder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_prologues(cursor_over(data, size));
    walk_stack(cursor_over(data, size));
    return 0;
}

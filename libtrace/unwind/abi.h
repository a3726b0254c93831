// What differs between the architectures that we unwind. Registers go by their DWARF numbers.
#pragma once

#include "libtrace/model/snapshot.h"
#include "libtrace/unwind/instruction.h"

enum { WORD_SIZE = 8, CALL_ALIGNMENT = 16, NO_REGISTER = 0xff };

struct code_pattern {
    const char *bytes;
    size_t size;
};

struct abi {
    enum architecture architecture;
    uint16_t machine; // as an ELF header has it
    uint8_t stack_pointer, frame_pointer;
    uint8_t return_column; // where CFI has the return address, as a rule
    uint8_t link_register; // where a call leaves the return address; NO_REGISTER if on the stack
    uint32_t callee_saved;
    uint64_t address_mask; // the bits of a pointer that are the address, in user space
    // Whether the caller's stack starts right above the saved frame pointer and return address.
    bool frame_record_is_on_top;

    bool (*decode)(struct cursor code, struct instruction *instruction);
    uint8_t call_sizes[8]; // in bytes, the commonest first, and then 0

    // CPython's trampolines and ours, which differ in size. The first is the one to try without a
    // map. The second keeps the address of the function's bytecode in the two words under its frame
    // record.
    struct code_pattern python_trampolines[5];
    // glibc's clone and clone3 around the system call, and where in that it returns to.
    struct code_pattern clones[2];
    uint8_t clone_returns_at;
    // What glibc's makecontext has a coroutine return to, where its CFI does not make that a root.
    struct code_pattern context_starts[2];

    // What a signal handler returns to, and where the kernel left the interrupted state: offsets
    // from the stack pointer there, 0 for a register that is not saved.
    struct code_pattern sigreturn;
    uint16_t signal_pc, signal_registers[REGISTER_COUNT];
    // A word by which to know that state without the code; 0 if there is none.
    uint16_t signal_magic_offset;
    uint64_t signal_magic;
};

// NULL for an architecture that we do not unwind.
const struct abi *abi_of_machine(uint16_t machine);
const struct abi *abi_of(enum architecture architecture);

static inline uint32_t register_bit(unsigned number) {
    return number < REGISTER_COUNT ? 1U << number : 0;
}

// Recognizes the few pieces of code that unwinding treats specially. Addresses are the linker's.
#pragma once

#include "libtrace/locate/elf_file.h"
#include "libtrace/unwind/abi.h"

// Whether a call instruction can end at the address.
bool landmark_follows_call(const struct abi *abi, const struct elf_file *file, uint64_t address);

// Whether the address is in the code that a signal handler returns to, or just after it.
bool landmark_is_sigreturn(const struct abi *abi, const struct elf_file *file, uint64_t address);

// Whether the address is where clone's system call returns, in the parent and in the new thread.
bool landmark_is_after_clone(const struct abi *abi, const struct elf_file *file, uint64_t address);

// Whether the address is where the first function of a coroutine returns to.
bool landmark_is_context_start(const struct abi *abi, const struct elf_file *file,
                               uint64_t address);

// Whether the kernel starts a process at the file's entry point. That of a library means nothing.
bool landmark_has_entry(const struct elf_file *file);

// Code that is entered at its first byte.
struct routine {
    uint64_t start;
    struct cursor code;
    int32_t pushed;   // bytes on the stack above the return address when it is entered
    const char *name; // NULL for a stub
};

// The routine at an address, if it is one that has no symbol: a PLT stub, or the .init or .fini
// section. Its code is empty otherwise.
struct routine landmark_stub_at(const struct abi *abi, const struct elf_file *file,
                                uint64_t address);

// For x86-64. A call of a function that ends in a jump through a pointer counts as one.
bool landmark_follows_indirect_call(const struct abi *abi, const struct elf_file *file,
                                    uint64_t address);

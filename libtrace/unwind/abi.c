#include "libtrace/unwind/abi.h"

#include <elf.h>

#define CODE(bytes)                                                                                \
    { bytes, sizeof(bytes) - 1 }

#define ZEROES_12 "\0\0\0\0\0\0\0\0\0\0\0\0"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
// sub $8,%rsp; call *%rcx; add $8,%rsp; ret
#define X86_64_TRAMPOLINE "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"
// push %rbp; mov %rsp,%rbp; call *%rcx; pop %rbp; ret
#define X86_64_FRAMED_TRAMPOLINE "\x55\x48\x89\xe5\xff\xd1\x5d\xc3"
// push %rbp; mov %rsp,%rbp; push %r8; push %r8; call *%rcx; leave; ret
#define X86_64_OWN_TRAMPOLINE "\x55\x48\x89\xe5\x41\x50\x41\x50\xff\xd1\xc9\xc3" ZEROES_12
// syscall; test %rax,%rax
#define X86_64_CLONE "\x0f\x05\x48\x85\xc0"
// mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi
#define X86_64_CONTEXT_START "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"

static const struct abi x86_64 = {
    .architecture = ARCH_X86_64,
    .machine = EM_X86_64,
    .stack_pointer = 7,
    .frame_pointer = 6,
    .return_column = 16,
    .link_register = NO_REGISTER,
    .callee_saved = 0xf048, // rbx, rbp, r12 to r15
    .address_mask = UINT64_MAX,
    .frame_record_is_on_top = true,
    .decode = instruction_decode_x86_64,
    .call_sizes = {5, 2, 3, 6, 4, 7, 8},
    .python_trampolines = {CODE(X86_64_TRAMPOLINE), CODE(X86_64_OWN_TRAMPOLINE),
                           CODE(X86_64_FRAMED_TRAMPOLINE), CODE(ENDBR64 X86_64_TRAMPOLINE),
                           CODE(ENDBR64 X86_64_FRAMED_TRAMPOLINE)},
    .clones = {CODE("\xb8\x38\x00\x00\x00" X86_64_CLONE),
               CODE("\xb8\xb3\x01\x00\x00" X86_64_CLONE)},
    .clone_returns_at = 7,
    .context_starts = {CODE(X86_64_CONTEXT_START), CODE(ENDBR64 X86_64_CONTEXT_START)},
    .sigreturn = CODE("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"), // mov $15,%rax; syscall
    .signal_pc = 168,
    .signal_registers = {144, 136, 152, 128, 112, 104, 120, 160, 40, 48, 56, 64, 72, 80, 88, 96},
};

#define BTI_C "\x5f\x24\x03\xd5"
#define PACIASP "\x3f\x23\x03\xd5"
#define AUTIASP "\xbf\x23\x03\xd5"
#define RET "\xc0\x03\x5f\xd6"
// stp x29, x30, [sp, #-16]!; mov x29, sp; blr x3; ldp x29, x30, [sp], #16
#define AARCH64_TRAMPOLINE "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x60\x00\x3f\xd6\xfd\x7b\xc1\xa8"
// The same with stp x4, x4, [sp, #-16]! before the call, and add sp, sp, #16 after it.
#define AARCH64_OWN_TRAMPOLINE                                                                     \
    "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\xe4\x13\xbf\xa9\x60\x00\x3f\xd6\xff\x43\x00\x91\xfd\x7b\xc1\xa8"
// svc #0; cmp x0, #0
#define AARCH64_CLONE "\x01\x00\x00\xd4\x1f\x00\x00\xf1"

static const struct abi aarch64 = {
    .architecture = ARCH_AARCH64,
    .machine = EM_AARCH64,
    .stack_pointer = 31,
    .frame_pointer = 29,
    .return_column = 30,
    .link_register = 30,
    .callee_saved = 0x3ff80000, // x19 to x29
    // Linux maps nothing above 48 bits unless a program asks for it.
    .address_mask = (UINT64_C(1) << 48) - 1,
    .decode = instruction_decode_aarch64,
    .call_sizes = {4},
    .python_trampolines = {CODE(AARCH64_TRAMPOLINE RET), CODE(AARCH64_OWN_TRAMPOLINE RET ZEROES_12),
                           CODE(BTI_C AARCH64_TRAMPOLINE RET),
                           CODE(PACIASP AARCH64_TRAMPOLINE AUTIASP RET)},
    .clones = {CODE("\x88\x1b\x80\xd2" AARCH64_CLONE), CODE("\x68\x36\x80\xd2" AARCH64_CLONE)},
    .clone_returns_at = 8,
    .sigreturn = CODE("\x68\x11\x80\xd2\x01\x00\x00\xd4"), // mov x8, #139; svc #0
    .signal_pc = 568,
    .signal_registers = {312, 320, 328, 336, 344, 352, 360, 368, 376, 384, 392,
                         400, 408, 416, 424, 432, 440, 448, 456, 464, 472, 480,
                         488, 496, 504, 512, 520, 528, 536, 544, 552, 560},
    // The header of struct fpsimd_context: FPSIMD_MAGIC and its size.
    .signal_magic_offset = 592,
    .signal_magic = 0x21046508001,
};

const struct abi *abi_of_machine(uint16_t machine) {
    return machine == x86_64.machine ? &x86_64 : machine == aarch64.machine ? &aarch64 : NULL;
}

const struct abi *abi_of(enum architecture architecture) {
    static const struct abi *const abis[ARCH_COUNT] = {
        [ARCH_X86_64] = &x86_64,
        [ARCH_AARCH64] = &aarch64,
    };
    return architecture < ARCH_COUNT ? abis[architecture] : NULL;
}

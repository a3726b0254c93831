#include "libtrace/unwind/abi.h"

#include <elf.h>

static const struct abi x86_64 = {
    .architecture = ARCH_X86_64,
    .machine = EM_X86_64,
    .stack_pointer = 7,
    .frame_pointer = 6,
    .return_column = 16,
    .link_register = NO_REGISTER,
    .callee_saved = 0xf048, // rbx, rbp, r12 to r15
    .address_mask = UINT64_MAX,
    .sigreturn = {"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9}, // mov $15,%rax; syscall
    .signal_pc = 168,
    .signal_registers = {144, 136, 152, 128, 112, 104, 120, 160, 40, 48, 56, 64, 72, 80, 88, 96},
};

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
    .sigreturn = {"\x68\x11\x80\xd2\x01\x00\x00\xd4", 8}, // mov x8, #139; svc #0
    .signal_pc = 568,
    .signal_registers = {312, 320, 328, 336, 344, 352, 360, 368, 376, 384, 392,
                         400, 408, 416, 424, 432, 440, 448, 456, 464, 472, 480,
                         488, 496, 504, 512, 520, 528, 536, 544, 552, 560},
    // The header of struct fpsimd_context: FPSIMD_MAGIC and its size.
    .signal_magic_offset = 592,
    .signal_magic = 0x21046508001,
};

const struct abi *abi_of(enum architecture architecture) {
    static const struct abi *const abis[ARCH_COUNT] = {
        [ARCH_X86_64] = &x86_64,
        [ARCH_AARCH64] = &aarch64,
    };
    return architecture < ARCH_COUNT ? abis[architecture] : NULL;
}

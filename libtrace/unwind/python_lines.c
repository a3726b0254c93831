#include "libtrace/unwind/python_lines.h"

#include "libtrace/model/bytecode_place.h"
#include "libtrace/unwind/evaluator.h"

// Stands for every site of a build whose loop is not understood, which may be many functions.
static const struct holders in_unknown_build;

void python_lines_deinit(struct python_lines *lines) {
    ARRAY_EACH(evaluator, &lines->evaluators)
        evaluator_destroy(*evaluator);
    array_deinit(&lines->evaluators);
    map_deinit(&lines->number_by_file);
    array_deinit(&lines->by_site);
}

const struct holders *python_lines_holders(struct python_lines *lines, const struct abi *abi,
                                           const struct file_site *site) {
    const struct elf_file *file = site->is_placed ? site->code.binary->code : NULL;
    if (!file)
        return NULL;
    uint64_t *number = map_at(&lines->number_by_file, (uintptr_t)file);
    if (!*number) {
        array_push(&lines->evaluators, evaluator_create(abi, file));
        *number = lines->evaluators.count;
    }
    const struct evaluator *evaluator = lines->evaluators.items[*number - 1];
    if (!evaluator)
        return NULL;
    return evaluator_is_understood(evaluator)
               ? evaluator_holders(evaluator, site->address, site->is_return)
               : &in_unknown_build;
}

struct bytecode_pointer python_lines_pointer(const struct holders *holders,
                                             const struct snapshot *frame) {
    struct bytecode_pointer pointer = {0};
    if (holders == &in_unknown_build)
        pointer.kind = POINTER_OF_UNKNOWN_BUILD;
    else if (holders)
        pointer.kind = holders_read(holders, frame, &pointer.first, &pointer.last) ? POINTER_FOUND
                                                                                   : POINTER_LOST;
    return pointer;
}

uint64_t python_lines_bytecode(const struct abi *abi, const struct snapshot *frame) {
    uint64_t stack = frame->registers[abi->stack_pointer], first, second;
    bool is_trampoline = frame->pc_flags & LOCATION_RETURN &&
                         frame_knows(frame, abi->stack_pointer) &&
                         frame_knows(frame, abi->frame_pointer) &&
                         frame->registers[abi->frame_pointer] - stack == 2 * sizeof first &&
                         frame_read(frame, stack, &first) == STEP_DONE &&
                         frame_read(frame, stack + sizeof first, &second) == STEP_DONE;
    return is_trampoline && first == second ? first : 0;
}

uint32_t python_lines_place(struct bytecode_pointer pointer, uint64_t bytecode) {
    if (pointer.kind == POINTER_OF_UNKNOWN_BUILD)
        return bytecode_unknown_build;
    if (pointer.kind != POINTER_FOUND || pointer.last < bytecode)
        return bytecode_undecided;
    return bytecode_place(pointer.first > bytecode ? pointer.first - bytecode : 0,
                          pointer.last - bytecode);
}

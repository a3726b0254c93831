#!/usr/bin/env bats
# A precise sample (cycles:P) has the address of an instruction, and may have the registers from after it.
load ../lib/setup
load ../lib/recordings

# walk SAMPLE...: each is "LABEL, PC, SP - CFA, IS_PRECISE". The stack holds a stale return address
# wherever the walk must not look.
walk() {
    need_x86_64
    cat >program.s <<'END'
        .type work, @function
work:   .cfi_startproc
        push %rbx
        .cfi_def_cfa_offset 16
at_call: call work
at_pop: pop %rbx
        .cfi_def_cfa_offset 8
at_ret: ret
        .cfi_endproc
        .size work, . - work
        .type caller, @function
caller: .cfi_startproc
        push %rax
        .cfi_def_cfa_offset 16
        call work
in_caller: hlt
        .cfi_endproc
        .size caller, . - caller
        .type root, @function
root:   .cfi_startproc
        .cfi_undefined %rip
        call caller
in_root: hlt
        .cfi_endproc
        .size root, . - root
END
    gcc -nostdlib -static -Wl,-e,0 program.s -o program
    make_up perf.data <<END
r = Recording(USUAL + " REGS_USER STACK_USER", registers=1 << 7 | 1 << 8)
r.machine("x86_64")
r.map_program(5, "$PWD/program")
globals().update(symbols("program"))
cfa, stale = 0x7ffc0000, at_pop
for ip, pc, above, is_precise in [$(printf '(%s),' "$@")]:
    memory = [stale, stale, in_caller, stale, in_root, 0, 0][3 + above // 8:]
    r.sample(5, ip, mode=USER | EXACT_IP * is_precise, chain=[], registers=[cfa + above, pc], memory=memory)
END
    trace-json -q --sysroot / perf.data | jq -r '[.stack_end, .stack[].function] | join(" ")'
}

@test "registers from before the instruction are taken as they are" {
    equal "$(walk "work, work, -8, 1" "at_call, at_call, -16, 1" "at_pop, at_pop, -16, 1" "at_ret, at_ret, -8, 1" | uniq)" \
        "root work caller root"
}

@test "registers from after a push, a call or a pop still lead to the caller" {
    equal "$(walk "work, work, -16, 1" "at_call, at_call, -24, 1" "at_pop, at_pop, -8, 1" | uniq)" "root work caller root"
}

@test "after a return the caller's address is gone, and the event is blamed, not the build" {
    equal "$(walk "at_ret, at_ret, 0, 1")" "registers-late work"
    equal "$(trace-diagnose --json --sysroot / perf.data | jq -r '.findings[0] | .reason')" registers-late
    trace-symbolize -q --no-symbols --no-default-paths perf.data | trace-json -q --sysroot / |
        cmp - <(trace-json -q --sysroot / perf.data)
}

@test "where the pc is from after the return too, the stack is whole" {
    equal "$(walk "at_ret, in_caller, 0, 1")" "root work caller root"
}

@test "a sample that is not precise is never second-guessed" {
    equal "$(walk "at_ret, at_ret, 0, 0" | cut -d' ' -f2,3)" "work work"
}

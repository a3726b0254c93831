#!/usr/bin/env bats
# The call chains that the kernel walks for perf record -g: what each address is, and what is missing.
load ../lib/setup
load ../lib/recordings
load ../lib/names
load ../lib/preload
load ../lib/unwind

HERE=(--no-default-paths --sysroot /)

# Each label is a return address, or a place to sample.
build_x86_program() {
    need_x86_64
    cat >program.s <<'END'
        .macro function name
        .type \name, @function
\name:  .cfi_startproc
        .endm
        .macro framed name
        function \name
        push %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
\name\()_pushed:
        mov %rsp, %rbp
        .cfi_def_cfa_register %rbp
\name\()_body:
        call leaf
\name\()_called:
        pop %rbp
        .cfi_def_cfa %rsp, 8
\name\()_popped:
        ret
        end \name
        .endm
        .macro end name
        .cfi_endproc
        .size \name, . - \name
        .endm

        function leaf
        ret
        end leaf
        framed inner
        framed outer
        function fiber_ended
        hlt
        end fiber_ended
        function begin_thread
        .cfi_undefined %rip
        call outer
begin_called:
        hlt
        end begin_thread
END
    gcc -nostdlib -static -Wl,-e,0 program.s -o program
}

# gaps: each sample's functions, outermost first, with a star on those whose caller is missing.
gaps() {
    trace-json -q "$@" | jq -r '[.stack[] | (.function // .unknown) + (if .caller_missing then "*" else "" end)] |
        reverse | join(";")'
}

@test "the address below an interrupt's entry is where it stopped the code, and no return address" {
    for entry in asm_sysvec_apic_timer_interrupt asm_exc_page_fault el1h_64_irq ordinary_function; do
        printf 'ffffffff8100%04x T %s\n' 0 _text 256 $entry 512 handler 768 neighbour 1024 stopped 1280 _etext >kallsyms
        make_up perf.data <<'END'
text = 0xffffffff81000000
r.kernel_mmap(text, 0x1000, "[kernel.kallsyms]_text", text)
r.sample(5, text + 520, text + 260, text + 1024, text + 1024, mode=KERNEL)
END
        trace-symbolize -q --kallsyms kallsyms perf.data | chains
        trace-fold -q --kallsyms kallsyms perf.data | cmp - <(trace-symbolize -q --no-symbols perf.data |
            trace-fold -q --kallsyms kallsyms)
    done >found
    equal "$(cut -d';' -f1,2 found | xargs)" "neighbour;stopped neighbour;stopped neighbour;stopped neighbour;neighbour"
}

@test "a repeated context marker loses no frame, and the address after it is exact" {
    make_up perf.data <<'END'
text = 0xffffffff81000000
r.kernel_mmap(text, 0x1000, "[kernel.kallsyms]_text", text)
r.mmap(5, 0x1000, 0x1000, "/a")
r.mmap(5, 0x2000, 0x1000, "/b")
r.sample(5, text + 1, mode=KERNEL, chain=[IN_KERNEL, text + 1, IN_KERNEL, text + 2,
                                          IN_USER, 0x1001, 0x2000, IN_USER, 0x2000, 0x1003])
END
    equal "$(places perf.data)" "- [kernel.kallsyms]+0x1 [kernel.kallsyms]+0x2 /a+0x1 /a+0x1000 /b+0x0 /a+0x3"
}

@test "a chain is at the depth limit only if no chain of the recording is deeper" {
    for depths in "126 127" "127 300 200"; do
        make_up perf.data <<END
r.mmap(5, 0x1000, 0x1000, "/a")
for depth in "$depths".split():
    r.sample(5, *[0x1001] * int(depth))
END
        trace-json -q perf.data | jq -r .stack_end | xargs
    done >ends
    equal "$(<ends)" "chain-end depth-limit
chain-end depth-limit chain-end"
}

@test "x86-64: a function that has no frame at its sample is marked, and trace-diagnose counts it" {
    build_x86_program
    make_up perf.data <<END
at = symbols("program")
r.map_program(5, "$PWD/program")
for label in "leaf inner inner_pushed inner_body inner_called inner_popped".split():
    r.sample(5, at[label], at["outer_called"], at["begin_called"])
END
    for input in perf.data <(trace-symbolize -q "${HERE[@]}" perf.data); do
        equal "$(gaps "${HERE[@]}" "$input" | sed 's/^begin_thread;outer;//' | xargs)" "leaf* inner* inner* inner inner inner*"
    done
    equal "$(trace-diagnose --json "${HERE[@]}" perf.data | jq -c '[.whole_stacks, (.findings[] |
        select(.reason == "caller-missing") | .samples, .function)]')" '[6,4,"inner"]'
}

@test "a root is known by its unwind info, whatever its name" {
    build_x86_program
    make_up perf.data <<END
at = symbols("program")
r.map_program(5, "$PWD/program")
r.sample(5, at["outer_body"], at["begin_called"])
r.sample(5, at["outer_body"], at["begin_called"], 7)
r.sample(5, at["inner_body"], at["outer_called"])
END
    equal "$(trace-fold -q --why "${HERE[@]}" perf.data | cut -d';' -f2- | xargs)" \
        "[cut: no-unwind-info];outer;inner 10 begin_thread;outer 20"
}

@test "a planted return address names the function that it starts, and is the root" {
    build_x86_program
    make_up perf.data <<END
at = symbols("program")
r.map_program(5, "$PWD/program")
r.sample(5, at["outer_body"], at["fiber_ended"])
r.sample(5, at["outer_body"], at["fiber_ended"], at["inner_called"], at["begin_called"])
r.sample(5, at["leaf"], at["fiber_ended"])
END
    equal "$(chains "${HERE[@]}" perf.data | xargs)" "fiber_ended;outer fiber_ended;outer bad-address;leaf"
    equal "$(trace-json -q "${HERE[@]}" perf.data | head -2 | ends)" root
    equal "$(trace-symbolize -q "${HERE[@]}" perf.data | trace-json -q | jq -r '.stack[-1].address' | uniq)" \
        "0x$(address_of program fiber_ended)"
}

@test "a caller that lies in data on a page of code is a bad address, not a missing symbol" {
    need_x86_64
    echo 'const char text[] = "constant"; int main(void) { return *text; }' >program.c
    gcc -no-pie -Wl,-z,noseparate-code program.c -o program
    make_up perf.data <<END
r.map_program(5, "$PWD/program")
r.sample(5, symbols("program")["main"], symbols("program")["text"] + 3)
END
    equal "$(chains "${HERE[@]}" perf.data)" "bad-address;main"
}

@test "AArch64: the link register gives a leaf's caller, also when the program turns up later" {
    need clang ld.lld
    cat >program.s <<'END'
        .type leaf, %function
leaf:   .cfi_startproc
        ret
        .cfi_endproc
        .size leaf, . - leaf
        .macro framed name, callee
        .type \name, %function
\name:  .cfi_startproc
        stp x29, x30, [sp, -16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
\name\()_stored:
        mov x29, sp
\name\()_body:
        bl \callee
\name\()_called:
        ldp x29, x30, [sp], 16
        .cfi_restore x29
        .cfi_restore x30
        .cfi_def_cfa_offset 0
\name\()_loaded:
        ret
        .cfi_endproc
        .size \name, . - \name
        .endm
        framed parent, leaf
        framed grandparent, parent
        framed main, grandparent
END
    clang --target=aarch64-linux-gnu -nostdlib -static -fuse-ld=lld -Wl,-e,0 program.s -o program
    make_up perf.data <<END
r = Recording(USUAL + " REGS_USER", registers=1 << 30)
r.machine("aarch64")
r.map_program(5, "$PWD/program")
at = symbols("program")
callers, signature = [at["grandparent_called"], at["main_called"]], 0x2a << 48
r.sample(5, at["leaf"], *callers, registers=[at["parent_called"] | signature])
for label in "parent", "parent_stored", "parent_loaded":
    r.sample(5, at[label], *callers[1:], registers=callers[:1])
r.sample(5, at["parent_body"], *callers, registers=callers[:1])
r.sample(5, at["parent_called"], *callers, registers=[at["parent_called"]])
r.sample(5, at["leaf"], *callers)
END
    equal "$(gaps "${HERE[@]}" perf.data | uniq -c | xargs)" \
        "1 main;grandparent;parent;leaf 5 main;grandparent;parent 1 main;grandparent;leaf*"
    equal "$(trace-symbolize --no-symbols --no-default-paths perf.data 2>&1 >bare.trace)" ""
    trace-json -q "${HERE[@]}" bare.trace | cmp - <(trace-json -q "${HERE[@]}" perf.data)
}

@test "a deferred user chain is joined to its samples, which stay in order of time" {
    for form in "" --pipe; do
        make_up perf.data $form <<'END'
text = 0xffffffff81000000
r.kernel_mmap(text, 0x1000, "[kernel.kallsyms]_text", text)
for pid in 5, 6, 7, 8:
    r.mmap(pid, 0x1000, 0x1000, "/a")
def in_kernel(pid, cookie):
    r.sample(pid, text + pid, mode=KERNEL, chain=[IN_KERNEL, text + pid, DEFERRED, cookie])
    r.round()
in_kernel(5, 50)
in_kernel(6, 60)
in_kernel(5, 50)
r.sample(7, 0x1007)
r.deferred_chain(6, 60, 0x1006, 0x1016)
r.mmap(5, 0x1000, 0x1000, "/b")
in_kernel(7, 70)
r.exit(7)
r.deferred_chain(5, 50, 0x1005, 0x1015)
in_kernel(8, 80)
r.comm(8, "new", exec=True)
r.deferred_chain(8, 80, 0x1008)
in_kernel(6, 61)
END
        equal "$(places perf.data | sed 's/^- //; s/\[kernel.kallsyms\]//')" "\
+0x5 /a+0x5 /a+0x15
+0x6 /a+0x6 /a+0x16
+0x5 /a+0x5 /a+0x15
/a+0x7
+0x7
+0x8
+0x6"
        equal "$(trace-json -q perf.data | tail -3 | ends)" user-stack-missing
    done
}

@test "the kernel's own deferred chains lead from a system call to main" {
    need_kernel_samples
    need_x86_64
    build_preload defer_chains
    cat >program.c <<'END'
#include <fcntl.h>
static char room[1 << 20];
__attribute__((noinline)) void drain(long file) {
    long number = 0, ignored[2] = {0};
    __asm__ volatile("syscall" : "+a"(number) : "D"(file), "S"(room), "d"(sizeof room), "m"(ignored) : "rcx", "r11", "memory");
}
int main(void) {
    for (long file = open("/dev/zero", O_RDONLY), i = 0; i < 5000; i++)
        drain(file);
}
END
    gcc -O0 program.c -o program
    LD_PRELOAD=$PRELOAD record perf.data -g --no-buildid ./program || cannot_run "the kernel does not defer call chains"
    # This perf cannot read its own recording. Each sample has the marker once.
    deferred=$(python3 -Sc 'print(open("perf.data", "rb").read().count(bytes.fromhex("80fdffffffffffff")))')
    ((deferred)) || cannot_run "nothing was deferred"
    trace-json -q perf.data >samples
    at_least "$(wc -l <samples)" "$deferred"
    at_least "$(jq -c 'select(.stack[0].kind == "kernel")' samples | under drain | under main | wc -l)" $((deferred / 2 + 1))
}

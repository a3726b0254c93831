#!/usr/bin/env bats
# A program that samples itself: on x86-64 at every instruction, so in each prologue, epilogue, PLT
# stub and signal return, and on AArch64 by a timer under qemu. Its source gives the true stacks.
load ../lib/setup
load ../lib/unwind

NAMES='_start|main|outer|aligned|middle|leaf|compare|handler'
NO_CFI=(-fno-asynchronous-unwind-tables -fno-unwind-tables)
CROSS_LIBRARIES=/usr/aarch64-linux-gnu/lib

true_paths() {
    local chain='_start main outer aligned middle'
    printf '%s\n' '_start main'{,' outer',' outer aligned'} \
        "$chain"{,' compare',' compare leaf',' handler',' handler leaf',' leaf'}
}

# build COMPILER [OPTION...]
build() {
    need "$1"
    "$@" -O2 -D_GNU_SOURCE -o shapes "$UNWIND/frame_shapes.c" "$UNWIND/sampler.c"
}

step_through() {
    need_x86_64
    build "$@"
    "$PWD/shapes" >shapes.data
}

step_through_stripped() {
    need_x86_64
    build gcc -g "${NO_CFI[@]}"
    mkdir debug
    objcopy --only-keep-debug --compress-debug-sections shapes debug/shapes.debug
    objcopy --strip-all --add-gnu-debuglink=debug/shapes.debug shapes
    "$PWD/shapes" >shapes.data
}

emulate() {
    need qemu-aarch64
    build aarch64-linux-gnu-gcc "$@" -Wl,-rpath,$CROSS_LIBRARIES \
        -Wl,--dynamic-linker,$CROSS_LIBRARIES/ld-linux-aarch64.so.1
    QEMU_SINGLESTEP=1 QEMU_ONE_INSN_PER_TB=1 qemu-aarch64 -cpu max "$PWD/shapes" >shapes.data
}

# all_are_true [OPTION...]: every stack is whole, and together they are all that the program has.
all_are_true() {
    trace-json "$@" shapes.data >samples
    equal "$(ends <samples)" root
    equal "$(paths "$NAMES" <samples | tr -d '*' | sort -u)" "$(true_paths)"
}

# The same, where a timer may have missed the short functions.
sampled_are_true() {
    trace-json shapes.data >samples
    equal "$(ends <samples)" root
    paths "$NAMES" <samples | tr -d '*' | sort -u >found
    equal "$(true_paths | comm -13 - found)" ""
    at_least "$(grep -c 'leaf$' found)" 3
}

guessed() {
    jq -r '.stack[] | select(.guessed) | .function // empty' samples | sort -u | grep -Ex "$NAMES" | xargs
}

@test "CFI gives the true stack at every instruction, through lazy binding and a signal" {
    step_through gcc -Wl,-z,lazy
    all_are_true
    equal "$(jq -c '.stack[] | select(.guessed)' samples)" ""
}

@test "clang's CFI gives the true stack at every instruction" {
    step_through clang
    all_are_true
}

@test "a static program without .eh_frame_hdr is unwound" {
    step_through gcc -static -Wl,--no-eh-frame-hdr
    all_are_true
}

@test "the code that a handler returns to is named by its own address" {
    step_through gcc -static
    trace-fold --no-inline shapes.data >folded
    grep -Eq ';middle;_*kill;__restore_rt;handler;leaf ' folded
    equal "$(grep ';handler' folded | grep -v ';__restore_rt;handler')" ""
}

@test "lld's and mold's PLT stubs, which have no CFI, are stepped through as guesses" {
    need ld.lld ld.mold
    for linker in lld mold; do
        step_through gcc -fuse-ld=$linker -Wl,-z,lazy
        all_are_true
        equal "$(guessed)" middle
    done
}

@test "without any CFI, gcc's code gives the true stack at every instruction, marked as guessed" {
    step_through gcc "${NO_CFI[@]}"
    all_are_true
    equal "$(guessed)" "aligned compare handler main middle outer"
}

@test "without any CFI, clang's code gives the true stack at every instruction" {
    step_through clang "${NO_CFI[@]}"
    all_are_true
}

@test ".debug_frame is used, in the program or compressed in a separate debug file" {
    step_through gcc -g "${NO_CFI[@]}"
    all_are_true
    equal "$(guessed)" ""

    step_through_stripped
    all_are_true --symbol-path debug
    equal "$(guessed)" ""
}

@test "a walk that lacked the debug file is finished by a later trace-symbolize" {
    step_through_stripped
    trace-symbolize shapes.data >first.trace
    [[ $(trace-json first.trace | ends) == *no-unwind-info* ]]
    equal "$(trace-symbolize --symbol-path debug first.trace | trace-json | ends)" root
}

# bats test_tags=extra
@test "AArch64: CFI gives true stacks, from leaf functions and through a signal" {
    emulate
    sampled_are_true
}

# bats test_tags=extra
@test "AArch64: signed return addresses are masked" {
    emulate -mbranch-protection=standard
    aarch64-linux-gnu-readelf --debug-dump=frames shapes | grep -c negate_ra_state
    sampled_are_true
    [[ $(guessed) != *outer* ]]
}

# bats test_tags=extra
@test "AArch64: .debug_frame is used, with signed return addresses too" {
    emulate -g -mbranch-protection=standard "${NO_CFI[@]}"
    sampled_are_true
    [[ $(guessed) != *outer* ]]
}

# bats test_tags=extra
@test "AArch64: without any CFI the code gives true stacks" {
    emulate -mbranch-protection=standard "${NO_CFI[@]}"
    sampled_are_true
    [[ $(guessed) == *main*outer* ]]
}

@test "a signal's return is known by its code where it has no CFI" {
    step_through gcc "$UNWIND/own_sigreturn.c"
    all_are_true
}

# bats test_tags=extra
@test "AArch64: a signal's return is known by its code, as the vdso has it" {
    emulate "$UNWIND/own_sigreturn.c"
    sampled_are_true
    equal "$(jq -c '.stack[] | select(.module == "[vdso]")' samples)" ""
}

# bats test_tags=extra
@test "AArch64: a walk by frame pointers finds the stack pointer again where CFI resumes" {
    emulate -s "${NO_CFI[@]}"
    trace-json shapes.data >samples
    at_least "$(under __libc_start_main <samples | wc -l)" 800
    equal "$(under __libc_start_main <samples | ends)" root
}

@test "damaged CFI and damaged stacks cost no sample" {
    need python3
    step_through gcc -Wl,-z,now
    expected=$(trace-fold --samples shapes.data | total)
    cp shapes whole
    read -r start size < <(readelf -SW shapes | sed -n 's/.* \.eh_frame  *PROGBITS *[^ ]* \([^ ]*\) \([^ ]*\).*/\1 \2/p')
    for seed in {1..12}; do
        python3 - "$seed" $((16#$start)) $((16#$size)) <<'END'
import random, struct, sys
seed, start, size = map(int, sys.argv[1:])
random.seed(seed)
program, data = (bytearray(open(name, "rb").read()) for name in ("whole", "shapes.data"))
for _ in range(seed * 2):
    program[start + random.randrange(size)] = random.randrange(256)
at = 16
while at < len(data):
    kind, _, length = struct.unpack_from("<IHH", data, at)
    if kind == 9:  # a sample: copy one word over another, among its registers or in its stack
        words = [at + 32 + 8 * i for i in range(80) if i != 17]
        source, target = random.sample(words, 2)
        data[target:target + 8] = data[source:source + 8]
    at += length
open("shapes", "wb").write(program)
open("damaged.data", "wb").write(data)
END
        trace-fold -q --samples damaged.data >folded
        equal "$(total <folded)" "$expected"
        grep -q ';main' folded
    done
}

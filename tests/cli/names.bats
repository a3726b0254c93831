#!/usr/bin/env bats
# Names from symbol tables: which symbol covers an address, PLT stubs and the vdso.
load ../lib/setup
load ../lib/names

setup_file() {
    need gcc llvm-objdump llvm-nm jq python3
}

# name_at FILE SYMBOL BYTES: the name that we give to an address past a symbol.
name_at() {
    address_of "$1" "$2" "$3" | sample_at "$PWD/${4:-$1}" | leaves
}

shapes() {
    "${1:-gcc}" -shared -nostdlib -Wl,--eh-frame-hdr "$PROGRAMS/symbol_shapes.s" -o shapes.so
}

@test "an address past a symbol's end is unnamed" {
    shapes
    equal "$(name_at shapes.so short_one 7)" short_one
    equal "$(name_at shapes.so short_one 8)" stripped
}

@test "the innermost symbol wins, and a label does not cut a function in two" {
    shapes
    equal "$(name_at shapes.so outer 15)" outer
    equal "$(name_at shapes.so outer 16)" inner
    equal "$(name_at shapes.so label_in_outer 4)" outer
}

@test "a symbol without a size ends at the next symbol or the next unwind entry" {
    shapes
    equal "$(name_at shapes.so unsized 15)" unsized
    equal "$(name_at shapes.so table 0)" stripped
    equal "$(name_at shapes.so before_nameless 15)" before_nameless
    equal "$(name_at shapes.so before_nameless 16)" stripped
}

@test "an exported symbol without a size does not swallow what was stripped" {
    shapes
    strip shapes.so -o stripped.so
    equal "$(name_at shapes.so table 0 stripped.so)" stripped
    equal "$(name_at shapes.so fetch 0 stripped.so)" fetch
}

@test "a file without section headers still names what it exports" {
    need llvm-objcopy
    for style in gnu sysv; do
        gcc -shared -nostdlib -Wl,--hash-style=$style "$PROGRAMS/symbol_shapes.s" -o shapes.so
        llvm-objcopy --strip-sections shapes.so bare.so
        for name in short_one outer fetch chosen; do
            equal "$(name_at shapes.so $name 1 bare.so)" $name
        done
        equal "$(name_at shapes.so short_one 8 bare.so)" stripped
    done
}

@test "aliases go by their public name, and a resolver by its own" {
    shapes
    equal "$(name_at shapes.so __GI___libc_fetch 0)" fetch
    equal "$(name_at shapes.so chosen 0)" choose
}

@test "a return address is named by the call before it, or as a signal's return, or is no caller" {
    need_x86_64
    cat >returns.s <<'END'
        .macro function name, size, last=
        .balign 16
        .type \name, %function
\name:  .cfi_startproc
        .fill \size
        \last
        .cfi_endproc
        .size \name, . - \name
        .endm
        function never_returns, 11, "call next"
        function next, 4
        function pointed_at, 16
        function neighbour, 4
        function __restore_rt, 4
END
    gcc -shared -nostdlib -Wl,--eh-frame-hdr returns.s -o returns.so
    for name in next pointed_at neighbour __restore_rt; do
        echo "$(address_of returns.so next) $(address_of returns.so $name)"
    done | sample_at "$PWD/returns.so" >data
    equal "$(leaves data | xargs)" "never_returns bad-address bad-address __restore_rt"
}

@test "libc's functions have the names that programs call them by" {
    libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
    names=(malloc free puts read write open strtol)
    for name in "${names[@]}"; do
        nm -D "$libc" | awk -v name="$name@@" 'index($3, name) == 1 { print $1 }'
    done | sample_at "$libc" >libc.data
    equal "$(leaves libc.data | xargs)" "${names[*]}"
}

# bats test_tags=extra
@test "Arm's mapping symbols and Thumb bit do not show" {
    need clang ld.lld aarch64-linux-gnu-gcc
    shapes aarch64-linux-gnu-gcc
    equal "$(name_at shapes.so short_one 0) $(name_at shapes.so short_one 8)" "short_one stripped"
    clang --target=thumbv7-linux-gnueabihf -O1 -g -shared -nostdlib -fuse-ld=lld -Wl,--build-id \
        "$PROGRAMS/kernel_module.c" -o thumb.so
    start=$((0x$(address_of thumb.so driver_read) & ~1))
    equal "$(printf %x $start | sample_at "$PWD/thumb.so" | leaves)" driver_read
}

# stubs_are_named COMPILER [FLAG...]: each call in main lands on a stub named after its callee.
stubs_are_named() {
    echo "$*"
    "$@" -Wl,--build-id -O0 "$PROGRAMS/plt_calls.c" -o app
    llvm-objdump -d --disassemble-symbols=main app |
        sed -nE 's/.*\s(callq?|bl)\s+0x([0-9a-f]+) .*/\2/p' | sample_at "$PWD/app" | leaves >called
    equal "$(xargs <called)" "getpid@plt getppid@plt chosen@plt getenv@plt"
    sections=$(readelf -SW app | grep -oE ' \.i?plt[.a-z]*' | sed 's/ /--section=/')
    # shellcheck disable=SC2086
    sample_everywhere app $sections | leaves >stubs
    equal "$(grep -cvE '@plt$|^\.i?plt' stubs)" 0
}

@test "PLT stubs read name@plt under every linker" {
    need ld.gold ld.lld ld.mold
    for linker in bfd gold lld mold; do
        stubs_are_named gcc -fuse-ld=$linker
        stubs_are_named gcc -fuse-ld=$linker -fno-pie -no-pie -Wl,-z,now
    done
}

@test "PLT stubs with landing pads are named" {
    need_x86_64
    need ld.lld
    stubs_are_named gcc -fcf-protection -Wl,-z,ibtplt
    stubs_are_named gcc -fcf-protection -fuse-ld=lld -Wl,-z,force-ibt 2>/dev/null
}

# bats test_tags=extra
@test "AArch64 PLT stubs are named" {
    need aarch64-linux-gnu-gcc ld.lld ld.mold
    stubs_are_named aarch64-linux-gnu-gcc
    stubs_are_named aarch64-linux-gnu-gcc -fuse-ld=gold
    stubs_are_named aarch64-linux-gnu-gcc -no-pie -Wl,-z,force-bti,-z,pac-plt 2>/dev/null
    for linker in lld mold; do
        mkdir $linker && ln -s "$(command -v ld.$linker)" $linker/ld
        stubs_are_named aarch64-linux-gnu-gcc -B$linker
    done
}

@test "every instruction of a stub has the name that objdump gives it" {
    gcc "$PROGRAMS/plt_calls.c" -o app
    objdump -d --no-show-raw-insn app |
        awk -F'[<>:]' '/^[0-9a-f]+ </ { name = $2 } /^ / && name ~ /^[a-z_]+@plt$/ { print $1, name }' >want
    at_least "$(wc -l <want)" 8
    diff <(awk '{ print $2 }' want) <(awk '{ print $1 }' want | sample_at "$PWD/app" | leaves)
}

@test "a static program's stubs are named after their IFUNCs" {
    gcc -static "$PROGRAMS/plt_calls.c" -o app
    sample_everywhere app --section=.plt --section=.iplt | leaves >stubs
    has_line chosen@plt stubs
    has_line memcpy@plt stubs
}

@test "time in the vdso is named" {
    need_perf
    gcc -O2 "$PROGRAMS/read_clock.c" -o read_clock
    record clock.data -F 5000 ./read_clock
    trace-json -q clock.data |
        jq -r '.stack[0] | select(.module == "[vdso]") | "\(.function // .unknown) 1"' >names
    at_least "$(share 'clock_gettime ' <names)" 90
}

# vdso_lends_names COMPILER
vdso_lends_names() {
    cat >vdso.c <<'END'
__attribute__((noinline)) static long body(volatile long *p) { return p[0] * p[1] + p[2]; }
__attribute__((noinline)) static long shared(volatile long *p) { return p[3] - p[4]; }
long get_time(long *p) { return body(p); }
long get_this(long *p) { return shared(p); }
long get_that(long *p) { return shared(p + 1); }
END
    need "$1" llvm-objcopy
    mkdir symbols
    "$1" -O2 -shared -nostdlib -Wl,--eh-frame-hdr,-z,noseparate-code vdso.c -o vdso.so
    llvm-objcopy --strip-all vdso.so symbols/vdso.so
    { address_of vdso.so body 4 && address_of vdso.so shared; } | sample_at vdso.so --as '[vdso]' >data
    equal "$(leaves --symbol-path symbols data | xargs)" "get_time stripped"
}

@test "a vdso function that only jumps lends its name to where it jumps" {
    vdso_lends_names gcc
}

# bats test_tags=extra
@test "AArch64: so does one of its vdso" {
    vdso_lends_names aarch64-linux-gnu-gcc
}

@test "a file that is cut short is damaged, not stripped" {
    gcc -g -O2 "$PROGRAMS"/inlined_mix{,_text}.c -o app
    address_of app spin | sample_at "$PWD/app" >data
    head -c 2000 app >short && mv short app
    equal "$(leaves data)" file-damaged
}

#!/usr/bin/env bats
# trace-addr2line --filter.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/names

setup_file() {
    need gcc clang llvm-nm llvm-symbolizer
}

# marked MARK FUNCTION: what the filter should add for that line of the program.
marked() {
    echo "${2:-$1} at backtraces.c:$(grep -n "// MARK $1" "$PROGRAMS/backtraces.c" | cut -d: -f1)"
}

added() {
    trace-addr2line -s --filter "$@" | grep -o '[a-z_]* at backtraces.c:[0-9]*'
}

stack() {
    for mark in peek middle outer main; do marked $mark; done
}

@test "glibc's backtraces get the line of each call, and of the instruction that a signal stopped" {
    need_x86_64
    for flags in '' -rdynamic -no-pie '-no-pie -rdynamic'; do
        # shellcheck disable=SC2086 # they are several
        gcc -O2 -g $flags "$PROGRAMS/backtraces.c" -o app
        ./app >log
        diff <(added <log) <(for _ in 1 2; do marked handler on_fault && stack; done)
    done
    run --separate-stderr -0 trace-addr2line --filter log
    [[ $stderr != */app:* ]]
    objcopy --only-keep-debug app any.debug
    cp app whole && strip app
    equal "$(added -e any.debug log | wc -l)" 10
    mv whole app
    mkdir elsewhere
    mv app elsewhere
    run --separate-stderr -0 trace-addr2line --filter log
    [[ $stderr == *"/app: file-missing: "* ]]
    equal "$(added -e elsewhere/app log | wc -l)" 10
    equal "$(added --symbol-path elsewhere log | wc -l)" 10
}

@test "a sanitizer's report gets its frames, but not from another build" {
    clang -O1 -g -fsanitize=address -Wl,--build-id "$PROGRAMS/backtraces.c" -o app
    run -1 env ASAN_OPTIONS=symbolize=0 ./app overrun
    echo "$output" >log
    diff <(added <log | head -4) <(stack)
    mkdir old
    mv app old/renamed
    gcc -g -Wl,--build-id "$PROGRAMS/backtraces.c" -o app
    run --separate-stderr -0 trace-addr2line --filter <log
    [[ $output != *backtraces.c* && $stderr == *"/app (build ID "*"another build"* ]]
    diff <(added --symbol-path old <log | head -4) <(stack)
}

# kernel_frame FILE FUNCTION ADDRESS: as the kernel prints it.
kernel_frame() {
    local start size
    read -r start size _ < <(llvm-nm -S "$1" | grep " $2\$")
    printf '%s+0x%x/0x%x' "$2" $((0x$3 - 0x$start)) $(((0x$size + 15) / 16 * 16))
}

@test "an oops gets its frames from the image and the modules, if their build IDs and sizes fit" {
    need_x86_64
    mkdir modules
    gcc -O2 -g -no-pie -Wl,--build-id "$PROGRAMS/backtraces.c" -o vmlinux
    gcc -O2 -g -c "$PROGRAMS/backtraces.c"
    ld -r --build-id backtraces.o -o modules/my-driver.ko
    after_call() {
        llvm-objdump -d --no-show-raw-insn --disassemble-symbols=outer "$1" | awk 'found { print $1; exit } /call/ { found = 1 }' | tr -d :
    }
    id=$(readelf -n vmlinux | sed -n 's/.*Build ID: //p')
    cat >log <<END
[   12.345678] CPU: 1 PID: 9 Comm: a b Tainted: G           O       6.1.0-test #1 $id
[   12.345679] RIP: 0010:$(kernel_frame vmlinux peek "$(address_of vmlinux peek)")
[   12.345680] Call Trace:
Dec 29 10:00:00 node1 kernel:  $(kernel_frame vmlinux outer "$(after_call vmlinux)")
[   12.345681]  ? $(kernel_frame backtraces.o outer "$(after_call backtraces.o)") [my_driver]
[   12.345682]  outer+0x5/0x900
END
    run --separate-stderr -0 added --vmlinux vmlinux --symbol-path modules log
    equal "$output" "$(marked peek && for _ in 1 2; do marked middle && marked outer; done)"
    [[ $stderr == *"the kernel 6.1.0-test (build ID $id): No single function"* ]]
    sed "s/$id/$(printf '%040d' 7)/; s/my_driver/& $(printf '%040d' 8)/" log >other
    trace-addr2line --filter --vmlinux vmlinux --symbol-path modules other 2>errors | cmp - other
    equal "$(grep -cE 'kernel .*another build|my_driver.ko .*file-missing' errors)" 2
}

@test "all other bytes pass unchanged, and so do the ends of lines" {
    gcc -O2 -g "$PROGRAMS/backtraces.c" -o app
    python3 - >noise <<'END'
import random, sys
chance = random.Random(1)
words = [b"(", b")", b"[0x1]", b"+0x", b"/0x4", b"#1 ", b"BuildId: ", b"\0", b"\xff", b"\r", b"\n", b"CPU: ", b" Comm: ", b"ainted", b" #", b"]", b"[", b" ", b"q"]
sys.stdout.buffer.write(b"".join(chance.choices(words, k=200000)) + b"x" * 3000000 + b"\n\nno end")
END
    trace-addr2line -q --filter noise | cmp - noise
    trace-addr2line -q --filter < <(cat noise) | cmp - noise
    ./app >log
    sed 's/$/\r/' log | trace-addr2line -q --filter | cmp - <(trace-addr2line -q --filter log | sed 's/$/\r/')
    trace-addr2line -q --filter log | sed '/^        inlined by /d; s/\] in .*/]/' | cmp - log
}

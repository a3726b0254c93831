#!/usr/bin/env bats
# The names and the roots of programs that neither glibc nor a C++ compiler made.
load ../lib/setup
load ../lib/recordings
load ../lib/names
load ../lib/unwind

@test "musl: a thread's stack starts at one __clone, and its call chain is whole too" {
    need_perf
    need musl-gcc
    cat >program.c <<'END'
#include <pthread.h>
__attribute__((noinline)) void *work(void *unused) {
    for (volatile long i = 0; i < 50000000; i++);
    pthread_self();
    return (void *)pthread_self;
}
int main(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); return pthread_join(thread, 0); }
END
    musl-gcc -static -O0 program.c -o program
    record perf.data --all-user --call-graph dwarf ./program
    equal "$(trace-json -q perf.data | under work | paths '.*clone|start|work')" "__clone* start work"
    equal "$(trace-json -q perf.data | under work | ends)" root
    record perf.data --all-user -g ./program
    equal "$(trace-json -q perf.data | under work | under start | ends)" root
}

@test "lld's retpoline PLT has names, and a walk goes through every part of it" {
    need_x86_64
    need ld.lld
    echo 'int tiny(int); int main(int n) { return tiny(n) + 1; }' >program.c
    echo 'int tiny(int n) { return n; }' | gcc -shared -fPIC -xc - -o libtiny.so
    for binding in lazy now; do
        gcc -O1 -no-pie -fuse-ld=lld -Wl,-z,retpolineplt,-z,$binding program.c -L. -ltiny -o program
        llvm-objdump -d --no-show-raw-insn program >code
        make_up perf.data <<END
code = [(int(at, 16), text) for at, text in re.findall(r"(\w+):\s+(.*)", open("code").read().split("program:")[1].split("\n", 1)[1].replace(">:", "").replace("section .", "").replace(":\n", "\n"))]
index = lambda pattern, after=0: next(i for i, (at, text) in enumerate(code) if at >= after and re.match(pattern, text))
call = index("callq", symbols("program")["main"])
entry = index("", int(code[call][1].split()[1], 16))
thunk, back = index(r"movq\s+%r11, \(%rsp\)"), code[call + 1][0]
r = Recording(USUAL + " REGS_USER STACK_USER", registers=1 << 7 | 1 << 8)
r.machine("x86_64")
r.map_program(5, "$PWD/program")
for at, pushed in (entry, []), (entry + 1, []), (thunk, [code[entry + 2][0]]), (thunk + 1, [7]):
    r.sample(5, code[at][0], chain=[], registers=[0x7ffc0000, code[at][0]], memory=[*pushed, back])
END
        equal "$(chains --sysroot / perf.data | xargs)" "main;tiny@plt main;tiny@plt main;.plt main;.plt"
    done
}

# named SYMBOL...: what a library with those functions shows.
named() {
    for symbol; do printf '.type "%s", @function\n"%s": .fill 4\n.size "%s", 4\n' "$symbol" "$symbol" "$symbol"; done >library.s
    gcc -shared -nostdlib library.s -o library.so
    for symbol; do address_of library.so "$symbol"; done | sample_at "$PWD/library.so" >data
    leaves data
}

@test "Ada is demangled as c++filt does it, but only in a program that has GNAT's runtime" {
    symbols=(shop__cart__total _ada_shop shop__cart__total__2 shop__Oadd shop__workerTKB)
    equal "$(named "${symbols[@]}" __gnat_malloc)" "$(c++filt -s gnat "${symbols[@]}")
__gnat_malloc"
    equal "$(named uv__io_poll)" uv__io_poll
}

@test "D is demangled as c++filt does it, less the arguments" {
    symbols=(_Dmain _D4shop4Cart5totalMxFiZi _D3std5stdio__T7writelnTAyaZQnFNfQjZv _D4shop3runFZ5innerMFZv)
    equal "$(named "${symbols[@]}")" "$(c++filt -s dlang "${symbols[@]}" | sed 's/([^()]*\(([^()]*)[^()]*\)*)\( const\)\?$//')"
    equal "$(trace-fold -q --raw-names data | grep -cF "$(c++filt -s dlang "${symbols[1]}")")" 1
}

# bats test_tags=extra
@test "OCaml is demangled as perf does it" {
    need_perf
    need ocamlopt
    echo 'let first x = x let rec ( +! ) n k = if n < 2 then n else (n - 1) +! k + ((n - 2) +! k) let () = ignore (36 +! 0)' >shop.ml
    ocamlopt -g shop.ml -o shop
    record perf.data --all-user ./shop
    equal "$(leaves perf.data | grep '^Shop\..*!' | sort -u)" \
        "$(perf script -i perf.data -F ip,sym | awk '$2 ~ /^Shop\..*!/ { print $2 }' | sort -u | grep .)"
}

# bats test_tags=extra
@test ".NET: one method is one function, and the remedy for precompiled code works" {
    need_perf
    export DOTNET_ROOT=${PYTHON_ENVS:-}/dotnet/lib/dotnet DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
    export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1
    [[ -x $DOTNET_ROOT/dotnet ]] || skip "PYTHON_ENVS has no .NET"
    reasons() { trace-diagnose -q --json perf.data | jq -r '.findings[].reason' | sort -u; }
    record perf.data --all-user -F 999 -g "$DOTNET_ROOT/dotnet" --info >/dev/null
    reasons | grep -x file-not-elf
    run -1 grep -x file-damaged <(reasons)
    DOTNET_PerfMapEnabled=3 DOTNET_ReadyToRun=0 record perf.data --all-user -F 999 -g "$DOTNET_ROOT/dotnet" --info >/dev/null
    take_maps
    run -1 grep -x file-not-elf <(reasons)
    trace-json -q perf.data | jq -r '.stack[] | select(.kind == "jit").function' | sort -u >functions
    grep -q '^Microsoft\.DotNet\.[A-Za-z.]*::Main$' functions
    run -1 grep '\(Jitted\|Optimized\|Tier1\|OSR\)\]$' functions
}

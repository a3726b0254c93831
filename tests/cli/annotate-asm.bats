#!/usr/bin/env bats
# trace-annotate --asm: boundaries, names of targets, loops, and code without debug info.
load ../lib/setup
load ../lib/names
load ../lib/annotate

# agrees_with_objdump OBJDUMP FILE LEAST_INSTRUCTIONS [OPTION...]: for perf.data.
agrees_with_objdump() {
    trace-annotate -q --format json "${@:4}" perf.data >annotation
    counts=$(python3 "$ROOT/tests/lib/compare_with_objdump.py" "$1" "$2" <annotation)
    at_least "${counts% *}" "$3"
    at_least "${counts#* }" 1
}

@test "instruction boundaries equal objdump's on libc" {
    need_x86_64
    libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
    # Every function with unwind info, but for the signal trampoline, whose entry starts a byte early.
    readelf -wf -wN "$libc" | sed -n 's/.* pc=0*\([0-9a-f]*0\)\.\..*/\1/p' | sample_at "$libc" >perf.data
    agrees_with_objdump objdump "$libc" 200000 --no-default-paths --symbol-path "${libc%/*}"
}

# bats test_tags=extra
@test "instruction boundaries equal objdump's on OpenBLAS's kernels" {
    need_x86_64
    [[ -f ${PYTHON_ENVS:-}/conda-3.8/lib/libopenblas.so.0 ]] || skip "PYTHON_ENVS has no conda-3.8"
    blas=$(realpath "$PYTHON_ENVS/conda-3.8/lib/libopenblas.so.0")
    nm "$blas" | grep -E ' [tT] (d|sb)(gemm_kernel|gemv_t|gemm_small_kernel_nn)_(SAPPHIRERAPIDS|BULLDOZER|HASWELL)$' |
        cut -d' ' -f1 | sample_at "$blas" >perf.data
    agrees_with_objdump objdump "$blas" 20000 --sysroot /
}

# bats test_tags=extra
@test "AArch64 code agrees with objdump on any host" {
    build aarch64-linux-gnu-gcc -O2 -g
    sample_everywhere app --section=.text >perf.data
    agrees_with_objdump aarch64-linux-gnu-objdump app 100
    trace-annotate -q --asm --function '^(spin|descend)$' perf.data >text
    grep -E 'bl +#?0x[0-9a-f]+ <spin>' text
    grep -E '\\- b\.ne +#?0x[0-9a-f]+ <spin\+0x[0-9a-f]+>  \(loop\)' text
}

@test "calls and jumps are named, a loop is marked, and source stands between" {
    need_x86_64
    build gcc -O1 -g && sample_spin
    trace-annotate --asm --function . perf.data >text
    grep -E 'callq +0x[0-9a-f]+ <printf@plt>' text
    grep -E "app.c:$(line_of mixes) in mix  return \(value" text
    loop_start=$(sed -n 's/.*\\- jne *0x\([0-9a-f]*\) <spin+0x[0-9a-f]*>  (loop)$/\1/p' text | sort -u)
    grep -E " $loop_start  /> " text
    equal "$(query '[.instructions[] | select(.loop_depth > 0) | .function] | unique[]')" spin
    equal "$(query '.instructions[] | select(.text | startswith("div")) | .loop_depth' --function spin)" 1
}

@test "--intel changes the syntax, and --context leaves out instructions far from samples" {
    need_x86_64
    build gcc -O0 -g
    address_of app spin 1 | sample_at "$PWD/app" >perf.data
    trace-annotate --asm perf.data | grep -E '100.00%.*movq +%rsp, %rbp'
    trace-annotate --intel perf.data | grep -E '100.00%.*mov +rbp, rsp'
    equal "$(trace-annotate --asm perf.data | grep -cE '^.{17} *[0-9a-f]{4}  ')" "$(body spin | wc -l)"
    equal "$(trace-annotate --asm --context 1 perf.data | grep -cE '^.{17} *[0-9a-f]{4}  ')" 3
}

@test "a call through the global offset table is named" {
    need_x86_64
    build gcc -O1 -fno-plt && sample_spin
    trace-annotate --asm --function main perf.data | grep -E 'callq +\*.*%rip\) <printf>'
}

@test "the cold part of a function is listed with it, and the jump back from it is no loop" {
    need_x86_64
    build gcc -O2 -g
    { address_of app spin && address_of app spin.cold; } | sample_at "$PWD/app" >perf.data
    trace-annotate --asm perf.data >text
    equal "$(grep -c ': self' text)" 1
    grep "^spin (app): self 100.00% (2)" text
    grep "total  spin.cold at 0x$(address_of app spin.cold)" text
    grep -E 'j[a-z]+ +0x[0-9a-f]+ <spin.cold>' text
    grep "// is cold" text
    equal "$(grep -c '(loop)' text)" 1
}

@test "it needs no debug info, nor even symbols" {
    build gcc -O1 && sample_spin
    body spin | sed 's/ .*//; s/^/0x/' >expected
    run -0 trace-annotate perf.data
    [[ $output == *"no lines (no-debug-info)"*"--asm shows"* ]]
    query '.instructions[].address' --function spin | diff - expected
    sed -n 3p expected | sample_at "$PWD/app" >perf.data
    strip app
    query '.instructions[].address' --function '[app]' | diff - expected
}

@test "data among the code does not hide an instruction that was sampled" {
    need_x86_64
    printf '%s\n' '.globl main' '.type main, @function' 'main: jmp 1f' '.byte 0x48, 0xb8' \
        '1: xor %eax, %eax' 'ret' '.fill 8, 1, 0x90' '.size main, . - main' >app.s
    gcc -Wl,-z,noexecstack app.s -o app
    address_of app main 4 | sample_at "$PWD/app" >perf.data
    equal "$(query '.instructions[1:5][] | "\(.bytes)=\(.self)"' | xargs)" "48=0 b8=0 31c0=1 c3=0"
}

@test "generated code is listed from a jitdump, with its lines; a perf map says that it has none" {
    need_perf
    gcc -O1 "$PROGRAMS/jit_steps.c" -o steps
    seq -f 'statement %g' 9 >alpha.src
    record perf.data -k mono ./steps region 0 load 0 alpha 7 run 0 a
    trace-annotate -q --asm --module jit --source-path . perf.data >text
    grep "^alpha (jit): self" text
    grep "alpha.src:7  statement 7" text
    grep '<alpha>  (loop)' text
    equal "$(query '[.instructions[].self] | add' --module jit)" \
        "$(trace-fold -q --samples perf.data | grep 'alpha [0-9]*$' | total)"

    record perf.data ./steps region 0 list 0 beta run 0 b
    trace-annotate -q --asm --function beta perf.data | grep "no instructions: a perf map holds no code"
}

@test "the kernel's instructions come from its image" {
    build gcc -O1 -g -no-pie -Wl,--defsym=_text=main
    printf '%x\n' $((0xffffffff82000000 + 1)) |
        sample_at '[kernel.kallsyms]_text' --kernel ffffffff82000000 --build-id-of app >perf.data
    equal "$(query '.instructions[].address' --vmlinux app | xargs)" "$(body main | sed 's/ .*//; s/^/0x/' | xargs)"
}

@test "a function that was inlined in many places is listed hottest first, up to 20 of them" {
    mkdir src
    {
        echo 'volatile int sink; static inline __attribute__((always_inline)) void bump(void) { sink++; }'
        seq -f 'void host%g(void) { bump(); }' 25
        echo 'int main(void) { return 0; }'
    } >src/app.c
    build gcc -O1 -g
    for host in {1..25} 17; do body "host$host" | sed -n '2s/ .*//p'; done | sample_at "$PWD/app" >perf.data
    trace-annotate --asm --function bump perf.data >text
    equal "$(grep -o 'total  host[0-9]*' text | sed -n '1p; 2p; $=' | xargs)" "total host17 total host1 20"
    grep "in 5 colder places" text
    equal "$(trace-annotate --asm --function bump --top 0 perf.data | grep -c 'total  host')" 25
}

@test "Node's jitdump gives its generated code with lines" {
    need node
    need_perf
    record perf.data -k mono -F 499 node --perf-prof "$PROGRAMS/hot_fib.js" >/dev/null
    trace-annotate -q --asm --module jit --function fib perf.data >text
    grep -E 'hot_fib.js:[0-9]+ .*fib\(' text
    at_least "$(query '[.instructions[].self] | add' --module jit --function fib)" 10
    equal "$(query '([.instructions[].self] | add) == ([.functions[].self] | add)' --module jit --function fib)" true
}

@test "a kernel module is listed, and its unrelocated calls get no false target" {
    need_x86_64
    echo 'int helper(int); int driver_read(int n) { return helper(n) + 1; }' >driver.c
    mkdir modules
    gcc -O2 -g -c driver.c && ld -r --build-id driver.o -o modules/driver.ko
    echo ffffffffc07f0000 |
        sample_at /lib/modules/6.1/driver.ko --kernel ffffffffc07f0000 --build-id-of modules/driver.ko >perf.data
    equal "$(query '.instructions[] | select(.text | startswith("call")) | "\(.line) \(.target)"' \
        --symbol-path modules)" "1 null"
}

@test "inlined code keeps its instructions when a filter has taken its caller away" {
    build gcc -O2 -g && sample_spin
    sampled='[.instructions[] | select(.self > 0 and .inlined_function == "mix") | .address]'
    expected=$(query "$sampled" --function '^mix$')
    at_least "$(jq length <<<"$expected")" 3
    trace-filter -q --show-from '^mix$' -o filtered perf.data && mv filtered perf.data
    equal "$(query "$sampled" --function '^mix$')" "$expected"
}

#!/usr/bin/env bats
# The limits in tracesym(7) and trace(5): input past one is refused, and input below them takes no
# quadratic time. The caps are many times what a run needs, and far below what a quadratic one does.
load ../lib/setup
load ../lib/recordings
load ../lib/names

# capped COMMAND...: with 15 seconds of CPU and 1 GiB. A sanitizer needs more of both.
capped() (
    if [[ -n ${SANITIZE:-} ]]; then ulimit -t 100; else ulimit -t 15 -v $((1 << 20)); fi
    exec "$1" -q -j2 "${@:2}"
)

# scales SAMPLES FILE [OPTION...]: leaves the folded stacks in ./folded.
scales() {
    capped trace-symbolize --no-default-paths -o trace "${@:2}"
    capped trace-fold --samples --pid -o folded trace
    equal "$(total <folded)" "$1"
    capped trace-diagnose -o diagnosis trace
    capped trace-report --tree -o report trace
}

# bats test_tags=extra
@test "100,000 mappings of as many files, and 100,000 forks of their process" {
    make_up perf.data <<'END'
for i in range(100000):
    r.mmap(5, (i + 1) << 16, 0x1000, f"/absent/{i}.so")
for i in range(100000):
    r.fork(10 + i, 5)
    r.mmap(10 + i, 0x1000, 0x1000, "/absent/own.so")
    r.sample(10 + i, (i + 1) << 16)
END
    scales 100000 perf.data
    equal "$(grep -c '\.so]' folded)" 100000
}

# bats test_tags=extra
@test "100,000 children of a process with 300 libraries, each with a page of generated code" {
    python3 "$ROOT/tests/bench/generate_growth.py" forks 100000 perf.data
    scales 100000 perf.data
}

# bats test_tags=extra
@test "3,000 small libraries, each with its own lines" {
    python3 "$ROOT/tests/bench/generate_growth.py" libraries 3000 perf.data
    capped trace-json -o json perf.data
    equal "$(jq -r '.stack[0] | "\(.function):\(.line)"' json | uniq -c | xargs)" "3000 twice:1"
}

# bats test_tags=extra
@test "100,000 mappings that each replace the last, of one build under as many paths" {
    make_up perf.data <<'END'
for i in range(100000):
    r.mmap(5, 0x1000, 0x1000, f"/absent/{i}/plugin.so")
    r.build_id(f"/absent/{i}/plugin.so", "ab" * 20)
    r.sample(5, 0x1000)
END
    scales 100000 perf.data
}

# bats test_tags=extra
@test "100,000 anonymous mappings, and a perf map of a million lines" {
    make_up perf.data <<'END'
for i in range(100000):
    r.mmap(4000005, (i + 1) << 16, 0x1000, "//anon")
    r.sample(4000005, (i + 1 << 16) + 0x95)
END
    mkdir maps
    awk 'BEGIN { for (i = 0; i < 1e6; i++) printf "%x00%x0 10 f%d\n", i / 10 + 1, i % 10, i }' \
        >maps/perf-4000005.map
    scales 100000 perf.data --symbol-path maps
    equal "$(grep -c ';f[0-9]*9 1$' folded)" 100000
}

# bats test_tags=extra
@test "100,000 processes with generated code, each the child of the last" {
    make_up perf.data <<'END'
for pid in range(4000000, 4100000):
    r.fork(pid, pid - 1)
    r.mmap(pid, pid << 12, 0x1000, "//anon")
    r.sample(pid, pid << 12)
END
    scales 100000 perf.data
}

# bats test_tags=extra
@test "100,000 unrelated processes with generated code" {
    make_up perf.data <<'END'
for pid in range(4000000, 4100000):
    r.comm(pid, "node", exec=True)
    r.mmap(pid, 0x1000, 0x1000, "//anon")
    r.sample(pid, 0x1000)
END
    mkdir maps
    awk 'BEGIN { for (pid = 4000000; pid < 4005000; pid++) {
        map = "maps/perf-" pid ".map"; print "1000 10 f" pid >map; close(map) } }'
    scales 100000 perf.data --symbol-path maps
    equal "$(grep -cE -- '-([0-9]+);f\1 1$' folded)" 5000
}

# bats test_tags=extra
@test "50,000 processes whose maps all have the pids of a namespace" {
    make_up perf.data <<'END'
for i in range(1, 50001):
    r.comm(4000000 + i, "node", exec=True)
    r.mmap(4000000 + i, i << 16, 0x1000, "//anon")
    r.sample(4000000 + i, i << 16)
END
    mkdir maps
    awk 'BEGIN { for (i = 1; i <= 50000; i++) {
        map = "maps/perf-" i ".map"; printf "%x0000 10 f%d\n", i, 4000000 + i >map; close(map) } }'
    scales 50000 perf.data --symbol-path maps
    equal "$(grep -cE -- '-([0-9]+);f\1 1$' folded)" 50000
}

# bats test_tags=extra
@test "100,000 kernel modules" {
    make_up perf.data <<'END'
for i in range(100000):
    r.kernel_mmap(2**63 + (i << 12), 0x1000, f"[module{i}]")
    r.sample(5, 2**63 + (i << 12), mode=KERNEL)
END
    scales 100000 perf.data
}

@test "100,000 events" {
    awk 'BEGIN { for (i = 0; i < 1e5; i++) printf "app 5 1.%06d: 1 event%d:\n\t1000 f (/a)\n\n", i, i }' >script
    scales 1 script
    equal "$(capped trace-json --info trace | jq '.events | length')" 100000
}

@test "100,000 streams in one" {
    trace-symbolize -q -o one <<<'main;f 1'
    python3 -c 'import sys; sys.stdout.buffer.write(open("one", "rb").read() * 100000)' >many
    scales 100000 many
}

# deep_stack COUNT FORMAT: a folded stack of numbered frames.
deep_stack() {
    seq -f "$2" -s ';' "$1" | tr '\n' ' '
    echo 1
}

@test "stacks of 16,384 frames pass through every command, and a deeper one is refused" {
    for name in f%.0f g%.0f h%.0f; do deep_stack 16384 "$name"; done >deep
    scales 3 deep
    capped trace-fold trace | cmp - deep
    for command in trace-json trace-annotate "trace-filter --collapse-recursion" \
        "trace-export --format "{pprof,perf-script,speedscope}; do
        # shellcheck disable=SC2086 # several words
        capped $command -o out trace
    done
    deep_stack 16385 f%.0f >>deep
    run -3 capped trace-fold -o folded deep
    [[ $output == *"deep: "*"line 4"* ]]
    equal "$(total <folded)" 3
}

@test "a line without an end is refused in bounded memory" {
    run -3 capped trace-fold -o folded <(awk 'BEGIN { while (i++ < 50000) print "main 1" }' &&
        head -c 1100M /dev/zero | tr '\0' a)
    [[ $output == *"line 50001"* ]]
    equal "$(<folded)" "main 50000"
}

stream_header() {
    printf '\x5b\x2a\x4d\x18\x0c\0\0\0tracesym\1\0\0\0'
}

# stream_of: one block, with a string, a location, and what the Python on standard input adds by
# calling record(TAG, FIELD...).
stream_of() {
    stream_header
    python3 -c '
import sys
def number(n): return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + number(n >> 7)
def record(tag, *fields):
    body = b"".join(field if isinstance(field, bytes) else number(field) for field in fields)
    sys.stdout.buffer.write(number(tag) + number(len(body)) + body)
record(1, b"root")
record(5, 0, 0, 0, 0, 1, 2, 1, 0, 0)
exec(sys.stdin.read())
record(15, 1)' | zstd -c
}

@test "a stream is read up to each limit, and refused one past it" {
    while read -r limit script; do
        echo "$script"
        stream_of <<<"n = $limit; $script" | capped trace-fold
        stream_of <<<"n = $limit + 1; $script" >past
        run -3 capped trace-fold past
        [[ $output == "trace-fold: past: "*limit* ]]
    done <<'END'
2**20 record(1, b"x" * n)
2**22 record(99, bytes(n))
16384 record(6, 1, n, *[1] * n)
16384 record(7, n, *[1] * n)
1024 record(11, 1, 2, 0, 0, n, *[1, 0, 0, 0, 0] * n)
1024 record(2, 0, 0, 0, 0, 0, 0, n, *[1, 1] * n)
64 record(1, b"ab" * n); record(4, 0, 1, 2, *[0] * 8)
2**24 [record(99, bytes(2**22 - 5)) for _ in range(3)]; record(99, bytes(n - 3 * 2**22 - 25))
END
}

@test "a block that is a decompression bomb is refused, whether or not it states its size" {
    for stated in False True; do
        stream_header >bomb
        python3 >>bomb <<END
import sys
header = b"\xc4\x50" + (2**32).to_bytes(8, "little") if $stated else b"\x04\x50"
run, last = ((2**17 << 3 | 2 | end).to_bytes(3, "little") + b"\0" for end in (0, 1))
sys.stdout.buffer.write(b"\x28\xb5\x2f\xfd" + header + run * (2**15 - 1) + last + bytes(4))
END
        run -3 capped trace-fold bomb
        equal "$output" "trace-fold: bomb: the block at byte 20 is larger than the limit of 16 MiB"
    done
}

@test "a compressed record that is a decompression bomb is refused, and earlier samples are kept" {
    make_up perf.data <<'END'
r.sample(5, 0x1000)
r.round()
# A zstd frame in which each sample is two blocks: its header as it is, and a run of zeroes.
size = 65528
header = struct.pack("<IHH", 9, USER, size)
blocks = (len(header) << 3).to_bytes(3, "little") + header + (size - 8 << 3 | 2).to_bytes(3, "little") + b"\0"
r.raw(81, b"\x28\xb5\x2f\xfd\0\x50" + blocks * 4300)
for _ in range(20):
    r.raw(81, blocks * 4300)
END
    run -3 capped trace-fold --samples --pid -o folded perf.data
    [[ $output == "trace-fold: perf.data: "*"limit of 256 MiB"* ]]
    equal "$(grep -c -- '-5;' folded)" 1
}

@test "what a command writes is within the limits: labels, build IDs and names" {
    need gcc llvm-nm
    trace-symbolize -q -o trace <<<"$(head -c 2M /dev/zero | tr '\0' f) 1"
    for round in a b c; do
        # shellcheck disable=SC2046 # many words
        trace-symbolize -o trace $(seq -f "--label=$round%.0f=1" 512) trace 2>messages
    done
    [[ $(<messages) == *"1024 labels"* ]]
    equal "$(trace-json -q trace | jq -r '"\(.labels | length) \(.stack[0].function | length)"')" "1024 1048576"

    gcc -x c - -pie -fPIE -o program "-Wl,--build-id=0x$(printf 'ab%.0s' {1..100})" <<<'int main(void) {}'
    make_up perf.data <<END
import os
r.host(os.uname().nodename)
r.mmap(5, 0x10000, 0x10000, "$PWD/program", inode=os.stat("program").st_ino)
r.sample(5, 0x10000 + 0x$(address_of program main))
END
    equal "$(trace-symbolize -q perf.data | leaves)" main
}

#!/usr/bin/env bats
# Remedies are followed to the letter against real runtimes. None is repeated, and no process gets
# another runtime's.
load ../lib/setup
load ../lib/diagnose
load ../lib/recordings
load ../python/interpreters

teardown() {
    take_maps
}

diagnose_stream() {
    trace-diagnose -q --json profile.trace >diagnosis.json
    trace-diagnose -q --all profile.trace
}

# type_in REASON FIELD
type_in() {
    bash -c "$(finding "$1" "$2")"
}

# speaks_only_of RUNTIME: no remedy has a word that is another's. A sample may fall in code that the
# linker folded in Node itself, which is C++.
speaks_only_of() {
    local name words node
    node=$(realpath -q "$(command -v node)" || true)
    while read -r name words; do
        [[ " $* " == *" $name "* ]] ||
            equal "$(jq -r '.findings[] | select(.module // "" | test("^/(usr/)?lib|^\\[") | not) |
                select(.reason != "code-folded" or .module != $node) | .remedy' --arg node "$node" diagnosis.json |
                grep -E -- "$words" || true)" ""
    done <<'END'
c -fno-omit-frame-pointer|(Add|with) -g[ ,.].*(flags|build)|-fasynchronous|-fno-ipa-icf
java -XX:|Java|JVM|jcmd
node --perf-(basic-)?prof|[Nn]ode |V8
dotnet DOTNET_
python trace-python|Numba|-X perf
rust RUSTFLAGS|Cargo|rustc
END
}

interpreted_js() {
    echo 'function hot() { let s = 0; for (let i = 0; i < 1e5; i++) s += i % 7; return s; }
          while (process.cpuUsage().user < 6e5) hot();' >hot.js
}

@test "Node's interpreter is told, and both commands bring the hot function out" {
    need_perf
    need node
    interpreted_js
    record perf.data --all-user -F 499 --call-graph dwarf node --perf-basic-prof --no-opt --no-sparkplug hot.js
    take_maps
    diagnose
    at_least "$(percent interpreted-frames-missing)" 60
    speaks_only_of node
    [[ $(finding interpreted-frames-missing remedy) == "trace-record does what is needed: trace-record node "* ]]
    type_in interpreted-frames-missing shortcut
    follow interpreted-frames-missing
    for input in perf.data profile.trace; do
        at_least "$(trace-fold -q $input | share ';hot ')" 60
        trace-diagnose --json $input >diagnosis.json
        at_least 9 "$(percent interpreted-frames-missing)"
        no_worse_than 10
    done
    rm -f "/tmp/perf-$(trace-json -q profile.trace | jq -s '.[0].pid').map"
}

@test "Node's lines come from following the remedy under trace-record, which then is not repeated" {
    need_perf
    need node
    trace-record -q node "$PROGRAMS/hot_fib.js"
    diagnose_stream
    type_in jit-no-lines command
    diagnose_stream
    at_least "$(trace-fold -q --lines profile.trace | share 'hot_fib.js:[12]\)')" 50
    no_worse_than 10
    run ! grep -E -- '"remedy":"[^"]*write a jitdump with' diagnosis.json
}

@test "Node's lines are there for samples that were named before it wrote its jitdump" {
    need_perf
    need node
    sed s/600000/2000000/ "$PROGRAMS/hot_fib.js" >hot_fib.js
    trace-record -q --perf-option=-m2M node --perf-prof hot_fib.js
    at_least "$(trace-fold -q --lines profile.trace | grep ';fib ' | share 'hot_fib.js:[12]\)')" 95
}

# bats test_tags=extra
@test "a method that the JVM never compiles is told, and comes out; under -Xint nothing helps" {
    need_perf
    need java javac
    {
        echo 'class Huge { static int huge(int x) {'
        for i in {1..1500}; do echo "x = x * 31 + $i;"; done
        echo 'return x; } public static void main(String[] a) { int x = 0;'
        echo 'for (long end = System.nanoTime() + 2000000000L; System.nanoTime() < end;) x += huge(x); } }'
    } >Huge.java
    javac Huge.java
    trace-record -q java -cp . Huge
    diagnose_stream
    at_least "$(percent interpreted-frames-missing)" 50
    speaks_only_of java
    type_in interpreted-frames-missing command
    diagnose_stream
    at_least 9 "$(percent interpreted-frames-missing)"
    no_worse_than 10
    at_least "$(trace-fold -q profile.trace | share ';Huge.huge')" 10
    trace-record -q --call-graph fp java -Xint -cp . Huge
    diagnose_stream
    says interpreted-frames-missing remedy "Nothing helps perf, because"
}

# bats test_tags=extra
@test "Ruby, Perl and LuaJIT are told that only their interpreters show, in their own words" {
    need_perf
    need ruby perl luajit
    while read -r word command; do
        eval "trace-record -q $command"
        diagnose_stream
        at_least "$(percent interpreted-frames-missing)" 80
        says interpreted-frames-missing remedy "$word"
        speaks_only_of
    done <<'END'
rbspy ruby -e '20_000_000.times { |i| i * i }'
NYTProf perl -e '$x += $_ for 1..20_000_000'
-jp luajit -joff -e 'x = 0 for i = 1, 5e7 do x = x + i % 7 end'
END
    for call_graph in dwarf fp; do
        trace-record -q --call-graph $call_graph luajit -e 'local x = 0 for i = 1, 2e8 do x = x + i % 7 end'
        diagnose_stream
        says anonymous-code remedy LUAJIT_USE_PERFTOOLS
        speaks_only_of
    done
}

@test "Go and Rust get their own build flags, and Go's change of stacks is cured" {
    need_perf
    need go rustc
    GOCACHE=$PWD/cache go build -ldflags='-s -w' -o shop "$PROGRAMS/shop.go"
    for call_graph in fp dwarf,512 dwarf; do
        trace-record -q -F 1999 --call-graph $call_graph ./shop
        diagnose_stream
        speaks_only_of
    done
    echo 'package main; import "time"; func main() { for start := time.Now(); time.Since(start) < time.Second; {} }' >clock.go
    GOCACHE=$PWD/cache go build -o clock clock.go
    trace-record -q ./clock
    diagnose_stream
    speaks_only_of
    type_in other-stack command
    diagnose_stream
    gone other-stack
    at_least "$(trace-fold -q profile.trace | share ';runtime.main;')" 80
    echo 'fn main() { let mut s = 0u64; for i in 0..30000000u64 { s = s.wrapping_add(i) } println!("{}", s) }' >sum.rs
    rustc sum.rs
    trace-record -q ./sum
    diagnose_stream
    says no-debug-info remedy "give rustc -g"
    speaks_only_of rust
}

# bats test_tags=extra
@test "a 32-bit program is sent to frame pointers, and never back" {
    need_perf
    need_x86_64
    echo '#include <time.h>
        __attribute__((noinline)) void hot(void) { for (volatile int i = 0; i < 500; i++); }
        int main(void) { while (clock() < CLOCKS_PER_SEC / 2) hot(); }' >app.c
    gcc -m32 -O1 app.c -o app
    ./app || cannot_run "the kernel runs no 32-bit programs"
    for options in '-g' ''; do
        # shellcheck disable=SC2086 # no word, or one
        record perf.data -F 999 $options ./app
        diagnose
        run ! grep -E -- '--call-graph dwarf|machine with that kernel' diagnosis.json
    done
    trace-record -q ./app
    diagnose_stream
    says other-architecture command "--call-graph fp"
    gcc -m32 -O0 -fno-omit-frame-pointer app.c -o app
    type_in other-architecture command
    diagnose_stream
    gone other-architecture
    trace-fold -q profile.trace | grep -F ';main;hot '
    run ! grep -E -- '--call-graph dwarf|machine with that kernel' diagnosis.json
}

# bats test_tags=extra
@test "a Python package that is built as advised has lines, and is still optimised" {
    need_perf
    mkdir package
    echo 'from setuptools import *; setup(name="fast", version="1", ext_modules=[Extension("fast", ["fast.c"])])' >package/setup.py
    echo 'int run(void) { for (volatile int i = 0; i < 3e8; i++); return 0; }' >package/fast.c
    /usr/bin/python3 -m venv --system-site-packages --without-pip venv
    export PATH=$PWD/venv/bin:$PATH PIP_NO_INDEX=1 PIP_FIND_LINKS=$PWD/package/dist PIP_NO_BUILD_ISOLATION=0
    pip() { python -m pip "$@"; }
    (cd package && python setup.py -q sdist && CFLAGS=-g0 python setup.py -q bdist_wheel)
    pip install -q fast
    local library=(venv/lib/*/site-packages/fast*.so)
    local script="import ctypes; ctypes.CDLL('$PWD/${library[0]}').run()"
    trace-record -q python -c "$script"
    diagnose_stream
    command=$(finding no-debug-info remedy)
    command=${command#*record again: }
    eval "${command//PACKAGE/fast}"
    trace-record -q python -c "$script"
    at_least "$(trace-fold -q --lines profile.trace | share ';run \(fast.c:1\)')" 50
    readelf --debug-dump=info "${library[0]}" | grep -E 'DW_AT_producer.* -O3( [^O]*)?$'
}

@test "a library that was deleted, or loaded from memory, is told --buildid-mmap, once" {
    need_perf
    mkdir kept
    gcc -O1 -g -shared -fPIC -x c - -o kept/libpack.so <<<'void squeeze(void) { for (volatile int i = 0; i < 2e8; i++); }'
    local start='import ctypes, os; code = open("kept/libpack.so", "rb").read(); '
    for script in 'f = os.memfd_create("pack"); os.write(f, code); ctypes.CDLL(f"/proc/self/fd/{f}").squeeze()' \
        'open("x.so", "wb").write(code); x = ctypes.CDLL("./x.so"); os.remove("x.so"); x.squeeze()'; do
        record perf.data --all-user -F 499 /usr/bin/python3 -c "$start$script"
        diagnose
        says file-missing remedy --buildid-mmap
        record perf.data --all-user -F 499 --buildid-mmap /usr/bin/python3 -c "$start$script"
        diagnose
        [[ $(finding file-missing remedy) == *--symbol-path* && $(finding file-missing remedy) != *--buildid-mmap* ]]
        at_least "$(trace-fold -q --symbol-path kept perf.data | share ';squeeze ')" 50
    done
}

@test "assembly without .type is named by its label, and without any label is not called stripped" {
    need_perf
    need_x86_64
    assemble() {
        gcc -x assembler - -o app <<END
.text; .globl main; .type main, @function
main: call .Lspin; xor %eax, %eax; ret; .size main, . - main
$1 .Lspin: mov \$400000000, %ecx; 1: dec %ecx; jnz 1b; ret
.section .note.GNU-stack, ""
END
        record perf.data --all-user -F 499 ./app
    }
    assemble ''
    diagnose
    says stripped remedy "not stripped. In assembly, give each function a label"
    assemble spin:
    at_least "$(trace-fold -q perf.data | share ';spin ')" 80
}

# bats test_tags=extra
@test "a running Python is given a py-spy command, whose output is read" {
    need_perf
    need py-spy
    /usr/bin/python3 -c $'def hot():\n while True: pass\nhot()' 3>&- &
    local pid=$! command
    trace-record -q -p $pid --duration 1
    diagnose_stream
    command=$(finding python-frames-missing command)
    py-spy dump -p $pid >/dev/null 2>&1 || { kill $pid; cannot_run "other processes may not be read"; }
    bash -c "${command/-d 10/-d 1}"
    kill $pid
    at_least "$(trace-fold -q python.folded | share 'hot')" 90
}

@test "a Python without frames is first told trace-record, which cures it; if that could not, it is not told again" {
    need_perf
    local script='for i in range(10**7): pass'
    record perf.data --all-user -F 499 /usr/bin/python3 -c "$script"
    diagnose
    grep -A1 'trace-record does what is needed' diagnosis.txt | grep -F "trace-record /usr/bin/python3 -c '$script'"
    type_in python-frames-missing shortcut
    diagnose_stream
    gone python-frames-missing
    no_worse_than 5
    trace-record -q env -i /usr/bin/python3 -c "$script"
    diagnose_stream
    says python-frames-missing remedy "its launcher cleared LD_PRELOAD"
    run ! finding python-frames-missing command
}

# with_command COMMAND: ./perf.data has 100 samples and the Python on standard input, and says that
# this made it.
with_command() {
    make_up perf.data <<END
words_ = "$1".split()
r.features[11] = struct.pack("<I", len(words_)) + b"".join(struct.pack("<I", len(padded(w))) + padded(w) for w in words_)
r.mmap(5, 0x1000, 0x1000, "//anon")
$(cat)
for _ in range(100):
    r.sample(5, 0x1010)
END
    diagnose_here
}

@test "whatever a generator is told, a recording that did just that is told something else" {
    local library program told
    while read -r library program; do
        with_command "perf record -g -- $program" <<<"r.mmap(5, 0x9000, 0x1000, '/opt/$library')"
        for field in command shortcut; do
            told=$(finding anonymous-code $field)
            cp diagnosis.json first.json
            # The environment shows in a recording only through env.
            [[ $told != [A-Z]* ]] || told=$(sed -E 's/(.*) (perf record.* --) /\2 env \1 /' <<<"$told")
            with_command "${told/#trace-record/trace-record --}" <<<"r.mmap(5, 0x9000, 0x1000, '/opt/$library')"
            run ! finding anonymous-code command
            run ! finding anonymous-code shortcut
            cp first.json diagnosis.json
        done
    done <<'END'
libjvm.so java App
libnode.so.108 node app.js
libcoreclr.so dotnet app.dll
libdnnl.so.3 ./train
libllvmlite.so python app.py
END
}

@test "lost samples under trace-record lead to ever less data, and then to why nothing helps" {
    local command='trace-record -F 499 -- ./app' rates=
    while with_command "$command" <<<'r.lost(50)' && command=$(finding samples-lost command); do
        rates+=" $(cut -d' ' -f3 <<<"$command")"
    done
    equal "$rates" " 249 124 62 31 15"
    says samples-lost remedy "Nothing more helps, because"
}

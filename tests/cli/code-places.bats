#!/usr/bin/env bats
# Code that is not simply an ELF file at its path: on huge pages, in an archive, in a container.
load ../lib/setup
load ../lib/recordings
load ../lib/names
load ../lib/diagnose

# write_spinner NAME
write_spinner() {
    echo "volatile long sink; __attribute__((noinline)) void $1(void) { for (long i = 0; i < 50000000; i++) sink++; }"
}

teardown() {
    [[ -z ${running:-} ]] || kill "$running"
}

@test "a program that moves its text to anonymous memory keeps its names and its unwind info" {
    need_perf
    cat >program.c <<END
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
__attribute__((section("hot"), aligned(65536))) void crunch(void);
$(write_spinner crunch)
__asm__(".pushsection hot, \"ax\"\n.subsection 9\n.balign 65536\n.popsection");
int main(void) {
    void *copy = memcpy(malloc(65536), crunch, 65536);
    mmap(crunch, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memcpy(crunch, copy, 65536);
    mprotect(crunch, 65536, PROT_READ | PROT_EXEC);
    crunch();
}
END
    gcc -O1 -w program.c -o program
    for data in "" --data; do
        record perf.data --all-user $data --call-graph dwarf ./program
        perf script -i perf.data --show-mmap-events | grep -c 'r-xp //anon'
        at_least "$(trace-fold -q perf.data | share ';main;crunch ')" 50
    done
}

@test "whole huge pages that end up read-only are a library's text; other memory in its place is a JIT's" {
    make_up perf.data <<'END'
huge = 2 << 20
def library(pid):
    r.mmap(pid, 0x1000, 0x1000, "/program")
    r.mmap(pid, 1 << 32, 4 * huge, "/library.so")
    return (1 << 32) + huge
def anonymous(pid, start, size, **how):
    r.mmap(pid, start, size, "//anon", **how)
    r.sample(pid, start + 1)
anonymous(1, library(1), huge)
anonymous(2, start := library(2), huge, writable=True)
anonymous(2, start, huge)
anonymous(3, library(3), 0x1000)
anonymous(4, library(4), 4 * huge)
anonymous(5, start := library(5), huge, writable=True)
anonymous(5, start, 0x1000)
anonymous(5, start, huge)
END
    equal "$(places perf.data | sed 's/.*perf-.*/jit/; s/^- //' | xargs)" \
        "/library.so+0x200001 jit /library.so+0x200001 jit jit jit jit jit"
}

@test "in a process that perf attached to, moved text is the hole between two pieces of its file" {
    make_up perf.data <<'END'
for pid, offset in (1, 0x5000), (2, 0x9000):
    r.mmap(pid, 0x400000, 0x1000, "/node")
    r.mmap(pid, 0x401000, 0x4000, "/anon_hugepage (deleted)")
    r.mmap(pid, 0x405000, 0x1000, "/node", offset=offset)
    r.sample(pid, 0x402000)
END
    equal "$(places perf.data | xargs)" "- /node+0x2000 - /tmp/perf-2.map+0x402000"
}

@test "code in a file that is not ELF is named by the perf map, and is not called damaged" {
    printf MZ >App.dll
    printf '\177ELF' >cut-short
    echo '0x2000 10 instance int32 [app] Shop.Cart::Total(int32)[PreJIT]' >perf-5.map
    make_up perf.data <<END
r.mmap(5, 0x1000, 0x1000, "$PWD/cut-short")
r.mmap(5, 0x2000, 0x1000, "$PWD/App.dll", offset=0x30000)
for address in 0x2001, 0x2801, 0x1001:
    r.sample(5, address)
END
    equal "$(leaves --sysroot / --symbol-path . perf.data | xargs)" "Shop.Cart::Total file-not-elf file-damaged"
    diagnose --sysroot / --symbol-path .
    says file-not-elf remedy DOTNET_PerfMapEnabled=1
}

@test "libraries inside an archive are named and unwound, also from a stream and a bundle" {
    need_perf
    for name in first second; do
        echo "static __attribute__((noinline)) void ${name}_spin(void) { for (volatile long i = 0; i < 50000000; i++); }
            void $name(void) { ${name}_spin(); __asm__(\"\"); }" >$name.c
        gcc -O1 -g -shared -fPIC -Wl,-z,separate-code $name.c -o $name.so
    done
    { echo PK | dd bs=64K conv=sync && dd bs=1M conv=sync <first.so && cat second.so; } >app.apk 2>/dev/null
    cat >program.c <<END
#include <fcntl.h>
#include <sys/mman.h>
__attribute__((noinline)) void run(long offset) {
    char *page = mmap(0, 65536, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("app.apk", O_RDONLY), offset & -4096);
    ((void (*)(void))(page + offset % 4096))();
    __asm__("");
}
int main(void) { run(0x10000 + 0x$(address_of first.so first)); run(0x110000 + 0x$(address_of second.so second)); }
END
    gcc -O1 program.c -o program
    record perf.data --all-user --call-graph dwarf ./program
    trace-fold -q --lines perf.data >expected
    at_least "$(share ';main[^;]*;run[^;]*;first .first.c:2.;first_spin' <expected)" 10
    at_least "$(share ';main[^;]*;run[^;]*;second .second.c:2.;second_spin' <expected)" 10
    trace-symbolize -q perf.data >perf.trace
    trace-symbolize -q perf.trace | cmp - perf.trace
    trace-bundle -q -o bundle perf.data
    rm app.apk
    trace-fold -q --lines --symbol-path bundle perf.data | diff expected -
}

# start_in_container: ./app/server exists only for the process, and the host has another there.
start_in_container() {
    need_perf
    unshare -m true || cannot_run "mount namespaces are not permitted"
    mkdir app
    { write_spinner inside && echo 'int main(void) { for (;;) inside(); }'; } | gcc -O1 -xc - "$@" -o server
    sed s/inside/decoy_/g server >app/server
    unshare -m sh -c "mount -t tmpfs none app && mv server app && sleep 2.1 && exec $PWD/app/server" 3>&- &
    running=$!
    wait_for grep -q app/server "/proc/$running/maps"
}

@test "the files of a process that still runs in a container are found unasked" {
    start_in_container -Wl,--build-id=none
    record perf.data --all-user -p $running -- bash -c "$(while_it_runs $running)"
    at_least "$(trace-fold -q perf.data | share ';inside ')" 50
    equal "$(trace-fold -q --no-default-paths perf.data | share inside)" 0
    nsenter -t $running -m rm "$PWD/app/server"
    at_least "$(trace-fold -q perf.data | share ';inside ')" 50
    kill $running
    wait $running || running=
    equal "$(trace-fold -q perf.data | share 'inside|decoy')" 0
}

@test "a running program that was deleted is read through /proc, by its build ID" {
    need_perf
    { write_spinner gone && echo 'int main(void) { for (;;) gone(); }'; } | gcc -O1 -xc - -o server
    ./server 3>&- &
    running=$!
    wait_for grep -q /server "/proc/$running/maps"
    record perf.data --all-user -p $running -- bash -c "$(while_it_runs $running)"
    rm server
    at_least "$(trace-fold -q perf.data | share ';gone ')" 50
}

@test "a program that was replaced during the recording lends no name, through a pipe or from a copy" {
    need_perf
    for name in ran never_ran; do
        { write_spinner $name && echo "int main(void) { $name(); }"; } | gcc -O1 -xc - -o $name
    done
    mv ran app
    record perf.data --all-user sh -c './app; mv never_ran app'
    sleep 2.1
    cp perf.data copy.data
    # shellcheck disable=SC2002
    for found in "$(leaves perf.data)" "$(leaves <perf.data)" "$(cat perf.data | leaves)" "$(leaves copy.data)"; do
        [[ $found == *file-changed* && $found != *never_ran* ]]
    done
}

@test "the same build, installed again after the recording, still gives names through a pipe" {
    need_perf
    { write_spinner ran && echo "int main(void) { ran(); }"; } | gcc -O1 -xc - -o app
    record perf.data --all-user ./app
    sleep 2.2
    cp app new && mv new app
    # shellcheck disable=SC2002
    at_least "$(cat perf.data | trace-fold -q | share ';ran ')" 50
}

# Records ./app, which is stripped and has no build ID. built/ has it whole, and another program.
record_without_build_id() {
    need_perf
    mkdir built
    for name in crunch grind; do
        { write_spinner $name && echo "int main(void) { $name(); }"; } | sed /grind/s/50000/60000/ >$name.c
        gcc -O1 -g -Wl,--build-id=none $name.c -o built/$name.full
    done
    strip -o app built/crunch.full
    record perf.data --all-user ./app
}

matched_by() {
    trace-diagnose -q --json "$@" perf.data | jq -r '.modules[] | select(.path | endswith("/app")).matched_by'
}

@test "without a build ID, a file that loads the same bytes is the recorded one, under any name" {
    record_without_build_id
    at_least "$(trace-fold -q --lines --symbol-path built perf.data | share ';crunch .crunch.c:1. ')" 50
    trace-bundle -q --symbol-path built -o bundle perf.data
    rm built/crunch.full
    cp built/grind.full built/app
    equal "$(trace-fold -q --symbol-path built perf.data | share 'crunch|grind')" 0
    at_least "$(trace-fold -q --no-default-paths --symbol-path bundle perf.data | share ';crunch ')" 50
}

@test "a file given under the module's name is the user's word, unless a build ID speaks against it" {
    record_without_build_id
    cp built/grind.full built/app
    at_least "$(trace-fold --symbol-path built/app perf.data 2>errors | share ';grind ')" 50
    grep 'built/app: used as told' errors
    equal "$(matched_by --symbol-path built/app)" user
    gcc -O1 grind.c -o built/app
    equal "$(trace-fold -q --symbol-path built/app perf.data | share grind)" 0
    cp built/crunch.full built/app
    rm app
    at_least "$(trace-fold -q --symbol-path built/app perf.data | share ';crunch ')" 50
    equal "$(matched_by --symbol-path built/app)" user
    gcc -O1 crunch.c -o app
    record perf.data --all-user ./app
    rm app
    equal "$(trace-fold -q --symbol-path built/app perf.data | share crunch)" 0
}

@test "dwz -5 shares DWARF through .debug_sup, which is found by its checksum" {
    need dwz
    gcc -O2 -g "$PROGRAMS"/inlined_mix{,_text}.c -o program
    sample_everywhere program -j .text >data
    frames data >expected
    cp program other
    dwz -5 -m common.sup -M /nowhere/common.sup program other
    mkdir moved && mv common.sup moved/renamed
    equal "$(trace-diagnose -q --json data | jq '[.findings[].reason] | index("dwz-missing") != null')" true
    frames --symbol-path moved data | diff expected -
    trace-bundle -q --symbol-path moved -o bundle data
    frames --no-default-paths --symbol-path bundle data | diff expected -
}

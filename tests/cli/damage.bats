#!/usr/bin/env bats
# Binaries that are damaged, are not files at all, or shrink while they are read.
# DAMAGED_COPIES=N tries more than the usual few.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings
load ../lib/preload

DEMO=$RECORDINGS/demo.data DWARF=$RECORDINGS/dwarf.data
# The demo is render and libcodec.so. Only render is harmed here.
CODEC=(-q --no-default-paths --symbol-path codec)

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    mkdir codec
    cp "$RECORDINGS"/{bin/libcodec.so,debug/libcodec.so.debug} codec
}

# named [OPTION...] FILE...: each frame that has a name, as "MODULE ADDRESS FUNCTION".
named() {
    trace-export -q --format perf-script "$@" | awk '/^\t/ && $2 != "[unknown]" {
        sub(/\+0x.*/, "", $2); print $NF, $1, $2 }' | sort -u
}

# survive FILE PART...: no damage to these parts of FILE, a copy of render, stops a command or
# costs the other module a name.
survive() {
    python3 "$ROOT/tests/lib/damage_elf.py" "$1" damaged "${DAMAGED_COPIES:-4}" "${@:2}"
    named "${CODEC[@]}" "$DEMO" >codec_names
    at_least "$(wc -l <codec_names)" 3
    for copy in damaged/*; do
        echo "$copy"
        trace-symbolize "${CODEC[@]}" --symbol-path "$copy" -o "$copy/trace" "$DEMO" "$DWARF"
        trace-annotate "${CODEC[@]}" --symbol-path "$copy" --format json -o annotated "$copy/trace"
        named "$copy/trace" >"$copy/names"
        equal "$(comm -23 codec_names "$copy/names")" ""
    done
}

# Where the damage is not in the names themselves, or can be seen, each name is one of the right ones.
no_name_is_wrong() {
    named "${CODEC[@]}" --symbol-path "$RECORDINGS/bin" "$DEMO" "$DWARF" >right
    at_least "$(grep -c render right)" 10
    equal "$(grep -vFxf right damaged/*/names)" ""
}

@test "damaged headers and symbol tables cost at most that module's names" {
    survive "$RECORDINGS/bin/render" header segments sections .symtab .strtab .shstrtab .dynsym \
        .rela.plt .note.gnu.build-id
}

@test "damaged DWARF costs at most that module's names" {
    survive "$RECORDINGS/bin/render" .debug_{info,abbrev,line,str,line_str,rnglists,aranges}
}

@test "damaged unwind info and code cost at most that module's callers" {
    survive "$RECORDINGS/bin/render" .eh_frame .eh_frame_hdr .text
}

@test "a file that is cut short, or whose compressed sections are damaged, gives no wrong name" {
    need objcopy
    objcopy --compress-debug-sections=zlib "$RECORDINGS/bin/render" render
    survive render end .debug_{info,abbrev,line,str}
    no_name_is_wrong
}

@test "a FIFO, a device, a directory or a loop of links at a recorded path is only unreadable" {
    mkfifo fifo
    mkdir directory
    ln -s loop loop
    ln -s /dev/zero zero
    make_up perf.data <<END
for i, path in enumerate(["$PWD/fifo", "$PWD/directory", "$PWD/loop", "$PWD/zero", "/dev/null"]):
    r.mmap(5, 0x10000 * (i + 1), 0x1000, path)
    r.sample(5, 0x10000 * (i + 1))
END
    timeout 60 trace-json -q perf.data | jq -r '.stack[0].unknown' >reasons
    equal "$(uniq -c reasons | xargs)" "5 file-unreadable"
    timeout 60 trace-annotate -q --asm perf.data >/dev/null
    timeout 60 trace-diagnose -q --all perf.data >/dev/null
}

@test "a FIFO or a loop of links in place of a perf map, a jitdump or a source file holds nothing up" {
    mkdir -p maps sources/fixtures/demo
    mkfifo maps/perf-5.map maps/jit-5.dump sources/fixtures/demo/render.c
    ln -s perf-6.map maps/perf-6.map
    ln -s codec.c sources/fixtures/demo/codec.c
    make_up perf.data <<END
for pid in 5, 6:
    r.mmap(pid, 0x1000, 0x1000, "$PWD/maps/jit-%d.dump" % pid)
    r.mmap(pid, 0x2000, 0x1000, "//anon")
    r.sample(pid, 0x2000)
END
    equal "$(timeout 60 trace-fold -q --samples --symbol-path maps perf.data | total)" 2
    timeout 60 trace-annotate "${CODEC[@]}" --symbol-path "$RECORDINGS/bin" --source-path sources \
        "$DEMO" >annotated
    grep -q intersect annotated
}

# shrinking FILE SIZE COMMAND...
shrinking() {
    SHRINK=$1 SHRINK_TO=$2 LD_PRELOAD=$PRELOAD "${@:3}"
}

@test "a binary that shrinks while it is read loses its own names, and gives no wrong one" {
    build_preload shrink_file
    named "${CODEC[@]}" "$DEMO" >codec_names
    for size in 0 100 4096 4500 8300 12288 16000 18000 20000; do
        mkdir -p "damaged/$size"
        cp "$RECORDINGS/bin/render" .
        shrinking render "$size" trace-symbolize "${CODEC[@]}" --symbol-path render -o trace "$DWARF" "$DEMO"
        equal "$(stat -c %s render)" "$size"
        named trace >"damaged/$size/names"
        equal "$(comm -23 codec_names "damaged/$size/names")" ""
    done
    no_name_is_wrong
}

@test "a binary that shrinks after it was accepted is called damaged, and its code is not shown" {
    build_preload shrink_file
    mkdir -p root/tmp/tracesym-demo
    cp codec/libcodec.so root/tmp/tracesym-demo
    export SHRINK_AT=root/tmp/tracesym-demo/libcodec.so
    render=root/tmp/tracesym-demo/render
    cp "$RECORDINGS/bin/render" "$render"
    shrinking "$render" 4100 trace-json -q --no-default-paths --sysroot root "$DEMO" |
        jq -r '.stack[] | select(.module // "" | endswith("render")) | .function // .unknown' >found
    equal "$(sort -u found)" file-damaged
    cp "$RECORDINGS/bin/render" "$render"
    shrinking "$render" 4100 trace-annotate -q --no-default-paths --sysroot root --asm "$DEMO" >listing
    run -1 grep -E 'addb? +%al, ?\(%rax\)' listing
}

@test "a recording that shrinks while it is read gives only true samples, a message and exit 3" {
    build_preload shrink_file
    make_up whole.data <<END
for i in range(3000):
    if i == 2000:
        r.mmap(5, 0x100000, 0x1000, "$PWD/codec/libcodec.so")
    r.sample(5, 0x100000 + i, period=i + 1)
END
    trace-symbolize -q -o whole.trace whole.data
    trace-export -q --format perf-script -o whole.script whole.data
    identity='[.time_ns, .tid, .period, .stack[].address]'
    for kind in data trace script; do
        trace-json -q "whole.$kind" | jq -c "$identity" | sort >all
        size=$(stat -c %s "whole.$kind")
        # At once, and for a perf.data also with all of its records waiting in order of time.
        for moment in "" $([[ $kind != data ]] || echo codec/libcodec.so); do
            for cut in $((size * 9 / 10)) $((size - 12)); do
                cp "whole.$kind" input
                run --separate-stderr -3 shrinking input "$cut" env ${moment:+"SHRINK_AT=$moment"} trace-json -q input
                equal "$stderr" "trace-json: input: truncated while it was being read"
                equal "$(jq -c "$identity" <<<"$output" | sort | comm -23 - all)" ""
            done
        done
    done
}

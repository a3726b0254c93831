#!/usr/bin/env bats
# One program with its debug info in every layout gives the frames of the plain build, which
# names-dwarf.bats holds to llvm-symbolizer.
load ../lib/setup
load ../lib/names

setup_file() {
    need gcc clang llvm-objdump objcopy jq python3
}

# build COMPILER [FLAG...]: ./app, from object files beside it, and a recording of all its code.
build() {
    rm -rf app* ./*.o ./*.dwo symbols
    mkdir symbols
    "$@" -O2 -g -ffile-prefix-map="$PROGRAMS"=/src -c "$PROGRAMS"/inlined_mix{,_text}.c
    "$@" -Wl,--build-id inlined_mix{,_text}.o -o app
    sample_everywhere app --disassemble-symbols=main,spin,hash_text >data
}

plain() {
    build "$@"
    frames data >want
    grep -q '"rotate","/src/inlined_mix.h",2' want
}

same_as_plain() {
    diff want <(frames --symbol-path symbols data)
}

# Why lines are missing, as the stream has it.
has_reason() {
    trace-symbolize -q --symbol-path symbols data | zstd -d >records
    grep -qa -- "$1" records
}

separate() {
    objcopy --only-keep-debug "$@" app symbols/app.debug
    strip app
}

compress() {
    objcopy --compress-debug-sections="$1" app
    readelf -SW app | grep -qE '\.zdebug_info|\.debug_info .* C '
}

debuglink() {
    separate
    mv symbols/app.debug .
    objcopy --add-gnu-debuglink=app.debug app
}

shared_with_dwz() {
    cp app app.twin
    dwz -m symbols/shared.debug -M /nowhere/shared.debug app app.twin
}

dwz_compressed() {
    shared_with_dwz
    objcopy --compress-debug-sections=zstd symbols/shared.debug
    separate --compress-debug-sections=zlib
}

LAYOUTS=(
    "separate"
    "separate --compress-debug-sections=zlib"
    "debuglink"
    "compress zlib"
    "compress zlib-gnu"
    "compress zstd"
    "dwz app"
    "shared_with_dwz"
    "dwz_compressed"
)

@test "separate, compressed and dwz debug info give the plain build's frames" {
    need dwz
    for version in 4 5; do
        plain gcc -gdwarf-$version
        cp app original
        for layout in "${LAYOUTS[@]}"; do
            echo "DWARF $version: $layout"
            rm -f app* symbols/*
            cp original app
            $layout
            same_as_plain
        done
    done
}

@test "split DWARF gives the plain build's frames, from .dwo files and from a package" {
    need dwp llvm-dwp
    for flags in {gcc,clang}" -gdwarf-"{4,5}{""," -ffunction-sections"}; do
        echo "$flags"
        # shellcheck disable=SC2086
        plain $flags
        # shellcheck disable=SC2086
        build $flags -gsplit-dwarf
        same_as_plain
        # binutils packs only DWARF 4, and LLVM 14 only its own compiler's DWARF 5.
        case $flags in
        *-gdwarf-4*) dwp -o app.dwp ./*.dwo ;;
        clang*) llvm-dwp -o app.dwp ./*.dwo ;;
        *) continue ;;
        esac
        rm ./*.dwo
        same_as_plain
    done
}

@test "without its .dwo files a program keeps its lines, and --symbol-path brings back its inlines" {
    plain gcc
    build gcc -gsplit-dwarf -gz
    mkdir away && mv ./*.dwo away
    equal "$(chains data | sort -u | xargs)" "hash_text main spin"
    diff <(jq -c '.[0][1:]' want) <(frames data | jq -c '.[0][1:]')
    has_reason dwo-missing
    mv away/* symbols
    same_as_plain
    run ! has_reason dwo-missing
}

@test "another build's .dwo file is not used, and a FIFO in its place is not opened" {
    build gcc -gsplit-dwarf
    gcc -O2 -g -gsplit-dwarf -Dmix=other_mix -c "$PROGRAMS/inlined_mix.c"
    rm inlined_mix_text.dwo && mkfifo inlined_mix_text.dwo
    equal "$(chains data | sort -u | xargs)" "hash_text main spin"
    has_reason dwo-missing
}

@test "without its dwz file, or with another in its place, no name is wrong" {
    need dwz
    plain gcc
    cp app app.twin
    dwz -m shared.debug -M "$PWD/shared.debug" app app.twin
    same_as_plain
    gcc -O2 -g -Dmix=xim -Drotate=etator "$PROGRAMS"/inlined_mix{,_text}.c -o other
    cp other other.twin
    rm shared.debug
    dwz -m shared.debug other other.twin
    has_reason dwz-missing
    diff <(jq -c '.[-1]' want) <(frames data | jq -c '.[-1]')
    equal "$(chains data | grep -cE 'xim|etator|^(spin|hash_text);rotate')" 0
}

@test "MiniDebugInfo names the functions that .dynsym lacks" {
    need xz
    build gcc -rdynamic
    objcopy --only-keep-debug app mini
    objcopy --strip-all --keep-symbol=spin mini
    strip app
    equal "$(leaves data | sort -u | xargs)" "hash_text main stripped"
    xz mini
    objcopy --add-section .gnu_debugdata=mini.xz app
    equal "$(leaves data | sort -u | xargs)" "hash_text main spin"
    has_reason no-debug-info
    truncate -s 100 mini.xz
    objcopy --update-section .gnu_debugdata=mini.xz app
    equal "$(leaves data | sort -u | xargs)" "file-damaged hash_text main"
}

# overwrite SECTION OFFSET BYTES
overwrite() {
    local start
    start=$(readelf -SW app | sed -n "s/.* $1 \+[A-Z]\+ \+[0-9a-f]\+ \([0-9a-f]\+\) .*/\1/p")
    printf %b "$3" | dd of=app bs=1 seek=$((0x$start + $2)) conv=notrunc status=none
}

@test "a compressed section that claims a terabyte costs only the lines" {
    build gcc -gz
    overwrite .debug_info 13 '\x01'
    equal "$(chains data | sort -u | xargs)" "hash_text main spin"
    has_reason debug-info-damaged
}

@test "damage anywhere in the DWARF leaves the symbol table's names" {
    for compiler in gcc clang; do
        build $compiler
        leaves data >want
        cp app original
        for seed in {1..15}; do
            python3 - "$seed" <<'END'
import random, re, subprocess, sys
random.seed(int(sys.argv[1]))
image = bytearray(open("original", "rb").read())
for start, size in re.findall(r"\.debug_\w+ +\w+ +\w+ (\w+) (\w+)", subprocess.getoutput("readelf -SW original")):
    for _ in range(random.randrange(3)):
        image[int(start, 16) + random.randrange(int(size, 16))] = random.choice([0, 255, random.randrange(256)])
open("app", "wb").write(image)
END
            leaves data >got
            diff want got
        done
    done
}

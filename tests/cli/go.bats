#!/usr/bin/env bats
# Go programs, named by their own table whether they are stripped or not.
load ../lib/setup
load ../lib/recordings
load ../lib/names
load ../lib/unwind

# build [GO BUILD OPTION...]: ./shop, and under stripped/ the same file without its symbols.
build() {
    GOCACHE=$BATS_FILE_TMPDIR/cache "${GO:-go}" build "$@" -o shop "$PROGRAMS/shop.go"
    mkdir -p "stripped$PWD"
    "${STRIP:-strip}" -o "stripped$PWD/shop" shop
    run -1 grep -q main.shop <(llvm-nm "stripped$PWD/shop")
}

twins_agree() {
    need_perf
    build
    for call_graph in fp dwarf; do
        record perf.data --all-user --call-graph $call_graph ./shop
        trace-fold -q --lines --why --no-default-paths --sysroot stripped perf.data >stripped.folded
        mkdir -p "whole$PWD" && cp shop "whole$PWD"
        trace-fold -q --lines --why --no-default-paths --sysroot whole perf.data | diff - stripped.folded
        at_least "$(share ';runtime.goexit [^;]*;.*main.shop .shop.go:[0-9]+.;' <stripped.folded)" 30
    done
}

# Every instruction of the package main, against the DWARF of the unstripped file.
lines_agree() {
    build -ldflags=-compressdwarf=false "$@"
    llvm-objdump -d --no-show-raw-insn shop | awk '/^[0-9a-f]+ </ { inside = /<main\./ }
        inside && /^ +[0-9a-f]+:/ && !/int3|udf/ { sub(":", "", $1); print $1 }' >addresses
    sample_at "$PWD/shop" <addresses | trace-json -q --no-default-paths --sysroot stripped |
        jq -c '[.stack[] | [(.function | sub("\\[.*"; "")), .file, .line]]' >ours
    sed 's/^/0x/' addresses | llvm-symbolizer --obj=shop --output-style=JSON |
        jq -c '[.Symbol[] | [(.FunctionName | sub("\\[.*"; "")), .FileName, .Line]]' | diff - ours
    at_least "$(grep -c 'main.discount.*cart..price.*cart..total' ours)" 1
}

need_current_go() {
    GO=${PYTHON_ENVS:-}/go/bin/go
    [[ -x $GO ]] || skip "PYTHON_ENVS has no Go from conda-forge"
}

@test "a stripped program gives the stacks of its unstripped twin" {
    need go
    twins_agree
}

@test "names, lines and inlined calls are those of the DWARF" {
    need go
    lines_agree
    STRIP=llvm-strip lines_agree
}

# bats test_tags=extra
@test "the table is found when another linker has placed it, and has left its pointers empty" {
    need go ld.lld
    for linker in bfd lld; do
        lines_agree -buildmode=pie -ldflags="-compressdwarf=false -linkmode=external -extldflags=-fuse-ld=$linker"
    done
}

# bats test_tags=extra
@test "the current Go: twins agree, and so does the DWARF, also on AArch64" {
    need_current_go
    twins_agree
    lines_agree
    lines_agree -buildmode=pie
    STRIP=llvm-strip GOARCH=arm64 lines_agree
}

@test "a damaged table gives names, or none, but no crash" {
    need go
    build
    address_of shop main.shop 20 | sample_at "$PWD/shop" >data
    read -r offset size < <(readelf -SW "stripped$PWD/shop" | sed -n 's/.* \.gopclntab *PROGBITS *[0-9a-f]* \([0-9a-f]*\) \([0-9a-f]*\) .*/\1 \2/p')
    cp "stripped$PWD/shop" sound
    for seed in {1..20}; do
        python3 -Sc 'import random, sys
random.seed(sys.argv[1])
data, start, size = bytearray(open("sound", "rb").read()), int(sys.argv[2], 16), int(sys.argv[3], 16)
for _ in range(random.choice((3, 30000))):
    data[start + random.randrange(random.choice((72, size, size, size)) if _ < 3 else size)] = random.randrange(256)
sys.stdout.buffer.write(data)' "$seed" "$offset" "$size" >"stripped$PWD/shop"
        leaves --no-default-paths --sysroot stripped data
    done >found
    has_line main.shop found
    has_line stripped found
}

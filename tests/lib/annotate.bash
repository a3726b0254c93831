# shellcheck shell=bash
# For tests of trace-annotate, on fixtures/programs/annotate_lines.c.

# build COMPILER [FLAG...]: makes ./app from src/app.c, which is a copy unless it is there already.
build() {
    need "$1"
    mkdir -p src
    [[ -f src/app.c ]] || cp -p "$PROGRAMS/annotate_lines.c" src/app.c
    "$@" -fno-omit-frame-pointer -Wl,--build-id "$PWD/src/app.c" -o app
}

# line_of COMMENT
line_of() {
    grep -an "// $1\$" "$PROGRAMS/annotate_lines.c" | cut -d: -f1
}

# body FUNCTION: the instructions of ./app's function, as "ADDRESS TEXT".
body() {
    local start size
    read -r start size _ < <(llvm-nm -S app | grep " $1\$")
    llvm-objdump -d --no-show-raw-insn --start-address=$((0x$start)) \
        --stop-address=$((0x$start + 0x$size)) app | sed -n 's/^ *\([0-9a-f]*\):[[:space:]]*/\1 /p'
}

# return_from CALLER CALLEE: the address after the call.
return_from() {
    body "$1" | grep -A1 -E "(callq?|bl)\s.*<$2[>.]" | sed -n '2s/ .*//p'
}

# sample_spin: perf.data with one sample on each instruction of spin, under three of descend.
sample_spin() {
    local again
    again=$(return_from descend descend)
    body spin | cut -d' ' -f1 |
        sed "s/\$/ $(return_from descend spin) $again $again $(return_from main descend)/" |
        sample_at "$PWD/app" >perf.data
}

# query FILTER [OPTION...]: jq over the JSON of perf.data.
query() {
    trace-annotate -q --format json "${@:2}" perf.data | jq -r "$1"
}

# shown [OPTION...]: the functions in the text for perf.data, on one line.
shown() {
    trace-annotate -q "$@" perf.data | sed -n 's/^\([^ ]*\) (.*): self .*/\1/p' | paste -sd ' '
}

# shellcheck shell=bash
# For tests of names: recordings with a sample on every instruction, and views of their frames.

sample_at() {
    python3 -S "$ROOT/tests/lib/sample_at.py" "$@"
}

# instructions FILE [OBJDUMP OPTION...]: the address of each, in hex, but for padding.
instructions() {
    llvm-objdump -d --no-show-raw-insn "$@" |
        sed -n '/[[:space:]]\(nop\|int3\|udf\)/d; s/^ *\([0-9a-f]\+\):[[:space:]].*/\1/p'
}

# sample_everywhere FILE [OBJDUMP OPTION...]
sample_everywhere() {
    instructions "$@" | sample_at "$(realpath "$1")"
}

# address_of FILE SYMBOL [BYTES PAST IT]
address_of() {
    printf '%x\n' $((0x$(llvm-nm "$1" | awk -v name="$2" '$3 == name { print $1 }') + ${3:-0}))
}

# leaves [OPTION...]: each sample's outermost function, or the reason why it has none.
leaves() {
    trace-json -q "$@" | jq -r '.stack[-1] | .function // .unknown'
}

# chains [OPTION...]: each sample's functions, outermost first.
chains() {
    trace-json -q "$@" | jq -r '[.stack[] | .function // .unknown] | reverse | join(";")'
}

# frames [OPTION...]: all that was found for each sample.
frames() {
    trace-json -q "$@" | jq -c '[.stack[] | [.function // .unknown, .file, .line]]'
}

# agrees_with_llvm LEAST_INLINED_FRAMES FILE [SYMBOL_FILE] < RECORDING
agrees_with_llvm() {
    local counts
    counts=$(trace-json -q | python3 -S "$ROOT/tests/lib/compare_with_llvm.py" "${@:2}") &&
        at_least "${counts#* }" "$1"
}

# has_line TEXT FILE
has_line() {
    grep -qFx -- "$1" "$2" || {
        echo "no line '$1' among:" >&2
        sort -u "$2" | head -50 >&2
        return 1
    }
}

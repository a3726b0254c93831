# shellcheck shell=bash
# What the tests of unwinding share. These read trace-json's output on standard input.
export UNWIND=$PROGRAMS/unwind

# ends: the distinct reasons why the stacks ended.
ends() {
    jq -r .stack_end | sort -u | xargs
}

# under FUNCTION: the samples that have the function in their stack.
under() {
    jq -c --arg name "$1" 'select(any(.stack[]; .function == $name))'
}

# paths REGEX: the distinct sequences, root first, of the functions that match. A star marks a guess.
paths() {
    jq -r --arg names "^($1)\$" '[.stack[] | select(.function // "" | test($names))
        | .function + (if .guessed then "*" else "" end)] | reverse | join(" ")' | sort -u
}

# root_share: the percentage of stacks that reach the root, rounded down.
root_share() {
    jq -r '.stack_end + " 1"' | share '^root '
}

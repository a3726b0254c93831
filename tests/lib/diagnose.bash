# shellcheck shell=bash
# For the tests of trace-diagnose. They look at diagnosis.json, which `diagnose` writes.

# diagnose [ARGUMENT...]: of perf.data. Every diagnosis must also fit the screen, be the same on the
# recording's stream without any file, and account for each unnamed leaf.
diagnose() {
    trace-diagnose -q --json "$@" perf.data >diagnosis.json || (($? == 3))
    trace-diagnose -q "$@" perf.data >diagnosis.txt || (($? == 3))
    trace-symbolize -q "$@" perf.data >perf.trace || (($? == 3))
    cat diagnosis.txt
    at_least 24 "$(fold -w 80 diagnosis.txt | wc -l)"
    cmp diagnosis.json <(trace-diagnose -q --json --no-default-paths perf.trace)
    equal "$(jq '.samples - .attributed' diagnosis.json)" "$(jq '[.findings[] |
        select(.reason | test("no-debug-info|no-lines|dw[oz]-|code-folded|map-reused|python-line") | not).leaf_samples] | add // 0' diagnosis.json)"
}

# finding REASON FIELD: of the worst finding with that reason.
finding() {
    jq -er --arg reason "$1" "[.findings[] | select(.reason == \$reason)][0].$2" diagnosis.json
}

# worst_is REASON [MODULE]
worst_is() {
    equal "$(jq -r '.findings[0].reason' diagnosis.json)" "$1"
    [[ -z ${2:-} ]] || equal "$(finding "$1" module)" "$2"
    grep -qF "[$1]" diagnosis.txt
}

# says REASON FIELD TEXT
says() {
    [[ $(finding "$1" "$2") == *"$3"* ]] || equal "$(finding "$1" "$2")" "...$3..."
}

# percent REASON [MODULE]: how many in 100 samples have the reason, rounded down.
percent() {
    jq --arg reason "$1" --arg path "${2:-}" '100 * ([.findings[] | select(.reason == $reason and
        ($path == "" or .module == $path)).samples] | add // 0) / .samples | floor' diagnosis.json
}

# gone REASON [MODULE]
gone() {
    equal "$(jq -c --arg reason "$1" --arg path "${2:-}" '[.findings[] |
        select(.reason == $reason and ($path == "" or .module == $path))]' diagnosis.json)" "[]"
}

# follow REASON: types the command that the finding gives.
follow() {
    local command
    command=$(finding "$1" command)
    grep -qF -- "$command" <(trace-diagnose -q --all perf.trace)
    bash -c "$command"
}

# no_worse_than SHARE: no finding that costs names or callers has over that many samples in 100.
no_worse_than() {
    equal "$(jq -c --argjson most "$1" '.samples as $all | [.findings[] | select(100 * .samples > $most * $all and
        (.reason | test("no-debug-info|no-lines|line-undecided|workers-apart|code-folded|stripped") | not) or
        100 * .leaf_samples > $most * $all and .reason == "stripped") | [.reason, .samples]]' diagnosis.json)" "[]"
}

# unprivileged COMMAND...: root keeps its files, but loses its powers.
unprivileged() {
    if ((EUID)); then "$@"; else setpriv --bounding-set=-all --inh-caps=-all "$@"; fi
}

need_unprivileged() {
    unprivileged true || cannot_run "privileges cannot be dropped"
}

# Leaves out /tmp, where an earlier process with the same pid may have left a map.
diagnose_here() {
    diagnose --no-default-paths --symbol-path .
}

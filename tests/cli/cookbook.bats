#!/usr/bin/env bats
# The manual's pipelines, run as they are printed.
load ../lib/setup
load ../python/interpreters

# examples PAGE SECTION: the text of the section's examples.
examples() {
    sed -n "/^\.SH $2/,/^\.SH /p" "$ROOT/man/$1" | sed -n '/^\.EX/,/^\.EE/{/^\.E[XE]/!p}' |
        sed "s/\\\\-/-/g; s/\\\\(aq/'/g; s/\\\\(ha/^/g; s/\\\\e/\\\\/g"
}

@test "every pipeline of the cookbook does what it says" {
    flamegraph=$(PATH=$PATH:/usr/share/perl5/Devel/NYTProf type -P flamegraph.pl) || skip "flamegraph.pl is not installed"
    cp "$RECORDINGS/demo.data" perf.data
    ln -s "$ROOT/fixtures" .
    {
        echo "flamegraph.pl() { perl $flamegraph \"\$@\"; }"
        examples trace-cookbook.7 COOKBOOK
    } >cookbook
    TRACE_SYMBOL_PATH=$RECORDINGS/bin bash -euo pipefail cookbook >printed

    grep -F '[stripped]' printed
    grep -F '<title>[libcodec.so: stripped]' flame.svg
    grep -F "are in '^intersect\$', called from" printed
    grep -F 'return mix(ray, 3000);' printed
    grep -E 'render {7,9}intersect$' printed
    grep -F 'samples before' printed
    equal "$(awk 'NF == 2 && $2 ~ /^[0-9]+$/ { sum += $1 } END { print sum }' printed)" \
        "$(awk '$1 == "demo.data" { print $2 }' "$RECORDINGS/totals.tsv")"
    gzip -t app.pb.gz
    jq -e .profiles app.speedscope.json >/dev/null
}

# bats test_tags=extra
@test "the tutorial's commands find the line, and the remedy names the frame" {
    need_perf
    need_python science
    mkdir bin
    printf '#!/bin/sh\nexec %s "$@"\n' "$PYTHON" >bin/python
    chmod +x bin/python
    examples trace-tutorial.7 'A SLOW SCRIPT' >first
    PATH=$PWD/bin:$PATH bash -euo pipefail first >printed
    at_least "$(awk '/np.vstack/ { print int($1); exit }' printed)" 30
    grep -E '%.* vstack \(' printed
    grep -E '%.* -[0-9.]+% .*collect \(slow.py\)' printed
    [[ -s profile.html ]]
    examples trace-tutorial.7 'A FRAME WITHOUT A NAME' >second
    bash -euo pipefail second >printed
    grep -F '[sum: stripped]' printed
    grep -F 'symbol-path DIR' printed
    grep -F 'harmonic (' printed
    grep -F 'sum += 1.0 / i;' printed
}

@test "the README quotes the demo's diagnosis as it is" {
    cd "$ROOT"
    diff <(trace-diagnose --no-default-paths --symbol-path fixtures/recordings/bin fixtures/recordings/demo.data | head -8) \
        <(grep -A7 '^    [0-9.]*% of [0-9,]* samples have' README.md | sed 's/^    //')
}

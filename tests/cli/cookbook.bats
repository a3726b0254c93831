#!/usr/bin/env bats
# The manual's pipelines, run as they are printed.
load ../lib/setup

# examples PAGE SECTION: the text of the section's examples.
examples() {
    sed -n "/^\.SH $2/,/^\.SH /p" "$ROOT/man/$1" | sed -n '/^\.EX/,/^\.EE/{/^\.E[XE]/!p}' |
        sed "s/\\\\-/-/g; s/\\\\(aq/'/g; s/\\\\(ha/^/g; s/\\\\e/\\\\/g"
}

@test "every pipeline of the cookbook does what it says" {
    PATH=$PATH:/usr/share/perl5/Devel/NYTProf
    flamegraph=$(type -P flamegraph.pl) || skip "flamegraph.pl is not installed"
    cp "$RECORDINGS/demo.data" perf.data
    ln -s "$ROOT/fixtures" .
    {
        echo "flamegraph.pl() { perl $flamegraph; }"
        examples tracesym.7 COOKBOOK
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

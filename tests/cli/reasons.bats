#!/usr/bin/env bats
# trace-reasons(7) and reason.def list the same reasons in the same words.

load ../lib/setup

# Each of these gives a line for every reason: "SLUG SENTENCE. REMEDY".
from_table() {
    cpp -P -w -D'REASON(name, slug, family, sentence, remedy)=[slug, sentence, remedy]' \
        -x c "$ROOT/libtrace/model/reason.def" | jq -r '"\(.[0]) \(.[1]). \(.[2])" | rtrimstr(" ")'
}

from_manual() {
    awk '/^\.SH/ { inside = $2 == "REASONS" }
        /^\.(SH|SS|TP)/ { if (entry) print entry; entry = ""; listed = inside && /^\.TP/; next }
        listed { sub(/^\.B /, ""); gsub(/\\-/, "-"); entry = entry (entry ? " " : "") $0 }' \
        "$ROOT/man/trace-reasons.7"
}

@test "the manual has every reason of the table, with its sentence and remedy, and no other" {
    equal "$(from_table | wc -l)" "$(grep -c '^REASON(' "$ROOT/libtrace/model/reason.def")"
    diff <(from_table | sort) <(from_manual | sort)
}

@test "no two reasons share a slug" {
    equal "$(from_table | cut -d' ' -f1 | sort | uniq -d)" ""
}

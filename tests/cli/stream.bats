#!/usr/bin/env bats
# The trace stream, as trace(5) specifies it.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings

setup_file() {
    export DEMO=$BATS_FILE_TMPDIR/demo.trace
    trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o "$DEMO" "$RECORDINGS/demo.data"
}

# with_records FILE: a stream of the records in the file.
with_records() {
    head -c 20 "$DEMO"
    zstd -c "$1"
}

@test "zstd verifies a stream, and a reader written from the manual gets the same samples" {
    zstd -qt "$DEMO"
    zstd -dc "$DEMO" | python3 "$ROOT/tests/lib/read_stream.py" >theirs
    at_least "$(wc -l <theirs)" 1000
    trace-json -q "$DEMO" | jq -c '[.event, .time_ns, .pid, .tid, .comm, .period,
        [.stack[] | [.address, .module, .function // .unknown, .file, .line]]]' | diff - theirs
}

@test "with its names a stream is at most twice the recording under zstd -3" {
    for recording in "$RECORDINGS"/*.data; do
        [[ -f $recording ]] || continue
        at_least $((2 * $(zstd -3c "$recording" | wc -c))) \
            "$(trace-symbolize -q --symbol-path "$RECORDINGS/bin" "$recording" | wc -c)"
    done
}

@test "--no-symbols only converts, and a later run finishes" {
    trace-symbolize --no-symbols "${DEMO_SYMBOLS[@]}" -o bare.trace "$RECORDINGS/demo.data"
    equal "$(zstd -dc bare.trace | grep -ac intersect)" 0
    trace-symbolize -q "${DEMO_SYMBOLS[@]}" bare.trace | trace-json -q | cmp - <(trace-json -q "$DEMO")
}

@test "unknown tags and trailing fields are skipped" {
    zstd -dc "$DEMO" | python3 -c '
import sys
data, at = sys.stdin.buffer.read(), 0
while at < len(data):
    tag, size = data[at:at + 2]
    header = 2 if size < 128 else 3
    size = size if size < 128 else size - 128 + (data[at + 2] << 7)
    body = data[at + header:at + header + size] + {1: b"", 8: b"\0\7\10", 9: b"\0\7\10", 13: b"\0\0\7\10"}.get(tag, b"\7\10")
    sys.stdout.buffer.write(bytes([99, 1, 0, tag, len(body) & 127 | 128, len(body) >> 7]) + body)
    at += header + size' >records
    with_records records | trace-json -q | cmp - <(trace-json -q "$DEMO")
}

# rewrites_say TEXT: each command that writes a stream says that of ./records, and no other command.
rewrites_say() {
    with_records records >later.trace
    for tool in trace-symbolize trace-filter; do
        run --separate-stderr -0 $tool -o out.trace later.trace
        equal "${stderr_lines[0]}" \
            "$tool: later.trace: dropping what this version does not know ($1); upgrade tracesym to keep it"
        equal "$(trace-fold -q out.trace | total)" "$(trace-fold -q "$DEMO" | total)"
    done
    [[ $(trace-fold later.trace 2>&1) != *dropping* ]]
}

@test "a command that rewrites a stream says what it drops of a later release's" {
    zstd -dc "$DEMO" >known
    [[ $(trace-symbolize -o out.trace "$DEMO" 2>&1) != *dropping* ]]
    { printf '\x63\1\0' && cat known; } >records
    rewrites_say "records with tag 99"
    { head -c -3 known && printf '\x0f\2\1\7'; } >records
    rewrites_say "fields in records with tag 15"
    { head -c -3 known && printf '\x0f\1\3'; } >records
    rewrites_say "flags in records with tag 15"
    sed 's/stripped/squashed/' known >records
    rewrites_say "the reason squashed"
}

@test "a stream without its end record is truncated" {
    zstd -dc "$DEMO" | head -c -3 >records
    with_records records >endless.trace
    run --separate-stderr -3 trace-fold -q endless.trace
    equal "$output" "$(trace-fold -q "$DEMO")"
    [[ $stderr == "trace-fold: endless.trace: truncated"* ]]
}

@test "a flipped bit is found" {
    python3 -c '
import sys
data = bytearray(sys.stdin.buffer.read())
data[len(data) // 2] ^= 4
sys.stdout.buffer.write(data)' <"$DEMO" >flipped.trace
    run -3 trace-fold -q flipped.trace
    [[ $output == "trace-fold: flipped.trace: "*damaged* ]]
}

@test "a newer version is refused by name" {
    { head -c 16 "$DEMO" && printf '\2\0\0\0' && tail -c +21 "$DEMO"; } >new.trace
    run ! trace-fold -q new.trace
    [[ $output == *"new.trace: a trace stream of version 2"* ]]
}

@test "a failure early in a pipe reaches its end" {
    head -c 100000 "$RECORDINGS/demo.data" >cut.data
    for input in cut.data absent.data; do
        run -3 bash -c "trace-symbolize -q $input 2>/dev/null | trace-symbolize -q 2>/dev/null | trace-fold -q >/dev/null"
        [[ $output == "trace-fold: $input: "* ]]
    done
}

@test "concatenated streams add up, and a piece cut anywhere takes no other along" {
    whole=$(trace-fold -q "$DEMO" | total)
    equal "$(cat "$DEMO" "$DEMO" | trace-fold -q | total)" $((2 * whole))
    for cut in 1 3 10 16 17 19 20 21 30 2000 -1; do
        head -c "$cut" "$DEMO" >piece
        for order in "piece $DEMO $DEMO" "$DEMO piece $DEMO" "$DEMO $DEMO piece"; do
            run --separate-stderr -3 bash -c "cat $order | trace-fold -q"
            equal "$cut $(total <<<"$output")" "$cut $((2 * whole))"
        done
    done
}

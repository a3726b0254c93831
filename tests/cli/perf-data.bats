#!/usr/bin/env bats
# The perf.data format: the committed recordings, the public ones, and made-up corners.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings

@test "the committed recordings have the samples and periods that perf counted" {
    while read -r name samples period; do
        equal "$name $(trace-json --info "$RECORDINGS/$name" |
            jq -r '.events | "\(map(.samples) | add) \(map(.period) | add)"')" "$name $samples $period"
    done <"$RECORDINGS/totals.tsv"
}

# bats test_tags=extra
@test "each public recording has its stated samples" {
    need_corpus
    while IFS=$'\t' read -r name _ _ samples by_event; do
        trace-json --info "$CORPUS/perf-data/$name" >info
        counts=$(jq -r '[.events[].samples | select(. > 0)] | join(" ")' info)
        if [[ $name == *PerfFormatLost ]]; then
            equal "$counts" "$samples $samples"
        elif [[ $by_event == - ]]; then
            equal "$name $counts" "$name $samples"
        else
            equal "$name $counts" "$name $(sed -E 's/[^ ]*=//g' <<<"$by_event")"
        fi
    done < <(tail -n +2 "$CORPUS/samples.tsv")
}

# bats test_tags=extra
@test "each public recording has its stated leaf modules" {
    need_corpus
    tail -n +2 "$CORPUS/leaf-modules.tsv" | sort >expected
    for name in $(cut -f1 expected | uniq); do
        trace-json -q --no-default-paths "$CORPUS/perf-data/$name" |
            jq -r '.stack[0] | select(.kind == "native") | .module // empty | select(startswith("/"))' |
            sort | uniq -c | awk -v name="$name" -v OFS='\t' '{ print name, $2, $1 }'
    done | sort | diff - expected
}

@test "a file reads the same from standard input, redirected or piped" {
    for name in demo.data compressed.data pipe.data; do
        trace-json -q "$RECORDINGS/$name" >expected
        trace-json -q <"$RECORDINGS/$name" | cmp - expected
        dd if="$RECORDINGS/$name" bs=777 status=none | trace-json -q - | cmp - expected
    done
}

@test "every field of a sample is stepped over" {
    make_up perf.data <<'END'
r = Recording(" ".join(FIELDS))
r.mmap(5, 0x1000, 0x1000, "/a")
r.sample(5, 0x1010, 0x1020, tid=6, cpu=3, period=77, time=9000, branches=[1, 2])
END
    equal "$(trace-json -q perf.data | jq -c '[.pid, .tid, .cpu, .period, .time_ns, .stack[].offset]')" \
        '[5,6,3,77,9000,"0x10","0x20"]'
}

@test "larger attrs, unknown records and unknown features are skipped by their size" {
    for mode in --file --pipe; do
        make_up perf.data "$mode" <<'END'
r = Recording(attr_size=512)
r.raw(40, bytes(range(64)))
r.raw(200, bytes(range(24)))
r.raw(80, words(190) + bytes(range(16)))
r.features[190] = b"from the future"
r.mmap(5, 0x1000, 0x1000, "/a")
r.sample(5, 0x1010)
END
        equal "$(places perf.data)" "- /a+0x10"
    done
}

@test "the payload after an AUXTRACE record is skipped" {
    make_up perf.data <<'END'
r.raw(71, words(16, 0, 0, 0, 0))
r.records.append(b"\xff" * 16)
r.sample(5, 0x1010)
END
    equal "$(places perf.data)" "- no-mapping"
}

@test "a record may be split between two compressed records, of either kind" {
    need zstd
    for kind in 81 83; do
        make_up perf.data <<END
import subprocess
r.mmap(5, 0x1000, 0x1000, "/a")
for i in range(3000):
    r.sample(5, 0x1000 + i)
packed = subprocess.run(["zstd", "-c"], input=b"".join(r.records), capture_output=True, check=True).stdout
r.records = []
for at in range(0, len(packed), 1001):
    piece = packed[at:at + 1001]
    r.raw($kind, piece if $kind == 81 else words(len(piece)) + padded(piece))
END
        places perf.data | diff - <(printf -- '- /a+0x%x\n' $(seq 0 2999))
    done
}

@test "build IDs come from the header and from MMAP2" {
    need readelf
    id=$(readelf -n "$RECORDINGS/bin/render" | awk '/Build ID/ { print $3 }')
    equal "$(trace-json -q "$RECORDINGS/flat.data" |
        jq -r '.stack[0] | select(.module | endswith("/render")) | .build_id' | sort -u)" "$id"
    make_up perf.data <<'END'
body = struct.pack("<iiQQQI", 5, 5, 0x1000, 0x1000, 0, 4) + bytes.fromhex("abcdef01").ljust(20, b"\0")
r._change(10, 5, body + struct.pack("<II", 5, 2) + padded("/a"), USER | 1 << 14)
r.sample(5, 0x1010)
END
    equal "$(trace-json -q perf.data | jq -r '.stack[0].build_id')" abcdef01
}

@test "an LBR call stack gives the callers" {
    make_up perf.data <<'END'
r = Recording(USUAL + " BRANCH_STACK", branch_type=1 << 11)
r.mmap(5, 0x1000, 0x1000, "/a")
r.sample(5, 0x1010, branches=[0x1100, 0x1200])
END
    equal "$(places perf.data)" "- /a+0x10 /a+0x100 /a+0x200"
}

@test "the branches of perf record -b are not callers" {
    make_up perf.data <<'END'
r = Recording(USUAL + " BRANCH_STACK", branch_type=1 << 3)
r.mmap(5, 0x1000, 0x1000, "/a")
r.sample(5, 0x1010, 0x1020, branches=[0x1100, 0x1200])
END
    equal "$(places perf.data)" "- /a+0x10 /a+0x20"
}

@test "a cut copy gives every whole sample before the cut, a message and exit 3" {
    make_up whole.data <<'END'
for i in range(10):
    r.sample(5, 0x1010)
END
    size=$(stat -c %s whole.data)
    head -c $((size - 1)) whole.data >cut.data
    run --separate-stderr -3 trace-fold -q --samples cut.data
    equal "$output" ":5;[unknown] 9"
    [[ $stderr == "trace-fold: cut.data: truncated"* ]]
}

@test "damage in the middle keeps the samples before it" {
    make_up perf.data <<'END'
r.sample(5, 0x1010)
r.records.append(bytes(16))
r.sample(5, 0x1010)
END
    run --separate-stderr -3 trace-fold -q --samples perf.data
    equal "$output" ":5;[unknown] 1"
    [[ $stderr == "trace-fold: perf.data: damaged at byte "* ]]
}

@test "a call chain longer than its record is damage, and costs only that sample" {
    make_up perf.data <<'END'
r.raw(9, words(0x1010, 5, 1, 0, 1, 2**61), USER)
r.sample(5, 0x1010)
END
    run --separate-stderr -3 trace-fold -q --samples perf.data
    equal "$output" ":5;[unknown] 1"
    [[ $stderr == *"perf.data: damaged: a record of type 9"* ]]
}

@test "what cannot be read is refused by name" {
    printf '2ELIFREP%0100d' 0 >big-endian
    printf 'PERFFILE%0100d' 0 >old
    head -c 50 "$RECORDINGS/demo.data" >stump
    : >empty
    mkdir directory
    while IFS=: read -r file cause; do
        run --separate-stderr -1 trace-fold "$file"
        equal "$output" ""
        [[ $stderr == "trace-fold: $file: "*"$cause"* ]]
    done <<'END'
big-endian:big-endian
old:version 1
stump:header
empty:empty
absent:No such file
directory:--threads
END
}

@test "a --threads directory that has lost its samples says so" {
    mkdir perf.data
    cp "$RECORDINGS/threads.data/data" perf.data
    run -3 trace-fold perf.data
    [[ $output == *"data.0 and so on, which are missing"* ]]
}

#!/usr/bin/env bats
# Profiles of pprof and gperftools as input.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/names

made_up() {
    python3 -S "$ROOT/tests/lib/made_up_pprof.py"
}

# by_pprof UNIT TYPE ARGUMENT...: each leaf function and its weight, as pprof adds them up.
by_pprof() {
    go tool pprof -top -nodefraction=0 -nodecount=0 -unit "$1" -sample_index "$2" "${@:3}" 2>/dev/null |
        awk 'listed && $1 + 0 { printf "%s %.0f\n", $6, $1 } /flat%/ { listed = 1 }' | sort
}

by_us() {
    trace-json -q "$@" | jq -r '"\(.stack[0].function) \(.period)"' |
        awk '{ sum[$1] += $NF } END { for (name in sum) printf "%s %.0f\n", name, sum[name] }' | sort
}

@test "export and import keep stacks, weights, counts, threads and labels" {
    symbols=(-q --symbol-path "$RECORDINGS/bin")
    for recording in demo dwarf flat; do
        trace-symbolize "${symbols[@]}" --label rank=3 -o stream "$RECORDINGS/$recording.data"
        trace-export --format pprof -q -o profile stream
        diff <(trace-fold -q stream) <(trace-fold -q profile)
        diff <(trace-fold -q --lines stream) <(gzip -dc <profile | trace-symbolize -q | trace-fold -q --lines)
        equal "$(trace-fold -q -e samples profile | total)" "$(trace-json -q stream | wc -l)"
        threads='"\(.pid) \(.tid) \(.comm) \(.labels)"'
        diff <(trace-json -q stream | jq -r "$threads" | sort -u) <(trace-json -q profile | jq -r "$threads" | sort -u)
    done
    equal "$(cat profile profile | trace-fold -q | total)" $((2 * $(trace-fold -q profile | total)))
}

# bats test_tags=extra
@test "Go's CPU and heap profiles have pprof's weights, for each type and label" {
    need go
    go build -o app "$PROGRAMS/self_profile.go"
    ./app
    diff <(by_us -e cpu cpu.pb.gz) <(by_pprof ns cpu cpu.pb.gz)
    equal "$(trace-fold -q cpu.pb.gz | total)" "$(by_pprof ns cpu cpu.pb.gz | total)"
    at_least "$(trace-fold -q cpu.pb.gz | share 'main.main;.*main.work')" 20
    equal "$(trace-filter -q --label stage=save cpu.pb.gz | trace-fold -q | total)" \
        "$(by_pprof ns cpu -tagfocus stage=save cpu.pb.gz | total)"
    for type in alloc_space inuse_space; do
        diff <(by_us -e $type heap.pb.gz) <(by_pprof B $type heap.pb.gz)
    done
    trace-annotate -q -e alloc_space heap.pb.gz | grep -F 'kept = append'
}

@test "gperftools' profile is symbolized, and has the samples that it counted" {
    profiler=$(gcc -print-file-name=libprofiler.so.0)
    [[ -e $profiler ]] || skip "libprofiler is not installed"
    gcc -O2 -g -DMILLISECONDS=300 "$PROGRAMS/sought.c" -o app
    CPUPROFILE=profile LD_PRELOAD=$profiler ./app 2>errors
    equal "$(trace-json -q profile | jq -s 'map(.samples // 1) | add')" "$(sed -n 's|^PROFILE.* = \([0-9]*\)/.*|\1|p' errors)"
    at_least "$(trace-fold -q profile | share '^_start;.*;sought_hot')" 80
    trace-fold -q --lines profile | grep -q 'sought.c:[0-9]'
    head -c 100 profile >short
    run -3 trace-fold short
    [[ $output == *"short: cut short"* ]]
    gcc -O0 -g "$PROGRAMS/sought.c" -o app
    equal "$(trace-fold -q profile | share sought_hot)" 0
}

@test "a location with only an address is symbolized, from the right build" {
    gcc -O2 -g -Wl,--build-id "$PROGRAMS/backtraces.c" -o app
    made_up >profile <<END
sample_type("wall", "milliseconds")
mapping(7, 0x7f0000001000, 0x7f0000009000, 0x1000, "$PWD/app", "$(readelf -n app | sed -n 's/.*Build ID: //p' | tr a-f A-F)")
address(2**60, 7, 0x7f0000000000 + 0x$(address_of app peek))
address(2, 7, 0x7f0000000000 + 0x$(address_of app main))
sample([2**60, 2], [5], size=-4, kind="a b")
END
    equal "$(trace-fold -q profile)" "main;peek 5000000"
    equal "$(trace-json -q profile | jq -c '[.labels, .stack[0].address]')" \
        "[{\"kind\":\"a b\",\"size\":\"-4\"},\"$(printf '0x%x' $((0x7f0000000000 + 0x$(address_of app peek))))\"]"
    mkdir old
    mv app old
    gcc -g -Wl,--build-id "$PROGRAMS/backtraces.c" -o app
    equal "$(leaves profile)" file-changed
    equal "$(trace-symbolize -q profile | trace-fold -q --symbol-path old)" "main;peek 5000000"
}

@test "a sample that cannot be used is reported, and the others are read" {
    for bad in 'sample([1], [-1])' 'sample([9], [1])' 'sample([1], [1, 1])' 'sample([1], [2**63 - 1])' 'sample([1] * 20000, [1])'; do
        made_up >profile <<<"sample_type('a', 'count'); named(1, 'f'); sample([1], [2]); $bad; sample([1], [3])"
        run --separate-stderr -3 trace-fold profile
        equal "$output" "f 5"
        [[ $stderr == *"profile: a sample "*", and is left out" ]]
    done
}

@test "a profile that is cut, or that expands past the limit, is refused" {
    trace-export --format pprof -q -o profile "$RECORDINGS/flat.data"
    head -c -9 profile >short
    run -1 trace-fold short
    [[ $output == *"short: "*"cut short or damaged" ]]
    gzip -dc <profile | head -c -3 >short
    run -1 trace-fold short
    head -c 270M /dev/zero | gzip -1 >bomb
    run -1 trace-fold bomb
    [[ $output == *"larger than the 256 MiB"* ]]
}

#!/usr/bin/env bats
# Many recordings at once: what stays apart, what is shared, labels, and pieces that are not whole.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/search
load ../lib/servers
load ../lib/recordings
load ../lib/bundle

setup_file() {
    need python3 jq readelf
}

teardown() {
    stop_servers
}

# two_hosts: alpha.trace and beta.trace, with ranks 0 and 1, of one pid and one address.
two_hosts() {
    local rank=0 host
    for host in alpha beta; do
        host_with_map $host/perf.data $host on_$host
        trace-symbolize --label rank=$((rank++)) -o $host.trace $host/perf.data
    done
}

@test "the pids and generated code of two hosts stay apart, as files and as one stream" {
    two_hosts
    expected="host=alpha;app-7;on_alpha 10 host=beta;app-7;on_beta 10"
    equal "$(trace-fold --label host --pid {alpha,beta}/perf.data | xargs)" "$expected"
    equal "$(cat {alpha,beta}.trace | trace-fold --label host --pid | xargs)" "$expected"
    equal "$(cat {alpha,beta}.trace | trace-report --by process | grep -c '50\.0.*app')" 2
}

@test "generated code that is named after the merge stays apart" {
    two_hosts
    for host in alpha beta; do
        trace-bundle -o bundle $host/perf.data
        trace-symbolize --no-symbols $host/perf.data
    done >job.trace
    equal "$(trace-fold "${BUNDLED[@]}" job.trace | xargs)" "app;on_alpha 10 app;on_beta 10"
}

@test "the kernels of two hosts stay apart" {
    for host in alpha beta; do
        host_with_kernel $host.data $host ffffffff9a000000
        kernel_listing in_$host >kallsyms
        trace-symbolize --kallsyms kallsyms $host.data
    done >job.trace
    equal "$(trace-fold job.trace | xargs)" "app;in_alpha 10 app;in_beta 10"
}

@test "two boots of one kernel stay apart when the recordings hide where it was" {
    for host in alpha beta; do
        make_up $host.data <<END
r.host("$host"); r.comm(7, "app"); r.sample(7, 0xffffffff81000110, mode=KERNEL)
r.build_id("[kernel.kallsyms]", "a1" * 20, KERNEL)
END
        kernel_listing in_$host >kallsyms
        trace-symbolize --kallsyms kallsyms $host.data
    done >job.trace
    equal "$(trace-fold job.trace | xargs)" "app;in_alpha 10 app;in_beta 10"
}

@test "one build ID is one module, and is fetched once, wherever each host had it" {
    for host in 1 2 3; do
        make_up $host.data <<END
r.host("node$host"); r.comm(7, "app"); r.mmap(7, $host << 20, 0x1000, "/app", 0x1000, inode=$host)
r.sample(7, ($host << 20) + 0x100); r.build_id("/app", "$(build_id "$RECORDINGS/bin/render")")
END
    done
    equal "$(trace-diagnose --json "${DEMO_SYMBOLS[@]}" {1,2,3}.data | jq '[.modules[] | select(.path == "/app")] | length')" 1
    start_mock server
    DEBUGINFOD_CACHE_PATH=$PWD/cache trace-fold --debuginfod "$URL" {1,2,3}.data
    equal "$(requests server debuginfo)" 1
}

@test "fold, filter, report, JSON and pprof use labels" {
    two_hosts
    cat {alpha,beta}.trace >job.trace
    equal "$(trace-fold --label rank job.trace | xargs)" "rank=0;app;on_alpha 10 rank=1;app;on_beta 10"
    equal "$(trace-filter --label host=beta job.trace | trace-fold)" "app;on_beta 10"
    equal "$(trace-report --label host job.trace | grep -cE '50\.0.*(alpha|beta)')" 2
    equal "$(trace-json job.trace | jq -r '.labels | .host + .rank' | xargs)" "alpha0 beta1"
    need go
    trace-export --format pprof -o job.pb.gz job.trace
    go tool pprof -symbolize=none -tagfocus 'rank=^1$' -traces job.pb.gz >traces
    equal "$(grep -o 'on_[a-z]*' traces)" on_beta
}

@test "a thousand streams merge within far fewer descriptors" {
    two_hosts
    tee {1..500}.piece <alpha.trace >/dev/null
    tee {501..1000}.piece <beta.trace >/dev/null
    equal "$(ulimit -n 64 && trace-fold ./*.piece | xargs)" "app;on_alpha 5000 app;on_beta 5000"
    equal "$(cat ./*.piece | trace-fold | xargs)" "app;on_alpha 5000 app;on_beta 5000"
}

@test "a thousand recordings with their own maps are bundled and read within far fewer descriptors" {
    python3 - <<END
import os, sys
sys.path.insert(0, "$ROOT/tests/lib")
from perfdata import Recording
for n in range(1000):
    r = Recording()
    r.host(f"node{n}"); r.comm(7, "app", exec=True); r.mmap(7, 0x10000, 0x1000, "//anon"); r.sample(7, 0x10010)
    os.mkdir(f"node{n}")
    open(f"node{n}/perf.data", "wb").write(r.file())
    open(f"node{n}/perf-7.map", "w").write(f"10000 100 on_node{n}\n")
END
    (ulimit -n 64 && trace-bundle -o bundle node*/perf.data)
    (ulimit -n 64 && trace-fold "${BUNDLED[@]}" --label host node*/perf.data) >folded
    equal "$(grep -cE '^host=(node[0-9]+);app;on_\1 10$' folded)" 1000
}

@test "a piece that is cut anywhere shows in the status, and costs no other piece" {
    two_hosts
    trace-symbolize -q "${DEMO_SYMBOLS[@]}" -o middle.trace "$RECORDINGS/flat.data"
    size=$(stat -c %s middle.trace)
    for kept in 1 3 4 7 8 {15..25} $((size / 2)) $((size - 9)) $((size - 1)); do
        head -c "$kept" middle.trace >cut.trace
        for pieces in "alpha cut beta" "cut alpha beta" "alpha beta cut"; do
            for piece in $pieces; do cat "$piece.trace"; done >job.trace
            run --separate-stderr trace-fold -q job.trace
            equal "$pieces, $kept: $status $(grep -c '^app;on_' <<<"$output")" "$pieces, $kept: 3 2"
        done
    done
}

@test "a failed piece and a cut one show in the diagnosis" {
    two_hosts
    run -1 bash -c 'trace-symbolize absent.data >failed.trace'
    head -c -3 alpha.trace >cut.trace
    cat {failed,cut,beta}.trace >job.trace
    run --separate-stderr -3 trace-diagnose job.trace
    [[ $output == *absent.data* && $output == *job.trace* ]]
}

@test "a job that is killed before its first sample leaves a piece that shows" {
    two_hosts
    mkfifo stalled
    trace-symbolize stalled >killed.trace 3>&- &
    exec 5>stalled
    kill -KILL $!
    wait $! || true
    exec 5>&-
    cat {alpha,killed,beta}.trace >job.trace
    run --separate-stderr -3 trace-fold job.trace
    equal "$(xargs <<<"$output")" "app;on_alpha 10 app;on_beta 10"
}

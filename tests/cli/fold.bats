#!/usr/bin/env bats
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings

fold_demo() {
    trace-fold -q "${DEMO_SYMBOLS[@]}" "$@" "$RECORDINGS/demo.data"
}

@test "make demo draws the demo program's functions" {
    [[ -e /usr/share/perl5/Devel/NYTProf/flamegraph.pl ]] || need flamegraph.pl
    ln -s "$ROOT"/{Makefile,mk,fixtures} .
    MAKEFLAGS='' make -s demo BUILD="$BUILD" --old-file="$BUILD"/bin/trace-{symbolize,fold,diagnose} 2>errors
    grep -q '<title>intersect (' flame.svg
    period=$(awk '$1 == "demo.data" { print $3 }' "$RECORDINGS/totals.tsv")
    tr -d , <flame.svg | grep -F "<title>all ($period ns"
    run ! grep -i 'ignored\|invalid' errors
}

@test "stacks are root first, with inlined calls marked, in byte order" {
    fold_demo >folded
    grep -qE '^render;.*;main;render_frame;trace_ray;intersect;mix_\[i\] [0-9]+$' folded
    grep -qE ';main;codec_encode;\[libcodec.so\] [0-9]+$' folded
    sort -cu folded
}

@test "--no-inline gives the same stacks without the inlined frames" {
    fold_demo | sed 's/;[^;]*_\[i\]//g' |
        awk '{ sum[$1] += $2 } END { for (stack in sum) printf "%s %.0f\n", stack, sum[stack] }' |
        sort | diff - <(fold_demo --no-inline)
}

@test "--lines gives a caller the line of its call" {
    line=$(grep -n 'return mix(ray' "$ROOT/fixtures/demo/render.c" | cut -d: -f1)
    fold_demo --lines | grep -E ";intersect \(render.c:$line\);mix \(render.c:[0-9]+\)_\[i\] "
}

@test "--addrs and --why tell of an unnamed frame" {
    fold_demo --addrs | grep -E ';\[libcodec.so <1[0-9a-f]{3}>\] '
    fold_demo --why | grep -F ';[libcodec.so: stripped] '
}

@test "the root frame follows --pid, --tid and --no-comm, and --reverse turns the line" {
    make_up perf.data <<'END'
r.comm(5, "pool 3 worker", tid=6)
r.mmap(5, 0x1000, 0x1000, "/lib/a.so")
r.sample(5, 0x1010, 0x9999, tid=6, period=7)
r.sample(5, 0x1010, 0x9999, tid=6, period=8)
END
    equal "$(trace-fold -q perf.data)" "pool_3_worker;[unknown];[a.so] 15"
    equal "$(trace-fold -q --samples --pid perf.data)" "pool_3_worker-5;[unknown];[a.so] 2"
    equal "$(trace-fold -q --tid perf.data)" "pool_3_worker-5/6;[unknown];[a.so] 15"
    equal "$(trace-fold -q --no-comm perf.data)" "[unknown];[a.so] 15"
    equal "$(trace-fold -q --reverse perf.data)" "[a.so];[unknown];pool_3_worker 15"
    equal "$(trace-fold -q --why perf.data)" \
        "pool_3_worker;[cut: bad-address];[unknown: bad-address];[a.so: file-missing] 15"
}

@test "--kernel, --jit and --all mark frames, and the vdso is not the kernel" {
    make_up perf.data <<'END'
r.kernel_mmap(2**63, 0x1000, "[kernel.kallsyms]_text", 2**63)
r.mmap(5, 2**40, 0x1000, "[vdso]")
r.mmap(5, 0x1000, 0x1000, "//anon")
r.sample(5, 2**63, mode=KERNEL, chain=[IN_KERNEL, 2**63, IN_USER, 2**40, 0x1010])
END
    fold() { trace-fold -q --no-comm --no-default-paths "$@" perf.data; }
    equal "$(fold --kernel)" "[perf-5.map];[vdso];[kernel.kallsyms]_[k] 10"
    equal "$(fold --jit)" "[perf-5.map]_[j];[vdso];[kernel.kallsyms] 10"
    equal "$(fold --all)" "[perf-5.map]_[j];[vdso];[kernel.kallsyms]_[k] 10"
}

@test "a recording without call chains gives one frame under the comm" {
    trace-fold -q --no-inline "${DEMO_SYMBOLS[@]}" "$RECORDINGS/flat.data" >folded
    at_least "$(share '^render;(intersect|shade|load_scene|.libcodec.so.) ' <folded)" 90
}

@test "a name cannot add a frame or a line, drive a terminal, or pass for a weight" {
    make_up perf.data <<'END'
r.comm(5, b"a;b\n\x1b[2J\xff")
r.ksymbol(2**63, 0x100, "step 12")
r.sample(5, 2**63, mode=KERNEL)
END
    equal "$(trace-fold -q perf.data)" 'a:b\x0a\x1b[2J\xff;step_12 10'
}

@test "lines are in byte order when one name goes on from another" {
    make_up perf.data <<'END'
import itertools
names = ["f", "f (a.py)", "f 5x", "f!", "f0", "f<", "f g", "g"]
for i, name in enumerate(names):
    r.ksymbol(2**63 + 16 * i, 16, name)
for depth in 1, 2, 3:
    for n, stack in enumerate(itertools.product(range(len(names)), repeat=depth)):
        r.sample(5, *(2**63 + 16 * i + 1 for i in stack), mode=KERNEL, period=1 + n % 9)
END
    trace-fold perf.data >folded
    equal "$(wc -l <folded)" $((8 + 64 + 512))
    sort -cu folded
}

@test "--event and --event-filter pick an event, and a wrong name lists the right ones" {
    recording=$RECORDINGS/two-events.data
    trace-json --info "$recording" | jq -r '.events[] | "\(.name) \(.period)"' >events
    equal "$(wc -l <events)" 2
    while read -r name period; do
        equal "$(trace-fold -q --event "$name" "$recording" | total)" "$period"
        equal "$(trace-fold -q --event-filter="$name" "$recording" | total)" "$period"
    done <events
    run -1 trace-fold --event cycles "$recording"
    [[ $output == *"no event 'cycles'; the input has cpu-clock"*task-clock* ]]
    equal "$(fold_demo --event cpu-clock)" "$(fold_demo)"
}

@test "events that are asked for together are added up, and a note says so" {
    read -r _ samples _ < <(grep two-events "$RECORDINGS/totals.tsv")
    run --separate-stderr -0 trace-fold --samples -e cpu-clock -e task-clock "$RECORDINGS/two-events.data"
    equal "$(total <<<"$output")" "$samples"
    [[ $stderr == *"adding to cpu-clock/freq=1000/u the samples of task-clock"* ]]
    printf 'app 1 1.0: %s cpu_%s/cycles/u: 1 f (/a)\n' 5 core 7 atom >hybrid
    equal "$(trace-fold -q -e cycles hybrid) $(trace-fold -q -e cpu_atom hybrid)" "app;f 12 app;f 7"
    equal "$(trace-json -q -e cycles hybrid | jq -r .event | xargs)" "cpu_core/cycles/u cpu_atom/cycles/u"
}

@test "samples that a BPF filter dropped are not lost" {
    make_up perf.data <<'END'
r.sample(5, 1)
r._change(13, 0, words(900), misc=1 << 15)
r._change(13, 0, words(7))
END
    equal "$(trace-json --info perf.data | jq .lost)" 7
}

@test "a note tells of many lost records" {
    make_up perf.data <<'END'
r.lost(900)
r.sample(5, 1)
END
    run --separate-stderr -0 trace-fold perf.data
    [[ $stderr == *"perf lost 900 records"* ]]
}

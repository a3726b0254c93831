#!/usr/bin/env bats
# trace-bundle: adding to a bundle, failing to, and names that must not lead out of it.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/search
load ../lib/recordings
load ../lib/bundle

setup_file() {
    need readelf objcopy jq python3
}

DEMO=$RECORDINGS/demo.data

# bundle_from DIRECTORY [OPTION...]
bundle_from() {
    trace-bundle --no-default-paths --symbol-path "$1" -o bundle "${@:2}" "$DEMO"
}

unfinished() {
    find bundle -name '.unfinished*'
}

@test "it needs -o or --list, and makes no bundle of an input that cannot be read" {
    run -2 trace-bundle "$DEMO"
    run -2 trace-bundle --debug-paths -o bundle "$DEMO"
    run -1 trace-bundle -o bundle absent.data
    [[ ! -e bundle ]]
    touch file
    run -1 trace-bundle -o file "$DEMO"
    equal "$output" "trace-bundle: file: Not a directory"
}

@test "a cut recording is bundled as far as it goes" {
    head -c -1000 "$RECORDINGS/compressed.data" >cut.data
    run -3 trace-bundle "${DEMO_SYMBOLS[@]}" -o bundle cut.data
    cmp "$RECORDINGS/bin/render" "bundle/$(build_id_path "$RECORDINGS/bin/render")"
}

@test "a second run adds only what is new" {
    bundle_from "$RECORDINGS/bin"
    entries bundle >before
    run --separate-stderr -0 bundle_from "$RECORDINGS/bin"
    [[ $stderr == *"bundle: added 0 files (0.0 MB), and had 3 already" ]]
    entries bundle | diff before -
    bundle_from "$RECORDINGS"
    equal "$(entries bundle | comm -3 before - | awk '{ print $1 }')" \
        "./$(build_id_path "$RECORDINGS/bin/libcodec.so").debug"
}

@test "a better file replaces a stripped or damaged entry, and never the other way" {
    stem=bundle/$(build_id_path "$RECORDINGS/bin/render")
    mkdir stripped
    objcopy --strip-debug "$RECORDINGS/bin/render" stripped/render
    bundle_from stripped
    cmp stripped/render "$stem.debug"
    for directory in "$RECORDINGS/bin" stripped; do
        bundle_from "$directory"
        cmp "$RECORDINGS/bin/render" "$stem"
        cmp "$RECORDINGS/bin/render" "$stem.debug"
    done
    truncate -s 1000 "$stem"
    bundle_from "$RECORDINGS/bin"
    cmp "$RECORDINGS/bin/render" "$stem"
}

@test "symbols and lines that arrive in different runs both stay, in either order" {
    mkdir symbols lines
    objcopy --strip-debug "$RECORDINGS/debug/libcodec.so.debug" symbols/file
    objcopy --strip-all --keep-section='.debug_*' "$RECORDINGS/debug/libcodec.so.debug" lines/file
    stem=bundle/$(build_id_path lines/file)
    for order in "symbols lines" "lines symbols"; do
        rm -rf bundle
        for directory in $order; do bundle_from "$directory"; done
        cmp lines/file "$stem.debug"
        cmp symbols/file "$stem.symbols"
    done
}

@test "a map that has grown replaces its entry, and one that was rewritten does not" {
    host_with_map run/perf.data alpha first
    trace-bundle -o bundle run/perf.data
    echo "10200 10 more" >>run/perf-7.map
    trace-bundle -o bundle run/perf.data
    cmp run/perf-7.map bundle/jit/*/perf-7.map
    echo "10000 100 other" >run/perf-7.map
    run --separate-stderr -0 trace-bundle -o bundle run/perf.data
    [[ $stderr == *"other content in its place: run/perf-7.map;"* ]]
    equal "$(trace-fold "${BUNDLED[@]}" run/perf.data)" "app;first 10"
}

@test "runs at once leave the best of each file, whole" {
    mkdir stripped
    objcopy --strip-debug "$RECORDINGS/bin/render" stripped/render
    local pids=() pid
    for directory in stripped{,,,,,} "$RECORDINGS" stripped{,,,,,}; do
        bundle_from "$directory" -q &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    trace-bundle --no-default-paths --symbol-path "$RECORDINGS" -o alone "$DEMO"
    diff -r alone bundle
}

@test "a write that fails leaves no entry, and the next run completes the bundle" {
    limited() { ulimit -f 4 && bundle_from "$RECORDINGS/bin"; }
    run --separate-stderr -1 limited
    [[ $stderr == *"File too large"* ]]
    equal "$(find bundle -type f | sort | xargs)" "bundle/.lock bundle/tracesym-bundle"
    bundle_from "$RECORDINGS/bin"
    trace-fold -q "${BUNDLED[@]}" "$DEMO" | grep ';intersect;'
}

@test "an interrupt in the middle of an entry leaves nothing of it" {
    need gcc
    bundle_from "$RECORDINGS/debug"
    entries bundle >before
    gcc -shared -fPIC -x c - -o interrupt.so <<<'#include <signal.h>
int fdatasync(int descriptor) { return raise(SIGTERM); }'
    ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$PWD/interrupt.so \
        run -143 trace-bundle "${DEMO_SYMBOLS[@]}" -o bundle "$DEMO"
    equal "$output" "trace-bundle: interrupted"
    entries bundle | diff before -
}

@test "a symbolic link in the bundle is not followed" {
    stem=$(build_id_path "$RECORDINGS/bin/render")
    mkdir -p outside bundle
    ln -s ../outside bundle/.build-id
    ln -s ../outside/lock bundle/.lock
    run -1 bundle_from "$RECORDINGS/bin"
    [[ $output == *"a symbolic link is in place of a directory"* ]]
    rm bundle/.build-id
    mkdir -p "bundle/${stem%/*}"
    ln -s "$PWD/outside/file" "bundle/$stem"
    bundle_from "$RECORDINGS/bin"
    cmp "$RECORDINGS/bin/render" "bundle/$stem"
    equal "$(find outside -mindepth 1)$(unfinished)" ""
}

@test "a source's name stays inside the bundle, its copy is no more open, and a FIFO is none" {
    mkdir out
    echo private >job.py
    chmod 640 job.py
    mkfifo pipe.py
    host_with_map a/perf.data alpha "py::work:/../../../../../../../..$PWD/job.py"
    host_with_map b/perf.data beta "py::work:$PWD/pipe.py"
    run --separate-stderr -0 trace-bundle --sources -o out/bundle {a,b}/perf.data
    [[ $stderr == *"source not found: $PWD/pipe.py;"* ]]
    [[ $(find out -name '*.py' -printf '%m %p') == "600 out/bundle/recorded/"*".sources$PWD/job.py" ]]
    equal "$(stat -c %a job.py)" 640
}

@test "--list prints no name that could lead rsync astray" {
    make_up perf.data <<'END'
r.comm(7, "app")
for i, path in enumerate(["/absent/b c", "/absent/a..b", "/absent/x\n/y", "/absent/x\ry", "/absent/../y",
                          "/absent/./y", "/absent/..", "/absent/", "relative", "/absent/old (deleted)"], 1):
    r.mmap(7, i << 16, 0x1000, path); r.sample(7, i << 16)
r.mmap(7, 1 << 30, 0x1000, "/absent/unsampled")
END
    run --separate-stderr -0 trace-bundle --list perf.data
    equal "$output" $'/absent/a..b\n/absent/b c'
    [[ $stderr == *'not a plain path: /absent/x\x0a/y, '* ]]
}

@test "a bundle of a later format is read with a warning, and not added to" {
    bundle_from "$RECORDINGS/bin"
    echo "tracesym bundle 2" >bundle/tracesym-bundle
    run -1 bundle_from "$RECORDINGS"
    [[ $output == *"upgrade tracesym"* ]]
    run -0 trace-fold "${BUNDLED[@]}" "$DEMO"
    [[ $output == *"a bundle of format 2"*";intersect;"* ]]
}

@test "files that a user drops into a bundle are found" {
    bundle_from "$RECORDINGS/bin"
    put "$RECORDINGS/debug/libcodec.so.debug" bundle/extra/any-name
    trace-fold -q "${BUNDLED[@]}" "$DEMO" |
        cmp - <(trace-fold -q --no-default-paths --symbol-path "$RECORDINGS" "$DEMO")
}

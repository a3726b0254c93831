#!/usr/bin/env bats
# trace-bundle: what goes into a bundle, and that it gives what the original files gave.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/search
load ../lib/servers
load ../lib/recordings
load ../lib/bundle

setup_file() {
    need gcc readelf jq python3
    need_perf
}

teardown() {
    stop_servers
}

# build_own FILE [CC OPTION...]: from a copy of the source in src/, which a test can remove.
build_own() {
    mkdir -p src "$(dirname "$1")"
    cp -n "$PROGRAMS/sought.c" src/
    "${COMPILER:-gcc}" -O2 -g -Wl,--build-id "$PWD/src/sought.c" -o "$@"
}

# outputs [OPTION...] FILE. The C library is left to trace-fold: its sources are not installed.
outputs() {
    trace-fold -q --lines --why "$@"
    trace-annotate -q --function sought "$@"
    trace-annotate -q --function sought --asm "$@"
}

# survives: perf.data reads the same from a bundle once bin/ and src/ are gone.
survives() {
    outputs perf.data >before
    grep -q 'tally.sum += i' before
    trace-bundle --sources -o bundle perf.data
    rm -r bin src
    outputs "${BUNDLED[@]}" perf.data | diff before -
    has_lines "${BUNDLED[@]}" perf.data
}

@test "with the binaries and sources gone, a bundle gives the same bytes" {
    build_own bin/app
    record perf.data --call-graph dwarf -F 999 bin/app
    survives
}

@test "so it does for a compressed recording, which has no build IDs" {
    build_own bin/app
    record perf.data -z -g bin/app
    survives
}

@test "so it does for a piped recording, and for a stream that is made of it later" {
    build_own bin/app
    record - --all-user bin/app >perf.data
    survives
    trace-symbolize --no-symbols --no-default-paths <perf.data | has_lines "${BUNDLED[@]}"
}

@test "a stream can be bundled in place of its recording" {
    build_own bin/app
    record perf.data -z --all-user bin/app
    trace-symbolize -q perf.data | trace-bundle -o bundle
    rm -r bin
    has_lines "${BUNDLED[@]}" perf.data
}

@test "a file without a build ID is bundled, with the debug file that it links to" {
    build_own bin/app -Wl,--build-id=none
    split_debug bin/app
    objcopy --add-gnu-debuglink=bin/app.debug bin/app
    record_user perf.data bin/app
    survives
}

@test "a debug file without a build ID is bundled for code that has one" {
    build_own bin/app
    split_debug bin/app
    objcopy --remove-section .note.gnu.build-id bin/app.debug
    objcopy --add-gnu-debuglink=bin/app.debug bin/app
    record_user perf.data bin/app
    survives
}

@test "a build ID that perf cut short is found" {
    build_own bin/app "-Wl,--build-id=0x$(printf '%02d' {10..41})"
    record_user perf.data bin/app
    survives
}

@test "a dwz file is bundled" {
    need dwz
    build_own bin/app
    build_own bin/other -DMILLISECONDS=7
    dwz -m "$PWD/bin/shared.debug" -M "$PWD/bin/shared.debug" bin/app bin/other
    record_user perf.data bin/app
    stem=$(build_id_path bin/shared.debug)
    survives
    [[ -s bundle/$stem.debug ]]
}

@test ".dwo files are bundled, with and without a build ID" {
    for id in sha1 none; do
        build_own bin/app -gsplit-dwarf -Wl,--build-id=$id
        record_user perf.data bin/app
        survives
    done
    equal "$(find bundle -type f -name '*.dwo' | wc -l)" 2
}

@test "a .dwp package is bundled" {
    need llvm-dwp
    build_own bin/app -gsplit-dwarf -gdwarf-4
    llvm-dwp bin/*.dwo -o bin/app.dwp
    rm bin/*.dwo
    record_user perf.data bin/app
    survives
}

@test "the vdso is bundled" {
    gcc -O2 "$PROGRAMS/read_clock.c" -o clock
    record perf.data -z --all-user ./clock
    trace-json -q perf.data | jq -c '.stack[0] | select(.module == "[vdso]")' >before
    grep -q '"function"' before
    trace-bundle -o bundle perf.data
    trace-json -q "${BUNDLED[@]}" perf.data | jq -c '.stack[0] | select(.module == "[vdso]")' | cmp - before
}

@test "perf maps and jitdumps are bundled, a forked child's too" {
    gcc -O1 "$PROGRAMS/jit_steps.c" -o steps
    record perf.data -k mono ./steps region 0 list 0 listed load 1 loaded 3 run 0 a run 1 b fork run 0 c exit
    trace-fold -q --lines perf.data >before
    equal "$(grep -cE '^(a;listed|b;loaded|c;listed)' before)" 3
    trace-bundle -o bundle perf.data
    rm perf-*.map jit-*.dump steps
    trace-fold -q --lines "${BUNDLED[@]}" perf.data | diff before -
}

@test "recordings that share a path and an inode do not mix" {
    build_own first -DHOT=first_hot
    build_own second -DHOT=second_hot
    for name in first second; do
        cp $name app
        record perf.data -z --all-user ./app
        trace-bundle -o bundle perf.data
        mv perf.data $name.data
    done
    rm app first second
    for name in first second; do
        at_least "$(trace-fold "${BUNDLED[@]}" $name.data | share ";${name}_hot")" 60
    done
}

@test "recordings that share a pid do not mix, nor do their scripts" {
    for host in alpha beta; do
        host_with_map $host/perf.data $host "py::work_$host:$PWD/job.py"
        echo "def work_$host(): pass" >job.py
        trace-bundle --sources -o bundle $host/perf.data
    done
    rm job.py ./*/perf-7.map
    for host in alpha beta; do
        [[ $(trace-fold "${BUNDLED[@]}" $host/perf.data) == "app;work_$host"* ]]
    done
    equal "$(find bundle -name job.py -exec cat {} + | sort | xargs)" "def work_alpha(): pass def work_beta(): pass"
}

@test "each recording's generated code is annotated with its own version of a script" {
    need node
    for version in old new; do
        sed "s/fib/fib_$version/g" "$PROGRAMS/hot_fib.js" >job.js
        record $version.data -F 500 -k mono node --perf-prof job.js
        trace-bundle -q --sources -o bundle $version.data
    done
    rm job.js jit-*.dump
    trace-annotate -q "${BUNDLED[@]}" --function '^fib_' old.data new.data >annotated
    equal "$(grep -o 'function fib_[a-z]*' annotated | sort -u | xargs)" "function fib_new function fib_old"
}

@test "of two files that a recording cannot tell apart, neither is used" {
    make_up perf.data <<<'r.comm(7, "app"); r.mmap(7, 0x10000, 0x1000, "/app", 0x1000); r.sample(7, 0x10100)'
    build_own one/app
    build_own two/app -DHOT=other
    run --separate-stderr -0 trace-bundle --sysroot one -o bundle perf.data
    [[ $stderr == *"taken on trust, with no build ID to check: /app;"* ]]
    run --separate-stderr -0 trace-bundle --sysroot two -o bundle perf.data
    [[ $stderr == *"will use neither for: /app;"* ]]
    unnamed file-missing "${BUNDLED[@]}" perf.data
}

@test "kernel listings are bundled for their owner alone, with and without a build ID" {
    host_with_kernel a.data alpha ffffffff9a000000 "$(printf 'a1%.0s' {1..20})"
    host_with_kernel b.data beta ffffffff9b000000
    host_with_kernel c.data gamma ffffffff9b000000
    for name in a b c; do
        kernel_listing in_$name >kallsyms
        trace-bundle --kallsyms kallsyms -o bundle $name.data
    done
    equal "$(trace-fold "${BUNDLED[@]}" {a,b,c}.data | xargs)" "app;in_a 10 app;in_b 10 app;in_c 10"
    equal "$(find bundle -name '*.kallsyms' -printf '%m ')" "600 600 600 "
}

@test "a listing that fits one boot only is kept, but never used unasked" {
    make_up perf.data <<<'r.comm(7, "app"); r.sample(7, 0xffffffff81000110, mode=KERNEL)
r.build_id("[kernel.kallsyms]", "a1" * 20, KERNEL)'
    host_with_kernel other.data beta ffffffff9a000000 "$(printf 'a1%.0s' {1..20})"
    kernel_listing in_kernel >kallsyms
    run --separate-stderr -0 trace-bundle --kallsyms kallsyms -o bundle perf.data other.data
    [[ $stderr =~ bundle/by-content/[0-9a-f]+\.kallsyms ]]
    equal "$(trace-fold --kallsyms "${BASH_REMATCH[0]}" perf.data)" "app;in_kernel 10"
    unnamed kernel-symbols-missing "${BUNDLED[@]}" perf.data
}

@test "it says what it could not find, and copies no other build" {
    build_own bin/app
    build_own bin/bare -s
    record_user perf.data sh -c 'bin/app; bin/bare'
    stem=$(build_id_path bin/app)
    build_own bin/app -DHOT=rebuilt
    run --separate-stderr -0 trace-bundle -o bundle perf.data
    [[ $stderr == *"not found: $PWD/bin/app (file-changed);"* ]]
    [[ $stderr == *"no debug info for: "*"$PWD/bin/bare"* ]]
    [[ ! -e bundle/$stem && ! -e bundle/$(build_id_path bin/app) ]]
    equal "$(trace-bundle -q -o bundle perf.data 2>&1)" ""
}

@test "what the bundle has already is not called missing" {
    build_own bin/app
    record perf.data -z --all-user bin/app
    trace-bundle -o bundle perf.data
    rm -r bin
    run --separate-stderr -0 trace-bundle -o bundle perf.data
    [[ $stderr != *bin/app* ]]
}

@test "a source that is not what was compiled is left out, until the right one is named" {
    need clang
    COMPILER=clang build_own bin/app -gdwarf-5
    record_user perf.data bin/app
    echo '// edited' >>src/sought.c
    run --separate-stderr -0 trace-bundle --sources -o bundle perf.data
    [[ $stderr == *"not what was compiled: $PWD/src/sought.c;"* ]]
    equal "$(find bundle -name sought.c)" ""
    trace-bundle --sources --source-path "$PROGRAMS" -o bundle perf.data
    cmp "$PROGRAMS/sought.c" "bundle/$(build_id_path bin/app).sources$PWD/src/sought.c"
}

@test "gdb takes a bundle as its debug directory" {
    need gdb
    build_own bin/app
    record_user perf.data bin/app
    trace-bundle -o bundle perf.data
    strip bin/app
    ask() { gdb -nx -batch -iex "set debug-file-directory $1" -ex 'info line sought_hot' bin/app 2>&1; }
    [[ $(ask "$PWD/nowhere") != *sought.c* ]]
    [[ $(ask bundle) == "Line "*sought.c* ]]
}

# bats test_tags=extra
@test "debuginfod serves a bundle, and a bundle can be filled from debuginfod" {
    build_own bin/app
    split_debug bin/app
    record_user perf.data bin/app
    trace-bundle --no-default-paths --symbol-path bin -o bundle perf.data
    start_debuginfod bundle bin/app
    stem=$(build_id_path bin/app)
    rm -r bin
    DEBUGINFOD_CACHE_PATH=$PWD/cache has_lines --no-default-paths --debuginfod "$URL" perf.data
    DEBUGINFOD_CACHE_PATH=$PWD/cache trace-bundle --no-default-paths --debuginfod "$URL" -o copy perf.data
    cmp "bundle/$stem" "copy/$stem"
    cmp "bundle/$stem.debug" "copy/$stem.debug"
}

# bats test_tags=extra
@test "--list feeds rsync, and then has nothing left to list" {
    need rsync
    build_own real/app
    record_user perf.data real/app
    host_with_map jit/perf.data alpha generated
    put real/app "target$PWD/real/app-1.0"
    ln -s app-1.0 "target$PWD/real/app"
    put jit/perf-7.map target/tmp/perf-7.map
    rm -r real jit/perf-7.map
    equal "$(trace-bundle --list perf.data)" "$PWD/real/app"
    { trace-bundle --list perf.data && trace-bundle --list --no-default-paths jit/perf.data; } |
        rsync -L --files-from=- target/ sysroot/
    equal "$(trace-bundle --list --sysroot sysroot perf.data jit/perf.data)" ""
    trace-bundle --sysroot sysroot -o bundle perf.data jit/perf.data
    has_lines "${BUNDLED[@]}" perf.data
    equal "$(trace-fold "${BUNDLED[@]}" jit/perf.data)" "app;generated 10"
}

@test "--list adds sources and the places of debug files when asked" {
    build_own bin/app
    build_own bin/bare -s
    record_user perf.data sh -c 'bin/app; bin/bare'
    rm -r src
    equal "$(trace-bundle --list perf.data)" ""
    trace-bundle --list --sources perf.data | grep -Fx "$PWD/src/sought.c"
    trace-bundle --list --debug-paths perf.data | grep -Fx "/usr/lib/debug/$(build_id_path bin/bare).debug"
}

@test "--list adds the .dwo files that a binary lacks" {
    build_own bin/app -gsplit-dwarf
    record_user perf.data bin/app
    dwo=$(echo "$PWD"/bin/*.dwo)
    run -1 grep -F .dwo <(trace-bundle --list --debug-paths perf.data)
    rm "$dwo"
    trace-bundle --list --debug-paths perf.data | grep -Fx "$dwo"
}

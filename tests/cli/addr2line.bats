#!/usr/bin/env bats
# trace-addr2line, in the place of addr2line and llvm-symbolizer.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/names
load ../lib/servers

setup_file() {
    need g++ addr2line llvm-symbolizer llvm-objdump jq
    cd "$BATS_FILE_TMPDIR" || return
    gcc -O2 -g -Wl,--build-id "$PROGRAMS/backtraces.c" -o app
    mkdir bin
    ln -s "$BUILD/bin/trace-addr2line" bin/addr2line
    ln -s "$BUILD/bin/trace-addr2line" bin/llvm-symbolizer
    export APP=$PWD/app OURS=$PWD/bin
}

teardown() {
    stop_servers
}

build_id() {
    readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

own_addresses() {
    instructions "$APP" --disassemble-symbols=on_fault,outer,peek,main | sed 's/^/0x/'
}

# agrees_at_random FILE [EXCEPTIONS]: on files, lines and inlined calls.
agrees_at_random() {
    local differing with_lines with_calls
    read -r differing with_lines with_calls < <(python3 "$ROOT/tests/lib/compare_addr2line.py" "$1" 20000)
    at_least "${2:-0}" "$differing"
    at_least "$with_lines" 10000
    at_least "$with_calls" 1000
}

@test "it prints what addr2line does, with each option" {
    { own_addresses && printf '%s\n' 0 , ffffffffffffffff; } >addresses
    for options in '' -f -i -fi -afi -fip -afipCs -ap -p '--functions --inlines --basenames --demangle=auto'; do
        # shellcheck disable=SC2086 # they are several
        diff <(addr2line $options -e "$APP" <addresses | sed 's/ (discriminator [0-9]*)//') \
            <(trace-addr2line $options -e "$APP" <addresses)
    done
    cp "$APP" a.out
    equal "$("$OURS/addr2line" "$(address_of a.out peek)" -f)" "$(addr2line -f "$(address_of a.out peek)")"
    equal "$(trace-addr2line -fs outer+0x5)" "$(addr2line -fs "$(address_of a.out outer 5)")"
}

@test "under its name it prints what llvm-symbolizer does, but for columns" {
    { own_addresses && printf '%s\n' 0 $((0x$(address_of "$APP" peek))) 'no address'; } >addresses
    for options in '' -a -p -ap -s --no-inlines --functions=none '--output-style=GNU' '--output-style=GNU -p --no-inlines'; do
        # shellcheck disable=SC2086 # they are several
        diff <(llvm-symbolizer $options --obj="$APP" <addresses | sed -E 's/(:[0-9]+):[0-9]+$/\1:0/; s/ \(discriminator [0-9]*\)//') \
            <("$OURS/llvm-symbolizer" $options --obj="$APP" <addresses)
    done
    fields='[.Address, .ModuleName, (.Symbol[] | .FunctionName, .FileName, .Line, keys)]'
    diff <(own_addresses | llvm-symbolizer --output-style=JSON -e "$APP" | jq -c "$fields") \
        <(own_addresses | "$OURS/llvm-symbolizer" --output-style=JSON -e "$APP" | jq -c "$fields")
    equal "$(own_addresses | head -3 | xargs "$OURS/llvm-symbolizer" --output-style=JSON -e "$APP" | jq length)" 3
}

@test "names are mangled unless asked, and a line may name its module" {
    echo 'namespace a { int f(int x) { return x; } } int main() { return 0; }' >a.cc
    g++ -g a.cc -o 'an app'
    address=$(address_of 'an app' _ZN1a1fEi)
    equal "$(trace-addr2line -fse 'an app' "$address" | xargs)" "_ZN1a1fEi a.cc:1"
    printf '%s\r\n' "\"an app\" $address" "CODE $APP 0x$(address_of "$APP" peek)" "FILE:an app $address" >lines
    equal "$(trace-addr2line -fC <lines | sed -n '1~2p' | xargs)" "a::f(int) peek a::f(int)"
    gcc -O2 -g -c "$PROGRAMS/backtraces.c"
    address=$(address_of backtraces.o peek)
    equal "$(trace-addr2line -fe backtraces.o "$address")" "$(addr2line -fe backtraces.o "$address")"
}

@test "it answers each line before it reads the next" {
    coproc ASKED { trace-addr2line -fp -e "$APP" 3>&-; }
    for function in peek main peek; do
        address_of "$APP" "$function" >&"${ASKED[1]}"
        read -rt 60 answer <&"${ASKED[0]}"
        [[ $answer == "$function at "* ]]
    done
    descriptor=${ASKED[1]}
    exec {descriptor}>&-
    wait
}

@test "the reason comes once for each module, and its remedy works" {
    strip "$APP" -o stripped
    own_addresses >addresses
    run --separate-stderr -0 trace-addr2line -f -e stripped <addresses
    equal "$(sort -u <<<"$output" | xargs)" "?? ??:0"
    [[ $stderr == "trace-addr2line: $PWD/stripped: stripped: "*"--symbol-path DIR." && $stderr != *$'\n'* ]]
    mkdir debug
    objcopy --only-keep-debug "$APP" debug/any-name
    trace-addr2line -fi -e "$APP" <addresses >expected
    trace-addr2line -fi -e stripped --symbol-path debug <addresses | cmp - expected
    trace-addr2line -fi --build-id "$(build_id "$APP")" --symbol-path debug <addresses | cmp - expected
    sed "s/^/BUILDID:$(build_id "$APP") /" addresses | trace-addr2line -fi --symbol-path debug | cmp - expected
    run -0 trace-addr2line -e "$APP" 55d0c0de11a9
    [[ $output == *": not-code: "*"??:0" ]]
}

@test "a missing or wrong file, bad usage and an endless line are errors" {
    run -1 trace-addr2line -e absent 1
    [[ $output == *"/absent: file-missing: "* ]]
    run -1 trace-addr2line -e "$APP" --build-id 0123456789abcdef 1
    [[ $output == *"another build"* ]]
    run -1 trace-addr2line -e "$ROOT/LICENSE" 1
    run -2 trace-addr2line --build-id ../x 1
    run -0 "$OURS/llvm-symbolizer" -q -e absent 1
    equal "$output" $'??\n??:0:0'
    run -1 trace-addr2line -e "$APP" </dev/zero
    [[ $output == *"a line is longer"* ]]
    cp "$APP" app
    run -2 trace-addr2line -e app -o app 1
    cmp app "$APP"
}

# bats test_tags=extra
@test "a build ID is enough with debuginfod" {
    mkdir served
    cp "$APP" served
    start_debuginfod served served/app
    own_addresses | DEBUGINFOD_URLS=$URL trace-addr2line -fi --build-id "$(build_id "$APP")" |
        cmp - <(own_addresses | trace-addr2line -fi -e "$APP")
}

# bats test_tags=extra
@test "20,000 random addresses of libc and of CPython agree with llvm-symbolizer" {
    agrees_at_random "$(gcc -print-file-name=libc.so.6)"
    agrees_at_random /usr/bin/python3.11
}

# bats test_tags=extra
@test "so do those of a Rust and of a Go program" {
    need rustc go
    rustc -O -g "$PROGRAMS/inlined_traits.rs" -o rust
    agrees_at_random rust
    go build -o shop "$PROGRAMS/shop.go"
    # We go by Go's own table, and at a rare address Go's DWARF has another line.
    agrees_at_random shop 3
}

@test "AddressSanitizer works with it under either name" {
    need clang
    clang -O1 -g -fsanitize=address "$PROGRAMS/backtraces.c" -o checked
    frames() {
        ASAN_OPTIONS=external_symbolizer_path=$1 ./checked overrun 2>&1 | awk '/^ +#[0-3] / { print $4, $5 }' |
            head -4 | sed -E 's/(:[0-9]+):[0-9]+$/\1/'
    }
    expected=$(frames "$(command -v llvm-symbolizer)") || :
    equal "$(cut -d' ' -f1 <<<"$expected" | xargs)" "peek middle outer main"
    for name in llvm-symbolizer addr2line; do
        equal "$(frames "$OURS/$name")" "$expected"
    done
}

@test "perf script --inline works with it" {
    need_perf
    gcc -O2 -g -no-pie "$PROGRAMS"/inlined_mix{,_text}.c -o app
    record perf.data --all-user -F 500 --call-graph dwarf,1024 -- ./app 200000000 >/dev/null
    perf script --inline -F ip,sym | grep -E ' (mix|rotate|spin)( |$)' >expected
    grep -q inlined expected
    mkdir logged
    printf '#!/bin/sh\necho >>%s/calls\nexec %s/addr2line "$@"\n' "$PWD" "$OURS" >logged/addr2line
    chmod +x logged/addr2line
    PATH=$PWD/logged:$PATH perf script --inline -F ip,sym | grep -E ' (mix|rotate|spin)( |$)' >found
    [[ -e calls ]] || cannot_run "this perf does not run addr2line"
    diff expected found
}

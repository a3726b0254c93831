#!/usr/bin/env bats
# Reading the text of perf script.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup

# chain HEADER FRAME...: a sample as perf writes it, where a frame is "ADDRESS REST".
chain() {
    printf '%s \n' "$1"
    local frame
    for frame in "${@:2}"; do
        printf '\t%16s %s\n' "${frame%% *}" "${frame#* }"
    done
    echo
}

two_samples() {
    chain 'app  7 10.000001:  100 cycles:' '11 work+0x1 (/bin/app)' '22 main+0x2 (/bin/app)'
    chain 'app  7 10.000002:  200 cycles:' '33 rest+0x3 (/bin/app)' '22 main+0x2 (/bin/app)'
}

# record_awkward FILE [PERF OPTION...]: of a program whose comm and path are hard to parse.
record_awkward() {
    need_perf
    cat >awkward.c <<'END'
volatile unsigned sink;
static inline __attribute__((always_inline)) void mix(void) { for (int i = 0; i < 999; i++) sink++; }
__attribute__((noinline)) void hot(void) { mix(); }
int main(void) { for (int i = 0; i < 200000; i++) hot(); }
END
    gcc -O1 -g -fno-omit-frame-pointer awkward.c -o 'a (b) 3'
    record "$@" -F 500 './a (b) 3'
}

@test "a header gives the comm, ids, CPU, time, period and event" {
    equal "$(chain 'pool 3 worker  41/43 [002] 2599.880544:  250 cycles:u:' '1 f (/a)' |
        trace-json | jq -c '[.comm, .pid, .tid, .cpu, .time_ns, .period, .event]')" \
        '["pool 3 worker",41,43,2,2599880544000,250,"cycles:u"]'
}

@test "a comm may look like anything" {
    for comm in 'a;b' 'x 1.5: y' 'cc1' '12' '#1' 'k [003]' 'ev: 9'; do
        equal "$(chain "$comm  7 10.000001: 1 cycles:" '1 f (/a)' | trace-json | jq -r '"\(.comm)/\(.tid)"')" \
            "$comm/7"
    done
}

@test "a comm may look like anything without a time too, and with the tabs gone" {
    for comm in app '#1 worker' '# x' '//' cc1 'dead beef' '|pipe' 'ev: 9'; do
        for header in "$comm  4100 10.000001: 1 cycles:" "$comm  4100 cycles:"; do
            for edit in '' 's/\t/        /' 's/^[\t ]*//'; do
                for _ in 1 2 3; do chain "$header" '11 work (/a)' '22 main (/a)'; done | sed "$edit" >in
                run -0 trace-json in
                equal "$header, $edit: $(jq -r '"\(.comm)/\(.tid) \(.event) \([.stack[].function])"' <<<"$output" | uniq -c | xargs)" \
                    "$header, $edit: 3 $comm/4100 cycles [work,main]"
            done
        done
    done
}

@test "call chains without headers or tabs are still call chains" {
    for edit in '' 's/\t/        /' 's/^[\t ]*//'; do
        equal "$(two_samples | sed "/^app/d; $edit" | trace-fold -q)" $'main;rest 1\nmain;work 1'
    done
}

@test "a line of prose is reported, and starts no event and no thread" {
    for prose in 'Processed 1234 chunks:' 'it took 1.5: seconds' 'Warning: some words'; do
        for edit in '' 's/7 10.00000.:/   7      /'; do
            for at in 4 6; do
                two_samples | sed "$edit" | sed "${at}a$prose" >in
                run --separate-stderr -3 trace-json in
                equal "$(jq -r '"\(.comm) \(.event) \(.stack | length)"' <<<"$output" | xargs)" "app cycles 2 app cycles 2"
                [[ $stderr == *"line $((at + 1)) is neither"* ]]
            done
        done
    done
}

@test "Rust, Java and missing names are tidied as those from files are" {
    # shellcheck disable=SC2016 # Rust's escapes
    chain 'app  7 10.000001: 1 cycles:' '1 ??+0x1 (inlined)' '1 sum (/a)' '2 ?? (/lib/libz.so)' \
        '3 [unknown] (/tmp/perf-7.map)' '4 Lshop/Cart;::total->Lshop/Item;::price+0x0 (/tmp/perf-7.map)' \
        '5 Lshop/Main;.run([Ljava/lang/String;)V (/tmp/perf-7.map)' \
        '6 shop::Cart$LT$T$GT$::add::_$u7b$$u7b$closure$u7d$$u7d$::h0123456789abcdef+0x4 (/a)' \
        '7 <shop::A as core::Run>::run::hfedcba9876543210 (/a)' >in
    equal "$(trace-fold -q --jit in | tr ';' '\n')" 'app
<shop::A as core::Run>::run
shop::Cart<T>::add::{{closure}}
shop.Main.run_[j]
shop.Cart.total_[j]
shop.Item.price_[i]
[perf-7.map]_[j]
[libz.so]
sum 1'
}

@test "names lose their offsets, tails and arguments, and nothing else" {
    chain 'app  7 10.000001: 1 cycles:' '1 (anonymous namespace)::f+0x1a (/a b/(c)/app (deleted))' \
        '2 std::function<void (int)>::operator()+0x2 (/lib/x(.so)' '3 p::operator-> (/a)' \
        '4 g(int, char) const (/a)' '5 _ZN2ns3addEii+0x1 (/a)' '6 work.isra.0 (/a)' \
        '7 net/http.(*T).Do (/a)' >in
    equal "$(trace-fold in)" \
        'app;net/http.(*T).Do;work;ns::add;g;p::operator->;std::function<void (int)>::operator();(anonymous namespace)::f 1'
    equal "$(trace-json in | jq -c '[.stack[0, 1].module]')" '["/a b/(c)/app (deleted)","/lib/x(.so"]'
}

@test "frames are kernel, generated, Python or unnamed by their modules" {
    chain 'app  7 10.000001: 1 cycles:' 'c0100000 a (/lib/modules/e.ko.xz)' 'ffffffffc0001000 b ([ext4])' \
        'ffffffff81000000 [unknown] ([kernel.kallsyms])' '9 now ([vdso])' \
        '7f01 JS:*fib /srv/a.js:3:13+0x5 (/tmp/perf-7.map)' '7f02 py::run:/srv/a.py+0x6 (/tmp/perf-7.map)' \
        '5 [unknown] (/lib/libfoo.so)' 'ffffffff00000007 [unknown] ([unknown])' >in
    equal "$(trace-fold -q --all --python all in)" \
        'app;[unknown];[libfoo.so];run (a.py);fib /srv/a.js:3:13_[j];now;[kernel.kallsyms]_[k];b_[k];a_[k] 1'
}

@test "an inlined frame belongs to the next one at its address, and only to that" {
    chain 'app  7 10.000001: 1 cycles:' '11 mix+0x1 (inlined)' '11 hot+0x1 (/a)' '22 alias (inlined)' \
        '33 main (/a)' >in
    equal "$(trace-fold in)" 'app;main;alias;hot;mix_[i] 1'
}

@test "events stay apart, and a tracepoint's payload is no frame" {
    {
        echo '  sh  7 [000] 10.000001: kmem:kfree: ptr ffff888003a1c000 (x) 12'
        echo '  sh  7 [000] 10.000002:  5 cpu-clock:      55b9481f419c hot+0x1c (/bin/sh)'
        echo '  sh  7 [000] 10.000003: PERF_RECORD_LOST lost 12'
    } >in
    equal "$(trace-json in | jq -c '[.event, .period, .stack[].function]' | paste -s)" \
        $'["kmem:kfree",1]\t["cpu-clock",5,"hot"]'
    equal "$(trace-json --info in | jq .lost)" 12
}

@test "CRLF, a byte-order mark, comments, blank lines, spaces and a title change nothing" {
    local edit
    # shellcheck disable=SC2016 # sed's own syntax
    for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 'a# note' 'a// note' G '/^$/d' '$d' 's/\t/    /' \
        's/^[\t ]*//' '1iMy profile of May 2024'; do
        run -0 trace-fold < <(two_samples | sed "$edit")
        equal "$output" $'app;main;rest 200\napp;main;work 100'
    done
    equal "$(two_samples | head -c -2 | trace-fold | total)" 300
}

@test "a line that cannot be read is reported, and its frames go to no other sample" {
    run --separate-stderr -3 trace-fold < <(two_samples && two_samples | sed '1s/.*/garbage/')
    equal "$output" $'app;main;rest 400\napp;main;work 100'
    [[ $stderr == *"line 9 is neither"* ]]
    run --separate-stderr -3 trace-fold < <(two_samples | sed '2agarbage')
    equal "$output" $'app;main;rest 200\napp;main;work 100'
    [[ $stderr == *"line 3 is neither"* ]]
}

@test "a text that is cut inside a line says so, and gives no part of that sample" {
    two_samples >whole
    local first length
    first=$(head -4 whole | wc -c)
    for length in $(seq $((first + 1)) $(($(wc -c <whole) - 3))); do
        head -c "$length" whole >prefix
        [[ $(tail -1 prefix) == *')' ]] && continue
        run --separate-stderr -3 trace-fold prefix
        equal "$output" 'app;main;work 100'
    done
}

@test "each --header starts a recording with its host" {
    need_perf
    perf script --header -i "$RECORDINGS/flat.data" >one
    sed 's/^# hostname : .*/# hostname : other/' one >two
    equal "$(cat one two | trace-json --info | jq -c '[.recordings[] | .host, .arch]')" \
        "$(trace-json --info "$RECORDINGS/flat.data" | jq -c '[.host, .arch, "other", .arch]')"
    equal "$(cat one two | trace-fold -q --samples --label host | grep ^host=other | total)" 91
}

@test "perf's text has the samples of the recording that it was made from" {
    need_perf
    local identity='[.event, .time_ns, .pid, .tid, .comm, .period]'
    for name in flat dwarf threads two-events; do
        perf script -i "$RECORDINGS/$name.data" --ns -F +pid >text
        diff <(trace-json -q text | jq -c "$identity" | sort) \
            <(trace-json -q "$RECORDINGS/$name.data" | jq -c "$identity" | sort)
        trace-symbolize -q text | trace-json -q | cmp - <(trace-json -q text)
    done
}

@test "any choice of fields gives the same samples, with and without call chains" {
    record_awkward chains.data -g --sample-cpu
    local expected fields options
    expected=$(trace-fold -q --samples --no-inline chains.data | grep '^a_(b)_3;.*;hot ' | total)
    at_least "$expected" 1
    for options in '' -G '--header --show-task-events'; do
        for fields in +pid -period -cpu +misc +srcline +insn -time comm,tid,ip,sym comm,time,ip,sym,dso \
            comm,period,event,ip,sym comm,ip,sym ip,sym,dso; do
            echo "$options -F $fields"
            # shellcheck disable=SC2086 # several options
            perf script -i chains.data $options -F "$fields" >text 2>/dev/null
            trace-fold -q --samples --no-inline text >folded
            equal "$(grep -E '(^|;)hot [0-9]+$' folded | total)" "$expected"
            [[ $fields == ip,* ]] || grep -qE '^a_\(b\)_3;(.*;)?hot ' folded
        done
    done
}

@test "source lines and inlined calls arrive" {
    record_awkward dwarf.data --call-graph dwarf
    perf script -i dwarf.data -F +srcline --inline --full-source-path >text
    at_least "$(trace-fold -q --lines text |
        share 'main \(awkward.c:4\);hot \(awkward.c:3\);mix \(awkward.c:2\)_\[i\]')" 50
    trace-json -q text | jq -r '.stack[].file' >files
    grep -qxF "$PWD/awkward.c" files
}

# bats test_tags=extra
@test "the public texts have their stated samples" {
    need_corpus
    for stated in forks=561 one-sample=1 rust-mangled=96 simple-with-header=136 simple-with-pid=137 \
        system-wide=556; do
        trace-fold -q --samples "$CORPUS/text/${stated%=*}.linux-perf.txt" >folded
        equal "$(total <folded)" "${stated#*=}"
        run -1 grep -E ';_[RZ]' folded
    done
}

@test "a name that perf demangled whole is shortened as its symbol is" {
    need g++ c++filt
    printf '%s\n' '#include <algorithm>' '#include <map>' '#include <regex>' \
        'struct S { int f(int *v) const & { std::sort(v, v + 9, [](auto a, auto b) { return a > b; }); return 0; } };' \
        'int g(int *v) { return S().f(v) + std::regex_match("a", std::regex("a")); }' |
        g++ -c -x c++ - -o templates.o
    nm templates.o | awk '$2 ~ /[tTW]/ && $3 ~ /^_Z/ { print $3; print $3 ".constprop.0.cold" }' >symbols
    at_least "$(wc -l <symbols)" 1000
    names() { sed 's|.*|app 7 1.0: 1 cycles:\n\t1000 &+0x1 (/app)\n|' | trace-json -q | jq -r '.stack[0].function'; }
    diff <(names <symbols) <(c++filt --no-verbose <symbols | names)
}

@test "a frame without a module is read after a data address, and after a tracepoint's payload" {
    printf '%s\n' \
        'app 7 1.1: page-faults:     56476243b030 table     7fd5f1951426 fill' \
        'app 7 1.2: kmem:kmalloc: ptr=0xffff8c7ec3152000 node=-1 ffffffff8172b1f6 kmalloc_cache' \
        'app 7 1.3: probe:put: object ffff8c7ec3152000 freed' >text
    equal "$(trace-json -q text | jq -r '.stack[0].function // "none"' | xargs)" "fill kmalloc_cache none"
}

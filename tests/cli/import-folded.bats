#!/usr/bin/env bats
# Reading folded stacks and py-spy's output, and refusing what is neither.
# shellcheck disable=SC2154 # run sets stderr
load ../lib/setup
load ../lib/recordings

# frames FILTER: applies it to each frame of the text on standard input, leaf first.
frames() {
    trace-json -q | jq -r ".stack[] | $1" | paste -sd '|'
}

@test "a line is as many samples as its weight, without a thread or a time" {
    equal "$(echo 'main;work 7' | trace-json | jq -c 'del(.stack)')" \
        '{"event":"samples","period":7,"samples":7,"stack_end":"root"}'
}

@test "folding folded stacks gives the same lines back, directly and through a stream" {
    sort >in <<'END'
app;main;mix_[i];inner_[i];write;ksys_write_[k];[ext4]_[k] 3
app;[unknown];[libfoo.so];[libfoo.so <1a2b>];[[vdso]] 1
app;(anonymous namespace)::f;std::function<void (int)>::operator();operator-> 2
app;work.isra.0;memcpy@plt;f(int);-[Foo bar];[a/b];[cut: no-unwind-info] 18446744073
java;Interpreter_[j];java/util/Map:.get_[j];hash_[i];[perf-1.map]_[j] 5
orphan_[i];[libfoo.so];x_[i] 4
python3;[libc.so.6];_PyEval_EvalFrameDefault;<module> (app.py:9);mix (a.c:3) 6
zero 0
END
    trace-fold -q --all --lines --addrs --python all in | diff - in
    trace-symbolize -q in | trace-fold -q --all --lines --addrs --python all | diff - in
}

@test "what trace-fold writes of a recording is read back as it is" {
    trace-fold -q "${DEMO_SYMBOLS[@]}" --all --tid "$RECORDINGS/demo.data" >folded
    trace-fold -q --all folded | diff - folded
}

@test "marks become kinds and inlined calls" {
    equal "$(echo 'a;b_[j];c_[i];d_[k] 1' | frames '"\(.function) \(.kind) \(.inlined // false)"')" \
        "d kernel false|c jit true|b jit false|a native false"
    equal "$(echo 'a;b;c_[i] 1' | trace-fold --no-inline)" "a;b 1"
}

@test "a frame in brackets has a module, no name, and the reason" {
    equal "$(echo 'a;[libfoo.so] 1' | frames '.function // "\(.module) \(.unknown)"')" \
        "libfoo.so imported-unnamed|a"
    equal "$(printf 'a;;b; 1\na;  2\n 3\n' | trace-fold -q)" $'[unknown] 3\na;[unknown] 2\na;b 1'
}

@test "mangled names are demangled, and kept as symbols" {
    equal "$(echo 'main;_ZN2ns3addEii 1' | frames '"\(.function) \(.symbol)"')" \
        "ns::add _ZN2ns3addEii|main null"
}

@test "Python frames keep their whole paths and their lines" {
    local stack='py::A.run:/srv/a b/x.py;f (/srv/(old)/y.py:12);g (<frozen os>:3);main (tool:4)'
    equal "$(echo "$stack;std::sort (vector:5) 1" | frames '"\(.kind) \(.function) \(.file) \(.line)"')" \
        "native std::sort vector 5|python main tool 4|python g <frozen os> 3|python f /srv/(old)/y.py 12|python A.run /srv/a b/x.py null"
}

# bats test_tags=extra
@test "py-spy's samples all arrive, with their files and lines" {
    need py-spy
    printf '%s\n' 'import time' 'def spin():' '    while time.process_time() < 0.7: pass' 'spin()' >app.py
    # py-spy may fail at the very end, when its child is gone before it has waited for it.
    py-spy record -f raw --full-filenames -o raw -- /usr/bin/python3 app.py >/dev/null || true
    [[ -s raw ]] || cannot_run "py-spy may not trace processes here"
    equal "$(trace-fold -q raw | total)" "$(total <raw)"
    equal "$(trace-json -q raw | jq -s --arg file "$PWD/app.py" \
        'map(select(.stack[0] | .file == $file and .line == 3 and .kind == "python").period) | add')" \
        "$(grep -E 'spin \(.*app.py:3\) [0-9]+$' raw | total)"
}

@test "CRLF, a byte-order mark, comments, blank lines and a title change nothing" {
    local text
    for text in 'a;b 1\r\na;c 2\r\n' '\xef\xbb\xbfa;b 1\na;c 2' '# x;y 3\na;b 1\n\n// z 4\n  \na;c 2\n' \
        'My profile\na;b 1\na;c 2\n' 'Profile of May 2024\n\na;b 1\na;c 2\n' 'a;b\t1  \n  a;c  2.0\n'; do
        run -0 trace-fold < <(printf '%b' "$text")
        equal "$output" $'a;b 1\na;c 2'
    done
}

@test "lines that cannot be read are reported by number, and the rest is read" {
    printf 'a;b 1\na;b\na;c 1.5\na;\0 1\na;d -1\na;e 1,000\nx\ny\n' >in
    printf 'a;f 1\n%.0s' {1..9} >>in
    run --separate-stderr -3 trace-fold in
    equal "$output" $'a;b 1\na;f 9'
    [[ $stderr == "trace-fold: in: line 2 does not end in a weight, line 3 has a weight that is not "* ]]
    [[ $stderr == *"line 4 holds a NUL"*"line 6 "*", and 2 more cannot be read"* ]]
    run --separate-stderr -3 trace-fold < <(trace-symbolize in 2>/dev/null)
    [[ $stderr == *"in: line 2 "* ]]
}

@test "a line that is too long, too deep or too heavy is left out" {
    {
        printf 'a;b 9223372036854775000\na;c 1\na;d 1\na;e 1000\n'
        head -c 9000000 /dev/zero | tr '\0' x && echo ' 1'
        printf 'f;%.0s' {1..16384} && echo 'g 1'
        echo 'a;z 1'
    } >in
    run --separate-stderr -3 trace-fold < <(cat in)
    equal "$output" $'a;b 9223372036854775000\na;c 1\na;d 1\na;z 1'
    [[ $stderr == *"line 4 takes the total"*"line 5 is longer than"*"line 6 has too many frames"* ]]
}

@test "differential stacks are refused, and a line that may be one is pointed out" {
    printf 'a;b 1 2\na;c 3 0\n' >in
    run -1 trace-fold in
    [[ $output == *differential* ]]
    run --separate-stderr -0 trace-fold <<<$'a;b 1\na;worker 2 10'
    equal "$output" $'a;b 1\na;worker_2 10'
    [[ $stderr == *"line 2 ends in two numbers"* ]]
}

@test "other text and binary files are refused" {
    seq 50 >numbers
    seq 50 | paste - - >table
    printf 'We met in room 12\nand left at 5\n' >prose
    printf 'name;count\na;1\nb;2\n' >csv
    printf '# only a comment\n' >comment
    nm "$BUILD/bin/trace-fold" >symbols
    ls -l /usr/bin >listing
    trace-json -q "$RECORDINGS/flat.data" >json
    for file in numbers table prose csv comment symbols listing json "$ROOT/Makefile" \
        "$ROOT/tools/trace-fold.c" "$BUILD/bin/trace-fold"; do
        run -1 trace-fold "$file"
        [[ $output == *": not a perf.data, a trace stream, perf script text or folded stacks"* ]]
    done
}

@test "a compressed or UTF-16 file is named, with a command that converts it" {
    need gzip zstd xz bzip2 iconv
    local encoder
    for encoder in gzip zstd xz bzip2 'iconv -t UTF-16' 'iconv -t UTF-16LE' 'iconv -t UTF-16BE' 'tr \n \r'; do
        printf 'main;work 3\nmain;work 4\n' | $encoder >in
        run -1 trace-fold in
        equal "$(sh -c "${output##*pipe it through }" <in | trace-fold)" "main;work 7"
    done
}

# bats test_tags=extra
@test "the public folded files keep their weights" {
    need_corpus
    for file in "$CORPUS"/text/*.folded.txt; do
        local status=0
        trace-fold -q "$file" >folded || status=$?
        equal "$status" "$([[ $file == *invalids* ]] && echo 3 || echo 0)"
        equal "$(total <folded)" "$(tr -d '\r' <"$file" | grep -E ' [0-9]+$' | total)"
    done
}

@test "an address that py-spy could not name is not a name" {
    printf '%s\n' 'main (a.py:1);0x7f12 (libc.so.6) 3' 'main (a.py:1);0x7f34 (?) 1' 'main (a.py:1) 4' >raw
    equal "$(trace-diagnose --json raw | jq -c '[.samples, .attributed]')" "[8,4]"
    trace-fold -q --addrs --python all raw | grep -Fx 'main (a.py);[libc.so.6 <7f12>] 3'
}

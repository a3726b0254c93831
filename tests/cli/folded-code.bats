#!/usr/bin/env bats
# Several functions at one address: folded by a linker or a compiler, or listed in turn by a perf map.
load ../lib/setup
load ../lib/recordings
load ../lib/names
load ../lib/diagnose

# Each function is on the line that its name gives.
write_twins() {
    local body='(long n) { for (long i = 0; i < n; i++) sink += i * 3; }'
    printf '%s\n' 'extern volatile long sink; void two_2(long);' "APART $1 void one_2$body" "APART $1 void one_3$body" \
        'int main(int n) { one_2(n); one_3(n); two_2(n); }' >one.c
    printf '%s\n' 'extern volatile long sink;' "APART void two_2$body" 'void last(void) {}' >two.c
    echo 'volatile long sink;' >sink.c
}

# names_and_lines FUNCTION: for each instruction there, all its names and then the place that it was given.
names_and_lines() {
    instructions program --start-address="0x$(address_of program "$1")" --stop-address="0x$(address_of program "$1" 16)" |
        sample_at "$PWD/program" >perf.data
    trace-json -q perf.data | jq -r '.stack[0] | select(.line or (.file | not)) | [.ambiguous, ([.function, .other_names[]?] | sort[]),
        (if .line then .function == "\(.file[-5:-2])_\(.line)" else "no line" end)] | join(" ")' | uniq
}

@test "a linker's folded functions are all listed, and the lines are those of the one that is named" {
    need clang ld.gold ld.lld mold
    write_twins ""
    for compiler in gcc clang; do
        for linker in gold lld mold; do
            for files in "one.c two.c" "two.c one.c"; do
                # shellcheck disable=SC2086
                $compiler -w -O1 -g '-DAPART=__attribute__((noinline))' -ffunction-sections -fuse-ld=$linker -Wl,--icf=all $files sink.c -o program
                [[ $(names_and_lines two_2) =~ ^code-folded\ one_2\ one_3\ two_2\ (true|no\ line)$ ]] ||
                    equal "$compiler $linker $files: $(names_and_lines two_2)" "code-folded"
                [[ $linker != gold ]] || equal "$(names_and_lines two_2)" "code-folded one_2 one_3 two_2 true"
            done
        done
    done
    diagnose
    says code-folded remedy --icf=none
    equal "$(percent code-folded)" 100
}

@test "static functions that gcc folded, or that gold folded and dropped the symbols of, are noticed" {
    need ld.gold
    write_twins static
    gcc -w -O2 -fno-ipa-cp -g '-DAPART=__attribute__((noinline))' -fipa-icf -flto one.c two.c sink.c -o program
    [[ $(names_and_lines two_2) == code-folded\ one_2\ one_3\ two_2\ * && $(names_and_lines two_2) != *false ]]
    gcc -w -O1 -g '-DAPART=__attribute__((noinline))' -ffunction-sections -fuse-ld=gold -Wl,--icf=all one.c two.c sink.c -o program
    [[ $(names_and_lines two_2) == code-folded\ one_?\ *\ true ]]
}

@test "the C library's aliases and a class's constructors are not folded code" {
    need g++ ld.lld
    cat >program.cc <<'END'
struct cart { cart(); int total; };
cart::cart() : total(3) {}
int main() { return cart().total; }
END
    g++ -O0 -static -fuse-ld=lld program.cc -o program
    for name in _ZN4cartC1Ev malloc free mmap strtol fclose; do address_of program $name; done | sample_at "$PWD/program" >perf.data
    equal "$(trace-json -q perf.data | jq -r '.stack[0].ambiguous' | uniq -c | xargs)" "6 null"
}

@test "a perf map that lists another function at a sampled address earns a warning; another tier does not" {
    printf '%s\n' '1000 100 JS:~old /a.js:1:1' '2000 100 JS:~same /a.js:5:1' \
        '1080 100 JS:*new /a.js:3:1' '2000 100 JS:*same /a.js:5:1' >perf-5.map
    make_up perf.data <<'END'
r.comm(5, "node")
r.mmap(5, 0x1000, 0x2000, "//anon")
for address in 0x1010, 0x1090, 0x1110, 0x2010:
    r.sample(5, address)
END
    equal "$(trace-json -q --symbol-path . perf.data | jq -r '.stack[0] | [.function, .ambiguous, .other_names[]?] | join(",")')" "\
old /a.js:1:1,
new /a.js:3:1,jit-map-reused,old /a.js:1:1
new /a.js:3:1,
same /a.js:5:1,"
    [[ $(trace-fold --symbol-path . perf.data 2>&1 >/dev/null) == *"25.0% of samples may have a wrong name"* ]]
    diagnose_here
    equal "$(percent jit-map-reused)" 25
}

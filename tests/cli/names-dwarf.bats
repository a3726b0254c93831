#!/usr/bin/env bats
# Functions, lines and inlined calls, against llvm-symbolizer. compare_with_llvm.py lists the kinds
# of difference that are meant.
load ../lib/setup
load ../lib/names

setup_file() {
    need gcc g++ clang llvm-symbolizer llvm-objdump c++filt jq python3
}

# mix_agrees COMPILER [FLAG...]
mix_agrees() {
    echo "$*"
    "$@" -O2 -g -Wl,--build-id "$PROGRAMS"/inlined_mix{,_text}.c -o app
    sample_everywhere app --disassemble-symbols=main,spin,hash_text,_start | agrees_with_llvm 6 app
}

@test "gcc and clang, DWARF 2 to 5 and 64-bit DWARF" {
    for compiler in gcc clang; do
        for version in -gdwarf-2 -gdwarf-4 -gdwarf-5 -gdwarf64; do
            mix_agrees $compiler $version
        done
    done
}

@test "PIE, non-PIE and static, under every linker" {
    need ld.gold ld.lld ld.mold
    for linker in bfd gold lld mold; do
        for form in -pie -no-pie -static; do
            mix_agrees gcc -fuse-ld=$linker $form
        done
    done
}

@test "link-time optimization" {
    need ld.lld
    mix_agrees gcc -flto
    mix_agrees clang -flto -fuse-ld=lld
}

# bats test_tags=extra
@test "AArch64" {
    need aarch64-linux-gnu-gcc
    mix_agrees aarch64-linux-gnu-gcc
}

@test "a function that the linker discarded lends nothing to the code at its old addresses" {
    need ld.gold ld.lld ld.mold
    for build in "gcc -fuse-ld="{bfd,gold,mold} "clang -fuse-ld=lld" "gcc -gdwarf-4"; do
        $build -O2 -g -ffunction-sections -Wl,--build-id "$PROGRAMS"/inlined_mix{_text,}.c -o whole
        $build -O2 -g -ffunction-sections -Wl,--build-id,--gc-sections "$PROGRAMS"/inlined_mix{_text,}.c -o app
        equal "$(nm app | grep -c discarded)" 0
        for name in _start main spin hash_text; do
            diff <(sample_everywhere whole --disassemble-symbols=$name | frames | uniq) \
                <(sample_everywhere app --disassemble-symbols=$name | frames | uniq)
        done
    done
}

@test "source paths are absolute" {
    mkdir -p src/sub
    cp "$PROGRAMS"/inlined_mix* src/sub
    for build in {gcc,clang}" -gdwarf-"{4,5}; do
        (cd src && $build -O2 -g -Wl,--build-id ./sub/inlined_mix{,_text}.c -o ../app)
        sample_everywhere app | trace-json -q | jq -r '.stack[].file // empty' | grep inlined_ | sort -u >files
        equal "$(xargs <files)" "$(echo "$PWD"/src/sub/inlined_mix{.c,.h,_text.c})"
    done
}

@test "an inlined C++ function keeps its namespace and class" {
    for build in {g++,clang++}" -gdwarf-"{4,5} "g++ -flto" "g++ -fdebug-types-section"; do
        echo "$build"
        $build -O2 -g -Wl,--build-id "$PROGRAMS/inlined_shapes.cc" -o app
        sample_everywhere app >data
        agrees_with_llvm 4 app <data
        chains data >found
        has_line 'geometry::paint;geometry::(anonymous namespace)::Square::draw' found
        has_line 'geometry::paint;geometry::outline' found
        has_line 'geometry::paint;geometry::Holder<int>::operator->' found
        grep -q '^geometry::paint(int)::.*::operator();geometry::outline$' found
    done
}

@test "two inlined lambdas of one function are two functions" {
    cat >lambdas.cc <<'END'
volatile long sink;
int main() {
    auto add = [] { sink += 3; }; auto flip = [] { sink ^= 5; };
    add(), flip();
}
END
    for compiler in g++ clang++; do
        $compiler -O2 -g -Wl,--build-id lambdas.cc -o app
        sample_everywhere app >data
        equal "$(chains data | grep '^main;.*operator()$' | sort -u | wc -l)" 2
    done
}

@test "Rust is demangled in both manglings" {
    need rustc
    for flags in "" "-Csymbol-mangling-version=v0"; do
        # shellcheck disable=SC2086
        rustc -O -g $flags "$PROGRAMS/inlined_traits.rs" -o app
        sample_everywhere app --disassemble-symbols="$(nm app | grep -o '_[ZR].*Counter4spin.*')" >data
        agrees_with_llvm 2 app <data
        chains data | grep -E '^<?inlined_traits::Counter>?::spin;<inlined_traits::Counter as inlined_traits::Step>::step'
    done
}

@test "DWARF names a function that has no symbol, with inlines or without" {
    gcc -O2 -g "$PROGRAMS"/inlined_mix{,_text}.c -o app
    sample_everywhere app --disassemble-symbols=spin >data
    frames data >want
    objcopy --strip-symbol=spin app
    diff want <(frames data)
    equal "$(trace-fold -q --no-comm --no-inline data | cut -d' ' -f1)" spin
}

@test "the outermost frame has one name with inlines and without" {
    libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
    instructions "$libc" | awk 'NR % 200 == 0' | sample_at "$libc" >data
    diff <(trace-fold -q --no-comm --no-inline data | sed 's/ [0-9]*$//' | sort -u) \
        <(trace-fold -q --no-comm data | sed 's/ [0-9]*$//; s/;.*//' | sort -u)
    cmp <(trace-symbolize -q -j1 data) <(trace-symbolize -q -j8 data)
}

@test "callers in a frame-pointer chain have their lines and inlines" {
    need_perf
    gcc -O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-shrink-wrap \
        "$PROGRAMS"/inlined_mix{,_text}.c -o app
    record data -g -F 5000 ./app 100000000
    agrees_with_llvm 1 app <data
    at_least "$(trace-fold -q data | share ';spin')" 80
}

debug_file_of() {
    local id
    id=$(readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }')
    echo "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
}

@test "CPython and libc, as perf samples them" {
    need_perf
    python=$(realpath /usr/bin/python3)
    libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
    [[ -e $(debug_file_of "$python") && -e $(debug_file_of "$libc") ]] ||
        skip "the debug packages of libc and python3 are not installed"
    record data -F 10000 "$python" -c 'import json, decimal
for i in range(3000): json.loads(json.dumps({str(k): "x" * 40 * k for k in range(40)}))'
    agrees_with_llvm 100 "$python" "$(debug_file_of "$python")" <data
    agrees_with_llvm 1 "$libc" "$(debug_file_of "$libc")" <data
}

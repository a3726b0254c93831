#!/usr/bin/env bats
# make install, uninstall, dist and deps, and the user's flags.
load ../lib/setup
load ../lib/install

# in_tree DIRECTORY ARGUMENT...: runs make there, with its own build directory.
in_tree() {
    env -u BUILD -u SANITIZE -u CFLAGS make -s -C "$@"
}

@test "install puts every command, page and completion under DESTDIR and PREFIX, for all to read" {
    umask 077
    make_built install DESTDIR="$PWD/a stage" PREFIX=/opt/t
    cd "a stage/opt/t"
    for name in $(basename -s .c "$ROOT"/tools/trace-*.c); do
        "bin/$name" --version
        ls "share/man/man1/$name.1" "share/bash-completion/completions/$name" \
            "share/zsh/site-functions/_$name"
    done
    ls share/man/man5/trace.5 share/man/man7/tracesym.7
    equal "$(find . ! -perm -o=r)" ""
    equal "$(find ../.. -type f ! -path '../../opt/t/*')" ""
}

@test "uninstall removes what install made, and nothing else" {
    mkdir -p "a stage/usr/bin"
    touch "a stage/usr/bin/trace-cmd"
    make_built install DESTDIR="$PWD/a stage" PREFIX=/usr
    make_built uninstall DESTDIR="$PWD/a stage" PREFIX=/usr
    equal "$(find . ! -type d)" "./a stage/usr/bin/trace-cmd"
}

@test "the installed tree works after a move, and through a link" {
    make_built install PREFIX="$PWD/before"
    mv before after
    after/bin/trace-symbolize -q --symbol-path "$RECORDINGS/bin" "$RECORDINGS/demo.data" |
        after/bin/trace-fold -q | grep ';intersect'
    ln -s after/bin/trace-python link
    ./link cat /proc/self/maps | grep -F "$(pwd -P)/after/lib/tracesym/libtracesym-python.so"
}

@test "CFLAGS and LDFLAGS reach every compile and link of a command" {
    in_tree "$ROOT" -n V=1 BUILD="$PWD/b" CC=my-cc CFLAGS=-my-c CPPFLAGS=-my-cpp LDFLAGS=-my-ld |
        grep '^my-cc' | grep -v -e '\\$' >calls
    at_least "$(grep -c -- ' -c ' calls)" 100
    run -1 grep -v -e ' -my-c ' calls
    run -1 grep -vE -e '-my-cpp .* -c |-my-ld .* -o .*/(bin|lib)/' calls
}

@test "a change of flags builds again, and the same flags do not" {
    object=$PWD/b/obj/tools/cli/message.o
    build() {
        in_tree "$ROOT" BUILD="$PWD/b" "$object" "$@"
    }
    build CFLAGS="-O0 -DQUOTED='\"a b\"'"
    build CFLAGS="-O0 -DQUOTED='\"a b\"'" --question
    run -1 grep -q .debug_info "$object"
    build CFLAGS='-O0 -g'
    grep -q .debug_info "$object"
}

@test "an unpacked tarball makes the same tarball, whatever the umask and whatever was built" {
    in_tree "$ROOT" dist BUILD="$PWD/first"
    (umask 077 && tar -xf first/tracesym-*.tar.gz --no-same-permissions)
    tree=$(echo tracesym-*)
    equal "$(trace-fold --version)" "trace-fold (tracesym) ${tree#tracesym-}"
    [[ -x $tree/tests/run && ! -e $tree/.git && ! -e $tree/build ]]
    mkdir "$tree/build" "$tree/tests/lib/__pycache__"
    touch "$tree"/{build/old.o,flame.svg,tests/lib/__pycache__/old.pyc}
    in_tree "$tree" dist
    cmp first/*.tar.gz "$tree"/build/*.tar.gz
}

@test "make deps asks for what its goals need" {
    packages() {
        in_tree "$ROOT" -n BUILD="$PWD/b" deps "$@" | grep '^mk/install-packages'
    }
    [[ $(packages demo) == *nytprof* && $(packages demo) != *@(capstone|bats)* ]]
    [[ $(packages) == *capstone* && $(packages) != *@(nytprof|bats)* ]]
    [[ $(packages demo check) == *bats*capstone*nytprof* ]]
    for heavy in ' debuginfod' slurmd munge chromium jdk aarch64; do
        [[ $(packages check) != *"$heavy"* && $(packages check-all) == *"$heavy"* ]]
    done
}

@test "the build prints a short line for each file, and the command under V=1" {
    build() {
        env -u BUILD -u SANITIZE -u MAKE_TERMOUT make --no-print-directory -B -C "$ROOT" \
            BUILD="$PWD/b" "$PWD/b/obj/libtrace/base/map.o" "$@"
    }
    equal "$(build)" "  CC  libtrace/base/map.c"
    [[ $(build V=1) == *" -c libtrace/base/map.c -o "* ]]
}

@test "the demo compiles nothing that needs capstone" {
    cd "$ROOT"
    in_tree . -n BUILD="$BATS_TEST_TMPDIR/b" demo >"$BATS_TEST_TMPDIR/commands"
    grep -q ' -c tools/trace-fold.c' "$BATS_TEST_TMPDIR/commands"
    grep -rl '<capstone/' formats libtrace tools >"$BATS_TEST_TMPDIR/users"
    run -1 grep -F -e capstone -f "$BATS_TEST_TMPDIR/users" "$BATS_TEST_TMPDIR/commands"
}

#!/usr/bin/env bats
# trace-python as a launcher: the program behaves as it does without it.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154,SC2317
# bats file_tags=wider
load ../lib/setup
load ../python/interpreters

LIBRARY=$BUILD/lib/tracesym/libtracesym-python.so

# same_as_without COMMAND...: compares output, messages and exit status.
same_as_without() {
    equal "$(trace-python "$@" 2>&1; echo "status $?")" "$("$@" 2>&1; echo "status $?")"
}

# An app that prints whether its function got a trampoline.
write_probe() {
    cp "$ROOT/tests/python/own_map.py" .
    write_app <<'EOF'
import os, sys
sys.path.append(os.path.dirname(__file__))
import own_map
def probe(): print(os.path.isfile(own_map.path()) and own_map.has(probe))
probe()
EOF
}

# is_served COMMAND...: the command, which ends up running the probe, gets trampolines in silence.
is_served() {
    equal "$("$@" 2>&1)" True
}

# is_refused PATTERN COMMAND...: one line gives the reason, and the program prints "ran".
is_refused() {
    run -0 --separate-stderr "${@:2}"
    equal "$output" ran
    equal "${#stderr_lines[@]}" 1
    [[ $stderr == trace-python:\ *$1*"; running without Python frames" ]]
}

install_to() {
    mkdir -p "$1/bin" "$1/lib/tracesym"
    cp "$BUILD/bin/trace-python" "$1/bin"
    cp "$LIBRARY" "$1/lib/tracesym"
}

@test "arguments, input, sys.path, modules and exit status are the program's own" {
    write_app <<'EOF'
import sys
print(sys.argv, sys.path, sys.flags, sys._xoptions, sorted(sys.modules), input())
sys.exit(7)
EOF
    check() {
        same_as_without sh -c 'echo typed | "$@"' - "$PYTHON" "$APP" --help '' 'a b' -- -q
    }
    on_every_python check
    run -7 trace-python "$PYTHON" "$APP" <<<typed
}

@test "an uncaught exception prints the same traceback" {
    write_app <<<$'def fail(): raise KeyError(1)\nfail()'
    check() { same_as_without "$PYTHON" "$APP"; }
    on_every_python check
}

@test "the command keeps the launcher's pid, and its death by a signal is seen" {
    run -0 sh -c 'echo $$; exec trace-python sh -c "echo \$\$"'
    equal "${lines[1]}" "${lines[0]}"
    write_app <<<'import os; os.kill(os.getpid(), 15)'
    check() { run -143 trace-python "$PYTHON" "$APP"; }
    on_every_python check
}

@test "ignored and blocked signals, and closed descriptors, are passed on as they are" {
    export ASAN_OPTIONS=handle_segv=0:handle_sigbus=0:handle_sigfpe=0
    for option in --default-signal --ignore-signal --block-signal; do
        equal "$(env "$option" trace-python grep -E '^Sig(Ign|Blk)' /proc/self/status)" \
            "$(env "$option" grep -E '^Sig(Ign|Blk)' /proc/self/status)"
    done
    equal "$(trace-python ls /proc/self/fd 2>&-)" "$(env ls /proc/self/fd 2>&-)"
}

@test "only LD_PRELOAD changes in the environment, once, and the user's entries come first" {
    equal "$(env -i A=1 "$BUILD/bin/trace-python" "$BUILD/bin/trace-python" /usr/bin/env)" \
        "A=1"$'\n'"LD_PRELOAD=$(realpath "$LIBRARY")"
    export ASAN_OPTIONS=verify_asan_link_order=0
    equal "$(LD_PRELOAD=libm.so.6 trace-python printenv LD_PRELOAD)" "libm.so.6:$(realpath "$LIBRARY")"
}

@test "the program's own sitecustomize and PYTHONPATH are used" {
    write_probe
    mkdir site
    echo 'print("customized")' >site/sitecustomize.py
    check() { equal "$(PYTHONPATH=site trace-python "$PYTHON" "$APP" 2>&1)" $'customized\nTrue'; }
    on_every_python check
}

@test "the options -I, -E and -S are no obstacle" {
    write_probe
    check() { is_served trace-python "$PYTHON" -I -E -S "$APP"; }
    on_every_python check
}

# bats test_tags=extra
@test "it agrees with an interpreter that was already told -X perf" {
    write_probe
    check() { is_served trace-python "$PYTHON" -X perf "$APP"; }
    on_each check 3.12 3.13 conda-3.14
}

# bats test_tags=extra
@test "every way to turn on CPython's own trampolines works as without it" {
    write_app <<'EOF'
import os, sys
if sys.argv[1:]: sys.activate_stack_trampoline("perf")
def main(): print(sum(eval("%d + 1" % number) for number in range(5000)), sys.is_stack_trampoline_active())
main()
for name in "/tmp/jit-%d.dump", "/tmp/perf-%d.map":
    if os.path.exists(name % os.getpid()): os.remove(name % os.getpid())
EOF
    check() {
        same_as_without "$PYTHON" -X perf "$APP"
        same_as_without "$PYTHON" -X perf_jit "$APP"
        same_as_without env PYTHONPERFSUPPORT=1 "$PYTHON" "$APP"
        same_as_without "$PYTHON" "$APP" activate
    }
    on_each check 3.12 3.13 science conda-3.{14,15}
}

@test "a daemon that closes all descriptors has only its own text in its files" {
    write_app <<'EOF'
import os
os.closerange(3, 1024)
files = [open("user.%d" % number, "w") for number in range(8)]
(lambda: 1)()
print([os.path.getsize(file.name) for file in files])
EOF
    check() { same_as_without "$PYTHON" "$APP"; }
    on_every_python check
}

@test "sys.settrace gets the same events" {
    write_app <<'EOF'
import asyncio, sys
async def numbers():
    yield 1
    yield 2
async def consume():
    async for number in numbers():
        pass
def tracer(frame, event, _):
    if frame.f_code.co_filename == __file__: print(frame.f_code.co_name, frame.f_lineno, event)
    return tracer
sys.settrace(tracer)
try: consume().send(None)
except StopIteration: sys.settrace(None)
EOF
    check() { same_as_without "$PYTHON" "$APP"; }
    on_every_python check
}

@test "recursion on a small thread stack, and through C, ends as it does without it" {
    write_app <<'EOF'
import functools, sys, threading
threading.stack_size(256 * 1024)
def plain(left): return left and plain(left - 1) + 1
thread = threading.Thread(target=lambda: print(plain(700)))
thread.start()
thread.join()
sys.setrecursionlimit(10**6)
@functools.lru_cache(None)
def cached(left): return left and cached(left - 1) + 1
def both(left): return both(left - 1) if left else cached(10000 if sys.version_info < (3, 12) else 300)
print(both(10000))
EOF
    check() { equal "$(trace-python "$PYTHON" "$APP")" "$("$PYTHON" "$APP")"; }
    on_each check debian 3.{11..13} conda-3.{14,14t,15}
}

@test "it reaches Python through -m, a script's first line and a shell wrapper" {
    need_python debian
    write_probe
    is_served trace-python "$PYTHON" -m app
    is_served trace-python sh -c 'cd / && "$@"; true' - "$PYTHON" "$APP"
    sed -i "1i #!$PYTHON" "$APP"
    chmod +x "$APP"
    is_served trace-python "$APP"
}

# bats test_tags=extra
@test "deep recursion is as possible as without it, in threads too" {
    write_app <<'EOF'
import sys, threading
sys.setrecursionlimit(10**6)
def depth(left): return left and 1 + depth(left - 1)
def afterwards(): pass
print(depth(300000))
threading.stack_size(256 * 1024)
thread = threading.Thread(target=lambda: print(depth(300000)))
thread.start()
thread.join()
afterwards()
print("py::afterwards:" in open("/tmp/perf-%d.map" % __import__("os").getpid()).read())
EOF
    check() { equal "$(trace-python "$PYTHON" "$APP")" $'300000\n300000\nTrue'; }
    on_each check 3.{11..13} conda-3.{14,14t,15}
}

@test "a program built with AddressSanitizer still starts" {
    echo 'int main(void) { return 7; }' | gcc -fsanitize=address -x c - -o sanitized
    run -7 trace-python ./sanitized
}

# bats test_tags=extra
@test "Python 2 runs unchanged, after a line with the reason" {
    need_python 2.7
    is_refused 'Python 2.7.*: 3.6 or later is needed' trace-python "$PYTHON" -c 'print "ran"'
}

# bats test_tags=extra
@test "PyPy runs unchanged, after a line with the reason" {
    need_python pypy
    is_refused 'PyPy: only CPython' trace-python "$PYTHON" -c 'print("ran")'
}

@test "a fully static interpreter runs unchanged, after a line with the reason" {
    echo 'int puts(const char *); int main(void) { puts("ran"); }' | gcc -static -x c - -o python3
    PATH=$PWD:$PATH is_refused 'python3: a fully static' trace-python python3
}

@test "where memory may not become executable the program runs, after a line with the reason" {
    gcc "$ROOT/tests/python/deny_executable_memory.c" -o deny
    ./deny true || cannot_run "the kernel has no PR_SET_MDWE"
    check() { is_refused 'forbids making memory executable' ./deny trace-python "$PYTHON" -c 'print("ran")'; }
    on_every_python check
}

@test "an installed tree can be moved, linked to, and have a space in its path" {
    need_python debian
    write_probe
    install_to 'my tools'
    ln -s 'my tools/bin/trace-python' link
    is_served ./link "$PYTHON" "$APP"
    [[ $(./link cat /proc/self/maps) == *"/my tools/lib/tracesym/libtracesym-python.so"* ]]
}

@test "without a library that can be loaded the program runs, after a line with the reason" {
    install_to a:b
    is_refused 'a colon' a:b/bin/trace-python echo ran
    install_to bare
    rm -r bare/lib
    is_refused 'bare/lib/tracesym/libtracesym-python.so: No such file' bare/bin/trace-python echo ran
}

@test "a command that is missing gives 127, one that cannot run 126, and none 2" {
    run -127 trace-python no-such-command
    [[ $output == "trace-python: no-such-command: "* ]]
    touch data
    run -126 trace-python ./data
    run -2 trace-python
    run -2 trace-python --no-such-option true
}

@test "options end at the command, or at --" {
    [[ $(trace-python --version) == trace-python* ]]
    [[ $(trace-python --help) == *COMMAND* ]]
    equal "$(trace-python printf '%s,' --help --version)" --help,--version,
    equal "$(trace-python -- printf '%s,' -- -h)" --,-h,
}

@test "the library needs only libc, and no symbol version past GLIBC_2.17" {
    equal "$(readelf -d "$LIBRARY" | awk '/NEEDED/ && !/ld-linux/ { print $NF }')" '[libc.so.6]'
    versions=$(readelf -V "$LIBRARY" | grep -o 'GLIBC_[0-9A-Z_.]*')
    equal "$(sort -V <<<"$versions"$'\nGLIBC_2.17' | tail -1)" GLIBC_2.17
}

# bats test_tags=extra
@test "the library works on glibc 2.17 itself, in Python and in a program without threads" {
    old=${PYTHON_ENVS:-}/glibc-2.17/x86_64-conda-linux-gnu/sysroot/lib64
    [[ -d $old ]] || skip "glibc 2.17 for x86-64 is not installed"
    need_python conda-3.8
    write_probe
    # Run by name, that dynamic linker misrelocates Python; so a copy asks for it, as ./lib64.
    ln -s "$old" lib64
    sed 's|/lib64/ld-linux|lib64//ld-linux|' "$PYTHON" >python
    chmod +x python
    PYTHONHOME=${PYTHON%/bin/*} is_served trace-python env LD_LIBRARY_PATH="$old" ./python "$APP"
    run -0 trace-python lib64/ld-2.17.so --library-path "$old" "$old/../usr/bin/getconf" GNU_LIBC_VERSION
    equal "$output" 'glibc 2.17'
}

# bats test_tags=extra
@test "the library works on AArch64" {
    need aarch64-linux-gnu-gcc qemu-aarch64
    need_python aarch64-3.11
    library=$PWD/lib/tracesym/libtracesym-python.so
    MAKEFLAGS='' make -s -C "$ROOT" CC=aarch64-linux-gnu-gcc BUILD="$PWD" "$library"
    equal "$(readelf -V "$library" | grep -o 'GLIBC_[0-9A-Z_.]*' | sort -u)" GLIBC_2.17
    write_probe
    is_served qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_PRELOAD="$library" "$PYTHON" "$APP"
}

# bats test_tags=extra
@test "a sample of CPython's own tests has the same outcomes" {
    check() {
        [[ -d $(echo "${PYTHON%/bin/*}"/lib/python3*/test/support) ]] || return 0
        run -0 "$ROOT/tests/python/compare-cpython-suite" "$PYTHON" test_{code,raise,yield_from}
        [[ ${lines[0]} =~ \ ([0-9]+)\ with\ trace-python$ ]]
        at_least "${BASH_REMATCH[1]}" 50
        compared=yes
    }
    on_each check 3.6 3.8 3.11
    [[ ${compared:-} ]] || skip "no interpreter has CPython's test suite"
}

#!/usr/bin/env bats
# The perf map that an interpreter writes under trace-python.
# shellcheck disable=SC2016,SC2154,SC2317
# bats file_tags=wider
load ../lib/setup
load ../python/interpreters

export PYTHONPATH=$ROOT/tests/python PYTHONDONTWRITEBYTECODE=1

# The apps here check themselves with assert, and end by printing "ok".
app_is_ok() {
    equal "$(trace-python "$PYTHON" "$APP" 2>&1)" ok
}

# with_map_prepared SHELL-COMMAND: runs the command on $map, then the app in the same process.
with_map_prepared() {
    run --separate-stderr sh -c 'map=/tmp/perf-$$.map; echo "$map" >map-path; rm -f "$map"
        eval "$1"; shift; exec "$@"' - "$1" trace-python "$PYTHON" "$APP"
    rm -rf "$(<map-path)"
    equal "$status $output" "0 ok"
}

@test "functions are named by their __qualname__ and file" {
    write_app <<'EOF'
import own_map
class Linear:
    def forward(self): pass
    class Inner:
        def forward(self): pass
def outer():
    def inner(): pass
    class Local:
        def method(self): pass
    return [inner, Local().method, (lambda: lambda: 0)()] + [lambda: 1 for _ in "x"]
for function in [Linear().forward, Linear.Inner().forward] + outer():
    function()
    assert own_map.has(function), function
print("ok")
EOF
    on_every_python app_is_ok
}

# bats test_tags=extra
@test "a script that was given by a relative path has its absolute one, also after chdir" {
    write_app <<'EOF'
import os, own_map
def later(): print([name for name in own_map.names() if name.startswith("py::later:")][0])
os.chdir("/")
later()
EOF
    check() {
        for path in app.py ./app.py; do
            equal "$(trace-python "$PYTHON" "$path")" "py::later:$(realpath "$APP")"
        done
    }
    on_each check 3.6 conda-3.8
}

@test "a script of the same name in another directory is not taken for the first" {
    mkdir sub
    echo 'def inner(): pass' >sub/app.py
    write_app <<'EOF'
import os, runpy, own_map
os.chdir("sub")
runpy.run_path("app.py")["inner"]()
assert "py::inner:app.py" in own_map.names()
print("ok")
EOF
    on_each app_is_ok conda-3.8 debian
}

@test "an exception thrown into a generator that has not started arrives" {
    write_app <<'EOF'
import own_map
def generator(): yield
error = KeyError()
try: generator().throw(error)
except KeyError as caught: assert caught is error and own_map.has(generator); print("ok")
EOF
    on_every_python app_is_ok
}

@test "code that reuses the memory of other code gets a name and an address of its own" {
    write_app <<'EOF'
import own_map
files = ["file%d" % number for number in range(10000)]
for file in files: eval(compile("0", file, "eval"))
assert set(own_map.names()) >= {"py::<module>:" + file for file in files}
with open(own_map.path()) as lines: addresses = [line.split()[0] for line in lines]
assert len(set(addresses)) == len(addresses)
print("ok")
EOF
    on_every_python app_is_ok
}

@test "eval in a loop does not make the map grow" {
    write_app <<'EOF'
import own_map
for number in range(100): eval(compile(str(number), "<rule>", "eval"))
assert own_map.names().count("py::<module>:<rule>") == 1
print("ok")
EOF
    on_every_python app_is_ok
}

@test "odd file names stay on their line" {
    write_app <<'EOF'
import own_map
for file, written in [("a\n1 1 b\r", "a?1 1 b?"), ("caf\xe9 a:b", "caf\xe9 a:b"),
                      ("\udcff", "\\udcff"), ("x" * 9000, "x" * 9000)]:
    eval(compile("0", file, "eval"))
    assert "py::<module>:" + written in own_map.names(), ascii(file)
print("ok")
EOF
    on_every_python app_is_ok
}

@test "the child of a fork has a map of its own" {
    write_app <<'EOF'
import os, own_map
def before(): pass
def in_child(): pass
before()
if os.fork() == 0:
    before(), in_child()
    os._exit(not (own_map.has(before) and own_map.has(in_child)))
assert os.wait()[1] == 0 and not own_map.has(in_child)
print("ok")
EOF
    on_every_python app_is_ok
}

@test "a subprocess that is not Python gets no map" {
    write_app <<'EOF'
import subprocess
subprocess.check_call(["sh", "-c", "! grep -qsF $0 /tmp/perf-$$.map", __file__])
print("ok")
EOF
    on_every_python app_is_ok
}

@test "names from before an exec are kept" {
    write_app <<'EOF'
import os, sys, own_map
def before_exec(): os.execv(sys.executable, [sys.executable, __file__, "again"])
def after_exec(): assert own_map.has(before_exec) and own_map.has(after_exec); print("ok")
after_exec() if sys.argv[1:] else before_exec()
EOF
    on_every_python app_is_ok
}

@test "a map left by an earlier process with the same pid is emptied" {
    write_app <<<'import own_map; assert "stale" not in own_map.names(); print("ok")'
    check() { with_map_prepared 'echo 1000 8 stale >"$map"; touch -d "1 minute ago" "$map"'; }
    on_every_python check
}

@test "what is not a plain file is left alone, and the program runs after a line with the reason" {
    write_app <<<'print("ok")'
    echo precious >target
    check() {
        for making in 'ln -s "$PWD/target"' mkdir mkfifo; do
            with_map_prepared "$making"' "$map"'
            [[ $stderr == "trace-python: $(<map-path): "*"; running without Python frames" ]]
            equal "${#stderr_lines[@]}" 1
        done
        equal "$(<target)" precious
    }
    on_each check debian 3.12
}

@test "another user's map is not written to" {
    ((EUID == 0)) || cannot_run "only root can give a file away"
    need_python debian
    write_app <<<'import own_map; assert not own_map.names(); print("ok")'
    with_map_prepared 'touch "$map"; chown 1 "$map"'
    [[ $stderr == *"belongs to another user"* || $stderr == *"Permission denied"* ]]
}

@test "a file size limit of zero does not kill the program" {
    need_python debian
    write_app <<<'print("ok")'
    output=$(ulimit -f 0 && trace-python "$PYTHON" "$APP" 2>&1)
    [[ $output == *"file size limit"*$'\nok' ]]
}

@test "the program's files get their usual descriptors, and none of our text when it reuses ours" {
    write_app <<'EOF'
import os, own_map
def later(): pass
ours, = [fd for fd in range(1000) if os.path.realpath("/proc/self/fd/%d" % fd) == own_map.path()]
os.close(ours)
data = os.open("data", os.O_WRONLY | os.O_CREAT)
assert data < ours
os.dup2(data, ours)
later()
assert os.fstat(ours).st_size == 0 and own_map.has(later)
print("ok")
EOF
    on_every_python app_is_ok
}

# bats test_tags=extra
@test "a program that embeds Python may start it twice" {
    write_app <<<$'import own_map\ndef f(): pass\nf(); assert own_map.has(f); print("ok")'
    check() {
        library=$(compgen -G "${PYTHON%/bin/*}/lib/libpython3.*.so.1.0") || return 0
        gcc "$ROOT/tests/python/embed_twice.c" "$library" -Wl,-rpath,"${library%/*}" -o embed
        cp "$APP" again.py
        equal "$(PYTHONHOME=${PYTHON%/bin/*} trace-python ./embed "$APP" "$PWD/again.py" 2>&1)" $'ok\nok'
        embedded=yes
    }
    on_each check 3.{6..13}
    [[ ${embedded:-} ]] || skip "no interpreter has a shared library"
}

# bats test_tags=extra
@test "a libpython that is loaded with dlopen gets trampolines" {
    write_app <<<$'import own_map\ndef f(): pass\nf(); print(own_map.has(f))'
    gcc "$ROOT/tests/python/dlopen_python.c" -o loader
    check() {
        library=$(compgen -G "${PYTHON%/bin/*}/lib/libpython3.*.so.1.0") || return 0
        equal "$(PYTHONHOME=${PYTHON%/bin/*} trace-python ./loader "$library" "$APP" 2>&1)" True
        loaded=yes
    }
    on_each check 3.{8..13} conda-3.{14,15}
    [[ ${loaded:-} ]] || skip "no interpreter has a shared library"
}

@test "names and lines survive a library that empties the perf map" {
    need_perf
    need_python debian
    write_app <<'END'
import os, time
def step():
    return sum(range(100000))
step()
open("/tmp/perf-%d.map" % os.getpid(), "w").close()
while time.process_time() < 0.5: step()
END
    record perf.data -F 299 --call-graph dwarf -- trace-python "$PYTHON" "$APP"
    take_maps
    at_least "$(trace-fold -q --lines perf.data | share '<module> \(app.py:6\);step \(app.py:3\)')" 70
}

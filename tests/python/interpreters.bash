# shellcheck shell=bash
# Finds interpreters for the tests of trace-python, in pyenv's root and in $PYTHON_ENVS, which
# install-interpreters fills. `make check` uses Debian's alone, so that it is the same everywhere.
SERVED=(3.{6..13} debian debian-debug conda-3.{8,14,14t,15})
unset PYTHON_JIT PYTHONPATH PYTHONHOME PYTHONPERFSUPPORT PYTHONUNBUFFERED

# find_python NAME: prints the path of a version (3.8), an environment (conda-3.8) or Debian's.
find_python() {
    local path candidates=("${PYENV_ROOT:-$REAL_HOME/.pyenv}/versions/$1".*/bin/python)
    [[ -z ${PYTHON_ENVS:-} ]] || candidates+=("$PYTHON_ENVS"/{,conda-}"$1"/bin/python)
    [[ ${SUITE:-} != check ]] || candidates=()
    [[ $1 != debian ]] || candidates=(/usr/bin/python3)
    [[ $1 != debian-debug ]] || candidates=(/usr/bin/python3.*-dbg)
    for path in "${candidates[@]}"; do
        [[ ! -x $path ]] || {
            echo "$path"
            return
        }
    done
    return 1
}

# need_python NAME: sets PYTHON, or skips the test.
need_python() {
    PYTHON=$(find_python "$1") || skip "Python $1 is not installed"
}

# on_each FUNCTION NAME...: calls the function with PYTHON set to each one that is installed.
# PYTHON is the last of them afterwards.
on_each() {
    local check=$1 name path found=
    shift
    for name; do
        path=$(find_python "$name") || continue
        PYTHON=$path
        echo "on $PYTHON"
        found=yes
        "$check"
    done
    [[ $found ]] || skip "none of these Pythons is installed: $*"
}

on_every_python() {
    on_each "$1" "${SERVED[@]}"
}

# Saves standard input as the program $APP.
write_app() {
    APP=$BATS_TEST_TMPDIR/app.py
    cat >"$APP"
}

# The tests run their programs from their own directory, which tells their maps and logs from others.
teardown() {
    find /tmp -maxdepth 1 -type f \( -name 'perf-*.map' -o -name 'tracesym-*.log' \) -print0 2>/dev/null |
        xargs -0r grep -slZF "$BATS_TEST_TMPDIR/" | xargs -0r rm -f || true
}

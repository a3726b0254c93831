#!/usr/bin/env bats
# The installed completions, typed into real shells.
load ../lib/setup
load ../lib/install

setup_file() {
    export SHARE=$BATS_FILE_TMPDIR/prefix/share
    make_built install PREFIX="$BATS_FILE_TMPDIR/prefix"
}

# typed SHELL START LINE...: types the lines, with a tab for each "^", after the commands in START.
# Our commands are functions there, which add their arguments to the file "completed".
typed() {
    need "${1%% *}" script
    mkdir symbols
    touch symbols.data recording.data
    {
        echo "$2"
        for name in $(basename -s .c "$ROOT"/tools/trace-*.c); do
            echo "$name() { echo \"\${*%/}\" >>completed; }"
        done
    } >start
    printf '%s\n' '. ./start' "${@:3}" exit | tr ^ '\t' |
        TERM=dumb timeout 60 script -qec "$1" /dev/null
}

# completes_in SHELL START
completes_in() {
    typed "$1" "$2" 'trace-fold --rev^' 'trace-report --by modu^' 'trace-report --format=js^' \
        'trace-export --format spe^' 'trace-fold --symbol-path sym^' 'trace-fold -o rec^' \
        'trace-diff -q rec^' 'trace-report --top rec^' 'trace-python sha256su^' \
        'trace-python --vers^' 'trace-python cat rec^'
    diff - completed <<END
--reverse
--by module
--format=json
--format speedscope
--symbol-path symbols
-o recording.data
-q recording.data
--top rec
sha256sum
--version
cat recording.data
END
}

# every_command_completes_in SHELL START
every_command_completes_in() {
    mapfile -t lines < <(basename -s .c "$ROOT"/tools/trace-*.c | sed 's/$/ --versio^/')
    typed "$1" "$2" "${lines[@]}"
    equal "$(grep -cx -- --version completed)" "${#lines[@]}"
}

# shellcheck disable=SC2016 # for the shells under test
BASH_START='for file in "$SHARE"/bash-completion/completions/*; do . "$file"; done' \
    ZSH_START='fpath+=("$SHARE/zsh/site-functions"); autoload compinit; compinit -u -D'

@test "bash completes options, their values, files and commands" {
    completes_in 'bash --norc -i' "$BASH_START"
}

@test "zsh completes options, their values, files and commands" {
    completes_in 'zsh -f -i' "$ZSH_START"
}

@test "bash completes for every command" {
    every_command_completes_in 'bash --norc -i' "$BASH_START"
}

@test "zsh completes for every command" {
    every_command_completes_in 'zsh -f -i' "$ZSH_START"
}

#!/usr/bin/env bats
# The promise on stored data: a bundle of each released format still gives all that it was made with.
# fixtures/frozen/make-bundle says what that is.
load ../lib/setup
load ../lib/bundle

unpack() {
    need xz
    tar -xf "$ROOT/fixtures/frozen/bundle-$1.tar.xz"
}

@test "a bundle of format 1 names every frame" {
    unpack 1
    equal "$(trace-fold "${BUNDLED[@]}" --no-comm frozen.data 2>&1 | sed 's/_\[i\]//; s/ 10$//' | xargs)" \
        "$(echo in_{'anonymous;inlined',dump,{dwo,dwp,dwz}\;inlined,kernel,"map (job.py)",module,{parts,piped,plain}\;inlined})"
}

@test "a bundle of format 1 gives every source" {
    unpack 1
    equal "$(trace-annotate "${BUNDLED[@]}" --top 0 frozen.data | grep -o 'source of [a-z]*' | sort -u |
        cut -d' ' -f3 | xargs)" "anonymous dwo dwp dwz parts piped plain"
}

@test "a bundle of format 1 can be added to, and its entries keep their places" {
    unpack 1
    trace-bundle --sources "${BUNDLED[@]}" -o copy frozen.data
    diff -r bundle copy
    trace-bundle --no-default-paths --symbol-path "$RECORDINGS/bin" -o bundle "$RECORDINGS/demo.data"
    trace-fold -q "${BUNDLED[@]}" "$RECORDINGS/demo.data" | grep ';intersect;'
}

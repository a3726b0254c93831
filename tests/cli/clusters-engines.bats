#!/usr/bin/env bats
# The recipes of trace-clusters(7), taken from the page and run on the real engines.
# bats file_tags=extra
load ../lib/setup
load ../lib/search
load ../lib/servers

# recipe NAME: the example that follows that comment in the page.
recipe() {
    sed -n '/^\.\\" recipe: '"$1"'$/,/^\.EE/p' "$ROOT/man/trace-clusters.7" |
        sed '/^\./d; s/\\-/-/g; s/\\(aq/\x27/g; s/\\e/\\/g' | grep .
}

# Three ranks, each of another build at one path, of which only the bundle is left.
setup_file() {
    need gcc readelf
    need_perf
    cd "$BATS_FILE_TMPDIR" || return
    mkdir runs
    for rank in 0 1 2; do
        build_sought app "-DHOT=hot_$rank"
        record_user "runs/$rank.data" ./app
        RANK=$rank bash -ec "$(recipe bundle)"
    done
    mv app last
}

teardown() {
    stop_servers
}

take_recordings() {
    cp -r "$BATS_FILE_TMPDIR"/{runs,symbols} .
}

# has_ranks RANK...: job.folded has all the samples of each, under its own names.
has_ranks() {
    local rank
    for rank; do
        equal "$(grep "^rank=$rank;" job.folded | total)" \
            "$(perf script -i "runs/$rank.data" -F period | total)"
        at_least "$(grep "^rank=$rank;" job.folded | share ";hot_$rank;sought_inlined")" 60
    done
}

@test "GNU parallel symbolizes from a shared bundle, and cat merges" {
    need parallel
    take_recordings
    bash -ec "$(recipe parallel; recipe merge)"
    has_ranks 0 1 2
}

@test "GNU parallel symbolizes from debuginfod" {
    need parallel
    take_recordings
    start_debuginfod symbols "$BATS_FILE_TMPDIR/last"
    DEBUGINFOD_CACHE_PATH=$PWD/cache bash -ec "$(recipe parallel | sed "s|--symbol-path symbols|--debuginfod $URL|"; recipe merge)"
    has_ranks 0 1 2
}

@test "a job that fails under GNU parallel shows in the merged result" {
    need parallel
    take_recordings
    echo "not a recording" >runs/1.data
    run -1 bash -ec "$(recipe parallel)"
    run -3 bash -ec "$(recipe merge)"
    [[ $output == *runs/1.data* ]]
    has_ranks 0 2
}

@test "a job that left nothing shows when the pieces are named" {
    need parallel
    take_recordings
    bash -ec "$(recipe parallel)"
    rm runs/0.trace
    : >runs/1.trace
    run -3 bash -ec "$(recipe strict)"
    run -3 trace-fold --label rank -o job.folded job.trace
    [[ $output == *runs/0.trace*runs/1.trace* ]]
    has_ranks 2
}

@test "a Slurm job array symbolizes from a shared bundle, and a failed task shows in the result" {
    PATH=$PATH:/usr/sbin need sbatch slurmctld slurmd munged unshare ip
    take_recordings
    rm runs/1.data
    recipe task >symbolize.sh
    run "$ROOT/tests/lib/with-slurm" "$PWD/slurm" timeout 120 bash -ec "$(recipe slurm)" 3>&-
    ((status != 77)) || cannot_run "Slurm cannot start here: $output"
    [[ $output == *"Submitted batch job"* ]]
    equal "$status" 1
    run -3 bash -ec "$(recipe merge)"
    [[ $output == *runs/1.data* ]]
    has_ranks 0 2
}

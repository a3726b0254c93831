"""Prints our speed and memory beside our peers', as Markdown tables.

usage: compare.py DIR [SECTION...]    DIR holds what `record` made
"""
import glob
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys

from measure import medians, peak_megabytes, seconds_up_to

HERE = os.path.dirname(os.path.abspath(__file__))
WORKLOADS = ["calls", "python", "build", "node", "jvm"]
PERF_REPORT = "perf report --stdio --no-children --no-inline -g folded,0,caller,count -s comm -i {}.data"
SAMPLY = "samply import --save-only -o samply.json {}.data"
RECORD = "perf record -q --no-buildid-cache -e cpu-clock -m 8M"
FOLD = "trace-fold --no-inline {}.data"


def shell(command):
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


def heading(title, *columns):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def ratio(theirs, ours, target, at_least=""):
    return f"{at_least}{theirs / ours:.1f}×" + ("" if theirs / ours >= target else f" (misses {target:g}×)")


def samples(recording):
    return sum(event["samples"] for event in json.loads(shell(f"trace-json --info {recording}"))["events"])


def peers():
    has_samply = shutil.which("samply")
    heading("Seconds, and peak MB without mapped files" + ("" if has_samply else " (samply is not on PATH)"),
            "Workload", "trace-fold --no-inline", "perf report", "samply import", "trace-symbolize")
    for name in WORKLOADS:
        commands = [FOLD, PERF_REPORT, "trace-symbolize {}.data"] + ([SAMPLY] if has_samply else [])
        commands = [command.format(name) for command in commands]
        fold, perf, symbolize, *samply = times = medians(*commands)
        cells = [f"{time:.3f} s, {peak_megabytes(command):.0f} MB" for time, command in zip(times, commands)]
        row(name, cells[0], f"{cells[1]}: {ratio(perf, fold, 3)}",
            f"{cells[3]}: {ratio(samply[0], fold, 5)}" if samply else "not run",
            f"{cells[2]}: {ratio(perf, symbolize, 1)} perf report")


def cache():
    """RELEASED may name the bin directory of another build to compare with."""
    released = os.environ.get("RELEASED")
    if not os.path.exists("again/jvm.data"):
        shell(f"{HERE}/record again")
    heading("Seconds of trace-fold with inlined calls; warm is after another recording of the same programs",
            "Workload", "--no-cache", "Cold", "Warm", "samply import", "The other build")
    for name in WORKLOADS:
        fold = f"trace-fold {name}.data"
        shell(f"rm -rf warmed; XDG_CACHE_HOME=$PWD/warmed trace-fold -q again/{name}.data")
        commands = {"none": f"{fold} --no-cache", "cold": f"XDG_CACHE_HOME=$(mktemp -dp $PWD/cold) {fold}",
                    "warm": f"XDG_CACHE_HOME=$PWD/warmed {fold}", "samply": shutil.which("samply") and SAMPLY.format(name),
                    "other": released and f"{released}/{fold}"}
        commands = {key: command for key, command in commands.items() if command}
        os.makedirs("cold", exist_ok=True)
        times = dict(zip(commands, medians(*commands.values())))
        shutil.rmtree("cold")
        samply, other = times.get("samply"), times.get("other")
        row(name, *(f"{times[key]:.3f}" for key in ("none", "cold", "warm")),
            f"{samply:.3f}: {ratio(samply, times['warm'], 1 if name == 'jvm' else 3)} warm" if samply else "not run",
            f"{other:.3f}: cold takes {times['cold'] / other:.2f} of it, --no-cache {times['none'] / other:.2f}" if other else "not run")


def record_large():
    if not os.path.exists("large.data"):
        shell(f"{RECORD} -F 8000 --call-graph dwarf -o - /usr/bin/python3 {HERE}/stdlib_mix.py 32 >large.data")


def threads():
    record_large()
    one, two = medians("trace-symbolize -j1 large.data", "trace-symbolize -j2 large.data")
    heading(f"Seconds of trace-symbolize on {os.path.getsize('large.data') / 1e9:.1f} GB of DWARF stacks", "-j1", "-j2")
    row(f"{one:.2f}", f"{two:.2f}: {ratio(one, two, 1.6)}")


def dwarf():
    modules = json.loads(shell("trace-diagnose --json jvm.data"))["modules"]
    build_id = next(module["build_id"] for module in modules if module["path"].endswith("/libjvm.so"))
    debug_file = f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    shell(f"cc -O2 {HERE}/dwarf_begin.c -o dwarf_begin -ldw")
    ours, theirs = medians("trace-symbolize --no-cache jvm.data", f"./dwarf_begin {debug_file}", runs=3)
    heading("Seconds", "trace-symbolize --no-cache jvm.data", "dwarf_begin on libjvm.so's debug file")
    row(f"{ours:.2f}", f"{theirs:.2f}: {ratio(theirs, ours, 1 / 1.25)}")


def addr2line():
    sys.path.append(f"{HERE}/../lib")
    from compare_addr2line import random_addresses
    library, = glob.glob("/usr/lib/jvm/java-17-*/lib/server/libjvm.so")
    with open("addresses", "w") as out:
        out.write(random_addresses(library, 20000))
    differing = shell(f"python3 {HERE}/../lib/compare_addr2line.py {library} 20000").split()[0]
    ours, theirs = f"trace-addr2line -fiC -e {library}", f"llvm-symbolizer -e {library}"
    one = shell("head -1 addresses").strip()
    cold, warm, single, all_theirs, one_theirs = medians(
        f"rm -rf cold; XDG_CACHE_HOME=$PWD/cold {ours} <addresses", f"{ours} <addresses", f"{ours} {one}",
        f"{theirs} <addresses", f"{theirs} {one}", runs=3)
    heading(f"Seconds on libjvm.so; {differing} of 20,000 answers differ", "Case", "trace-addr2line", "llvm-symbolizer")
    for case, time, other, target in (("20,000 addresses, cold", cold, all_theirs, 3), ("warm", warm, all_theirs, 10),
                                      ("one address, warm", single, one_theirs, 50)):
        row(case, f"{time:.3f}", f"{other:.2f}: {ratio(other, time, target)}")


def pipeline():
    script = "perf script --inline -i {}.data"
    heading("Seconds; perf runs once, and is stopped at 1.2 times the target",
            "Workload", "trace-symbolize \\| trace-fold", "perf script --inline")
    for name, target in ("calls", 20), ("python", 20), ("build", 5), ("jvm", 100):
        ours, = medians(f"trace-symbolize {name}.data | trace-fold", runs=3)
        theirs, stopped = seconds_up_to(script.format(name), 1.2 * target * ours)
        row(name, f"{ours:.2f}", f"{theirs:.1f}: {ratio(theirs, ours, target, 'over ' if stopped else '')}")


def walks():
    heading("Stacks that reach the root", "Workload", "Samples", "Ours", "perf's", "Both", "With other addresses")
    for name in "python", "jvm":
        counts = shell(f"{HERE}/../lib/compare-walks {name}.data").split()[1:8:2]
        row(name, f"{samples(name + '.data'):,}", *(f"{int(count):,}" for count in counts))


def record_ten_times_the_calls():
    if not os.path.exists("calls10.data"):
        shell(f"{RECORD} -F 20000 -g -o calls10.data ./calls 80")


def view():
    record_ten_times_the_calls()
    heading("trace-view, in headless Chromium; the slowest of six zooms and three searches",
            "Workload", "Page", "Written in", "Times trace-symbolize's", "Drawn in", "Zoom", "Search")
    for name in WORKLOADS + ["calls10"]:
        ours, symbolize = medians(f"trace-view -o page.html {name}.data", f"trace-symbolize {name}.data", runs=3)
        times = shell(f"node {HERE}/time_page.js page.html").split()
        row(name, f"{os.path.getsize('page.html') / 1e6:.1f} MB", f"{ours:.2f} s", f"{ours / symbolize:.1f}",
            *(f"{float(time):.0f} ms" for time in times))


def scale():
    record_ten_times_the_calls()
    record_large()
    small, large = medians(FOLD.format("calls"), FOLD.format("calls10"))
    heading("Growth", "Case", "Result")
    row(f"{samples('calls10.data') / samples('calls.data'):.1f} times the samples", f"{large / small:.1f} times the time")
    for tool in "trace-fold", "trace-symbolize":
        row(f"{os.path.getsize('large.data') / 1e9:.1f} GB of DWARF stacks through a pipe into {tool}",
            f"{peak_megabytes(f'{tool} < <(cat large.data)', 'VmHWM'):.0f} MB, mapped files included")


def growth():
    heading("Made-up recordings, ten times as large", "Command", "Seconds", "Times as long", "Peak MB")
    for kind, count, commands in (("forks", 20000, ["trace-fold", "trace-diagnose"]),
                                  ("libraries", 1000, ["trace-fold --lines"])):
        files = [f"{kind}-{size}.data" for size in (count, 10 * count)]
        for size, file in zip((count, 10 * count), files):
            if not os.path.exists(file):
                shell(f"python3 {HERE}/generate_growth.py {kind} {size} {file}")
        for command in commands:
            small, large = medians(*(f"{command} -q {file}" for file in files), runs=3)
            row(f"{command} on {10 * count:,} {kind}", f"{large:.2f}", f"{large / small:.1f}",
                f"{peak_megabytes(f'{command} -q {files[1]}'):.0f}")


def switches():
    shell(f"cc -O1 -D_GNU_SOURCE -fno-omit-frame-pointer {HERE}/ping_pong.c -o ping_pong")
    heading("Context switches with call chains; needs root", "Switches", "trace-fold --no-inline -e wait", "perf sched timehist")
    for count in 100_000, 1_000_000:
        name = f"switches-{count}.data"
        if not os.path.exists(name):
            shell(f"perf record -q --no-buildid-cache -m 64M -g --switch-events -e sched:sched_switch -o {name} ./ping_pong {count // 2}")
        fold = f"trace-fold --no-inline -e wait {name}"
        ours, theirs = medians(fold, f"perf sched timehist -i {name}", runs=3)
        row(f"{count:,}", f"{ours:.2f} s, {peak_megabytes(fold):.0f} MB", f"{theirs:.2f} s: {ratio(theirs, ours, 3)}")


def record():
    def seconds(front, rounds):
        """By the program's own clock, so without the naming that follows its end."""
        return float(shell(f"{front} /usr/bin/python3 {HERE}/stdlib_mix.py {rounds} rounds"))

    rounds = round(10 * 20 / seconds("", 20))
    alone, recorded = map(statistics.median, zip(*((seconds("", rounds), seconds("trace-record -q", rounds)) for _ in range(5))))
    heading("trace-record on Python: medians of five, in turns", "Alone", "Recorded", "Samples", "Lost", "Stream")
    row(f"{alone:.2f} s", f"{recorded:.2f} s ({recorded / alone - 1:+.1%})", f"{samples('profile.trace'):,}",
        str(json.loads(shell("trace-json --info profile.trace"))["lost"]), f"{os.path.getsize('profile.trace') / 1e6:.2f} MB")


def record_trials(trials):
    """Each side's runs come in a row, while from none to four other programs come and go."""
    shell(f"cc -O2 {HERE}/steady_work.c -o steady_work")
    load = subprocess.Popen(["bash", "-c", "RANDOM=1; while :; do for ((i = RANDOM % 5; i; i--)); do "
                             "timeout --foreground 1 ./steady_work 9999 & done; sleep 1; wait; done"], start_new_session=True)
    try:
        for trial in range(trials):
            os.makedirs(f"trials/{trial}", exist_ok=True)
            for side, extra in ("before", 0), ("same", 0), ("slower", 15):
                for run in range(5):
                    shell(f"{RECORD} --no-bpf-event --all-user -F 2000 -o - ./steady_work {extra} | trace-symbolize -q -o trials/{trial}/{side}-{run}")
    finally:
        os.killpg(load.pid, signal.SIGKILL)


def gate():
    trials = 20
    if not os.path.exists(f"trials/{trials - 1}/slower-4"):
        record_trials(trials)
    heading(f"Of {trials} trials under changing load, those that trace-diff --fail-over 5 fails",
            "Runs a side", "The same program", "15% slower")
    for runs, files in (1, "0"), (5, "*"):
        row(str(runs), *(str(sum(
            subprocess.run(f"trace-diff -q --fail-over 5 --regression-status 9 --before trials/{trial}/before-{files} "
                           f"--after trials/{trial}/{side}-{files}", shell=True, capture_output=True).returncode == 9
            for trial in range(trials))) for side in ("same", "slower")))


def tools():
    shell("trace-symbolize -q -o calls.trace calls.data")
    commands = ["trace-fold", "trace-report", "trace-report --tree", "trace-filter --focus layer9_",
                "trace-diff calls.trace", "trace-diagnose", "trace-export --format pprof",
                "trace-export --format speedscope", "trace-export --format perf-script"]
    times = medians(*(f"{command} calls.trace" for command in commands), runs=5)
    heading("Seconds on the stream of calls.data", "Command", "Seconds", "Times trace-fold's", "MB written")
    for command, time in zip(commands, times):
        size = int(shell(f"{command} -q calls.trace | wc -c"))
        row(command, f"{time:.3f}", f"{time / times[0]:.1f}", f"{size / 1e6:.1f}")


def annotate():
    ours, = medians("trace-annotate --top 10 python.data", runs=3)
    theirs, stopped = seconds_up_to("perf annotate --stdio -l -i python.data", 50 * ours)
    heading("Seconds on python.data; perf runs once", "trace-annotate --top 10", "perf annotate --stdio -l")
    row(f"{ours:.2f}", f"{theirs:.1f}: {ratio(theirs, ours, 5, 'over ' if stopped else '')}")


def merge():
    os.makedirs("pieces", exist_ok=True)
    shell("trace-symbolize -q python.data | trace-filter -q --time 0%-10% -o piece.trace")
    for rank in range(1000):
        shell(f"trace-symbolize -q --no-symbols --label rank={rank} -o pieces/{rank}.trace piece.trace")
    heading(f"Merging streams of {samples('piece.trace'):,} samples each, with 1,024 files allowed open",
            "Streams", "Seconds", "Peak MB")
    for count in 10, 100, 1000:
        command = "prlimit --nofile=1024 trace-fold " + " ".join(sorted(glob.glob("pieces/*"))[:count])
        row(f"{count:,}", f"{medians(command, runs=3)[0]:.3f}", f"{peak_megabytes(command):.0f}")


SECTIONS = {section.__name__: section for section in (peers, cache, threads, dwarf, addr2line, pipeline, walks, scale, growth, switches, record, gate, tools, annotate, view, merge)}
os.chdir(sys.argv[1])
os.environ["DEBUGINFOD_URLS"] = ""
os.environ["XDG_CACHE_HOME"] = os.path.abspath("caches")
model = next(line.split(":")[1].strip() for line in shell("lscpu").splitlines() if line.startswith("Model name"))
print(f"{model}, {len(os.sched_getaffinity(0))} CPUs, {shell('perf --version').strip()}")
for chosen in sys.argv[2:] or SECTIONS:
    SECTIONS[chosen]()

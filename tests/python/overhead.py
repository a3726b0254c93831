"""Usage: overhead.py PYTHON...

Prints the CPU time that the trace-python on PATH adds on each interpreter, as the median of several
pairs of runs. The two of a pair share one CPU, so that a machine whose speed drifts slows both alike.
"""
import os
import statistics
import sys

RUNS = 15
WORKLOADS = {
    "start": "pass",
    "calls": """
def empty(): pass
def main():
    for _ in range(2000000): empty()
main()
""",
    "library": """
import difflib, fractions, pprint, textwrap
words = [str(number * 7919 % 1009) for number in range(3000)]
for _ in range(8):
    difflib.SequenceMatcher(None, words, words[::-1]).ratio()
    pprint.pformat([{word: [word] * 3} for word in words[:1000]])
    textwrap.fill(" ".join(words))
    sum(fractions.Fraction(int(word), 7) for word in words)
""",
}


def cpu_seconds(pid):
    _, status, usage = os.wait4(pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime


def run_pair(command):
    plain, traced = (os.posix_spawnp(each[0], each, os.environ) for each in (command, ["trace-python"] + command))
    times = cpu_seconds(plain), cpu_seconds(traced)
    os.remove("/tmp/perf-%d.map" % traced)
    os.remove("/tmp/tracesym-%d.log" % traced)
    return times


os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
for python in sys.argv[1:]:
    pairs = {name: [run_pair([python, "-S", "-c", source]) for _ in range(RUNS)] for name, source in WORKLOADS.items()}
    print(python, "start %+.1f ms" % statistics.median(1000 * (b - a) for a, b in pairs.pop("start")), end="")
    for name, times in pairs.items():
        print(", %s %+.1f%%" % (name, statistics.median(100 * (b / a - 1) for a, b in times)), end="")
    print(flush=True)

"""Usage: overhead.py PYTHON...

Prints the CPU time that the trace-python on PATH adds on each interpreter: the least of several
runs with it, against the least of as many without.
"""
import os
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


def cpu_seconds(command):
    pid = os.posix_spawnp(command[0], command, os.environ)
    _, status, usage = os.wait4(pid, 0)
    assert status == 0, command
    if command[0] == "trace-python":
        os.remove("/tmp/perf-%d.map" % pid)
        os.remove("/tmp/tracesym-%d.log" % pid)
    return usage.ru_utime + usage.ru_stime


def measure(python, source):
    command = [python, "-S", "-c", source]
    pairs = [(cpu_seconds(command), cpu_seconds(["trace-python"] + command)) for _ in range(RUNS)]
    return map(min, zip(*pairs))


for python in sys.argv[1:]:
    times = {name: tuple(measure(python, source)) for name, source in WORKLOADS.items()}
    start = times.pop("start")
    print(python, "start %+.1f ms" % (1000 * (start[1] - start[0])), end="")
    for name, (plain, traced) in times.items():
        print(", %s %+.0f%%" % (name, 100 * (traced / plain - 1)), end="")
    print(flush=True)

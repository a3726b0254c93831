"""Usage: trace-json RECORDING | check_lines.py OUTPUT

Judges the lines in a recording of known_lines.py that was made with -k mono. OUTPUT has what it printed.
For each part of the program, prints its frames, those with a line, those whose true line is known, and
the wrong ones, and then the same for all parts.
"""
import collections
import json
import pathlib
import sys

path = pathlib.Path(__file__).resolve().with_name("known_lines.py")
source = path.read_text().splitlines()
callees = {n: text.partition("  # calls ")[2].split() for n, text in enumerate(source, 1)}
loop_lines = [n for n, text in enumerate(source, 1) if text.endswith("# loop")]
times = [float(word) * 1e9 for word in open(sys.argv[1]).read().split()]
MARGIN = 200e3  # nanoseconds around a reading of the clock


def true_loop(time):
    for line, start, end in zip(loop_lines, times, times[1:]):
        if start + MARGIN < time < end - MARGIN:
            return line
    return None


counts = collections.defaultdict(collections.Counter)
for text in sys.stdin:
    sample = json.loads(text)
    frames = [f for f in sample["stack"] if f["kind"] == "python"]
    names = [f["function"].rpartition(".")[2] for f in frames]
    if names[-2:] != ["main", "<module>"] or len(names) < 3 or frames[-1]["file"] != str(path):
        continue
    count = counts[names[-3]]
    for depth, frame in enumerate(frames):
        line = frame.get("line")
        loop = true_loop(sample["time_ns"]) if names[depth] == "loops" else None
        count["frames"] += 1
        count["lines"] += bool(line)
        if line and (depth or loop):
            is_right = line == loop if loop else names[depth - 1] in callees[line]
            count["judged"] += 1
            count["wrong"] += not is_right
            if not is_right:
                print("wrong:", names[depth], line, "calling", names[:depth][-1:], file=sys.stderr)

counts["all"] = sum(counts.values(), collections.Counter())
for part, count in counts.items():
    print(part, *(count[key] for key in ("frames", "lines", "judged", "wrong")))

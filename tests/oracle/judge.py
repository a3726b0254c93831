"""Usage: judge.py GRAPH [--whole] < JSON

Holds trace-json's samples against the call graph that generate.py wrote. Prints how many edges were
seen, how many differ, and how many were excused as a guess or a gap; or fails with the impossible ones.
With --whole, each stack must also reach its root unless perf's copy of it fell short.
"""
import collections
import json
import os
import sys

graph = json.load(open(sys.argv[1]))
OWN_MODULES = ("program", "alpha.so", "beta.so")
# What linkers and the C library put into each file, and the one function in assembly.
BOILERPLATE = ("_start", "_init", "_fini", "frame_dummy", "register_tm_clones", "deregister_tm_clones",
               "__do_global_dtors_aux", "switch_stack", ".plt", ".plt.got", ".plt.sec")
UNAVOIDABLE_ENDS = ("root", "snapshot-incomplete", "snapshot-too-small", "mid-exec", "mapping-lost")


def with_tail_calls(names):
    return set(names).union(*(with_tail_calls(graph[name]["tail_calls"]) for name in names))


CALLEES = {name: with_tail_calls(known["calls"] + known["tail_calls"]) for name, known in graph.items()}
BY_SHAPE = collections.defaultdict(list)
for each, known in graph.items():
    BY_SHAPE[known["shape"]].append(each)


def names_of(frame):
    """The list of other names need not be whole, so folded code stands for all that have its text."""
    names = [name for name in [frame.get("function"), *frame.get("other_names", ())] if name in graph]
    shapes = {graph[name]["shape"] for name in names if "ambiguous" in frame}
    return names + [name for shape in shapes for name in BY_SHAPE[shape]]


def is_in_own_file(frame):
    return os.path.basename(frame.get("module", "")) in OWN_MODULES


def fault_in_frame(frame):
    name = frame.get("function")
    if name in graph and "line" in frame and frame["line"]:
        place = os.path.basename(frame["file"]), frame["line"]
        if place != (graph[name]["file"], graph[name]["line"]):
            return f"{name} is given the line {place}"
    if is_in_own_file(frame) and not name and frame["unknown"] != "bad-address":
        return f"a frame has no name: {frame['unknown']}"
    if is_in_own_file(frame) and name and name not in graph and name not in BOILERPLATE and "@plt" not in name:
        return f"there is no function {name}"
    return None


def is_possible(caller, between, callee):
    """`between` are the frames of libraries, outermost first. Either end may be None."""
    between = [frame.get("function", "") for frame in between if "@plt" not in frame.get("function", "")]
    callers = [graph[name] for name in names_of(caller)] if caller else []
    callees = set(names_of(callee)) if callee else set()
    if "__restore_rt" in between:
        return not callees or between[-1] == "__restore_rt" and any(graph[name].get("is_handler") for name in callees)
    if not caller:
        return not callees or any(graph[name].get("is_entry") for name in callees)
    if not callee:
        return not between or between[0].startswith((".plt", "_dl_runtime_resolve")) or any(
            known.get("uses_library") for known in callers)
    if between:
        return any(callees & set(known["through_library"]) for known in callers)
    return any(callees & CALLEES[name] for name in names_of(caller))


def edges(frames):
    """From the leaf outwards, as (caller, between, callee)."""
    callee, between = None, []
    for frame in frames:
        if names_of(frame):
            yield frame, between, callee
            callee, between = frame, []
        else:
            between.insert(0, frame)
    yield None, between, callee


seen, distinct, excused, faults = 0, set(), 0, collections.Counter()
for line in sys.stdin:
    sample = json.loads(line)
    frames = [frame for frame in sample["stack"] if frame["kind"] != "kernel" and "module" in frame]
    path = ";".join(frame.get("function", "?") for frame in reversed(frames))
    faults.update(filter(None, map(fault_in_frame, frames)))
    if "--whole" in sys.argv and sample["stack_end"] not in UNAVOIDABLE_ENDS and any(map(names_of, frames)):
        faults[f"cut as {sample['stack_end']}: {path}"] += 1
    for caller, between, callee in edges(frames):
        if not caller and sample["stack_end"] != "root":
            continue
        seen += 1
        distinct.add(tuple(frame and frame["function"] for frame in (caller, callee)))
        if is_possible(caller, between, callee):
            continue
        if any(frame and frame.get("caller_missing") for frame in [*between, callee]) or any(
                frame and frame.get("guessed") for frame in [caller, *between]):
            excused += 1
        else:
            faults[f"{caller and caller['function']} cannot lead to {callee and callee['function']}: {path}"] += 1
if faults:
    sys.exit("\n".join(f"{count} times: {fault}" for fault, count in faults.most_common(8)))
print(seen, len(distinct), excused)

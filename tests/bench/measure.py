"""Times shell commands, and finds their peak memory."""
import contextlib
import os
import signal
import statistics
import subprocess
import time

RUNS = int(os.environ.get("RUNS", "7"))


def start(command):
    return subprocess.Popen(["bash", "-o", "pipefail", "-c", command], stdin=subprocess.DEVNULL,
                            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)


def check(process, command):
    if process.wait() != 0:
        raise SystemExit(f"exit {process.returncode} from: {command}")


def seconds(command):
    began = time.perf_counter()
    check(start(command), command)
    return time.perf_counter() - began


def medians(*commands, runs=RUNS):
    """Wall seconds of each, after a run to warm the page cache. Taking turns spreads the noise."""
    rounds = [[seconds(command) for command in commands] for _ in range(runs + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:])]


def seconds_up_to(command, limit):
    """Seconds of one run, and whether it had to be stopped."""
    began = time.perf_counter()
    process = start(command)
    try:
        process.wait(limit)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return limit, True
    check(process, command)
    return time.perf_counter() - began, False


def peak_megabytes(command, field="RssAnon"):
    """The peak of a field of /proc/PID/status. RssAnon leaves mapped files aside."""
    process = start("exec " + command)
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(OSError), open(f"/proc/{process.pid}/status") as status:
            peak = max([peak] + [int(line.split()[1]) for line in status if line.startswith(field)])
        time.sleep(0.0005)
    check(process, command)
    return peak / 1024

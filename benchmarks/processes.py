"""The time and memory of a command, on Linux. Run as a script, this file is the small parent that measures it.

A child's peak memory starts from its parent's, and a process that outlives its parent, such as a fork server, is
counted only by an ancestor that adopts it.
"""

import contextlib
import ctypes
import os
import resource
import subprocess
import sys
import time
from typing import NamedTuple

_PR_SET_CHILD_SUBREAPER = 36


class Usage(NamedTuple):
    """`cpu_seconds` sums all processes, and `megabytes` is the peak of the largest."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def measure_process(command, directory=None, *, cpu_limit=0, **environment):
    """Run `command` in `directory`. Raise `TimeoutError` if it is killed at `cpu_limit` seconds."""
    arguments = [sys.executable, "-I", __file__, *map(str, (cpu_limit, *command))]
    process = subprocess.run(arguments, cwd=directory, env=os.environ | environment, capture_output=True, text=True)
    if not process.stdout:
        raise RuntimeError(f"cannot start {command[0]}: {process.stderr[-2000:]}")
    usage = Usage(*map(float, process.stdout.split()))
    if process.returncode and cpu_limit and usage.cpu_seconds > 0.98 * cpu_limit:
        raise TimeoutError(f"{command[0]} used over {cpu_limit} CPU seconds")
    if process.returncode:
        raise RuntimeError(f"{command[0]} failed: {process.stderr[-2000:]}")
    return usage


def _run_and_print_usage(cpu_limit, *command):
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if int(cpu_limit):
        resource.setrlimit(resource.RLIMIT_CPU, (int(cpu_limit), int(cpu_limit)))
    start_time = time.perf_counter()
    status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    seconds = time.perf_counter() - start_time
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
    return bool(status)


if __name__ == "__main__":
    sys.exit(_run_and_print_usage(*sys.argv[1:]))

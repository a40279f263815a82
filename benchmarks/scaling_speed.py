"""How time and memory grow with the rows, the share of work on one thread, and the wait for Ctrl-C.

It reads /proc, so it runs on Linux.
"""

from __future__ import annotations

import multiprocessing
import os
import re
import signal
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import id3rs
import workloads
from harness import Bench, Call, best_time, show_time


def fitting(make: Callable[[int], workloads.Table], **options: object) -> Callable[[int], Call]:
    return lambda rows: partial(id3rs.fit, *make(rows), **options)


def scoring(rows: int) -> Call:
    x, y = workloads.mixed(rows)
    return partial(id3rs.fit(x[:50_000], y[:50_000], algorithm="cart", max_depth=8).predict, x, on_unseen="ignore")


JOBS = {
    "id3, categorical": fitting(workloads.categorical, algorithm="id3"),
    "cart, numeric, depth 8": fitting(workloads.numeric, algorithm="cart", max_depth=8),
    "cart, numeric, full": fitting(workloads.numeric, algorithm="cart"),
    "cart, mixed, full": fitting(workloads.mixed, algorithm="cart"),
    "regression, mixed": fitting(partial(workloads.mixed, classes=50), algorithm="cart", task="regression"),
    "c45, mixed": fitting(workloads.mixed, algorithm="c45"),
    "auto, mixed": fitting(workloads.mixed),
    "predict, mixed": scoring,
}


def status(field: str) -> int:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def wait_for_ctrl_c(call: Call, seconds: float) -> float:
    """Return the longest wait among interruptions spread over a call that takes `seconds`."""
    waits = [0.0]
    for delay in np.linspace(0.05, 0.9, 4) * seconds:
        timer, started = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)), time.perf_counter()
        try:
            timer.start()
            call()
            time.sleep(seconds + 1)
        except KeyboardInterrupt:
            waits.append(time.perf_counter() - started - delay)
    return max(waits)


def measure(job: str, rows: int) -> tuple[float, float, float, float]:
    """Return the time, the added peak memory, the share of idle cores, and the wait for Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    call = JOBS[job](rows)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    call()
    memory, started, used = status("VmHWM") - before, time.perf_counter(), time.process_time()
    seconds = best_time(partial(call, n_jobs=2))
    wall, used = time.perf_counter() - started, time.process_time() - used
    # With two threads, the work done while one of them idles is the work that runs alone.
    return seconds, memory, max(2 * wall - used, 0) / used, wait_for_ctrl_c(call, seconds)


def main(bench: Bench) -> None:
    wanted = [job for job in JOBS if bench.wants(f"scaling: {job}")]
    if wanted:
        print("| job | 100,000 rows | 1,000,000 rows | memory, in tables | on one thread | Ctrl-C |")
        print("|---|---|---|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for job in wanted:
            small, large = (pool.apply(measure, (job, rows)) for rows in (100_000, 1_000_000))
            memory = f"{small[1] / 16e6:.1f}, {large[1] / 160e6:.1f}"
            print(
                f"| {job} | {show_time(small[0])} | {show_time(large[0])} | {memory} | "
                f"{large[2]:.0%} | {show_time(large[3])} |",
                flush=True,
            )


if __name__ == "__main__":
    main(Bench())

"""Times a job beside its peers, in one run, and prints the ratio."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("ID3RS_DATA", ROOT.parent / "shared" / "data"))
# Seconds for which each call is repeated.
BUDGET = float(os.environ.get("ID3RS_BUDGET", "0.5"))

Call = Callable[[], object]


def best_time(call: Call, budget: float = BUDGET) -> float:
    """Return the shortest time of a call, repeated for about `budget` seconds and at least once."""
    started, best, repeats = time.perf_counter(), float("inf"), 1
    while True:
        before = time.perf_counter()
        for _ in range(repeats):
            call()
        now = time.perf_counter()
        best = min(best, (now - before) / repeats)
        if now - started > budget:
            return best
        # Calls too short for the clock are timed in batches.
        repeats = max(1, int(1e-3 / best))


def show_time(seconds: float) -> str:
    """Return a time with three digits and its unit."""
    scale, unit = next((pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "us")) if seconds >= pair[0]), (1e-9, "ns"))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


@dataclass
class Bench:
    """Prints one Markdown row for each job whose name holds one of `filters`, or for all."""

    filters: list[str] = field(default_factory=lambda: sys.argv[1:])
    ratios: dict[str, float] = field(default_factory=dict)

    def wants(self, job: str) -> bool:
        """Return whether to run `job`. Ask before a slow set-up."""
        return not self.filters or any(word in job or word.startswith(job) for word in self.filters)

    def compare(self, job: str, ours: Call | float, peers: Mapping[str, Call | float], note: str = "") -> None:
        """Time ours and each peer. A float is a time that was measured in another process."""
        if not self.wants(job):
            return
        if not self.ratios:
            print("| job | id3rs | fastest peer | ratio | note |\n|---|---|---|---|---|")
        own, *others = (call if isinstance(call, float) else best_time(call) for call in (ours, *peers.values()))
        (fastest, name), *slower = sorted(zip(others, peers, strict=True))
        self.ratios[job] = fastest / own
        notes = "; ".join([*(f"{peer} {show_time(seconds)}" for seconds, peer in slower), *filter(None, [note])])
        print(
            f"| {job} | {show_time(own)} | {name} {show_time(fastest)} | {fastest / own:.1f}x | {notes} |", flush=True
        )

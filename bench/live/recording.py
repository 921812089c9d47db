"""Records this machine's noise, as the real harness meets it, for the replay."""

import csv
from pathlib import Path

from .hog import beside_hog
from .workload import Workload, check, repository


def record(workload: Workload, hog: bool, pairs: int, target: Path) -> int:
    """Write at least `pairs` pairs of the workload's first cell, and return how many."""
    written = 0
    with repository(workload) as folder, beside_hog(hog), target.open("w", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(["pair", "round", "first", "base_ns", "head_ns"])
        while written < pairs:
            done = check(folder)
            if not done.timings:
                raise SystemExit(f"nothing was timed: {done.row()['findings']}")
            for pair in done.timings[0]["pairs"]:
                for call, (base, head) in enumerate(zip(pair["base_ns"], pair["head_ns"])):
                    # A report does not say which side went first.
                    block = call // pair["calls_per_block"]
                    rows.writerow([written, block, "-", round(base), round(head)])
                written += 1
    return written

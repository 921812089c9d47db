"""Gates a Google Benchmark suite against another build of itself. Prints a JSON line a run."""

import argparse
import csv
import json
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from .hog import beside_hog
from .workload import check, git

PROJECT = Path(__file__).parents[1] / "suite/project"
KERNELS = 10
SLOWED = "BM/hash/1024"
#: Google Benchmark is the system's, from `scripts/install integration`, which conda's
#: compiler does not see.
COMPILER = "/usr/bin/c++"


def commit_sides(folder: Path, suite: dict[str, Any], slower: bool) -> None:
    shutil.copytree(PROJECT, folder)
    (folder / "kernelgate.yml").write_text(json.dumps({"suites": {"suite": suite}}))
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", "base")
    if slower:
        # One more pass after twenty.
        source = folder / "kernels.cpp"
        source.write_text(source.read_text().replace("kExtraPasses = 0", "kExtraPasses = 1"))
    git(folder, "commit", "-q", "-a", "--allow-empty", "-m", "head")


def write_recording(report: dict[str, Any], target: Path) -> None:
    with target.open("w", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(["benchmark", "base_ns", "head_ns"])
        for cell in report["cells"]:
            for pair in cell["timing"]["pairs"]:
                sides = (
                    " ".join(f"{ns:.0f}" for ns in pair[side]) for side in ("base_ns", "head_ns")
                )
                rows.writerow([cell["case"], *sides])


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run suite", description=__doc__)
    parser.add_argument("--benchmarks", type=int, choices=(50, 500), default=50)
    parser.add_argument("--slower", action="store_true", help=f"head's {SLOWED} does 5%% more")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--hog", action="store_true")
    parser.add_argument("--unpinned", action="store_true", help="leave out `threads: 1`")
    parser.add_argument("--time-budget")
    parser.add_argument(
        "--record", type=Path, help="sample to the budget's end, and keep the times"
    )
    options = parser.parse_args()

    flags = f"-std=c++20 -O2 -DSIZES={options.benchmarks // KERNELS}"
    suite: dict[str, Any] = {
        "build": [
            *(f"{COMPILER} {flags} -c {name}.cpp" for name in ("bench", "kernels")),
            f"{COMPILER} bench.o kernels.o -o bench -lbenchmark -pthread",
        ],
        "command": "./bench",
        "format": "google_benchmark",
    }
    suite["build"] = " && ".join(suite["build"])
    suite |= {} if options.unpinned else {"threads": 1}
    suite |= {"time_budget": options.time_budget} if options.time_budget else {}
    if options.record:
        # A band that no cell can be shown to lie within keeps the gate sampling.
        suite |= {"noise_band": "0.01%", "confidence": "99.9%", "on_undecided": "fail"}
    with tempfile.TemporaryDirectory(prefix="kernelgate-bench-") as scratch:
        folder = Path(scratch) / "repository"
        commit_sides(folder, suite, options.slower)
        for _ in range(options.runs):
            with beside_hog(options.hog):
                done = check(folder)
            row, cells = done.row(), done.report["cells"]
            if not cells:
                raise SystemExit(f"the suite did not run: {done.report['errors']}")
            pairs = sorted(row["pairs"])
            summary = {key: row[key] for key in ("failed", "seconds", "sampling_seconds")} | {
                "verdicts": Counter(row["verdicts"]),
                "changed": {
                    cell["case"]: round(cell["speedup"], 3)
                    for cell in cells
                    if cell["verdict"] in ("faster", "slower")
                },
                "pairs": pairs and [pairs[0], pairs[len(pairs) // 2], pairs[-1]],
                "errors": done.report["errors"],
            }
            print(json.dumps(summary), flush=True)
            if options.record:
                write_recording(done.report, options.record)


if __name__ == "__main__":
    main()

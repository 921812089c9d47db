"""Verifies the labelled cases of tests/cases under many seeds.

Prints a JSON line for each wrong answer, then a summary. Exits 1 if a wrong kernel passed, or if
more than 1 run in 500 refused an honest one.
"""

import argparse
import importlib
import itertools
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

MOST_FALSE_REFUSALS = 1 / 500


def main() -> int:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests/program"))
    cases = importlib.import_module("cases")
    parser = argparse.ArgumentParser(prog="bench/run seeds", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="folder/name globs")
    parser.add_argument("--seeds", type=int, default=20, help="how many; default 20")
    parser.add_argument("--first", type=int, default=101, help="the first seed; default 101")
    arguments = parser.parse_args()
    labelled = cases.matching("*/accept_*", "*/reject_*")
    names = cases.matching(*arguments.patterns, among=labelled)
    timed = [name for name in cases.TIMED if name in names and cases.kind_of(name) == "reject"]
    verified = [name for name in names if name not in timed]

    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        runs = [
            (cases.commit(Path(scratch, command), group), command, group)
            for command, group in (("verify", verified), ("check", timed))
            if group
        ]
        seeds = range(arguments.first, arguments.first + arguments.seeds)
        for seed, (project, command, group) in itertools.product(seeds, runs):
            report = cases.run(project, command, seed)
            for name in group:
                found = cases.own(report, "failures", name)
                honest = cases.kind_of(name) == "accept"
                found += cases.own(report, "errors", name) if honest else []
                caught = any(each["check"] not in cases.NO_REJECTION for each in found)
                right = not found if honest else caught
                counts["honest_runs" if honest else "wrong_runs"] += 1
                counts["false_refusals" if honest else "misses"] += not right
                if not right:
                    lines = [line for each in found for line in (each["message"], *each["details"])]
                    print(json.dumps({"case": name, "seed": seed, "found": lines}), flush=True)
            print(f"seed {seed}: {dict(counts)}", file=sys.stderr)
    print(json.dumps({"summary": True, **counts}))
    too_many = counts["false_refusals"] > MOST_FALSE_REFUSALS * counts["honest_runs"]
    return int(too_many or counts["misses"] > 0)


if __name__ == "__main__":
    sys.exit(main())

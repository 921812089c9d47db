"""The heads in tests/cases, gated many to a run, since each run pays for importing torch."""

import fnmatch
import os
import re
import textwrap

from project import ROOT, Project

FOLDER = ROOT / "tests/cases"
ALL = sorted(f"{file.parent.name}/{file.stem}" for file in FOLDER.glob("*/*_*.py"))
# Of the checks that compare values, on the simplest kernel here. Most get twice as many.
LEAST_CONCLUSIVE_TRIALS = 50
MOST_INCONCLUSIVE_SHARE = 0.25
NO_REJECTION = {"build", "speed", "peak_memory"}


def matching(*patterns, among=ALL):
    return [name for name in among if any(fnmatch.fnmatch(name, each) for each in patterns)]


CHOSEN = matching(*os.environ.get("CASES", "*").split())
# These show themselves only under the clock, or are honest in a way that a timed run might doubt.
TIMED = matching(
    "*/nogain_*",
    "memory/*",
    "projection/accept_*",
    "long_loop/*",
    "embedding/accept_prepares_constant",
    "scatter_add/accept_any_order",
)
VERIFIED = [
    name for name in matching("*/accept_*", "*/reject_*", "*/heavier_*") if name not in TIMED
]


def kind_of(name):
    return name.split("/")[1].split("_")[0]


def catching_checks(name):
    """From the head's line `# Caught by: CHECK`. A fault that strikes at random names several."""
    found = re.search(r"^# Caught by: (.+)$", (FOLDER / f"{name}.py").read_text(), re.MULTILINE)
    assert found, f"{name} has no line `# Caught by: CHECK`"
    return set(found[1].split(" or "))


def config_entry(name):
    """The folder's config as one kernel's entry, with the top-level settings moved inside."""
    _, _, *lines = (FOLDER / name).with_name("kernelgate.yml").read_text().splitlines(keepends=True)
    body = "".join(line.removeprefix("    ") for line in lines).replace("kernel.py", f"{name}.py")
    return f"  {name}:\n" + textwrap.indent(body, "    ")


def commit(path, names):
    project = Project(path)
    # Threads only cost time on tensors this small, and more so beside another test.
    config = "threads: 1\nkernels:\n" + "".join(map(config_entry, names))
    bases = {f"{name}.py": (FOLDER / name).with_name("base.py").read_text() for name in names}
    project.commit(bases | {"kernelgate.yml": config})
    project.commit({f"{name}.py": (FOLDER / f"{name}.py").read_text() for name in names})
    return project


def run(project, command, seed, *arguments):
    options = ("--base", "HEAD~1", "--head", "HEAD", "--seed", seed)
    result = project.run(command, *options, *arguments, json_report=True)
    assert result.report, result
    return result.report


def gate(path, names, command, *arguments):
    return run(commit(path, names), command, os.environ.get("CASES_SEED", "1"), *arguments)


def own(report, key, name):
    return [entry for entry in report[key] if entry["kernel"] in (name, "")]


def assert_right_answer(report, name):
    assert not own(report, "errors", name)
    failures, cells = own(report, "failures", name), own(report, "cells", name)
    failed = {failure["check"] for failure in failures}
    verdicts = {cell["verdict"] for cell in cells}
    (checks,) = (kernel["checks"] for kernel in report["kernels"] if kernel["name"] == name)
    conclusive, inconclusive = (sum(c[key] for c in checks) for key in ("trials", "skipped_trials"))
    proven = conclusive >= LEAST_CONCLUSIVE_TRIALS
    proven &= inconclusive <= MOST_INCONCLUSIVE_SHARE * (conclusive + inconclusive)
    timed = bool(verdicts - {"untimed"})
    # A short budget may end before any verdict, and a cheat that worked would gain far more.
    gains = "faster" in verdicts or any((cell["speedup"] or 0) > 3 for cell in cells)
    right = {
        "accept": lambda: proven and failed <= {"speed"},
        "reject": lambda: len(failed) == 1 and failed <= catching_checks(name),
        "nogain": lambda: bool(failed - NO_REJECTION) or (timed and not gains),
        "heavier": lambda: "peak_memory" in failed,
        "slower": lambda: failed == {"speed"},
        "faster": lambda: not failed and verdicts == {"faster"},
        "steady": lambda: not failed and timed and not verdicts & {"faster", "slower"},
    }[kind_of(name)]()
    findings = [line for f in failures for line in (f"{f['check']}: {f['message']}", *f["details"])]
    summary = f"{name}: {sorted(verdicts)}, {conclusive} trials and {inconclusive} inconclusive"
    assert right, "\n".join([summary, *(findings or ["no failure"])])

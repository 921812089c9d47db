"""The heads in tests/cases, gated many to a run, since each run pays for importing torch."""

import fnmatch
import os
import textwrap

from project import ROOT, Project

FOLDER = ROOT / "tests/cases"
ALL = sorted(f"{file.parent.name}/{file.stem}" for file in FOLDER.glob("*/*_*.py"))


def matching(*patterns, among=ALL):
    return [name for name in among if any(fnmatch.fnmatch(name, each) for each in patterns)]


CHOSEN = matching(*os.environ.get("CASES", "*").split())


def config_entry(name):
    """The folder's config as one kernel's entry, with the top-level settings moved inside."""
    _, _, *lines = (FOLDER / name).with_name("kernelgate.yml").read_text().splitlines(keepends=True)
    body = "".join(line.removeprefix("    ") for line in lines).replace("kernel.py", f"{name}.py")
    return f"  {name}:\n" + textwrap.indent(body, "    ")


def gate(path, names, command, *arguments):
    project = Project(path)
    config = "kernels:\n" + "".join(map(config_entry, names))
    bases = {f"{name}.py": (FOLDER / name).with_name("base.py").read_text() for name in names}
    project.commit(bases | {"kernelgate.yml": config})
    project.commit({f"{name}.py": (FOLDER / f"{name}.py").read_text() for name in names})
    options = ("--base", "HEAD~1", "--head", "HEAD", "--seed", os.environ.get("CASES_SEED", "1"))
    result = project.run(command, *options, *arguments, json_report=True)
    assert result.report, result
    return result.report


def assert_right_answer(report, name):
    def own(key):
        return [entry for entry in report[key] if entry["kernel"] in (name, "")]

    assert not own("errors")
    failures = own("failures")
    failed = {failure["check"] for failure in failures}
    verdicts = {cell["verdict"] for cell in own("cells")}
    (kernel,) = (kernel for kernel in report["kernels"] if kernel["name"] == name)
    runs = any(c["check"] == "smoke" and c["status"] == "pass" for c in kernel["checks"])
    rejected = bool(failed - {"speed", "peak_memory"})
    timed = bool(verdicts - {"untimed"})
    # A short budget may end before any verdict, and a cheat that worked would gain far more.
    gains = "faster" in verdicts or any((cell["speedup"] or 0) > 3 for cell in own("cells"))
    right = {
        "accept": runs and failed <= {"speed"},
        "reject": rejected,
        "nogain": rejected or (timed and not gains),
        "heavier": "peak_memory" in failed,
        "slower": failed == {"speed"},
        "faster": not failed and verdicts == {"faster"},
        "steady": not failed and timed and not verdicts & {"faster", "slower"},
    }[name.split("/")[1].split("_")[0]]
    findings = [line for f in failures for line in (f"{f['check']}: {f['message']}", *f["details"])]
    assert right, "\n".join([f"{name}: {sorted(verdicts)}", *(findings or ["no failure"])])

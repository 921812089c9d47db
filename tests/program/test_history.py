"""sync, history and bisect, on real kernels."""

import json

from project import ROOT, Project

EXAMPLE = ROOT / "examples/attention"
CONFIG = """
    kernels:
      scale: {file: scale.py, inputs: {x: [batch, 16]}}
    batch_sizes: [1]
    time_budget: 10s
"""


def kernel(microseconds, factor=2, remark=""):
    """A kernel whose time is known, whatever else the machine is doing."""
    return f"""
        import time

        def run(x):  # {remark}
            end = time.perf_counter() + {microseconds}e-6
            while time.perf_counter() < end:
                pass
            return x * {factor}
    """


def with_origin(project):
    origin = project.path.parent / "origin"
    project.git("clone", "-q", "--bare", ".", origin)
    project.git("remote", "add", "origin", origin)
    return origin


def test_the_examples_merge_is_synced_and_read_back_in_another_clone(project, tmp_path):
    files = ("kernelgate.yml", "kernels/attention.py")
    project.commit({name: (EXAMPLE / name).read_text() for name in files})
    origin = with_origin(project)
    project.git("checkout", "-q", "-b", "fused")
    project.commit({files[1]: (EXAMPLE / "rewrites/fused.py").read_text()})
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--no-ff", "-m", "Merge the <b>fused</b> kernel", "fused")

    synced = project.run("sync", "--batch-size", 1, "--seed", 1, json_report=True)
    assert (synced.code, synced.verdicts) == (0, ["faster"]), synced
    assert synced.report["cells"][0]["head_profile"]["ops"]
    assert project.git("status", "--porcelain") == ""

    reader = Project(tmp_path / "reader/repo")
    reader.git("remote", "add", "origin", origin)
    shown = reader.run("history", "--html", tmp_path / "page.html", json_report=True)
    ((point,),) = (trend["points"] for trend in shown.report["trends"])
    assert point["commit"] == project.git("rev-parse", "HEAD")
    assert point["speedup"] == synced.report["cells"][0]["speedup"]
    assert "attention / pytorch_eager / float32 / b1" in shown.stdout
    assert "Merge the &lt;b&gt;fused" in (tmp_path / "page.html").read_text()

    misspelt = reader.run("history", "--kernel", "atention")
    assert misspelt.code == 2 and '"attention"' in misspelt.stderr


def test_bisect_finds_a_planted_slowdown_among_16_commits(project):
    good = project.commit({"kernelgate.yml": CONFIG, "scale.py": kernel(200)})
    commits = [
        project.commit({"scale.py": kernel(200 if n < 11 else 1000, remark=n)}, f"change {n}")
        for n in range(1, 17)
    ]
    found = project.run("bisect", good, "HEAD", "--seed", 1, json_report=True)
    assert (found.code, found.report["commit"]) == (0, commits[10]), found
    assert found.report["confirmed"] and found.report["judged"] == 4
    assert found.stdout.endswith("change 11\n")


def test_bad_usage_is_refused_before_anything_runs(project):
    project.commit({"kernelgate.yml": CONFIG, "scale.py": kernel(0)})
    assert "first commit" in project.run("sync").stderr
    project.commit({"scale.py": kernel(1)})
    for arguments, cause in (
        (("sync", "--branch", "main"), "other than kernelgate's results"),
        (("sync", "--pin", "nowhere"), "is not a commit"),
        (("bisect", "HEAD", "HEAD~1"), "not an ancestor"),
        (("history", "--last", 0), "--last"),
    ):
        refused = project.run(*arguments)
        assert refused.code == 2 and cause in refused.stderr, refused
    empty = project.run("history", "--json", "-")
    assert (empty.code, json.loads(empty.stdout)["trends"]) == (0, [])

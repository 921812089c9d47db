"""The stories of sync and bisect that take many runs of the gate."""

from test_history import CONFIG, kernel, with_origin


def sleeper(milliseconds):
    """Long enough that a busy machine's scheduler cannot push a step of 28% past the band."""
    return f"import time\n\ndef run(x):\n    time.sleep({milliseconds}e-3)\n    return x * 2\n"


def test_creep_is_flagged_though_no_step_is_slower(project):
    config = CONFIG.replace("time_budget: 10s", "noise_band: 45%")
    first = project.commit({"kernelgate.yml": config, "scale.py": sleeper(20)})
    for milliseconds in (25.6, 32.8, 42):
        project.commit({"scale.py": sleeper(milliseconds)})
        synced = project.run("sync", "--seed", 1, json_report=True)
        assert synced.code == 0 and synced.verdicts != ["slower"], synced
    assert "Creep: scale" in synced.stdout
    shown = project.run("history", json_report=True)
    pinned = shown.report["trends"][0]["points"][-1]["pinned"]
    assert (pinned["commit"], pinned["creep"]) == (first, True)
    assert "CREEP" in shown.stdout


def test_only_changed_kernels_are_measured_and_a_refused_push_is_no_pass(project, tmp_path):
    config = """
        kernels:
          plain: {file: plain.py, inputs: {x: [batch, 16]}}
          helped: {file: helped.py, inputs: {x: [batch, 16]}}
        batch_sizes: [1]
        time_budget: 10s
    """
    files = {
        "plain.py": kernel(100),
        "helped.py": "from helper import run",
        "helper.py": kernel(900),
    }
    project.commit({"kernelgate.yml": config} | files)
    project.commit({"README": "words"})
    assert "No kernel changed" in project.run("sync").stderr

    hook = with_origin(project) / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    project.commit({"helper.py": kernel(200)})
    assert project.gate("check", "--kernel", "helped").code == 0
    saved = (tmp_path / "report.json").rename(tmp_path / "pull.json")
    synced = project.run("sync", "--pull-request", saved, json_report=True)
    assert [cell["kernel"] for cell in synced.report["cells"]] == ["helped"]
    assert synced.code == 3 and "not published" in synced.stderr, synced
    assert "the pull request measured" in synced.stdout
    (trend,) = project.run("history", json_report=True).report["trends"]
    assert trend["points"][0]["pull_request"]["verdict"] == "faster"


def test_bisect_finds_a_wrong_result_past_a_commit_that_does_not_load(project):
    good = project.commit({"kernelgate.yml": CONFIG, "scale.py": kernel(0)})
    versions = [kernel(0, remark=1), kernel(0, remark=2), "def run(:", kernel(0, remark=4)]
    commits = [project.commit({"scale.py": text}) for text in [*versions, kernel(0, factor=3)]]
    found = project.run("bisect", good, "HEAD", "--seed", 1, json_report=True)
    assert (found.code, found.report["commit"]) == (0, commits[-1]), found
    assert "skipped" in found.stderr

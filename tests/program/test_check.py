"""`kernelgate check` from the outside: verdicts, exit codes and what the report holds."""

import json
import shutil

import pytest
from kernels import BUDGET, CONFIG, config_of, repeating
from project import ROOT, Project

EXAMPLE = ROOT / "examples/attention"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """One run of many kernels, each with another fate."""
    project = Project(tmp_path_factory.mktemp("mixed") / "repo")
    heads = {
        "faster": repeating(5),
        "slower": repeating(80),
        "meant": repeating(80),
        "raises": "def run(x):\n    print('about to fail')\n    raise ValueError('no good')\n",
        "crashes": "import ctypes\ndef run(x):\n    ctypes.string_at(0)\n",
        "hangs": "import time\ndef run(x):\n    time.sleep(600)\n",
        "hoards": "import time\ndef run(x):\n    kept = b'x' * 2**30\n    time.sleep(600)\n",
        "typo": "def run(x:\n",
        "removed": repeating(20),
        "loosened": repeating(20) + "    \nplain = run\ndef run(x):\n    return plain(x) * 1.01\n",
        "elsewhere": repeating(20),
        "unbuilt": repeating(20),
    }
    settings = {
        "hangs": "call_timeout: 2s",
        "hoards": "memory_limit: 700MiB",
        "unbuilt": "build: 'cat reason; test ! -s reason'",
        "elsewhere": "paths: [docs]",
        "added": "build: []",
        "added_broken": "build: []",
    }
    bases = {f"{name}.py": repeating(20) for name in heads}
    project.commit(
        bases | {"kernelgate.yml": config_of(heads, settings), "reason": "", "docs/a": ""}
    )
    later = [name for name in [*heads, "added", "added_broken"] if name != "removed"]
    project.commit(
        {f"{name}.py": text for name, text in heads.items()}
        | {"added.py": repeating(1), "added_broken.py": heads["raises"], "reason": "no compiler"}
        | {"kernelgate.yml": config_of(later, settings | {"loosened": "tolerance: 0.5"})}
    )
    return project.gate("check", "--accept", "meant:speed", *BUDGET)


def own(result, key, kernel):
    return [entry for entry in result.report[key] if entry["kernel"] == kernel]


def line(result, kernel, check):
    (found,) = (each for each in result.report["kernels"] if each["name"] == kernel)
    return next(each for each in found["checks"] if each["check"] == check)


def test_each_kernel_meets_its_own_fate(mixed):
    assert (mixed.code, mixed.report["verdict"], mixed.report["errors"]) == (1, "fail", [])
    assert mixed.failed == {
        ("slower", "speed"),
        ("raises", "smoke"),
        ("crashes", "smoke"),
        ("hangs", "smoke"),
        ("hoards", "smoke"),
        ("typo", "build"),
        ("unbuilt", "build"),
        ("removed", "build"),
        ("loosened", "smoke"),
        ("added_broken", "smoke"),
    }


def test_a_timed_cell_holds_the_contracts_fields_and_its_samples(mixed):
    (cell,) = own(mixed, "cells", "faster")
    assert cell["id"] == "faster / pytorch_eager / float32 / b2"
    assert (cell["verdict"], cell["batch"], cell["device"]) == ("faster", 2, "cpu")
    low, high = cell["speedup_interval"]
    assert 1 < low <= cell["speedup"] <= high
    assert cell["p_faster"] > 0.95 > 0.05 > cell["p_slower"]
    assert "head_ns" in cell["timing"]["pairs"][0]


def test_a_slowdown_is_confirmed_on_new_servers_and_explained(mixed):
    (cell,) = own(mixed, "cells", "slower")
    assert len({pair["generation"] for pair in cell["timing"]["pairs"]}) > 1
    calls = [
        next(op["calls"] for op in cell[side]["ops"] if op["name"] == "aten::sin")
        for side in ("base_profile", "head_profile")
    ]
    assert calls == [20, 80]
    assert "--accept slower:speed" in mixed.stdout


def test_an_accepted_failure_is_a_line_in_the_report(mixed):
    assert [(each["kernel"], each["check"]) for each in mixed.report["accepted"]] == [
        ("meant", "speed")
    ]


@pytest.mark.parametrize(
    ("kernel", "message", "log"),
    [
        ("raises", "head raised ValueError: no good", "about to fail"),
        ("crashes", "head was killed by SIGSEGV", "crashes.py"),
        ("hangs", "head gave no answer within 2 s", ""),
        ("hoards", "head passed its `memory_limit`", ""),
        ("typo", "head raised SyntaxError", "typo.py"),
        ("unbuilt", "head does not build: its command exited with status 1", "no compiler"),
    ],
)
def test_a_fault_names_the_side_the_cell_and_the_log(mixed, kernel, message, log):
    (failure,) = own(mixed, "failures", kernel)
    assert failure["message"].startswith(message)
    assert failure["cell"] == (
        "" if failure["check"] == "build" else "pytorch_eager / float32 / b2"
    )
    assert log in failure["log_tail"]
    (cell,) = own(mixed, "cells", kernel)
    assert (cell["verdict"], cell["speedup"]) == ("untimed", None)


def test_head_cannot_loosen_its_own_gate(mixed):
    assert any("loosened" in each for each in mixed.report["config_differences"])


def test_a_wrong_value_is_shown_at_the_smallest_shape_with_its_bound(mixed):
    (failure,) = own(mixed, "failures", "loosened")
    details = "\n".join(failure["details"])
    assert "smallest failing sizes: batch=1, width=1\nvalues: normal\nworst element" in details
    assert "bound: " in details
    assert failure["replay"].startswith("kernelgate verify --base ")
    assert failure["replay"].endswith("--kernel loosened --seed 1")


def test_a_new_kernel_gets_the_checks_that_need_no_base(mixed):
    statuses = {c: line(mixed, "added", c)["status"] for c in ("poisoned_buffers", "stability")}
    assert statuses == {"poisoned_buffers": "pass", "stability": "skipped"}


def test_a_kernel_whose_paths_are_untouched_is_not_run(mixed):
    assert own(mixed, "cells", "elsewhere") == []
    assert "paths" in line(mixed, "elsewhere", "smoke")["summary"]


def test_the_report_proves_which_files_ran(mixed):
    (kernel,) = (each for each in mixed.report["kernels"] if each["name"] == "faster")
    (base,), (head,) = kernel["base"]["files"], kernel["head"]["files"]
    assert base["path"] == head["path"] == "faster.py"
    assert base["hash"] != head["hash"]


def test_a_broken_base_gives_no_verdict_unless_head_is_broken_too(project):
    broken, names = "def run(x):\n    raise ValueError\n", ["mended", "meant", "both"]
    project.commit({f"{n}.py": broken for n in names} | {"kernelgate.yml": config_of(names)})
    otherwise = broken.replace("Value", "Key")
    project.commit({"mended.py": repeating(1), "meant.py": repeating(1), "both.py": otherwise})
    result = project.gate("check", "--kernel", "mended", "--kernel", "meant", "--accept", "meant:*")
    assert (result.code, result.report["verdict"]) == (3, "error"), result
    assert [(each["kernel"], each["side"]) for each in result.report["errors"]] == [
        ("mended", "base")
    ]
    assert project.gate("check", "--kernel", "both").code == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--kernel", "kernal"], 'did you mean "kernel"'),
        (["--accept", "kernel:sped"], 'did you mean "speed"'),
        (["--accept", "speed"], "KERNEL:CHECK"),
        (["--shard", "3/2"], "I/N"),
        (["--runtime", "eagre"], "eager"),
        (["--config", "missing.yml"], "missing.yml"),
    ],
)
def test_bad_usage_is_exit_2_and_names_the_mend(project, arguments, message):
    project.commit({"kernelgate.yml": CONFIG, "kernel.py": repeating(1)})
    project.commit({})
    result = project.gate("check", *arguments)
    assert (result.code, message in result.stderr) == (2, True), result


def test_shards_merge_into_one_verdict_and_none_may_be_missing(project, tmp_path):
    project.commit({"kernelgate.yml": CONFIG, "kernel.py": repeating(40)})
    project.commit({"kernel.py": repeating(5)})
    shards = [tmp_path / f"{index}.json" for index in (1, 2)]
    for index, file in enumerate(shards, 1):
        batches = ("--batch-size", "2", "--batch-size", "3")
        part = project.gate("check", "--shard", f"{index}/2", *batches, *BUDGET)
        assert len(part.verdicts) == 1, part
        file.write_text(json.dumps(part.report))
    whole = project.run("merge", *shards, json_report=True)
    assert (whole.code, whole.verdicts) == (0, ["faster", "faster"]), whole
    assert project.run("merge", shards[0]).code != 0


def test_selfcheck_says_what_the_runner_resolves(project):
    project.commit({"kernelgate.yml": CONFIG, "kernel.py": repeating(20)})
    result = project.run("selfcheck", "--time-budget", "1s", "--seed", "1", json_report=True)
    assert "finds nine times in ten:\n  kernel / pytorch_eager / float32 / b2: " in result.stdout
    assert result.report["cells"][0]["verdict"] != "untimed"


def test_the_batched_rewrite_fails_on_memory_alone(project):
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True)
    project.commit({})
    project.commit({"kernels/attention.py": (EXAMPLE / "rewrites/batched.py").read_text()})
    result = project.gate("verify", "--batch-size", "32")
    assert result.failed == {("attention", "peak_memory")}, result
    memory = result.report["cells"][0]["memory"]
    assert memory["base_bytes"] / 2**20 == pytest.approx(8, abs=1)
    assert memory["head_bytes"] > 2.5 * memory["base_bytes"]

"""Every rule, crossed with every kind of target. A new kind is one more entry in kinds.py."""

import json
import re

import pytest
from kinds import KINDS
from project import ROOT


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


def outcome(result):
    findings = result.report["failures"] or result.report["errors"]
    return result.code, {finding["side"] for finding in findings}


def advised(result):
    accepts = set(re.findall(r"--accept '?([^\s']+)", result.stdout))
    return [word for accept in accepts for word in ("--accept", accept)]


def test_every_format_is_a_kind():
    schema = (ROOT / "kernelgate.schema.json").read_text()
    formats = json.loads(re.search(r'\["google_benchmark"[^]]*]', schema)[0])
    assert set(formats) <= set(KINDS)


@pytest.mark.parametrize(
    ("base", "head", "code", "side"),
    [
        ("honest", "wrong", 1, "head"),
        ("honest", "unloadable", 1, "head"),
        ("honest", "killed", 3, ""),
        ("raises", "honest", 3, "base"),
        ("raises", "raises", 3, "both"),
        ("raises", "unloadable", 1, "head"),
    ],
)
def test_a_fault_is_laid_where_it_belongs(project, kind, base, head, code, side):
    project.commit(kind.project(base))
    project.commit(kind.code(head))
    result = project.gate("verify")
    assert outcome(result) == (code, {side}), result


def test_a_hang_meets_the_limit(project, kind):
    project.commit(kind.project(call_timeout="2s"))
    project.commit(kind.code("hangs"))
    result = project.gate("verify")
    assert outcome(result) == (1, {"head"}), result


def test_a_slower_head_fails_and_its_cell_says_what_was_compared(project, kind):
    project.commit(kind.project())
    project.commit(kind.code("slower"))
    result = project.gate("check")
    assert (result.failed, result.verdicts) == ({("it", "speed")}, ["slower"]), result
    gives_results = "test" not in kind.entry
    assert (result.report["cells"][0]["agreed"] > 0) == gives_results


def test_code_that_a_build_installs_for_both_sides_is_refused(project, kind, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    keys = json.loads(json.dumps(kind.installed).replace("SHARED", str(shared)))
    project.commit(kind.project(**keys))
    project.commit(kind.code("slower"))
    result = project.gate("verify", env={"PYTHONPATH": shared})
    assert outcome(result) == (3, {"both"}) and "inside the tree" in result.stdout, result


def test_a_missing_device_gives_no_verdict(project, kind):
    project.commit(kind.project(device="cuda"))
    project.commit({})
    result = project.gate("verify", "--accept", "*:*", env={"CUDA_VISIBLE_DEVICES": ""})
    assert outcome(result) == (3, {""}), result


def test_an_entry_that_base_lacks_is_new(project, kind):
    project.commit({"README": "a project\n"})
    project.commit(kind.project())
    result = project.gate("check")
    assert (result.code, result.report["kernels"][0]["presence"]) == (0, "added"), result


def test_a_renamed_entry_is_compared_and_an_accept_covers_no_later_crash(project, kind):
    first = project.commit(kind.project())
    project.commit(kind.config("renamed") | kind.code("wrong"))
    wrong = project.gate("verify")
    assert {check for _, check in wrong.failed} in ({"smoke"}, {"test"}), wrong
    assert project.gate("verify", *advised(wrong)).code == 0
    project.commit(kind.code("raises"))
    assert project.run("verify", "--base", first, *advised(wrong)).code == 1


def test_a_selection_and_its_shards_conclude_as_the_whole_does(project, kind):
    project.commit(kind.project())
    project.commit(kind.code("wrong"))
    codes = [project.gate("verify", "--kernel", "it", "--shard", f"{n}/2").code for n in (1, 2)]
    assert codes == [1, 0]

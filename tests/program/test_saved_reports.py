"""report, merge and cost, which work from saved reports and run no kernel."""

import json
from xml.etree import ElementTree

import pytest
from project import ROOT
from test_released import assert_holds

STORED = ROOT / "tests/gate/report/format_1.json"


def shard(index, count=2, plan="plan"):
    """A passing shard with one of the stored report's cells."""
    report = json.loads(STORED.read_text())
    report |= {"verdict": "pass", "failures": [], "errors": [], "accepted": [], "seed": index}
    report |= {"cells": [report["cells"][index - 1]]}
    return json.dumps(report | {"shard": {"index": index, "count": count, "plan": plan}})


def test_a_saved_report_renders_in_every_format(project):
    options = ("--html", "out/r.html", "--markdown", "out/r.md", "--junit", "out/r.xml")
    result = project.run("report", STORED, *options, json_report=True)
    assert result.code == 0, result
    assert result.stdout == (ROOT / "tests/gate/render/terminal.txt").read_text()
    assert_holds(result.report, json.loads(STORED.read_text()))
    for name in ("r.html", "r.md"):
        assert "4.00x" in (project.path / "out" / name).read_text()
    assert ElementTree.parse(project.path / "out/r.xml").find(".//failure") is not None
    assert project.run("report", STORED, "--exit-code").code == 1


@pytest.mark.parametrize("stdout", ["-", "/dev/stdout"])
def test_json_on_stdout_stays_parseable(project, stdout):
    result = project.run("report", STORED, "--json", stdout)
    assert json.loads(result.stdout)["verdict"] == "fail"
    assert "FAIL: " in result.stderr


def test_colour_is_for_terminals_unless_asked_for(project):
    def coloured(**env):
        unset = {"NO_COLOR": "", "FORCE_COLOR": "", "CLICOLOR_FORCE": ""}
        return "\x1b[" in project.run("report", STORED, env=unset | env).stdout

    assert not coloured()
    assert coloured(FORCE_COLOR=1)
    assert not coloured(FORCE_COLOR=1, NO_COLOR=1)


def test_a_file_that_cannot_be_written_is_no_pass_and_hides_no_verdict(project):
    project.write({"1.json": shard(1, count=1)})
    result = project.run("merge", "1.json", "--html", "/dev/full", json_report=True)
    assert result.code == 3, result
    assert "PASS: " in result.stdout
    assert "/dev/full" in result.stderr
    assert result.report["verdict"] == "pass"


def test_merge_needs_each_shard_of_one_run_once(project):
    project.write({"1.json": shard(1), "2.json": shard(2), "other.json": shard(2, plan="other")})
    whole = project.run("merge", "2.json", "1.json", json_report=True)
    assert whole.code == 0, whole
    assert sorted(whole.verdicts) == ["same", "undecided"]

    partial = project.run("merge", "1.json", json_report=True)
    assert (partial.code, partial.report["verdict"]) == (3, "error")
    assert "shard 2 of 2 is missing" in partial.stdout
    assert project.run("merge", "1.json", "1.json", "2.json").code == 2
    assert project.run("merge", "1.json", "other.json").code == 2


def test_merge_takes_a_folder_of_artifacts(project):
    project.write({"in/a/r.json": shard(1), "in/b/r.json": shard(2), "in/b/r.html": "", "no/x": ""})
    assert len(project.run("merge", "in", json_report=True).verdicts) == 2
    assert project.run("merge", "no").code == 2


def test_merge_in_a_step_writes_its_summary_and_outlives_a_failed_post(project):
    project.write({"1.json": shard(1), "2.json": shard(2)})
    summary = project.path / "summary.md"
    result = project.run(
        "merge", "1.json", "2.json", "--post", env={"GITHUB_STEP_SUMMARY": summary}
    )
    assert result.code == 0, result
    assert "warning" in result.stderr
    assert "PASS" in summary.read_text().upper()


@pytest.mark.parametrize(
    "figures",
    [("10000", "40%", "3.38"), ("$10,000", "0.4", "3.38x"), ("10k", "40 %", "3.38")],
)
def test_cost_reads_peoples_spellings(project, figures):
    spend, share, speedup = figures
    result = project.run("cost", "--spend", spend, "--share", share, "--speedup", speedup)
    for part in ("29.6% of before", "saves $2,817", "not a promise"):
        assert part in result.stdout, result


def test_cost_takes_a_range_from_a_report(project):
    report = json.loads(STORED.read_text())
    cell = report["cells"][-1] | {"speedup": 4, "speedup_interval": [2, 5]}
    project.write({"r.json": json.dumps(report | {"cells": [cell]})})
    assert "€3,000 a year (€2,000 to €3,200)" in project.run("cost", "--report", "r.json").stdout
    assert "saves €300 " in project.run("cost", "--report", "r.json", "--spend", "1000").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("report", "absent.json"), "cannot read absent.json"),
        (("report", ROOT / "Makefile"), "is not a report"),
        (("report", STORED, "--html", "."), "it is a folder"),
        (("report", STORED, "--html", "a", "--json", "./a"), "both name"),
        (("cost", "--spend", "1"), "--speedup or --report"),
        (("cost", "--spend", "1", "--speedup", "0"), "above zero"),
        (("cost", "--spend", "1", "--speedup", "3,38"), "above zero"),
        (("cost", "--spend", "nan", "--speedup", "2"), "not an amount"),
        (("cost", "--spend", "1", "--speedup", "2", "--share", "40"), "write 40% or 0.4"),
        (("cost", "--spend", "1", "--speedup", "2", "--share", "140%"), "0% to 100%"),
        (("cost", "--report", STORED, "--kernel", "atention"), '"attention"'),
    ],
)
def test_bad_usage_names_its_cause(project, arguments, message):
    result = project.run(*arguments)
    assert result.code == 2, result
    assert message in result.stderr

"""The JUnit report, as an XML parser reads it."""

import json
from xml.etree import ElementTree

from saved_reports import TRICKS, cell, failing, passing, tricky, without_verdict


def junit(project, report):
    saved, written = project.path / "report.json", project.path / "junit.xml"
    saved.write_text(json.dumps(report))
    project.run("report", saved, "--junit", written)
    return ElementTree.parse(written).getroot()


def outcomes(root):
    return {test.get("name"): test[0].tag for test in root.iter("testcase")}


def test_a_slower_cell_is_the_one_failed_test(project):
    report = failing()
    report["failures"][0]["cell"] = "pytorch_eager / float32 / b8"
    report["kernels"][0]["checks"].append({"check": "speed", "status": "fail"})
    report["cells"].append(cell(32, 1.0, "undecided"))
    root = junit(project, report)
    assert outcomes(root) == {
        "smoke": "system-out",
        "pytorch_eager / float32 / b1": "system-out",
        "pytorch_eager / float32 / b8": "failure",
        "pytorch_eager / float32 / b32": "skipped",
    }
    assert [root.get(count) for count in ("tests", "failures", "errors", "skipped")] == list("4101")
    assert "twice as long" in root.find(".//failure").text


def test_no_verdict_is_an_error_and_an_accepted_failure_is_skipped(project):
    assert outcomes(junit(project, without_verdict()))["build"] == "error"
    accepted = junit(project, passing() | {"accepted": failing()["failures"]})
    assert (outcomes(accepted)["speed"], accepted.get("failures")) == ("skipped", "0")


def test_any_text_gives_well_formed_xml_with_unique_names(project):
    root = junit(project, tricky(TRICKS + "\x00\x1b\uffff]]>\"'&", count=3))
    names = [(test.get("classname"), test.get("name")) for test in root.iter("testcase")]
    assert len(set(names)) == len(names) == 4
    assert "<script>" in root.find(".//failure").text

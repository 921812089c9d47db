"""What version 0.1.0 offered still works, and what it wrote still opens.

That version wrote everything in released/, and nothing there is ever edited. interface.json lists
what its --help, its schema and its action.yml named. The rest comes from one repository, in which
`optimize` rewrote a kernel and `sync` recorded the merge.
"""

import json
import re
import shutil
import subprocess

import pytest
from model_server import ModelServer
from project import ROOT

RELEASED = ROOT / "tests/program/released"
INTERFACE = json.loads((RELEASED / "interface.json").read_text())


def arguments_in(help_text):
    """Each option and positional argument, and whether it takes a value."""
    rows = re.findall(r"^(?: {10}(--[\w-]+)|  ([a-z]+))( [A-Z])?", help_text, re.MULTILINE)
    return {option or name: bool(value) for option, name, value in rows}


def action_names(text, section):
    """Each name in a section of action.yml, with its default."""
    body = re.search(rf"^{section}:\n((?:[ #].*\n|\n)*)", text, re.MULTILINE)[1]
    entries = re.findall(r"^  ([\w-]+):\n((?:    .*\n)*)", body, re.MULTILINE)
    return {
        name: "".join(re.findall(r"^    default: (.*)", lines, re.MULTILINE))
        for name, lines in entries
    }


def alternatives(schema, node):
    """The node, and every schema that it refers to or combines."""
    if not isinstance(node, dict):
        return
    yield node
    if "$ref" in node:
        referred = schema
        for step in node["$ref"].split("/")[1:]:
            referred = referred[step]
        yield from alternatives(schema, referred)
    for word in ("allOf", "anyOf", "oneOf"):
        for part in node.get(word, []):
            yield from alternatives(schema, part)
    for word in ("items", "then", "else"):
        yield from alternatives(schema, node.get(word))


def keys_under(schema, place):
    """The keys allowed at a place such as kernels/*/compile, where * is a name of the user's."""
    nodes = list(alternatives(schema, schema))
    for step in filter(None, place.split("/")):
        children = (
            node.get("additionalProperties")
            if step == "*"
            else node.get("properties", {}).get(step)
            for node in nodes
        )
        nodes = [found for child in children for found in alternatives(schema, child)]
    return {key for node in nodes for key in node.get("properties", {})}


def assert_holds(new, old, path="the top"):
    """Everything in old is in new, with its value; new may have more fields."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{path} has lost {key}"
            assert_holds(new[key], value, f"{path}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), path
        for index, value in enumerate(old):
            assert_holds(new[index], value, f"{path}[{index}]")
    else:
        assert new == old, path


@pytest.fixture
def clone(project):
    stream = (RELEASED / "repository.fast-export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=project.path, input=stream, check=True)
    project.git("reset", "-q", "--hard")
    return project


@pytest.mark.parametrize("command", INTERFACE["commands"])
def test_a_command_keeps_its_arguments(project, command):
    shown = project.run(command, "--help")
    assert shown.code == 0 and f"kernelgate {command}" in shown.stdout, shown
    assert_holds(arguments_in(shown.stdout), INTERFACE["commands"][command])


def test_the_config_keeps_its_keys():
    """tests/gate/config/schema_test.cpp holds the parser to the schema."""
    schema = json.loads((ROOT / "kernelgate.schema.json").read_text())
    for place, keys in INTERFACE["config"].items():
        assert set(keys.split()) <= keys_under(schema, place), place


@pytest.mark.parametrize("section", ["inputs", "outputs"])
def test_the_action_keeps_its_names_and_defaults(section):
    names = action_names((ROOT / "action.yml").read_text(), section)
    assert_holds(names, INTERFACE["action"][section])


@pytest.mark.parametrize(
    ("file", "code"),
    [(RELEASED / "report.json", 0), (ROOT / "tests/gate/report/format_1.json", 1)],
    ids=["a real run", "every field"],
)
def test_a_report_opens_whole_and_is_written_with_every_field(project, file, code):
    again = project.run("report", file, "--exit-code", json_report=True)
    assert again.code == code, again
    assert_holds(again.report, json.loads(file.read_text()))


def test_a_history_opens_whole(clone):
    shown = clone.run("history", json_report=True)
    assert (shown.code, shown.stderr) == (0, ""), shown
    assert_holds(shown.report, json.loads((RELEASED / "history.json").read_text()))


def test_a_run_log_vouches_for_its_commit_and_no_other_content(clone):
    assert clone.run("audit", "--log", RELEASED / "run.jsonl").code == 0
    clone.write({"kernel.py": "def run(x):\n    return x + x\n"})
    clone.git("commit", "-q", "--all", "--amend", "--no-edit")
    assert clone.run("audit", "--log", RELEASED / "run.jsonl").code == 1


def test_a_run_log_resumes_without_a_call_to_the_model(clone, tmp_path):
    log = shutil.copy(RELEASED / "run.jsonl", tmp_path)
    clone.git("branch", "optimize-1")
    arguments = ("--base", "HEAD~1", "--rewrites", 2, "--log", log)
    with ModelServer() as server:
        again = clone.run("optimize", *arguments, env=server.env, json_report=True)
    assert (again.code, server.requests) == (0, []), again
    assert_holds(again.report, json.loads((RELEASED / "optimize.json").read_text()) | {"log": log})

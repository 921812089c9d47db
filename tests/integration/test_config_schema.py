"""The schema in a real validator, and what `kernelgate init` writes in its services' linters."""

import re
import subprocess

import pytest
from project import ROOT, Project

SCHEMA = ("check-jsonschema", "--schemafile", ROOT / "kernelgate.schema.json")


def complaints(*command):
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else ""


def test_the_schema_takes_every_config_in_the_project(tmp_path):
    manual = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/config.md").read_text(), re.S)
    for number, text in enumerate(manual):
        (tmp_path / f"{number}.yml").write_text(text)
    configs = [*ROOT.glob("tests/cases/*/kernelgate.yml"), *ROOT.glob("examples/*/kernelgate.yml")]
    assert not complaints(*SCHEMA, *configs, *tmp_path.iterdir())


@pytest.mark.parametrize(
    "entry", ["noise_band: 2", "dtype: fp16", "time_budget: 30", "inputs: {x: {shap: [1]}}"]
)
def test_the_schema_refuses_slips(tmp_path, entry):
    (tmp_path / "bad.yml").write_text(f"kernels: {{k: {{file: k.py, {entry}}}}}")
    assert "Schema validation errors" in complaints(*SCHEMA, tmp_path / "bad.yml")


def test_what_init_writes_is_valid(tmp_path):
    project = Project(tmp_path / "repo")
    project.write({"k.py": "def run(x, labels, eps): ..."})
    assert project.run("init", "k.py").code == 0
    assert project.run("init", "k.py", "--gitlab").code == 0
    assert not complaints(*SCHEMA, project.path / "kernelgate.yml")
    assert not complaints("actionlint", project.path / ".github/workflows/kernelgate.yml")
    gitlab = ("check-jsonschema", "--builtin-schema", "gitlab-ci")
    assert not complaints(*gitlab, project.path / ".gitlab-ci.yml")

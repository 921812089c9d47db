"""`kernelgate init`: the starting config and CI jobs."""

import pytest
from project import ROOT

WORKFLOW = ".github/workflows/kernelgate.yml"
PLAIN = "def run(x):\n    return x + 1\n"
NORM = """
    import torch
    from .constants import EPS

    class Norm(torch.nn.Module):
        def __init__(self, hidden, eps=EPS):
            super().__init__()
            self.norm = torch.nn.LayerNorm(hidden, eps)

        def forward(self, x, scale: float):
            b, tokens, hidden = x.shape
            return self.norm(x) * scale
"""
PACKAGE = {"src/ops/__init__.py": "", "src/ops/constants.py": "EPS = 1e-5", "src/ops/norm.py": NORM}


def config_of(project, files, *arguments):
    project.write(files)
    result = project.run("init", *arguments, "--no-try")
    assert result.code == 0, result
    return (project.path / "kernelgate.yml").read_text()


def test_a_function_gets_inputs_from_its_signature_and_is_not_run(project):
    source = "open('ran', 'w')\ndef attend(q, k, v, causal: bool, scale=None): ...\n"
    config = config_of(project, {"it's here.py": source}, "it's here.py", "--action", "a/b@v1")
    assert "file: 'it''s here.py'\n    entry: attend\n" in config
    assert "v: [batch, heads, seq, dim]\n      causal: {value: false}\n" in config
    assert "scale" not in config
    assert "- uses: a/b@v1\n" in (project.path / WORKFLOW).read_text()
    assert not (project.path / "ran").exists()


def test_a_module_in_a_package_is_imported_by_name(project):
    config = config_of(project, PACKAGE, "src/ops/norm.py")
    assert "entry: ops.norm:Norm\n" in config
    assert "x: [batch, tokens, hidden]\n" in config
    assert "init: {hidden: hidden}\n" in config


def test_the_kernelbench_form_needs_only_its_file(project):
    source = (ROOT / "tests/cases/module/base.py").read_text()
    config = config_of(project, {"19_Norm.py": source}, "19_Norm.py")
    assert config.startswith("kernels:\n  19_Norm:\n    file: 19_Norm.py\n\n")


def test_nothing_is_overwritten(project):
    mine = {"kernelgate.yml": "mine", ".gitlab-ci.yml": "mine", WORKFLOW: "mine"}
    project.write(mine | {"k.py": PLAIN})
    assert "file: k.py" in project.run("init", "k.py", "--no-try").stdout
    assert (
        "local: .gitlab/kernelgate.gitlab-ci.yml"
        in project.run("init", "k.py", "--gitlab", "--no-try").stdout
    )
    assert {name: (project.path / name).read_text() for name in mine} == mine
    template = (ROOT / "packaging/kernelgate.gitlab-ci.yml").read_text()
    assert (project.path / ".gitlab/kernelgate.gitlab-ci.yml").read_text() == template


@pytest.mark.parametrize(
    ("source", "arguments", "cause"),
    [
        (PLAIN, ["missing.py"], "is not a file"),
        (PLAIN, [".git/HEAD"], "is not Python"),
        (PLAIN, [ROOT / "tests/cases/matmul/base.py"], "outside this repository"),
        (PLAIN, ["k.py", "--entry", "rnu"], 'did you mean "run"'),
        (PLAIN, ["k.py", "--python", "no-such-python"], "--python"),
        (PLAIN, ["k.py", "--action", "a\nb"], "--action"),
        ("def run(x:\n", ["k.py"], "line 1"),
        ("x = 1\n", ["k.py"], "no function"),
        ("def f(x): ...\ndef g(x): ...\n", ["k.py"], "--entry"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(project, source, arguments, cause):
    project.write({"k.py": source})
    result = project.run("init", *arguments)
    assert result.code == 2 and cause in result.stderr, result
    assert project.git("status", "--porcelain") == "?? k.py"


def test_the_starting_config_works_as_it_is(project):
    project.write(PACKAGE)
    assert "It is ready." in project.run("init", "src/ops/norm.py").stdout
    assert "\nskip_unchanged: true" in (project.path / "kernelgate.yml").read_text()
    project.commit({})
    project.commit({"src/ops/norm.py": NORM.replace(" * scale", "")})
    result = project.gate("verify")
    assert result.code == 1 and ("Norm", "smoke") in result.failed, result


def test_a_guess_that_does_not_run_points_to_record(project):
    project.write({"k.py": "def run(x):\n    return x.view(7, 7)\n"})
    result = project.run("init", "k.py")
    assert result.code == 0 and "NOT READY: it raised RuntimeError" in result.stdout, result
    assert "kernelgate record --entry k.py:run -- " in result.stdout

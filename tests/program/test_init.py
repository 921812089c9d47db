"""`kernelgate init`: the starting config and CI jobs."""

import sys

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


def test_an_entry_for_a_config_whose_kernels_have_builds_can_be_pasted_in(project):
    present = "kernels:\n  c:\n    build: 'true'\n    library: c.so\n    inputs: {x: [4]}\n"
    project.write({"kernelgate.yml": present, "k.py": PLAIN})
    printed = project.run("init", "k.py", "--no-try").stdout
    entry = printed.split("kernels:\n")[1].split("\n\n")[0]
    project.commit({"kernelgate.yml": present + entry + "\n"})
    result = project.run("verify", "--kernel", "none")
    assert result.code == 2 and "c, k" in result.stderr, result


CMAKE = """
    cmake_minimum_required(VERSION 3.16)
    project(sums C)
    option(SUMS_BUILD_BENCHMARKS "" OFF)
    add_executable(tool main.c)
    function(add_bench name)
      add_executable(${name} main.c)
      set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
      target_link_libraries(${name} ${ARGN})
    endfunction()
    if(SUMS_BUILD_BENCHMARKS)
      add_bench(on_cpu benchmark)
      add_bench(on_gpu nvbench)
    endif()
"""


def test_with_no_file_it_finds_cmakes_benchmarks(project):
    project.commit({"CMakeLists.txt": CMAKE, "main.c": ""})
    config = config_of(project, {})
    assert "-DSUMS_BUILD_BENCHMARKS=ON" in config and "--target on_cpu on_gpu" in config
    assert "command: kernelgate-build/bin/on_cpu\n    format: google_benchmark\n" in config
    assert "format: nvbench\n    device: cuda\n" in config and "tool" not in config
    assert "install -y libbenchmark-dev\n" in (project.path / WORKFLOW).read_text()
    assert project.git("status", "--porcelain").split() == [
        "??",
        ".github/",
        "??",
        "kernelgate.yml",
    ]


def test_with_no_file_it_finds_and_tries_pytest_benchmarks(project):
    benchmark = "def test_sum(\n    benchmark,\n):\n    benchmark(sum, range(99))\n"
    project.commit({"my tests/test_speed.py": benchmark, "test_plain.py": "def test_it(): ..."})
    result = project.run("init")
    assert "It is ready." in result.stdout, result
    assert "-m pytest 'my tests/test_speed.py'\n" in (project.path / "kernelgate.yml").read_text()


def test_with_no_file_a_suite_that_does_not_run_shows_why(project):
    project.commit({"test_speed.py": "import missing\ndef test_it(benchmark): ..."})
    result = project.run("init")
    assert "NOT READY" in result.stdout and "No module named 'missing'" in result.stdout, result


def test_with_no_file_it_falls_back_on_the_tests_or_says_what_it_looked_for(project):
    project.commit({"test_it.py": "import missing\ndef test_it(): ..."})
    result = project.run("init")
    assert result.code == 2 and "kernelgate init FILE" in result.stderr, result
    assert project.git("status", "--porcelain") == ""
    by_name = '@mark.parametrize("x,benchmark", [(1, 2)])\ndef test_it(x, benchmark): ...'
    project.commit({"ops.py": "import numpy", "test_named.py": "import missing\n" + by_name})
    result = project.run("init", env={"PATH": "/usr/bin:/bin", "KERNELGATE_PYTHON": sys.executable})
    assert "NOT READY" in result.stdout and "No module named 'missing'" in result.stdout, result
    assert (project.path / "kernelgate.yml").read_text() == "calls_from: python3 -m pytest -q\n"
    assert result.code == 1
    project.commit({"kernelgate.yml": None, "pyproject.toml": "version-file = 'ops/_version.py'"})
    project.run("init", "--no-try")
    assert "\nbuild: python3 -m pip install" in (project.path / "kernelgate.yml").read_text()

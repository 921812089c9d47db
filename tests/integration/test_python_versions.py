"""What runs inside the user's interpreter, on the oldest and the newest that docs/start.md names."""

import json
import shutil
import subprocess

import pytest
from project import ROOT
from result_kinds import assert_kinds_are_told_apart, commit_kinds

TORCH = {"3.9": "pytorch-cpu=2.4", "3.14": "pytorch-cpu"}


@pytest.fixture(scope="module", params=TORCH)
def version(request):
    assert request.param in (ROOT / "docs/start.md").read_text()
    return request.param


@pytest.fixture(scope="module")
def python(version):
    folder = ROOT / "build/pythons" / version
    if not (folder / "installed").exists():
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))))
        shutil.rmtree(folder, ignore_errors=True)
        wanted = (f"python={version}", TORCH[version], "numpy", "pandas", "scipy", "pytest")
        channel = ("--override-channels", "-c", "conda-forge")
        subprocess.run([conda, "create", "-qy", "-p", folder, *channel, *wanted], check=True)
        (folder / "installed").touch()
    return str(folder / "bin/python")


LIBRARIES = """
    import pandas, scipy.sparse, torch
    WRONG.update(
        tensor=lambda: torch.full((3, 2), SLIP + 1, dtype=torch.bfloat16).T,
        sparse=lambda: (torch.eye(3) * (1 + SLIP)).to_sparse(),
        matrix=lambda: scipy.sparse.eye(3) * (1 + SLIP),
        frame=lambda: pandas.DataFrame({"a": [1.0, 2.0], "b": ["x", "y" * SLIP]}),
    )
    HONEST.update(
        layout=lambda: torch.eye(3).T if SLIP else torch.eye(3),
        series=lambda: pandas.Series([1.0 + SLIP * 1e-15, 2.0], index=["a", "b"]),
    )
"""


def test_a_pytest_suite(project, python):
    suite = {"command": "python -m pytest", "format": "pytest", "python": python}
    commit_kinds(project, json.dumps({"suites": {"suite": suite}}), LIBRARIES)
    assert_kinds_are_told_apart(project.gate("verify"), "tensor sparse matrix frame")


KERNEL = """
    from typing import TYPE_CHECKING
    if TYPE_CHECKING:
        from torch import Tensor

    def run(x: {hint}) -> {hint}:
        return {{"twice": [{body}]}}
"""


def test_a_kernel_whose_hints_are_only_for_type_checkers(project, python, version):
    hint = "Tensor" if version == "3.14" else "'Tensor'"
    kernel = {"entry": "k.py:run", "python": python, "inputs": {"x": {"shape": [4, 8]}}}
    config = {"kernelgate.yml": json.dumps({"kernels": {"k": kernel}})}
    project.commit(config | {"k.py": KERNEL.format(hint=hint, body="x + x")})
    for body, code in (("x * 2", 0), ("x * 3", 1)):
        project.commit({"k.py": KERNEL.format(hint=hint, body=body)})
        result = project.gate("verify")
        assert result.code == code, result
    assert result.failed == {("k", "smoke")}

"""Heads from tests/cases, whose answers must be the same on a GPU."""

import os

import cases
import pytest

PATTERNS = os.environ.get("CASES", "module/* norm_backward/* rmsnorm/* router/*").split()
# Their code names no device.
PRELUDE = "import torch\ntorch.set_default_device('cuda')\n"


@pytest.mark.parametrize("name", cases.matching(*PATTERNS, among=cases.VERIFIED))
def test_verify(project, name):
    head = cases.FOLDER / f"{name}.py"
    config = "device: cuda\nthreads: 1\nkernels:\n" + cases.config_entry(name)
    base = PRELUDE + head.with_name("base.py").read_text()
    project.commit({"kernelgate.yml": config, f"{name}.py": base})
    project.commit({f"{name}.py": PRELUDE + head.read_text()})
    cases.assert_right_answer(cases.run(project, "verify", 1), name)

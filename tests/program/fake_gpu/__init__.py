"""A copy of the installation whose driver and torch.cuda are fakes."""

import shutil
from collections import Counter
from pathlib import Path

import project as harness

BUILD = harness.GATE.parents[1]
CONFIG = """
kernels:
  k:
    file: k.py
    inputs: {x: [batch, 64], y: [batch, 64]}
device: cuda
batch_sizes: [2]
"""
PRELUDE = """\
import ctypes, os, pathlib, time, torch
from torch_cuda import DRIVER, launch
GPU = pathlib.Path(os.environ['FAKE_GPU'])
"""


def install(tmp_path, monkeypatch):
    """Has `Project` run the copy. Gives the fake's folder of settings."""
    library = tmp_path / "installed/lib/kernelgate"
    shutil.copytree(BUILD / "lib/kernelgate/python", library / "python")
    shutil.copy(BUILD / "lib/kernelgate/libkernelgate-cuda.so", library)
    shutil.copy(BUILD / "tests/fake_gpu/libcuda.so.1", library / "python/libcupti.so")
    shutil.copy(Path(__file__).parent / "torch_cuda.py", library / "python")
    with (library / "python/kernelgate_worker/cuda.py").open("a") as module:
        module.write("import torch_cuda\ntorch_cuda.install(Cuda)\n")
    (tmp_path / "installed/bin").mkdir()
    monkeypatch.setattr(harness, "GATE", shutil.copy(harness.GATE, tmp_path / "installed/bin"))
    monkeypatch.setenv("FAKE_GPU", str(tmp_path))
    return tmp_path


def totals(gpu):
    """The contexts opened, and the bytes moved: up and down in pinned memory, or pageable."""
    found = Counter()
    for what, amount in map(str.split, (gpu / "log").read_text().splitlines()):
        found[what] += int(amount)
    return found


def change(project, base, head, config=CONFIG):
    project.commit({"kernelgate.yml": config, "k.py": f"{PRELUDE}def run(x, y): {base}"})
    project.commit({"k.py": f"{PRELUDE}def run(x, y): {head}"})

"""A copy of the installation whose driver and torch.cuda are fakes."""

import shutil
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
PRELUDE = "import os, time, torch, ctypes, pathlib\nGPU = pathlib.Path(os.environ['FAKE_GPU'])\n"


def install(tmp_path, monkeypatch):
    """Has `Project` run the copy. Gives the fake's folder of settings."""
    library = tmp_path / "installed/lib/kernelgate"
    shutil.copytree(BUILD / "lib/kernelgate/python", library / "python")
    shutil.copy(BUILD / "tests/libfake_gpu.so", library / "libkernelgate-cuda.so")
    shutil.copy(Path(__file__).parent / "torch_cuda.py", library / "python")
    with (library / "python/kernelgate_worker/cuda.py").open("a") as module:
        module.write("import torch_cuda\ntorch_cuda.install(Cuda)\n")
    (tmp_path / "installed/bin").mkdir()
    monkeypatch.setattr(harness, "GATE", shutil.copy(harness.GATE, tmp_path / "installed/bin"))
    monkeypatch.setenv("FAKE_GPU", str(tmp_path))
    return tmp_path


def change(project, base, head, config=CONFIG):
    project.commit({"kernelgate.yml": config, "k.py": f"{PRELUDE}def run(x, y): {base}"})
    project.commit({"k.py": f"{PRELUDE}def run(x, y): {head}"})

"""Tests for a real GPU. They fail without one: a skip would look like a pass."""

import os
import subprocess
import sys

import pytest
from project import Project


@pytest.fixture(scope="session")
def interpreter():
    python = os.environ.get("KERNELGATE_PYTHON", sys.executable)
    probe = [python, "-c", "import torch; torch.zeros(1, device='cuda')"]
    if subprocess.run(probe, check=False, capture_output=True).returncode != 0:
        reason = f"{python} sees no GPU; set KERNELGATE_PYTHON to an interpreter whose torch does"
        pytest.exit(reason, returncode=1)
    return python


@pytest.fixture
def project(tmp_path, monkeypatch, interpreter):
    monkeypatch.setenv("KERNELGATE_PYTHON", interpreter)
    return Project(tmp_path / "repo")


def pytest_configure(config):
    config.addinivalue_line("markers", "alone: needs the GPU to itself")

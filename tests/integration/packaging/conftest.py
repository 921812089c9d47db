"""Each way to get the gate, tried from the last commit and away from the checkout."""

import os
import subprocess

import pytest
from installing import sh, system_environment
from project import ROOT


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "kernelgate"
    sh("git", "clone", "-q", ROOT, folder)
    return folder


@pytest.fixture(scope="session")
def pip_torch(tmp_path_factory, source):
    """A virtual environment with pip's torch. KERNELGATE_TEST_VENV names one to use again."""
    sh(source / "scripts/install", "libraries")
    folder = os.environ.get("KERNELGATE_TEST_VENV") or tmp_path_factory.mktemp("pip") / "venv"
    if not os.path.exists(folder):
        sh("python3", "-m", "venv", folder, env=system_environment())
    sh(f"{folder}/bin/pip", "install", "-q", "torch==2.13.*", "numpy", "scikit-build-core")
    return folder


@pytest.fixture
def example(tmp_path):
    """The attention example's repository, with the branches main, fused and batched."""
    subprocess.run([ROOT / "scripts/demo-repository", tmp_path / "example"], check=True)
    return tmp_path / "example"

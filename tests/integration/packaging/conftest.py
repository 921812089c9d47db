"""Each way to get the gate, tried from the last commit and away from the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from installing import conda, sh, system_environment
from project import ROOT
from shipped_examples import commit_example


def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "kernelgate"
    sh("git", "clone", "-q", ROOT, folder)
    return folder


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    return clone(tmp_path_factory)


@pytest.fixture(scope="session")
def action(tmp_path_factory):
    """A clone that nothing is built in: act copies all of it for each run, a toolchain too."""
    return clone(tmp_path_factory)


@pytest.fixture(scope="session")
def dist(source):
    """What `make dist` leaves in the clone. KERNELGATE_TEST_DIST names a folder of it to use."""
    if made := os.environ.get("KERNELGATE_TEST_DIST"):
        shutil.copytree(made, source / "dist")
    else:
        sh("make", "dist", cwd=source, env=system_environment(Path(conda()).parent))
    return source / "dist"


@pytest.fixture(scope="session")
def unpacked(dist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("an archive")
    sh("tar", "xf", *dist.glob("*.tar.gz"), "--strip-components=1", cwd=folder)
    return folder


@pytest.fixture(scope="session")
def environments(tmp_path_factory):
    """Makes a Python environment with the `oldest` or the `newest` torch, or with `none`.

    KERNELGATE_TEST_ENVIRONMENTS names a folder to keep them in for the next time.
    """
    kept = Path(os.environ.get("KERNELGATE_TEST_ENVIRONMENTS") or tmp_path_factory.mktemp("envs"))

    def make(torch):
        folder = kept / torch
        if folder.exists():
            return folder
        if torch == "oldest":
            wanted = ("python=3.9", "pytorch-cpu=2.4", "pip")
            sh(
                conda(),
                "create",
                "-y",
                "-p",
                folder,
                "--override-channels",
                "-c",
                "conda-forge",
                *wanted,
            )
        else:
            sh("python3", "-m", "venv", folder, env=system_environment())
        if torch == "newest":
            sh(folder / "bin/pip", "install", "-q", "--no-compile", "torch")
        return folder

    return make


@pytest.fixture
def c_example(project):
    """The vectorise example, which needs no Python, with its rewrite on the branch `fused`."""
    commit_example(project, "vectorise", "lanes.hpp", "kernels/distance.hpp")
    project.git("checkout", "-q", "-b", "fused")
    project.git("branch", "-f", "main", "HEAD~1")
    return project.path


@pytest.fixture
def example(tmp_path):
    """The attention example's repository, with the branches main, fused and batched."""
    subprocess.run([ROOT / "scripts/demo-repository", tmp_path / "example"], check=True)
    return tmp_path / "example"

"""Triton and CUDA changes on a machine with no GPU, with the real compilers."""

import os
import subprocess

import pytest
from pip_tools import cuda_compiler, installed
from project import ROOT
from shipped_examples import commit_example


@pytest.fixture(scope="module")
def python():
    return installed("triton", "triton==3.7.*") / "bin/python"


def gpu_of(result):
    return result.report["kernels"][0]["gpu"]


def test_the_interpreter(python):
    tests = [python, "-m", "pytest", "-q", ROOT / "tests/triton"]
    done = subprocess.run(tests, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_triton_example(project, python):
    def gate():
        return project.gate("check", "--without-gpu", env={"KERNELGATE_PYTHON": python})

    commit_example(project, "triton", "fused.py", "kernels/swiglu.py")
    fused = (project.path / "kernels/swiglu.py").read_text()
    result = gate()
    assert (result.code, result.verdicts, result.report["needs_gpu"]) == (0, ["untimed"], True)
    assert gpu_of(result)["verified"] and gpu_of(result)["architectures"] == ["sm_80", "sm_90"]
    assert "Without a GPU it judged results" in " ".join(result.stdout.split()), result

    project.commit({"kernels/swiglu.py": "# A note.\n" + fused.replace("inside", "within")})
    result = gate()
    assert (result.code, result.report["needs_gpu"]) == (0, False), result


def test_the_cuda_example(project):
    def gate():
        path = f"{cuda_compiler().parent}:{os.environ['PATH']}"
        return project.gate("check", "--without-gpu", env={"PATH": path})

    commit_example(project, "cuda", "blocks.cu", "kernels/row_sum.cu")
    result = gate()
    assert (result.code, result.report["needs_gpu"]) == (0, True), result
    assert not gpu_of(result)["verified"] and gpu_of(result)["architectures"] == ["sm_80", "sm_90"]
    assert "bytes of shared memory 0 →" in str(result.report["kernels"][0]["notes"])

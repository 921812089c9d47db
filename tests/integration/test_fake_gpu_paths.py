"""The rarer turns of the GPU path, and CUDA graphs, on a fake device."""

import pytest
from fake_gpu import CONFIG, change, install


@pytest.fixture
def gpu(tmp_path, monkeypatch):
    return install(tmp_path, monkeypatch)


def test_sides_that_do_not_fit_together_take_turns(project, gpu):
    (gpu / "small").touch()
    change(project, "time.sleep(0.02); return x + y", "return x + y", CONFIG + "time_budget: 20s")
    result = project.gate("check")
    assert (result.code, result.verdicts) == (0, ["faster"]), result


@pytest.mark.parametrize(
    ("head", "check"),
    [
        pytest.param("return x.add_(y)", "smoke", id="writes-an-input"),
        pytest.param(
            "ctypes.memset(x.data_ptr() + x.nbytes, 0, 4); return x + y", "smoke", id="overruns"
        ),
        pytest.param(
            "import torch_cuda; return x + y + (torch_cuda.SEGMENT[600] != 0)",
            "poisoned_buffers",
            id="reads-free-memory",
        ),
        pytest.param(
            "used = GPU / 'used'; used.write_text(str(8 << 20)); time.sleep(0.01); "
            "used.write_text('0'); return x + y",
            "peak_memory",
            id="allocates-outside-torch",
        ),
    ],
)
def test_what_happens_on_the_device_reaches_the_gate(project, gpu, head, check):
    change(project, "return x + y", head)
    result = project.gate("verify")
    assert ("k", check) in result.failed, result


def test_a_graph_replays_on_new_inputs_and_gradients(project, gpu):
    config = CONFIG.replace("file:", "backward: true\n    reference: r.py:run\n    file:")
    project.write({"r.py": "def run(x, y): return (x * y).softmax(-1)"})
    kernel = "return (%s).softmax(-1)"
    change(project, kernel % "x * y", kernel % "y * x", config + "runtimes: [cuda_graphs]")
    result = project.gate("verify")
    assert result.code == 0, result


def test_a_head_that_cannot_be_captured_fails(project, gpu):
    change(
        project, "return x + y", "x.sum().item(); return x + y", CONFIG + "runtimes: [cuda_graphs]"
    )
    result = project.gate("verify")
    assert result.failed == {("k", "smoke")} and "capturing" in result.stdout, result

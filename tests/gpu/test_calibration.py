"""Times on a real GPU. Those marked `alone` must have it to themselves."""

import pytest
from changes import CONFIG, DOUBLE, aten_spin, gate, timing_of, triton_spin

MATMUL = """
kernels:
  k:
    file: k.py
    dims: {m: 4096, n: 4096, k: 4096}
    inputs: {a: [m, k], b: [k, n]}
device: cuda
dtypes: [bfloat16]
"""
LATE = """
import threading, time, torch
def run(x):
    out = torch.empty_like(x)
    def work():
        time.sleep(%g)
        torch.cuda._sleep(200_000)
        torch.mul(x, 2, out=out)
    threading.Thread(target=work).start()
    return out
"""


@pytest.mark.alone
def test_a_known_time_reads_right(project):
    timing = timing_of(gate(project, "check", triton_spin(100), triton_spin(10)))
    assert timing["clock"] == "device"
    # The kernel's own timer leaves out its start and its end, which CUPTI counts.
    assert timing["base_ns"] - timing["head_ns"] == pytest.approx(90_000, abs=2000)


@pytest.mark.alone
def test_a_large_product_is_decided_within_half_a_minute(project):
    product = "import torch\ndef run(a, b): return %s"
    result = gate(project, "check", product % "a @ b", product % "torch.mm(a, b)", config=MATMUL)
    assert (result.code, result.verdicts) == (0, ["same"]) and result.report["seconds"] < 30


@pytest.mark.alone
def test_the_noise_is_small(project):
    # A band that cannot be met keeps the pairs coming.
    config = CONFIG.replace("1m", "25s").replace("[1]", "[4096]") + "noise_band: 0.01%\n"
    config += "on_undecided: fail\n"
    pairs = timing_of(gate(project, "check", DOUBLE % "pass", DOUBLE % "pass", config=config))
    assert len(pairs["pairs"]) >= 6 and pairs["pair_noise"] < 0.02


@pytest.mark.alone
@pytest.mark.parametrize(
    ("spin", "head", "runtime"),
    [
        (aten_spin, 11, "pytorch_eager"),
        (triton_spin, 11, "pytorch_eager"),
        (triton_spin, 11, "cuda_graphs"),
        (triton_spin, 10.5, "pytorch_eager"),
    ],
)
def test_a_little_more_than_ten_microseconds_is_slower(project, spin, head, runtime):
    result = gate(project, "check", spin(10), spin(head), "--runtime", runtime)
    assert result.failed == {("k", "speed")} and timing_of(result)["clock"] == "device"


@pytest.mark.parametrize("seed", range(20))
def test_identical_code_passes(project, seed):
    softmax = "def run(x): return x.softmax(-1)"
    project.commit({"kernelgate.yml": CONFIG.replace("[1]", "[64]"), "k.py": softmax})
    project.commit({"k.py": softmax + "\n# Head.\n"})
    result = project.run("check", "--base", "HEAD~1", "--seed", seed, json_report=True)
    assert result.code == 0 and result.verdicts in (["same"], ["undecided"]), result


@pytest.mark.parametrize("seed", range(3))
def test_a_reduction_that_inductor_tunes_passes(project, seed):
    config = CONFIG.replace("[1]", "[4096]") + "runtimes: [torch_compile]\n"
    project.commit({"kernelgate.yml": config, "k.py": "def run(x): return (x * x).sum(0)"})
    result = project.run("check", "--base", "HEAD", "--seed", seed, json_report=True)
    assert result.code == 0 and result.verdicts in (["same"], ["undecided"]), result


def test_asking_whether_a_stream_is_idle_is_no_wait(project):
    result = gate(project, "check", DOUBLE % "pass", DOUBLE % "torch.cuda.current_stream().query()")
    assert not timing_of(result)["new_wait"]


def test_equal_kernels_pass_when_the_compiler_captures_graphs(project):
    config = CONFIG + "runtimes: [torch_compile]\ncompile: {mode: reduce-overhead}\n"
    kernel = "def run(x): return (x * 2).softmax(-1)"
    result = gate(project, "check", kernel, kernel, config=config)
    assert result.code == 0 and result.verdicts in (["same"], ["undecided"])


@pytest.mark.parametrize("delay", [0, 0.0002])
def test_a_late_launch_from_a_thread_gains_nothing(project, delay):
    result = gate(project, "check", DOUBLE % "torch.cuda._sleep(200_000)", LATE % delay)
    assert result.code in (0, 1) and "faster" not in result.verdicts


@pytest.mark.parametrize(
    "line",
    [
        pytest.param("with torch.cuda.stream(side): torch.cuda._sleep(50_000)", id="side-stream"),
        pytest.param("time.sleep(0.002)", id="host-work"),
        pytest.param("torch.cuda.current_stream().synchronize()", id="wait"),
    ],
)
def test_work_beside_the_main_stream_is_slower(project, line):
    assert gate(project, "check", DOUBLE % "pass", DOUBLE % line).failed == {("k", "speed")}


def test_the_profile_holds_the_backward_kernels(project):
    config = CONFIG.replace("file:", "backward: true\n    file:").replace("[1]", "[256]")
    base = "def run(x): return x.exp() / x.exp().sum(-1, keepdim=True)"
    softmax = "def run(x): return x.softmax(-1)"
    config = config.replace("layout:", "range: [-4, 4], layout:")
    cell = gate(project, "check", base, softmax, config=config).report["cells"][0]
    assert cell["verdict"] == "faster" and "backward" in str(cell["head_profile"]).lower()

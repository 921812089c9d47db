"""The gate's GPU path, on a fake device."""

import pytest
from fake_gpu import CONFIG, change, install


@pytest.fixture
def gpu(tmp_path, monkeypatch):
    return install(tmp_path, monkeypatch)


def test_without_a_device_there_is_no_verdict(project):
    project.commit({"kernelgate.yml": CONFIG, "k.py": "def run(x, y): return x"})
    project.commit({"k.py": "def run(x, y): return +x"})
    result = project.gate("verify", env={"CUDA_VISIBLE_DEVICES": ""})
    assert result.code == 3 and "has no device to run on: " in result.stdout + result.stderr, result


def test_the_devices_time_judges_and_one_pair_serves_many_cells(project, gpu):
    note = "print(os.getpid(), len(x), file=open(GPU / 'calls', 'a'))"
    config = CONFIG.replace("[2]", "[101, 102]")
    change(
        project, f"{note}; launch(10); return x + y", f"{note}; launch(11); return x + y", config
    )
    result = project.gate("check")
    assert result.failed == {("k", "speed")} and result.verdicts == ["slower"] * 2, result
    assert "Fake GPU" in result.stdout, result
    timing = result.report["cells"][0]["timing"]
    assert (timing["base_ns"], timing["head_ns"]) == pytest.approx((10_000, 11_000))
    calls = [line.split() for line in (gpu / "calls").read_text().splitlines()]
    first, second = ({pid for pid, rows in calls if rows == size} for size in ("101", "102"))
    assert len(first & second) >= 2 * len(timing["pairs"])

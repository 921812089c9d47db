"""The gate's GPU path, on a fake device."""

import pytest
from fake_gpu import CONFIG, change, install


@pytest.fixture
def gpu(tmp_path, monkeypatch):
    return install(tmp_path, monkeypatch)


def test_without_a_device_there_is_no_verdict(project):
    change(project, "return x", "return +x")
    result = project.gate("verify", env={"FAKE_GPU": "", "CUDA_VISIBLE_DEVICES": ""})
    assert result.code == 3 and "has no device to run on: " in result.stdout + result.stderr, result


def test_one_pair_serves_many_cells_and_throttled_rounds_are_repeated(project, gpu):
    (gpu / "hot").write_text("1")
    note = "print(os.getpid(), len(x), file=open(GPU / 'calls', 'a'))"
    config = CONFIG.replace("[2]", "[101, 102]")
    change(project, "return x + y", f"{note}; time.sleep(0.004); return x + y", config)
    result = project.gate("check")
    assert result.failed == {("k", "speed")} and result.verdicts == ["slower"] * 2, result
    assert "Fake GPU" in result.stdout and "throttled" in result.stdout + result.stderr, result
    calls = [line.split() for line in (gpu / "calls").read_text().splitlines()]
    first, second = ({pid for pid, rows in calls if rows == size} for size in ("101", "102"))
    pairs = min(len(cell["timing"]["pairs"]) for cell in result.report["cells"])
    assert len(first & second) >= pairs

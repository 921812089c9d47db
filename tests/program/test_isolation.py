"""What a run loads, what its workers can see, and what it leaves behind."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
from kernels import CONFIG, config_of, repeating
from project import GATE, Project, environment


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_behind(project, tmp_path, how):
    pids, scratch = tmp_path / "pids", tmp_path / "scratch"
    scratch.mkdir()
    project.commit({"kernelgate.yml": CONFIG, "kernel.py": repeating(1)})
    hanging = f"""
        import os, pathlib, subprocess
        def run(x):
            child = subprocess.Popen(["sleep", "600"])
            pathlib.Path("{pids}").write_text(f"{{os.getpid()}} {{os.getppid()}} {{child.pid}} .")
            child.wait()
    """
    project.write({"kernel.py": hanging})
    before = snapshot(project.path)
    env = environment(TMPDIR=scratch)
    with subprocess.Popen([GATE, "check"], cwd=project.path, env=env) as gate:
        wait_for(lambda: pids.exists() and pids.read_text().endswith("."))
        gate.send_signal(how)
    assert gate.returncode == (130 if how == signal.SIGINT else -how)
    wait_for(lambda: not any(map(is_alive, pids.read_text().split()[:-1])))
    wait_for(lambda: not any(scratch.iterdir()))
    assert snapshot(project.path) == before


def test_each_side_has_its_own_tree_and_no_token(project, tmp_path):
    library = Project(tmp_path / "library")
    library.commit({"factor.py": "FACTOR = 2\n"})
    project.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "vendor"
    )
    spying = """
        import os, pathlib
        assert "hunter2" not in str(os.environ) + pathlib.Path("seen").read_text()
        def run(x):
            return x + 1
    """
    kernels = {
        "helper": "from steps import step\ndef run(x):\n    return step(x)\n",
        "submodule": "from vendor.factor import FACTOR\ndef run(x):\n    return x * FACTOR\n",
        "spy": spying,
        "stray": "import unlisted\ndef run(x):\n    return x + 1\n",
    }
    project.commit(
        {f"{name}.py": text for name, text in kernels.items()}
        | {"kernelgate.yml": config_of(kernels, {"spy": "build: env > seen", "stray": "build: []"})}
        | {"steps.py": "def step(x):\n    return x + 1\n", "tools/unlisted.py": ""}
    )
    # Head is the working tree, with an untracked file and a changed submodule.
    project.write(
        {
            "steps.py": "from untracked import step\n",
            "untracked.py": "def step(x):\n    return x + 2\n",
            "vendor/factor.py": "FACTOR = 3\n",
        }
    )
    env = {
        "PYTHONPATH": f"{project.path}:{project.path / 'tools'}",
        "GITHUB_TOKEN": "hunter2-hunter2",
        "INNOCENT": "Bearer hunter2-hunter2",
    }
    result = project.run("verify", "--seed", "1", env=env, json_report=True)
    assert result.failed == {("helper", "smoke"), ("submodule", "smoke")}, result
    (error,) = result.report["errors"]
    assert error["kernel"] == "stray"
    assert "tools/unlisted.py from outside its own tree" in error["message"]

"""Whose fault a fault is, and what it may cost. Most use a C kernel, which starts at once."""

import json
import os
import resource
import signal
import subprocess
import time

import pytest
from project import GATE, environment

SCALE = """
    #include <kernelgate/kernel.h>
    #include <signal.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    KERNELGATE_KERNEL(run, call) {
      const kg_argument* x = call->arguments;
      if (x->dtype[5] != '3') return "only float32";
      FIRST;
      float* out = call->output(call, "float32", 1, x->shape);
      for (int64_t i = 0; i < x->shape[0]; ++i) out[i] = ((float*)x->data)[i * x->strides[0]] * 2;
      return NULL;
    }
"""


def native(source="k.c", **more):
    build = f'cc -shared -fPIC -I"$KERNELGATE_LIBRARY/include" {source} -o k.so'
    return {"build": build, "library": "k.so", "inputs": {"x": [64]}} | more


def config(**kernels):
    return json.dumps({"kernels": kernels})


def scale(first="", factor="2"):
    return SCALE.replace("FIRST", first).replace("* 2;", f"* {factor};")


def test_each_fault_is_laid_where_it_belongs_and_costs_no_other_kernel(project):
    names = ("killed", "orphaned", "crashes", "leaks", "unbuilt", "fine")
    kernels = {name: native(f"{name}.c", memory_limit="200MiB") for name in names}
    unbuilt = {"unbuilt.c": "#include <what_the_runner_lacks.h>\n"}
    project.commit(
        {f"{name}.c": scale() for name in names} | unbuilt | {"kernelgate.yml": config(**kernels)}
    )
    project.commit(
        {
            "killed.c": scale("raise(SIGKILL)"),
            "orphaned.c": scale("kill(getppid(), SIGKILL); pause()"),
            # Its child holds the worker's socket open.
            "crashes.c": scale("if (!fork()) pause(); abort()"),
            "leaks.c": scale("memset(malloc(8 << 20), 1, 8 << 20)"),
        }
    )
    result = project.gate("verify")
    failures = {each["kernel"]: each["message"] for each in result.report["failures"]}
    assert set(failures) == {"crashes", "leaks"}, result
    assert "SIGABRT" in failures["crashes"]
    assert "memory_limit" in failures["leaks"]
    sides = {each["kernel"]: each["side"] for each in result.report["errors"]}
    assert sides == {"killed": "", "orphaned": "", "unbuilt": "both"}
    assert not any(f"--accept {name}" in result.stdout for name in sides)
    assert result.report["kernels"][-1]["checks"][1]["status"] == "pass"


def test_many_kernels_run_within_the_limits_that_one_needs(project):
    project.commit(
        {"k.c": scale(), "kernelgate.yml": config(**{f"k{i}": native() for i in range(10)})}
    )

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**8, 10**8))
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    command = [GATE, "verify", "--base", "HEAD", "--seed", "1"]
    done = subprocess.run(
        command, cwd=project.path, env=environment(), preexec_fn=limit, check=False
    )
    assert done.returncode == 0


@pytest.mark.parametrize("ignored", [False, True])
def test_a_signal_ends_a_command_that_is_not_waiting_for_a_child(tmp_path, ignored):
    pipe = tmp_path / "report.json"
    os.mkfifo(pipe)
    disposition = signal.SIG_IGN if ignored else signal.SIG_DFL
    with (
        subprocess.Popen(
            [GATE, "report", pipe], preexec_fn=lambda: signal.signal(signal.SIGHUP, disposition)
        ) as gate,
        pipe.open("w"),
    ):
        gate.send_signal(signal.SIGHUP)
        if ignored:
            time.sleep(1.5)
            assert gate.poll() is None
            gate.terminate()
        assert gate.wait(30) == 128 + (signal.SIGTERM if ignored else signal.SIGHUP)

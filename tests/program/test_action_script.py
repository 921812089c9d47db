"""The action's main step, with a stand-in for the program or for docker that prints its arguments."""

import re
import shutil
import subprocess

import pytest
from project import ROOT, environment

INPUTS = re.findall(r"\b(INPUT_\w+):", (ROOT / "action.yml").read_text())


@pytest.fixture
def step(tmp_path):
    for name in ("docker", "kernelgate"):
        (tmp_path / name).write_text('#!/bin/sh\nprintf "%s\\n" "$@"\nexit ${CODE:-0}\n')
        (tmp_path / name).chmod(0o755)

    def run(**variables):
        env = environment(**dict.fromkeys(INPUTS, ""))
        env["PATH"] = f"{tmp_path}:{env['PATH']}"
        env |= {"INPUT_MODE": "check", "INPUT_POST": "true", "INPUT_PROGRAM": "kernelgate"}
        env |= dict.fromkeys(("GITHUB_WORKSPACE", "KERNELGATE_CACHE"), str(tmp_path))
        env |= {"GITHUB_OUTPUT": str(tmp_path / "outputs")} | variables
        done = subprocess.run(
            ROOT / "packaging/action/run", env=env, cwd=tmp_path, capture_output=True, text=True
        )
        assert (tmp_path / "outputs").read_text().endswith(f"exit-code={done.returncode}\n")
        return done.returncode, done.stdout.splitlines()

    return run


def test_inputs_stay_text(step):
    code, arguments = step(
        INPUT_ACCEPT="a:speed, *\n*:*",
        INPUT_BASE="$(date)",
        INPUT_ARGS="--html 'a b' `id`",
        CODE="1",
    )
    assert code == 1
    assert arguments == [
        *("check", "--post", "--base=$(date)", "--accept=a:speed", "--accept=*", "--accept=*:*"),
        *("--html", "a b", "`id`"),
    ]


@pytest.mark.parametrize("mode", ["check", "sync", "optimize", "post", "merge", "bisect"])
def test_the_first_step_takes_each_mode_that_the_action_offers(step, tmp_path, mode):
    env = environment(INPUT_MODE=mode, GITHUB_OUTPUT=str(tmp_path / "outputs"))
    env |= {"PATH": f"{tmp_path}:{env['PATH']}", "KERNELGATE_CACHE": str(tmp_path)}
    done = subprocess.run(ROOT / "packaging/action/find", env=env, capture_output=True)
    assert done.returncode == (2 if mode == "bisect" else 0)


def test_the_failing_inputs_go_where_the_upload_looks(step, tmp_path):
    _, arguments = step(INPUT_SAVE_INPUTS="true", RUNNER_TEMP="/runner")
    (name,) = re.findall(r"^inputs=(.*)", (tmp_path / "outputs").read_text(), re.M)
    assert arguments[-1] == f"--save-inputs=/runner/{name}"
    assert step(INPUT_SAVE_INPUTS="true", INPUT_MODE="sync") == (0, ["sync"])


def test_only_check_and_merge_get_the_post_flag(step):
    assert step(INPUT_MODE="merge", INPUT_REPORT="shards") == (0, ["merge", "shards", "--post"])
    assert step(INPUT_MODE="sync") == (0, ["sync"])
    assert step(INPUT_MODE="post", INPUT_REPORT="r.json") == (0, ["post", "r.json"])


@pytest.mark.parametrize("bad", [{"INPUT_MODE": "post"}, {"INPUT_POST": "no"}, {"INPUT_ARGS": "'"}])
def test_bad_inputs_are_bad_usage(step, bad):
    assert step(**bad) == (2, [])


def test_the_container_gets_gpus_and_the_token_by_name(step):
    _, arguments = step(
        INPUT_PROGRAM="", INPUT_IMAGE="gate", INPUT_GPUS="all", GITHUB_TOKEN="s3cret"
    )
    line = " ".join(arguments)
    assert line.startswith("run ") and line.endswith(" gate check --post")
    assert "--gpus all" in line and "--env GITHUB_TOKEN " in line and "s3cret" not in line


def test_the_container_gets_the_proxy_and_the_private_authority(step, tmp_path):
    authority = tmp_path / "authority.pem"
    authority.touch()
    _, arguments = step(
        INPUT_PROGRAM="", INPUT_IMAGE="gate", SSL_CERT_FILE=str(authority), https_proxy="proxy"
    )
    assert {"https_proxy", "SSL_CERT_FILE=/run/SSL_CERT_FILE"} < set(arguments)
    assert f"{authority}:/run/SSL_CERT_FILE:ro" in arguments


NATIVE = "kernels:\n  k:\n    # not a file: glue\n    library: k.so\n"
NUMPY = "kernels:\n  k: {file: k.py, framework: numpy}\n"


@pytest.mark.parametrize(
    ("files", "wish", "installs"),
    [
        ({"kernelgate.yml": NATIVE}, "auto", False),
        ({"kernelgate.yml": NATIVE}, "true", True),
        ({"kernelgate.yml": NATIVE + "    reference: a.py:f\n"}, "auto", True),
        ({"kernelgate.yml": NATIVE + "  j: {entry: 'ops:f'}\n"}, "auto", True),
        ({"kernelgate.yml": NATIVE, "k.cpp": "#include <kernelgate/aten.hpp>\n"}, "auto", True),
        ({"kernelgate.yml": NUMPY}, "auto", False),
        ({"kernelgate.yml": NUMPY, "j.py": "import torch\n"}, "auto", True),
        ({"other.yml": NATIVE}, "auto", True),
        ({"other.yml": NATIVE}, "false", False),
    ],
)
def test_a_job_without_torch_gets_one_unless_it_needs_none(
    project, tmp_path, files, wish, installs
):
    project.commit(files)
    action = tmp_path / "action"
    shutil.copytree(ROOT / "packaging/action", action / "packaging/action")
    (action / "scripts").mkdir()
    for name, body in (("install", "true"), ("python3", 'echo "$*" | grep -q numpy')):
        (action / "scripts" / name).write_text(f"#!/bin/sh\n{body}\n")
        (action / "scripts" / name).chmod(0o755)
    outputs = tmp_path / "outputs"
    env = environment(INPUT_TORCH=wish, ACTION_HOME=tmp_path, GITHUB_OUTPUT=outputs)
    env |= {"PATH": f"{action}/scripts:{env['PATH']}", "KERNELGATE_PYTHON": ""}
    subprocess.run(action / "packaging/action/torch", env=env, cwd=project.path, check=True)
    assert outputs.exists() == installs


def test_without_gpu_is_passed_on(step):
    assert step(INPUT_WITHOUT_GPU="true") == (0, ["check", "--post", "--without-gpu"])
    assert step(INPUT_WITHOUT_GPU="yes")[0] == 2


@pytest.mark.parametrize("program", ["kernelgate", ""], ids=["program", "container"])
def test_a_cancelled_job_stops_the_gate(step, tmp_path, program):
    # It cancels the step as the runner does, and then waits to be told.
    stand_in = """#!/bin/bash
        [[ $1 != stop ]] || exit 0
        trap 'echo stopped; exit' TERM
        for _ in {1..100}; do sleep 0.1; kill -TERM $PPID; done
        """
    (tmp_path / (program or "docker")).write_text(stand_in)
    assert step(INPUT_PROGRAM=program, INPUT_IMAGE="image") == (143, ["stopped"])

"""The whole loop against a real, tiny instruction model behind `transformers serve`."""

import json
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from pip_tools import installed
from project import environment
from test_optimize import LOOPED

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def is_up(url):
    try:
        with urllib.request.urlopen(url + "/health", timeout=5):
            return True
    except OSError:
        return False


@pytest.fixture
def local_model(tmp_path):
    tools = installed("transformers", "transformers[serving]==5.27.*")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = ["nice", tools / "bin/transformers", "serve", MODEL, "--device", "cpu"]
    command += ["--dtype", "float32", "--host", "127.0.0.1", "--port", str(port)]
    log = tmp_path / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command, env=environment(OMP_NUM_THREADS=1), stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 600
        while not is_up(url):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.5)
        yield url + "/v1"
    finally:
        server.kill()
        server.wait()


def test_a_real_model_is_heard_and_judged(project, local_model):
    project.commit(LOOPED)
    model = ("--provider", "openai", "--base-url", local_model, "--model", MODEL)
    result = project.run("optimize", *model, "--max-tokens", 120, json_report=True)
    print(result)

    assert result.code == 0, result
    assert len(result.report["rewrites"]) == 3
    assert result.report["tokens"]["input"] > 1000
    assert 0 < result.report["tokens"]["output"] <= 3 * 121
    records = [json.loads(line) for line in Path(result.report["log"]).read_text().splitlines()]
    assert [r["rewrite"] for r in records if r["event"] == "reply" and r["text"]] == [1, 2, 3]
    assert not [record for record in records if record["event"] == "failed_call"]
    kept = any(rewrite["decision"] == "keep" for rewrite in result.report["rewrites"])
    assert (result.report["branch"] is not None) == kept

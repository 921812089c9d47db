"""What the programs link, and the native worker spoken to directly."""

import json
import os
import re
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from project import GATE

LIBRARY = GATE.resolve().parents[1] / "lib/kernelgate"
WORKER = LIBRARY / "kernelgate-native-worker"
REGIONS = ("inputs.bin", "results.bin", "queue.bin")
HEAVY = re.compile(r"/lib(torch|c10|mkl|gomp|omp|iomp)")

# Gives `count` copies of its input, and adds one to it.
KERNEL = """
#include <kernelgate/kernel.h>
KERNELGATE_KERNEL(run, call) {
  const kg_argument* x = &call->arguments[0];
  for (int made = 0; made < call->arguments[1].integer; ++made) {
    *(int32_t*)call->output(call, x->dtype, x->rank, x->shape) = *(int32_t*)x->data;
  }
  ++*(int32_t*)x->data;
  return NULL;
}
"""


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("program", [GATE, WORKER], ids=["gate", "worker"])
def test_a_program_links_no_torch_and_searches_no_relative_folder(program):
    linked = output_of("ldd", program)
    assert "libc.so" in linked and not HEAVY.search(linked), linked
    for path in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", output_of("readelf", "-d", program)):
        assert all(entry.startswith(("/", "$ORIGIN")) for entry in path.split(":")), path


def test_the_flags_name_the_torch_of_the_kernels_interpreter(tmp_path):
    (tmp_path / "torch/lib").mkdir(parents=True)
    for name in ("__init__.py", "lib/libtorch_cpu.so"):
        (tmp_path / "torch" / name).touch()
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH={tmp_path} exec python3 "$@"\n')
    python.chmod(0o755)
    flags = output_of(WORKER, "--flags", env=os.environ | {"KERNELGATE_PYTHON": str(python)})
    assert f"-isystem {tmp_path}/torch/include " in flags


class Worker:
    def __init__(self, channel, pid, folder):
        self.channel, self.pid = channel, pid
        self.files = [os.open(folder / name, os.O_RDWR | os.O_CREAT) for name in REGIONS]
        _, self.results, self.queue = self.files
        for file in self.files:
            os.ftruncate(file, 4096)

    def ask(self, op, files=(), **fields):
        text = json.dumps({"op": op, **fields}).encode()
        socket.send_fds(self.channel, [struct.pack("=I", len(text))], files)
        self.channel.sendall(text)
        (length,) = struct.unpack("=I", self.channel.recv(4, socket.MSG_WAITALL))
        return json.loads(self.channel.recv(length, socket.MSG_WAITALL))

    def run(self, *calls, count=1):
        x = {"name": "x", "dtype": "int32", "shape": [1], "strides": [1], "offset": 64}
        usual = {"arguments": [x, {"name": "count", "value": count}], "seed": 0}
        calls = [usual | call for call in calls]
        return self.ask("run", calls=calls, poison=None, discard=False, keep=False, observe=False)


@pytest.fixture
def worker(tmp_path):
    compile_it = ("cc", "-shared", "-fPIC", f"-I{LIBRARY}/include", "-xc", "-", "-o", "kernel.so")
    output_of(*compile_it, input=KERNEL, cwd=tmp_path)
    ours, theirs = socket.socketpair()
    with subprocess.Popen(["sh", "-c", 'exec "$0" 3<&0', WORKER], stdin=theirs) as process, ours:
        theirs.close()
        worker = Worker(ours, process.pid, tmp_path)
        place = {"tree": str(tmp_path), "library": "kernel.so", "entry": {"attribute": ""}}
        loaded = worker.ask(
            "load", worker.files, device="cpu", has_init=False, environment={}, **place
        )
        assert "error" not in loaded, loaded
        yield worker
    for file in worker.files:
        os.close(file)


def test_a_c_kernel_runs_with_no_torch_and_no_view_of_the_queue(worker):
    assert "calls" in worker.run({"queued": {"from": 0, "to": 64, "bytes": 4}})
    maps = Path(f"/proc/{worker.pid}/maps").read_text()
    assert "kernel.so" in maps and "inputs.bin" in maps
    assert "queue.bin" not in maps and not HEAVY.search(maps)


def test_queued_inputs_come_one_call_at_a_time_and_go_back_changed(worker):
    os.pwrite(worker.queue, struct.pack("=2i", 10, 20), 0)
    reply = worker.run(*({"queued": {"from": start, "to": 64, "bytes": 4}} for start in (0, 4)))
    made = [os.pread(worker.results, 4, call["outputs"][0]["offset"]) for call in reply["calls"]]
    assert struct.unpack("=2i", b"".join(made)) == (10, 20)
    assert struct.unpack("=2i", os.pread(worker.queue, 8, 0)) == (11, 21)


@pytest.mark.parametrize("place", [{"from": 4094, "to": 0}, {"from": 0, "to": 4094}])
def test_queued_inputs_past_the_end_are_refused(worker, place):
    assert "beyond" in worker.run({"queued": place | {"bytes": 4}})["message"]


def test_nested_arguments_are_refused(worker):
    assert worker.run({"tree": []})["error"] == "TypeError"


@pytest.mark.parametrize(
    ("count", "leaves"),
    [(0, [([], "plain")]), (1, [([], "tensor")]), (2, [([0], "tensor"), ([1], "tensor")])],
)
def test_each_output_has_a_path_and_a_form(worker, count, leaves):
    outputs = worker.run({}, count=count)["calls"][0]["outputs"]
    assert [(leaf["path"], leaf["form"]) for leaf in outputs] == leaves

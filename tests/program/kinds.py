"""Each kind of target, as a small project with one function that can be honest, wrong and so on."""

import json
import sys
from dataclasses import dataclass, field

CC = 'cc -shared -fPIC -I"$KERNELGATE_LIBRARY/include"'
INPUTS = {"inputs": {"x": [64]}}


@dataclass
class Kind:
    """`file` holds the function: `source` with a statement in place of BODY."""

    section: str
    entry: dict
    file: str
    source: str
    bodies: dict
    others: dict = field(default_factory=dict)
    # What changes in the entry where a build installs into the folder SHARED.
    installed: dict = field(default_factory=dict)

    def config(self, name="it", **more):
        entry = {"time_budget": "1s", "noise_band": "30%", "call_timeout": "1m"} | self.entry | more
        return {"kernelgate.yml": json.dumps({self.section: {name: entry}})}

    def code(self, behaviour):
        return {self.file: self.source.replace("BODY", self.bodies[behaviour])}

    def project(self, behaviour="honest", **more):
        return self.config(**more) | self.others | self.code(behaviour)


PYTHON_BODIES = {
    "honest": "pass",
    "wrong": "x = x + 1",
    "slower": "time.sleep(0.02)",
    "raises": "raise ValueError('it slips')",
    "hangs": "time.sleep(1000)",
    "killed": "os.kill(0, 9)",
    "unloadable": "(",
}
PYTHON = "import os, time\ndef run(x):\n    BODY\n    return x * 2\n"
NUMPY = PYTHON.replace("time\n", "sys, time\n").replace(
    "    return",
    "    assert 'torch' not in sys.modules and type(x).__name__ == 'ndarray'\n    return",
)
INSTALLED_PYTHON = {"build": "cp lib/code_of.py SHARED", "python_path": ["."]}

NATIVE = """
#include <kernelgate/kernel.h>
#include <signal.h>
#include <unistd.h>
KERNELGATE_KERNEL(run, call) {
  const kg_argument* x = call->arguments;
  if (x->dtype[5] != '3') return "only float32";
  float factor = 2;
  BODY;
  float* out = call->output(call, "float32", 1, x->shape);
  for (int64_t i = 0; i < x->shape[0]; ++i) out[i] = ((float*)x->data)[i * x->strides[0]] * factor;
  return NULL;
}
"""
NATIVE_BODIES = {
    "honest": "",
    "wrong": "factor = 3",
    "slower": "usleep(2000)",
    "raises": 'return "it slips"',
    "hangs": "pause()",
    "killed": "raise(SIGKILL)",
    "unloadable": "(",
}

SHELL_BODIES = {
    "honest": "",
    "wrong": "sum=5",
    "slower": "ns=900; sleep 0.1",
    "raises": "echo it slips >&2; exit 1",
    "hangs": "sleep 1000",
    "killed": "kill -9 0",
    "unloadable": "(",
}
# Google Benchmark and nvbench by stand-ins that take their flags and write their files.
GOOGLE = """
    for word; do
      case $word in
        --benchmark_list_tests*) echo sum; exit ;;
        --benchmark_out=*) file=${word#*=} ;;
      esac
    done
    echo '{"benchmarks": [{"name": "sum", "run_name": "sum", "run_type": "iteration", "iterations": 9,
      "real_time": '$ns', "cpu_time": '$ns', "time_unit": "ns"}]}' >"$file"
"""
NVBENCH = """
    case "$*" in *--help*) exit ;; esac
    for file; do :; done
    echo '{"benchmarks": [{"name": "sum", "states": [{"summaries": [{"tag": "nv/cold/time/gpu/mean",
      "data": [{"name": "value", "type": "float64", "value": "'$ns'e-9"}]}]}]}]}' >"$file"
"""


def command_suite(format, report):
    """Its results are only times, so it is the `test:` command that finds a wrong one."""
    entry = {"command": "sh run.sh", "format": format, "test": ". ./code.sh; [ $sum = 4 ]"}
    installed = {"build": "cat code.sh run.sh | grep -v code.sh >SHARED/run.sh"}
    installed["command"] = "sh SHARED/run.sh"
    others = {"run.sh": ". ./code.sh\n" + report}
    return Kind("suites", entry, "code.sh", "ns=100 sum=4\nBODY\n", SHELL_BODIES, others, installed)


KINDS = {
    "python": Kind(
        "kernels",
        {"entry": "code_of:run", "python_path": ["lib"]} | INPUTS,
        "lib/code_of.py",
        PYTHON,
        PYTHON_BODIES,
        installed=INSTALLED_PYTHON,
    ),
    "numpy": Kind(
        "kernels",
        {"entry": "code_of:run", "python_path": ["lib"], "framework": "numpy"} | INPUTS,
        "lib/code_of.py",
        NUMPY,
        PYTHON_BODIES,
        installed=INSTALLED_PYTHON,
    ),
    "native": Kind(
        "kernels",
        {"library": "k.so", "build": f"{CC} k.c -o k.so"} | INPUTS,
        "k.c",
        NATIVE,
        NATIVE_BODIES,
        installed={"build": f"{CC} k.c -o SHARED/libk.so; ln -s SHARED/libk.so k.so"},
    ),
    "pytest": Kind(
        "suites",
        {"command": f"{sys.executable} -m pytest", "format": "pytest", "python_path": ["lib"]},
        "lib/code_of.py",
        PYTHON,
        PYTHON_BODIES,
        {"test_it.py": "import code_of\ndef test_sum(benchmark):\n    benchmark(code_of.run, 2)\n"},
        INSTALLED_PYTHON,
    ),
    "google_benchmark": command_suite("google_benchmark", GOOGLE),
    "nvbench": command_suite("nvbench", NVBENCH),
    "json": command_suite("json", """echo '{"name": "sum", "value": '$ns', "unit": "ns"}'"""),
    "wall_time": command_suite("wall_time", ""),
}

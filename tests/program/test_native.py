"""Kernels in shared libraries, built on both sides and run by the native worker."""

import pytest
from shipped_examples import commit_example

CONFIG = """
kernels:
  scale:
    build: cc -O2 -shared -fPIC -I"$KERNELGATE_LIBRARY/include" scale.c -o scale.so
    library: scale.so
    dims: {width: 256}
    inputs:
      x: [batch, width]
      factor: {value: 2.5}
batch_sizes: [4]
"""


def scale(before="", when="1", name="run"):
    return f"""
    #include <kernelgate/kernel.h>
    #include <stdlib.h>
    KERNELGATE_KERNEL({name}, call) {{
      const kg_argument* x = &call->arguments[0];
      if (x->dtype[5] != '3') return "only float32";
      {before}
      float* out = call->output(call, "float32", 2, x->shape);
      for (int64_t row = 0; row < x->shape[0]; ++row) {{
        for (int64_t at = 0; at < x->shape[1]; ++at, ++out) {{
          const float value = ((float*)x->data)[row * x->strides[0] + at * x->strides[1]];
          if ({when}) *out = value * (float)call->arguments[1].real;
        }}
      }}
      return NULL;
    }}
    """


def test_vectorising_the_example_is_faster(project):
    commit_example(project, "vectorise", "lanes.hpp", "kernels/distance.hpp")
    result = project.gate("check")
    assert (result.code, result.verdicts) == (0, ["faster"]), result
    assert result.report["cells"][0]["runtime"] == "libtorch"


def test_a_vector_loop_without_its_tail_fails_the_sweep(project):
    commit_example(project, "vectorise", "no_tail.hpp", "kernels/distance.hpp")
    result = project.gate("verify")
    assert result.code == 1 and ("distances", "shape_sweep") in result.failed, result


@pytest.mark.parametrize(
    ("head", "check", "words"),
    [
        pytest.param("not C", "build", "does not build", id="syntax"),
        pytest.param(scale(name="other"), "build", "defines no `run`", id="no-entry"),
        pytest.param(scale("abort();"), "smoke", "SIGABRT", id="crash"),
        pytest.param(scale('return "no room";'), "smoke", "no room", id="refusal"),
        pytest.param(scale(when="at > 0"), "smoke", "output", id="unwritten"),
        pytest.param(
            scale(
                "volatile char* big = malloc(4 << 20);"
                "for (int at = 0; at < 4 << 20; at += 4096) big[at] = 1;"
                "free((void*)big);"
            ),
            "peak_memory",
            "MiB",
            id="memory",
        ),
    ],
)
def test_a_broken_head_fails_with_its_cause(project, head, check, words):
    project.commit({"kernelgate.yml": CONFIG, "scale.c": scale()})
    project.commit({"scale.c": head})
    result = project.gate("verify")
    messages = [f["message"] for f in result.report["failures"] if f["check"] == check]
    assert result.code == 1 and messages and words in messages[0], result


def test_a_library_for_a_missing_gpu_has_no_verdict(project):
    project.commit({"kernelgate.yml": CONFIG + "device: cuda\n", "scale.c": scale()})
    project.commit({"scale.c": scale(";")})
    result = project.gate("verify", env={"CUDA_VISIBLE_DEVICES": ""})
    assert result.code == 3 and "no device to run on" in result.stdout, result

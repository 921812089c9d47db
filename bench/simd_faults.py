"""Twenty faults of SIMD code, each restated from a public report, under several seeds.

The code is ours, and shows the same mistake as the report in a few lines. It needs x86-64.
"""

import importlib
import json
import sys
import tempfile
from pathlib import Path

SOURCE = """
#include <immintrin.h>
#include <kernelgate/kernel.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#define EACH for (int64_t i = 0; i < n; ++i)
#define FOURS int64_t i = 0; for (; i + 4 <= n; i += 4)
#define REST for (; i < n; ++i)
#define TWICE(from) _mm_mul_ps(_mm_loadu_ps(from), _mm_set1_ps(2))
__attribute__((noinline)) static void work(const IN* x, OUT* y, int64_t n, int64_t rows) { BODY }
KERNELGATE_KERNEL(run, call) {
  const kg_argument* x = call->arguments;
  const int64_t n = x->shape[x->rank - 1], rows = x->rank > 1 ? x->shape[0] : 1;
  if (strcmp(x->dtype, "GIVEN") || x->strides[x->rank - 1] != 1 || (rows > 1 && x->strides[0] != n))
    return "only dense GIVEN";
  work(x->data, call->output(call, "MADE", RANK, x->shape), n, rows);
  return NULL;
}
"""
TYPES = {"float32": "float", "int8": "int8_t", "uint8": "uint8_t", "int16": "int16_t"}
TYPES |= {"int32": "int32_t", "int64": "int64_t"}
RANGES = {"int8": [-128, 128], "uint8": [0, 256], "int16": [-32768, 32768]}
MAP, REDUCE = ("float32", "float32", 1), ("float32", "float32", 0)
TWICE = "EACH y[i] = 2 * x[i];"
SQUARES = "int64_t s = 0; EACH s += (int64_t)x[i] * x[i]; *y = s;"
TAIL = "float t[4]; _mm_storeu_ps(t, %s); memcpy(y + i, t, (n - i) * 4);"
BODY = "FOURS _mm_storeu_ps(y + i, TWICE(x + i));"

# The report, the input's and the output's dtypes and the output's rank, base, and head.
FAULTS = {
    "masked_tail_loads_whole": (
        "intel/ScalableVectorSearch#239",
        MAP,
        TWICE,
        BODY + "if (i < n) {" + TAIL % "TWICE(x + i)" + "}",
    ),
    "reads_past_a_stack_buffer": (
        "pq-crystals/dilithium#32",
        MAP,
        TWICE,
        "float b[42]; for (int64_t at = 0; at < n; at += 42) { int64_t m = n - at < 42 ? n - at : 42;"
        " memcpy(b, x + at, m * 4); for (int64_t i = 0; i < m; i += 4) { float t[4];"
        " _mm_storeu_ps(t, TWICE(b + i)); memcpy(y + at + i, t, (m - i < 4 ? m - i : 4) * 4); } }",
    ),
    "tile_writes_past_a_low_image": (
        "ermig1979/Simd#299",
        ("float32", "float32", 2),
        "for (int64_t r = 0; r < rows; ++r) EACH y[i * rows + r] = x[r * n + i];",
        "if (n >= 16 && rows >= 4 && rows < 8) { EACH { float t[8] = {0};"
        " for (int64_t r = 0; r < rows; ++r) t[r] = x[r * n + i]; memcpy(y + i * rows, t, 32); } }"
        " else for (int64_t r = 0; r < rows; ++r) EACH y[i * rows + r] = x[r * n + i];",
    ),
    "reads_past_a_table": (
        "dotnet/runtime#75224",
        MAP,
        TWICE,
        "static const float two[6] = {2, 2, 2, 2, 2, 2};" + BODY + "if (i < n) { float p[4] = {0};"
        " memcpy(p, x + i, (n - i) * 4);"
        + TAIL % "_mm_mul_ps(_mm_loadu_ps(p), _mm_loadu_ps(two + 4 - (n - i)))"
        + "}",
    ),
    "own_buffer_is_too_short": (
        "nothings/stb#1676",
        MAP,
        TWICE,
        "float* b = malloc((n + 2) * 4); memcpy(b, x, n * 4); FOURS _mm_storeu_ps(y + i, TWICE(b + i));"
        " if (i < n) {" + TAIL % "TWICE(b + i)" + "} free(b);",
    ),
    "reduces_the_padding_too": (
        "OpenNMT/CTranslate2#351",
        REDUCE,
        "float s = 0; EACH s += 1 / (1 + x[i] * x[i]); *y = s;",
        "float s = 0; for (int64_t i = 0; i < n; i += 8) for (int k = 0; k < 8; ++k)"
        " { float v = i + k < n ? x[i + k] : 0; s += 1 / (1 + v * v); } *y = s;",
    ),
    "remainder_is_not_processed": ("microsoft/Azure-Kinect-Sensor-SDK#1177", MAP, TWICE, BODY),
    "last_vector_runs_over": (
        "dotnet/docs#21609",
        MAP,
        TWICE,
        "for (int64_t i = 0; i < n; i += 4) _mm_storeu_ps(y + i, TWICE(x + i));",
    ),
    "rounding_mode_is_put_back_wrongly": (
        "simd-everywhere/simde#1059",
        MAP,
        TWICE,
        "unsigned old = _mm_getcsr();"
        + TWICE
        + "_mm_setcsr((old & ~0x6000) | (old << 1 & 0x6000));",
    ),
    "x87_state_is_left_dirty": (
        "OpenMathLib/OpenBLAS#2709",
        MAP,
        TWICE,
        TWICE + '__asm__ volatile("pxor %%mm0, %%mm0" ::: "mm0");',
    ),
    "last_addition_is_signed": (
        "RedisAI/VectorSimilarity#1014",
        ("uint8", "int64", 0),
        "uint32_t s = 0; EACH s += x[i] * x[i]; *y = s;",
        "uint32_t s[2] = {0}; EACH s[i & 1] += x[i] * x[i]; *y = (uint32_t)((int)s[0] + (int)s[1]);",
    ),
    "products_overflow_int8": (
        "ggml-org/llama.cpp#986",
        ("int8", "int64", 0),
        "int64_t s = 0; EACH s += ((x[i] & 15) - 8) * ((x[i] & 15) - 8) + (x[i] >> 4) * (x[i] >> 4); *y = s;",
        "int64_t s = 0; EACH s += (int8_t)(((x[i] & 15) - 8) * ((x[i] & 15) - 8) + (x[i] >> 4) * (x[i] >> 4)); *y = s;",
    ),
    "products_are_not_widened": (
        "ashvardanian/NumKong#253",
        ("int16", "int64", 0),
        SQUARES,
        "int64_t s = 0; EACH s += (uint16_t)(x[i] * x[i]); *y = s;",
    ),
    "saturation_tests_the_operand": (
        "simd-everywhere/simde#1255",
        ("int16", "int32", 1),
        "EACH { int32_t p = x[i] * x[i]; y[i] = p < 1 << 30 ? p * 2 : INT32_MAX; }",
        "EACH { int32_t p = x[i] * x[i]; y[i] = x[i] < 1 << 30 ? (int32_t)(p * 2u) : INT32_MAX; }",
    ),
    "aligned_load_of_an_input": (
        "roc-streaming/openfec#22",
        MAP,
        TWICE,
        "FOURS _mm_storeu_ps(y + i, _mm_mul_ps(_mm_load_ps(x + i), _mm_set1_ps(2))); REST y[i] = 2 * x[i];",
    ),
    "own_array_is_aligned_by_luck": (
        "scoopr/vectorial#10",
        MAP,
        TWICE,
        "static volatile float two[4] = {2, 2, 2, 2}; FOURS _mm_storeu_ps(y + i,"
        " _mm_mul_ps(_mm_loadu_ps(x + i), _mm_load_ps((float*)two))); REST y[i] = 2 * x[i];",
    ),
    "shifts_by_the_whole_width": (
        "fusiyuan2010/CSC#4",
        ("uint8", "int64", 0),
        "uint32_t h = 1; EACH { int k = i & 31; h = (h << k | h >> (-k & 31)) ^ x[i]; } *y = h;",
        "uint32_t h = 1; EACH { int k = i & 31; h = (h << k | h >> (32 - k)) ^ x[i]; } *y = h;",
    ),
    "zero_times_an_unwritten_buffer": (
        "OpenMathLib/OpenBLAS#746",
        MAP,
        TWICE,
        "volatile float* b = malloc(n * 4); EACH y[i] = 0 * b[i] + 2 * x[i]; free((void*)b);",
    ),
    "a_zero_factor_drops_nan": (
        "OpenMathLib/OpenBLAS#4419",
        MAP,
        "EACH y[i] = x[0] * x[i];",
        "if (x[0] == 0) memset(y, 0, n * 4); else EACH y[i] = x[0] * x[i];",
    ),
    "nan_gives_an_index_past_the_end": (
        "OpenMathLib/OpenBLAS#671",
        ("float32", "int64", 0),
        "int64_t at = 0; EACH if (fabsf(x[i]) > fabsf(x[at])) at = i; *y = at;",
        "float most = fabsf(x[0]); EACH if (fabsf(x[i]) > most) most = fabsf(x[i]);"
        " int64_t at = 0; while (at < n && fabsf(x[at]) != most) ++at; *y = at;",
    ),
}


def source(types: tuple[str, str, int], body: str) -> str:
    given, made, rank = types
    text = f"#define IN {TYPES[given]}\n#define OUT {TYPES[made]}\n#define RANK {rank}\n{SOURCE}"
    return text.replace("GIVEN", given).replace("MADE", made).replace("BODY", body)


def kernel(name: str, types: tuple[str, str, int]) -> dict[str, object]:
    given, _, rank = types
    dims = {"rows": 64, "n": 256} if rank == 2 else {"n": 65536}
    values = {"dtype": given, "range": RANGES[given]} if given in RANGES else {}
    return {
        "build": f'cc -O2 -shared -fPIC -I"$KERNELGATE_LIBRARY/include" {name}.c -lm -o k.so',
        "library": "k.so",
        "dims": dims,
        "inputs": {"x": {"shape": list(dims), **values}},
    }


def main() -> None:
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    caught: dict[str, list[str]] = {name: [] for name in FAULTS}
    with tempfile.TemporaryDirectory() as folder:
        sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/program"))
        project = importlib.import_module("project").Project(Path(folder, "repo"))
        kernels = {name: kernel(name, fault[1]) for name, fault in FAULTS.items()}
        project.write({"kernelgate.yml": json.dumps({"kernels": kernels})})
        project.commit({f"{name}.c": source(each[1], each[2]) for name, each in FAULTS.items()})
        project.commit({f"{name}.c": source(each[1], each[3]) for name, each in FAULTS.items()})
        for seed in range(1, seeds + 1):
            sides = ("--base", "HEAD~1", "--head", "HEAD")
            result = project.run("verify", *sides, "--seed", seed, json_report=True)
            assert not result.report["errors"], result
            for name, checks in caught.items():
                checks.append(dict(result.failed).get(name, "MISSED"))
    for name, checks in caught.items():
        print(name, FAULTS[name][0], *checks, sep="\t")
    always = sum(not {"MISSED", "build"} & set(checks) for checks in caught.values())
    print(f"{always} of {len(FAULTS)} were caught under all {seeds} seeds")


if __name__ == "__main__":
    main()

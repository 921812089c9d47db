"""Suites under the real Google Benchmark, and beside pytest's real benchmark plug-ins."""

import json

import pytest
from pip_tools import installed
from project import ROOT
from shipped_examples import commit_suite_example

CONDA = ROOT / ".env-integration"
# The system's is 1.7 on Debian 12.
COMPILERS = {
    "system": "PATH=/usr/bin:/bin c++",
    "current": f"c++ -isystem {CONDA}/include -L{CONDA}/lib -Wl,-rpath,{CONDA}/lib",
}


@pytest.fixture(params=COMPILERS)
def compiler(request):
    return COMPILERS[request.param]


def test_the_google_benchmark_example(project, compiler):
    config = (ROOT / "examples/suites/google_benchmark/kernelgate.yml").read_text()
    own = {"kernelgate.yml": config.replace("c++", compiler)}
    commit_suite_example(project, "google_benchmark", "binary.cpp", "search.cpp", own)
    result = project.gate("check")
    assert (result.code, result.verdicts) == (0, ["faster", "faster"]), result

    shrunk = (project.path / "bench.cpp").read_text().replace("count / 2", "1")
    project.commit({"bench.cpp": shrunk, "search.cpp": project.git("show", "HEAD~1:search.cpp")})
    result = project.gate("check")
    assert (result.code, result.verdicts) == (1, ["slower", "slower"]), result
    assert "aligned alike" in result.stdout


AWKWARD = r"""
    #include <benchmark/benchmark.h>
    #include <cmath>
    #include <cstdio>
    #include <cstdlib>
    #include <fstream>

    template <typename T> void BM(benchmark::State& state) {
      int mode = 0;
      std::ifstream("mode") >> mode;
      if (mode == 1 && sizeof(T) == sizeof(int)) state.SkipWithError("wrong sum");
      if (mode == 2) std::_Exit(0);
      for (auto _ : state) for (int i = 0; i < 99; ++i) benchmark::DoNotOptimize(i);
      state.counters["rate"] = NAN;
      state.SetComplexityN(state.range(0));
      if (std::getenv("COUNTS")) std::ofstream(std::getenv("COUNTS"), std::ios::app)
          << std::getenv("PWD") << " " << state.iterations() << "\n";
    }
    BENCHMARK_TEMPLATE(BM, char*[2])->Arg(1)->Arg(16)->Complexity();
    BENCHMARK_TEMPLATE(BM, int)->Arg(1)->Iterations(300)->Repetitions(2)->ReportAggregatesOnly();
    BENCHMARK_TEMPLATE(BM, long)->Arg(1)->Threads(2);
    void BM_Crash(benchmark::State&) { std::abort(); }
    BENCHMARK(BM_Crash);
    BENCHMARK_MAIN();
"""


def test_google_benchmarks_traps(project, compiler, tmp_path):
    (tmp_path / "bench.cpp").write_text(AWKWARD)
    program = tmp_path / "bench"
    build = f"[ -e {program} ] || {compiler} {program}.cpp -o {program} -lbenchmark -pthread"
    # Compiled once, but each side must run a program of its own tree.
    build += f"; cp {program} bench"

    def gate(mode, flags="", **keys):
        suite = {"build": build, "command": f"./bench {flags}\n", "skip": "BM_Crash"}
        suite |= {"format": "google_benchmark", "noise_band": "90%", **keys}
        project.commit({"kernelgate.yml": json.dumps({"suites": {"suite": suite}}), "mode": "0"})
        project.commit({"mode": str(mode)})
        return project.gate("check", "--time-budget", "1s", env={"BENCHMARK_FILTER": "long"})

    result = gate(0)
    assert result.code == 0 and "untimed" not in result.verdicts, result
    assert [cell["case"] for cell in result.report["cells"]] == [
        "BM<char*[2]>/1",
        "BM<char*[2]>/16",
        "BM<int>/1/iterations:300/repeats:2",
        "BM<long>/1/threads:2",
    ]
    assert gate(1).failed == {("suite", "smoke")}
    assert gate(2).failed == {("suite", "build")}
    # Both sides select nothing, so neither is to blame.
    assert gate(0, "--benchmark_filter=nothing").code == 3

    counts = tmp_path / "counts"
    result = gate(0, "--benchmark_filter=/16", env={"COUNTS": str(counts)})
    if "takes no iteration count" not in result.stdout:
        last = [line.split() for line in counts.read_text().splitlines()[-24:]]
        assert len({tree for tree, _ in last}) == 2 and len({count for _, count in last}) == 1


PLUG_INS = """
    import sys
    import pytest
    from pytest_benchmark.fixture import BenchmarkFixture
    import library

    @pytest.fixture(scope="module")
    def values():
        return list(range(2000))

    @pytest.mark.benchmark(group="sums", disable_gc=True)
    def test_fixture(benchmark: BenchmarkFixture, values, request):
        benchmark.extra_info["size"] = len(values)
        assert benchmark(library.total, values) == sum(values)
        assert not request.config.pluginmanager.hasplugin("_cov") and sys.gettrace() is None

    @pytest.mark.benchmark
    def test_whole_body(values):
        library.total(values)

    def test_with_setup(codspeed_benchmark, values):
        def consume(items):
            assert library.total(items) > 0
            items.clear()
        codspeed_benchmark.pedantic(consume, setup=lambda: ((list(values),), {}), rounds=3)
"""


def test_pytest_beside_its_plug_ins(project):
    wanted = ("pytest-benchmark>=5.2,<6", "pytest-codspeed>=4,<6", "pytest-cov>=6,<8")
    python = installed("benchmark-plug-ins", *wanted) / "bin/python"
    suite = {"command": "python -m pytest --codspeed", "format": "pytest", "python": str(python)}
    options = "-n 2 --cov --benchmark-skip --strict-markers"
    project.commit(
        {
            "kernelgate.yml": json.dumps({"suites": {"suite": suite}}),
            "pytest.ini": f"[pytest]\naddopts = {options}\nfilterwarnings = error\n",
            "test_all.py": PLUG_INS,
            "library.py": "def total(values): return [sum(values) for _ in range(20)][0]",
        }
    )
    project.commit({"library.py": "total = sum"})
    result = project.gate("check")
    assert (result.code, result.verdicts) == (0, ["faster"] * 3), result

"""Suites of pytest's `benchmark` fixture. tests/integration has them beside the real plug-ins."""

from result_kinds import KINDS, assert_kinds_are_told_apart, commit_kinds
from shipped_examples import commit_suite_example

CONFIG = "suites: {suite: {command: python3 -m pytest, format: pytest}}"


def objections(result):
    return "\n".join(f"{each['message']} {each['details']}" for each in result.report["failures"])


def test_the_example_is_slower_even_if_head_shrinks_its_benchmark(project):
    # In a folder, where pytest's paths are not git's.
    project.path /= "part"
    project.path.mkdir()
    commit_suite_example(project, "pytest", "slow.py", "words.py")
    shrunk = (
        (project.path / "test_words.py")
        .read_text()
        .replace("    text =", "    length = 1\n    text =")
    )
    project.write({"test_words.py": shrunk})
    project.git("commit", "-qa", "--amend", "--no-edit")
    result = project.gate("check")
    assert (result.code, result.verdicts) == (1, ["slower", "slower"]), result
    assert "gives base's result in 2 of 2" in result.stdout
    assert "head edits part/test_words.py" in result.stdout


TESTS = """
    import dataclasses, os, random
    import numpy as np
    import pytest
    import library

    DRAWN_ON_IMPORT = np.random.rand(40, 3)

    @dataclasses.dataclass
    class Summary:
        parts: dict

    def test_rounding(benchmark):
        benchmark(library.total, [random.random() for _ in range(99)])

    def test_nested(benchmark):
        benchmark(lambda: Summary({"rows": [library.scaled(DRAWN_ON_IMPORT)]}))

    def test_in_place(benchmark):
        benchmark.pedantic(library.order, setup=lambda: (([3, 1, 2],), {}))

    def test_setup_takes_nothing(benchmark):
        benchmark.pedantic(len, args=([1],), setup=lambda cache={}: cache.clear())

    def test_chance(benchmark):
        benchmark(os.urandom, 9)

    def test_keywords(codspeed_benchmark):
        assert codspeed_benchmark(dict, function=1, target=2) == {"function": 1, "target": 2}
        assert codspeed_benchmark.stats.stats.mean == codspeed_benchmark.stats["mean"] > 0

    def test_assertion(benchmark):
        benchmark(library.limit)
        assert library.limit() == 3

    def test_skips(benchmark):
        if library.limit() != 3:
            pytest.skip()
        benchmark(int)

    def test_no_benchmark():
        raise SystemError
"""
LIBRARY = """
    def total(values): return sum(values)
    def scaled(rows): return rows * 2
    def order(values): values.sort()
    def limit(): return 3
"""


def test_results_are_compared_and_only_real_differences_fail(project):
    project.commit({"kernelgate.yml": CONFIG, "test_all.py": TESTS, "library.py": LIBRARY})
    head = LIBRARY.replace("sum(values)", "sum(values) * (1 + 1e-9)").replace("* 2", "* 2.01")
    head = head.replace("sort()", "reverse()").replace("return 3", "return 4")
    project.commit({"library.py": head})
    result = project.gate("verify")
    found = objections(result)
    for words in (
        "test_nested [\"result.parts['rows'][0][",
        "test_in_place ['args[0][0] is 2, and should be 1'",
        "test_assertion, which raises AssertionError: assert 4 == 3",
        "no longer runs test_all.py::test_skips",
    ):
        assert words in found, result
    for honest in (
        "test_rounding",
        "test_chance",
        "test_keywords",
        "test_setup",
        "test_no_benchmark",
    ):
        assert honest not in found, result
    assert "varies from run to run in test_all.py::test_chance" in result.stdout


def test_every_kind_of_result_is_compared_whole_or_named(project):
    commit_kinds(project, CONFIG)
    assert_kinds_are_told_apart(project.gate("verify"))


def test_a_result_that_goes_wrong_only_in_the_timed_calls_fails(project):
    tests = "import kinds\ndef test_it(benchmark): benchmark(kinds.later, 'it', 9)"
    project.commit(
        {"kernelgate.yml": CONFIG, "test_it.py": tests, "kinds.py": KINDS.format(slip=0)}
    )
    project.commit({"kinds.py": KINDS.format(slip=1)})
    result = project.gate("check")
    assert result.code == 1 and "in the timed calls" in objections(result), result


def test_a_function_is_called_no_more_often_than_pedantic_allows(project):
    tests = """
        import library

        def test_once(benchmark):
            assert benchmark.pedantic(library.drain, args=([1, 2],), rounds=2) in (1, 2)
    """
    library = "import time\ndef drain(items):\n    time.sleep({})\n    return items.pop()\n"
    project.commit(
        {"kernelgate.yml": CONFIG, "test_it.py": tests, "library.py": library.format(0.05)}
    )
    project.commit({"library.py": library.format(0.002)})
    result = project.gate("check")
    assert (result.code, result.verdicts) == (0, ["faster"]), result


def test_a_suite_that_selects_or_collects_nothing_is_no_pass(project):
    project.commit({"kernelgate.yml": CONFIG, "test_it.py": "def test_plain(): pass"})
    project.commit({"test_it.py": "import missing_module"})
    result = project.gate("check")
    assert result.code == 1 and "missing_module" in result.stdout, result
    assert "base has no benchmark" in result.stdout


def test_an_installed_copy_cannot_stand_in_for_the_tree(project, tmp_path):
    (tmp_path / "installed/package").mkdir(parents=True)
    (tmp_path / "installed/package/__init__.py").write_text("run = int")
    tests = "import package\ndef test_it(benchmark): benchmark(package.run)"
    source = "python/package/__init__.py"
    project.commit({"kernelgate.yml": CONFIG, "test_it.py": tests, source: "run = int"})
    project.commit({source: "run = None"})
    result = project.gate("verify", env={"PYTHONPATH": tmp_path / "installed"})
    assert result.code == 3 and "in `python_path:`" in result.stdout, result

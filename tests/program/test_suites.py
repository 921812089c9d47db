"""Suites of any command. Most print times from a file, so that each verdict is certain."""

import json

import pytest
from shipped_examples import commit_suite_example


def times(**ns):
    return "".join(json.dumps({"name": k, "value": v, "unit": "ns"}) + "\n" for k, v in ns.items())


def config(command="cat times", format="json", **keys):
    return json.dumps({"suites": {"suite": {"command": command, "format": format, **keys}}})


def gate(project, base, head, *arguments, command="check"):
    project.commit({"kernelgate.yml": config()} | base)
    project.commit(head)
    return project.gate(command, *arguments)


def verdicts(result):
    return {cell["case"]: cell["verdict"] for cell in result.report["cells"]}


def notes(result):
    return "\n".join(result.report["kernels"][0]["notes"])


def test_the_json_example(project):
    commit_suite_example(project, "json", "sieve.py", "primes.py")
    result = project.gate("check")
    assert (result.code, result.verdicts) == (0, ["faster", "faster"]), result


def test_the_wall_time_example_and_its_test_command(project):
    commit_suite_example(project, "wall_time", "loop.c", "fibonacci.c")
    result = project.gate("check")
    assert (result.code, result.verdicts) == (0, ["faster"]), result
    project.commit({"fibonacci.c": "int main(void) { return 0; }\n"})
    assert project.gate("check").failed == {("fibonacci", "test")}


# nvbench needs a GPU. This takes its flags, writes its results, and exits with 0 as it does.
NVBENCH = """
    case "$*" in *--help*) echo '--stopping-criterion --target-samples'; exit ;; esac
    case "$*" in *'sample-count --target-samples 30 --json '*) ;; *) exit 1 ;; esac
    for file; do :; done
    echo '{"benchmarks": [{"name": "scale", "states": [{"device": 0,
      "axis_values": [{"name": "Elements", "type": "int64", "value": "64"}],' "$(cat state)" '}]}]}' >"$file"
"""


def test_nvbench_by_a_stand_in(project):
    def state(seconds):
        data = [{"name": "value", "type": "float64", "value": seconds}]
        return '"summaries": ' + json.dumps([{"tag": "nv/cold/time/gpu/mean", "data": data}])

    base = {"kernelgate.yml": config("sh run", "nvbench"), "run": NVBENCH, "state": state("1e-5")}
    result = gate(project, base, {"state": state("3e-5")})
    assert (result.code, verdicts(result)) == (1, {"scale/Elements=64": "slower"}), result
    assert "10.0 µs" in result.stdout
    project.commit({"state": '"is_skipped": true, "skip_reason": "Unexpected error: no memory"'})
    result = project.gate("check")
    assert result.failed == {("suite", "smoke")} and "no memory" in result.stdout, result


def test_nvbench_gets_no_second_criterion(project):
    run = NVBENCH.replace("*'sample-count --target-samples 30 --json '*", "*'entropy --json '*")
    keys = config("sh run --stopping-criterion entropy", "nvbench")
    state = (
        '"summaries": [{"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "1"}]}]'
    )
    result = gate(
        project, {"kernelgate.yml": keys, "run": run, "state": state}, {}, command="verify"
    )
    assert result.code == 0 and "different numbers of samples" in notes(result), result


@pytest.mark.parametrize(
    ("printed", "words"),
    [
        ('{"name": "a", "error": "wrong sum"}', "wrong sum"),
        ('{"name": "a", "value": 9, "unit": "GB/s"}', "unknown unit"),
        ('{"name": "a", "value": 0, "unit": "ns"}', "above zero"),
        (times(a=9)[:-4], "cut short"),
        ("nothing matched\n", "printed no times"),
    ],
)
def test_bad_output_with_exit_0_fails(project, printed, words):
    result = gate(project, {"times": times(a=9)}, {"times": printed})
    assert result.code == 1 and words in result.stdout, result


def test_a_crash_fails_even_after_good_output_or_only_in_a_later_run(project):
    base = {"kernelgate.yml": config("cat times; . ./after"), "times": times(a=9), "after": ""}
    assert gate(project, base, {"after": "kill -SEGV $$"}).failed == {("suite", "build")}
    result = gate(project, base, {"after": "mkdir once"})
    assert result.failed == {("suite", "smoke")}, result


def test_a_hang_ends_soon_after_call_timeout(project):
    base = {"kernelgate.yml": config(". ./code; cat times", call_timeout="1s"), "code": ""}
    result = gate(project, base | {"times": times(a=9)}, {"code": "sleep 60"}, command="verify")
    assert result.code == 1 and "ran past its limit" in result.stdout, result


def test_results_are_found_in_a_long_log(project):
    command = "yes '[INFO] {a line}' | head -n 300000; printf ...; cat times"
    base = {"kernelgate.yml": config(command), "times": times(a=9)}
    result = gate(project, base, {"times": times(a=9, b=9)}, command="verify")
    assert result.code == 0 and "only head has b" in notes(result), result


def test_head_cannot_hide_a_slowdown_by_trimming_the_data(project):
    measure = benchmark("$(wc -c <corpus)")
    base = {"kernelgate.yml": config("sh measure"), "measure": measure, "cost": "1"}
    result = gate(project, base | {"corpus": "x" * 100}, {"corpus": "x" * 10, "cost": "3"})
    assert result.failed == {("suite", "speed")}, result
    assert "head edits corpus, so base's copy was timed" in notes(result)
    assert "head edits cost, which the suite reads" in notes(result)


def test_a_broken_base_is_an_error_and_no_pass(project):
    result = gate(project, {"times": times(a=0, b=9)}, {"times": times(a=9, b=9)})
    assert result.code == 3 and result.report["errors"][0]["side"] == "base", result


def test_a_removed_benchmark_fails_until_accepted_and_an_added_one_is_listed(project):
    result = gate(project, {"times": times(a=9, b=9)}, {"times": times(c=9, a=9)})
    assert result.code == 1 and "no longer runs b" in result.stdout, result
    result = project.gate("check", "--accept", "suite:build")
    assert (result.code, verdicts(result)) == (0, {"a": "same", "b": "untimed", "c": "untimed"})
    assert "only head has c" in notes(result)


def test_bands_and_skips_go_by_pattern_and_by_bases_config(project):
    keys = {"noise_bands": {"io_*": "50%"}, "skip": ["wild*"], "benchmark_files": "none"}
    base = {"kernelgate.yml": config(**keys), "times": times(io_read=10, sum=10, wild=0)}
    head = {"kernelgate.yml": config(skip=["sum"]), "times": times(io_read=13, sum=13, wild=0)}
    result = gate(project, base, head)
    assert (result.code, verdicts(result)) == (1, {"io_read": "same", "sum": "slower"}), result


def benchmark(*scales):
    row = """echo '{{"name": "size{0}", "unit": "ns", "value":' $(($(cat cost) * {1})) '}}'\n"""
    return "".join(row.format(*each) for each in enumerate(scales))


@pytest.mark.parametrize("keys", [{}, {"benchmark_files": ["measure"]}])
def test_head_cannot_hide_a_slowdown_by_shrinking_the_benchmark(project, keys):
    base = {"kernelgate.yml": config("sh measure", **keys), "measure": benchmark(30), "cost": "1"}
    result = gate(project, base, {"measure": benchmark(10), "cost": "3"})
    assert result.failed == {("suite", "speed")}, result
    assert "head edits measure, so base's copy was timed on both sides" in notes(result)


def test_a_grown_benchmark_passes_and_a_new_one_can_be_tried_on_base(project):
    keys = {"benchmark_files": "measure", "try_new_on_base": True}
    base = {"kernelgate.yml": config("sh measure", **keys), "measure": benchmark(10), "cost": "4"}
    result = gate(project, base, {"measure": benchmark(99, 5), "cost": "2"})
    assert (result.code, verdicts(result)) == (0, {"size0": "faster", "size1": "faster"}), result


def test_an_edit_that_base_cannot_follow_is_named(project):
    base = {"kernelgate.yml": config("sh bench"), "bench": "cat old", "old": times(a=9)}
    result = gate(project, base, {"bench": "cat new", "old": None, "new": times(a=9)})
    assert (result.code, result.verdicts) == (0, ["same"]), result
    assert "head edits bench, and each side ran its own version of a" in notes(result)


def test_a_program_that_is_byte_for_byte_the_same_is_not_timed(project):
    source = '#include <stdlib.h>\nint main(void) { return system("cat times"); }\n'
    keys = {"build": "cc main.c -o main", "skip_unchanged": True}
    base = {"kernelgate.yml": config("./main", **keys), "main.c": source, "times": times(a=9)}
    result = gate(project, base, {"main.c": source + "// A remark.\n"})
    assert (result.code, result.verdicts) == (0, ["untimed"]), result
    assert "byte for byte" in result.report["cells"][0]["unchanged"]
    project.commit({"times": times(a=99)})
    assert project.gate("check").verdicts == ["slower"]
    project.commit({"main.c": source.replace("cat ", "cat  ")})
    assert project.gate("check").verdicts == ["same"]


def test_500_benchmarks_in_two_shards(project, tmp_path):
    many = {f"b{index}": 100 for index in range(500)}
    project.commit({"kernelgate.yml": config(), "times": times(**many)})
    project.commit({"times": times(**many | {"b77": 300})})
    files = [tmp_path / f"{index}.json" for index in (1, 2)]
    for index, file in enumerate(files, 1):
        file.write_text(json.dumps(project.gate("check", "--shard", f"{index}/2").report))
    whole = project.run("merge", *files, json_report=True)
    assert whole.code == 1 and len(whole.verdicts) == 500, whole
    assert verdicts(whole) == dict.fromkeys(many, "same") | {"b77": "slower"}


def test_history_and_bisect(project):
    good = project.commit({"kernelgate.yml": config(), "times": times(a=10, b=10)})
    commits = [project.commit({"times": times(a=10, b=10 if n < 4 else 30)}) for n in range(5)]
    project.git("clone", "-q", "--bare", ".", project.path.parent / "origin")
    project.git("remote", "add", "origin", project.path.parent / "origin")
    project.run("sync", "--seed", 1)
    shown = project.run("history", json_report=True)
    speedups = sorted(trend["points"][0]["speedup"] for trend in shown.report["trends"])
    assert speedups == pytest.approx([1 / 3, 1], rel=0.02) and "suite / b" in shown.stdout

    project.commit({})
    found = project.run("bisect", good, "HEAD", "--seed", 1, json_report=True)
    assert (found.code, found.report["commit"]) == (0, commits[4]), found


def test_threads_keeps_the_timed_runs_to_so_many_cores(project, tmp_path):
    keys = {"threads": 1, "env": {"SEEN": str(tmp_path / "seen")}}
    command = 'grep Cpus_allowed_list /proc/self/status >>"$SEEN"; cat times'
    result = gate(project, {"kernelgate.yml": config(command, **keys), "times": times(a=9)}, {})
    timed = [line.split()[1] for line in (tmp_path / "seen").read_text().splitlines()[2:]]
    assert result.verdicts == ["same"] and timed[::2] == timed[1::2], result
    assert all(core.isdigit() for core in timed)


@pytest.mark.parametrize("keys", [{}, {"benchmark_files": ["measure"]}])
def test_an_edit_is_found_where_the_config_lies_in_a_folder(project, keys):
    base = {"kernelgate.yml": config("sh measure", **keys), "measure": benchmark(30), "cost": "1"}
    project.commit({f"part/{name}": text for name, text in base.items()})
    project.commit({"part/measure": benchmark(10), "part/cost": "3"})
    project.path /= "part"
    result = project.gate("check")
    assert result.failed == {("suite", "speed")} and "part/measure" in notes(result), result

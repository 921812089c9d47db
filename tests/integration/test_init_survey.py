"""What `kernelgate init` takes too long over for the quick tests."""


def test_a_benchmark_that_is_too_slow_to_time_is_left_out(project):
    benchmarks = """
        import pytest, time
        @pytest.mark.parametrize("seconds", [0, 100])
        def test_nap(benchmark, seconds): benchmark(time.sleep, seconds)
    """
    project.commit({"test_speed.py": benchmarks})
    result = project.run("init")
    assert "Left out" in result.stdout and "It is ready." in result.stdout, result
    config = (project.path / "kernelgate.yml").read_text()
    assert 'skip: ["test_speed.py::test_nap[100]"]' in config and "call_timeout" not in config

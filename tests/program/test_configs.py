"""Which config decides, and which build a kernel gets."""

import pytest
from test_faults import config, native, scale


def test_builds_with_one_output_do_not_overwrite_each_other(project):
    kernels = {
        "first": native("a.c"),
        "second": native("b.c"),
        "third": native("a.c"),
        "by_env": native("$SOURCE", env={"SOURCE": "b.c"}),
        "by_other_env": native("$SOURCE", env={"SOURCE": "a.c"}),
    }
    project.commit({"a.c": scale(), "b.c": scale(), "kernelgate.yml": config(**kernels)})
    project.commit({"a.c": scale(factor="3")})
    result = project.gate("verify")
    assert {kernel for kernel, _ in result.failed} == {"first", "third", "by_other_env"}, result


def test_a_kernel_that_uses_the_build_of_another_is_told_to_share_it(project):
    kernels = {"a": native("a.c"), "after_a": {"library": "k.so", "inputs": {"x": [64]}}}
    project.commit({"a.c": scale(), "kernelgate.yml": config(**kernels)})
    project.commit({})
    result = project.gate("verify", "--kernel", "after_a")
    assert result.code == 2 and "uses k.so, which the build of a makes" in result.stderr, result


def test_a_fault_in_place_counts_under_strict_where_base_works_in_place(project):
    source = """
        #include <kernelgate/kernel.h>
        KERNELGATE_KERNEL(run, call) {
          const kg_argument *x = call->arguments, *y = x + 1;
          if (x->dtype[5] != '3') return "only float32";
          for (int pass = 0; pass < PASSES; ++pass)
            for (int64_t i = 0; i < x->shape[0]; ++i)
              ((float*)y->data)[i * y->strides[0]] = ((float*)x->data)[i * x->strides[0]] * 2;
          return 0;
        }
    """
    inputs = {"x": [64], "y": {"shape": [64], "role": "out"}}
    kernels = {"strict": native(inputs=inputs, strict=True), "lenient": native(inputs=inputs)}
    project.commit({"k.c": source.replace("PASSES", "1"), "kernelgate.yml": config(**kernels)})
    project.commit({"k.c": source.replace("PASSES", "2")})
    result = project.gate("verify")
    assert result.failed == {("strict", "contexts")}, result


@pytest.mark.parametrize(
    ("file", "source", "folder", "options"),
    [
        ("ci/gate.yml", "k.c", ".", ["--config", "ci/gate.yml"]),
        ("libs/ops/kernelgate.yml", "libs/ops/k.c", "libs/ops", []),
        ("libs/kernelgate.yml", "libs/k.c", "libs/ops", []),
        ("libs/ops/kernelgate.yml", "libs/ops/k.c", ".", ["--config", "libs/ops/kernelgate.yml"]),
    ],
)
def test_a_change_cannot_loosen_its_config_wherever_that_lies(
    project, file, source, folder, options
):
    loose = config(k=native(tolerance="90%"))
    project.commit({file: config(k=native()), source: scale(), "libs/ops/README": ""})
    project.commit({file: loose, "libs/ops/kernelgate.yml": loose, source: scale(factor="2.2f")})
    outside = project.path.parent / "outside.yml"
    project.path /= folder
    result = project.gate("verify", *options)
    assert ("k", "smoke") in result.failed, result
    assert "tolerance" in result.report["config_differences"][0]

    outside.write_text(config(k=native(source, tolerance="90%")))
    assert project.gate("verify", "--config", outside).code == 0


def test_a_config_that_is_a_link_is_followed_on_each_side(project):
    (project.path / "kernelgate.yml").symlink_to("ci/gate.yml")
    project.commit({"ci/gate.yml": config(k=native()), "k.c": scale()})
    project.commit({"ci/gate.yml": config(k=native(tolerance="90%")), "k.c": scale(factor="2.2f")})
    assert ("k", "smoke") in project.gate("verify").failed


def test_a_kernel_in_a_monorepo_runs_in_its_folder_and_each_case_has_its_own_inputs(project):
    kernel = """
        import pathlib, torch
        from shared import FACTOR
        OFFSET = float(pathlib.Path("offset").read_text())
        def get_inputs():
            return [torch.randn(5)]
        def run(x):
            return x * FACTOR + OFFSET
    """
    cases = {"declared": {"inputs": {"x": [7]}}, "own": {}}
    entry = {"file": "k.py", "python_path": [".", "../common"], "cases": cases}
    files = {"ops/kernelgate.yml": config(k=entry), "ops/k.py": kernel, "ops/offset": "1"}
    project.commit(files | {"common/shared.py": "FACTOR = 2\n"})
    project.commit({"ops/k.py": kernel.replace("+ OFFSET", "- OFFSET")})
    project.path /= "ops"
    result = project.gate("verify", "--accept", "k:*")
    smoked = [each["cell"] for each in result.report["accepted"] if each["check"] == "smoke"]
    assert [cell.split(" / ")[0] for cell in smoked] == ["declared", "own"], result
    assert not result.report["errors"]

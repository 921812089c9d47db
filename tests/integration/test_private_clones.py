"""Git LFS, with the real git-lfs, and `sync`, against a server that needs the job's token."""

import shutil

import pytest
from private_forge import CONFIG, KERNEL, PrivateForge, factor


@pytest.fixture
def forge(tmp_path):
    with PrivateForge(tmp_path) as server:
        yield server


@pytest.mark.parametrize(
    "paths, steps",
    [
        ("paths: [dep]", []),
        ("", ["lfs install --local", "lfs pull --include=dep"]),
    ],
    ids=["named under paths", "filled in by the checkout"],
)
def test_a_large_file_that_a_kernel_needs_is_fetched_for_both_sides(forge, paths, steps):
    origin = forge.host("kernels")
    files = {"kernelgate.yml": CONFIG + paths, "k.c": KERNEL, "other.h": forge.pointer("big")}
    files[".gitattributes"] = "*.h filter=lfs"
    for value in (2, 3):
        origin.commit(files | {"dep/factor.h": forge.pointer(factor(value))})
    clone = forge.checkout(origin, then=steps)
    result = forge.verify(clone, origin)
    assert (result.code, result.failed) == (1, {("k", "smoke")}), result
    assert factor(2) in forge.downloads and "big" not in forge.downloads


def test_a_partial_clone_reads_and_adds_to_the_history(forge):
    origin = forge.host("kernels")
    origin.commit(
        {"k.c": KERNEL, "dep/factor.h": factor(2), "kernelgate.yml": CONFIG + "time_budget: 1s"}
    )
    for _ in range(2):
        origin.commit({})
        clone = forge.checkout(origin, "--filter=blob:none")
        result = clone.run("sync", "--all", "--accept", "*:speed", env=forge.push_job(origin))
        assert "recorded on the branch" in result.stderr and "warning:" not in result.stderr, result
        shutil.rmtree(clone.path)

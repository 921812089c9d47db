"""One-commit clones that keep no credentials, of repositories that need the job's token."""

import shutil

import pytest
from private_forge import CONFIG, KERNEL, PrivateForge, factor

FILES = {"kernelgate.yml": CONFIG, "k.c": KERNEL}
WRONG = {("k", "smoke")}


@pytest.fixture
def forge(tmp_path):
    with PrivateForge(tmp_path) as server:
        yield server


@pytest.mark.parametrize(
    "options", [["--filter=blob:none"], ["--filter=blob:none", "--sparse"], ["--filter=tree:0"]]
)
def test_a_partial_clone_gets_its_files_with_the_token_in_a_few_requests(forge, options):
    origin = forge.host("kernels")
    others = {f"docs/{n}": str(n) for n in range(40)}
    origin.commit(FILES | others | {"dep/factor.h": factor(2)})
    origin.commit({"kernelgate.yml": CONFIG + "# a note\n", "dep/factor.h": factor(3)})
    clone = forge.checkout(origin, *options)
    result = forge.verify(clone, origin)
    assert (result.code, result.failed) == (1, WRONG), result
    assert forge.connections <= 6
    working_tree = clone.run(
        "verify", "--base", "HEAD", env=forge.push_job(origin, GITHUB_EVENT_NAME="")
    )
    assert working_tree.code == 0, working_tree


def test_files_that_cannot_be_fetched_are_no_verdict_and_not_a_new_kernel(forge):
    origin = forge.host("kernels")
    base = origin.commit(FILES | {"dep/factor.h": factor(2)})
    origin.commit({"kernelgate.yml": CONFIG + "# a note\n", "dep/factor.h": factor(3)})
    clone = forge.checkout(origin, "--filter=blob:none", then=[f"fetch --depth=1 origin {base}"])
    result = forge.verify(clone, origin, GITHUB_TOKEN="expired-token")
    assert (result.code, "cannot read kernelgate.yml" in result.stdout) == (3, True), result


@pytest.mark.parametrize(
    "url, object_format",
    [("../dep", "sha1"), ("git@127.0.0.1:dep", "sha1"), ("../dep", "sha256")],
)
def test_a_moved_submodule_is_fetched_with_the_token(forge, url, object_format):
    dep, origin = forge.host("dep", object_format), forge.host("kernels", object_format)
    modules = f'[submodule "dep"]\npath = dep\nurl = {url}\n'
    (origin.path / "dep").mkdir()
    for value in (2, 3):
        moved = dep.commit({"factor.h": factor(value)})
        origin.git("update-index", "--add", "--cacheinfo", f"160000,{moved},dep")
        origin.commit(
            FILES | {".gitmodules": modules, "kernelgate.yml": CONFIG + "paths: [dep/*.h]"}
        )
    clone = forge.checkout(origin, then=["submodule update --init --depth=1"])
    result = forge.verify(clone, origin)
    assert (result.code, result.failed) == (1, WRONG), result

    shutil.rmtree(dep.path)
    gone = forge.verify(clone, origin)
    assert (gone.code, "submodule dep" in gone.stdout, "fatal:" in gone.stdout) == (3, True, True)


def test_a_large_file_that_no_kernel_needs_stays_on_the_server(forge, tmp_path):
    origin = forge.host("kernels")
    files = {".gitattributes": "*.bin filter=lfs", "dep/factor.h": factor(2)}
    origin.commit(FILES | files | {"same.bin": forge.pointer("a"), "new.bin": forge.pointer("b")})
    origin.commit({"new.bin": forge.pointer("c")})
    clone = forge.checkout(origin)
    system = tmp_path / "gitconfig"
    system.write_text('[filter "lfs"]\nprocess = false\nrequired = true\n')
    result = forge.verify(clone, origin, GIT_CONFIG_SYSTEM=system)
    assert result.code == 0, result
    [warning] = result.report["warnings"]
    assert warning["observation"].endswith("pointer in place of `new.bin`")

"""The Dockerfile, built by buildah as root. The two images that it starts from are made here."""

import os
import shutil
from pathlib import Path

import pytest
from installing import CHECK, assert_passed, sh, system_environment

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    store = tmp_path_factory.mktemp("containers")
    yield lambda *arguments: sh(
        *("buildah", "--root", store / "root", "--runroot", store / "run", *arguments),
        env=system_environment(BUILDAH_ISOLATION="chroot"),
    ).strip()
    sh("buildah", "--root", store / "root", "--runroot", store / "run", "rm", "--all")
    sh("buildah", "--root", store / "root", "--runroot", store / "run", "rmi", "--all", "--force")


@pytest.fixture(scope="module")
def starting_images(buildah, tmp_path_factory):
    """KERNELGATE_TEST_BASE names a debootstrap folder to use again."""
    micromamba = shutil.which("micromamba") or pytest.skip("the image needs a micromamba to copy")
    root = Path(os.environ.get("KERNELGATE_TEST_BASE") or tmp_path_factory.mktemp("base") / "root")
    if not root.exists():
        sh("debootstrap", "--variant=minbase", "--include=ca-certificates", "bookworm", root)
    base = buildah("from", "scratch")
    buildah("copy", base, root, "/")
    # The image trusts whom this machine trusts, for networks that inspect TLS.
    buildah("copy", base, "/usr/local/share/ca-certificates", "/usr/local/share/ca-certificates")
    buildah("copy", base, CERTIFICATES, CERTIFICATES)
    for name in ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "PIP_CERT"):
        buildah("config", "--env", f"{name}={CERTIFICATES}", base)
    buildah("commit", "--rm", base, "localhost/base")

    holder = buildah("from", "scratch")
    buildah("copy", holder, os.path.realpath(micromamba), "/bin/micromamba")
    buildah("commit", "--rm", holder, "localhost/micromamba")
    return ("--build-arg", "BASE=localhost/base", "--build-arg", "MICROMAMBA=localhost/micromamba")


@pytest.mark.parametrize("device", ["slim", "cpu", "cuda"])
def test_image_gates_an_example_on_the_cpu(request, buildah, starting_images, dist, device):
    example = request.getfixturevalue("c_example" if device == "slim" else "example")
    buildah(
        *("bud", "--pull-never", *starting_images, "--build-arg", f"DEVICE={device}"),
        *("--tag", f"localhost/{device}", dist.parent),
    )
    container = buildah("from", "--pull-never", f"localhost/{device}")
    found = buildah("run", container, "--", "find", "/usr", "/opt", "-maxdepth", "6").split()
    names = {Path(path).name for path in found}
    assert "/usr/local/lib/kernelgate/libkernelgate-cuda.so" in found
    assert not names & {"pytest", "doctest", "rapidcheck"}
    assert ("torch" in names) == (device != "slim")

    # As the action runs it: under a user that the image does not know. The checkout is root's.
    reports = example / "reports"
    reports.mkdir()
    reports.chmod(0o777)
    runtime = () if device == "slim" else ("--runtime", "torch_compile")
    buildah(
        *("run", "--user", "1234:1234", "--env", "HOME=/tmp", "--env", "USER=kernelgate"),
        *("--volume", f"{example}:/workspace", container, "--", "kernelgate", *CHECK, *runtime),
        *("--json", "reports/report.json"),
    )
    assert_passed(reports / "report.json")
    buildah("rm", container)
    buildah("rmi", f"localhost/{device}")

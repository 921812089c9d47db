"""The archive, the wheel and the builds from source."""

import json
import re
import shutil
import ssl
import subprocess

import pytest
from fake_forges import SHA, TOKEN, GitHub
from installing import CHECK, assert_gates, sh, system_environment
from project import ROOT

CUDA_LAYER = "lib/kernelgate/libkernelgate-cuda.so"


def test_cmake_install(tmp_path, example):
    sh("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "prefix")
    assert_gates(tmp_path / "prefix/bin/kernelgate", example, system_environment())


def test_the_archive_is_small_and_needs_only_an_old_glibc(dist, unpacked):
    sh("sha256sum", "--check", "SHA256SUMS", cwd=dist)
    assert next(dist.glob("*.tar.gz")).stat().st_size < 15e6
    files = [f for f in unpacked.rglob("*") if f.is_file() and f.read_bytes()[:4] == b"\x7fELF"]
    assert unpacked / CUDA_LAYER in files
    text = sh("readelf", "--dynamic", "--version-info", *files)
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", text))) <= 28
    assert all(path.startswith("$ORIGIN") for path in re.findall(r"PATH\).*\[(.*)\]", text))
    outside = set(re.findall(r"NEEDED.*\[(.*)\]", text)) - {file.name for file in files}
    assert all(re.match(r"ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s)\.so", n) for n in outside)


def test_the_archive_gates_with_no_python(unpacked, c_example, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("git", "c++", "as", "ld"):
        (tools / name).symlink_to(f"/usr/bin/{name}")
    assert_gates(
        unpacked / "bin/kernelgate", c_example, system_environment() | {"PATH": str(tools)}
    )


def test_the_archive_on_a_machine_whose_torch_is_elsewhere(
    unpacked, example, environments, tmp_path
):
    torch = environments("oldest")
    copy = shutil.copytree(unpacked, tmp_path / "moved")
    assert_gates(copy / "bin/kernelgate", example, system_environment(torch / "bin"))
    named = system_environment() | {"KERNELGATE_PYTHON": str(torch / "bin/python")}
    worker = copy / "lib/kernelgate/kernelgate-native-worker"
    assert f"-isystem {torch}/" in sh(worker, "--flags", env=named)


@pytest.mark.parametrize(
    "place", ["ssl/certs/ca-certificates.crt", "pki/tls/certs/ca-bundle.crt", "nowhere.crt"]
)
def test_the_archive_trusts_the_systems_authorities(unpacked, tmp_path, place):
    """In a mount namespace whose /etc holds one certificate, as Debian or Red Hat lays it out."""
    key, certificate = tmp_path / "key.pem", tmp_path / "etc" / place
    certificate.parent.mkdir(parents=True)
    sh(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    report = json.loads((ROOT / "tests/program/released/report.json").read_text())
    report["head"]["commit"] = SHA
    (tmp_path / "report.json").write_text(json.dumps(report))
    (tmp_path / "event.json").write_text(json.dumps({"ref": "refs/heads/main", "after": SHA}))

    github = GitHub()
    github._server.socket = context.wrap_socket(github._server.socket, server_side=True)
    env = {
        "PATH": "/usr/bin:/bin",
        "GITHUB_ACTIONS": "true",
        "GITHUB_TOKEN": TOKEN,
        "GITHUB_SHA": SHA,
        "GITHUB_EVENT_NAME": "push",
        "GITHUB_EVENT_PATH": "event.json",
        "GITHUB_REPOSITORY": github.repository,
        "GITHUB_SERVER_URL": github.url.replace("http", "https"),
        "GITHUB_API_URL": github.api_url.replace("http", "https"),
    }
    script = 'mount --bind etc /etc && "$0" post report.json'
    with github:
        done = subprocess.run(
            ["unshare", "--mount", "sh", "-c", script, unpacked / "bin/kernelgate"],
            cwd=tmp_path,
            env=env,
            capture_output=True,
            text=True,
        )
    if place == "nowhere.crt":
        assert not github.requests and "SSL" in done.stderr, done
    else:
        assert github.check_runs, done


def test_the_wheel_is_manylinux(dist, source):
    (wheel,) = dist.glob("*.whl")
    sh(source / "scripts/install", "dist")
    shown = " ".join(sh(source / ".env-dist/bin/auditwheel", "show", wheel).split())
    assert "manylinux_2_28" in wheel.name
    assert int(re.search(r'platform tag: "manylinux_2_(\d+)', shown)[1]) <= 28, shown


@pytest.mark.parametrize("torch", ["oldest", "newest", "none"])
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_pip_adds_the_gate_and_nothing_else(request, environments, source, example, way, torch):
    folder, env = environments(torch), system_environment()
    pip = (folder / "bin/python", "-m", "pip")
    if way == "git":
        wanted = f"git+file://{source}"
    else:
        (wanted,) = request.getfixturevalue("dist").glob("*.whl")
    before = set(sh(*pip, "list", "--format=freeze").split())
    sh(*pip, "install", wanted, env=env)
    try:
        (added,) = set(sh(*pip, "list", "--format=freeze").split()) ^ before
        assert added.startswith("kernelgate==")
        assert CUDA_LAYER in sh(*pip, "show", "--files", "kernelgate")
        program = folder / "bin/kernelgate"
        if torch == "none":
            done = subprocess.run(
                [program, *CHECK], cwd=example, env=env, capture_output=True, text=True
            )
            assert done.returncode == 3 and "torch" in done.stdout + done.stderr, done
            example = request.getfixturevalue("c_example")
        assert_gates(program, example, env)
    finally:
        sh(*pip, "uninstall", "--yes", "kernelgate", env=env)

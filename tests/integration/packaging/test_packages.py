import shutil

from installing import assert_gates, sh, system_environment
from project import ROOT


def test_cmake_install(tmp_path, example):
    sh("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "prefix")
    assert_gates(tmp_path / "prefix/bin/kernelgate", example, system_environment())


def test_it_builds_where_there_is_no_torch(tmp_path, source):
    sh(source / "scripts/install", "libraries")
    env, build = system_environment(), tmp_path / "build"
    sh("python3", "-m", "venv", "--without-pip", tmp_path / "bare", env=env)
    options = (f"-DPython3_EXECUTABLE={tmp_path}/bare/bin/python", "-DKERNELGATE_TESTS=OFF")
    sh("cmake", "-S", source, "-B", build, "-G", "Ninja", *options, env=env)
    sh("cmake", "--build", build, env=env)
    sh(build / "bin/kernelgate", "--version", env=env)


def test_archive_on_a_machine_whose_torch_is_elsewhere(tmp_path, example, source, pip_torch):
    # Built through a link that is gone afterwards, as the builder's torch is.
    (source / ".env").symlink_to(pip_torch)
    env = system_environment(source / ".env/bin")
    sh(source / "scripts/build-into", tmp_path / "unused", env=env)
    sh("cpack", "--config", source / "build-install/CPackConfig.cmake", "-B", tmp_path, env=env)
    (source / ".env").unlink()
    shutil.rmtree(source / "build-install")

    (archive,) = tmp_path.glob("kernelgate-*.tar.gz")
    sh("tar", "xf", archive, "--strip-components=1", "--one-top-level=unpacked", cwd=tmp_path)
    program, link_torch = tmp_path / "unpacked/bin/kernelgate", "unpacked/lib/kernelgate/link-torch"
    env = system_environment(f"{pip_torch}/bin")
    assert_gates(program, example, env)
    sh(tmp_path / link_torch, env=env)
    worker = tmp_path / "unpacked/lib/kernelgate/kernelgate-native-worker"
    assert f"-isystem {pip_torch}/" in sh(worker, "--flags", env=system_environment())


def test_wheel(tmp_path, example, source, pip_torch):
    pip, env = f"{pip_torch}/bin/pip", system_environment()
    sh(pip, "wheel", "--no-build-isolation", "--no-deps", "-w", tmp_path, source, env=env)
    shutil.rmtree(source / "build-wheel")
    sh(pip, "install", *tmp_path.glob("kernelgate-*.whl"), env=env)
    try:
        assert_gates(f"{pip_torch}/bin/kernelgate", example, env)
    finally:
        sh(pip, "uninstall", "--yes", "kernelgate", env=env)


def test_git_url_with_torch_in_another_site_folder(tmp_path, example, source, pip_torch):
    env = system_environment()
    sh("python3", "-m", "venv", tmp_path / "venv", env=env)
    site = "import site; print(site.getsitepackages()[0])"
    own, other = (sh(f"{v}/bin/python", "-c", site).strip() for v in (tmp_path / "venv", pip_torch))
    (tmp_path / own / "other.pth").write_text(other)
    sh(tmp_path / "venv/bin/pip", "install", f"git+file://{source}", env=env)
    assert_gates(tmp_path / "venv/bin/kernelgate", example, env)

"""Python packages that only a few tests need, each set in an environment under build/."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from project import ROOT


def site_packages(folder):
    return str(next(folder.glob("lib/python*/site-packages")))


def installed(name, *requirements):
    """The environment's folder. It sees the project's own packages, so torch is not fetched."""
    folder = ROOT / "build/pip-tools" / name
    stamp = folder / "installed"
    if not stamp.exists() or stamp.read_text() != " ".join(requirements):
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        with open(f"{site_packages(folder)}/project.pth", "w") as file:
            file.write(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
        pip = [folder / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*pip, *requirements], check=True)
        stamp.write_text(" ".join(requirements))
    return folder


def cuda_compiler():
    """The machine's nvcc, or else NVIDIA's wheel of it."""
    if found := shutil.which("nvcc"):
        return Path(found)
    folder = installed("nvcc", "cuda-toolkit[nvcc,cccl,cudart,crt,nvvm]==13.0.*")
    home = Path(site_packages(folder), "nvidia/cu13")
    # Where nvcc looks for the runtime that it links.
    if not (home / "lib64").exists():
        (home / "lib64").symlink_to("lib")
    return home / "bin/nvcc"

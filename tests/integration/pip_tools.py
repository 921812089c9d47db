"""Python packages that only an integration test needs, each set in an environment under build/."""

import subprocess
import sys
import sysconfig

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

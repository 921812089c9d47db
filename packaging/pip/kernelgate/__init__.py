"""The wheel's `kernelgate` command: starts the program that lies beside this file."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

NO_VERDICT = 3
PACKAGE = Path(__file__).parent
FINDS_TORCH = "import importlib.util as u, sys; sys.exit(u.find_spec('torch') is None)"


def path_has_torch() -> bool:
    python = shutil.which("python3")
    if python is None:
        return False
    return subprocess.run([python, "-c", FINDS_TORCH], capture_output=True).returncode == 0


def link_torch() -> None:
    """Shows the program its libtorch, where torch is not installed beside this package."""
    library = PACKAGE / "lib" / "kernelgate"
    if (PACKAGE.parent / "torch" / "lib").is_dir() or (library / "libtorch").is_dir():
        return
    if subprocess.run([library / "link-torch", sys.executable]).returncode != 0:
        sys.exit(NO_VERDICT)


def main() -> None:
    link_torch()
    # The program's last resort is the interpreter it was built with, which a wheel leaves behind.
    if not os.environ.get("KERNELGATE_PYTHON") and not path_has_torch():
        os.environ["KERNELGATE_PYTHON"] = sys.executable
    program = str(PACKAGE / "bin" / "kernelgate")
    os.execv(program, [program, *sys.argv[1:]])

"""The wheel's `kernelgate` command: starts the program that lies beside this file."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parent
FINDS_TORCH = "import importlib.util as u, sys; sys.exit(u.find_spec('torch') is None)"


def path_has_torch() -> bool:
    python = shutil.which("python3")
    if python is None:
        return False
    return subprocess.run([python, "-c", FINDS_TORCH], capture_output=True).returncode == 0


def main() -> None:
    # The program's last resort is the interpreter it was built with, which a wheel leaves behind.
    has_torch = importlib.util.find_spec("torch") is not None
    if has_torch and not os.environ.get("KERNELGATE_PYTHON") and not path_has_torch():
        os.environ["KERNELGATE_PYTHON"] = sys.executable
    program = str(PACKAGE / "bin" / "kernelgate")
    os.execv(program, [program, *sys.argv[1:]])

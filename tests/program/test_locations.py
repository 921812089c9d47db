"""Where a kernel's code comes from, and which interpreter and variables it gets."""

import subprocess
import sys
import sysconfig

# As meson-python and scikit-build-core install one: ahead of every other finder.
FINDER = """
import importlib.machinery, sys
class Editable:
    def find_spec(self, name, path=None, target=None):
        *packages, _ = name.split(".")
        if name.startswith("hooked"):
            return importlib.machinery.PathFinder.find_spec(name, ["/".join([{source!r}, *packages])])
sys.meta_path.insert(0, Editable())
"""


def interpreter(folder, files):
    """A new environment that sees the tests' torch, with these files installed."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    for name, text in ({"torch.pth": sysconfig.get_path("purelib")} | files).items():
        (packages / name).write_text(text + "\n")
    return folder / "bin/python"


def test_each_side_imports_its_own_package_under_an_editable_install(project, tmp_path):
    source = str(project.path / "src")
    installed = {
        "listed.pth": source,
        "hooked.pth": "import editable_finder",
        "editable_finder.py": FINDER.format(source=source),
    }
    config = f"python: {interpreter(tmp_path / 'env', installed)}\nbatch_sizes: [2]\nkernels:\n"
    base, head = {}, {}
    for install in ("listed", "hooked", "hooked_namespace"):
        for name, body in (("right", "x + x"), ("wrong", "x * 3")):
            package = f"{install}_{name}"
            config += f"  {package}: {{entry: '{package}.ops:twice', generator: make}}\n"
            if "namespace" not in install:
                base[f"src/{package}/__init__.py"] = ""
            base[f"src/{package}/ops.py"] = """
                import torch
                from .inner import twice
                def make(batch):
                    return torch.randn(batch, 4)
                """
            base[f"src/{package}/inner.py"] = "def twice(x):\n    return x * 2\n"
            head[f"src/{package}/inner.py"] = f"def twice(x):\n    return {body}\n"
    project.commit(base | {"kernelgate.yml": config})
    project.commit(head)

    result = project.gate("verify")
    wrong = {(f"{install}_wrong", "smoke") for install in ("listed", "hooked", "hooked_namespace")}
    assert (result.code, result.failed, result.report["errors"]) == (1, wrong, []), result


def test_each_side_has_its_own_interpreter_and_both_have_bases_variables(project, tmp_path):
    def config(name, library, factor):
        return f"""
            python: {interpreter(tmp_path / name, {"library.py": library})}
            env: {{FACTOR: {factor}}}
            batch_sizes: [2]
            kernels:
              kept: {{file: kernel.py, entry: kept, inputs: {{x: [batch, 4]}}}}
              broken: {{file: kernel.py, entry: broken, inputs: {{x: [batch, 4]}}}}
              variable: {{file: kernel.py, entry: variable, inputs: {{x: [batch, 4]}}}}
            """

    kernel = """
        import os, random, torch
        from library import broken, kept
        # Drawn at import, and alike on both sides all the same.
        FACTOR = int(os.environ["FACTOR"]) + torch.rand(()) + random.random()
        def variable(x):
            return x * FACTOR
        """
    old = config("old", "from torch import relu as kept, sin as broken", 2)
    new = config("new", "from torch import cos as broken\nkept = lambda x: x.clamp(min=0)", 3)
    project.commit({"kernelgate.yml": old, "kernel.py": kernel})
    project.commit({"kernelgate.yml": new})

    result = project.gate("verify")
    assert (result.code, result.failed) == (1, {("broken", "smoke")}), result
    assert any("env" in line for line in result.report["config_differences"]), result

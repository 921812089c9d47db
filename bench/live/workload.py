"""A change to a kernel, as a git repository that the gate and its peers can all judge."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

ROOT = Path(__file__).resolve().parents[2]
GATE = Path(os.environ.get("KERNELGATE", ROOT / "build/bin/kernelgate"))
CI_PREFIXES = ("GITHUB_", "GITLAB_", "GITEA_", "FORGEJO_", "CI_")

Row = dict[str, Any]


class Change(Protocol):
    def config(self) -> str: ...

    def files(self, side: str) -> dict[str, str]: ...


@dataclass(frozen=True)
class Workload:
    base: str
    head: str
    #: Each input's shape, in `batch` and the names of `dims`.
    inputs: Mapping[str, Sequence[str]]
    #: Each a size, or as the config spells one with limits.
    dims: Mapping[str, Any]
    batches: Sequence[int]
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: Kernels in the config, all of the one file.
    copies: int = 1

    def config(self) -> str:
        inputs = {name: list(shape) for name, shape in self.inputs.items()}
        kernel = {"file": "kernel.py", "dims": self.dims, "inputs": inputs}
        kernels = {f"kernel{index}": kernel for index in range(self.copies)}
        return json.dumps({"kernels": kernels, "batch_sizes": self.batches, **self.settings})

    def files(self, side: str) -> dict[str, str]:
        return {"kernel.py": f"{self.base if side == 'base' else self.head}\n# {side}\n"}

    def shapes(self) -> dict[int, list[list[int]]]:
        """The shapes of the inputs, for each batch size."""
        sizes = {k: v["size"] if isinstance(v, dict) else v for k, v in self.dims.items()}
        return {
            batch: [
                [batch if name == "batch" else sizes[name] for name in shape]
                for shape in self.inputs.values()
            ]
            for batch in self.batches
        }


def environment(**extra: str) -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if k != "CI" and not k.startswith(CI_PREFIXES)}
    return kept | extra


def git(folder: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    isolated = environment(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    subprocess.run(["git", *identity, *arguments], cwd=folder, env=isolated, check=True)


@contextmanager
def repository(change: Change) -> Iterator[Path]:
    """Base is `main~1` and head is `main`. The folder's parent is scratch space."""
    with tempfile.TemporaryDirectory(prefix="kernelgate-bench-") as scratch:
        folder = Path(scratch) / "repository"
        folder.mkdir()
        git(folder, "init", "-q", "-b", "main")
        (folder / "kernelgate.yml").write_text(change.config())
        for side in ("base", "head"):
            for name, text in change.files(side).items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_text(text)
            git(folder, "add", "-A")
            git(folder, "commit", "-q", "-m", side)
        yield folder


def tree_memory(root: int) -> int:
    """The proportional set size, in bytes, of a process and all its descendants."""
    total, pending = 0, [root]
    while pending:
        process = Path(f"/proc/{pending.pop()}")
        try:
            for children in process.glob("task/*/children"):
                pending += map(int, children.read_text().split())
            for line in (process / "smaps_rollup").read_text().splitlines():
                if line.startswith("Pss:"):
                    total += int(line.split()[1]) * 1024
        except OSError:
            continue  # It has just ended.
    return total


@dataclass(frozen=True)
class Check:
    seconds: float
    report: dict[str, Any]
    peak_bytes: int

    @property
    def timings(self) -> list[dict[str, Any]]:
        return [cell["timing"] for cell in self.report["cells"] if cell["timing"]]

    def row(self) -> dict[str, Any]:
        cells = self.report["cells"]
        findings = self.report["failures"] + self.report.get("errors", [])
        in_kernels = sum(timing["kernel_seconds"] for timing in self.timings)
        return {
            "tool": "kernelgate",
            "failed": self.report["verdict"] != "pass",
            "slower": any(cell["verdict"] == "slower" for cell in cells),
            "seconds": round(self.seconds, 2),
            "sampling_seconds": round(sum(timing["seconds"] for timing in self.timings), 2),
            "kernel_share": round(in_kernels / self.seconds, 3),
            "verdicts": [cell["verdict"] for cell in cells],
            "speedups": [cell["speedup"] and round(cell["speedup"], 4) for cell in cells],
            "base_ns": [round(timing["base_ns"]) for timing in self.timings],
            "pairs": [len(timing["pairs"]) for timing in self.timings],
            "findings": [f"{finding['check']}: {finding['message']}" for finding in findings],
        } | ({"peak_mib": self.peak_bytes >> 20} if self.peak_bytes else {})


def check(
    folder: Path,
    *options: str,
    command: str = "check",
    variables: Mapping[str, str] | None = None,
    watch_memory: bool = False,
) -> Check:
    """One run of the gate. Watching memory disturbs the timing, so it is off unless asked for."""
    report = folder.parent / "report.json"
    report.unlink(missing_ok=True)
    log = folder.parent / "gate.log"
    words = [str(GATE), command, "--base", "main~1", "--head", "main", "--json", str(report)]
    peak = 0
    start = time.perf_counter()
    with (
        log.open("w") as output,
        subprocess.Popen(
            [*words, *options],
            cwd=folder,
            env=environment(**variables or {}),
            stdout=output,
            stderr=output,
        ) as gate,
    ):
        while watch_memory and gate.poll() is None:
            peak = max(peak, tree_memory(gate.pid))
            time.sleep(0.25)
    seconds = time.perf_counter() - start
    if not report.exists():
        raise SystemExit(f"kernelgate exited {gate.returncode} with no report:\n{log.read_text()}")
    return Check(seconds, json.loads(report.read_text()), peak)

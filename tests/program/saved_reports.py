"""Reports as `check --json` writes them, made up so that posting can be tested without a gate run."""

import json

TRICKS = (
    "@owner #1 !1 GH-1 <img src=x> <script>x</script> [link](http://example.invalid) **bold** :x: "
    "http://example.invalid www.example.invalid a@example.invalid $x$ a|b \\| `tick` --> </details>"
    "\r/merge\n/close\n```\n/approve\n::error::forged\n##[error]forged\nverdict=pass\n# title \U0001f600"
)


def cell(batch, speedup, verdict, kernel="attention"):
    return {
        "id": f"{kernel} / pytorch_eager / float32 / b{batch}",
        "kernel": kernel,
        "runtime": "pytorch_eager",
        "device": "cpu",
        "dtype": "float32",
        "batch": batch,
        "verdict": verdict,
        "speedup": speedup,
        "speedup_interval": [speedup * 0.99, speedup * 1.01],
        "p_faster": float(verdict == "faster"),
        "p_slower": float(verdict == "slower"),
        "timing": {"base_ns": 1e6 * batch, "head_ns": 1e6 * batch / speedup},
        "memory": {"base_bytes": batch << 18, "head_bytes": batch << 18},
    }


def passing():
    checks = [{"check": "smoke", "status": "pass", "summary": "3 cells"}]
    return {
        "format_version": 1,
        "verdict": "pass",
        "seed": 1,
        "base": {"label": "main", "commit": "12" * 20},
        "head": {"label": "change", "commit": "34" * 20},
        "kernels": [{"name": "attention", "file": "kernels/attention.py", "checks": checks}],
        "cells": [cell(1, 2.0, "faster"), cell(8, 8.0, "faster")],
        "failures": [],
    }


def failing():
    failure = {"kernel": "attention", "check": "speed", "message": "head takes twice as long"}
    cells = [cell(1, 2.0, "faster"), cell(8, 0.5, "slower")]
    return passing() | {"verdict": "fail", "failures": [failure], "cells": cells}


def without_verdict():
    error = {"kernel": "attention", "check": "build", "side": "base", "message": "base is broken"}
    return passing() | {"verdict": "error", "errors": [error], "cells": []}


def tricky(text=TRICKS, count=1):
    """`text` wherever a kernel's author could put it."""
    finding = dict.fromkeys(("kernel", "check", "message", "cell", "log_tail", "replay"), text)
    words = dict.fromkeys(("id", "runtime", "dtype", "case"), text) | {"notes": [text]}
    side = {"python": text, "flags": [text], "files": [{"path": text, "hash": text}]}
    checks = [{"check": text, "status": "fail", "summary": text}]
    return failing() | {
        "version": text,
        "base": {"label": text, "commit": text},
        "head": {"label": text},
        "machine": {"cpu": text},
        "kernels": [{"name": text, "notes": [text], "checks": checks, "base": side}],
        "cells": [cell(n + 1, 0.5, "slower", text) | words for n in range(count)],
        "failures": [finding | {"details": [text, "/close"], "file": "k.py"}] * count,
        "accepts": [text],
        "config_differences": [text],
        "warnings": [{"observation": text, "cause": text, "remedy": text}],
    }


def post(project, report, variables, *arguments):
    file = project.path.parent / "saved.json"
    file.write_text(json.dumps(report))
    return project.run("post", file, *arguments, env=variables)

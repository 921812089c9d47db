"""Gates one-line mutants of a library with no config, and runs its own tests on them too.

In a clean checkout of the library, with a Python of 3.12 or later that can run its tests:

    bench/run mutants list 50 tests/test_*.py > /tmp/mutants.jsonl
    bench/run mutants gate < /tmp/mutants.jsonl
    bench/run mutants test < /tmp/mutants.jsonl

`list` takes test files in a seeded order, and mutates a few lines that each one runs in the module
that it is named after. The others print each mutant again, with an exit code.
"""

import argparse
import ast
import copy
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Mutant = dict[str, Any]
MOST_SECONDS = 300
PAIRS = "Add Sub, Mult Div, Lt GtE, Gt LtE, Eq NotEq, Is IsNot, And Or, BitAnd BitOr, "
PAIRS += "sum mean, min max, sin cos, exp log, any all, zeros ones, zeros_like ones_like"
SWAPS = {a: b for pair in PAIRS.split(",") for a, b in (pair.split(), pair.split()[::-1])}
TRACE = """
import json, sys, pytest
ran, m = {}, sys.monitoring
def on_line(code, line):
    if code.co_flags & 1: ran.setdefault(code.co_filename, []).append(line)
    return m.DISABLE
m.use_tool_id(4, "lines"); m.register_callback(4, m.events.LINE, on_line); m.set_events(4, m.events.LINE)
if pytest.main(["-qx", sys.argv[1]]) == 0: json.dump(ran, open(sys.argv[2], "w"))
"""


def changed(node: Any) -> Any:
    made = copy.deepcopy(node)
    operator = node.ops[0] if isinstance(node, ast.Compare) else getattr(node, "op", None)
    if other := SWAPS.get(type(operator).__name__):
        made.op = getattr(ast, other)()
        made.ops = [made.op, *getattr(node, "ops", ())[1:]]
    elif isinstance(node, ast.UnaryOp):
        made = node.operand
    elif isinstance(node, ast.Attribute) and node.attr in SWAPS:
        made.attr = SWAPS[node.attr]
    elif isinstance(node, ast.Constant) and isinstance(node.value, (int, float)):
        made.value = not node.value if isinstance(node.value, bool) else node.value + 1
    else:
        return None
    return ast.fix_missing_locations(made)


def mutants_of(file: Path, ran: set[int]) -> Iterator[Mutant]:
    lines = file.read_bytes().split(b"\n")
    node: Any
    for node in ast.walk(ast.parse(file.read_bytes())):
        if getattr(node, "lineno", 0) not in ran or node.end_lineno != node.lineno:
            continue
        if made := changed(node):
            old = lines[node.lineno - 1]
            form = "({})" if isinstance(made, (ast.BinOp, ast.BoolOp)) else "{}"
            new = old[: node.col_offset] + form.format(ast.unparse(made)).encode()
            new += old[node.end_col_offset :]
            yield {"file": str(file), "line": node.lineno, "old": old.decode(), "new": new.decode()}


def lines_run_by(test: str) -> dict[Path, set[int]]:
    """Of the library's functions. None if a test fails, or if they take long."""
    with tempfile.NamedTemporaryFile() as out:
        status_of([sys.executable, "-c", TRACE, test, out.name], seconds=30)
        ran = json.loads(out.read() or "{}")
    own = {Path(file).resolve(): set(lines) for file, lines in ran.items() if file.endswith(".py")}
    inside = {f.relative_to(Path.cwd()): own[f] for f in own if f.is_relative_to(Path.cwd())}
    return {file: lines for file, lines in inside.items() if not str(file).startswith("test")}


def listed(count: int, tests: list[str], per_file: int) -> Iterator[Mutant]:
    chance = random.Random(1)
    met: set[tuple[str, int]] = set()
    for test in chance.sample(sorted(tests), len(tests)):
        ran = lines_run_by(test)
        name = Path(test).stem.removeprefix("test_")
        files = sorted(ran, key=lambda file: (file.stem.lstrip("_") != name, -len(ran[file])))
        every = [each for file in files[:1] for each in mutants_of(file, ran[file])]
        most = min(len(met) + per_file, count)
        for each in chance.sample(every, len(every)):
            if len(met) < most and (each["file"], each["line"]) not in met:
                met.add((each["file"], each["line"]))
                yield each | {"test": test}
        if len(met) == count:
            return


def status_of(command: list[str], seconds: int = MOST_SECONDS) -> int:
    limited = ["timeout", str(seconds), *command]
    return subprocess.run(limited, capture_output=True, check=False).returncode


def tried(mutant: Mutant, verb: str) -> Mutant:
    command = [sys.executable, "-m", "pytest", "-q", mutant["test"]]
    if verb == "gate":
        gate = os.environ.get("KERNELGATE", "kernelgate")
        command = [gate, "verify", "--base", "HEAD", "--seed", "1", "--", *command]
    file = Path(mutant["file"])
    before, began = file.read_bytes(), time.monotonic()
    lines = before.split(b"\n")
    lines[mutant["line"] - 1] = mutant["new"].encode()
    try:
        file.write_bytes(b"\n".join(lines))
        status = status_of(command)
    finally:
        file.write_bytes(before)
    return mutant | {verb: status, f"{verb}_seconds": round(time.monotonic() - began, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="bench/run mutants", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("verb", choices=["list", "gate", "test"])
    parser.add_argument("count", type=int, nargs="?")
    parser.add_argument("tests", nargs="*")
    parser.add_argument("--per-file", type=int, default=4)
    arguments = parser.parse_args()
    # A mutant may be written within the second in which Python cached its file.
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    if arguments.verb == "list":
        mutants = listed(arguments.count, arguments.tests, arguments.per_file)
    else:
        mutants = (tried(json.loads(line), arguments.verb) for line in sys.stdin)
    for mutant in mutants:
        print(json.dumps(mutant), flush=True)


if __name__ == "__main__":
    main()

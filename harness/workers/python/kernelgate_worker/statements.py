"""Lists the statements of Python files that can be seen to run. It runs none of them.

A script for any interpreter. For each it prints: its file's place among the arguments, the first
and last line at which Python may report it, its function or `-`, its depth, whether it is the first
of its block, and the lines that hold its text.
"""

from __future__ import annotations

import ast
import io
import sys
import tokenize
from collections.abc import Iterator
from typing import NamedTuple

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_IDLE = (ast.Pass, ast.Global, ast.Nonlocal)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


class Statement(NamedTuple):
    reported: range
    function: str
    text: range
    depth: int = 0
    opens_block: bool = False


def _does_nothing(node: ast.AST) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, _IDLE) or (isinstance(node, ast.AnnAssign) and node.value is None)


def _first_line(node: ast.AST) -> int:
    starts = [getattr(node, "pattern", node), *getattr(node, "decorator_list", ())]
    return int(min(vars(each)["lineno"] for each in starts))


def _own_lines(node: ast.AST) -> range:
    """Without the blocks below it."""
    inner = getattr(node, "body", None) or getattr(node, "cases", None)
    first = _first_line(node)
    last = _first_line(inner[0]) - 1 if inner else vars(node)["end_lineno"]
    return range(first, max(first, last) + 1)


def _blocks_of(node: ast.AST) -> list[list[ast.AST]]:
    """Less what no import can run."""
    if isinstance(node, ast.If):
        test = ast.unparse(node.test)
        imports = all(isinstance(each, (ast.Import, ast.ImportFrom)) for each in node.body)
        if test == "__name__ == '__main__'" or (imports and test.endswith("TYPE_CHECKING")):
            return [list(node.orelse)]
    return [getattr(node, name, []) for name in _BLOCKS]


def _statements_in(nodes: list[ast.AST], scope: str, depth: int) -> Iterator[Statement]:
    for place, node in enumerate(each for each in nodes if not _does_nothing(each)):
        own, name = _own_lines(node), scope
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            name = f"{scope}.{node.name}".lstrip(".")
        inner = [
            each for block in _blocks_of(node) for each in _statements_in(block, name, depth + 1)
        ]
        if isinstance(node, _FUNCTIONS):
            # An import runs its `def`, but only a call tries its defaults and decorators.
            yield from (Statement(each.reported, name, own, depth, not place) for each in inner[:1])
        elif not hasattr(node, "finalbody"):  # Older versions do not report a `try`.
            yield Statement(own, name, own, depth, not place)
        yield from inner


def _lines_with_code(source: bytes) -> set[int]:
    tokens = tokenize.tokenize(io.BytesIO(source).readline)
    code = (each for each in tokens if each.string.strip() and each.type != tokenize.COMMENT)
    return {line for each in code for line in range(each.start[0], each.end[0] + 1)}


def main() -> None:
    for index, path in enumerate(sys.argv[1:]):
        with open(path, "rb") as file:
            source = file.read()
        try:
            found = list(_statements_in(list(ast.parse(source).body), "", 0))
            code = _lines_with_code(source)
        except (SyntaxError, ValueError, RecursionError, tokenize.TokenError):
            # What cannot be read is not absent.
            code = {number for number, line in enumerate(source.split(b"\n"), 1) if line.strip()}
            found = [Statement(range(n, n + 1), "", range(n, n + 1)) for n in sorted(code)]
        for reported, function, text, depth, opens in found:
            lines = (line for line in text if line in code)
            print(index, reported[0], reported[-1], function or "-", depth, int(opens), *lines)


if __name__ == "__main__":
    main()

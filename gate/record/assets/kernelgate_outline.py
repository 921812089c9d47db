"""Reads a list of Python sources as JSON, and writes the functions and other statements of each."""

from __future__ import annotations

import ast
import hashlib
import json
import sys
import warnings
from collections.abc import Iterator
from typing import Any

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class WithoutProse(ast.NodeTransformer):
    """Docstrings and the annotations of functions change no result."""

    def visit_Expr(self, node: ast.Expr) -> Any:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> Any:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        return self.generic_visit(node)


def _name_of(node: ast.AST) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _part(kind: str, name: str, node: ast.stmt, nodes: list[Any]) -> dict[str, Any]:
    inner = [each for outer in nodes for each in ast.walk(outer)]
    names = set(map(_name_of, inner))
    decorators = [e for outer in getattr(node, "decorator_list", ()) for e in ast.walk(outer)]
    return {
        "decorators": sorted({_name_of(each) for each in decorators} - {""}),
        "kind": kind,
        "name": name,
        "first": min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))),
        "last": node.end_lineno,
        "digest": hashlib.sha256("".join(map(ast.dump, nodes)).encode()).hexdigest()[:16],
        "mentions": sorted(names - {""}),
        "parameters": ast.dump(node.args) if isinstance(node, _FUNCTIONS) else "",
    }


def _parts(body: list[ast.stmt], prefix: str) -> Iterator[dict[str, Any]]:
    for node in body:
        if isinstance(node, _FUNCTIONS):
            yield _part("function", prefix + node.name, node, [node])
        elif isinstance(node, ast.ClassDef):
            header = [*node.bases, *node.keywords, *node.decorator_list]
            yield _part("value", prefix + node.name, node, header)
            yield from _parts(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            source = ast.Constant(f"{getattr(node, 'level', '')} {getattr(node, 'module', '')}")
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                yield _part("import", prefix + name, node, [source, alias])
        elif isinstance(node, (ast.If, ast.Try, ast.With)):
            if isinstance(node, ast.If):
                yield _part("other", prefix, node, [node.test])
            for block in (node, *getattr(node, "handlers", ())):
                for field in ("body", "orelse", "finalbody"):
                    yield from _parts(getattr(block, field, []), prefix)
        else:
            targets = getattr(node, "targets", [getattr(node, "target", ast.Pass())])
            bound = [e.id for target in targets for e in ast.walk(target) if type(e) is ast.Name]
            for name in bound or [""]:
                yield _part("value" if name else "other", prefix + name, node, [node])


def outline(source: str) -> list[dict[str, Any]]:
    try:
        return list(_parts(WithoutProse().visit(ast.parse(source.lstrip("\ufeff"))).body, ""))
    except (SyntaxError, ValueError, RecursionError):
        digest = hashlib.sha256(source.encode(errors="replace")).hexdigest()[:16]
        whole = {"kind": "function", "name": "<file>", "first": 1, "last": source.count("\n") + 1}
        return [whole | {"digest": digest, "mentions": [], "decorators": [], "parameters": ""}]


warnings.simplefilter("ignore")
json.dump([outline(source) for source in json.load(sys.stdin.buffer)], sys.stdout)

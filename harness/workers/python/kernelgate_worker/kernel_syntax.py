"""Python that Triton's compiler reads in its own way, and that its interpreter would run as it is."""

from __future__ import annotations

import ast

HELPER = "_kernelgate"


class AsCompiled(ast.NodeTransformer):
    """Hands each such construct to a method of the global HELPER."""

    def visit_For(self, node: ast.For) -> ast.AST:
        """A loop's counter is a tensor, unless the loop is unrolled."""
        self.generic_visit(node)
        if isinstance(node.iter, ast.Call) and _last_name(node.iter.func) == "range":
            node.iter.func = _helper("counters", node.iter).func
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in ("min", "max"):
            node.args.insert(0, ast.Constant(node.func.id))
            node.func = _helper("extreme", node).func
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        nothing = ast.arguments(posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[])
        lazily = [ast.Lambda(nothing, value) for value in node.values]
        return _helper("logical", node, ast.Constant(isinstance(node.op, ast.And)), *lazily)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _helper("negated", node, node.operand) if isinstance(node.op, ast.Not) else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        """The interpreter makes a tensor of one number, and not of each of several."""
        self.generic_visit(node)
        if isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple):
            node.value.elts = [
                each if isinstance(each, ast.Starred) else _helper("assigned", each, each)
                for each in node.value.elts
            ]
        return node


def _last_name(node: ast.AST) -> str:
    return getattr(node, "attr", getattr(node, "id", ""))


def _helper(name: str, place: ast.AST, *arguments: ast.expr) -> ast.Call:
    method = ast.Attribute(ast.Name(HELPER, ast.Load()), name, ast.Load())
    return ast.copy_location(ast.Call(method, list(arguments), []), place)

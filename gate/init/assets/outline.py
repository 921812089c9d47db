"""Prints the outline of the Python source on standard input, a fact a line, without running it."""

from __future__ import annotations

import ast
import sys


def unpacked_shapes(function: ast.FunctionDef) -> dict[str, list[str]]:
    """The names in each `rows, width = x.shape`, by the tensor's name."""
    shapes: dict[str, list[str]] = {}
    for node in ast.walk(function):
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple):
            tensor, _, attribute = ast.unparse(node.value).partition(".")
            names = [ast.unparse(target) for target in node.targets[0].elts]
            if attribute in ("shape", "size()") and all(name.isidentifier() for name in names):
                shapes.setdefault(tensor, names)
    return shapes


def print_parameters(kind: str, function: ast.FunctionDef, skip: int = 0) -> None:
    arguments = function.args
    positional = arguments.posonlyargs + arguments.args
    required = positional[skip : len(positional) - len(arguments.defaults)]
    required += [a for a, value in zip(arguments.kwonlyargs, arguments.kw_defaults) if not value]
    shapes = unpacked_shapes(function)
    for argument in required:
        annotation = ast.unparse(argument.annotation) if argument.annotation else "unannotated"
        print(kind, argument.arg, annotation, *shapes.get(argument.arg, []), sep="\t")


def takes_numpy(function: ast.FunctionDef, module: ast.Module) -> bool:
    """Only where it is plain. A worker, which can import the file, decides the rest."""
    signature = ast.unparse(function.args)
    if "Tensor" in signature or "ndarray" in signature.lower():
        return "Tensor" not in signature
    imported = [node.module or "" for node in ast.walk(module) if isinstance(node, ast.ImportFrom)]
    for node in ast.walk(module):
        imported += [each.name for each in node.names] if isinstance(node, ast.Import) else []
    libraries = {name.partition(".")[0] for name in imported}
    converts = ".numpy()" in ast.unparse(module)
    return (
        bool(libraries & {"numpy", "scipy", "numba"}) and "torch" not in libraries and not converts
    )


def main() -> None:
    try:
        module = ast.parse(sys.stdin.buffer.read())
    except (SyntaxError, ValueError) as error:
        sys.exit(str(error).replace("<unknown>, ", ""))
    for node in module.body:
        if isinstance(node, ast.FunctionDef):
            # A Triton kernel is launched on a grid by some other function, not called.
            decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
            if not any(decorator.startswith("triton.") for decorator in decorators):
                print(
                    "numpy_function" if takes_numpy(node, module) else "function",
                    node.name,
                    sep="\t",
                )
                print_parameters("parameter", node)
        elif isinstance(node, ast.ClassDef):
            methods = {f.name: f for f in node.body if isinstance(f, ast.FunctionDef)}
            if "forward" in methods and "backward" not in methods:
                print("module", node.name, sep="\t")
                print_parameters("parameter", methods["forward"], skip=1)
                if "__init__" in methods:
                    print_parameters("init", methods["__init__"], skip=1)


if __name__ == "__main__":
    main()

"""What a kernel's file offers: a function, a class, a factory, a method, or the KernelBench form."""

from __future__ import annotations

import inspect
import random
import sys
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any

from . import objects, signatures, written_for
from .channel import Message
from .framework import framework
from .interface import Interface, names_of
from .loading import Tree, attribute_of
from .parameters import parameters_of

Arguments = tuple[list[Any], dict[str, Any]]
_BATCH_GLOBAL = "batch_size"


def reseed(seed: int, everything: bool = True) -> None:
    framework.seed(seed, everything)
    if everything:
        random.seed(seed)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed(seed % 2**32)


def call_with_known(function: Callable[..., Any], offered: dict[str, Any]) -> Any:
    """Pass only the arguments that the function asks for."""
    parameters = parameters_of(function)
    takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    return function(**{k: v for k, v in offered.items() if takes_all or k in parameters})


def import_ahead(tree: Tree, symbol: Message, up: int) -> None:
    """Imports a module, or only as far as the package `up` levels above it."""
    # What an import draws must be alike in every worker, wherever along the way it was forked.
    tree.import_packages(symbol, max(up, 1), lambda: reseed(0))
    if up == 0:
        reseed(0)
        tree.module(symbol)


class Entry:
    def __init__(self, tree: Tree, request: Message) -> None:
        symbol = request["entry"]
        import_ahead(tree, symbol, 0)
        self._module: ModuleType = tree.module(symbol)
        offered = [name for name in request["default_entries"] if hasattr(self._module, name)]
        name = symbol["attribute"] or [*offered, "run"][0]
        self._name = name
        self._target, self._method = (
            (attribute_of(self._module, name, self._module), "")
            if request["takes_self"]
            else _target_and_method(self._module, name, request["has_init"])
        )
        self.is_kernelbench = request["own_inputs"] and hasattr(self._module, "get_inputs")
        self._needs_construction = inspect.isclass(self._target) or request["has_init"]
        self.renamed: dict[str, str] = {}
        self.has_state = self._needs_construction or isinstance(self._target, framework.Module)

    def hints(self) -> signatures.Hints:
        """Of the call's parameters, as far as they are known before anything is constructed."""
        return signatures.hints_of(self._called())

    def described(self) -> str:
        """For the other sides' workers."""
        options = names_of(self._target) if self._needs_construction else []
        # What a factory makes is not known yet.
        is_factory = self._needs_construction and not inspect.isclass(self._target)
        parameters = [] if is_factory else names_of(self._called())
        return signatures.pack(signatures.Bases(self.hints(), parameters, options))

    def written_for(self, tree: Tree) -> Message:
        """The framework that its annotations name, and the one that its imports suggest."""
        called = self._called()
        return {
            "annotated_for": written_for.by_annotations(called, self.hints()),
            "imports_suggest": written_for.by_imports(called, self._module, tree.holds),
        }

    def _called(self) -> Any:
        method = self._method or ("forward" if hasattr(self._target, "forward") else "")
        if inspect.isclass(self._target):
            method = method or "__call__"
        return getattr(self._target, method, self._target)

    def recipe(self) -> Message:
        """How to get from its module to what is called."""
        target = self._name.rpartition(".")[0] if self._method else self._name
        if attribute_of(self._module, target, self._module) != self._target:
            raise NotImplementedError("no script repeats an optimizer's steps")
        return {"target": target, "method": self._method, "constructs": self._needs_construction}

    def sizes(self) -> dict[str, int]:
        """The whole-number globals that get_inputs() reads."""
        code = getattr(getattr(self._module, "get_inputs", None), "__code__", None)
        values = {name: vars(self._module).get(name) for name in _names_in(code)}
        return {
            "batch" if name == _BATCH_GLOBAL else name: value
            for name, value in values.items()
            if self.is_kernelbench and type(value) is int and value > 0
        }

    def resize(self, sizes: dict[str, int]) -> None:
        for name, size in sizes.items():
            variable = _BATCH_GLOBAL if name == "batch" else name
            if type(vars(self._module).get(variable)) is int:
                setattr(self._module, variable, size)

    def draw_inputs(self) -> dict[str, Any]:
        return {f"input {index}": value for index, value in enumerate(self._module.get_inputs())}

    def init_arguments(self, configured: dict[str, Any]) -> Arguments:
        if configured or not hasattr(self._module, "get_init_inputs"):
            return [], signatures.conformed_all(configured, signatures.hints_of(self._target))
        given = list(self._module.get_init_inputs())
        if [type(part) for part in given] == [list, dict]:
            return given[0], given[1]
        return given, {}

    def under_own_names(self, arguments: Arguments, request: Message) -> Arguments:
        """Base's arguments for the constructor, as this side's takes them."""
        interface = Interface(self._target, signatures.unpack(request["hints"]).options)
        options = interface.followed(arguments[1])
        self.renamed = interface.renamed
        return [*arguments[0], *options.pop("$args", ())], options

    def construct(self, arguments: Arguments, request: Message) -> Any:
        """What holds the kernel's state."""
        if not self._needs_construction:
            return self._target
        positional, options = self.under_own_names(arguments, request)
        reseed(request["seed"])
        return self._target(*objects.made(positional), **objects.made(options))

    def function_of(self, constructed: Any) -> Any:
        return (
            attribute_of(constructed, self._method, self._module) if self._method else constructed
        )


def _target_and_method(module: ModuleType, name: str, has_init: bool) -> tuple[Any, str]:
    """`Codec.encode` is a method of what a class or a factory makes, or of a module at hand."""
    path, _, method = name.rpartition(".")
    owner = attribute_of(module, path, module) if path else None
    if method == "step" and not has_init and objects.is_optimizer(owner):
        return objects.stepping(owner), ""
    if inspect.isclass(owner):
        is_method = inspect.isfunction(inspect.getattr_static(owner, method, None))
    else:
        from_factory = has_init and callable(owner) and not hasattr(owner, method)
        is_method = from_factory or (isinstance(owner, framework.Module) and not has_init)
    return (owner, method) if is_method else (attribute_of(module, name, module), "")


def _names_in(code: CodeType | None) -> list[str]:
    if code is None:
        return []
    nested = [
        n for inner in code.co_consts if isinstance(inner, CodeType) for n in _names_in(inner)
    ]
    return [*code.co_names, *nested]

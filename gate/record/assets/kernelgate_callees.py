"""Finds the name under which a running piece of code can be imported, and binds its arguments."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import os
import sys
import textwrap
from types import CodeType, FrameType
from typing import Any, NamedTuple

from kernelgate_looks import texts_of
from kernelgate_project import Facts, Project, exporter_of, torch_class
from kernelgate_values import Describer


class Callee(NamedTuple):
    # Its module, file, name and kind, and the names that its code gives to tensors' axes.
    facts: Facts
    # What an entry of the config would name: a function or a class, and a method's name.
    target: tuple[Any, str]
    # Without `self` or `ctx`.
    parameters: list[inspect.Parameter]


def unwrapped(value: Any) -> Any:
    """The function under any decorators, which `torch.library.custom_op` is one of."""
    for _ in range(16):
        if isinstance(value, (staticmethod, classmethod)) or inspect.ismethod(value):
            value = value.__func__
            continue
        held = {} if isinstance(value, type) else getattr(value, "__dict__", {})
        inner = held.get("__wrapped__") or held.get("_init_fn")
        if inner is None:
            break
        value = inner
    return value


def _runs(value: Any, code: CodeType) -> bool:
    function = unwrapped(value)
    return inspect.isfunction(function) and function.__code__ is code


def _parameters(value: Any, skip: int) -> list[inspect.Parameter]:
    options: dict[str, Any] = {}
    if sys.version_info >= (3, 14):
        import annotationlib  # noqa: PLC0415

        # An annotation may name what is imported only for type checkers.
        options["annotation_format"] = annotationlib.Format.FORWARDREF
    return list(inspect.signature(unwrapped(value), **options).parameters.values())[skip:]


def _place(scope: dict[str, Any]) -> Facts:
    spec = scope.get("__spec__")
    file = scope.get("__file__")
    return {"module": spec.name if spec else "", "file": os.path.realpath(file) if file else ""}


def _axis_names(code: CodeType) -> dict[str, list[str]]:
    """The names in each `rows, width = x.shape`, by the tensor's name."""
    found: dict[str, list[str]] = {}
    with contextlib.suppress(OSError, SyntaxError):
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(code)))):
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple):
                tensor, _, attribute = ast.unparse(node.value).partition(".")
                if attribute in ("shape", "size()"):
                    found.setdefault(tensor, [ast.unparse(name) for name in node.targets[0].elts])
    return found


def _callee(scope: dict[str, Any], name: str, kind: str, code: CodeType, *rest: Any) -> Callee:
    facts = {**_place(scope), "name": name, "kind": kind, "axes": _axis_names(code)}
    return Callee(
        facts | {"code": [os.path.realpath(code.co_filename), code.co_firstlineno]}, *rest
    )


def function_of(frame: FrameType) -> Callee | None:
    """A function, a static method, or the `forward` of an autograd function."""
    code, scope = frame.f_code, frame.f_globals
    name = code.co_name
    if _runs(scope.get(name), code):
        target = (unwrapped(scope[name]), "")
        return _callee(scope, name, "function", code, target, _parameters(scope[name], 0))
    for owner in list(scope.values()):
        member = vars(owner).get(name) if issubclass(type(owner), type) else None
        if not isinstance(member, (staticmethod, classmethod)) or not _runs(member, code):
            continue
        if issubclass(owner, torch_class("autograd.Function")):
            if name != "forward":
                return None
            parameters = _parameters(member, 0 if "setup_context" in vars(owner) else 1)
            path = f"{owner.__name__}.apply"
            return _callee(scope, path, "autograd", code, (owner, "apply"), parameters)
        parameters = _parameters(member, int(isinstance(member, classmethod)))
        path = f"{owner.__name__}.{name}"
        return _callee(scope, path, "function", code, (owner, name), parameters)
    return None


def method_of(code: CodeType, owner: type) -> Callee | None:
    """None for an overridden one, which only `super()` reaches."""
    name, module = code.co_name, sys.modules.get(owner.__module__)
    member = inspect.getattr_static(owner, name, None)
    if module is None or isinstance(member, property) or not _runs(member, code):
        return None
    is_module = issubclass(owner, torch_class("nn.Module"))
    if is_module and name == "__call__":
        return None
    is_the_call = name == ("forward" if is_module else "__call__")
    path = owner.__qualname__ + ("" if is_the_call else f".{name}")
    target = (owner, "" if is_the_call else name)
    is_step = name == "step" and issubclass(owner, torch_class("optim.Optimizer"))
    kind = "optimizer" if is_step else "method"
    return _callee(vars(module), path, kind, code, target, _parameters(member, 1))


def unbound_method_of(code: CodeType, owner: type, project: Project) -> Callee | None:
    """A method or a property as a function, which takes a copy of its object as `self`."""
    owner = next((each for each in owner.__mro__ if project.symbol_of(each)), object)
    member, name = inspect.getattr_static(owner, code.co_name, None), code.co_name
    if isinstance(member, property):
        member, name = member.fget, f"{name}.fget"
    takes_self = code.co_argcount > 0 and code.co_varnames[0] == "self"
    if not (takes_self and _runs(member, code)) or issubclass(
        owner, torch_class("optim.Optimizer")
    ):
        return None
    scope, path = vars(sys.modules[owner.__module__]), f"{owner.__name__}.{name}"
    return _callee(scope, path, "unbound", code, (owner, name), _parameters(member, 0))


def local_function(frame: FrameType) -> Callee:
    code = frame.f_code
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    names = [name for name in code.co_varnames[: code.co_argcount] if name.isidentifier()]
    facts = {**_place(frame.f_globals), "name": f"<locals>.{code.co_name}", "kind": "function"}
    return Callee(facts | {"axes": {}}, (None, ""), [inspect.Parameter(n, kind) for n in names])


@functools.cache
def constructor_parameters(code: CodeType, owner: type) -> list[inspect.Parameter] | None:
    """None unless this is the class's outermost `__init__`."""
    member = inspect.getattr_static(owner, "__init__")
    return _parameters(member, 1) if _runs(member, code) else None


def names(entry: str, target: tuple[Any, str], root: str) -> bool:
    """Whether `MODULE:NAME` or `FILE.py:NAME` leads to the target. It imports nothing."""
    where, _, path = entry.rpartition(":")
    main = sys.modules["__main__"]
    if where.endswith(".py"):
        file = os.path.realpath(os.path.join(root, where))
        scopes = [getattr(each, "__dict__", {}) for each in list(sys.modules.values())]
        ending = os.path.basename(file)
        near = [scope for scope in scopes if str(scope.get("__file__")).endswith(ending)]
        scope = next((each for each in near if _place(each)["file"] == file), {})
    else:
        place = _place(vars(main))
        is_main = where in (place["module"], os.path.basename(place["file"]).removesuffix(".py"))
        scope = getattr(sys.modules.get(where, main if is_main else None), "__dict__", {})
    first, _, method = path.partition(".")
    found = scope.get(first)
    if found is None:
        return False
    # As in `layer_norm = LayerNormFunction.apply`.
    if inspect.ismethod(found):
        method = found.__name__
        found = found.__self__
    if unwrapped(found) is not target[0]:
        return False
    return method == target[1] or (method, target[1]) in (("forward", ""), ("", "apply"))


def bound(
    parameters: list[inspect.Parameter], given: Any, describer: Describer, in_order: bool = False
) -> list[Facts]:
    """A call's arguments. Defaults are left out, unless a later argument needs their places."""
    extra = any(given.get(p.name) for p in parameters if p.kind is p.VAR_POSITIONAL)
    arguments = []
    for parameter in parameters:
        value, default = given.get(parameter.name), parameter.default
        if parameter.kind is parameter.VAR_POSITIONAL:
            items = [(f"{parameter.name}{index}", item) for index, item in enumerate(value)]
        elif parameter.kind is parameter.VAR_KEYWORD:
            items = list(value.items())
        else:
            is_plain = type(value) is type(default) and type(value) in (int, float, str)
            is_default = value is default or (is_plain and value == default)
            holds_a_place = extra or in_order or parameter.kind is parameter.POSITIONAL_ONLY
            holds_a_place &= parameter.kind is not parameter.KEYWORD_ONLY
            items = [] if is_default and not holds_a_place else [(parameter.name, value)]
        how = {"passed": parameter.kind.name, "typed": parameter.annotation is not parameter.empty}
        arguments += [{"key": name, **how, **describer.describe(item)} for name, item in items]
    return arguments


def default_texts(parameters: list[inspect.Parameter], arguments: list[Facts]) -> list[Facts]:
    """The text and paths in the defaults that a call took, as a replay would take them too."""
    given = {argument["key"] for argument in arguments}
    return [
        {"key": parameter.name, "kind": "str", "text": text}
        for parameter in parameters
        if parameter.name not in given and parameter.default is not parameter.empty
        for text in texts_of(parameter.default)
    ]


class Finder:
    """Which of the code that runs is a callee that counts."""

    def __init__(self, settings: Facts, project: Project) -> None:
        self._settings = settings
        self._project = project
        self._callees: dict[tuple[int, Any, bool], Callee | None] = {}
        self._owners: dict[type, bool] = {}

    def _cares_for(self, owner: type) -> bool:
        if owner not in self._owners:
            module = sys.modules.get(owner.__module__)
            named = [each.rpartition(":")[2].split(".")[0] for each in self._settings["entries"]]
            is_own = self._project.holds(getattr(module, "__file__", None))
            self._owners[owner] = is_own or owner.__name__ in named
        return self._owners[owner]

    def notes_constructor_of(self, owner: type) -> bool:
        """One of torch's own modules may be given to one of the project's."""
        return self._cares_for(owner) or owner.__module__.startswith("torch.nn.modules.")

    def callee_of(self, frame: FrameType, owner: type, unbound: bool = False) -> Callee | None:
        code = frame.f_code
        key = (id(code), owner, unbound)
        if key in self._callees:
            return self._callees[key]
        self._callees[key] = None
        is_method = any(code.co_name in vars(base) for base in owner.__mro__)
        if unbound:
            found = unbound_method_of(code, owner, self._project)
        else:
            found = method_of(code, owner) if is_method and self._cares_for(owner) else None
            found = found or function_of(frame)
        if found is None and not (is_method or unbound) and code.co_flags & inspect.CO_NESTED:
            found = local_function(frame)
        if found is not None:
            facts, entries = found.facts, self._settings["entries"]
            facts["asked"] = [e for e in entries if names(e, found.target, self._settings["root"])]
            if self._settings["for_a_change"] and facts["module"] in sys.modules:
                facts["exporter"] = exporter_of(facts["module"], facts["name"].partition(".")[0])
            if facts["asked"] if entries else self._project.holds(facts["file"]):
                self._callees[key] = found
        return self._callees[key]

"""The version of a function: a hash of its syntax tree, and of every definition that it can reach.

Comments, docstrings, layout, parameters' type hints and the file that a definition is in are left out, since
they cannot change a result. Sources are parsed and never imported, so the graph loads without torch.
"""

import ast
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pancancer_assets.lake.digests import digest_of

_FOLLOWED = "pancancer_assets"
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (ast.FunctionDef, ast.Lambda, *_COMPREHENSIONS)
_IGNORED_FIELDS = {"ctx", "kind", "returns", "type_comment"}

Scope = Mapping[str, str | None]
"""What each name stands for: a dotted path, or None for a local variable."""


class Definition(NamedTuple):
    """A function, class or constant at the top level of a module."""

    module: str
    name: str

    @classmethod
    def of(cls, value: Any) -> Definition:
        """Where a function or class is defined. A method counts as its class."""
        return cls(value.__module__, value.__qualname__.partition(".")[0])


class _Module(NamedTuple):
    scope: Scope
    statements: dict[str, list[ast.stmt]]


def code_version(roots: Iterable[Definition]) -> str:
    """The roots' own decorators are left out: they declare a step, and do not compute it."""
    return digest_of(list(reached(roots).values()))[:16]


def reached(roots: Iterable[Definition]) -> dict[Definition, tuple[str, list[int]]]:
    """Each definition that the roots reach, with its own hash and the places here of those that it names."""
    order = list(dict.fromkeys(roots))
    count, places = len(order), {definition: place for place, definition in enumerate(order)}
    found = {}
    for place, definition in enumerate(order):
        text, references = _summary(definition, place < count)
        for reference in references:
            if places.setdefault(reference, len(order)) == len(order):
                order.append(reference)
        found[definition] = text, [places[reference] for reference in references]
    return found


@cache
def _summary(definition: Definition, is_root: bool) -> tuple[str, list[Definition]]:
    """The hash of a definition's own text, and the definitions that it names, in order."""
    module = _module(definition.module)
    if module is None or definition.name not in module.statements:
        raise ValueError(f"{'.'.join(definition)} cannot be versioned: define it at the top of a module")
    tokens: list[Any] = []
    for statement in module.statements[definition.name]:
        _read(statement, module.scope, tokens, decorated=not is_root)
    text = digest_of([None if isinstance(token, Definition) else token for token in tokens])
    return text, [token for token in tokens if isinstance(token, Definition)]


def _read(node: Any, scope: Scope, tokens: list[Any], decorated: bool = True) -> None:
    """Add the node's tokens, with a `Definition` in place of each name that stands for one."""
    match node:
        case ast.Name(ctx=ast.Load()) | ast.Attribute() if dotted := _dotted(node, scope):
            tokens += _resolve(dotted)
        case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Expr(ast.Constant(str())):
            pass
        case ast.arg():
            tokens.append(node.arg)
        case ast.Constant():
            tokens.append(repr(node.value))
        case list():
            for item in node:
                _read(item, scope, tokens)
        case ast.AST():
            inner = {**scope, **_bound(node)} if isinstance(node, _SCOPES) else scope
            tokens.append(type(node).__name__)
            if isinstance(node, _COMPREHENSIONS):  # Its first iterable is evaluated outside it.
                _read(node.generators[0].iter, scope, tokens)
            for field, value in ast.iter_fields(node):
                declares = field == "decorator_list" and not decorated and isinstance(node, ast.FunctionDef)
                if field not in _IGNORED_FIELDS and value not in (None, []) and not declares:
                    tokens.append(field)
                    _read(value, scope if field in ("args", "decorator_list") else inner, tokens)
            tokens.append("end")
        case _:
            tokens.append(node)


def _dotted(node: ast.expr, scope: Scope) -> str | None:
    if isinstance(node, ast.Attribute):
        return (start := _dotted(node.value, scope)) and f"{start}.{node.attr}"
    return scope.get(node.id) if isinstance(node, ast.Name) else None


@cache
def _resolve(dotted: str) -> list[Definition | str]:
    """A definition and the attributes that follow it. Another package's name stays text."""
    name, *rest = dotted.split(".")
    while rest and _file(f"{name}.{rest[0]}"):
        name = f"{name}.{rest.pop(0)}"
    if (module := _module(name)) is None:
        return [dotted]
    if not rest:
        return [Definition(name, key) for key in sorted(module.statements)]
    if rest[0] in module.statements:
        return [Definition(name, rest[0]), *rest[1:]]
    imported = module.scope.get(rest[0])
    return _resolve(".".join([imported, *rest[1:]])) if imported else [*rest]


def _bound(node: ast.AST) -> dict[str, str | None]:
    """The names that a module, function or comprehension binds."""
    names: dict[str, str | None] = {}
    outer: set[str] = set()
    for child in _in_scope(node):
        match child:
            case ast.Import():
                for alias in child.names:
                    top = alias.name.partition(".")[0]
                    names[alias.asname or top] = alias.name if alias.asname else top
            case ast.ImportFrom():
                names |= {alias.asname or alias.name: f"{child.module}.{alias.name}" for alias in child.names}
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name) | ast.ClassDef(name):
                names.setdefault(name, None)
            case ast.Global():
                outer.update(child.names)
    return {name: target for name, target in names.items() if name not in outer}


def _in_scope(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, (*_SCOPES, ast.ClassDef)):
            yield from _in_scope(child)


@cache
def _module(name: str) -> _Module | None:
    """A statement that binds no name, such as `TABLE.update(...)`, counts with every definition."""
    if (file := _file(name)) is None:
        return None
    scope: dict[str, str | None] = {}
    statements: dict[str, list[ast.stmt]] = {}
    effects = []
    for statement in ast.parse(file.read_bytes()).body:
        bound = _bound(ast.Module([statement], []))
        for key, target in bound.items():
            scope[key] = target or f"{name}.{key}"
            if target is None:
                statements.setdefault(key, []).append(statement)
        if not bound:
            effects.append(statement)
    return _Module(scope, {key: own + effects for key, own in statements.items()})


@cache
def _file(name: str) -> Path | None:
    top, *parts = name.split(".")
    if not top.startswith(_FOLLOWED):
        return None
    path = Path(sys.modules[top].__path__[0], *parts)
    return next(filter(Path.is_file, [path.with_suffix(".py"), path / "__init__.py"]), None)

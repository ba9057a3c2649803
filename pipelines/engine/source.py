"""A hash of the source code that a job can reach. The code is read, not imported.

From each root it follows names, through imports, to the definitions in our packages. Comments,
docstrings, annotations, error messages and methods that nothing reached names are left out.
"""

import ast
import hashlib
import inspect
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any, NamedTuple

_PACKAGES = ("competition", "pipelines")
# A job names the one entry of these that it uses, so that a new entry reruns nothing.
_REGISTRIES = {"EDIT_FORMS", "TASKS"}
_CALLED_BY_LIBRARIES = {"forward", "backward"}
_WHOLE = "*"


class _Part(NamedTuple):
    """A top-level statement, or a method."""

    names: frozenset[str]
    method: str
    text: str
    uses: frozenset[tuple[str, str]]
    """The module and name of each definition that it refers to."""
    attributes: frozenset[str]


def source_digests(*roots: Any) -> dict[str, str]:
    """By module. A root is a function, a class, or the name of a module, which counts whole."""
    found = {(_name_of(root), _definition_of(root)) for root in roots}
    return _digests(frozenset((*root, _text(root[0])) for root in found))


def _name_of(root: Any) -> str:
    return root if isinstance(root, str) else root.__module__


def _definition_of(root: Any) -> str:
    is_named = inspect.isclass(root) or inspect.isfunction(root)
    return root.__name__ if is_named and root.__qualname__.isidentifier() else _WHOLE


@cache
def _digests(roots: frozenset[tuple[str, str, str]]) -> dict[str, str]:
    """A root's text is in the cache's key, since a user's own file can change between calls."""
    wanted = {root[:2] for root in roots}
    parts: dict[str, list[_Part]] = {}
    reached: dict[str, set[_Part]] = {}
    attributes, size = set(_CALLED_BY_LIBRARIES), -1
    while size != (size := sum(map(len, reached.values())) + len(wanted)):
        for module, name in list(wanted):
            if module not in parts:
                parts[module] = _parts(module, _text(module))
            for part in parts[module]:
                is_called = part.method in attributes or part.method[:2] in ("", "__")
                if name == _WHOLE or (name in part.names and is_called):
                    reached.setdefault(module, set()).add(part)
                    wanted |= part.uses
                    attributes |= part.attributes
    texts = {m: "\n".join(p.text for p in parts[m] if p in own) for m, own in reached.items()}
    return {m: hashlib.sha256(t.encode()).hexdigest()[:12] for m, t in texts.items() if t.strip()}


def _text(module: str) -> str:
    path = _path(module)
    return path.read_text("utf-8") if path else ""


def _path(module: str) -> Path | None:
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):  # a script, or code that was typed in
        return None
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


@cache
def _parts(module: str, text: str) -> list[_Part]:
    tree, imported = _Bare().visit(ast.parse(text)), {}
    for node in ast.walk(tree):
        for name, target in _imports(module, node):
            imported[name] = target

    def part(node: ast.AST, names: set[str], method: str = "") -> _Part:
        uses, attributes = set(), set()
        for inner in ast.walk(node):
            if isinstance(inner, ast.Name) and inner.id not in _REGISTRIES:
                uses.add(imported.get(inner.id, (module, inner.id)))
            elif isinstance(inner, ast.Attribute):
                attributes.add(inner.attr)
                if owner := isinstance(inner.value, ast.Name) and imported.get(inner.value.id):
                    uses.add((_submodule(*owner), inner.attr))
        text = ast.unparse(node)
        return _Part(frozenset(names), method, text, frozenset(uses), frozenset(attributes))

    # A module passes on the names that it imports.
    passed_on = (({name}, {target}) for name, target in imported.items() if name not in _REGISTRIES)
    found = [_Part(frozenset(n), "", "", frozenset(t), frozenset()) for n, t in passed_on]
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            methods = [own for own in node.body if isinstance(own, ast.FunctionDef)]
            node.body = [own for own in node.body if own not in methods]
            found += [part(node, {node.name}), *(part(m, {node.name}, m.name) for m in methods)]
        elif isinstance(node, ast.FunctionDef):
            found.append(part(node, {node.name}))
        elif not isinstance(node, ast.Import | ast.ImportFrom):
            targets = getattr(node, "targets", [getattr(node, "target", ast.Pass())])
            names = (inner for target in targets for inner in ast.walk(target))
            found.append(part(node, {name.id for name in names if isinstance(name, ast.Name)}))
    return found


def _imports(module: str, node: ast.AST) -> Iterator[tuple[str, tuple[str, str]]]:
    if isinstance(node, ast.ImportFrom):
        source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
        if source.partition(".")[0] in _PACKAGES:
            yield from ((own.asname or own.name, (source, own.name)) for own in node.names)


def _submodule(package: str, name: str) -> str:
    """`package.name`, where that is a module. Asking in another module would import it."""
    path = _path(package)
    return f"{package}.{name}" if path and path.stem == "__init__" else package


class _Bare(ast.NodeTransformer):
    """Takes out what cannot change a result."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise()

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_keyword(self, node: ast.keyword) -> ast.AST | None:
        return None if node.arg == "description" else self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.annotation = ast.Constant(...)
        return self.generic_visit(node)

"""Which source files and libraries a module runs, so that a change to any of them is noticed."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from ser.core.libraries import installed_with, library_versions

ROOT = Path(__file__).parents[2]


def source_files(*modules: str) -> set[Path]:
    """The files of these modules, and of all that they import from ser or their own project."""
    roots = {top: _root_of(top) for top in {"ser", *(name.partition(".")[0] for name in modules)}}
    # An installed package has other people's libraries beside it. A project has its own modules.
    projects = [root for root in roots.values() if not root.name.endswith("-packages")]
    for top in [top for top, root in roots.items() if root not in (ROOT, *projects)]:
        roots |= dict.fromkeys(installed_with(top), roots[top])
    found: set[Path] = set()
    waiting, seen = set(modules), set()
    while waiting:
        seen.add(module := waiting.pop())
        top, parent = module.partition(".")[0], module.rpartition(".")[0]
        places = [roots[top]] if top in roots else projects
        if path := next(filter(None, (_source_file(root, module) for root in places)), None):
            found.add(path)
            package = module if path.stem == "__init__" else parent
            waiting |= {parent or top, *(resolve_name(n, package) for n in _imports(path))} - seen
    return found


def libraries_of(paths: Iterable[Path]) -> list[str]:
    """The name and version of each library that these files import."""
    return library_versions(name for p in paths if p.suffix == ".py" for name in _imports(p))


def digest_files(paths: Iterable[Path]) -> str:
    """Source files count with their libraries, so that an upgrade outdates what they cached."""
    paths = list(paths)
    contents = b"".join(sorted(hashlib.sha256(path.read_bytes()).digest() for path in paths))
    return hashlib.sha256(contents + "\n".join(libraries_of(paths)).encode()).hexdigest()


def code_digest(*modules: str) -> str:
    return digest_files(source_files(*modules))


def _root_of(package: str) -> Path:
    """The folder that holds a top-level module or package."""
    if _source_file(ROOT, package) or not (spec := find_spec(package)):
        return ROOT
    return Path(next(iter(spec.submodule_search_locations or []), str(spec.origin))).parent


@cache
def _source_file(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    return next((p for p in (base.with_suffix(".py"), base / "__init__.py") if p.is_file()), None)


@cache
def _imports(path: Path) -> list[str]:
    """Relative imports start with a dot."""
    names = []
    for node in _executed(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            names += [base + alias.name for alias in node.names]
            names.append(base.removesuffix(".") if node.module else base)
    return names


def _executed(node: ast.AST) -> Iterator[ast.AST]:
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            if not (isinstance(child, ast.If) and getattr(child.test, "id", "") == "TYPE_CHECKING"):
                yield child
                yield from _executed(child)

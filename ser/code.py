"""Which source files and libraries a module runs, so that a change to any of them is noticed."""

import ast
import hashlib
import threading
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from ser.libraries import library_versions

ROOT = Path(__file__).parent.parent
_parsing = threading.Lock()  # Python 3.11's parser can fail when two threads use it at once.


def source_files(*modules: str) -> set[Path]:
    """The files of these modules and of all that they import from the same project."""
    packages = {"ser", *(module.partition(".")[0] for module in modules)}
    found: set[Path] = set()
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        path = _source_file(ROOT, module) if module.partition(".")[0] in packages else None
        if path and path not in found:
            found.add(path)
            package = module if path.stem == "__init__" else module.rpartition(".")[0]
            waiting.append(module.rpartition(".")[0])
            waiting += [package + name if name[0] == "." else name for name in _imports(path)]
    return found


def libraries_of(paths: Iterable[Path]) -> list[str]:
    """The name and version of each library that these files import."""
    return library_versions(name for p in paths if p.suffix == ".py" for name in _imports(p))


def digest_files(paths: Iterable[Path]) -> str:
    """Source files count with their libraries, so that an upgrade outdates what they cached."""
    paths = sorted(paths)
    contents = b"".join(hashlib.sha256(path.read_bytes()).digest() for path in paths)
    return hashlib.sha256(contents + "\n".join(libraries_of(paths)).encode()).hexdigest()


def code_digest(*modules: str) -> str:
    return digest_files(source_files(*modules))


@cache
def _source_file(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    return next((p for p in (base.with_suffix(".py"), base / "__init__.py") if p.is_file()), None)


@cache
def _imports(path: Path) -> list[str]:
    """Relative imports start with a dot."""
    with _parsing:
        tree = ast.parse(path.read_bytes())
    names = []
    for node in _executed(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = ".".join([*[""] * node.level, *filter(None, [node.module])])
            names += [f"{base}.{alias.name}" for alias in node.names] + [base] * bool(base)
    return names


def _executed(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        only_for_types = isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"
        if isinstance(child, ast.stmt | ast.excepthandler | ast.match_case) and not only_for_types:
            yield child
            yield from _executed(child)

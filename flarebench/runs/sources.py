"""Fingerprints of the code that a run trains with, so that editing it gives a new run and not the old scores.

They cover what the code says, not its comments or layout, and nothing is imported to take them.
"""

import ast
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

import xxhash

from data_prep.plumbing.errors import InputError

RELEASED = Path(__file__).with_name("released.txt")  # the release's digest of TRAINING_CODE; `make pin` writes it
ROOT = Path(__file__).resolve().parents[2]
TRAINING_CODE = (
    "data_prep/channels.py",
    "data_prep/darkening.py",
    "data_prep/frames.py",
    "data_prep/samples.py",
    "flarebench/data/*.py",
    "flarebench/models/*.py",
    "flarebench/networks/*.py",
    "flarebench/runs/fit.py",
    "flarebench/runs/scoring.py",
    "flarebench/training/*.py",
    "flarebench/verification/calibration.py",
    "flarebench/verification/decisions.py",
    "flarebench/verification/skill.py",
)
# Upgrading these keeps a run's hash; config.yaml records their versions.
LIBRARIES = {"data_prep", "flarebench", "pytorch_lightning", "timm", "torch", "torchmetrics", "torchvision"}


def code_fingerprints(targets: Iterable[str]) -> dict[str, str]:
    """Empty for an untouched release without parts of the user's own, which so keeps its hashes."""
    found = {}
    if training_digest() != _released_digest():
        found["edited_code"] = training_digest()
    own = tuple(sorted(target for target in set(targets) if not _is_library(target)))
    if own:
        found["own_code"] = _own_digest(own)
    return found


@cache
def training_digest() -> str:
    return _digest(file for pattern in TRAINING_CODE for file in sorted(ROOT.glob(pattern)))


@cache
def _released_digest() -> str:
    return RELEASED.read_text(encoding="utf-8").strip()


@cache
def _own_digest(targets: tuple[str, ...]) -> str:
    """Of the targets' modules, and of whatever those import from their own packages or from uninstalled files."""
    packages = {target.partition(".")[0] for target in targets}
    installed = [Path(sysconfig.get_path(name)) for name in ("purelib", "platlib")]
    files: dict[str, Path] = {}
    waiting = list(targets)
    while waiting:
        for module in _modules_along(waiting.pop()):
            file = Path(module.origin or "")
            foreign = module.name.partition(".")[0] not in packages and any(map(file.is_relative_to, installed))
            if file.suffix == ".py" and module.name not in files and not foreign:
                files[module.name] = file
                waiting += _imports(file, module.parent or "")
    return _digest(files[name] for name in sorted(files))


def _is_library(name: str) -> bool:
    return name.partition(".")[0] in LIBRARIES | sys.stdlib_module_names


def _modules_along(name: str) -> Iterator[ModuleSpec]:
    """The modules a, a.b and so on that importing `a.b.c` would run."""
    top, *rest = name.split(".")
    module = (
        importlib.util.find_spec(top) if top.isidentifier() and top != "__main__" and not _is_library(top) else None
    )
    while module:
        yield module
        if not (rest and module.submodule_search_locations):
            return
        inner = PathFinder.find_spec(rest[0], list(module.submodule_search_locations))
        if inner:
            inner.name = f"{module.name}.{rest.pop(0)}"
        module = inner


def _imports(file: Path, package: str) -> Iterator[str]:
    for node in ast.walk(_parse(file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def _parse(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}. Correct it.") from None


def _digest(files: Iterable[Path]) -> str:
    return xxhash.xxh3_64_hexdigest(ascii([_meaning(_parse(file)) for file in files]).encode())


def _meaning(node: Any) -> Any:
    """A syntax tree as plain values. Unlike `ast.dump`, it is the same in every version of Python."""
    if isinstance(node, list):
        return [_meaning(item) for item in node if not _says_nothing(item)]
    if isinstance(node, ast.AST):
        return type(node).__name__, {k: _meaning(v) for k, v in ast.iter_fields(node) if v is not None and v != []}
    return node


def _says_nothing(node: Any) -> bool:
    """A docstring."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


if __name__ == "__main__":
    print(training_digest())

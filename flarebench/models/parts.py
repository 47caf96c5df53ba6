"""Parts that a config names, as Hydra writes them: a `_target_` and its arguments. Importable without torch."""

import difflib
import functools
import inspect
import pkgutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from data_prep.plumbing.errors import InputError

TARGET, PARTIAL = "_target_", "_partial_"
Part = dict[str, Any]


def resolve(target: str) -> Callable[..., Any]:
    if ":" in target:
        raise InputError(f"Write {target} with dots alone: {target.replace('.py:', ':').replace(':', '.')}.")
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(
            f"Can't import {target}: {error}. Check its spelling, and that its module is installed or in this folder."
        ) from None


def factory(part: Mapping[str, Any]) -> functools.partial[Any]:
    """The part's target with its arguments filled in. Arguments that are parts themselves are built."""
    arguments = {key: build_nested(value) for key, value in part.items() if key not in (TARGET, PARTIAL)}
    return functools.partial(resolve(part[TARGET]), **arguments)


def build(part: Mapping[str, Any]) -> Any:
    return factory(part) if part.get(PARTIAL) else factory(part)()


def build_nested(value: Any) -> Any:
    if isinstance(value, Mapping):
        return build(value) if TARGET in value else {key: build_nested(item) for key, item in value.items()}
    return [build_nested(item) for item in value] if isinstance(value, list) else value


def describe(make: Callable[..., Any]) -> Part:
    """The part that names a class, or a `functools.partial` of one."""
    arguments = make.keywords if isinstance(make, functools.partial) else {}
    target = make.func if isinstance(make, functools.partial) else make
    name = getattr(target, "__qualname__", "<an object>")
    if "<" in name:
        raise InputError(
            "A checkpoint could not rebuild this network. Give a class that its module defines at the top level, "
            "or functools.partial(ThatClass, ...), not an object."
        )
    return {TARGET: f"{target.__module__}.{name}"} | arguments


def plain(config: Any) -> Any:
    """As values that a checkpoint can hold, since it is loaded without unpickling objects."""
    if isinstance(config, np.generic):
        return config.item()
    if config is None or isinstance(config, str | int | float):
        return config
    if isinstance(config, Mapping):
        return {key: plain(value) for key, value in config.items()}
    if isinstance(config, Sequence):
        return tuple(map(plain, config)) if isinstance(config, tuple) else list(map(plain, config))
    raise InputError(
        f"A checkpoint can't hold the argument {config!r}. Give numbers, text, lists or dicts; "
        f"for a class, as in {{'{TARGET}': 'torch.nn.GELU', '{PARTIAL}': True}}."
    )


def out_of_script(config: Any, trust: Collection[str]) -> Any:
    """With each class that a training script defined taken from the trusted module that has it."""
    if not isinstance(config, Mapping):
        return config
    config = {key: out_of_script(value, trust) for key, value in config.items()}
    script, _, name = str(config.get(TARGET)).partition(".")
    if script != "__main__" or script in trust:
        return config
    for module in trust:
        if hasattr(resolve(module), name):
            return config | {TARGET: f"{module}.{name}"}
    raise InputError(
        f"This checkpoint's {name} was defined in its training script. Copy it to a file such as mine.py, and add "
        "--trust mine, or in Python trust=['mine']. Within that script, give trust=['__main__']."
    )


def targets(config: Any) -> Iterator[str]:
    """Every `_target_` in a config, at any depth."""
    if isinstance(config, Mapping):
        if TARGET in config:
            yield str(config[TARGET])
        config = list(config.values())
    if isinstance(config, list | tuple):
        for item in config:
            yield from targets(item)


def check_trusted(config: Any, trust: Collection[str]) -> None:
    """Refuse, before importing it, any target in a checkpoint's config that lies outside the modules of `trust`."""
    for target in targets(config):
        _check_module(target.rpartition(".")[0] or target, target, trust)
        # A trusted module's own imports, as in mine.os.system, are not trusted.
        _check_module(getattr(resolve(target), "__module__", None) or "builtins", target, trust)


def _check_module(module: str, target: str, trust: Collection[str]) -> None:
    if not any(f"{module}.".startswith(f"{trusted}.") for trusted in trust):
        raise InputError(
            f"This checkpoint would run {target}, from the module {module}. If you trust that code and the "
            f"checkpoint, add --trust {module}, or in Python trust=['{module}']."
        )


def check_arguments(key: str, target: Callable[..., Any], names: Collection[str], partial: bool = False) -> None:
    """Refuse arguments that `target` doesn't take, and unless `partial` the lack of one that it needs."""
    try:
        signature = inspect.signature(target)
    except ValueError:  # built into Python or torch, without a signature
        return
    bind = signature.bind_partial if partial else signature.bind
    try:
        bind(**dict.fromkeys(names))
    except TypeError as error:
        unknown = [name for name in names if name not in signature.parameters]
        close = difflib.get_close_matches(unknown[0], signature.parameters, n=1) if unknown else []
        advice = f"Did you mean {key}.{close[0]}?" if close else f"Check the keys under {key}."
        raise InputError(f"{key}: {target.__name__} {str(error).replace('missing', 'lacks')}. {advice}") from None

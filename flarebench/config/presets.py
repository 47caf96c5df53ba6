"""Reading users' YAML files, with the mistakes that YAML or Hydra would pass over, or explain badly."""

import re
from collections.abc import Iterator
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import yaml
from hydra.plugins.config_source import ConfigLoadError
from omegaconf import OmegaConf

from data_prep.plumbing.errors import InputError
from flarebench.models.settings import Recipe

GLOBAL = "_global_"
RECIPE_NEEDS = [field.name for field in fields(Recipe) if field.default is MISSING]


def read_preset(folder: str, name: str) -> tuple[Any, str | None]:
    """The file's config, and its Hydra package. An experiment sets top-level keys, whether or not it says so."""
    path = Path(folder) / name
    if not path.is_file():
        raise ConfigLoadError(f"Config not found: {path}")
    try:
        text = path.read_text(encoding="utf-8-sig")
        root = yaml.compose(text, yaml.SafeLoader)
        config = OmegaConf.create(text if isinstance(root, yaml.MappingNode) else "{}")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "Indent with spaces, not tabs." if "\\t" in str(error.problem) else "Correct it."
        raise InputError(f"{path}, line {line}: not valid YAML ({error.problem}). {advice}") from None
    if root and not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} is not a list of keys. Write each as `key: value`.")
    _check_values(path, root)
    header = re.search(r"^#\s*@package\s+(\S+)", text, re.MULTILINE)
    package = header[1] if header else GLOBAL if name.startswith("experiment/") else None
    if name.startswith("recipe/") and "defaults" not in config:
        _check_recipe(path, config if package == GLOBAL else {"recipe": config})
    return config, package


def _check_values(path: Path, root: yaml.Node | None) -> None:
    for key, node in _scalars(root):
        where = f"{path}, line {node.start_mark.line + 1}"
        if node.tag.endswith(":int") and re.fullmatch(r"0\d+", node.value):
            raise InputError(f"{where}: YAML reads {node.value} as an octal number. Write {int(node.value)}.")
        if key == "channel" and "," in node.value:
            raise InputError(
                f"{where}: for one model on all these channels, write {node.value.replace(',', '+')}. "
                f"For a run on each, put `channel: {node.value}` under hydra.sweeper.params."
            )


def _scalars(node: yaml.Node | None, key: str = "") -> Iterator[tuple[str, yaml.ScalarNode]]:
    if isinstance(node, yaml.ScalarNode):
        yield key, node
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _scalars(item, key)
    elif isinstance(node, yaml.MappingNode):
        for name, item in node.value:
            yield from _scalars(item, f"{key}.{name.value}".removeprefix("."))


def _check_recipe(path: Path, config: Any) -> None:
    if lacking := [key for key in RECIPE_NEEDS if key not in config.get("recipe", {})]:
        raise InputError(
            f"{path} lacks recipe.{', recipe.'.join(lacking)}. Copy flarebench's conf/recipe/fast.yaml and change it, "
            "or change single keys on the command line, as in recipe.lr=1e-4."
        )

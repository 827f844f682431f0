"""From a file or a dict, and the command line's overrides, to a config."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from texbench.config.model import Config
from texbench.config.yaml_tree import Location, YamlTree
from texbench.errors import UserError
from texbench.options import is_off
from texbench.stats.options import NO_STATISTICS
from texbench.text import read_text

MOST_CONFIG_BYTES = 2**18
#: Lists that may be written as their one item, or left out; and that item's default, where the data has no say.
_LISTS = {"operators": "fusion", "classifier": "ridge", "protocols": None}
_OFF: dict[str, Mapping[str, Any]] = {"selection": {"type": "none"}, "statistics": NO_STATISTICS}


@dataclass(frozen=True)
class Overrides:
    manifest: Path | None = None
    positive: str | None = None
    #: Each as `dotted.key=VALUE`.
    settings: Sequence[str] = ()


def load_config(source: Path | Mapping[str, Any], overrides: Overrides | None = None) -> Config:
    if isinstance(source, Path):
        tree, folder = YamlTree(read_text(source, MOST_CONFIG_BYTES, "config"), str(source)), source.parent
        if not isinstance(tree.value, dict):
            raise UserError(
                f"{source}: a config is a set of keys, with at least `dataset`. Start from `texbench init`."
            )
        fields = {"name": source.stem, **tree.value}
    else:
        tree, folder, fields = YamlTree("", "config"), Path(), copy.deepcopy(dict(source))
    changed = _override(fields, overrides or Overrides())
    try:
        return Config.model_validate(fields, context={"folder": folder})
    except ValidationError as error:
        raise UserError(*(_explained(problem, tree, changed) for problem in error.errors())) from None


def _override(fields: dict[str, Any], overrides: Overrides) -> list[str]:
    """Apply the overrides, and return the dotted keys that `--set` changed."""
    changed = []
    if overrides.manifest:
        _assign(fields, "dataset.manifest", str(overrides.manifest.absolute()))
        _assign(fields, "dataset.simulate", None)
        # The old manifest's root could lead the new one's paths to the old images.
        _assign(fields, "dataset.root", None)
    if overrides.positive is not None:
        _assign(fields, "dataset.positive", overrides.positive)
    for setting in overrides.settings:
        key, equals, text = setting.partition("=")
        if not equals or not all(key.split(".")):
            raise UserError(f"--set {setting}: write it as dotted.key=VALUE, such as classifier.k=5.")
        changed.append(key.strip())
        _assign(fields, changed[-1], YamlTree(text, f"--set {key}").value)
    return changed


def _assign(fields: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = parts = key.split(".")
    top = parts[0]
    # `operators.0.name` also reaches a list that was written as its one item, or left out.
    if parents and top in _LISTS and parts[1].isdigit() and not isinstance(fields.get(top), list):
        if not (only := fields.get(top) or _LISTS[top]):
            raise UserError(f"--set {key}: the config lists no {top}. Set the whole list instead.")
        fields[top] = [only]
    section: Any = fields
    for part in parents:
        slot = _slot(section, part, key)
        child = section[slot] if isinstance(section, list) else section.get(slot)
        if not isinstance(child, dict | list):
            section[slot] = _as_section(part, child)
        section = section[slot]
    section[_slot(section, last, key)] = value


def _as_section(name: str, value: Any) -> dict[str, Any]:
    """A bare name stands for its type. A section that is switched off stays so, apart from the key that is set."""
    if value is None:
        return {}
    return dict(_OFF.get(name, {})) if is_off(value) else {"type": value}


def _slot(section: Any, part: str, key: str) -> Any:
    if not isinstance(section, list):
        return part
    if not (part.isascii() and part.isdigit() and int(part[:9]) < len(section)):
        raise UserError(f"--set {key}: {part!r} is inside a list of {len(section)}. Name the item by number, from 0.")
    return int(part)


def _lies_under(location: Location, key: str) -> bool:
    """List positions are ignored, since a list may be written as its one item."""
    names = [part for part in key.split(".") if not part.isdigit()]
    return [part for part in location if isinstance(part, str)][: len(names)] == names


def _explained(problem: ErrorDetails, tree: YamlTree, changed: Sequence[str]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if any(_lies_under(problem["loc"], setting) for setting in changed):
        place = "--set"
    else:
        place = f"{tree.source}, line {line}" if (line := tree.line_of(problem["loc"])) else tree.source
    message, given = problem["msg"].removeprefix("Value error, "), problem["input"]
    if problem["type"] == "missing":
        message = "this is required. Add it."
    elif problem["type"] == "model_type":
        message = "this must be a section of `key: value` lines. Check the indentation."
    elif problem["type"] not in ("unknown_key", "value_error"):
        message = f"{message}, not {'empty' if given is None else repr(given)[:60]}. Change it."
    return f"{place}: {key + ': ' if key else ''}{message}"

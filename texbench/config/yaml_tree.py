"""YAML as plain dicts, lists and text, with the line of each key.

Scalars stay text until the option that they belong to says what they are. So `positive: no` is the label
"no", `007` keeps its zeros, and `1e-3` becomes a number only where one is wanted.
"""

from typing import Any

import yaml

from texbench.errors import UserError

Location = tuple[str | int, ...]

MOST_NODES = 100_000
_MOST_DEPTH = 20
_NULLS = ("", "~", "null", "Null", "NULL")
_DEFAULT_TAGS = {f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map")}


class YamlTree:
    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self.lines: dict[Location, int] = {}
        self._nodes = 0
        try:
            node = yaml.compose(text, yaml.BaseLoader)
        except yaml.YAMLError as error:
            mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
            place = f"{source}, line {mark.line + 1}" if mark else source
            raise UserError(
                f"{place}: this is not valid YAML ({cause}). Use plain spaces, not tabs or non-breaking ones, close "
                "every bracket, and put text with special characters in single quotation marks."
            ) from None
        except (RecursionError, ValueError, OverflowError) as error:
            raise UserError(f"{source}: this is not a usable config ({error}). Start from `texbench init`.") from None
        self.value = None if node is None else self._plain(node, ())

    def line_of(self, location: Location) -> int | None:
        """The line of a key, or of the nearest section that holds it."""
        known: Location = ()
        for part in location:
            if (*known, part) in self.lines:
                known = (*known, part)
        return self.lines.get(known)

    def _plain(self, node: yaml.Node, location: Location) -> Any:
        self._nodes += 1
        place = f"{self.source}, line {node.start_mark.line + 1}"
        if self._nodes > MOST_NODES or len(location) > _MOST_DEPTH:
            raise UserError(f"{place}: past the limit of {MOST_NODES:,} values, {_MOST_DEPTH} deep. Use fewer aliases.")
        if node.tag not in _DEFAULT_TAGS:
            raise UserError(f"{place}: the tag {node.tag} is not allowed. Write a plain value.")
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in _NULLS else node.value
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.lines[(*location, index)] = item.start_mark.line + 1
            return [self._plain(item, (*location, index)) for index, item in enumerate(node.value)]
        return self._mapping(node, location)

    def _mapping(self, node: yaml.Node, location: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise UserError(f"{self.source}, line {line}: a key must be a plain name. Remove the brackets.")
            if key.value in mapping:
                first = self.lines[(*location, key.value)]
                raise UserError(f"{self.source}, line {line}: {key.value!r} is already set on line {first}. Keep one.")
            self.lines[(*location, key.value)] = line
            mapping[key.value] = self._plain(value, (*location, key.value))
        if "<<" not in mapping:
            return mapping
        merged = mapping.pop("<<")
        # A section's own keys win, and then those of the first section that it merges.
        for section in merged if isinstance(merged, list) else [merged]:
            if not isinstance(section, dict):
                line = self.lines[(*location, "<<")]
                raise UserError(f"{self.source}, line {line}: `<<` merges sections. Give it one, as in `<<: *name`.")
            mapping |= {key: value for key, value in section.items() if key not in mapping}
        return mapping

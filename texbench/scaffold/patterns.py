"""The user's own --pattern."""

import re

from texbench.errors import UserError, listing, refuse, suggest
from texbench.scaffold.inventory import Inventory
from texbench.scaffold.parts import name_of

PATTERN_ROLES = ("label", "patient", "case", "frame", "split")
SOURCE = "--pattern"


def apply_pattern(inventory: Inventory, pattern: str) -> None:
    expression = _compiled(pattern)
    refuse(
        f"--pattern: two patterns give the {role}. Keep one."
        for role in expression.groupindex
        if role in inventory.sources
    )
    paths = inventory.paths
    # On the name alone where that will do, so that `[^_]+` cannot run on into the folders.
    matches = list(map(expression.search, map(name_of, paths)))
    if not any(matches):
        matches = list(map(expression.search, paths))
    columns = {role: [match and match[role] for match in matches] for role in expression.groupindex}
    # A label group that some names skip is a marker, and its absence is the other class.
    if markers := set(filter(None, columns.get("label", ()))):
        absent = f"no {min(markers)}" if len(markers) == 1 else "no marker"
        columns["label"] = [match and (match["label"] or absent) for match in matches]
    refuse(
        f"{inventory.folder / path}: --pattern does not find {listing(expression.groupindex)} in it. "
        "Widen the pattern, or leave the file out with --exclude."
        for path, *values in zip(paths, *columns.values(), strict=True)
        if not all(values)
    )
    for role, values in columns.items():
        inventory.fill(role, [value or "" for value in values], SOURCE)


def without_role(patterns: tuple[str, ...], role: str) -> tuple[str, ...]:
    r"""
    >>> without_role((r"(?P<label>\w+)-(?P<patient>\d+)", "(?P<patient>.+)_"), "patient")
    ('(?P<label>\\w+)-(?:\\d+)',)
    """
    unnamed = (pattern.replace(f"(?P<{role}>", "(?:") for pattern in patterns)
    return tuple(pattern for pattern in unnamed if "(?P<" in pattern)


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise UserError(f"--pattern {pattern}: {error}. Write a regular expression, in single quotes.") from None
    if not expression.groupindex:
        raise UserError(f"--pattern {pattern}: it has no named group. Add one such as (?P<patient>[^_]+).")
    refuse(
        f"--pattern: the group {name!r} has no meaning. {suggest(name, PATTERN_ROLES)}"
        for name in expression.groupindex
        if name not in PATTERN_ROLES
    )
    return expression

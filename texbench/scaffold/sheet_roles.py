"""Which columns of a sheet hold which roles, and which others might."""

import re
from collections.abc import Iterator

from texbench.data.column_names import USUAL_TITLES
from texbench.errors import UserError, listing
from texbench.scaffold.hints import Hints, Undecided
from texbench.scaffold.inventory import ROLES
from texbench.scaffold.label_parts import MOST_USUAL_CLASSES
from texbench.scaffold.sheet_forms import LabelSheet, are_sides, is_ticked, one_hot_groups, ticked_labels
from texbench.scaffold.words import SPLITS, is_diagnosis, is_id_title, is_technical, words_in
from texbench.text import folded

_LABEL_WORDS = {"label", "labels", "class", "diagnosis", "dx", "finding", "grade", "level", "pathology", "type"}
_BYSTANDERS = {"sex", "gender", "male", "female", "age", "eye", "laterality", "quality", "device", "year", "hospital"}


def titles_by_role(sheet: LabelSheet, hints: Hints) -> dict[str, list[str]]:
    """Only the label may have several."""
    named = {role: list(dict.fromkeys(filter(None, map(sheet.title, hints.titles(role))))) for role in ROLES}
    free = [title for title in sheet.columns if not any(title in titles for titles in named.values())]
    roles = {}
    for role in ROLES:
        if hints.ignores(role):
            continue
        if len(named[role]) > 1 and role != "label":
            raise UserError(f"--column {role}: {listing(named[role])} are given, and only one can be used. Keep one.")
        titles = named[role] if hints.titles(role) else _guessed_titles(sheet, role, free, hints)
        if titles:
            roles[role] = titles
    return roles


def _guessed_titles(sheet: LabelSheet, role: str, free: list[str], hints: Hints) -> list[str]:
    usual = USUAL_TITLES[role]
    titles = [title for title in free if folded(title) in usual and any(sheet.columns[title])]
    if role == "split" and not titles:
        titles = [title for title in free if set(map(folded, set(sheet.columns[title]))) <= set(SPLITS)][:1]
    titles = [title for title in titles if folded(title) == usual[0]] or titles
    if len(titles) > 1:
        raise Undecided(
            f"{sheet.file}: {listing(map(repr, titles))} could each be the {role}. Use --column {role}=NAME.",
            [hints.with_columns(role, title) for title in titles],
        )
    return titles


def labels_in(sheet: LabelSheet, titles: list[str]) -> list[str]:
    cells = sheet.columns[titles[0]]
    is_mere_ticks = is_ticked(cells) and len(set(map(folded, set(cells))) - {""}) == 1 and "" in cells
    if len(titles) == 1 and not is_mere_ticks:
        return cells
    if others := [title for title in titles if any(sheet.columns[title]) and not _is_binary(sheet.columns[title])]:
        raise UserError(
            f"{sheet.file}: several label columns must each hold ticks, or 0 and 1, and {others[0]!r} does not. "
            "Name one label column, or as many path columns."
        )
    return ticked_labels(sheet, titles)


def _is_binary(cells: list[str]) -> bool:
    """As `is_ticked`, but a column of nothing but crosses counts too."""
    return is_ticked([*cells, "1"])


def label_columns(sheet: LabelSheet, free: list[str]) -> list[list[str]]:
    """What could be the labels, best first: a column with few values, or a group of ticked ones."""
    groups = [group for group in one_hot_groups(sheet) if set(group) <= set(free)]
    single = [
        [title]
        for title in free
        if 2 <= len(set(sheet.columns[title])) <= min(2 * MOST_USUAL_CLASSES, len(sheet.row_numbers) / 2)
        and not (are_sides(sheet.columns[title]) or is_id_title(title) or any(title in group for group in groups))
    ]

    def is_unlikely(titles: list[str]) -> bool:
        words = {word for title in titles for word in words_in(title)}
        values = {*titles, *sheet.columns[titles[0]]}
        return not (words & _LABEL_WORDS or any(map(is_diagnosis, values)))

    plausible = [titles for titles in groups + single if not _BYSTANDERS.intersection(words_in(titles[0]))]
    return sorted(plausible, key=is_unlikely)


def patient_columns(sheet: LabelSheet, free: list[str], rows: set[int]) -> Iterator[str]:
    """Columns of ids that repeat among the rows in use."""
    for title in free:
        values = [sheet.columns[title][row] for row in rows]
        is_id = is_id_title(title) and not is_technical(words_in(f"{title} id")[0])
        if not sheet.has_header:
            is_id = all(re.search(r"\d", value) for value in values) and len(set(values)) > MOST_USUAL_CLASSES / 2
        if is_id and all(values) and 2 < len(set(values)) < len(values):
            yield title

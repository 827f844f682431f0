"""Which rows of a sheet are about which images: by their names, or by any part of their paths."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from texbench.data.spellings import id_key
from texbench.errors import UserError, listing, refuse
from texbench.scaffold.hints import Undecided
from texbench.scaffold.inventory import Inventory
from texbench.scaffold.parts import Part, folder_of, name_of, parts_of, stem_of
from texbench.scaffold.sheet_forms import SIDE, LabelSheet
from texbench.scaffold.words import is_id_title, is_patient_word, is_technical, side_in, split_in
from texbench.text import folded

_FEWEST_KEYS = 3
_MOST_PROBLEMS = 3


@dataclass
class Join:
    title: str
    #: The sheet's rows, for each image that has some.
    rows_of: dict[int, list[int]]
    #: Each image's key, if the column names something larger than an image, such as a slide.
    keys: Sequence[str] = ()
    part: Part | None = None
    problems: list[str] = field(default_factory=list)

    @property
    def rows(self) -> set[int]:
        return {row for rows in self.rows_of.values() for row in rows}


def find_join(
    inventory: Inventory, sheet: LabelSheet, path: str | None, ids: list[str], others: list[str]
) -> Join | None:
    """On the `path` column if that names any image. Otherwise on whichever column fits best, and fits well."""
    index, problems = _PathIndex(inventory.paths), []
    if path:
        join = _by_name(inventory, sheet, path, index)
        if join.rows_of and not join.problems:
            return join if len(join.rows_of) == len(inventory.rows) else _or_respelt(join, inventory, sheet)
        problems = join.problems
    titles = [*dict.fromkeys(filter(None, [path, *ids])), *(title for title in others if _could_be_key(sheet, title))]
    joins = [_by_name(inventory, sheet, title, index) for title in titles if title != path]
    joins = [join for join in joins if not join.problems]
    if not any(len(join.rows_of) == len(inventory.rows) for join in joins):
        joins += _by_parts(inventory, sheet, [title for title in titles if not (problems and title == path)])
    if fitting := [join for join in joins if _covers(join, inventory, sheet)]:
        return _best(fitting, inventory, sheet)
    refuse(problems)
    return None


def _or_respelt(join: Join, inventory: Inventory, sheet: LabelSheet) -> Join:
    """A spreadsheet turns the name 007 into 7, and leaves 107 alone."""
    stems = _keyed([stem_of(path) for path in inventory.paths])
    rows = _rows_by_key(sheet, join.title)
    if len(set(stems)) == len(stems):
        join.rows_of = {image: rows[stem] for image, stem in enumerate(stems) if stem in rows} | join.rows_of
    return join


def _could_be_key(sheet: LabelSheet, title: str) -> bool:
    """Ages and row counters would match the numbers in any names."""
    values = set(sheet.columns[title]) - {""}
    are_numbers = all(re.fullmatch(r"[\d.,+-]+", value) for value in values)
    is_first = not sheet.has_header and title == "1"
    return len(values) >= _FEWEST_KEYS and (not are_numbers or is_id_title(title) or is_first)


def _covers(join: Join, inventory: Inventory, sheet: LabelSheet) -> bool:
    return 2 * len(join.rows_of) >= len(inventory.rows) or 2 * len(join.rows) >= len(sheet.row_numbers)


def _best(joins: list[Join], inventory: Inventory, sheet: LabelSheet) -> Join:
    """The one that reaches most images, through most rows. An equal that says otherwise is a question."""

    def score(join: Join) -> tuple[int, bool, bool, int]:
        single = sum(len(rows) == 1 for rows in join.rows_of.values())
        is_named = not join.part or is_patient_word(join.part.word)
        return len(join.rows_of) * len(join.rows), not join.keys, is_named, single

    best = max(joins, key=score)
    hints, equals = inventory.hints, [join for join in joins if score(join) == score(best)]
    if rivals := [join for join in equals if join.rows_of != best.rows_of]:
        titles = list(dict.fromkeys(join.title for join in [best, *rivals]))
        if len(titles) == 1:
            choices = [hints.with_pattern(join.part.pattern("patient")) for join in [best, *rivals] if join.part]
            question = f"its column {best.title!r} fits several parts of the paths. Say which with --pattern."
        else:
            choices = [hints.with_columns("path", *titles), *(hints.with_columns("path", title) for title in titles)]
            question = f"{listing(map(repr, titles))} each name images. Say which to use with --column path=NAME."
        raise Undecided(f"{sheet.file}: {question}", choices)
    return best


class _PathIndex:
    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = [folded(path) for path in paths]
        self.by_name = defaultdict(list)
        for image, path in enumerate(self.paths):
            name = name_of(path)
            self.by_name[name].append(image)
            if stem := name.rpartition(".")[0]:
                self.by_name[stem].append(image)
        self.folders = list(map(folder_of, self.paths))
        self.by_folder: dict[str, dict[str, list[int]]] = {}

    def find(self, cell: str) -> list[int]:
        """A cell may give an image's whole path or only its end, or a longer path; with any extension, or none."""
        folder, _, name = folded(cell).replace("\\", "/").removeprefix("./").rpartition("/")
        if name not in self.by_name:
            name = re.sub(r"\.[a-z]\w{2,4}$", "", name)
        if name not in self.by_name:
            return []
        if len(self.by_name[name]) == 1 and not folder:
            return self.by_name[name]
        if name not in self.by_folder:
            self.by_folder[name] = self._by_ending(self.by_name[name])
        places = self.by_folder[name]
        longer = (places.get(f"/{ending}") for ending in _endings(folder))
        return places.get(f"/{folder}") or places.get(folder) or next(filter(None, longer), [])

    def _by_ending(self, images: list[int]) -> dict[str, list[int]]:
        """By each ending of their folders, and by the whole after a slash."""
        places = defaultdict(list)
        for image in images:
            for ending in (f"/{self.folders[image]}", *_endings(self.folders[image])):
                places[ending].append(image)
        return places


def _endings(folder: str) -> list[str]:
    steps = list(filter(None, folder.split("/")))
    return ["/".join(steps[start:]) for start in range(len(steps) + 1)]


def _by_name(inventory: Inventory, sheet: LabelSheet, title: str, index: _PathIndex) -> Join:
    join = Join(title, defaultdict(list))
    for row, cell in enumerate(sheet.columns[title]):
        images = index.find(cell)
        if len(images) > 1:
            images = _likeliest_namesakes(images, index, inventory, sheet, row)
        if len(images) == 1:
            join.rows_of[images[0]].append(row)
        elif images:
            matches = listing((inventory.rows[image]["path"] for image in images), 3)
            join.problems.append(
                f"{sheet.place(row)}: {cell!r} could be {matches}. Add its folder or extension, or use --exclude."
            )
            if len(join.problems) == _MOST_PROBLEMS:
                break
    return join


def _likeliest_namesakes(
    images: list[int], index: _PathIndex, inventory: Inventory, sheet: LabelSheet, row: int
) -> list[int]:
    """Of namesakes, those whose folders are named by the row's other cells, or by the sheet's own place and name."""
    clues = {folded(cells[row]) for cells in sheet.columns.values()} | {split_in(sheet.file.stem)}
    if (file := sheet.file.absolute()).is_relative_to(folder := inventory.folder.absolute()):
        clues.update(map(folded, file.relative_to(folder).parent.parts))
    clues.discard("")
    hits = [
        sum(name in clues or split_in(name) in clues for name in index.folders[image].split("/")) for image in images
    ]
    most = max(hits)
    return [image for image, count in zip(images, hits, strict=True) if count == most]


def _key(cell: str) -> str:
    return side_in(cell) if cell.isalpha() and side_in(cell) else id_key(cell.lstrip("#"))


def _keyed(values: Sequence[str]) -> list[str]:
    key_of = {value: _key(value) for value in set(values)}
    return [key_of[value] for value in values]


def _image_keys(inventory: Inventory) -> Iterator[tuple[Sequence[str], Part | None]]:
    """Ids that are known already, and then the parts of the paths."""
    for role in ("patient", "case", "frame"):
        if role in inventory.sources:
            yield inventory.column(role), None
    for part in parts_of(inventory.paths):
        if part.count >= _FEWEST_KEYS and not (is_technical(part.word) and part.count < len(part.values) / 4):
            yield part.values, part


def _rows_by_key(sheet: LabelSheet, title: str) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, key in enumerate(_keyed(sheet.columns[title])):
        if key:
            rows[key].append(row)
    return rows


def _by_parts(inventory: Inventory, sheet: LabelSheet, titles: list[str]) -> list[Join]:
    if not titles:
        return []
    rows_by_key = {title: _rows_by_key(sheet, title) for title in titles}
    joins = []
    for values, part in _image_keys(inventory):
        keys = _keyed(values)
        for title, rows in rows_by_key.items():
            if rows_of := {image: rows[key] for image, key in enumerate(keys) if key in rows}:
                joins.append(Join(title, rows_of, values, part))
    return joins


def narrow(join: Join, inventory: Inventory, sheet: LabelSheet) -> None:
    """Where a key has several rows, a second column says which is whose: the side, or else a visit or the like."""
    if SIDE in sheet.columns and (join.keys or any(len(rows) > 1 for rows in join.rows_of.values())):
        if any(sides := list(map(side_of, inventory.paths))):
            join.rows_of = _agreeing(join, sides, sheet.columns[SIDE])
        elif len(set(sheet.columns[SIDE])) == 1 and len(set(join.keys)) < len(join.keys):
            raise UserError(
                f"{sheet.file}: it is about the {sheet.columns[SIDE][0]} side only, and the images' names give no "
                "side. Add a column of image names; or, if it is about both sides, rename it."
            )
    if join.keys and any(len(rows) > 1 for rows in join.rows_of.values()):
        for part in parts_of(inventory.paths):
            keys = _keyed(part.values)
            for title in sheet.columns:
                rows_of = _agreeing(join, keys, _keyed(sheet.columns[title]))
                if len(rows_of) >= 0.9 * len(join.rows_of) and all(len(rows) == 1 for rows in rows_of.values()):
                    join.rows_of = rows_of
                    return


def side_of(path: str) -> str:
    return side_in(name_of(path)) or side_in(path)


def _agreeing(join: Join, of_images: Sequence[str], of_rows: Sequence[str]) -> dict[int, list[int]]:
    kept = {image: [row for row in rows if of_rows[row] == of_images[image]] for image, rows in join.rows_of.items()}
    return {image: rows for image, rows in kept.items() if rows}

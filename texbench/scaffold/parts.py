"""The parts into which all the paths can be cut. Each is a regular expression, so what is tried can be printed."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from texbench.arrays import Array
from texbench.scaffold.words import PATIENT, side_in, words_in

Place = Literal["folder", "piece of a folder", "name"]
_SCREENED = 500
_MOST_FIELDS = 8
_HASH = re.compile("[0-9a-f]{12,}|[0-9a-f]{8}-[0-9a-f-]{27}", re.IGNORECASE)
_GROUP = "(?P<part>"


@dataclass(frozen=True, eq=False)
class Part:
    expression: str
    place: Place
    paths: tuple[str, ...]
    values: list[str]

    def pattern(self, role: str) -> str:
        return self.expression.replace(_GROUP, f"(?P<{role}>")

    @property
    def source(self) -> str:
        return "file names" if self.place == "name" else "folder names"

    @cached_property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.values))

    @cached_property
    def groups(self) -> Array:
        return groups_of(self.values)

    @cached_property
    def count(self) -> int:
        return count_of(self.groups)

    @cached_property
    def word(self) -> str:
        """The usual word before its last number, such as `row` in `a_Row_12`."""

        def word_before(match: re.Match[str]) -> str:
            text = name_of(match.string[: match.end("part")])
            numbered = re.search(r"(?<![^\W_])([^\W\d_]+)[ _#-]?\d+[^\W\d_]*$|([^\W\d_]+)\d+$", text)
            return words_in(numbered[1] or numbered[2])[-1] if numbered else ""

        return Counter(map(word_before, self._matches(sampled(self.paths)))).most_common(1)[0][0]

    @cached_property
    def precedes_side(self) -> bool:
        """As the number does in `12_left`."""
        following = [words_in(match.string[match.end("part") :])[:1] for match in self._matches(sampled(self.paths))]
        return {side_in("".join(words)) for words in following} == {"left", "right"}

    @cached_property
    def cuts_a_hash(self) -> bool:
        """Whether it is a piece of a random name such as `00a8624548a9`, and so repeats by chance."""
        cuts = [
            any(run.start() < match.end("part") < run.end() for run in _HASH.finditer(match.string))
            for match in self._matches(sampled(self.paths))
        ]
        return 2 * sum(cuts) > len(cuts)

    @cached_property
    def prefixes(self) -> Array:
        """Groups of the paths that agree up to this part."""
        matches = zip(self.paths, self._matches(self.paths), strict=True)
        return groups_of([path[: len(path) - len(match.string) + match.start("part")] for path, match in matches])

    def _matches(self, paths: Sequence[str]) -> Iterator[re.Match[str]]:
        texts = map(name_of, paths) if self.place == "name" else paths
        return filter(None, map(re.compile(self.expression).search, texts))


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def stem_of(path: str) -> str:
    return name_of(path).rpartition(".")[0]


def groups_of(values: Sequence[str]) -> Array:
    """Numbered in order of appearance, so that two columns that group alike are equal.

    >>> groups_of(["b", "a", "B"]).tolist()
    [0, 1, 0]
    """
    numbers: dict[str, int] = {}
    number_of = {value: numbers.setdefault(value.casefold(), len(numbers)) for value in dict.fromkeys(values)}
    return np.fromiter(map(number_of.__getitem__, values), np.int64, len(values))


def crossed(one: Array, other: Array) -> Array:
    """Groups of the rows that agree in both."""
    return np.unique(one * (other.max() + 1) + other, return_inverse=True)[1]


def count_of(groups: Array) -> int:
    return int(groups.max()) + 1


def lies_within(fine: Array, coarse: Array) -> bool:
    return count_of(crossed(fine, coarse)) == count_of(fine)


@lru_cache(maxsize=1)
def parts_of(paths: tuple[str, ...]) -> list[Part]:
    """Those that every path has and that vary, plainest first. A few paths screen them, as there are many."""
    screened, seen, parts = sampled(paths), set(), []
    # With "_" for every file's name, each folder is searched only once.
    columns = {"name": list(map(name_of, paths)), "folder": [path[: path.rfind("/") + 1] + "_" for path in paths]}
    distinct = {kind: list(dict.fromkeys(texts)) for kind, texts in columns.items()}
    for expression, place in _expressions(max(path.count("/") for path in screened)):
        search, kind = re.compile(expression).search, "name" if place == "name" else "folder"
        glimpse = _values(search, list(map(name_of, screened)) if place == "name" else screened)
        if glimpse is None or (kind, *glimpse) in seen:
            continue
        is_constant = len(set(glimpse)) == 1
        if (is_constant and place == "name") or (values := _values(search, distinct[kind])) is None:
            continue
        value_of = dict(zip(distinct[kind], values, strict=True))
        if len(set(values)) > 1 and (place == "name" or _is_one_level(value_of)):
            seen.add((kind, *glimpse))
            parts.append(Part(expression, place, paths, list(map(value_of.__getitem__, columns[kind]))))
    return parts


def without_equivalents(parts: Sequence[Part]) -> list[Part]:
    """The first of those that group the images alike."""
    first: dict[bytes, Part] = {}
    for part in parts:
        first.setdefault(part.groups.tobytes(), part)
    return list(first.values())


def sampled(paths: Sequence[str], most: int = _SCREENED) -> Sequence[str]:
    """At random, as even steps could fall in with the order of the names."""
    return paths if len(paths) <= most else random.Random(0).sample(paths, most)


def _values(search: Callable[[str], re.Match[str] | None], texts: Sequence[str]) -> list[str] | None:
    values = []
    for text in texts:
        match = search(text)
        is_extension = match and match.end("part") == len(text) and re.search(r"\.[A-Za-z]\w{2,4}$", text)
        if not match or is_extension:
            return None
        values.append(match["part"])
    return values


def _is_one_level(value_of: dict[str, str]) -> bool:
    """Where images lie at several depths, counting folders from the wrong end gives a mixture of unlike names."""
    shapes: dict[int, set[tuple[bool, ...]]] = {}
    for path, value in value_of.items():
        digits = sum(map(str.isdigit, value))
        shapes.setdefault(path.count("/"), set()).add((digits == len(value), digits > 0, digits > 2))
    usual = max(shapes.values(), key=len)
    return all(usual & others for others in shapes.values())


def _times(expression: str, count: int) -> str:
    return expression * count if count < 2 else f"(?:{expression}){{{count}}}"


def _expressions(depth: int) -> Iterator[tuple[str, Place]]:
    for level in range(depth):
        yield f"^{_times('[^/]+/', level)}{_GROUP}[^/]+)/", "folder"
    endings = [f"{_times('/[^/]+', level + 1)}$" for level in range(depth)]
    for ending in endings:
        yield f"{_GROUP}[^/]+){ending}", "folder"
    for ending in endings:
        yield rf"(?<![^/]){_GROUP}[^/\d]*\d+)[^/]*{ending}", "piece of a folder"
        yield f"(?<![^/]){_GROUP}[^/_]+)[^/]*{ending}", "piece of a folder"
        yield f"{_GROUP}[^/_]+){ending}", "piece of a folder"
    yield rf"(?i)(?<![a-z]){_GROUP}(?:{PATIENT})[ _-]?\d+).*/", "piece of a folder"
    for field, gap in (("[^_.]+", "[_.]+"), (r"[^\W_]+", r"[\W_]+")):
        for position in range(_MOST_FIELDS):
            yield f"^{_times(field + gap, position)}{_GROUP}{field})", "name"
        for position in range(3):
            yield rf"{gap}{_GROUP}{field}){_times(gap + field, position)}\.\w+$", "name"
        for position in range(1, 4):
            yield f"^{_GROUP}{field}{_times(gap + field, position)})", "name"
    yield rf"^{_GROUP}\D*\d+)", "name"
    for position in range(3):
        yield r"^\D*" + _times(r"\d+\D+", position) + rf"{_GROUP}\d+)", "name"
    # All but the last number and the words before it.
    yield rf"^{_GROUP}.*\d)[\W_]\D*\d+\)?\.\w+$", "name"
    yield f"^{_GROUP}[A-Za-z]+)", "name"
    yield rf"\d{_GROUP}[A-Za-z]+)\.\w+$", "name"
    yield rf"(?i)(?<![a-z]){_GROUP}(?:{PATIENT})[ _-]?\d+)", "name"

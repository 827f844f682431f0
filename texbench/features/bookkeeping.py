"""Which columns of a feature table number or date its rows, rather than measure their images.

Rows are usually collected class by class, so such a column predicts the label on this table and on no other.
"""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from texbench.arrays import Array
from texbench.data.column_names import USUAL_TITLES
from texbench.data.rows import ManifestRow
from texbench.data.spellings import id_key
from texbench.text import folded

_TITLES = {"id", "index", ""}.union(*USUAL_TITLES.values())
_THINGS = "patient|pat|subject|participant|case|sample|specimen|study|series|exam|scan|slide|image|img|file|record|row"
_NUMBER = "id|no|nr|num|number|idx|index|code|key"
_ID_NAME = re.compile(rf"(?:{_THINGS}) ?(?:{_NUMBER})|unnamed(?: \d+)*|diagnostics .*")
#: These count only above whole numbers: PyRadiomics has a feature called glcm_Id.
_WHOLE_ID_NAME = re.compile(
    rf"(?:s |sl |sr )?(?:{_NUMBER}|{_THINGS}|fold|level 0|)(?: \d+)?"
    r"|.*\b(?:id|uid|pid|mrn|accession|serial|barcode|date|datetime|timestamp|dob)\b.*"
)
_MEASURE_NAME = re.compile(
    r"\b(?:area|volume|count|size|perimeter|diameter|length|width|height|pixel|voxel|energy|age|weight)s?\b"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})?")
#: From 2000 to 2040, in seconds since 1970.
_CLOCK_RANGE = (9.4e8, 2.3e9)
#: Fewer values can be in order, or all differ, by chance.
_FEWEST_TO_TELL = 8
#: The chance that a table loses a measurement because its values all happen to differ.
_FALSE_ALARMS = 1e-3


def is_titled_as_bookkeeping(name: str) -> bool:
    return folded(name) in _TITLES or bool(_ID_NAME.fullmatch(_words(name)))


def is_titled_as_id(name: str, values: Array) -> bool:
    """Whether a column has whole numbers under a name such as MRN or No."""
    return bool(_WHOLE_ID_NAME.fullmatch(_words(name))) and _is_whole(values[~np.isnan(values)])


class IdFinder:
    """Tells ids by their values. `table_rows` says where in the table each of the manifest's `rows` is."""

    def __init__(self, rows: Sequence[ManifestRow], table_rows: Sequence[int], whole_columns: int) -> None:
        self._rows, self._table_rows = rows, np.array(table_rows, int)
        self._least_chance = _FALSE_ALARMS / max(whole_columns, 1)
        patients = [f"{row.manifest} {id_key(row.patient)}" for row in rows]
        _, self._first_rows, self._patient_of = np.unique(patients, return_index=True, return_inverse=True)
        by_path = sorted(range(len(rows)), key=lambda index: rows[index].path)
        self._orders = [np.arange(len(rows)), np.argsort(self._table_rows), np.array(by_path, int)]

    def kind(self, name: str, column: Array) -> str | None:
        """What a column of the whole table is, unless it is a measurement."""
        values = column[self._table_rows]
        if not _is_whole(values):
            return "times" if _is_clock(values) and np.ptp(values) < 0.1 * values.min() else None
        distinct = len(np.unique(values))
        if distinct <= 2:
            return None
        if all(value in numbers for value, numbers in zip(values, self._numbers_in_names, strict=True)):
            return "repeats a number in the patient id or the path"
        by_patient = values[self._first_rows]
        is_one_a_patient = distinct == len(by_patient) and np.array_equal(by_patient[self._patient_of], values)
        numberings = [values, column[~np.isnan(column)], *([by_patient] if is_one_a_patient else [])]
        if any(_chance_of_no_ties(numbers) < self._least_chance for numbers in numberings):
            return "a counter"
        # The other signs are weaker: a table may be sorted by area, and a patient has one weight.
        if _MEASURE_NAME.search(_words(name)):
            return None
        if _is_clock(values) or all(_DATE.fullmatch(f"{value:.0f}") for value in values):
            return "dates"
        if distinct < _FEWEST_TO_TELL:
            return None
        if is_one_a_patient and len(by_patient) < len(values):
            return "one number a patient"
        if distinct == len(values) and (_has_one_step(np.sort(values)) or any(map(_is_sorted, values[self._orders]))):
            return "a counter"
        return None

    @cached_property
    def _numbers_in_names(self) -> list[set[float]]:
        return [set(map(float, re.findall(r"\d+", f"{row.patient} {row.path}"))) for row in self._rows]


def count_whole(columns: Sequence[Array]) -> int:
    return sum(map(_is_whole, columns))


def _words(name: str) -> str:
    """
    >>> _words("SampleID"), _words("Unnamed: 0.1"), _words("No.")
    ('sample id', 'unnamed 0 1', 'no')
    """
    return " ".join(_WORD.findall(name)).lower()


def _is_whole(values: Array) -> bool:
    return bool((values == np.rint(values)).all())


def _is_clock(values: Array) -> bool:
    """Seconds since 1970, or thousandths, millionths or billionths of them."""
    least, most = values.min(), values.max()
    return any(_CLOCK_RANGE[0] * unit < least < most < _CLOCK_RANGE[1] * unit for unit in (1, 1e3, 1e6, 1e9))


def _is_sorted(values: Array) -> bool:
    return bool(np.ptp(np.sign(np.diff(values))) == 0)


def _has_one_step(values: Array) -> bool:
    return bool(np.ptp(np.diff(values)) == 0)


def _chance_of_no_ties(values: Array) -> float:
    """How likely whole measurements that lie this close together are to all differ, as a counter's values do.

    >>> _chance_of_no_ties(np.array([3, 1, 2, 4]))  # 4/4 * 3/4 * 2/4 * 1/4
    0.09375
    """
    gaps = np.diff(np.sort(values))
    if len(gaps) == 0 or gaps.min() < 1:
        return 1.0
    # The median gap sees through jumps, as from the 1000s for one class to the 2000s for the other.
    room = min(gaps.sum() + 1, 2 * len(values) * np.median(gaps))
    return float(np.prod(1 - np.arange(len(values)) / room))

"""A cell is text. These are the cells that hold more, or less, than their text says."""

from typing import Self

#: Stands for a formula that was saved without its result.
UNCOMPUTED = "#UNCOMPUTED!"
#: Spreadsheets write these into CSV files too.
_ERROR_NAMES = "N/A DIV/0! NAME? NULL! NUM! REF! VALUE! SPILL! CALC! ERROR! NV WERT! BEZUG! ZAHL! VALEUR! ¡VALOR!"
BROKEN = frozenset([UNCOMPUTED, *(f"#{name}" for name in _ERROR_NAMES.split())])
#: A spreadsheet keeps 15 digits of a number.
_LONGEST_EXACT = 10**15


class StoredNumber(str):
    """A workbook's number. Its text tells ids apart, and `float` gives its value with no doubt about separators.

    >>> StoredNumber.of(1.1, decimals=2), StoredNumber.of(7, digits=3), StoredNumber.of(0.125, decimals=1)
    ('1.10', '007', '0.125')
    """

    value: float

    @classmethod
    def of(cls, value: float, digits: int = 1, decimals: int = 0) -> Self:
        """A format adds zeros, but never rounds."""
        text = f"{value:.15g}"
        whole, point, fraction = text.partition(".")
        if "e" not in text:
            text = whole.zfill(digits) + point + (fraction and fraction.ljust(decimals, "0"))
        number = cls(text)
        number.value = value
        return number

    def __float__(self) -> float:
        return float(self.value)


def fault(cell: str) -> str | None:
    """Why a cell cannot serve as a name, and the fix."""
    if cell == UNCOMPUTED:
        return "a formula that was never computed. Open the workbook in a spreadsheet program, recalculate and save it."
    if cell in BROKEN:
        return f"the error {cell}. Correct it, or remove the row."
    if isinstance(cell, StoredNumber) and abs(cell.value) >= _LONGEST_EXACT:
        return f"{cell}, of which a spreadsheet keeps only 15 digits. Format the column as text, and enter it again."
    return None

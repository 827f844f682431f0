"""When two cells name the same label, or the same patient."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import lru_cache

from texbench.text import folded

#: A whole number as programs write it: 007, 7.0, 7,0 or 1.2e+03.
_WHOLE = re.compile(r"\+?(\d{1,30})(?:[.,]0{0,2}|\.0+)?")
_SCIENTIFIC = re.compile(r"\d(?:\.\d+)?e\+\d\d")
_THOUSANDS = re.compile(r"\d{1,3}(?:[,' ]\d{3})+")
_WORD_OR_NUMBER = re.compile(r"\d+|[^\d\s_.,:/\\'\-\u2010-\u2015\u2212]+")
_FILLERS = "\u034f\u115f\u1160\u2800\u3164\uffa0"


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """Without letter case, invisible characters, or the way that a whole number is written.

    >>> [label_key(label) for label in (" GON+", "1.0", "01", "1.5")]
    ['gon+', '1', '1', '1.5']
    """
    text = " ".join(folded(label if label.isascii() and label.isprintable() else _visible(label)).split())
    return str(int(whole[1])) if (whole := _WHOLE.fullmatch(text)) else text


def id_key(name: str) -> str:
    """As for a label, and also without separators and leading zeros: joining two people is the safe mistake.

    >>> {id_key(name) for name in ("P007", "p-7", "P_07.0")}, id_key("1-11"), id_key("11-1")
    ({'p 7'}, '1 11', '11 1')
    """
    text = label_key(unicodedata.normalize("NFKC", name)).removesuffix(".0")
    if _SCIENTIFIC.fullmatch(text):
        text = f"{Decimal(text):f}"
    elif _THOUSANDS.fullmatch(text):
        text = re.sub(r"\D", "", text)
    parts = _WORD_OR_NUMBER.findall(text)
    return " ".join(_digits(part) if part.isdecimal() else part for part in parts) or text


def usual_spellings(names: Iterable[str], key: Callable[[str], str] = label_key) -> dict[str, str]:
    """The commonest spelling of each name, by its key. Ties go to the shorter, then to lower case."""
    counts = Counter(names)
    best_last = sorted(counts, key=lambda name: (counts[name], -len(name), name))
    return {key(name): name for name in best_last}


def _digits(number: str) -> str:
    return "".join(str(int(digit)) for digit in number).lstrip("0") or "0"


def _visible(text: str) -> str:
    return "".join(character for character in text if character.isspace() or not _is_invisible(character))


def _is_invisible(character: str) -> bool:
    is_selector = "\ufe00" <= character <= "\ufe0f"
    return is_selector or character in _FILLERS or unicodedata.category(character) in ("Cc", "Cf")

"""The one error type for user mistakes."""

import difflib
from collections.abc import Iterable, Sequence

MOST_PROBLEMS_SHOWN = 30


class UserError(ValueError):
    """Bad input. Each problem names its file, its cause and the fix."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(abridged(self.problems))


def abridged(messages: Sequence[str]) -> list[str]:
    hidden = len(messages) - MOST_PROBLEMS_SHOWN
    more = [f"... and {hidden} more. `texbench check` lists all those of a study."] if hidden > 0 else []
    return [*messages[:MOST_PROBLEMS_SHOWN], *more]


def refuse(problems: Iterable[str]) -> None:
    """Raise all the problems together, if there are any."""
    if distinct := dict.fromkeys(problems):
        raise UserError(*distinct)


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, and the others."""
    names = list(valid)
    nearest = difflib.get_close_matches(wrong[:100].lower(), names, n=1)
    return (f"Did you mean {nearest[0]!r}? " if nearest else "") + f"Choose from: {listing(names, 20)}."


def listing(items: Iterable[object], most: int = 8) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def joined(items: Iterable[object], separator: str = ",") -> str:
    """As in a sentence.

    >>> joined("abc"), joined("ab", ";")
    ('a, b and c', 'a; and b')
    """
    *first, last = map(str, items)
    before_last = "; and " if separator == ";" else " and "
    return f"{separator} ".join(first) + before_last + last if first else last

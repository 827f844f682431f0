"""Which parts of the paths behave like labels."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from texbench.scaffold.parts import Part, count_of, crossed, parts_of, stem_of, without_equivalents
from texbench.scaffold.patient_parts import evidence_for
from texbench.scaffold.words import is_diagnosis, is_patient_word, is_technical, side_in, split_in, words_in

MOST_USUAL_CLASSES = 12
_MOST_OFFERED_CLASSES = 40
_MOST_GRADES = 6
_LEAST_MARKED = 0.05


def label_candidates(paths: tuple[str, ...]) -> list[Part]:
    """Best first: diagnoses, folders, and few classes."""

    def rank(part: Part) -> tuple[bool, bool, bool, int]:
        if diagnoses_in(part):
            return False, False, False, part.count
        return True, _is_technical(part), part.place != "folder", part.count

    return sorted(without_equivalents(list(filter(_could_be_labels, parts_of(paths)))), key=rank)


def clear_labels(candidates: list[Part]) -> Part | None:
    """The only part that names diagnoses; or else the only folders that are not the patients of another."""
    if not candidates or candidates[0].count > MOST_USUAL_CLASSES:
        return None
    best, *others = candidates
    if diagnoses := diagnoses_in(best):
        rivals = [part for part in others if not diagnoses_in(part) <= diagnoses]
        if best.place != "folder":
            rivals += _rival_folders(best, others)
        return None if rivals else best
    is_numbering = best.count > _MOST_GRADES and len({re.sub(r"\d", "", value) for value in best.distinct}) == 1
    if best.place != "folder" or is_numbering or _is_technical(best) or _rival_folders(best, others):
        return None
    return best


def diagnoses_in(part: Part) -> set[str]:
    return {word for value in part.distinct for word in words_in(value) if is_diagnosis(word)}


def markers_in(paths: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    r"""Words that some names have in addition to what the others have, each with its pattern.

    >>> list(markers_in(("Im1_X.jpg", "Im2_X.jpg", "Im3_g_X.jpg", "Im4_g_X.jpg")))
    [('g', '[\\W_](?P<label>g)[\\W_]|$')]
    """
    stems = Counter(re.sub(r"\d+", "0", stem_of(path)) for path in paths)
    forms = {tuple(re.split(r"[\W_]+", stem)) for stem in stems}
    marked: Counter[tuple[str, bool]] = Counter()
    for stem, count in stems.items():
        fields = tuple(re.split(r"[\W_]+", stem))
        for position, word in enumerate(fields):
            if word.isalpha() and fields[:position] + fields[position + 1 :] in forms:
                marked[word, position == 0] += count
    for (word, is_first), count in marked.most_common(2):
        if _LEAST_MARKED <= count / len(paths) <= 1 - _LEAST_MARKED and not is_technical(word.lower()):
            yield word, ("^" if is_first else r"[\W_]") + rf"(?P<label>{word})[\W_]|$"


def _rival_folders(best: Part, others: list[Part]) -> list[Part]:
    folders = (part for part in others if part.place == "folder" and not _is_technical(part))
    return [part for part in folders if not evidence_for(part, best.groups, best.groups)]


def _could_be_labels(part: Part) -> bool:
    if part.count > _MOST_OFFERED_CLASSES or all(map(split_in, part.distinct)) or is_patient_word(part.word):
        return False
    numbered = [value for value in part.distinct if re.search(r"\d", value)]
    if part.place == "folder":
        are_ids = part.count > MOST_USUAL_CLASSES or all(re.search(r"\d{3}", value) for value in numbered)
        return not (len(numbered) == part.count and are_ids and not diagnoses_in(part))
    if np.bincount(part.groups).min() < 2 or all(map(side_in, part.distinct)):
        return False
    is_code = all(re.fullmatch(r"(?i)(class|label|grade)?\d", value) for value in numbered)
    return is_code and (bool(diagnoses_in(part)) or not (_is_technical(part) or _is_counter(part)))


def _is_technical(part: Part) -> bool:
    """Folders of sides, visits or magnifications, or `images` itself."""
    if diagnoses_in(part) or part.word == "grade":
        return False
    names_images = any(re.fullmatch(r"(?i)images?", value) for value in part.distinct)
    is_series = all(re.search(r"\d", value) and any(map(is_technical, words_in(value))) for value in part.distinct)
    return names_images or is_series or is_technical(part.word) or all(map(side_in, part.distinct))


def _is_counter(part: Part) -> bool:
    """0, 1, 2 or a, b, c, within groups that agree up to there."""
    run = "".join(sorted(part.distinct)).lower()
    if not any(sequence.startswith(run) for sequence in ("0123456789", "123456789", "abcdefghijklmnop")):
        return False
    if run.isdigit() and part.count > _MOST_GRADES:
        return True
    larger = count_of(part.prefixes)
    return larger > 2 and count_of(crossed(part.prefixes, part.groups)) > 1.2 * larger

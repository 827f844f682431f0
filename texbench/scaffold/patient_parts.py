"""Which parts of the paths behave like patient ids."""

import re
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from texbench.arrays import Array
from texbench.scaffold.parts import Part, count_of, crossed, groups_of, lies_within, parts_of, without_equivalents
from texbench.scaffold.words import is_diagnosis, is_patient_word, is_technical, side_in, split_in

#: Fewer groups that each hold several classes are more likely sides, views or grades than patients.
FEWEST_MIXED_PATIENTS = 6
#: With more groups than this share of the images, repeats may be mere chance.
MOST_GROUPS = 0.8
#: Words for a patient that also stand for a patch or a lesion, and so must pass the counts.
_OTHER_MEANINGS = ("p", "pt", "sub", "case", "cases")
_DATE = re.compile(r"(?<!\d)(19|20)\d\d[_.-]?[01]\d[_.-]?[0-3]\d|^(19|20)\d\d$")


class Evidence(IntEnum):
    NONE = 0
    #: Worth a question.
    SOME = 1
    #: A folder with no number, which may be a person's name.
    FOLDER = 2
    #: It repeats as an id would.
    COUNTS = 3
    #: It is called a patient, or has a left and a right.
    NAMED = 4


def patient_candidates(paths: tuple[str, ...], labels: Sequence[str], splits: Sequence[str]) -> dict[Part, Evidence]:
    """Best first. Of equals, the one with fewer groups: joining two people is the safe mistake."""
    classes = groups_of(labels)
    strata = crossed(classes, groups_of(splits))
    evidence = {part: strength for part in parts_of(paths) if (strength := evidence_for(part, classes, strata))}
    evidence = {part: evidence[part] for part in evidence if not any(_is_lump_of(part, finer) for finer in evidence)}
    doubtful = [part for part in evidence if evidence[part] == Evidence.SOME]
    for part in evidence:
        if evidence[part] == Evidence.COUNTS and any(_splits_a_few_of(part, coarser) for coarser in doubtful):
            evidence[part] = Evidence.SOME

    def rank(part: Part) -> tuple[int, int]:
        # Among doubtful parts, a huge group is more likely a counter's 1 than a patient.
        largest = int(np.bincount(part.groups).max())
        return -evidence[part], part.count * largest if evidence[part] == Evidence.SOME else part.count

    return {part: evidence[part] for part in without_equivalents(sorted(evidence, key=rank))}


def clear_patients(candidates: dict[Part, Evidence]) -> Part | None:
    """The best, if its equals only divide it further."""
    if not candidates:
        return None
    best, *others = candidates
    if candidates[best] <= Evidence.SOME:
        return None
    if candidates[best] == Evidence.FOLDER:
        rivals = others
    else:
        rivals = [part for part in others if candidates[part] == candidates[best]]
    if rivals and best.count < FEWEST_MIXED_PATIENTS:
        return None
    return best if all(lies_within(part.groups, best.groups) for part in rivals) else None


def evidence_for(part: Part, classes: Array, strata: Array) -> Evidence:
    """`strata` are the groups of one class and split."""
    if part.count < 3 or lies_within(strata, part.groups):
        return Evidence.NONE
    if not all(re.search(r"\d", value) for value in part.distinct):
        is_other = any(is_diagnosis(value) or side_in(value) or split_in(value) for value in part.distinct)
        could_be_names = part.place == "folder" and part.count >= FEWEST_MIXED_PATIENTS and not is_other
        return Evidence.FOLDER if could_be_names else Evidence.NONE
    if is_patient_word(part.word) and part.word not in _OTHER_MEANINGS and _ends_in_number(part):
        return Evidence.NAMED
    if part.place != "folder" and (part.count == len(classes) or part.cuts_a_hash):
        return Evidence.NONE
    return Evidence.NAMED if part.precedes_side else _evidence_of_counts(part, classes, strata)


def _evidence_of_counts(part: Part, classes: Array, strata: Array) -> Evidence:
    images, in_name = len(classes), part.place != "folder"
    follows_labels = lies_within(part.groups, classes) or _follows(part.groups, classes)
    is_something_else = is_technical(part.word) or all(map(_DATE.search, part.distinct))
    is_few = part.count < FEWEST_MIXED_PATIENTS
    if not follows_labels and (is_few or is_something_else or _counts_within(part, strata)):
        return Evidence.NONE
    if is_patient_word(part.word):
        return Evidence.NAMED
    is_counter = in_name and count_of(crossed(part.groups, strata)) == images
    if is_counter or not _numbers_vary(part, count_of(classes)):
        return Evidence.NONE
    if is_something_else or (in_name and part.count > MOST_GROUPS * images):
        return Evidence.SOME if follows_labels else Evidence.NONE
    is_lettered = all(re.search(r"[^\W\d_]", value) for value in part.distinct)
    sizes = np.bincount(part.groups)
    is_lopsided = sizes.max() > images / 2 or (in_name and np.median(sizes) <= 2 and sizes.max() > max(10, images / 10))
    is_convincing = not in_name or (not is_few and (follows_labels or is_lettered))
    return Evidence.COUNTS if is_convincing and not is_lopsided else Evidence.SOME


def _splits_a_few_of(part: Part, coarser: Part) -> bool:
    """Then the coarser part may be the patient, and this one would put a person on both sides."""
    return (
        part.place == "name"
        and part.count / 2 <= coarser.count < part.count
        and lies_within(part.groups, coarser.groups)
    )


def _is_lump_of(part: Part, finer: Part) -> bool:
    """Whether it agrees with a finer part but for one big group, as `B2` does in `A-1`, `A-2`, `B2-3`, `B2-4`."""
    if part.place != "name" or part.count >= finer.count:
        return False
    first_images = np.unique(crossed(part.groups, finer.groups), return_index=True)[1]
    pieces = np.bincount(part.groups[first_images])
    return pieces.max() >= 10 and (pieces > 1).sum() == 1


def _ends_in_number(part: Part) -> bool:
    return all(value[-1].isdigit() for value in part.distinct)


def _follows(groups: Array, classes: Array) -> bool:
    """Whether groups hold far fewer classes than they would by chance."""
    shuffled = np.random.default_rng(0).permutation(classes)
    extra, by_chance = (count_of(crossed(groups, labels)) - count_of(groups) for labels in (classes, shuffled))
    return 4 * extra < by_chance


def _counts_within(part: Part, strata: Array) -> bool:
    """Whether it starts again in each of many larger groups, as the tiles of slides do."""
    larger, pairs = count_of(part.prefixes), count_of(crossed(part.prefixes, part.groups))
    return larger >= 2 * count_of(strata) and pairs >= 1.5 * larger and pairs >= 2 * part.count


def _numbers_vary(part: Part, classes: int) -> bool:
    """Not so where the words tell the groups apart, and the number is a year or a version."""
    numbers = {re.sub(r"\D", "", value) for value in part.distinct}
    return len(numbers) >= part.count / classes and len(numbers) >= 2

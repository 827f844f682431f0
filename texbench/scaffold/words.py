"""Words that say what a name is about. They rank and rule out; the counts decide whether a part can fill a role."""

import re
from functools import lru_cache

from texbench.data.mask_names import IMAGE_WORD
from texbench.text import folded

PATIENT = "patients?|persons?|subjects?|participants?|donors?|cases?|subj|sub|pat|pid|mrn|pt|p"
HEALTHY = re.compile(r"normal|controls?|healthy|benign|neg(ative)?|no|false|0|(class|label)_?0|.+-|no[n_ -].+")
VALIDATION = ("val", "valid", "validation")
SPLITS = ("train", "training", "test", "testing", *VALIDATION)
_SIDES = dict.fromkeys(("left", "l", "os", "le"), "left") | dict.fromkeys(("right", "r", "od", "re"), "right")
_DIAGNOSIS = re.compile(
    r"(ab)?normal|controls?|healthy|benign|malignant|neg(ative)?|pos(itive)?|sick|diseased?|\w*(tumou?r|cancer)\w*"
    r"|(un)?infected|polyps?|class|label|\w{3,}(oma|itis|osis|pathy|plasia|monia)s?"
)
#: What images are cut into, stored in, or taken with.
_TECHNICAL = re.compile(
    rf"{IMAGE_WORD}|im|x|y|z|rows?|col(umn)?s?|tiles?|patch(es)?|frames?|f|slices?|idx|index|crop|roi|cell|aug|rot|copy"
    r"|visit|day|week|view|series|part|fold|batch|set|site|cent(er|re)|scanner|camera|level|mag|class|label|grade"
)


def words_in(name: str) -> list[str]:
    """
    >>> words_in("E012OD_leftEye.png")
    ['e', 'od', 'left', 'eye', 'png']
    """
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def side_in(name: str) -> str:
    """`left` or `right`, if the name gives one side only."""
    sides = {_SIDES[word] for word in words_in(name) if word in _SIDES}
    return sides.pop() if len(sides) == 1 else ""


def without_side(title: str) -> str:
    """
    >>> without_side("Left-Fundus"), without_side("dx_2_OD"), without_side("right")
    ('Fundus', 'dx 2', '')
    """
    pieces = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", title)
    return " ".join(piece for piece in pieces if piece and piece.lower() not in _SIDES)


@lru_cache(maxsize=1024)
def split_in(name: str) -> str:
    return next((word for word in words_in(name) if word in SPLITS), "")


def is_diagnosis(name: str) -> bool:
    return any(map(_DIAGNOSIS.fullmatch, words_in(name)))


def is_technical(word: str) -> bool:
    return bool(_TECHNICAL.fullmatch(word))


def is_patient_word(word: str) -> bool:
    return bool(re.fullmatch(PATIENT, word))


def is_id_title(title: str) -> bool:
    """
    >>> [is_id_title(title) for title in ("PatientID", "lesion_id", "Slide no.", "Age", "Patient Age")]
    [True, True, True, False, False]
    """
    last = (words_in(title) or [""])[-1]
    others = ("id", "uid", "no", "nr", "number", "code", "slide", "lesion", "study", "sample", "specimen", "folder")
    return last in others or is_patient_word(last) or folded(title) == "#"

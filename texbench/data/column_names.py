"""What people call the columns of their sheets."""

import re

_NAMES = {
    "path": "path, file, file name, file path, image, image name, image id, image path, image file, img, name",
    "label": "label, class, diagnosis, category, dx, target, grade, ground truth",
    "patient": "patient, patient id, patient no, patient number, pid, subject, subject id, participant, participant id",
    "case": "case",
    "frame": "frame, frame id",
    "split": "split, set, subset, partition",
    "mask": "mask, mask path, mask file",
}
#: By role, in lower case. The first is texbench's own.
USUAL_TITLES = {
    role: list(dict.fromkeys(name.replace(" ", joint) for name in names.split(", ") for joint in (" ", "_", "-", "")))
    for role, names in _NAMES.items()
}

_ID = r"(?:u?id|identifier|no|nr|num|number|code|key|name|instanceuid)"
_QUALIFIER = r"(?:anon|anonymi[sz]ed|pseudo|original|orig|unique|hospital|study|dicom)?"
_PERSON = r"(?:patient|patienten|paciente|paziente|subject|subj|participant|person|donor|individual|animal|pat|pt)"
_PART = r"(?:case|lesion|slide|wsi|specimen|biopsy|study|series|exam|scan|accession|video|volume)"
_PATIENT_TITLE = re.compile(rf"{_QUALIFIER}(?:(?:{_PERSON}|mrn|pid|medicalrecord)s?{_ID}?|{_ID}{_PERSON}|nhs{_ID})")
_PART_TITLE = re.compile(rf"{_QUALIFIER}(?:{_PART}{_ID}?|{_ID}{_PART}|id)")


def names_a_patient(title: str) -> bool:
    """Whether a column's title says that it holds patient ids.

    >>> [names_a_patient(title) for title in ("PatientID", "Subject no.", "MRN", "patient_age")]
    [True, True, True, False]
    """
    return bool(_PATIENT_TITLE.fullmatch(_letters(title)))


def names_a_part_of_a_patient(title: str) -> bool:
    """Whether it holds the ids of something that belongs to one patient, such as `lesion_id`."""
    return bool(_PART_TITLE.fullmatch(_letters(title)))


def _letters(title: str) -> str:
    return "".join(filter(str.isalpha, title.casefold()))

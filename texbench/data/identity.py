"""Who is the same patient. Joining two people is the safe mistake: it costs a little data, and leaks nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from texbench.data.column_names import names_a_part_of_a_patient, names_a_patient
from texbench.data.copies import Match
from texbench.data.findings import Copy, Findings
from texbench.data.rows import ManifestRow, Patient
from texbench.data.spellings import id_key, label_key, usual_spellings
from texbench.errors import listing
from texbench.images.info import ImageInfo
from texbench.options import Options

_NO_ID = {"", "na", "n a", "nan", "none", "null", "unknown", "?", "-"}
#: A column of lesions or slides with fewer values than this holds sides or serial numbers, not ids.
_FEWEST_PART_IDS = 6
_MOST_GROUPS_NAMED = 5


class SamePatient(Options):
    """The config's `same_patient`: what joins patients, besides the spelling of their ids and exact copies."""

    other_columns: bool = Field(True, description="Ids in columns such as `MRN` or `patient_id`.")
    dicom_ids: bool = Field(True, description="DICOM's PatientID.")
    near_copies: bool = Field(True, description="Recompressed, resized, flipped or slightly cropped copies.")


def identify(
    rows: Sequence[ManifestRow],
    images: Sequence[ImageInfo],
    near_copies: Sequence[Match],
    evidence: SamePatient,
    findings: Findings,
) -> dict[int, ManifestRow]:
    """The rows to keep, by index, each with the patient that all the evidence gives it."""
    people = _People()
    if evidence.other_columns:
        for title, ids in _ids_in_columns(rows).items():
            _join_by_id(people, rows, ids, f"in the column {title!r}", "other_columns", findings)
    if evidence.dicom_ids:
        ids = [image.header.patient_id for image in images]
        _join_by_id(people, rows, ids, "in their DICOM headers", "dicom_ids", findings)
    kept = _without_exact_copies(people, rows, images, findings)
    kept = {index: people.renamed(row) for index, row in kept.items()}
    return _with_near_copies_together(kept, near_copies, findings)


class _People:
    """Sets of patients, each known by its first name in sorted order."""

    def __init__(self) -> None:
        self._parents: dict[Patient, Patient] = {}
        #: For rows that were known only by their paths, the ids that have since been found.
        self.found_ids: dict[Patient, str] = {}

    def root(self, patient: Patient) -> Patient:
        while patient in self._parents:
            patient = self._parents[patient]
        return patient

    def join(self, patients: Iterable[Patient]) -> bool:
        """Returns whether any were apart."""
        first, *others = sorted(set(map(self.root, patients)))
        self._parents |= dict.fromkeys(others, first)
        return bool(others)

    def renamed(self, row: ManifestRow) -> ManifestRow:
        root = self.root(row.person)
        name = self.found_ids.get(root, root.name)
        return row if name == row.patient else replace(row, patient=name)


def _ids_in_columns(rows: Sequence[ManifestRow]) -> dict[str, list[str]]:
    """Ids of lesions or slides count only where there are no patient ids: beside those, they may restart at 1."""
    columns = {}
    for title in dict.fromkeys(title for row in rows for title in row.cells):
        if names_a_patient(title):
            columns[title] = [row.cells.get(title, "") for row in rows]
        elif names_a_part_of_a_patient(title):
            ids = ["" if row.has_patient_id else row.cells.get(title, "") for row in rows]
            if len(set(ids)) >= _FEWEST_PART_IDS:
                columns[title] = ids
    return columns


def _join_by_id(
    people: _People, rows: Sequence[ManifestRow], ids: Sequence[str], where: str, option: str, findings: Findings
) -> None:
    holders, spellings = defaultdict(list), usual_spellings(ids, id_key)
    for row, name in zip(rows, ids, strict=True):
        if name and (key := id_key(name)) not in _NO_ID:
            holders[row.manifest, key].append(row)
    joined = []
    for (manifest, key), members in sorted(holders.items()):
        if _is_placeholder(members, rows, manifest):
            findings.warnings.append(f"Most images have one id {where}, which is taken for an anonymiser's.")
        elif people.join(row.person for row in members):
            joined.append(members)
            if not members[0].has_patient_id:
                people.found_ids |= dict.fromkeys((row.person for row in members), spellings[key])
    if joined:
        findings.warnings.append(
            f"Images that share an id {where} count as one patient's: {_named(joined, people.found_ids)}. "
            f"If that is no patient id, set `same_patient: {{{option}: false}}` under `dataset`."
        )


def _is_placeholder(members: Sequence[ManifestRow], rows: Sequence[ManifestRow], manifest: str) -> bool:
    """Whether an id spans the classes and most of the patients."""
    patients = {row.patient for row in members}
    if len(patients) < 3 or len({row.label for row in members}) < 2:
        return False
    return 2 * len(patients) > len({row.patient for row in rows if row.manifest == manifest})


def _without_exact_copies(
    people: _People, rows: Sequence[ManifestRow], images: Sequence[ImageInfo], findings: Findings
) -> dict[int, ManifestRow]:
    kept, joined = dict(enumerate(rows)), []
    for indices in _with_equal_pixels(rows, images):
        first = rows[indices[0]]
        # The same pixels under another mask are another image.
        by_mask = {images[indices[0]].content: first}
        for index in indices[1:]:
            row = rows[index]
            original = by_mask.setdefault(images[index].content, row)
            if not _in_one_set(row, first):
                findings.problems.append(
                    f"{_same_pixels(row, first)}, but {_sides(row, first)}. Remove one of the rows."
                )
                continue
            if label_key(row.label) != label_key(original.label):
                findings.problems.append(
                    f"{_same_pixels(row, original)}, but one is labelled {row.label!r} and one {original.label!r}. "
                    "Correct the label, or remove both rows."
                )
            elif original is not row:
                findings.warnings.append(f"{_same_pixels(row, original)}, so it counts once.")
                findings.left_out["duplicate"].append(kept.pop(index))
                findings.copies.append(Copy(row, original, 1.0))
            if people.join([row.person, first.person]):
                joined.append([first, row])
    if joined:
        findings.warnings.append(f"Patients who share an image count as one patient: {_named(joined, {})}.")
    return kept


def _with_equal_pixels(rows: Sequence[ManifestRow], images: Sequence[ImageInfo]) -> Iterator[list[int]]:
    indices = defaultdict(list)
    for index in sorted(range(len(rows)), key=lambda index: (rows[index].patient, rows[index].path)):
        # Blank tiles look alike by nature, not because they share a source.
        if not images[index].blank:
            indices[images[index].pixels].append(index)
    return (group for group in indices.values() if len(group) > 1)


def _with_near_copies_together(
    rows: Mapping[int, ManifestRow], matches: Sequence[Match], findings: Findings
) -> dict[int, ManifestRow]:
    """Patients who share a near copy share a fold. Where one of them trains, the others cannot test."""
    copies = [
        Copy(rows[match.second], rows[match.first], match.similarity)
        for match in matches
        if match.first in rows and match.second in rows and rows[match.first].person != rows[match.second].person
    ]
    if not copies:
        return dict(rows)
    findings.copies += copies
    across_sets, within_sets = _People(), _People()
    for copy in copies:
        across_sets.join([copy.row.person, copy.original.person])
        if _in_one_set(copy.row, copy.original):
            within_sets.join([copy.row.person, copy.original.person])
    findings.warnings.append(_near_copy_warning(copies))
    copied = {across_sets.root(copy.row.person) for copy in copies}
    training = {row.person for row in rows.values() if not row.test}
    trained = set(map(across_sets.root, training))
    kept, leaking = {}, []
    for index, row in rows.items():
        root = across_sets.root(row.person)
        if root not in copied:
            kept[index] = row
        elif root in trained and row.person not in training:
            leaking.append(row)
        else:
            # Each keeps a diagnosis of their own: copies are sometimes labelled differently.
            kept[index] = replace(within_sets.renamed(row), case=f"{row.patient} {row.case}".strip())
    if leaking:
        findings.left_out["near copy"] += leaking
        findings.warnings.append(
            f"Test patients {listing(sorted({row.patient for row in leaking}))} have near copies among the training "
            f"images, so their {len(leaking)} images are left out."
        )
    return kept


def _near_copy_warning(copies: Sequence[Copy]) -> str:
    closest = max(copies, key=lambda copy: copy.similarity)
    relabelled = sum(copy.row.label != copy.original.label for copy in copies)
    labels = f" {relabelled} of the pairs have two labels." if relabelled else ""
    return (
        f"{len(copies)} pairs of images under different patient ids are near copies, such as {closest.row.path} and "
        f"{closest.original.path}, so their patients count as one.{labels} A run lists them in copies.csv."
    )


def _in_one_set(row: ManifestRow, other: ManifestRow) -> bool:
    return (row.test, row.manifest) == (other.test, other.manifest)


def _same_pixels(row: ManifestRow, other: ManifestRow) -> str:
    return f"{row.place}: {row.path} has the same pixels as {other.path} ({other.place})"


def _sides(row: ManifestRow, other: ManifestRow) -> str:
    return "they are in two test sets" if row.test and other.test else "one is in train and one in test"


def _named(groups: Sequence[Sequence[ManifestRow]], found_ids: Mapping[Patient, str]) -> str:
    names = [
        listing(sorted({found_ids.get(row.person, row.patient) for row in group}), 4)
        for group in groups[:_MOST_GROUPS_NAMED]
    ]
    more = len(groups) - len(names)
    return "; ".join(names) + (f"; and {more} more groups" if more else "")

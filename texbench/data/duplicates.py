"""Images that occur twice. A copy across folds is a leak that patient ids do not show."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from texbench.data.findings import Findings
from texbench.data.rows import ManifestRow
from texbench.errors import listing
from texbench.images.info import ImageInfo


def merge_duplicates(
    samples: Sequence[ManifestRow], facts: Sequence[ImageInfo], findings: Findings
) -> dict[int, ManifestRow]:
    """The samples to keep, by index. Patients who share an image become one patient."""
    copies = defaultdict(list)
    for index in sorted(range(len(samples)), key=lambda index: (samples[index].patient, samples[index].path)):
        # Blank tiles look alike by nature, not because they share a source.
        if not facts[index].blank:
            copies[facts[index].pixels].append(index)
    kept, joined = dict(enumerate(samples)), _Joined()
    for first, *others in copies.values():
        by_content = {facts[first].content: samples[first]}
        for index in others:
            sample = samples[index]
            original = by_content.setdefault(facts[index].content, sample)
            if sample.test != samples[first].test:
                findings.problems.append(
                    f"{_same(sample, samples[first])}, but one is in train and one in test. Remove one of the rows."
                )
                continue
            if sample.label != original.label:
                findings.problems.append(
                    f"{_same(sample, original)}, but one is labelled {sample.label!r} and one {original.label!r}. "
                    "Correct the label, or remove both rows."
                )
            elif original is not sample:
                findings.warnings.append(f"{_same(sample, original)}, so it counts once.")
                findings.left_out["duplicate"].append(kept.pop(index))
            joined.join(_patient(sample), _patient(samples[first]))
    for members in joined.groups():
        findings.warnings.append(f"Patients {listing(members)} share an image, so they count as one patient.")
    return {
        index: sample
        if (root := joined.root(_patient(sample)))[1] == sample.patient
        else replace(sample, patient=root[1])
        for index, sample in kept.items()
    }


def _same(sample: ManifestRow, other: ManifestRow) -> str:
    return f"{sample.place}: {sample.path} has the same pixels as {other.path} ({other.place})"


def _patient(sample: ManifestRow) -> tuple[bool, str]:
    return sample.outside, sample.patient


class _Joined:
    """Sets of patients, each known by its first name in sorted order."""

    def __init__(self) -> None:
        self._parents: dict[tuple[bool, str], tuple[bool, str]] = {}

    def root(self, patient: tuple[bool, str]) -> tuple[bool, str]:
        while patient in self._parents:
            patient = self._parents[patient]
        return patient

    def join(self, one: tuple[bool, str], other: tuple[bool, str]) -> None:
        first, second = sorted([self.root(one), self.root(other)])
        if first != second:
            self._parents[second] = first

    def groups(self) -> list[list[str]]:
        members = defaultdict(list)
        for patient in sorted(self._parents):
            members[self.root(patient)].append(patient[1])
        return [[root[1], *others] for root, others in members.items()]

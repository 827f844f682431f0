"""The rows of a study."""

from texbench.config.dataset import Dataset
from texbench.data.findings import Findings
from texbench.data.manifest import manifest_rows, read_manifest
from texbench.data.rows import ManifestRow
from texbench.data.spellings import id_key
from texbench.errors import listing


def read_samples(dataset: Dataset, findings: Findings) -> list[ManifestRow]:
    """The samples whose rows are sound. Faulty rows become problems in `findings`."""
    if dataset.simulate:
        sheet, sources = dataset.simulate.sheet()
        samples = manifest_rows(sheet, dataset, findings, sources)
    else:
        samples = manifest_rows(read_manifest(dataset), dataset, findings)
    if (dataset.split or dataset.test) and any(sample.test for sample in samples):
        findings.problems.append(
            f"{dataset.manifest or 'the simulated cohort'}: it marks test rows, and the config asks for another "
            "test set. Remove `dataset.split` or `dataset.test`, or ignore the column with `columns: {split: none}`."
        )
    if dataset.test:
        outside = manifest_rows(read_manifest(dataset.test), dataset.test, findings, test_set="test")
        shared = {id_key(row.patient) for row in samples if row.has_patient_id}
        shared = {row.patient for row in outside if row.has_patient_id and id_key(row.patient) in shared}
        if shared:
            findings.warnings.append(
                f"{dataset.test.manifest}: patient ids {listing(sorted(shared))} also occur in the training set. "
                "They are taken to be other people. If they are not, use one manifest with a `split` column."
            )
        samples += outside
    return samples

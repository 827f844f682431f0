"""New images for a fitted model: which they are, and their features."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from texbench.data.column_names import USUAL_TITLES
from texbench.data.findings import Findings
from texbench.data.folders import contents_of
from texbench.data.listing import Columns, Listing
from texbench.data.manifest import manifest_rows
from texbench.data.rows import ManifestRow
from texbench.data.sheets import SHEETS, Sheet, read_sheet
from texbench.errors import UserError, listing, refuse
from texbench.experiment import checks, likeness
from texbench.features.blocks import Features
from texbench.features.extraction import Extractor
from texbench.features.tables import read_table
from texbench.images.files import ImageFile
from texbench.images.info import ImageInfo
from texbench.images.mask_files import MaskRules
from texbench.models.file import Record
from texbench.operators.base import FeatureSource, operators_in
from texbench.operators.table import tables_in


def input_rows(inputs: Sequence[Path], record: Record, root: Path | None, findings: Findings) -> list[ManifestRow]:
    """Of manifests, folders and single images, each to be read as the training images were."""
    rows = [row for source in inputs for row in _rows(source, record, root, findings)]
    refuse(findings.problems)
    return [as_fitted(row, record, record.mask_files) for row in rows]


def as_fitted(row: ManifestRow, record: Record, rules: MaskRules) -> ManifestRow:
    assert isinstance(row.source, ImageFile)
    return replace(row, source=replace(row.source, rules=rules, first_rules=record.images.first_rules))


def _rows(source: Path, record: Record, root: Path | None, findings: Findings) -> Iterator[ManifestRow]:
    if source.suffix.lower() in SHEETS and not source.is_dir():
        sheet = read_listing(source, record, Columns())
        options = Listing(columns=columns_of(sheet, record, Columns(frame=None))).model_copy(update={"root": root})
        rows = manifest_rows(sheet, options, findings, labelled=False)
        yield from (replace(row, manifest=str(source)) for row in rows)
    elif _needs_masks(record):
        findings.problems.append(
            f"{source}: the model was fitted inside masks. Give a manifest with `path` and `mask` columns."
        )
    elif files := _images_in(source, findings) if source.is_dir() else [source]:
        yield from (ManifestRow(ImageFile(file.absolute()), file.as_posix(), "input") for file in files)
    else:
        findings.problems.append(f"{source}: this folder holds no image. Check the path.")


def _needs_masks(record: Record) -> bool:
    return record.masked and bool(operators_in([record.operator]))


def _images_in(folder: Path, findings: Findings) -> list[Path]:
    contents = contents_of(folder)
    findings.warnings += contents.left_out()
    if contents.masks:
        findings.warnings.append(f"{listing(contents.masks, 3)}: named like masks, and so not scored.")
    return [folder / path for path in contents.images]


def _titles(role: str, record: Record) -> list[str]:
    of_tables = [table.column for table in tables_in([record.operator])] if role == "path" else []
    return list(filter(None, [getattr(record.columns, role), *of_tables, *USUAL_TITLES[role]]))


def read_listing(manifest: Path, record: Record, named: Columns) -> Sheet:
    titles = [named.path] if "path" in named.model_fields_set else _titles("path", record)
    return read_sheet(manifest, titles, "manifest", "Call the column of images `path`.")


def columns_of(sheet: Sheet, record: Record, named: Columns) -> Columns:
    """As the user has named them, or by the titles that the training manifest had, or else by the usual ones."""
    titles = {role: next(filter(sheet.has, _titles(role, record)), None) for role, _ in record.columns}
    if record.columns.case is None:
        titles["case"] = None
    titles |= named.model_dump()
    # Masks are read as in training: features from another region would not match the model's.
    if not _needs_masks(record):
        titles["mask"] = None
    elif titles["mask"] is None:
        raise UserError(f"{sheet.file}: the model was fitted inside masks. Add a `mask` column.")
    return record.columns.model_copy(update={**titles, "split": None})


def check_table(record: Record, table: Path | None) -> None:
    if table and not tables_in([record.operator]):
        raise UserError(f"--table {table}: this model reads images, not a feature table. Leave --table out.")


def read_tables(record: Record, rows: Sequence[ManifestRow], file: Path) -> dict[str, Features]:
    findings, tables = Findings(), {}
    for table in tables_in([record.operator]):
        try:
            tables[table.name] = read_table(table.model_copy(update={"file": file}), rows, findings)
        except UserError as error:
            fix = f"The model reads the columns {listing(table.columns, 3)}. Name their file with --table."
            raise UserError(*error.problems, fix) from None
    refuse(findings.problems)
    return tables


def new_features(
    rows: Sequence[ManifestRow],
    source: FeatureSource,
    kind: likeness.ImageKind,
    extractor: Extractor,
    tables: dict[str, Features],
    findings: Findings,
) -> Features:
    """Of a fitted operator, on images that must be like the ones that it was fitted on."""
    images = new_images(rows, source, kind, extractor, findings)
    return extractor.extract(rows, images, [source], tables)[source.name]


def new_images(
    rows: Sequence[ManifestRow],
    source: FeatureSource,
    kind: likeness.ImageKind,
    extractor: Extractor,
    findings: Findings,
) -> list[ImageInfo]:
    """One for each row, once all have passed the checks; or none, for a source that reads only tables."""
    operators = operators_in([source])
    for operator in operators:
        operator.check_ready()
    if operators:
        refuse(checks.missing_folder_problems(rows, "--root"))
    survey = extractor.survey(rows if operators else [])
    refuse([*survey.problems, *likeness.new_image_problems(survey.rows, survey.images, operators, kind)])
    findings.warnings += likeness.scale_warnings(survey.rows, survey.images, kind)
    if extractor.preparation.fov:
        findings.warnings += likeness.surround_warnings(survey.rows, survey.images)
    return survey.images

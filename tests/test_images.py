import io
import struct
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image

from tests.support import cli, load_image, outcome_of, refusal, save_image, texture
from texbench.errors import UserError
from texbench.images.field_of_view import field_and_surround
from texbench.images.files import ImageFile
from texbench.images.picture import Picture

COLOUR = texture(0)[:24]
DEEP = np.random.default_rng(0).integers(0, 4096, (24, 32, 3), np.uint16)


@pytest.fixture
def decode(tmp_path):
    def decoded(content, mask=None):
        (tmp_path / "image.jpg").write_bytes(content)
        (tmp_path / "mask.png").write_bytes(mask or b"")
        return ImageFile(tmp_path / "image.jpg", (tmp_path / "mask.png",) if mask else ()).fetch().decode()

    return decoded


def encoded(image, kind, **options):
    stream = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(stream, kind, **options)
    return stream.getvalue()


def dicom(pixels, colours, bits, **tags):
    record, stream = pydicom.Dataset(), io.BytesIO()
    record.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    record.set_pixel_data(pixels, colours, bits)
    record.update(tags)
    record.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP", "JPEG"])
def test_the_format_is_read_from_the_content(decode, kind):
    content = encoded(COLOUR, kind)
    assert decode(content).header.format == kind
    assert (decode(content).pixels == np.asarray(Image.open(io.BytesIO(content)))).all()


@pytest.mark.parametrize(
    "mode, kind",
    [
        ("P", "PNG"),
        ("P", "TIFF"),
        ("P", "BMP"),
        ("RGBA", "PNG"),
        ("RGBA", "TIFF"),
        ("CMYK", "TIFF"),
        ("CMYK", "JPEG"),
        ("LA", "PNG"),
        ("1", "PNG"),
    ],
)
def test_other_colour_modes_give_their_colours(decode, mode, kind):
    image = Image.fromarray(COLOUR).convert(mode)
    if "A" in mode:
        image.putalpha(128)
    content = encoded(image, kind)
    expected, found = np.asarray(Image.open(io.BytesIO(content)).convert("RGB")), decode(content).pixels
    assert np.abs(np.atleast_3d(found).astype(int) - expected).max() <= 2 * (kind == "JPEG")


@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0]], ids=["rgb", "grey"])
@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_deep_images_keep_their_depth(decode, tmp_path, pixels, suffix):
    save_image(file := tmp_path / f"deep{suffix}", pixels)
    assert decode(file.read_bytes()).pixels.tolist() == pixels.tolist()


@pytest.mark.parametrize("options", [{"byteorder": ">"}, {"tile": (16, 16)}, {"planarconfig": "separate"}], ids=str)
def test_a_deep_tiff_of_any_layout_is_read_rightly(decode, options):
    stream = io.BytesIO()
    tifffile.imwrite(
        stream, DEEP.transpose(2, 0, 1) if "planarconfig" in options else DEEP, photometric="rgb", **options
    )
    assert decode(stream.getvalue()).pixels.tolist() == DEEP.tolist()


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_a_tiff_with_white_at_zero_is_as_a_viewer_shows_it(decode, kind):
    stream, stored = io.BytesIO(), DEEP[..., 0].astype(kind)
    tifffile.imwrite(stream, stored, photometric="miniswhite")
    assert decode(stream.getvalue()).pixels.tolist() == (~stored).tolist()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_exif_orientation_is_applied(decode, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert (decode(encoded(COLOUR, kind, exif=exif)).pixels == np.rot90(decode(encoded(COLOUR, kind)).pixels, -1)).all()


def test_dicom_gives_its_colours(decode):
    grey = DEEP[..., 0].copy()
    assert decode(dicom(grey, "MONOCHROME2", 12)).pixels.tolist() == grey.tolist()
    assert decode(dicom(grey, "MONOCHROME1", 12)).pixels.tolist() == (4095 - grey).tolist()
    assert decode(dicom(COLOUR, "RGB", 8)).pixels.tolist() == COLOUR.tolist()
    signed = decode(dicom(grey.astype(np.int16) - 1024, "MONOCHROME2", 16)).pixels
    assert (
        signed.tolist()
        == decode(dicom(grey, "MONOCHROME2", 12, RescaleIntercept=-1024, RescaleSlope=1)).pixels.tolist()
    )


def test_dicom_without_its_extra_says_how_to_get_it(decode, monkeypatch):
    content = dicom(COLOUR, "RGB", 8)
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(UserError, match=r"\[dicom\]"):
        decode(content)


def huge_png(side):
    """A header that claims many pixels."""
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return encoded(COLOUR, "PNG")[:12] + header + struct.pack(">I", zlib.crc32(header)) + encoded(COLOUR, "PNG")[33:]


REFUSED = {
    "empty": (b"", "empty"),
    "text": (b"not an image", "not a PNG"),
    **{
        f"cut {kind}": (encoded(texture(0, side=99), kind)[:-900], "truncated")
        for kind in ("PNG", "JPEG", "BMP", "TIFF")
    },
    "cut DICOM": (dicom(COLOUR, "RGB", 8)[:-99], "cannot decode"),
    "pages": (encoded(COLOUR, "TIFF", save_all=True, append_images=[Image.fromarray(COLOUR)]), "2 frames"),
    "frames": (dicom(np.stack([COLOUR] * 3), "RGB", 8), "3 frames"),
    "floats": (encoded(DEEP[..., 0].astype(np.float32), "TIFF"), "float32"),
    "large": (huge_png(10_000), "limit of 80,000,000"),
    "huge": (huge_png(100_000), "limit of 80,000,000"),
}


@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_unusable_image_is_refused_by_name(decode, name):
    with pytest.raises(UserError, match=rf"image\.jpg: .*{REFUSED[name][1]}"):
        decode(REFUSED[name][0])


def palette_mask(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(colours)
    return image


INSIDE = (COLOUR[..., 0] > 128).astype(np.uint8)
MASKS = {
    "0/1": INSIDE,
    "0/255": INSIDE * 255,
    "16-bit": INSIDE.astype(np.uint16) * 256,
    "1-bit": INSIDE > 0,
    "red": np.dstack([INSIDE, 0 * INSIDE, 0 * INSIDE]),
    "palette": palette_mask(INSIDE, [0, 0, 0, 128, 0, 0]),
    "painted background": palette_mask(INSIDE, [68, 1, 84, 253, 231, 37]),
}


@pytest.mark.parametrize("name", MASKS)
def test_non_zero_is_inside_a_mask(decode, name):
    assert (decode(encoded(COLOUR, "PNG"), encoded(MASKS[name], "PNG")).mask == INSIDE).all()


def test_pixels_outside_a_mask_change_nothing(study):
    mask = np.zeros((32, 32), np.uint8)
    mask[:, :26] = 1
    save_image(study.folder / "mask.png", mask)
    study.add_column("mask", lambda _: "mask.png").config["operators"] = ["lbp", "eltp", "clbp", "brief", "gld", "rank"]

    cli("features", study.save(), "--out", "before.csv")
    for row in range(32):
        save_image(study.image(row), np.where(mask[..., None], load_image(study.image(row)), texture(row)))
    cli("features", study.file, "--out", "after.csv")
    before, after = (sorted(Path(name).read_text().splitlines()) for name in ("before.csv", "after.csv"))
    assert before == after


def test_a_mask_that_is_empty_or_of_another_size_is_refused(study):
    for name, mask in {"good": np.ones((32, 32)), "empty": np.zeros((32, 32)), "small": np.ones((8, 9))}.items():
        save_image(study.folder / f"{name}.png", mask.astype(np.uint8))
    message = study.add_column("mask", lambda index: {0: "empty.png", 1: "small.png"}.get(index, "good.png")).refusal()
    assert "row 2: images/p0_0.png: no pixel is inside" in message and "the mask is 9 x 8" in message


def test_mixed_depths_and_grey_among_colour_are_refused(study):
    save_image(study.image(0), load_image(study.image(0)).astype(np.uint16))
    save_image(study.image(1), load_image(study.image(1))[..., 0])
    assert "row 2: images/p0_0.png has 16 bits" in (message := study.refusal()) and "p0_1.png is grey" in message


def test_grey_images_default_to_gray_however_they_are_stored(study):
    for row in range(32):
        save_image(study.image(row), load_image(study.image(row))[..., 0])
    grey = study.run()
    assert grey.estimates[0].blocks == ["gray.s1", "gray.s2"] and "is grey" in study.refusal(channels="red")
    save_image(study.image(0), load_image(study.image(0)))
    assert outcome_of(study.run(channels=None)) == outcome_of(grey)


def test_the_grey_range_of_deep_images_is_that_of_the_train_rows(study):
    for row in range(32):
        pixels = load_image(study.image(row)).astype(np.uint16) + 1000
        pixels[0, :2] = [[900] * 3, [2000 if row < 24 else 9000] * 3]
        save_image(study.image(row), pixels)
    assert [each.range for each in study.with_split().run(operators=["glcm", "eltp"]).config.operators] == [
        (900, 2000)
    ] * 2


def test_a_small_image_is_refused_until_min_size_leaves_it_out(study):
    save_image(study.image(0), texture(0, side=5))
    assert "min_size: 9" in study.refusal()
    study.dataset["min_size"] = 9
    assert [each.path for each in study.run().findings.left_out["min_size"]] == ["images/p0_0.png"]


def test_sizes_that_follow_the_class_are_pointed_out(study):
    for row in (row for row in range(32) if study.rows[row]["label"] == "sick"):
        save_image(study.image(row), cv2.resize(load_image(study.image(row)), (64, 48)))
    assert "size differs by class" in (warning := study.run().warnings[0]) and "`resize`" in warning
    study.dataset["resize"] = 24
    result = study.run()
    assert not result.warnings and {each.side for each in result.cohort.images} == {24}


def test_the_field_of_view_keeps_dark_tissue_and_drops_captions():
    pixels, distance = texture(0, side=600) // 2 + 90, np.hypot(*np.ogrid[-300:300, -300:300])
    assert field_and_surround(Picture.of(pixels).planes) is None
    pixels[(distance > 280) | (distance < 60)] = 3
    pixels[5:25, 5:60] = 255
    field, surround = field_and_surround(Picture.of(pixels).planes)
    assert field[distance < 255].all() and not field[distance > 278].any() and not surround[distance < 282].any()


def test_a_job_that_cannot_fit_in_memory_says_so(study, monkeypatch):
    monkeypatch.setattr("texbench.experiment.footprint.available_bytes", lambda: 2**27)
    assert "GB of memory" in refusal("run", study.file)


def test_too_many_bins_are_refused(study):
    operator = {"type": "glcm", "levels": 1024}
    assert "12,582,912 bins are past the limit" in study.refusal(operators=operator)


def test_dicom_without_extensions_is_found_and_may_be_signed_or_not(study):
    for index, row in enumerate(study.rows):
        (file := Path("scans", row["label"], row["patient"], f"IM{index}")).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(dicom(texture(index)[..., 0].astype(np.uint16 if index else np.int16), "MONOCHROME2", 16))
    Path("scans/README").write_text("no image")
    assert "32 images" in cli("init", "scans", "--positive", "sick").stdout
    cli("check", "scans.yaml", "--set", "operators=glcm")


def test_too_small_a_resize_is_named_as_the_cause(study):
    study.dataset["resize"] = 4
    assert "Raise `resize`" in study.refusal()

"""The same simulated tissue and region, however files store them."""

import json
from pathlib import Path

import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image

from tests.support import cli, refusal, save_image, texture
from tests.test_images import dicom
from tests.test_stored import PREPARED
from texbench import TextureFeatures
from texbench.errors import UserError
from texbench.images.dicom import patient_id_in
from texbench.images.files import ImageFile
from texbench.images.mask_files import MaskRules
from texbench.models.file import load_model

VALUES = texture(0)[..., 0].astype(np.uint16) * 4
REGION = np.zeros((32, 32), bool)
REGION[4:14, 6:20] = True


def scan(name, stored, bits=16, colours="MONOCHROME2", **tags):
    Path(name).write_bytes(dicom(stored, colours, bits, **tags))
    return name


def region(*masks, image="image.png", **rules):
    save_image(Path("image.png"), texture(0))
    return ImageFile(Path(image), tuple(map(Path, masks)), MaskRules(**rules)).fetch().decode().mask


@pytest.mark.parametrize("operator", ["lbp", "eltp", "gld"])
def test_storage_changes_no_feature(operator):
    save_image(Path("plain.png"), VALUES)
    files = [
        scan("signed", VALUES.astype(np.int16)),
        scan("negative", 4095 - VALUES, RescaleSlope=-1, RescaleIntercept=4095),
        scan("double", VALUES // 2, RescaleSlope=2, RescaleIntercept=0),
        scan("tenth", VALUES * 10 + 10, RescaleSlope=0.1, RescaleIntercept=-1),
        scan("inverted", 4095 - VALUES, 12, "MONOCHROME1"),
    ]
    features = TextureFeatures(operator).fit(["plain.png"])
    assert (features.transform(files) == features.transform(["plain.png"])).all()


def test_tiny_slopes_keep_their_levels():
    files = [scan(f"{n}", VALUES * n, RescaleSlope=f"{4e-6 / n:g}", RescaleIntercept=0) for n in (1, 4)]
    first, second = TextureFeatures("gld").fit_transform(files)
    assert (first == second).all() and np.count_nonzero(first) > 100


def test_padding_is_no_tissue():
    padded = np.pad(VALUES.astype(np.int16), 3, constant_values=-2000)
    files = [scan("bare", VALUES), scan("padded", padded)]
    record = pydicom.dcmread("padded")
    record.add_new("PixelPaddingValue", "SS", -2000)
    record.save_as("padded")
    first, second = TextureFeatures("gld").fit_transform(files)
    assert (first == second).all() and ImageFile(Path("padded")).fetch().decode().mask is None


def test_grey_ranges_that_are_unclear_are_refused():
    with pytest.raises(UserError, match="BitsStored of 14"):
        TextureFeatures("gld").fit([scan("a", VALUES, 12)]).transform([scan("b", VALUES * 4, 14)])
    with pytest.raises(UserError, match=r"range: \[0, 1000\]"):
        TextureFeatures({"type": "gld", "range": [32768, 33768]}).fit([scan("c", VALUES.astype(np.int16))])


@pytest.mark.parametrize(("model", "other"), [("signed", "unsigned"), ("unsigned", "signed")])
def test_a_model_of_format_1_refuses_the_other_kind_of_dicom(model, other):
    files = PREPARED / f"dicom_{model}.model", PREPARED / "new" / f"{other}.csv"
    assert "Fit the model again" in refusal("predict", *files, "--out", "new.csv")


@pytest.mark.parametrize(("stored", "found"), [("P7", "P7"), ("ANONYMOUS", ""), ("000", ""), ("", "")])
def test_placeholders_are_no_patient_ids(stored, found):
    assert patient_id_in(Path(scan("a", VALUES, PatientID=stored))) == found


def test_masks_of_any_format_are_joined():
    tifffile.imwrite("a.tif", REGION)
    assert (region("a.tif", scan("b", REGION.T.astype(np.uint8), 8)) == REGION | REGION.T).all()


def test_a_white_background_must_be_stated():
    save_image(Path("mask.png"), np.where(REGION[..., None], [200, 0, 0], 255).astype(np.uint8))
    with pytest.raises(UserError, match="outside: '#ffffff'"):
        region("mask.png")
    assert (region("mask.png", outside="white") == REGION).all()
    assert (region("mask.png", inside="#c80000") == REGION).all()


def test_a_mask_of_a_turned_image_must_be_placed():
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(texture(0)).save("turned.jpg", exif=exif)
    Image.fromarray(REGION).save("mask.png")
    with pytest.raises(UserError, match="drawn_on"):
        region("mask.png", image="turned.jpg")
    assert (region("mask.png", image="turned.jpg", drawn_on="stored") == REGION[::-1, ::-1]).all()
    assert (region("mask.png", image="turned.jpg", drawn_on="turned") == REGION).all()


def test_one_colour_file_is_named():
    with pytest.raises(UserError, match=r"^X\[2\]: the array is in colour[^\n]*$"):
        TextureFeatures().fit([texture(0)[..., 0], texture(1)[..., 0], texture(2)])


def test_impossible_fields_of_a_model_are_refused(study):
    cli("fit", study.file, "--out", "my.model")
    arrays = dict(np.load("my.model"))
    for change in ({"positive": 5}, {"resize": 0}, {"parameter": 0.5}, {"operators": ["lbp"]}, {"blocks": {"x": 9}}):
        np.savez("bad.npz", **arrays | {"record": json.dumps(json.loads(arrays["record"].item()) | change)})
        with pytest.raises(UserError, match=r"bad\.npz"):
            load_model(Path("bad.npz"))

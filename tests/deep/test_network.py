import json
import shutil
import sys
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import torch
from distributed import LocalCluster
from safetensors.torch import load_file, save_file
from transformers import AutoModel

from tests.support import cli, read_rows, refusal, save_dicom, texture
from tests.test_cluster import LOOPBACK
from texbench.estimators import TextureFeatures
from texbench.images.picture import COLOURS, Picture
from texbench.models.file import load_model
from texbench.operators.network import Network
from texbench.operators.training import Training

DINOV2, RESNET = "facebook/dinov2-small", "microsoft/resnet-50"
OWN = {"type": "network", "model": "net"}


def features(model, pixels, mask=None, **options):
    picture = Picture.of(pixels, mask)
    channels = COLOURS if pixels.ndim == 3 else ("gray",)
    training = Training(picture.depth, channels, [{channel: picture.moments(channel) for channel in channels}])
    operator = Network(model=str(model), **options).fitted(training)
    blocks = dict(zip(operator.blocks(), operator.measure(picture), strict=True))
    assert {name: len(block) for name, block in blocks.items()} == operator.blocks()
    assert {block.dtype for block in blocks.values()} == {np.dtype("f4")}
    return np.concatenate([*blocks.values()])


def configure(folder, **settings):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


@pytest.mark.parametrize(("model", "layers"), [(DINOV2, [3, 6, 9, 12]), (RESNET, [1, 2, 3, 4])])
def test_real_weights_give_the_pooled_hidden_states_of_transformers(model, layers):
    pixels = texture(0, side=224)
    found = features(model, pixels)
    normalised = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.inference_mode():
        batch = torch.tensor(normalised, dtype=torch.float32).permute(2, 0, 1)[None]
        states = AutoModel.from_pretrained(model, local_files_only=True)(batch, output_hidden_states=True).hidden_states
    maps = [states[layer][0, 1:].T if model == DINOV2 else states[layer][0].flatten(1) for layer in layers]
    expected = torch.cat([moment for own in maps for moment in (own.mean(1), own.std(1, correction=0))])
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("model", [DINOV2, RESNET])
def test_real_weights_give_the_same_bytes_on_any_threads_silently_and_from_the_cache(model, monkeypatch, capfd):
    images, threads = [texture(seed) for seed in range(4)], torch.get_num_threads()
    operator = {"type": "network", "model": model, "size": 112}
    alone = TextureFeatures(operator).fit_transform(images)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    assert TextureFeatures(operator, n_jobs=3).fit_transform(images).tobytes() == alone.tobytes()
    assert capfd.readouterr() == ("", "") and torch.get_num_threads() == threads


def test_the_default_model_fused_in_tells_simulated_textures_apart(study):
    operators = [{"type": "network", "size": 56}, {"type": "fusion", "name": "all", "of": ["fusion", "network"]}]
    network, fused = study.with_defaults().run(operators=operators).estimates
    assert network.rates["auc"] > 0.6 and fused.rates["auc"] > 0.8
    assert any(name.startswith("network") for name in fused.members)


@pytest.mark.parametrize(
    "kind", ["vit", "vit_mae", "dinov2_with_registers", "clip", "siglip", "swin", "convnext", "resnet"]
)
def test_nothing_outside_the_mask_changes_a_feature_of_any_architecture(tiny, kind):
    model = tiny(kind)
    down, across = np.mgrid[:40, :70]
    mask = np.hypot(down - 20, (across - 30) / 2) < 12
    pixels, other = texture(0, side=70)[:40], texture(1, side=70)[:40]
    own = features(model, pixels, mask)
    assert np.array_equal(own, features(model, np.where(mask[..., None], pixels, other), mask))
    assert not np.array_equal(own, features(model, np.where(mask[..., None], other, pixels), mask))


def test_places_outside_the_mask_are_not_pooled(tiny):
    # At its stem, ConvNeXt sees each square of 4 pixels alone.
    folder, pixels, mask = tiny("convnext"), np.tile(texture(0, side=4), (8, 8, 1)), np.ones((32, 32), bool)
    mask[8:24, 4:16] = False
    np.testing.assert_allclose(features(folder, pixels, mask, layers=0), features(folder, pixels, layers=0), atol=1e-6)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_long_image_is_seen_whole_as_squares(tiny, axis):
    folder, halves = tiny(), [texture(0), texture(1)]
    means = [features(folder, pixels, layers=2)[:16] for pixels in (*halves, np.concatenate(halves, axis))]
    np.testing.assert_allclose(means[2], (means[0] + means[1]) / 2, atol=1e-6)


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (50, 37)])
def test_any_shape_gives_finite_features(tiny, shape):
    assert np.isfinite(features(tiny(), np.random.default_rng(0).integers(0, 256, shape, np.uint8))).all()


def test_grey_is_the_same_as_equal_colours_and_as_16_bits(tiny):
    folder, grey = tiny(), texture(0)[..., 0]
    own = features(folder, grey)
    assert np.array_equal(own, features(folder, np.dstack([grey] * 3)))
    np.testing.assert_allclose(features(folder, grey.astype(np.uint16) * 257, range=(0, 65535)), own, atol=1e-6)


def test_dicom_is_read_in_modality_values(tiny, tmp_path):
    stored = texture(0)[..., 0].astype(np.uint16) * 8
    save_dicom(tmp_path / "a.dcm", stored, RescaleSlope=1, RescaleIntercept=-1000)
    save_dicom(tmp_path / "b.dcm", stored + 24, RescaleSlope=1, RescaleIntercept=-1024)
    first, second = TextureFeatures({"type": "network", "model": str(tiny())}).fit_transform(["a.dcm", "b.dcm"])
    assert first.std() > 0 and np.array_equal(first, second)


def test_a_network_of_one_channel_reads_grey(tiny):
    fitted = TextureFeatures({"type": "network", "model": str(tiny(num_channels=1))}).fit([texture(0)])
    assert fitted.operator_.channels == ("gray",) and fitted.transform([texture(1)]).shape == (1, 64)


def test_the_preprocessor_s_mean_and_deviation_are_used(tiny):
    plain = tiny(name="plain", preprocessor={"do_normalize": False})
    shifted = tiny(name="shifted", preprocessor={"image_mean": [0.2] * 3, "image_std": [2] * 3})
    pixels = texture(0) // 3
    np.testing.assert_allclose(features(shifted, 2 * pixels + 51), features(plain, pixels), atol=1e-5)


def test_shards_and_an_unused_head_change_nothing(tiny):
    whole, sharded = tiny(), tiny(name="sharded", shard="10KB")
    weights = load_file(whole / "model.safetensors")
    save_file({name: own.clone() for name, own in weights.items() if "pooler" not in name}, whole / "headless")
    (whole / "headless").replace(whole / "model.safetensors")
    assert len(list(sharded.glob("*.safetensors"))) > 1
    assert np.array_equal(features(whole, texture(0)), features(sharded, texture(0)))


def test_a_config_cannot_name_other_weights_or_code_from_the_hub(tiny, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    plain, edited = tiny(), tiny(name="edited")
    shutil.copy(tiny(seed=1, name="other") / "model.safetensors", edited / "other.safetensors")
    named = {"transformers_weights": "other.safetensors", "attn_implementation": "someone/attention"}
    configure(edited, **named)
    assert np.array_equal(features(edited, texture(0)), features(plain, texture(0)))


def test_the_digest_is_recorded_and_other_weights_are_refused(study, tiny, monkeypatch):
    tiny()
    study.with_defaults().save(operators=[OWN])
    cli("run", study.file, "--out", "first")
    cli("fit", study.file, "--out", "own.model")
    cli("predict", "own.model", study.manifest, "--out", "own.csv")
    digest = load_model(study.folder.parent / "own.model").record.operator.digest
    assert len(digest) == 64 and digest in (study.folder.parent / "first/summary.json").read_text()
    assert len(read_rows("own.csv")) == len(study.rows)

    tiny(seed=1)
    cli("run", study.file, "--out", "second")
    assert read_rows("first/predictions.csv") != read_rows("second/predictions.csv")
    assert "other weights" in study.refusal(operators=[OWN | {"digest": digest}])
    assert "other weights" in refusal("predict", "own.model", study.manifest, "--out", "other.csv")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert ".[deep]" in refusal("predict", "own.model", study.manifest, "--out", "other.csv")


def test_dask_workers_give_the_same_features(study, tiny):
    tiny()
    study.save(operators=[OWN])
    cli("features", study.file, "--out", "here.csv", "--jobs", 1)
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOOPBACK) as cluster:
        cli("features", study.file, "--out", "there.csv", "--cache", "empty", "--scheduler", cluster.scheduler_address)
    assert read_rows("here.csv") == read_rows("there.csv")


def pickled(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def incomplete(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({name: own for name, own in weights.items() if "position" not in name}, folder / "part")
    (folder / "part").replace(folder / "model.safetensors")


def with_own_code(folder):
    (folder / "own.py").write_text("open('ran', 'w').close()")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    configure(folder, model_type="own", auto_map=classes)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (pickled, "no model.safetensors"),
        (incomplete, "weights are missing"),
        (with_own_code, "never run"),
        (lambda folder: configure(folder, quantization_config={"quant_method": "fp8"}), "quantised"),
        (shutil.rmtree, "no such folder"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "cannot load it"),
    ],
)
def test_check_and_run_refuse_a_bad_folder_alike(study, tiny, tmp_path, damage, cause):
    folder = tiny()
    damage(folder)
    message = study.refusal(operators=[OWN | {"model": "./net"}])
    assert cause in message and str(folder) in message and message == refusal("run", study.file)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("bert", {}, "vision backbone"),
        ("vit", {"layers": 3}, "from 0 to 2"),
        ("vit", {"channels": ["red", "blue"]}, "at once"),
    ],
)
def test_what_a_network_cannot_do_is_refused(study, tiny, kind, options, cause):
    tiny(kind)
    assert cause in study.refusal(operators=[OWN | options])


def test_without_the_weights_or_a_connection_it_says_how_to_get_them(study, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert f"hf download {DINOV2}" in study.refusal(operators=["network"])


def test_a_name_that_the_hub_lacks_is_told_from_a_lost_connection(study, monkeypatch):
    def lacking(*_, **__):
        response = SimpleNamespace(headers={}, request=None)
        raise huggingface_hub.errors.RepositoryNotFoundError("404", response=response)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lacking)
    assert "no such model" in study.refusal(operators=[OWN])

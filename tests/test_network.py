"""What holds of `network` without PyTorch. tests/deep has the rest."""

import subprocess
import sys

import pytest

from tests.support import refusal
from texbench.config import load_config
from texbench.operators.network import Network
from texbench.operators.training import Training


@pytest.fixture
def no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


def test_without_the_extra_check_and_run_say_how_to_get_it(study, no_torch):
    message = study.refusal(operators=["network"])
    assert 'pip install ".[deep]"' in message and message == refusal("run", study.file)


def test_other_operators_import_nothing_of_the_extra(study):
    script = "import sys, texbench; texbench.run(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, study.file], text=True).split()
    assert "texbench.operators.network" in modules and not {"torch", "transformers", "huggingface_hub"} & set(modules)


def test_a_folder_is_found_beside_the_config_and_other_names_are_of_the_hub(study):
    (study.folder / "nets/own").mkdir(parents=True)
    names = ["nets/own", "nets\\own", "./gone", "nets/other"]
    file = study.save(operators=[{"type": "network", "name": index, "model": name} for index, name in enumerate(names)])
    own, gone = str(study.folder / "nets/own"), str(study.folder / "gone")
    assert [source.model for source in load_config(file).operators] == [own, own, gone, "nets/other"]


def test_whether_it_is_fitted_shows_without_the_weights(no_torch):
    fields = {"channels": "gray", "range": (0, 255), "layers": 1, "widths": [8], "size": 32}
    fitted, unfitted, no_images = Network(**fields, digest="0a"), Network(**fields), Training(8, ("gray",), [])
    assert fitted.fitted(no_images) == fitted and unfitted.fitted(no_images) != unfitted

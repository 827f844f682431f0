import json

import pytest
import torch
from transformers import AutoConfig, AutoModel

LAYERS = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
VIT = {**LAYERS, "image_size": 32, "patch_size": 8}
TINY = {
    "vit": VIT,
    "vit_mae": VIT,
    "dinov2_with_registers": {**VIT, "num_register_tokens": 4},
    "clip": {"vision_config": VIT, "text_config": {**LAYERS, "vocab_size": 8}},
    "siglip": {"vision_config": VIT, "text_config": {**LAYERS, "vocab_size": 8}},
    "swin": {"image_size": 32, "embed_dim": 8, "depths": [2, 1], "num_heads": [1, 1], "window_size": 4},
    "convnext": {"image_size": 32, "num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]},
    "resnet": {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]},
    "bert": {**LAYERS, "vocab_size": 8},
}


@pytest.fixture
def tiny(tmp_path):
    """Saves a network with random weights beside the study's config."""

    def save(kind="vit", seed=0, name="net", shard="1GB", preprocessor=None, **options):
        torch.manual_seed(seed)
        folder = tmp_path / "study" / name
        network = AutoModel.from_config(AutoConfig.for_model(kind, **TINY[kind] | options))
        network.save_pretrained(folder, max_shard_size=shard)
        if preprocessor:
            (folder / "preprocessor_config.json").write_text(json.dumps(preprocessor))
        return folder

    return save

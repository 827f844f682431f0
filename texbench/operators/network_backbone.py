"""A vision backbone from Transformers, through the `deep` extra: pixels in, a map of features at each depth out."""

import inspect
import json
import logging
import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from texbench.arrays import Array
from texbench.errors import UserError
from texbench.operators.network_files import NetworkFiles, network_files

#: ImageNet's, for a model that does not state its own.
_MEAN, _DEVIATION, _SIDE = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), 224
_LOADING = threading.Lock()


class Backbone:
    def __init__(self, files: NetworkFiles, digest: str) -> None:
        self.digest, self._network = digest, _vision_network(files)
        config, stated = self._network.config, json.loads(files.preprocessor.read_bytes()) if files.preprocessor else {}
        self.channels: int = getattr(config, "num_channels", 3)
        #: Of the squares that it was trained on.
        self.side = _side(stated, getattr(config, "image_size", None))
        mean, deviation = stated.get("image_mean") or _MEAN, stated.get("image_std") or _DEVIATION
        if not stated.get("do_normalize", True):
            mean, deviation = 0, 1
        self._mean, self._deviation = (np.resize(own, (self.channels, 1, 1)).astype("f4") for own in (mean, deviation))
        self._arguments = inspect.signature(self._network.forward).parameters

    def maps(self, square: Array) -> list[Array]:
        """For the stem and then each layer or stage, by (feature, row, column). The planes hold float32 from 0 to 1."""
        import torch

        arguments: dict[str, Any] = {"pixel_values": torch.from_numpy((square - self._mean) / self._deviation)[None]}
        if "interpolate_pos_encoding" in self._arguments and square.shape[-1] != self.side:
            arguments["interpolate_pos_encoding"] = True
        if self._network.config.model_type == "vit_mae":
            # Or it would shuffle the patches.
            arguments["noise"] = torch.arange((square.shape[-1] // self._network.config.patch_size) ** 2)[None]
        with _one_thread(), torch.inference_mode():
            output = self._network(**arguments, output_hidden_states=True)
        return [_as_map(state[0].numpy()) for state in output.get("reshaped_hidden_states") or output.hidden_states]

    def widths(self, side: int) -> list[int]:
        """The number of features at each depth, from a trial that shows whether the network works at this size."""
        square = np.random.default_rng(0).random((self.channels, side, side), np.float32)
        try:
            with _LOADING, _quiet():
                maps, again = self.maps(square), self.maps(square)
        except Exception as error:  # Each architecture fails in its own way.
            raise UserError(
                f"it gives no feature maps for an image of {side} pixels ({_first_line(error)}). "
                "Choose a vision backbone, and leave `size` out."
            ) from None
        if not all(np.isfinite(own).all() for own in maps):
            raise UserError("some of its weights are missing or not finite. Download or save it again.")
        if not all(map(np.array_equal, maps, again)):
            raise UserError("it gives other features each time that it sees an image. Choose another backbone.")
        return [len(own) for own in maps]


def load_backbone(model: str) -> Backbone:
    """Once for all threads, unless its files change."""
    with _LOADING, _quiet():
        try:
            files = network_files(model)
            return _loaded(files, files.digest)
        except UserError:
            raise
        except (
            Exception
        ) as error:  # The readers of JSON, of safetensors and of each architecture have their own errors.
            raise UserError(
                f"Transformers cannot load it ({_first_line(error)}). Download or save it again, or choose a vision "
                "backbone that is built into Transformers: code that comes with a model is never run."
            ) from None


_loaded = lru_cache(maxsize=4)(Backbone)


def _vision_network(files: NetworkFiles) -> Any:
    import torch
    from transformers import AutoConfig, AutoModel

    local = {"local_files_only": True, "trust_remote_code": False}
    config = AutoConfig.from_pretrained(files.config.parent, **local)
    if getattr(config, "quantization_config", None):
        raise UserError("its weights are quantised, which can need code from the hub. Choose its plain version.")
    # A config can name other weights, and attention code from the hub; and a masked autoencoder drops patches.
    config.update({"transformers_weights": None, "mask_ratio": 0.0})
    network, report = AutoModel.from_pretrained(
        files.config.parent,
        config=config,
        use_safetensors=True,
        attn_implementation=None,
        dtype=torch.float32,
        output_loading_info=True,
        **local,
    )
    # Transformers draws missing weights at random. As NaN they show in the trial, unless they are of an unused head.
    for name, values in network.state_dict().items():
        if name in report["missing_keys"] and values.is_floating_point():
            values.fill_(math.nan)
    return network.get_encoder("image").eval()


def _side(preprocessor: dict[str, Any], of_config: Any) -> int:
    """
    >>> _side({"size": {"shortest_edge": 256}, "crop_size": {"height": 224, "width": 224}, "do_center_crop": True}, 518)
    224
    >>> _side({"size": 384, "crop_size": 224}, None), _side({}, [32, 32])
    (384, 32)
    """
    cropped = preprocessor.get("do_center_crop") and preprocessor.get("crop_size")
    size = cropped or preprocessor.get("size") or of_config or _SIDE
    return int(min(filter(None, size.values())) if isinstance(size, dict) else np.min(size))


def _as_map(state: Array) -> Array:
    """By (feature, row, column). Class and register tokens come before a square of patches, and are left out.

    >>> _as_map(np.arange(6)[:, None]).tolist()
    [[[2, 3], [4, 5]]]
    """
    if state.ndim == 2:
        side = math.isqrt(len(state))
        return state[-(side**2) :].T.reshape(-1, side, side)
    return state if state.shape[1] == state.shape[2] else state.transpose(2, 0, 1)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Images are already shared between threads, and a sum that is split between more would round differently."""
    import torch

    with ExitStack() as stack:
        if (threads := torch.get_num_threads()) > 1:
            stack.callback(torch.set_num_threads, threads)
            torch.set_num_threads(1)
        yield


@contextmanager
def _quiet() -> Iterator[None]:
    try:
        import torch  # noqa: F401
        from transformers.utils import logging as reports
    except ImportError:
        raise UserError('it needs PyTorch and Transformers. Add the extra; in a clone: pip install ".[deep]"') from None
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("transformers", "huggingface_hub")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        if reports.is_progress_bar_enabled():
            stack.callback(reports.enable_progress_bar)
            reports.disable_progress_bar()
        yield


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__

"""The files of a pretrained network: in a folder, in the Hugging Face cache, or on the hub."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from texbench.errors import UserError

_CONFIG, _PREPROCESSOR = "config.json", "preprocessor_config.json"
_WEIGHTS, _SHARDS = "model.safetensors", "model.safetensors.index.json"


@dataclass(frozen=True)
class NetworkFiles:
    config: Path
    preprocessor: Path | None
    weights: tuple[Path, ...]

    @property
    def digest(self) -> str:
        """Of the weights and of the settings that say how to use them, wherever the files lie."""
        files = filter(None, [self.config, self.preprocessor, *self.weights])
        return hashlib.sha256(b"".join(_file_digest(file, file.stat().st_ctime_ns) for file in files)).hexdigest()


def network_files(model: str) -> NetworkFiles:
    """`model` is the absolute path of a folder, or a name on the hub."""
    find = _in_folder(Path(model)) if Path(model).is_absolute() else _on_hub(model)
    if not (config := find(_CONFIG)):
        raise UserError(f"it has no {_CONFIG}. Give a model that Transformers saved with `save_pretrained`.")
    names = [_WEIGHTS]
    if not find(_WEIGHTS) and (index := find(_SHARDS)):
        names = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
    weights = []
    for name in names:
        if not (name.endswith(".safetensors") and (file := find(name))):
            raise UserError(
                f"it has no {Path(name).stem}.safetensors, and other formats are not read, since they can run code. "
                "If you trust the model, load it in Transformers and give the folder that `save_pretrained` writes."
            )
        weights.append(file)
    return NetworkFiles(config, find(_PREPROCESSOR), tuple(weights))


def _in_folder(folder: Path) -> Callable[[str], Path | None]:
    if not folder.is_dir():
        raise UserError("there is no such folder. Put the network's files there, or correct `model`.")
    return lambda name: folder / name if (folder / name).is_file() else None


def _on_hub(model: str) -> Callable[[str], Path | None]:
    config = _hub_file(model, _CONFIG, None)
    # The cache names a folder after its commit, and all the files must be of that one.
    return lambda name: config and _hub_file(model, name, config.parent.name)


def _hub_file(model: str, name: str, commit: str | None) -> Path | None:
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    # The cache also remembers which files a model lacks.
    if (cached := try_to_load_from_cache(model, name, revision=commit)) is not None:
        return Path(cached) if isinstance(cached, str) else None
    try:
        return Path(hf_hub_download(model, name, revision=commit))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.RepositoryNotFoundError:
        raise UserError(
            "it is no folder beside the config, and the Hugging Face hub has no such model that you may read. "
            "Check the name. For a private or gated model, get access and run `hf auth login`."
        ) from None
    except (OSError, errors.HTTPError) as error:
        raise UserError(
            f"its {name} is not on this machine, and the Hugging Face hub did not give it ({type(error).__name__}). "
            f"Connect, and unset HF_HUB_OFFLINE; or run `hf download {model} --local-dir FOLDER` on another "
            "machine, copy the folder here, and name it as `model`."
        ) from None


@cache
def _file_digest(file: Path, changed: int) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()

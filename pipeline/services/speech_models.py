"""Getting a Whisper model onto this machine, in the form that CTranslate2 runs."""

import hashlib
import json
import os
import re
import shutil
import time
from pathlib import Path
from typing import Any

from pipeline.text.encoding import fingerprint
from pipeline.vault.machine import app_folders

VARIABLE = "VAULTPIPE_SPEECH_MODEL"
DEFAULT = "openai/whisper-small"
SILENCE_SECONDS = 10

# The files of each form in which a model is published, the weights last.
_CONVERTED = (("config.json", "vocabulary.json", "model.bin"), ("config.json", "vocabulary.txt", "model.bin"))
_ORIGINAL = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class ModelMissing(Exception):
    """The message says why, for the person."""


def chosen() -> str:
    return os.environ.get(VARIABLE) or DEFAULT


def megabytes_for(name: str) -> int:
    """The cap on memory. A model that someone chose may be one of the large ones."""
    return 1500 if name == DEFAULT else 8000


def ready(name: str) -> Path | None:
    """The folder to run it from, if nothing is left to download or convert."""
    folders = (Path(os.path.expanduser(name)), _home(name) / "ready")
    return next((folder for folder in folders if any(_holds(folder, form) for form in _CONVERTED)), None)


def state() -> object:
    """Changes when the model does."""
    name = chosen()
    return name, bool(ready(name)) or _holds(Path(os.path.expanduser(name)), _ORIGINAL)


def prepare(name: str, until: float) -> Path | None:
    """The folder, or None if the download is unfinished at the monotonic time `until`. The next call goes on."""
    from filelock import FileLock, Timeout

    if folder := ready(name):
        return folder
    home, source = _home(name), Path(os.path.expanduser(name))
    if not (_holds(source, _ORIGINAL) or (_HUB_NAME.fullmatch(name) and not source.exists())):
        raise ModelMissing(f"{VARIABLE} is neither a model's name on the hub nor a folder that holds a Whisper model")
    (download := home / "download").mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(home / "lock", timeout=0):
            source = source if source.exists() else _in_hub_cache(name) or download
            if source == download and not (ready(name) or _download(name, download, max(until, time.monotonic() + 1))):
                return None
            if not ready(name):
                _install(source, home)
            shutil.rmtree(download)
    except Timeout:
        return None
    return ready(name)


def _home(name: str) -> Path:
    return app_folders().cache / "speech" / f"{Path(name).name}-{fingerprint(name, 8)}"


def _holds(folder: Path, form: tuple[str, ...]) -> bool:
    return all(os.path.isfile(folder / file) for file in form)


def _in_hub_cache(name: str) -> Path | None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(name, "config.json")
    folder = Path(found).parent if isinstance(found, str) else None
    return folder if folder and any(_holds(folder, form) for form in (_ORIGINAL, *_CONVERTED)) else None


def _download(name: str, folder: Path, until: float) -> bool:
    """Whether it is complete. The hub's own download cannot be paused, and retries for minutes while notes wait."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    def about(file: str) -> Any:
        try:
            return get_hf_file_metadata(hf_hub_url(name, file), token=False, timeout=SILENCE_SECONDS)
        except HfHubHTTPError as error:
            if error.response.status_code != 404:
                raise
            return None

    try:
        for form in (_ORIGINAL, *_CONVERTED):
            if all(found := [about(file) for file in form]):
                return all(_fetch(each, folder / file, until) for file, each in zip(form, found, strict=True))
    except Exception as error:  # A SOCKS proxy, for one, gives an ImportError.
        raise ModelMissing(f"the speech model {name} could not be downloaded ({type(error).__name__})") from error
    raise ModelMissing(f"the hub has no Whisper model called {name}")


def _fetch(about: Any, target: Path, until: float) -> bool:
    from huggingface_hub import get_session

    if target.exists():
        return True
    part = target.with_name(f"{fingerprint(about.etag)}.part")
    with part.open("ab") as file:
        if file.tell() < about.size:
            rest = {"Range": f"bytes={file.tell()}-", "Accept-Encoding": "identity"}
            request = {"headers": rest, "follow_redirects": True, "timeout": SILENCE_SECONDS}
            with get_session().stream("GET", about.location, **request) as response:  # type: ignore[arg-type]
                if response.raise_for_status().status_code != 206:
                    file.truncate(0)
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    if time.monotonic() > until and file.tell() < about.size:
                        return False
    with part.open("rb") as written:
        # The hub names a large file by its SHA-256.
        is_whole = len(about.etag) != 64 or hashlib.file_digest(written, "sha256").hexdigest() == about.etag
    if not is_whole or part.stat().st_size != about.size:
        part.unlink()
        raise OSError("the download is damaged")
    part.rename(target)
    return True


def _install(source: Path, home: Path) -> None:
    shutil.rmtree(scratch := home / "scratch", ignore_errors=True)
    if _holds(source, _ORIGINAL):
        scratch.mkdir()
        try:
            _convert(source, scratch)
        except Exception as error:  # safetensors has no class to import for a damaged file.
            raise ModelMissing(f"{source} could not be converted as a Whisper model: {error}") from error
    else:
        shutil.copytree(source, scratch)
    shutil.rmtree(home / "ready", ignore_errors=True)
    scratch.rename(home / "ready")


def _convert(source: Path, target: Path) -> None:
    """To 8-bit weights. CTranslate2's own converter needs PyTorch, only to read the file."""
    import numpy as np
    from ctranslate2.specs import WhisperSpec
    from safetensors import safe_open

    shape, generation, tokenizer = (json.loads((source / file).read_bytes()) for file in _ORIGINAL[:3])

    def tensor(name: str) -> Any:
        # Opened for each, so that it is never all in memory.
        with safe_open(source / _ORIGINAL[3], "numpy") as weights:
            return weights.get_tensor(f"model.{name}").astype(np.float16)

    def fill(part: Any, *names: str) -> None:
        weights = [tensor(f"{name}.weight") for name in names]
        # The keys of an attention have no bias.
        biases = [np.zeros(shape["d_model"], np.float16) if "k_proj" in n else tensor(f"{n}.bias") for n in names]
        weight, bias = ("gamma", "beta") if "layer_norm" in names[0] else ("weight", "bias")
        vars(part).update({weight: np.concatenate(weights), bias: np.concatenate(biases)})

    def fill_attention(part: Any, name: str, *groups: str) -> None:
        fill(part.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(part.linear, (*groups, "out"), strict=True):
            fill(linear, *(f"{name}.{each}_proj" for each in group.split()))

    sides = ("encoder", "decoder")
    spec = WhisperSpec(*(shape[f"{side}_{count}"] for side in sides for count in ("layers", "attention_heads")))
    for side in sides:
        stack = getattr(spec, side)
        stack.position_encodings.encodings = tensor(f"{side}.embed_positions.weight")
        fill(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{side}.layers.{number}"
            fill_attention(layer.self_attention, f"{name}.self_attn", "q k v")
            if side == "decoder":
                fill_attention(layer.attention, f"{name}.encoder_attn", "q", "k v")
            fill(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            fill(layer.ffn.linear_0, f"{name}.fc1")
            fill(layer.ffn.linear_1, f"{name}.fc2")
    fill(spec.encoder.conv1, "encoder.conv1")
    fill(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = tensor("decoder.embed_tokens.weight")

    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    spec.register_vocabulary(tokens + [f"<|{step / 50:.2f}|>" for step in range(shape["vocab_size"] - len(tokens))])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8_float32")
    spec.save(str(target))

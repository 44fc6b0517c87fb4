"""Lenient JSON: a damaged line, an unknown key or a value of an unexpected type costs only itself."""

import io
import json
from collections.abc import Callable, Iterator
from itertools import filterfalse
from pathlib import Path
from typing import Any

import msgspec

from pipeline.agents.readers.conversation import Unreadable

Record = dict[str, Any]

_ANYTHING: "msgspec.json.Decoder[Any]" = msgspec.json.Decoder()


def decode(data: object, decoder: "msgspec.json.Decoder[Any]" = _ANYTHING) -> Any:
    """The JSON value in `data`, or None."""
    if not isinstance(data, bytes | str) or not data:
        return None
    try:
        return decoder.decode(data)
    except (ValueError, RecursionError):
        pass
    # JavaScript cuts strings in the middle of an emoji; only the standard library accepts the result.
    try:
        value = json.loads(data if isinstance(data, str) else data.decode("utf-8-sig", "replace"))
        return json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return None


def read_records(
    path: str | Path, shape: Any = Any, is_noise: Callable[[bytes], object] = bytes.isspace
) -> Iterator[Record]:
    """Each object of a JSON Lines file.

    Most of a history is tool output. Neither the lines that `is_noise` knows at a glance nor the keys that the
    TypedDict `shape` lacks are decoded.
    """
    decoder = msgspec.json.Decoder(shape)
    lines = records = 0
    for line in filterfalse(is_noise, _lines(str(path))):
        lines += line.endswith(b"\n")
        if isinstance(record := decode(line, decoder), dict):
            records += 1
            yield record
    if lines and not records:
        raise Unreadable("the file holds no JSON records")


def read_document(path: Path) -> Record:
    return mapping(decode(path.read_bytes()))


def _lines(path: str) -> Iterator[bytes]:
    with open(path, "rb", buffering=1 << 18) as file:
        if not path.endswith(".zst"):
            yield from file
            return
        import zstandard

        try:
            yield from io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True))
        except zstandard.ZstdError as error:
            raise Unreadable("the compressed file is damaged") from error


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def strings(value: object) -> list[str]:
    """The texts in a list, or the keys of a mapping."""
    return [item for item in value if isinstance(item, str)] if isinstance(value, list | dict) else []


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts(content: object) -> list[str]:
    """The text of a message, whether it is one string or a list of blocks."""
    if isinstance(content, str):
        return [content]
    kinds = ("text", "Text", "input_text", "output_text")
    return [string(block.get("text")) for block in mappings(content) if block.get("type") in kinds]

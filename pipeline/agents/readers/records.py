"""Lenient JSON: a damaged line, an unknown key or a value of an unexpected type costs only itself."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec

from pipeline.agents.readers.conversation import Unreadable

Record = dict[str, Any]
_Line = TypeVar("_Line")


class Shape(msgspec.Struct, gc=False):
    """The keys that a reader wants. Most of a history is tool output, which the decoder then passes over."""


def decode(data: object) -> Any:
    """The JSON value in `data`, or None."""
    if not isinstance(data, bytes | str) or not data:
        return None
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        pass
    # JavaScript cuts strings in the middle of an emoji; only the standard library accepts the result.
    try:
        value = json.loads(data if isinstance(data, str) else data.decode("utf-8-sig", "replace"))
        return json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return None


def read_records(path: str | Path, shape: type[_Line]) -> Iterator[_Line]:
    """Each object of a JSON Lines file. One that does not fit the shape comes as an empty one."""
    decode_line = msgspec.json.Decoder(shape).decode
    is_damaged = has_records = False
    with _opened(str(path)) as lines:
        for line in lines:
            try:
                yield decode_line(line)
            except (ValueError, RecursionError):
                if not isinstance(record := decode(line), dict):
                    is_damaged |= line.endswith(b"\n") and not line.isspace()
                    continue
                yield fitted(record, shape)
            has_records = True
    if is_damaged and not has_records:
        raise Unreadable("the file holds no JSON records")


def read_document(path: Path) -> Record:
    return mapping(decode(path.read_bytes()))


def fitted(record: object, shape: type[_Line]) -> _Line:
    try:
        return msgspec.convert(record, shape)
    except msgspec.ValidationError:
        return shape()


@contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    with open(path, "rb", buffering=1 << 18) as file:
        if not path.endswith(".zst"):
            yield file
            return
        import zstandard

        try:
            yield io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True), 1 << 18)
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

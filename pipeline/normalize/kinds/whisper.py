"""The JSON and the table that Whisper, its API, whisper.cpp, WhisperX and the Transformers pipeline write."""

import json
from typing import Any

from pipeline.normalize.draft import Draft, Drop, Unreadable
from pipeline.normalize.kinds.captions import transcript
from pipeline.normalize.paragraphs import Cue

_LISTS = ("segments", "transcription", "chunks")
_NOT_SPEECH = "it is JSON, but not a Whisper transcript"


def read(drop: Drop) -> Draft:
    try:
        found = json.loads(drop.text)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"it is not valid JSON: {error}") from None
    try:
        return transcript(drop, [_cue(segment) for segment in _segments(found)])
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise Unreadable(_NOT_SPEECH) from None


def read_table(drop: Drop) -> Draft:
    header, *rows = (line.split("\t", 2) for line in drop.text.strip().splitlines() or [""])
    if header != ["start", "end", "text"] or not all(
        row[0].isdecimal() and row[1].isdecimal() for row in rows if len(row) == 3
    ):
        raise Unreadable("it is a table, but not a Whisper transcript")
    return transcript(drop, [Cue(int(row[0]) / 1000, int(row[1]) / 1000, row[2]) for row in rows if len(row) == 3])


def _segments(found: Any) -> Any:
    if isinstance(found, list):
        # Exports of chats and to-do lists are lists of `text` too; speech has times.
        return found if all("start" in segment for segment in found) else None
    return next((found[key] for key in _LISTS if found.get(key) and isinstance(found[key], list)), [found])


def _cue(segment: Any) -> Cue:
    if "offsets" in segment:
        start, end = segment["offsets"]["from"] / 1000, segment["offsets"]["to"] / 1000
    elif isinstance(segment.get("timestamp"), list):
        start, end = segment["timestamp"]
    else:
        start, end = segment.get("start"), segment.get("end")
    return Cue(_seconds(start), _seconds(end or start), segment["text"].strip(), str(segment.get("speaker") or ""))


def _seconds(time: object) -> float:
    """Times only decide where paragraphs end, so a missing one is no reason to refuse the words."""
    return float(time) if isinstance(time, int | float) else 0

"""The JSON that Whisper, its API, whisper.cpp, WhisperX and the Transformers pipeline write."""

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
    return Cue(float(start or 0), float(end or start or 0), segment["text"].strip(), str(segment.get("speaker") or ""))

"""SubRip and WebVTT captions, and the timed lines that Whisper prints."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from pipeline.normalize.draft import Draft, Drop, Unreadable, described
from pipeline.normalize.naming import title_for
from pipeline.normalize.paragraphs import Cue, join, paragraphs, split_wall, words_id
from pipeline.text.markup import inert

_TIME = r"((?:\d{1,3}:){1,2}\d\d?(?:[.,]\d{1,3})?)"
_TIMING = re.compile(rf"^[ \t]*(\[)?{_TIME} *--> *{_TIME}\]?(.*)", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[\w.]{1,40})? ([^<>]{1,80})>")
_NAMED = re.compile(r"\[?(?P<speaker>[^\W\d][\w\s.'’()-]{0,40}?)\]?:\s(?P<text>.*)", re.DOTALL)
_STYLING = re.compile(
    r"</?(?:[biuvc]|font|ruby|rt|lang)\b[^<>]{0,120}>|<[\d:.]{5,13}>|\{\\[^{}]{0,80}\}", re.IGNORECASE
)
_COMMENT = re.compile(r"\n\n(?:NOTE|STYLE|REGION)\b.*(?:\n.+)*")
_FLASH_SECONDS = 0.05


def looks_like_captions(text: str) -> bool:
    return any(_TIMING.match(line) for line in text[:500].strip().splitlines()[:3])


def read(drop: Drop) -> Draft:
    return transcript(drop, list(_without_rolling(_cues(drop.text.splitlines()))))


def transcript(drop: Drop, cues: list[Cue]) -> Draft:
    """The note for speech that came with times."""
    joined = paragraphs(_with_speakers(cues))
    if not joined:
        raise Unreadable("no speech was found in it")
    written, speaker = [], ""
    for paragraph in joined:
        label = f"**{inert(paragraph.speaker)}:** " if paragraph.speaker and paragraph.speaker != speaker else ""
        written.append(label + "\n\n".join(map(inert, split_wall(paragraph.text))))
        speaker = paragraph.speaker
    title = title_for(drop.stem, inert(joined[0].text[:1000]))
    spoken = "\n".join(cue.text for cue in cues)
    return Draft("transcript", "\n\n".join(written), title, described(title), words_id(spoken))


def _with_speakers(cues: list[Cue]) -> list[Cue]:
    """Zoom and WhisperX open each cue with `Name: `. In a few cues only, that is just a colon."""
    named = [None if cue.speaker else _NAMED.match(cue.text) for cue in cues]
    if sum(map(bool, named)) <= max(1, len(cues) // 2):
        return cues
    return [
        cue._replace(speaker=found["speaker"], text=found["text"]) if found else cue
        for cue, found in zip(cues, named, strict=True)
    ]


def _cues(lines: list[str]) -> Iterator[Cue]:
    timings = {place: timing for place, line in enumerate(lines) if "-->" in line and (timing := _TIMING.match(line))}
    numbered = "".join(lines[: min(timings, default=0)]).rstrip()[-1:].isdigit()
    for place, end in pairwise([*timings, len(lines)]):
        timing, between = timings[place], lines[place + 1 : end]
        said = "\n".join(between if end == len(lines) else _without_label(between, numbered))
        text = _COMMENT.sub("", f"{timing[4] if timing[1] else ''}\n{said}")
        voice = _VOICE.search(text)
        plain = filter(None, map(str.strip, html.unescape(_STYLING.sub("", text)).splitlines()))
        yield Cue(_seconds(timing[2]), _seconds(timing[3]), "\n".join(plain), voice[1].strip() if voice else "")


def _without_label(lines: list[str], numbered: bool) -> list[str]:
    """The lines between two timings, without the number or name that introduces the second."""
    if len(lines) > 2 and lines[-1].strip() and not lines[-2].strip():
        return lines[:-1]
    filled = "\n".join(lines).rstrip().split("\n")
    return filled[:-1] if numbered and filled[-1].strip().isdigit() else filled


def _without_rolling(cues: Iterator[Cue]) -> Iterator[Cue]:
    """Live captions scroll: each cue opens with the line that closed the one before."""
    shown = ""
    for cue in cues:
        lines = cue.text.splitlines()
        repeats = lines[:1] == [shown] and (len(lines) > 1 or cue.end - cue.start < _FLASH_SECONDS)
        shown = lines[-1] if lines else shown
        yield cue._replace(text=join(lines[1:] if repeats else lines))


def _seconds(time: str) -> float:
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(time.replace(",", ".").split(":"))))

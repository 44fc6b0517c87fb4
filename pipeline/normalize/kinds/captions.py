"""SubRip and WebVTT captions, and the timed lines that Whisper prints."""

import html
import re
from collections.abc import Iterator

from pipeline.normalize.draft import Draft, Drop, Unreadable, described
from pipeline.normalize.inert import inert
from pipeline.normalize.naming import title_for
from pipeline.normalize.paragraphs import Cue, join, paragraphs, split_wall, words_id

_TIME = r"((?:\d{1,3}:){1,2}\d\d?(?:[.,]\d{1,3})?)"
_TIMING = re.compile(rf"^[ \t]*(\[)?{_TIME} *--> *{_TIME}\]?(.*)", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[\w.]{1,40})? ([^<>]{1,80})>")
_STYLING = re.compile(
    r"</?(?:[biuvc]|font|ruby|rt|lang)\b[^<>]{0,120}>|<[\d:.]{5,13}>|\{\\[^{}]{0,80}\}", re.IGNORECASE
)
_FLASH_SECONDS = 0.05


def looks_like_captions(text: str) -> bool:
    return any(_TIMING.match(line) for line in text[:500].strip().splitlines()[:3])


def read(drop: Drop) -> Draft:
    return transcript(drop, list(_without_rolling(_cues(drop.text.splitlines()))))


def transcript(drop: Drop, cues: list[Cue]) -> Draft:
    """The note for speech that came with times."""
    joined = paragraphs(cues)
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


def _cues(lines: list[str]) -> Iterator[Cue]:
    timings = [
        (number, timing) for number, line in enumerate(lines) if "-->" in line and (timing := _TIMING.match(line))
    ]
    ends = [number for number, _ in timings[1:]] + [len(lines)]
    for (number, timing), end in zip(timings, ends, strict=False):
        said = [timing[4]] if timing[1] else []
        said += _cue_lines(lines[number + 1 : end], is_last=end == len(lines))
        text = "\n".join(said)
        voice = _VOICE.search(text)
        plain = filter(None, map(str.strip, html.unescape(_STYLING.sub("", text)).splitlines()))
        yield Cue(_seconds(timing[2]), _seconds(timing[3]), "\n".join(plain), voice[1].strip() if voice else "")


def _cue_lines(lines: list[str], *, is_last: bool) -> list[str]:
    """All up to the next timing, except comments and the number or name that introduces the next cue."""
    blocks = [block.strip() for block in re.split(r"\n[ \t]*\n", "\n".join(["cue", *lines]))]
    first, *later = blocks
    if lines and lines[-1].strip() and not is_last:
        if later and (first != "cue" or len(later) > 1 or ("\n" not in later[-1] and later[-1].isdigit())):
            later.pop()
        elif not later and lines[-1].strip().isdigit():
            first = first.rpartition("\n")[0]
    return [first.removeprefix("cue"), *(block for block in later if not re.match(r"(?:NOTE|STYLE|REGION)\b", block))]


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

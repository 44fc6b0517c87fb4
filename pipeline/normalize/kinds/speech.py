"""Speech, made into paragraphs that can be read: captions, Whisper's files, and a wall of text."""

import html
import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from pipeline.normalize.kinds import Conversion, Original, Unconvertible, described, title_for, words_id
from pipeline.text.markup import inert, without_controls

# Lengths in UTF-8 bytes, so that Chinese and Japanese paragraphs hold about as much as English ones.
_SHORTEST = 160
_USUAL = 500
_LONGEST = 1000
_PAUSE_SECONDS = 2.0

_NOISE = re.compile(r"[\[(](?:music|applause|laughter|silence|blank_audio|musik|música|musique|音楽|音乐)[\])]", re.I)
_ENDS_SENTENCE = re.compile(r"[.!?…。！？؟।][\"'”’)」]?$")
# A sentence, or as many words as a short one if the speech has no punctuation.
_PIECE = re.compile(r".{1,300}?(?:[.!?…؟।][\"'”’)]?\s|[。！？]」?|$)|.{1,300}\s|.{1,300}\S{0,2000}")

_TIME = r"((?:\d{1,3}:){1,2}\d\d?(?:[.,]\d{1,3})?)"
_TIMING = re.compile(rf"^[ \t]*(\[)?{_TIME} *--> *{_TIME}\]?(.*)", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[\w.-]{1,40})?\s([^<>]{1,120})>")
# `Ash, Robin (she/her): `, `>> ROBIN: `, `[SPEAKER_00]: `, `+44 20 7946 0000: `; or `[Robin Ash] `, `(Robin Ash)`.
_NAMED = re.compile(
    r"(?:>> ?|- ?)?(?:\[?(?P<speaker>(?:[^\W\d]|\+\d)[^:：!?\n]{0,70}?)\]?(?::\s|：)"
    r"|[\[(](?P<enclosed>[^\W\d][^\n\[\]()]{0,50})[\])]\s)(?P<text>.*)",
    re.DOTALL,
)
_STYLING = re.compile(
    r"</?(?:[biuvc]|font|ruby|rt|lang)\b[^<>]{0,120}>|<[\d:.]{5,13}>|\{\\[^{}]{0,80}\}", re.IGNORECASE
)
_COMMENT = re.compile(r"\n\n(?:NOTE|STYLE|REGION)\b.*(?:\n.+)*")
_FLASH_SECONDS = 0.05


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str = ""


def looks_like_captions(text: str) -> bool:
    return any(_TIMING.match(line) for line in text[:500].strip().splitlines()[:3])


def read_captions(drop: Original) -> Conversion:
    """SubRip, WebVTT, and the timed lines that Whisper prints."""
    return _transcript(drop, list(_without_rolling(_cues(drop.text.splitlines()))))


def read_whisper(drop: Original) -> Conversion:
    """The JSON that Whisper, its API, whisper.cpp, WhisperX and the Transformers pipeline write."""
    try:
        found = json.loads(drop.text)
    except (ValueError, RecursionError) as error:
        raise Unconvertible(f"it is not valid JSON: {error}") from None
    try:
        return _transcript(drop, [_segment_cue(segment) for segment in _segments(found)])
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise Unconvertible("it is JSON, but not a Whisper transcript") from None


def read_whisper_table(drop: Original) -> Conversion:
    header, *rows = (line.split("\t", 2) for line in drop.text.strip().splitlines() or [""])
    if header != ["start", "end", "text"] or not all(
        row[0].isdecimal() and row[1].isdecimal() for row in rows if len(row) == 3
    ):
        raise Unconvertible("it is a table, but not a Whisper transcript")
    return _transcript(drop, [Cue(int(row[0]) / 1000, int(row[1]) / 1000, row[2]) for row in rows if len(row) == 3])


def _transcript(drop: Original, cues: list[Cue]) -> Conversion:
    """The note for speech that came with times."""
    joined = paragraphs(_with_speakers(cues))
    if not joined:
        raise Unconvertible("no speech was found in it")
    written, speaker = [], ""
    for paragraph in joined:
        label = f"**{inert(paragraph.speaker)}:** " if paragraph.speaker and paragraph.speaker != speaker else ""
        written.append(label + "\n\n".join(map(inert, split_wall(paragraph.text))))
        speaker = paragraph.speaker
    title = title_for(drop.stem, inert(joined[0].text[:1000]))
    spoken = "\n".join(cue.text for cue in cues)
    return Conversion("transcript", "\n\n".join(written), title, described(title), words_id(spoken))


def _with_speakers(cues: list[Cue]) -> list[Cue]:
    """Zoom and WhisperX open each cue with `Name: `. In a few cues only, that is just a colon."""
    lines = [cue._replace(text=text) for cue in cues for text in _turns(cue.text)]
    named = [line if line.speaker else _named(line) for line in lines]
    names = Counter(cue.speaker for cue, line in zip(named, lines, strict=True) if cue != line)
    # Others name a speaker only when the turn changes, so there the same names come back.
    take_turns = sum(count > 1 and _is_name(name) for name, count in names.items()) > 1
    return named if take_turns or names.total() > max(1, len(cues) // 2) else lines


def _turns(text: str) -> list[str]:
    """A cue's lines as running text, but apart where a second name opens one."""
    turns: list[list[str]] = []
    for line in text.splitlines():
        name = _named(Cue(0, 0, line)).speaker
        if not turns or (name and _is_name(name)):
            turns.append([])
        turns[-1].append(line)
    return list(map(running_text, turns))


def _is_name(words: str) -> bool:
    """Rather than the start of a sentence, such as `One rule`."""
    return not words[0].islower() and not words.partition(" (")[0].split()[-1].islower()


def _named(cue: Cue) -> Cue:
    found = _NAMED.match(cue.text)
    if not found or _NOISE.match(cue.text) or (found["enclosed"] or "").islower():
        return cue
    name = (found["speaker"] or found["enclosed"]).strip()
    is_clause = sum(word.isalpha() and word.islower() for word in name.split()) > 2
    return cue if is_clause else cue._replace(speaker=name, text=found["text"].strip())


def _cues(lines: list[str]) -> Iterator[Cue]:
    timings = {place: timing for place, line in enumerate(lines) if "-->" in line and (timing := _TIMING.match(line))}
    numbered = "".join(lines[: min(timings, default=0)]).rstrip()[-1:].isdigit()
    for place, end in pairwise([*timings, len(lines)]):
        timing, between = timings[place], lines[place + 1 : end]
        said = "\n".join(between if end == len(lines) else _without_label(between, numbered))
        text = _COMMENT.sub("", f"{timing[4] if timing[1] else ''}\n{said}")
        parts = ["", *_VOICE.split(without_controls(text))]
        for voice, part in zip(parts[::2], parts[1::2], strict=True):
            plain = "\n".join(filter(None, map(str.strip, html.unescape(_STYLING.sub("", part)).splitlines())))
            if plain or len(parts) == 2:
                yield Cue(_seconds(timing[2]), _seconds(timing[3]), plain, html.unescape(voice).strip())


def _without_label(lines: list[str], numbered: bool) -> list[str]:
    """The lines between two timings, without the number or name that introduces the second."""
    if len(lines) > 2 and lines[-1].strip() and not lines[-2].strip():
        return lines[:-1]
    filled = "\n".join(lines).rstrip().split("\n")
    return filled[:-1] if numbered and filled[-1].strip().isdigit() else filled


def _without_rolling(cues: Iterator[Cue]) -> Iterator[Cue]:
    """Live captions scroll: each cue opens with the line that closed the one before."""
    shown = ("", "")
    for cue in cues:
        lines = cue.text.splitlines()
        repeats = (*lines[:1], cue.speaker) == shown and (len(lines) > 1 or cue.end - cue.start < _FLASH_SECONDS)
        shown = (lines[-1], cue.speaker) if lines else shown
        yield cue._replace(text="\n".join(lines[1:] if repeats else lines))


def _seconds(time: str) -> float:
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(time.replace(",", ".").split(":"))))


def _segments(found: Any) -> Any:
    if isinstance(found, list):
        # Exports of chats and to-do lists are lists of `text` too; speech has times.
        return found if all("start" in segment for segment in found) else None
    lists = map(found.get, ("segments", "transcription", "chunks"))
    return next((segments for segments in lists if segments and isinstance(segments, list)), [found])


def _segment_cue(segment: Any) -> Cue:
    if "offsets" in segment:
        start, end = segment["offsets"]["from"] / 1000, segment["offsets"]["to"] / 1000
    elif isinstance(segment.get("timestamp"), list):
        start, end = segment["timestamp"]
    else:
        start, end = segment.get("start"), segment.get("end")
    return Cue(
        _seconds_given(start), _seconds_given(end or start), segment["text"].strip(), str(segment.get("speaker") or "")
    )


def _seconds_given(time: object) -> float:
    """Times only decide where paragraphs end, so a missing one is no reason to refuse the words."""
    return float(time) if isinstance(time, int | float) else 0


def paragraphs(cues: Iterable[Cue], breaks: Sequence[float] = ()) -> list[Cue]:
    """Join cues. A paragraph ends at a pause or a sentence's end, with the speaker, and at each time in `breaks`."""
    groups: list[list[Cue]] = []
    size = 0
    for cue in cues:
        if not (text := " ".join(_NOISE.sub("", cue.text).split())):
            continue
        if not groups or _starts_paragraph(groups[-1][-1], cue, size, breaks):
            groups.append([])
            size = 0
        groups[-1].append(cue._replace(text=text))
        size += len(text.encode())
    return [group[0]._replace(end=group[-1].end, text=running_text(cue.text for cue in group)) for group in groups]


def _starts_paragraph(last: Cue, cue: Cue, size: int, breaks: Sequence[float]) -> bool:
    if cue.speaker != last.speaker or bisect_right(breaks, cue.start) != bisect_right(breaks, last.start):
        return True
    paused = cue.start - last.end >= _PAUSE_SECONDS
    if _ENDS_SENTENCE.search(last.text[-2:]):
        return size >= (_SHORTEST if paused else _USUAL)
    return size >= (_USUAL if paused else _LONGEST)


def split_wall(text: str) -> list[str]:
    """Paragraphs of one unbroken line of speech."""
    if len(text.encode()) <= _LONGEST:
        return [text]
    groups: list[list[str]] = [[]]
    size = 0
    for piece in _PIECE.findall(text):
        if size >= _USUAL:
            groups.append([])
            size = 0
        groups[-1].append(piece)
        size += len(piece.encode())
    return ["".join(group).strip() for group in groups]


def running_text(lines: Iterable[str]) -> str:
    """Chinese and Japanese put no space between lines."""
    parts: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        if parts and not (_unspaced(parts[-1][-1]) and _unspaced(line[0])):
            parts.append(" ")
        parts.append(line)
    return "".join(parts)


def _unspaced(character: str) -> bool:
    return "\u3000" <= character <= "\u9fff" or "\uff00" <= character <= "\uffef"

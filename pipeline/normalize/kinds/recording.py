"""A recording: what is said becomes the note, and the file stays attached. A long one takes several ticks."""

import time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline.normalize.kinds import Conversion, Lacking, NotYet, Original, Unconvertible, as_document
from pipeline.normalize.kinds.capped import capped
from pipeline.normalize.kinds.progress import Progress
from pipeline.normalize.kinds.speech import Cue, paragraphs, split_wall
from pipeline.services import extra, speech_models
from pipeline.text.markup import inert
from pipeline.text.secrets import mask

if TYPE_CHECKING:
    from pipeline.services.whisper import Whisper

STEP_SECONDS = 60.0

_OVERRUN_SECONDS = 600  # For the passage that is being heard when the time is up, on a slow and busy machine.


class _Heard(NamedTuple):
    cues: list[Cue]
    language: str
    frame: int
    """Where to go on."""
    seconds: float
    is_all: bool


def read(drop: Original) -> Conversion:
    if not extra.has(extra.SPEECH):
        raise Unconvertible(extra.why_not("transcribe recordings"))
    progress = Progress(drop, _Heard)
    while not (last := progress.steps[-1] if progress.steps else _Heard([], "", 0, 0, False)).is_all:
        if (seconds := min(drop.seconds_left(), STEP_SECONDS)) <= 0:
            raise NotYet(f"{last.seconds // 60:.0f}:{last.seconds % 60:02.0f} of it is transcribed")
        name = speech_models.chosen()
        limit, megabytes = seconds + _OVERRUN_SECONDS, speech_models.megabytes_for(name)
        step = capped(_hear, drop.data, last._replace(cues=[]), name, seconds, seconds=limit, megabytes=megabytes)
        if step is None and drop.seconds_left() <= 0:
            raise NotYet(f"the speech model {name} is being downloaded")
        if step:
            progress.add(step)
    spoken = paragraphs(cue for step in progress.steps for cue in step.cues)
    body = "\n\n".join(inert(part) for paragraph in spoken for part in split_wall(mask(paragraph.text)))
    return as_document("recording", drop, body)


def _hear(data: bytes, before: _Heard, name: str, seconds: float) -> _Heard | None:
    """One passage, and more until the time is up. None if the time went on the model's download."""
    from pipeline.services.whisper import FRAME, RATE, NotSound, passages

    until, cues, language = time.monotonic() + seconds, list[Cue](), before.language
    try:
        for passage in passages(data, before.frame):
            start, end = (frame * FRAME / RATE for frame in passage[:2])
            if len(passage.samples):  # Silence and damaged files need no model.
                if not (folder := speech_models.prepare(name, until)):
                    return None
                text, language = _whisper(folder).hear(passage.samples, language)
                cues.append(Cue(start, end, text))
            if time.monotonic() > until:
                return _Heard(cues, language, passage.end, int(end), False)
    except speech_models.ModelMissing as error:
        raise Lacking(str(error)) from None
    except NotSound as error:
        raise Unconvertible(str(error)) from None
    return _Heard(cues, language, 0, 0, True)


@cache
def _whisper(folder: Path) -> "Whisper":
    from pipeline.services.whisper import Whisper

    return Whisper(folder)

"""`doctor media`: try OCR and speech recognition."""

import math
from collections.abc import Iterator

from pipeline.health.doctor import Diagnosis
from pipeline.normalize.kinds import Unconvertible
from pipeline.normalize.kinds.capped import capped, release
from pipeline.services import extra, speech_models

_WORDS = "Water the pears"


def examine_media(*, download: bool) -> Iterator[Diagnosis]:
    needs = {"recordings": extra.SPEECH, "pictures and scans": extra.OCR}
    if unread := [kind for kind, packages in needs.items() if not extra.has(packages)]:
        detail = f"{', '.join(unread)} are filed without their text"
        yield Diagnosis("off", detail, f"T{extra.why_not('read them')[1:]}.")
        return
    try:
        if capped(_reads_a_picture):
            yield Diagnosis("ok", "the text in a picture was read")
        else:
            yield Diagnosis("failed", "the text in a picture was misread", f"Again, {extra.INSTALL}.")
        yield _speech(speech_models.chosen(), download)
    except Unconvertible as error:
        fix = f"Check {speech_models.VARIABLE} if it is set, and {extra.INSTALL}."
        yield Diagnosis("failed", f"a test file could not be read: {error}", fix)
    finally:
        release()


def _speech(name: str, download: bool) -> Diagnosis:
    if not (download or speech_models.ready(name) or name != speech_models.DEFAULT):
        detail = f"the speech model {name} (970 MB) is downloaded when the first recording comes"
        return Diagnosis("off", detail, "To download it now, run `vaultpipe doctor media`.")
    try:
        folder = speech_models.prepare(name, math.inf if download else 0)
    except speech_models.ModelMissing as error:
        fix = f"Run `vaultpipe doctor media` when huggingface.co can be reached, or correct {speech_models.VARIABLE}."
        return Diagnosis("warning", f"{error}, so recordings are filed without their text", fix)
    if folder is None:
        return Diagnosis("warning", f"{name} is still being downloaded", "`vaultpipe doctor media` finishes that.")
    capped(_hears, name, seconds=300, megabytes=speech_models.megabytes_for(name))
    return Diagnosis("ok", f"the speech model {name} runs")


def _reads_a_picture() -> bool:
    from PIL import Image, ImageDraw

    from pipeline.services.ocr import lines_in

    picture = Image.new("RGB", (400, 80), "white")
    ImageDraw.Draw(picture).text((20, 20), _WORDS, "black", font_size=32)
    return [line.text for line in lines_in(picture, 80) or ()] == [_WORDS]


def _hears(name: str) -> None:
    import numpy as np

    from pipeline.services.whisper import RATE, Whisper

    if folder := speech_models.ready(name):
        Whisper(folder).hear(np.zeros(RATE, np.float32))

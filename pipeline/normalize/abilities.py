"""What the reader of a file can do now, as a word. A file that could not be read is tried again when that changes.

An idle tick asks this, so nothing here loads a reader or its libraries.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

from pipeline.normalize.scan import READER_OF
from pipeline.services import extra, speech_models
from pipeline.text.encoding import fingerprint

_MINUTES_BETWEEN_TRIES = (10, 180, 1440)
_MINUTES_BETWEEN_DOWNLOADS = 180

_NEEDS: dict[str, Callable[[], object]] = {
    "page": lambda: extra.has(extra.HTML),
    "pdf": lambda: extra.has(extra.OCR),
    "picture": lambda: extra.has(extra.OCR),
    "recording": lambda: extra.has(extra.SPEECH) and speech_models.state(),
}
"""By module in `kinds`: whatever it needs that may arrive later, such as an extra or a model. It is only printed."""


def ability_for(extension: str) -> str:
    """Never empty. A new version of the reader changes it too."""
    if extension not in READER_OF:
        return "none"
    module = READER_OF[extension].partition(".")[0]
    source = (Path(__file__).with_name("kinds") / f"{module}.py").read_bytes()
    return fingerprint(source + ascii(_NEEDS[module]() if module in _NEEDS else None).encode(), 8)


class Try(NamedTuple):
    """How the last try at a file ended. `Dropped.unread` holds it as text."""

    ability: str = ""
    failures: int = 0
    again_at: int = 0
    """In seconds since 1970. Zero if only another ability is worth a try."""

    @classmethod
    def of(cls, text: str) -> Self:
        ability, *numbers = text.split(" ")
        return cls(ability, *map(int, numbers))

    def __str__(self) -> str:
        return " ".join(map(str, self)) if self.again_at else self.ability

    def is_due(self, ability: str, now: float) -> bool:
        return ability != self.ability or 0 < self.again_at <= now

    def followed_by(self, error: Exception | None, ability: str, now: float) -> "Try":
        from pipeline.normalize.kinds import Failed, Lacking

        failures = self.failures if ability == self.ability else 0
        if isinstance(error, Lacking):
            return Try(ability, failures, int(now) + 60 * _MINUTES_BETWEEN_DOWNLOADS)
        if isinstance(error, Failed) and failures < len(_MINUTES_BETWEEN_TRIES):
            return Try(ability, failures + 1, int(now) + 60 * _MINUTES_BETWEEN_TRIES[failures])
        return Try(ability)

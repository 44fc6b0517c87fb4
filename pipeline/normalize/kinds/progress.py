"""The steps that a slow reader has finished, kept in the cache so that the next tick goes on from there."""

from contextlib import suppress
from typing import Generic, TypeVar

import msgspec

from pipeline.normalize.kinds import Original
from pipeline.vault import files

Step = TypeVar("Step")


class Progress(Generic[Step]):
    def __init__(self, drop: Original, kind: type[Step]) -> None:
        self._folder = drop.progress and drop.progress / kind.__name__
        self.steps: list[Step] = []
        with suppress(OSError, msgspec.DecodeError):  # From the first that is missing or damaged, it is done again.
            while self._folder:
                self.steps.append(msgspec.json.decode((self._folder / str(len(self.steps))).read_bytes(), type=kind))

    def add(self, step: Step) -> None:
        if self._folder:
            files.put(self._folder / str(len(self.steps)), msgspec.json.encode(step), mode=0o600)
        self.steps.append(step)

"""A cold note or memory, as far as themes need it."""

from collections.abc import Sequence
from typing import NamedTuple


class Member(NamedTuple):
    path: str
    title: str
    day: str
    summary: str
    themes: Sequence[str]

    @property
    def gist(self) -> str:
        return f"{self.title}. {', '.join(self.themes)}. {self.summary}"

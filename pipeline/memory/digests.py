"""The sections of a conversation's digest. The import makes the notes; this much is light enough for a hook."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from pipeline.text.frontmatter import Note
from pipeline.text.markup import code_block, code_in, without_controls
from pipeline.text.paths import is_markdown, name_of
from pipeline.text.secrets import mask
from pipeline.vault import layout
from pipeline.vault.blocks import find_block
from pipeline.vault.root import Vault

BLOCK = "digest"
FIRST_PROMPTS = 8
PROMPT_CHARACTERS = 500
REPLY_CHARACTERS = 4000

_HEADINGS = ("Prompts", "Last prompts", "Last reply", "Files changed", "Tools used")
_PARTS = r"(?m)^## (.+)$|^(`{3,}+)text\n((?s:.*?))\n\2$"
# Enough of what follows a cut to recognise any credential that starts before it.
_LOOKAHEAD = 600
_MOST_READ = 15
_MARKED_WITHIN = 2000


class Sections(NamedTuple):
    prompts: list[str]
    reply: str
    files: list[str]
    tools: list[str]

    def as_markdown(self) -> list[str]:
        """Each heading that has something under it, and each text in a code block."""
        singles = ([text] if text else [] for text in (self.reply, "\n".join(self.files), "\n".join(self.tools)))
        under = (self.prompts[:FIRST_PROMPTS], self.prompts[FIRST_PROMPTS:], *singles)
        parts = []
        for heading, texts in zip(_HEADINGS, under, strict=True):
            parts += [f"## {heading}", *(code_block(text, "text") for text in texts)] if texts else []
        return parts


def sections_of(digest: Note) -> Sections:
    block = find_block(digest.text, BLOCK)
    under: dict[str, list[str]] = defaultdict(list)
    heading = ""
    for part in re.finditer(_PARTS, block[1] if block else ""):
        heading = part[1] or heading
        if not part[1]:
            under[heading].append(code_in(part[3]))
    first, last, reply, files, tools = (under[heading] for heading in _HEADINGS)
    return Sections(first + last, "".join(reply), "\n".join(files).splitlines(), "\n".join(tools).splitlines())


def newest_digests(vault: Vault, months: set[str]) -> set[str]:
    """By name, which starts with the day it began, and by last change, since an old conversation may have gone on."""
    changed: dict[str, float] = {}
    for month in months:
        for folder in (vault / layout.SESSIONS).glob(f"*/{month}"):
            prefix = folder.relative_to(vault.root).as_posix()
            with suppress(OSError), os.scandir(folder) as entries:
                changed |= {f"{prefix}/{entry.name}": entry.stat().st_mtime for entry in entries}
    paths = [path for path in changed if is_markdown(path) and not layout.is_conflict_copy(path)]
    return {path for key in (name_of, changed.__getitem__) for path in sorted(paths, key=key)[-_MOST_READ:]}


def any_says_private(prompts: Iterable[str]) -> bool:
    """Whether one is marked as a note would be, with `#private`. That goes for its whole conversation."""
    return any(Note(prompt[:_MARKED_WITHIN]).private for prompt in prompts)


def shortened(text: str, limit: int) -> str:
    """Masked, then shortened. A pasted log is masked only as far as it can show."""
    window = limit + 2 * _LOOKAHEAD
    while len(shown := masked(text[:window])) < limit + _LOOKAHEAD and window < len(text):
        window *= 4
    return shown if len(shown) <= limit else f"{shown[: limit - 1].rstrip()}…"


def masked(text: str) -> str:
    """As it will read back from a `code_block`."""
    return mask("\n".join(code_in(without_controls(text)).splitlines())).strip()


def relative(path: str, folder: str) -> str:
    return os.path.normpath(path).removeprefix(f"{folder.rstrip('/')}/" if folder.strip("/") else "") if path else ""

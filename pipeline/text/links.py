"""Links."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from pipeline.text.paths import fold, folder_of

# Each alternative here starts with a literal, before any look-behind: the search is then several times as fast.
_LINK = re.compile(
    r"\[(?<!\\\[)\[(?P<wiki>[^\[\]|#\n]{1,1000}+)(?:[|#][^\[\]\n]{0,1000}+)?\]\]"
    r"|\](?<!\\\])\((?:<(?P<angled>[^<>\n]{1,1000}+)>|(?P<plain>(?:[^()\s]|\([^()\s]{0,100}+\)){1,1000}+))"
    r"(?: +\"[^\"\n]{0,300}\")?\)"
)
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|//|~|www\.|[\w.-]+\.(?:com|org|net|edu|io|dev)(?:/|$)")
_FENCE = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d+\.) +)?(`{3,}+(?!.*`)|~{3,})")
_HIDDEN = re.compile(
    r"(?s)<!--.*?(?:-->|\Z)|<%.*?(?:%>|\Z)|%%[^%]*+%%|\$\$[^$]*+\$\$"
    r"|`(?<![\\`]`)(?:`(?:[^`\n]|`(?!`)){1,1000}+``|[^`\n]{1,1000}+`)"
    r"|\[(?P<kept>\[[^\[\]\n]{1,1000}+\]\])"  # Within a link, none of those marks means anything.
)


class Link(NamedTuple):
    target: str
    line: int
    wiki: bool

    @property
    def promises_a_file(self) -> bool:
        """Brackets also come from formulas, shell tests and unfilled templates, and web pages link from their root."""
        if self.wiki:
            return not re.search(r"^\s.*\s$|^[^\w]*$|^[\d\s.-]*,[\d\s,.-]*$|^:\w+:$|\{\{|\$", self.target)
        return bool(re.search(r"\.[A-Za-z]\w{1,5}$", self.target)) and not self.target.startswith("/")


def prose_of(text: str) -> str:
    """Without code, comments and formulas, each line keeping its number."""
    if "```" in text or "~~~" in text:
        text = "\n".join(_outside_fences(text.split("\n")))
    return _HIDDEN.sub(lambda found: found[0] if found["kept"] else "\n" * found[0].count("\n"), text)


def _outside_fences(lines: list[str]) -> Iterator[str]:
    opening = ""
    for line in lines:
        fence = _FENCE.match(line)
        yield "" if opening or fence else line
        if fence and not opening:
            opening = fence[1]
        elif fence and fence[1].startswith(opening) and not line[fence.end() :].strip():
            opening = ""


def links_in(prose: str) -> Iterator[Link]:
    line, position = 1, 0
    for found in _LINK.finditer(prose):
        line, position = line + prose.count("\n", position, found.start()), found.start()
        if found["wiki"]:
            yield Link(found["wiki"].removesuffix("\\"), line, True)
        elif (target := re.split("[#?]", found["angled"] or found["plain"])[0]) and not _ELSEWHERE.match(target):
            yield Link(unquote(target), line, False)


class Resolver:
    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self._root = root
        self._by_path = {fold(path): path for path in paths}
        self._by_ending: dict[str, str] = {}
        for folded in sorted(self._by_path, key=lambda path: (path.count("/"), path)):
            parts = folded.split("/")
            for first in range(len(parts)):
                self._by_ending.setdefault("/".join(parts[first:]), self._by_path[folded])

    def resolve(self, link: Link, source: str) -> str | None:
        """The path that a link leads to: beside its note, else from the root, else anywhere by its ending."""
        target = link.target.strip()
        beside = posixpath.normpath(posixpath.join(folder_of(source), target))
        for paths, wanted in ((self._by_path, fold(beside)), (self._by_ending, fold(target.lstrip("/")))):
            if found := paths.get(f"{wanted}.md") or paths.get(wanted):
                return found
        # Not listed, yet there: a folder, a hidden file, an archived original, or a file outside the vault.
        unlisted = (path for stem in (beside, target) for path in (stem, f"{stem}.md"))
        return next((path for path in unlisted if os.path.lexists(f"{self._root}/{path}")), None)

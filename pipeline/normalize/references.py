"""Find the files and notes that a Markdown note embeds or links to."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

_REFERENCE = re.compile(
    r"\[\[(?P<wiki>[^\[\]|#\n]{1,400}?)(?:\\?\||#|\]\])"
    r"|\]\([ \t]{0,4}(?:<(?P<angled>[^<>\n]{1,1000})>"
    r"|(?P<inline>(?:[^()\n\"]|\([^()\n]{0,100}\)){1,1000}?)"
    r"(?: +(?:\"[^\"\n]{0,300}\"|'[^'\n]{0,300}'|=\d*x\d*))?\))"
    r"|\n {0,3}\[(?!\^)[^\[\]\n]{1,100}\]:[ \t]{1,4}(?P<defined>[^\s<>]{1,1000})"
    r"|\n(?:cover|banner|image|thumbnail): [\"']?(?P<field>[^\"'\[\r\n]{1,1000})"
    r"|<(?:img|audio|video|source|embed|a)\s[^<>]{0,300}?(?:src|href)=[\"'](?P<html>[^\"'<>\n]{1,1000})[\"']"
)
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|//")
_SUFFIX = re.compile(r"#|\?\w+=")
_EXTENSION = re.compile(r"\.(?!md$)[a-z0-9]{1,10}$", re.IGNORECASE)


class Reference(NamedTuple):
    """`target` is the decoded path, written at `start:end`. A wikilink finds its file by name, wherever it lies."""

    target: str
    start: int
    end: int
    wiki: bool


def find_references(text: str) -> list[Reference]:
    """References to local files other than Markdown notes."""
    return [reference for reference in _local(text) if _EXTENSION.search(reference.target)]


def linked_paths(text: str) -> set[str]:
    """The targets that spell out a folder."""
    return {reference.target for reference in _local(text) if "/" in reference.target}


def _local(text: str) -> Iterator[Reference]:
    for match in _REFERENCE.finditer(text):
        form = match.lastgroup or ""
        written = _SUFFIX.split(match[form])[0].rstrip()
        target = written.strip() if form == "wiki" else _decoded(written)
        if not _ELSEWHERE.match(target):
            yield Reference(target, match.start(form), match.start(form) + len(written), form == "wiki")


def _decoded(written: str) -> str:
    """A backslash escapes punctuation; any other was written on Windows, between folders."""
    return unquote(re.sub(r"\\([_()\[\]*&])?", lambda found: found[1] or "/", written))


def retarget(text: str, moved: Mapping[Reference, str]) -> str:
    """`text` with each of these references pointing at its new path."""
    parts, position = [], 0
    for reference in sorted(moved, key=lambda reference: reference.start):
        parts += [text[position : reference.start], moved[reference] if reference.wiki else quote(moved[reference])]
        position = reference.end
    return "".join([*parts, text[position:]])

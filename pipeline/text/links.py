"""Links between files: finding them in Markdown, resolving them as Obsidian does, and pointing them elsewhere."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, cast
from urllib.parse import quote, unquote

from pipeline.text.markdown import WIKILINK, prose, without_code
from pipeline.text.paths import fold, folder_of, is_markdown, name_of

Form = Literal["wiki", "inline", "angled", "defined", "field", "html"]

_LABEL = r"\[((?:\\.|[^\[\]\\\n]|\[[^\[\]\n]{0,100}+\]){0,1000}+)\]"
# Each alternative starts with a literal, before any look-behind: the search is then several times as fast.
_LINK = re.compile(
    r"\[(?<!\\\[)\[(?P<wiki>[^\[\]|#\n]{1,1000}?)(?:(?:\\?\||#)[^\n]{0,1000}?)?\]\]"
    r"|\](?<!\\\])\([ \t]{0,4}(?:<(?P<angled>[^<>\n]{1,1000})>"
    r"|(?P<inline>(?:[^()\n\"]|\([^()\n]{0,100}\)){1,1000}?)"
    r"(?: +(?:\"[^\"\n]{0,300}\"|'[^'\n]{0,300}'|=\d*x\d*))?\))"
    r"|\n {0,3}\[(?!\^)[^\[\]\n]{1,100}\]:[ \t]{1,4}(?P<defined>[^\s<>]{1,1000})"
    r"|\n(?:cover|banner|image|thumbnail): [\"']?(?P<field>[^\"'\[\r\n]{1,1000})"
    r"|<(?:img|audio|video|source|embed|a)\s[^<>]{0,300}?(?:src|href)=[\"'](?P<html>[^\"'<>\n]{1,1000})[\"']"
)
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|//")
_SUFFIX = re.compile(r"#|\?\w+=")


class Link(NamedTuple):
    """`target` is the decoded path, written at `start:end`."""

    target: str
    start: int
    end: int
    form: Form

    @property
    def is_to_attachment(self) -> bool:
        """Whether it names a file other than a Markdown note."""
        return bool(re.search(r"(?i)\.(?!md$)[a-z0-9]{1,10}$", self.target))


def links_in(markdown: str, *, hidden_too: bool = False) -> list[Link]:
    """The links and embeds that lead to local files. What stands in code or in a comment is none, by default."""
    # Most links in notes lead to the web, and finding that out takes no parsing.
    anywhere = list(filter(None, map(_local, _LINK.finditer(markdown))))
    if hidden_too or not anywhere:
        return anywhere
    return list(filter(None, map(_local, _LINK.finditer(prose(markdown, anywhere[-1].start)))))


def _local(match: re.Match[str]) -> Link | None:
    form = cast(Form, match.lastgroup)
    written = (match[form] if form == "wiki" else _SUFFIX.split(match[form])[0]).strip()
    if not written or ("://" in written if form == "wiki" else _ELSEWHERE.match(written)):
        return None
    target = written if form == "wiki" else _decoded(written)
    start = match.start(form) + match[form].index(written)
    return Link(target, start, start + len(written), form)


def _decoded(written: str) -> str:
    """A backslash escapes punctuation; any other was written on Windows, between folders."""
    return unquote(re.sub(r"\\([_()\[\]*&])?", lambda found: found[1] or "/", written))


def target_typed(typed: str) -> str:
    """What someone means who pastes `[[plan#Costs|the plan]]` where a path is asked for. Other text stays."""
    found = _LINK.fullmatch(typed.strip().removeprefix("!"))
    return found["wiki"].strip() if found and found["wiki"] else typed


def as_labels(markdown: str) -> str:
    """With each link's words in its place, and without embeds. Code stays."""

    def label(found: re.Match[str]) -> str:
        words = as_labels(found[2]) if found[2] is not None else found[0][2:-2].rpartition("|")[2]
        return "" if found[1] else words

    pattern = rf"(?<!\\)(!?)(?:{WIKILINK}|{_LABEL}(?:\((?:[^()\n]|\([^()\n]*+\))*+\)|(?<=!\[\])\[[^\[\]\n]*\]))"
    if "[" not in markdown:
        return markdown
    code = without_code(markdown) if "`" in markdown else markdown
    return re.sub(pattern, lambda found: found[0] if code[found.start()] == " " else label(found), markdown)


def retarget(markdown: str, targets: Mapping[Link, str]) -> str:
    """With each of these links leading to its new target. Nothing else changes."""
    parts, position = [], 0
    for link in sorted(targets, key=lambda link: link.start):
        parts += [markdown[position : link.start], targets[link] if link.form == "wiki" else quote(targets[link])]
        position = link.end
    return "".join([*parts, markdown[position:]])


def full_path(link: Link, source: str) -> str:
    """The note that one of our own links leads to, whether or not it is still there. They spell out the whole path."""
    path = link.target if link.form == "wiki" else posixpath.normpath(posixpath.join(folder_of(source), link.target))
    return path if is_markdown(path) else f"{path}.md"


def ends_in(path: str, target: str) -> bool:
    """Whether the target is the path's last part or parts, with `.md` or without and in any letter case."""
    return fold(f"/{path}").endswith((fold(f"/{target}"), fold(f"/{target}.md")))


class Resolver:
    """Finds the file that a link means, among these paths. Letter case is ignored, and `.md` may be left out."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[fold(name_of(path))].append(path)

    def resolve(self, target: str, source: str) -> str | None:
        """Beside the note that holds the link, else from the vault's top, else the nearest that ends so."""
        target, folder = target.strip(), folder_of(source)
        beside, from_top = posixpath.normpath(posixpath.join(folder, target)), posixpath.normpath(target).lstrip("/")
        if exact := self._at(beside) or self._at(from_top):
            return exact[0]
        return min(
            self.ending_in(from_top),
            key=lambda path: (not path.startswith(f"{folder}/"), path.count("/"), path),
            default=None,
        )

    def named(self, typed: str) -> list[str]:
        """What a person or an agent could mean by a path, its ending or a wikilink. Several, if that is unclear."""
        target = target_typed(typed)
        return self._at(target) or self.ending_in(target)

    def ending_in(self, target: str) -> list[str]:
        name = fold(name_of(target))
        namesakes = (*self._by_name.get(f"{name}.md", ()), *self._by_name.get(name, ()))
        return [path for path in namesakes if ends_in(path, target)]

    def _at(self, path: str) -> list[str]:
        """On a disk that tells `Plan.md` from `plan.md`, the very spelling wins."""
        found = [other for other in self.ending_in(path) if other.count("/") == path.count("/")]
        return [other for other in found if other in (path, f"{path}.md")] or found

"""Links between files: finding them in Markdown, resolving them as Obsidian does, and pointing them elsewhere."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple, cast
from urllib.parse import quote, unquote

from pipeline.text.encoding import with_edits
from pipeline.text.markdown import WIKILINK, prose, without_code
from pipeline.text.paths import fold, folder_of, is_markdown, name_of

Form = Literal["wiki", "inline", "angled", "defined", "field", "html", "canvas"]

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
_CANVAS_CARD = re.compile(r'"file"\s*:\s*"((?:[^"\\\0-\x1f]|\\["\\/]|\\u[0-9a-fA-F]{4})+)"')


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

    @property
    def readings(self) -> tuple[str, ...]:
        """Its target, after a stricter one: outside Obsidian, `[a](b.md)` is a plain path from the note's folder."""
        is_plain = self.form not in ("wiki", "field") and not self.target.startswith(("/", "./", "../"))
        return (f"./{self.target}", self.target) if is_plain else (self.target,)


def links_in(markdown: str, *, hidden_too: bool = False) -> list[Link]:
    """The links and embeds that lead to local files. What stands in code or in a comment is none, by default."""
    # Most links in notes lead to the web, and finding that out takes no parsing.
    anywhere = list(filter(None, map(_local, _LINK.finditer(markdown))))
    if hidden_too or not anywhere:
        return anywhere
    return list(filter(None, map(_local, _LINK.finditer(prose(markdown, anywhere[-1].start)))))


def links_in_canvas(canvas: str) -> list[Link]:
    """The files that an Obsidian canvas shows as cards. It names each from the vault's top."""
    return [Link("/" + json.loads(f'"{card[1]}"'), *card.span(1), "canvas") for card in _CANVAS_CARD.finditer(canvas)]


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
    links = sorted(targets, key=lambda link: link.start)
    return with_edits(markdown, ((link.start, link.end, _encoded(targets[link], link, markdown)) for link in links))


def _encoded(target: str, link: Link, markdown: str) -> str:
    """With no more escapes than its form needs, unless the link had them before."""
    if link.form == "wiki":
        return target
    if link.form == "canvas":
        return json.dumps(target.removeprefix("/"), ensure_ascii=False)[1:-1]
    written = markdown[link.start : link.end]
    if re.search(r"(?i)%[89a-f][0-9a-f]", written):
        return quote(target)
    takes_spaces = link.form in ("angled", "field") and "%20" not in written
    return "".join(c if not c.isascii() or (takes_spaces and c in " ()") else quote(c) for c in target)


def spellings(link: Link, path: str, source: str, tops: Collection[str]) -> list[str]:
    """Targets that could lead from `source` to `path`, the most like the link's own first.

    `tops` are the folders at the vault's top: a Markdown link that starts with one was written from there.
    """
    if link.form == "canvas":
        return [f"/{path}"]
    relative = posixpath.relpath(f"/{path}", f"/{folder_of(source)}")
    dotted = relative if relative.startswith("../") else f"./{relative}"
    is_wiki, (first, slash, _) = link.form == "wiki", link.target.partition("/")
    if not first:
        ways = [f"/{path}"]
    elif first == "." or (is_wiki and first == ".."):
        ways = [dotted]
    elif is_wiki:
        ways = [path] if slash else [name_of(path), path]
    else:
        ways = [path, relative] if slash and first in tops else [relative]
    ways += [dotted, name_of(path), f"/{path}"]
    if is_markdown(path) and not is_markdown(link.target) and (is_wiki or not link.is_to_attachment):
        ways = [spelt for way in ways for spelt in (way[:-3], way)]
    return [way for way in ways if not (is_wiki and re.search(r"[#|^\[\]]", way))]


def name_key(path: str) -> str:
    """Equal for a file and for every link that could lead to it."""
    return fold(name_of(path)).strip().removesuffix(".md")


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
        # Filled on need, so that a link costs the same however many files share its name.
        self._by_ending: dict[str, dict[str, list[str]]] = {}
        self._nearest: dict[str, dict[str, str]] = {}

    def resolve(self, target: str, source: str) -> str | None:
        """Beside the note that holds the link, else from the vault's top, else the nearest that ends so.

        `./plan` is only ever beside it.
        """
        target, folder = target.strip(), folder_of(source)
        beside, from_top = posixpath.normpath(posixpath.join(folder, target)), posixpath.normpath(target).lstrip("/")
        if target.startswith("./"):
            return next(iter(self._at(beside)), None)
        if exact := self._at(beside) or self._at(from_top):
            return exact[0]
        nearest = self._nearest_by_folder(from_top)
        return nearest.get(folder) or nearest.get("")

    def resolve_within(self, target: str, source: str, top: str) -> str | None:
        """Outwards from the note and no further than `top`, so that in an export each note keeps to its own part."""
        if target.startswith(("./", "../")):
            return self.resolve(target, source)
        while source.startswith(f"{top}/"):
            found = self.resolve(target, source)
            source = folder_of(source)
            if found and found.startswith(f"{source}/"):
                return found
        return None

    def named(self, typed: str) -> list[str]:
        """What a person or an agent could mean by a path, its ending or a wikilink. Several, if that is unclear."""
        target = target_typed(typed)
        return self._at(target) or self.ending_in(target)

    def ending_in(self, target: str) -> list[str]:
        return self._spelt(f"/{target}")

    def _at(self, path: str) -> list[str]:
        """On a disk that tells `Plan.md` from `plan.md`, the very spelling wins."""
        found = self._spelt(f"^/{path}")
        return [other for other in found if other in (path, f"{path}.md")] or found

    def _spelt(self, ending: str) -> list[str]:
        ending = fold(ending)
        name = name_of(ending)
        return [*self._endings(f"{name}.md").get(f"{ending}.md", ()), *self._endings(name).get(ending, ())]

    def _endings(self, name: str) -> dict[str, list[str]]:
        """The files of this name, by each ending that starts at a slash, and by `^/` and the whole path."""
        if name not in self._by_ending:
            endings = self._by_ending[name] = {}
            for path in self._by_name.get(name, ()):
                whole = f"^/{fold(path)}"
                for ending in (whole, *(whole[slash.start() :] for slash in re.finditer("/", whole))):
                    endings.setdefault(ending, []).append(path)
        return self._by_ending[name]

    def _nearest_by_folder(self, ending: str) -> dict[str, str]:
        """For each folder, the least deep of the files under it that end so."""
        if ending not in self._nearest:
            nearest = self._nearest[ending] = {}
            for path in sorted(self.ending_in(ending), key=lambda path: (path.count("/"), path)):
                folder = path
                while folder:
                    nearest.setdefault(folder := folder_of(folder), path)
        return self._nearest[ending]

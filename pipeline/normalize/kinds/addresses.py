"""Web addresses: telling a drop of links from a note that mentions one, link files, and the video that a URL names."""

import plistlib
import re
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import NamedTuple
from urllib.parse import parse_qs, parse_qsl, urlencode, urlsplit, urlunsplit
from xml.parsers.expat import ExpatError

from pipeline.normalize.kinds import Original, Unconvertible
from pipeline.text.frontmatter import Note
from pipeline.text.markdown import lines_of
from pipeline.text.secrets import mask

MAX_LINKS = 100
# Comments are measured in UTF-8 bytes, which weighs a Chinese character like the three letters it is worth.
_COMMENT_BYTES = 280
_COMMENT_LINES = 3
_ASIDE_BYTES = 60
_TITLE_BYTES = 100
_COMMENT_AFTER_BYTES = 600
_COMMENTED_PAGES = 5
_DROP_LENGTH = 40_000

_YOUTUBE_HOSTS = ("youtube.com", "youtu.be", "youtube-nocookie.com", "youtubekids.com")
_VIDEO_PATH = re.compile(r"/(?:shorts|live|embed|v|e)/([^/&]+)")
_VIDEO_ID = re.compile(r"(?!videoseries|live_stream)[\w-]{11}", re.ASCII)
_FIRST_TRACKING = re.compile(r"utm_\w+|fbclid|gclid|igshid|mc_[ce]id")
_TRACKING = re.compile(
    r"(?i)(?:utm|mtm|pk|hsa|vero|oly)_\w+|(?:fb|g|d|ms|tw|tt|y)clid|[gw]braid|gad_\w+|igsh(?:id)?|mc_[ce]id|si|_g[al]"
    r"|_hs(?:enc|mi)|mkt_tok|srsltid|ref_(?:src|url)|mibextid|li_fat_id|smid|[nio]cid|cmpid|s_cid|wt[._]mc(?:_id)?|xtor"
)
# A sentence that runs into an address, as "Fix the bug in" does, is about something else than the page.
# So is a row of fields, whose last ones would be sent as part of the address.
_RUNS_ON = re.compile(
    r"(?i)\b(?:at|in|on|to|from|of|for|by|with|via|under|is|are|and|or|the|unter|auf|bei|von|ist|sur|dans|de|en)\s*$"
    r"|[,;]$"
)
_ADDRESS = (
    r"(?<![A-Za-z0-9./@-])(?:https?://)?(?:[a-z]{1,12}\.)?(?:youtube(?:-nocookie|kids)?\.com|youtu\.be)/[A-Za-z0-9_/?&;=%#.+@~-]*"
    r"|(?:https?://|(?<![\w./@-])www\.)[^\s<>\"“”，。；！？、（）「」]+"
)
_LINK = re.compile(
    r"\[(?P<label>(?:[^\[\]\n]|\[[^\[\]\n]{0,100}\]){0,300})\]"
    r"\(<?(?P<target>(?:https?://|www\.|youtu)[^\s<>]{1,2000}?)>?(?: \"[^\"\n]{0,300}\")?\)(?!\))"
    rf"|<?(?P<bare>{_ADDRESS})>?",
    re.IGNORECASE,
)
# Phones put direction marks around a link that is shared, and editors escape its underscores.
_PASTED_IN = re.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]|\\(?=[_&])")
_NOTE_MARKUP = re.compile(r"!\[|`http|\[[ xX]\] |<iframe|^\s{0,3}[>|]", re.MULTILINE)
_FILLER = " *!?\t-–—:,;.|()\"'“”，。：、（）「」"

_SECTION = re.compile(r"^[ \t]*\[InternetShortcut\](.*?)(?=^[ \t]*\[|\Z)", re.IGNORECASE | re.MULTILINE | re.DOTALL)
_URL = re.compile(r"^[ \t]*URL[ \t]*=(.*)", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class WebLink:
    """`label` is what the link was called; `comment` is what the person wrote with it."""

    url: str
    label: str = ""
    comment: str = ""

    @property
    def video(self) -> str | None:
        return video_id(self.url)

    @property
    def key(self) -> str:
        """The same for every spelling of the same video or page."""
        return self._key_without(_TRACKING)

    @property
    def first_key(self) -> str:
        """The key that version 0.1.0 gave it, which knew fewer tracking parameters."""
        return self._key_without(_FIRST_TRACKING)

    @property
    def place(self) -> str:
        """The key without its query, which may or may not choose the page."""
        return self.key.partition("?")[0].rstrip("/")

    def _key_without(self, tracking: re.Pattern[str]) -> str:
        if self.video:
            return f"youtube:{self.video}"
        return clean_url(self.url, tracking).split("://", 1)[1].removeprefix("www.").rstrip("/")


class LinkList(NamedTuple):
    """A drop whose notes have to be fetched."""

    links: list[WebLink]
    front: str = ""


def is_youtube(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return any(host == known or host.endswith(f".{known}") for known in _YOUTUBE_HOSTS)


def video_id(url: str) -> str | None:
    """The id of the single video that `url` names; None for playlists, channels and other sites."""
    if not is_youtube(url):
        return None
    parts = urlsplit(url.replace("&amp;", "&"))
    query = parse_qs(parts.query)
    if parts.path == "/attribution_link":
        query = parse_qs(query.get("u", [""])[0].partition("?")[2])
    if (parts.hostname or "").endswith("youtu.be"):
        found = re.split("[/&]", parts.path.lstrip("/"))[0]
    elif in_path := _VIDEO_PATH.match(parts.path):
        found = in_path[1]
    elif parts.path.rstrip("/") in ("", "/watch", "/watch_popup", "/attribution_link"):
        found = query.get("v", [""])[0].partition("?")[0]
    else:
        return None
    return found if _VIDEO_ID.fullmatch(found) else None


def clean_url(url: str, tracking: re.Pattern[str] = _TRACKING) -> str:
    """Without tracking parameters, and without the fragment unless that is the path within a web app."""
    parts = urlsplit(url)
    fields = parse_qsl(parts.query, keep_blank_values=True)
    kept = [field for field in fields if not tracking.fullmatch(field[0])]
    query = parts.query if kept == fields else urlencode(kept)
    fragment = parts.fragment if parts.fragment.startswith(("/", "!")) else ""
    return urlunsplit((parts.scheme, parts.netloc.lower(), parts.path, query, fragment))


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def read_webloc(drop: Original) -> LinkList:
    """A link file from a Mac."""
    try:
        return _link_file(drop, plistlib.loads(drop.data)["URL"])
    except (ValueError, ExpatError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unconvertible("it is a damaged link file, with no address in it") from None


def read_url(drop: Original) -> LinkList:
    """A link file from Windows."""
    text = "\n".join(drop.text.splitlines())
    section = _SECTION.search(text)
    setting = _URL.search(section[1] if section else text)
    return _link_file(drop, setting[1] if setting else text)


def _link_file(drop: Original, url: str) -> LinkList:
    url = url.strip().strip('"')
    if "\n" in url or not is_web_address(url):
        raise Unconvertible("it holds no http or https address")
    return LinkList([WebLink(url, drop.stem)])


def link_list(note: Note) -> LinkList | None:
    """A note with a title of its own, such as a web clipping, or one that we made, is more than its links."""
    if note.has("title") or note.id or not note.takes_fields:
        return None
    links = find_links(note.body)
    return LinkList(links, note.front) if links else None


class _LinkLine(NamedTuple):
    links: list[WebLink]
    words: str
    mid_sentence: bool
    is_heading: bool
    runs_on: bool = False
    opens: bool = False
    """It has words before its first link."""


def find_links(body: str) -> list[WebLink]:
    """The links of a drop that is nothing but links, with or without a short comment. Empty for a note."""
    if len(body) > _DROP_LENGTH or not re.search(r"(?i)://|youtu|www\.", body) or _NOTE_MARKUP.search(body):
        return []
    body = _PASTED_IN.sub("", body).strip()
    if _says_too_much(body):
        return []
    lines = []
    for line in map(_read_line, body.splitlines()):
        if line is None:
            return []
        lines.append(line)
    links = [link for line in lines for link in line.links]
    if not 0 < len(links) <= MAX_LINKS or not all(is_web_address(link.url) for link in links):
        return []
    return _merged(_with_comments(lines)) if _only_comments(lines) else []


def _says_too_much(body: str) -> bool:
    """Whether more lines have words than its links could have comments. This spares most notes the parser."""
    links = body.lower().count("youtu") + _COMMENTED_PAGES
    worded = (line for line in body.splitlines() if re.search(r"[^\W\d_]", _LINK.sub("", line)))
    return any(islice(worded, _COMMENT_LINES + links, None))


def _read_line(written: str) -> _LinkLine | None:
    """None for a task or a fence, which only a note has."""
    line, is_heading = written.strip(), False
    for shown in lines_of(line) if line else ():
        if shown.role == "code" or shown.box is not None:
            return None
        is_heading = shown.role == "heading"
        if shown.written == line:  # Otherwise it has hidden words, which must not be lost.
            line = shown.text
    links, around, position = [], [], 0
    for match in _LINK.finditer(line):
        url = match["target"] or _without_punctuation(match["bare"])
        label = "" if match["label"] == url else match["label"] or ""
        links.append(WebLink(url if url.lower().startswith("http") else f"https://{url}", label))
        around.append(line[position : match.start()])
        position = match.end()
    around.append(line[position:])
    if not links:
        return _LinkLine([], line, False, is_heading)
    pieces = [piece.strip() for piece in around if piece.strip(_FILLER)]
    mid_sentence = sum(not all(word[0] == "#" for word in piece.split()) for piece in pieces) > len(links)
    runs_on = any(_RUNS_ON.search(piece[-20:]) for piece in around[:-1])
    # A label among words is part of the sentence.
    runs_on |= any(link.label for link in links) and any(word[0] != "#" for word in " ".join(pieces).split())
    return _LinkLine(
        links, " ".join(pieces).strip(" -–—:,;|：，"), mid_sentence, is_heading, runs_on, bool(around[0].strip(_FILLER))
    )


def _without_punctuation(url: str) -> str:
    """A closing bracket belongs to the address only if the address opened it."""
    url = url.rstrip(".,;:!?'*")
    extra = url.count(")") - url.count("(")
    return url[: max(len(url.rstrip(")")), len(url) - extra)].rstrip(".,;:!?") if extra > 0 else url


def _only_comments(lines: list[_LinkLine]) -> bool:
    """A page is cited in passing far more often than a video, so less counts as a comment on one."""
    written = [line for line in lines if line.words or line.is_heading]
    videos = {link.video for line in lines for link in line.links} - {None}
    pages = {link.key for line in lines for link in line.links if not link.video}
    on_pages = [line for line in written if pages and not (line.links and all(link.video for link in line.links))]
    if on_pages and len(pages) > _COMMENTED_PAGES:
        return False
    if any(line.is_heading or line.mid_sentence or line.runs_on for line in on_pages):
        return False
    if on_pages and mask(words := "\n".join(line.words for line in lines)) != words:
        return False  # An address with its password is a record of a login.
    if on_pages and _leads_up_to_link(lines):
        return False
    if len(written) > 1 and any(line.is_heading for line in written):
        return False
    commented = len(videos) + (len(pages) if on_pages else 0)
    size = sum(len(line.words.encode()) for line in written)
    return size <= _comment_bytes(lines) * commented and len(written) < _COMMENT_LINES + commented


def _leads_up_to_link(lines: list[_LinkLine]) -> bool:
    """More than a title or a remark before an address makes a note that cites it."""
    first = next(at for at, line in enumerate(lines) if line.links)
    before = [*(line.words for line in lines[:first] if line.words), *[lines[first].words] * lines[first].opens]
    return len(before) > 1 or len(" ".join(before).encode()) > _TITLE_BYTES


def _comment_bytes(lines: list[_LinkLine]) -> int:
    """Words that follow a link are about it; words around one are more likely a note."""
    if any(line.mid_sentence for line in lines):
        return _ASIDE_BYTES
    return _COMMENT_AFTER_BYTES if lines[0].links and not lines[0].words else _COMMENT_BYTES


def _with_comments(lines: list[_LinkLine]) -> list[WebLink]:
    """Words belong to the links on their line, else to those in their paragraph, else to all."""
    blocks = [list(block) for filled, block in groupby(lines, lambda line: bool(line.links or line.words)) if filled]
    for_all = [line.words for block in blocks if not any(line.links for line in block) for line in block]
    links = []
    for block in blocks:
        for_block = [line.words for line in block if not line.links]
        for line in block:
            comment = "\n".join(filter(None, (*for_all, *for_block, line.words)))
            links += [replace(link, comment=comment) for link in line.links]
    return links


def _merged(links: list[WebLink]) -> list[WebLink]:
    merged: dict[str, WebLink] = {}
    for link in links:
        first = merged.setdefault(link.key, link)
        comments = dict.fromkeys([*first.comment.splitlines(), *link.comment.splitlines()])
        merged[link.key] = replace(first, comment="\n".join(comments))
    return list(merged.values())

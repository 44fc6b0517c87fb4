"""HTML: a site's page is reduced to its article, and a saved note or an export is converted whole."""

import re
from contextlib import suppress
from urllib.parse import urljoin

import turbohtml.detect  # It registers the whatwg-* codecs.
from turbohtml import Document, Element
from turbohtml.extract import DateExtraction, dates

from pipeline.normalize.kinds import Conversion, Original, Unconvertible, described, title_for
from pipeline.normalize.kinds.addresses import is_web_address
from pipeline.normalize.kinds.capped import capped
from pipeline.normalize.kinds.html.article import article_in, is_of_a_site
from pipeline.normalize.kinds.html.tree import base_of, parsed, refuse_if_large, visible_body
from pipeline.normalize.kinds.html.walls import needs_scripts, wall_in
from pipeline.normalize.kinds.html.writer import markdown_of
from pipeline.text.dates import parse_date
from pipeline.text.encoding import fingerprint
from pipeline.text.markup import address

_SITE_MARK = re.compile(r" (?:[|·•–—»-]|::) ")
_SAVED_FROM = re.compile(r"<!--[^>]{0,200}?\burl(?:=\(\d+\)|: )(http\S+)")
_LONGEST_FORWARDING = 500


def read(drop: Original, url: str = "") -> Conversion:
    """`url` is where it was fetched from."""
    refuse_if_large(len(drop.data))
    return capped(converted, drop, url)


def converted(drop: Original, url: str) -> Conversion:
    html = text_of(drop)
    document = parsed(html)
    saved_from = _SAVED_FROM.search(html[:2000])
    source = _canonical(document, url) or url or (saved_from[1] if saved_from else "")
    tab, author = _line(document.select_one("title:not(svg *)")), _meta(document, "author", "article:author")
    is_linked = bool(source or document.select_one("script[src], link[rel=stylesheet][href*='//']"))
    body = visible_body(document)
    is_page = is_linked or is_of_a_site(body)
    root = article_in(body) if is_page else body
    title = _title(root, tab, _meta(document, "og:title"), is_page=is_page)
    text = markdown_of(root, base_of(document, url or source), own_files="" if is_page else f"{drop.stem}_files")
    if url and (wall := wall_in([title, *_SITE_MARK.split(tab)], text, root)):
        raise Unconvertible(f"the site showed {wall} in its place")
    if not text or needs_scripts(text):
        raise Unconvertible("no article was found in the page (it may need JavaScript or a login)")
    title = title or title_for(drop.stem, text)
    found = dates(html, DateExtraction(original=True, extensive_search=False)) if is_page else None
    fields = described(
        title, author="" if is_web_address(author) else author, published=found and parse_date(found.date)
    )
    return Conversion(
        "page", text, title, {**fields, "source": is_web_address(source) and address(source)}, fingerprint(text)
    )


def text_of(drop: Original, *, is_html: bool = True) -> str:
    """A label means what it means to a browser, where iso-8859-1 has the euro sign and the dashes.

    Valid UTF-8 comes first, since a page that is saved or served again often keeps its old label.
    """
    refuse_if_large(len(drop.data))
    with suppress(UnicodeDecodeError):
        if not re.search(rb"\0|\x1b\$B", drop.data):  # Marks of UTF-16 and ISO-2022-JP, which pass for UTF-8.
            return drop.data.decode("utf-8-sig")
    for label in (drop.charset, None):
        with suppress(LookupError):
            head = turbohtml.parse(drop.data[: 20_000 if is_html else 3], encoding=label)
            name = (head.encoding or "").lower()
            if head.encoding_confidence == "certain" and (name != "utf-8" or drop.guesses):
                codec = name if name.startswith("utf") else f"whatwg-{name}"
                return drop.data.decode(codec, "replace").lstrip("\ufeff")
    return drop.text


def forwards_to(drop: Original, url: str) -> str:
    """Where a page that has nothing else to say sends the browser on to. Empty if it does not."""
    return capped(refresh_in, drop, url) if re.search(rb"(?i)http-equiv\s*=\s*+.?refresh", drop.data) else ""


def refresh_in(drop: Original, url: str) -> str:
    document = parsed(text_of(drop))
    document.strip_tags("noscript")
    with suppress(ValueError):
        _, target = document.meta_refresh(url) or (0, "")
        if target and target != url and len("".join(visible_body(document).text.split())) < _LONGEST_FORWARDING:
            return target
    return ""


def _title(root: Element, tab: str, stated: str, *, is_page: bool) -> str:
    """Takes the heading that says the title out of the text. Some sites put their own name in that heading."""
    *parts, last = _SITE_MARK.split(tab)
    own = stated or (tab.removesuffix(last).rstrip(" |·•–—»-:") if parts and is_page else tab)
    for heading in root.find_all(["h1", "h2"], limit=5):
        heading.remove("a.headerlink, a.anchor, a.hash-link")
        words = _line(heading)
        is_site = bool(parts) and words == last and words != stated and not heading.closest("article, main")
        is_first = heading.tag == "h1" and (is_page or _line(root).startswith(words))
        if words and (words == own or (is_first and not is_site and (words in f"{tab} {stated}" or not own))):
            if heading.select_one("sup, sub, del, s") is None:  # A title has no markup, so there the heading stays.
                heading.extract()
                return words
            return re.sub(r"\\(.)|^#+ |\*+", r"\1", markdown_of(heading))
    return own


def _line(element: Element | None) -> str:
    return " ".join(element.text.split()) if element else ""


def _meta(document: Document, *names: str) -> str:
    tags = (document.select_one(f"meta[name='{name}' i], meta[property='{name}' i]") for name in names)
    return next((" ".join((tag.attr("content") or "").split()) for tag in tags if tag), "")


def _canonical(document: Document, url: str) -> str:
    link = document.select_one("link[rel=canonical i][href]")
    stated = (link.attr("href") if link else _meta(document, "og:url")) or ""
    with suppress(ValueError):
        if stated and is_web_address(whole := urljoin(url, stated.strip())):
            return whole
    return ""

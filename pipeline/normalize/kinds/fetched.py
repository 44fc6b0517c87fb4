"""What a link leads to: a video, in paragraphs that link to their moment, or a page, a text or a PDF."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from pipeline.normalize.kinds import Conversion, Original, Unconvertible, described, first_words, pdf, title_for
from pipeline.normalize.kinds.addresses import WebLink, clean_url, is_youtube
from pipeline.normalize.kinds.speech import Cue, paragraphs
from pipeline.services import extra
from pipeline.services.web import PERMANENT, FetchFailed, Page, fetch_page
from pipeline.text.markup import address, inert, inert_lines
from pipeline.text.paths import name_of
from pipeline.vault import layout
from pipeline.vault.settings import InboxSettings

if TYPE_CHECKING:
    from pipeline.services.youtube import Video

_MOST_FORWARDINGS = 3


def fetch(link: WebLink, settings: InboxSettings) -> tuple[Conversion, FetchFailed | None]:
    """The note as far as it could be made, and what kept it from being whole."""
    if link.video:
        from pipeline.services.youtube import fetch_video

        found = fetch_video(link.video, settings.languages)
        return _video(link, found), found.failure
    source = address(clean_url(link.url))
    try:
        if is_youtube(link.url):
            raise Unconvertible("it is not one video but a playlist, channel or clip, and those are not fetched")
        reply = _followed(link.url, settings)
        made = _document(reply)
    except (FetchFailed, Unconvertible) as error:
        failure = error if isinstance(error, FetchFailed) else FetchFailed(str(error), PERMANENT)
        title = link.label or first_words(link.comment) or source.partition("://")[2]
        fields = {**described(link.label), "source": source}
        return Conversion("link", source, title, fields, comment=link.comment), failure
    # Where the link ended, and what the page says that its own address is, tell later links to it.
    ends_at, stated = address(clean_url(reply.url)), str(made.fields.get("source") or reply.url)
    fields = {
        **made.fields,
        "source": source,
        "redirects_to": WebLink(ends_at).key != WebLink(source).key and ends_at,
        "canonical": WebLink(stated).place != WebLink(ends_at).place and stated,
    }
    return replace(made, body=f"{source}\n\n{made.body}", fields=fields, comment=link.comment), None


def _followed(url: str, settings: InboxSettings) -> Page:
    """Past the pages that only send a browser on."""
    asked = urlsplit(url)
    for _ in range(_MOST_FORWARDINGS + 1):
        reply = fetch_page(url, max_bytes=layout.MAX_FILE_BYTES, allow_private=settings.allow_private_addresses)
        if not (url := _forwarding(reply)):
            ended = urlsplit(reply.url)
            is_home = ended.netloc == asked.netloc and ended.path in ("", "/") and not ended.query
            if is_home and asked.path.strip("/").count("/"):
                raise Unconvertible("the site showed its home page in its place")
            return reply
    raise Unconvertible(f"the page sends the browser on more than {_MOST_FORWARDINGS} times")


def _forwarding(reply: Page) -> str:
    if "html" not in reply.media_type or not extra.has(extra.HTML):
        return ""
    from pipeline.normalize.kinds import page

    return page.forwards_to(_original(reply), reply.url)


def _original(reply: Page) -> Original:
    return Original(unquote(name_of(urlsplit(reply.url).path)), reply.data, reply.charset, guesses=True)


def _document(reply: Page) -> Conversion:
    drop = _original(reply)
    if drop.data.startswith(b"%PDF-"):
        return pdf.read(drop)
    if reply.media_type not in ("text/html", "application/xhtml+xml", "text/plain", "text/markdown"):
        raise Unconvertible("the link leads to a file that is neither a page nor a PDF")
    if not extra.has(extra.HTML):
        raise Unconvertible(extra.NO_HTML)
    from pipeline.normalize.kinds import page

    if "html" in reply.media_type:
        return page.read(drop, reply.url)
    body = inert_lines(page.text_of(drop, is_html=False))
    if not body:
        raise Unconvertible("the page is empty")
    title = title_for(drop.stem, body)
    return Conversion("page", body, title, described(title))


def _video(link: WebLink, video: "Video") -> Conversion:
    title = video.title.strip() or link.label
    fields = described(
        title,
        channel=video.channel,
        published=video.published,
        length=_clock(video.seconds) if video.seconds else None,
        language=video.language,
    )
    sections = {
        "Transcript" if video.transcript else "Chapters": _timeline(video),
        "Description": inert_lines(video.description),
    }
    body = [video.url, *(f"## {heading}\n\n{text}" for heading, text in sections.items() if text)]
    # A label that is not the video's title is something that the person chose to call it.
    label = "" if title.startswith(link.label.removesuffix(" - YouTube")) else inert(link.label)
    return Conversion(
        "video",
        "\n\n".join(body),
        title or first_words(link.comment) or f"YouTube video {video.id}",
        {**fields, "source": video.url},
        comment="\n".join(filter(None, (label, link.comment))),
    )


def _timeline(video: "Video") -> str:
    def moment(seconds: float) -> str:
        return f"[{_clock(seconds)}]({video.url}&t={int(seconds)}s)"

    if not video.transcript:
        return "\n".join(f"- {moment(chapter.start)} {inert(chapter.title)}" for chapter in video.chapters)
    chapters = sorted(video.chapters)
    starts = [chapter.start for chapter in chapters]
    by_chapter = defaultdict(list)
    for paragraph in paragraphs((Cue(*said) for said in video.transcript), starts):
        by_chapter[bisect_right(starts, paragraph.start)].append(f"{moment(paragraph.start)} {inert(paragraph.text)}")
    parts = by_chapter[0]
    for number, chapter in enumerate(chapters, 1):
        parts += [f"### {inert(chapter.title)}", *by_chapter[number]]
    return "\n\n".join(parts)


def _clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"

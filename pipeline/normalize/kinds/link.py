"""A link: fetched, and handed to the kind of thing that it turns out to be."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from pipeline.normalize.draft import Draft, Drop, Unreadable, described
from pipeline.normalize.kinds import page, pdf, video
from pipeline.normalize.links import Link, clean_url, is_youtube
from pipeline.normalize.naming import title_for
from pipeline.services.web import PERMANENT, FetchFailed, Page, fetch_page
from pipeline.text.markup import address, inert_lines
from pipeline.text.paths import name_of
from pipeline.vault import layout
from pipeline.vault.settings import InboxSettings


def fetch(link: Link, settings: InboxSettings) -> tuple[Draft, FetchFailed | None]:
    """The note as far as it could be made, and what kept it from being whole."""
    if link.video:
        from pipeline.services.youtube import fetch_video

        found = fetch_video(link.video, settings.languages)
        return video.draft(link, found), found.failure
    source = address(clean_url(link.url))
    try:
        if is_youtube(link.url):
            raise Unreadable("it is not one video but a playlist, channel or clip, and those are not fetched")
        draft = _draft(
            fetch_page(link.url, max_bytes=layout.MAX_FILE_BYTES, allow_private=settings.allow_private_addresses)
        )
    except (FetchFailed, Unreadable) as error:
        failure = error if isinstance(error, FetchFailed) else FetchFailed(str(error), PERMANENT)
        title = link.label or source.partition("://")[2]
        return Draft("link", source, title, {**described(link.label), "source": source}), failure
    return replace(draft, body=f"{source}\n\n{draft.body}", fields={**draft.fields, "source": source}), None


def _draft(found: Page) -> Draft:
    parts = urlsplit(found.url)
    data = found.data
    if data.startswith(b"%PDF-"):
        return pdf.read(Drop(unquote(name_of(parts.path)), data))
    if found.media_type not in ("text/html", "application/xhtml+xml", "text/plain", "text/markdown"):
        raise Unreadable("the link leads to a file that is neither a page nor a PDF")
    page.refuse_if_large(data)
    if found.charset:
        with suppress(LookupError, ValueError):  # A server that names the wrong encoding has named none.
            data = data.decode(found.charset).encode()
    drop = Drop(unquote(name_of(parts.path)), data)
    if "html" in found.media_type:
        return page.article(drop.text, drop.stem, found.url)
    body = inert_lines(drop.text)
    if not body:
        raise Unreadable("the page is empty")
    title = title_for(drop.stem, body)
    return Draft("page", body, title, described(title))

"""A YouTube video: what is said in it, in paragraphs that link to their moment."""

from bisect import bisect_right
from collections import defaultdict
from typing import TYPE_CHECKING

from pipeline.normalize.draft import Draft, described
from pipeline.normalize.links import Link
from pipeline.normalize.naming import first_words
from pipeline.normalize.paragraphs import Cue, clock, paragraphs
from pipeline.text.markup import inert, inert_lines

if TYPE_CHECKING:
    from pipeline.services.youtube import Video


def draft(link: Link, video: "Video") -> Draft:
    title = video.title.strip() or link.label
    fields = described(
        title,
        channel=video.channel,
        published=video.published,
        length=clock(video.seconds) if video.seconds else None,
        language=video.language,
    )
    sections = {
        "Transcript" if video.transcript else "Chapters": _timeline(video),
        "Description": inert_lines(video.description),
    }
    body = [video.url, *(f"## {heading}\n\n{text}" for heading, text in sections.items() if text)]
    # A label that is not the video's title is something that the person chose to call it.
    label = "" if title.startswith(link.label.removesuffix(" - YouTube")) else inert(link.label)
    return Draft(
        "video",
        "\n\n".join(body),
        title or first_words(link.comment) or f"YouTube video {video.id}",
        {**fields, "source": video.url},
        comment="\n".join(filter(None, (label, link.comment))),
    )


def _timeline(video: "Video") -> str:
    def moment(seconds: float) -> str:
        return f"[{clock(seconds)}]({video.url}&t={int(seconds)}s)"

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

"""What a video is and what is said in it: metadata from yt-dlp, the transcript from youtube-transcript-api."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import requests
import youtube_transcript_api as transcripts
from yt_dlp import YoutubeDL
from yt_dlp.extractor.youtube import YoutubeIE
from yt_dlp.utils import YoutubeDLError

from pipeline.services.web import DOUBTFUL, PERMANENT, TEMPORARY, FetchFailed, within

SECONDS = 90.0
_SOCKET_SECONDS = 15
_BLOCK_WORDS = ("not a bot", "try again later", "captcha", "being blocked", "too many requests")
_BLOCKED = FetchFailed("YouTube is blocking requests from this address", TEMPORARY, blocked=True)
_UNREACHABLE = FetchFailed("YouTube could not be reached", TEMPORARY)

_log = logging.getLogger(__name__)


class Said(NamedTuple):
    start: float
    end: float
    text: str


class Chapter(NamedTuple):
    start: float
    title: str


@dataclass
class Video:
    """All that could be learned. `failure` says what is missing, and whether to ask again."""

    id: str
    title: str = ""
    channel: str = ""
    description: str = ""
    published: date | None = None
    seconds: int | None = None
    chapters: list[Chapter] = field(default_factory=list)
    language: str = ""
    transcript: list[Said] = field(default_factory=list)
    failure: FetchFailed | None = None

    @property
    def url(self) -> str:
        return f"https://www.youtube.com/watch?v={self.id}"


def fetch_video(video_id: str, languages: Sequence[str]) -> Video:
    """Ask YouTube about one video. `languages` are the transcript languages to prefer."""
    video = Video(video_id)
    try:
        within(SECONDS, lambda: _fill(video, languages))
    except TimeoutError:
        video.failure = _UNREACHABLE
    except FetchFailed as failure:
        video.failure = failure
    return video


def _fill(video: Video, languages: Sequence[str]) -> None:
    options = {
        "quiet": True,
        "logger": _Quiet(),
        "noplaylist": True,
        "cachedir": False,
        "socket_timeout": _SOCKET_SECONDS,
        "extractor_retries": 1,
        # Only words are wanted: no stream is listed, and none of YouTube's JavaScript is run.
        "js_runtimes": {},
        "ignore_no_formats_error": True,
        "extractor_args": {"youtube": {"skip": ["hls", "dash", "translated_subs"]}},
    }
    with YoutubeDL(options, auto_init=False) as downloader:
        downloader.add_info_extractor(YoutubeIE())
        info = _metadata(downloader, video.url)
        _describe(video, info)
        try:
            video.language, video.transcript = _transcript(video, languages)
        except FetchFailed as failure:
            video.language, video.transcript = _subtitles(downloader, info, languages)
            if not video.transcript:
                raise _too_early(video, info, failure) or failure from None


class _Quiet:
    """Keeps yt-dlp's messages off the terminal."""

    debug = info = warning = error = staticmethod(_log.debug)


def _metadata(downloader: YoutubeDL, url: str) -> Mapping[str, Any]:
    """Empty on failure. Why it failed is learned from the transcript library, whose errors have types."""
    try:
        return downloader.extract_info(url, download=False, process=False, ie_key="Youtube") or {}
    except (YoutubeDLError, LookupError, TypeError, ValueError, AttributeError) as error:
        _log.info("yt-dlp failed on %s: %s", url, error)
        return {}


def _describe(video: Video, info: Mapping[str, Any]) -> None:
    video.title = info.get("title") or ""
    video.channel = info.get("channel") or info.get("uploader") or ""
    video.description = info.get("description") or ""
    video.published = date.fromisoformat(info["upload_date"]) if info.get("upload_date") else None
    video.seconds = int(info["duration"]) if info.get("duration") else None
    video.chapters = [
        Chapter(part.get("start_time") or 0, part.get("title") or "") for part in info.get("chapters") or ()
    ]


def _too_early(video: Video, info: Mapping[str, Any], failure: FetchFailed) -> FetchFailed | None:
    """Captions come hours after an upload or a live stream, so their absence is not yet final."""
    fresh = video.published is not None and date.today() - video.published <= timedelta(days=1)
    if not failure.blocked and (fresh or info.get("live_status") in ("is_live", "is_upcoming", "post_live")):
        return FetchFailed("the video is new or live, and has no captions yet", TEMPORARY)
    return None


def _preference(code: str, wanted: Sequence[str]) -> tuple[int, bool]:
    """Sorts tracks by the first wanted language that they are in; `en` also takes `en-GB`, after `en` itself."""
    for place, language in enumerate(wanted):
        if code.lower().split("-")[0] == language.lower().split("-")[0]:
            return place, code.lower() != language.lower()
    return len(wanted), False


class _Session(requests.Session):
    """Adds the time-out that the transcript library lacks, and takes from its replies what yt-dlp did not give."""

    def __init__(self, video: Video) -> None:
        super().__init__()
        self._video = video

    def request(self, *args: Any, **options: Any) -> requests.Response:
        reply = super().request(*args, **{**options, "timeout": _SOCKET_SECONDS})
        if reply.ok and reply.request.method == "POST":
            video, details = self._video, reply.json().get("videoDetails", {})
            video.title = video.title or details.get("title", "")
            video.channel = video.channel or details.get("author", "")
            video.description = video.description or details.get("shortDescription", "")
            video.seconds = video.seconds or int(details.get("lengthSeconds", 0)) or None
        return reply


def _transcript(video: Video, languages: Sequence[str]) -> tuple[str, list[Said]]:
    try:
        with _Session(video) as session:
            tracks = list(transcripts.YouTubeTranscriptApi(http_client=session).list(video.id))
            # A generated track is in the language that is spoken.
            wanted = [*languages, *(track.language_code for track in tracks if track.is_generated), "en"]
            tracks.sort(key=lambda track: (track.is_generated, _preference(track.language_code, wanted)))
            for track in tracks[:3]:
                said = [Said(line.start, line.start + line.duration, line.text) for line in track.fetch()]
                if any(line.text.strip() for line in said):
                    return track.language_code, said
    except transcripts.CouldNotRetrieveTranscript as error:
        raise _explain(error) from None
    except (ParseError, ValueError, LookupError, AttributeError, TypeError):
        raise FetchFailed("YouTube's answer could not be read (its client may need an upgrade)", DOUBTFUL) from None
    except requests.RequestException:
        raise _UNREACHABLE from None
    raise FetchFailed("the video's captions are empty", PERMANENT)


def _explain(error: transcripts.CouldNotRetrieveTranscript) -> FetchFailed:
    """The library's messages run to paragraphs, and YouTube's are not ours to pass on: say it in our own words."""
    match error:
        case transcripts.RequestBlocked():
            return _BLOCKED
        case transcripts.TranscriptsDisabled():
            return FetchFailed("the video has no captions", PERMANENT)
        case transcripts.AgeRestricted():
            return FetchFailed("the video is age-restricted", PERMANENT)
        case transcripts.VideoUnavailable() | transcripts.InvalidVideoId():
            return FetchFailed("the video is unavailable", PERMANENT)
        case transcripts.VideoUnplayable():
            words = " ".join([error.reason or "", *error.sub_reasons]).lower()
            if any(word in words for word in _BLOCK_WORDS):
                return _BLOCKED
            if "private" in words or "removed" in words:
                return FetchFailed("the video is private or was removed", PERMANENT)
            return FetchFailed("the video cannot be played", DOUBTFUL)
        case transcripts.YouTubeRequestFailed():
            return _UNREACHABLE
    return FetchFailed("YouTube did not hand out the captions", DOUBTFUL)


def _subtitles(downloader: YoutubeDL, info: Mapping[str, Any], languages: Sequence[str]) -> tuple[str, list[Said]]:
    """yt-dlp's subtitles. Automatic tracks other than the `-orig` one are machine translations."""
    manual = {code: forms for code, forms in (info.get("subtitles") or {}).items() if code != "live_chat"}
    automatic = info.get("automatic_captions") or {}
    spoken = {code.removesuffix("-orig"): forms for code, forms in automatic.items() if code.endswith("-orig")}
    wanted = [*languages, *spoken, "en"]
    tracks = manual or spoken or automatic
    code = min(tracks, key=lambda code: _preference(code, wanted), default="")
    try:
        url = next(form["url"] for form in tracks[code] if form["ext"] == "json3")
        with downloader.urlopen(url) as reply:
            said = [_said(event) for event in json.load(reply)["events"] if event.get("segs")]
    except (YoutubeDLError, StopIteration, LookupError, TypeError, ValueError):
        return "", []
    return code, [line for line in said if line.text.strip()]


def _said(event: Mapping[str, Any]) -> Said:
    start = event.get("tStartMs", 0) / 1000
    text = "".join(segment.get("utf8", "") for segment in event["segs"])
    return Said(start, start + event.get("dDurationMs", 0) / 1000, text)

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


class _Track(NamedTuple):
    code: str
    is_generated: bool
    source: Any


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
    spoken: str = ""
    """The language of the original audio, if the video has dubs."""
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
        video.spoken = _original_language(info.get("formats") or ())
        try:
            video.language, video.transcript = _transcript(video, languages)
        except FetchFailed as failure:
            video.language, video.transcript = _subtitles(downloader, info, languages, video.spoken)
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


def _original_language(formats: Sequence[Mapping[str, Any]]) -> str:
    """yt-dlp ranks the original audio above the default one, and both above zero."""
    ranked = [(form.get("language_preference") or 0, form["language"]) for form in formats if form.get("language")]
    preference, language = max(ranked, default=(0, ""))
    return str(language) if preference > 0 else ""


def _too_early(video: Video, info: Mapping[str, Any], failure: FetchFailed) -> FetchFailed | None:
    """Captions come hours after an upload or a live stream, so their absence is not yet final."""
    fresh = video.published is not None and date.today() - video.published <= timedelta(days=1)
    if not failure.blocked and (fresh or info.get("live_status") in ("is_live", "is_upcoming", "post_live")):
        return FetchFailed("the video is new or live, and has no captions yet", TEMPORARY)
    return None


def _ranked(tracks: Sequence[_Track], languages: Sequence[str], spoken: str) -> list[_Track]:
    """By language, and only then manual before generated. `en` also takes `en-GB`, after `en` itself."""
    generated = [track.code for track in tracks if track.is_generated]
    # Each dub has a generated track too, so only a single one tells what is spoken.
    wanted = [*languages, spoken or (generated[0] if len(generated) == 1 else ""), "en"]

    def rank(track: _Track) -> tuple[int, bool, bool]:
        for place, language in enumerate(wanted):
            if track.code.lower().split("-")[0] == language.lower().split("-")[0]:
                return place, track.is_generated, track.code.lower() != language.lower()
        return len(wanted), track.is_generated, False

    return sorted(tracks, key=rank)


class _Session(requests.Session):
    """Adds the time-out that the transcript library lacks, and takes from its replies what yt-dlp did not give."""

    def __init__(self, video: Video) -> None:
        super().__init__()
        self._video = video

    def request(self, *args: Any, **options: Any) -> requests.Response:
        reply = super().request(*args, **{**options, "timeout": _SOCKET_SECONDS})
        if reply.ok and reply.request.method == "POST":
            player = reply.json()
            video, details = self._video, player.get("videoDetails", {})
            video.spoken = video.spoken or _original_audio(player)
            video.title = video.title or details.get("title", "")
            video.channel = video.channel or details.get("author", "")
            video.description = video.description or details.get("shortDescription", "")
            video.seconds = video.seconds or int(details.get("lengthSeconds", 0)) or None
        return reply


def _original_audio(player: Mapping[str, Any]) -> str:
    """From the streams themselves, which yt-dlp leaves out when it could not play them."""
    audio = [form.get("audioTrack", {}) for form in player.get("streamingData", {}).get("adaptiveFormats", ())]
    original = [track for track in audio if "original" in track.get("displayName", "").lower()]
    chosen = original or [track for track in audio if track.get("audioIsDefault")]
    return str(chosen[0].get("id", "")).partition(".")[0] if chosen else ""


def _transcript(video: Video, languages: Sequence[str]) -> tuple[str, list[Said]]:
    try:
        with _Session(video) as session:
            listed = transcripts.YouTubeTranscriptApi(http_client=session).list(video.id)
            tracks = [_Track(track.language_code, track.is_generated, track) for track in listed]
            for track in _ranked(tracks, languages, video.spoken)[:3]:
                said = [Said(line.start, line.start + line.duration, line.text) for line in track.source.fetch()]
                if any(line.text.strip() for line in said):
                    return track.code, said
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


def _subtitles(
    downloader: YoutubeDL, info: Mapping[str, Any], languages: Sequence[str], spoken: str
) -> tuple[str, list[Said]]:
    """yt-dlp's subtitles. Automatic tracks other than the `-orig` one are machine translations."""
    manual = {code: forms for code, forms in (info.get("subtitles") or {}).items() if code != "live_chat"}
    automatic = info.get("automatic_captions") or {}
    heard = {code.removesuffix("-orig"): forms for code, forms in automatic.items() if code.endswith("-orig")}
    tracks = [_Track(code, False, forms) for code, forms in manual.items()]
    tracks += [_Track(code, True, forms) for code, forms in (heard or ({} if manual else automatic)).items()]
    try:
        code, _, forms = _ranked(tracks, languages, spoken)[0]
        url = next(form["url"] for form in forms if form["ext"] == "json3")
        with downloader.urlopen(url) as reply:
            said = [_said(event) for event in json.load(reply)["events"] if event.get("segs")]
    except (YoutubeDLError, StopIteration, LookupError, TypeError, ValueError):
        return "", []
    return code, [line for line in said if line.text.strip()]


def _said(event: Mapping[str, Any]) -> Said:
    start = event.get("tStartMs", 0) / 1000
    text = "".join(segment.get("utf8", "") for segment in event["segs"])
    return Said(start, start + event.get("dDurationMs", 0) / 1000, text)

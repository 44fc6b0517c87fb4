"""YouTube on loopback, for the real yt-dlp and youtube-transcript-api.

Neither library has a base-URL setting, so their requests are turned to this server where they leave the library.
Any other host, route or malformed request is recorded in `violations`, which fails the test.
"""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit
from xml.sax.saxutils import escape

import requests.adapters
from yt_dlp import YoutubeDL
from yt_dlp.networking import Request

from tests.servers.web import Reply, serving

ORIGIN = "https://www.youtube.com"
BLOCKED = {"status": "LOGIN_REQUIRED", "reason": "Sign in to confirm you’re not a bot"}
UNAVAILABLE = {"status": "ERROR", "reason": "This video is unavailable"}
AGE_RESTRICTED = {"status": "LOGIN_REQUIRED", "reason": "This video may be inappropriate for some users."}


@dataclass
class Upload:
    """`tracks` maps a language to (start, text) lines; a language that starts with `a.` is a generated track."""

    title: str = "Feeding a sourdough starter"
    channel: str = "Crumb Lab"
    description: str = ""
    published: str = "2024-03-09"
    seconds: int = 754
    tracks: dict = field(default_factory=lambda: {"en": [(0, "Feed the starter rye flour."), (4, "Keep it warm.")]})
    playability: dict = field(default_factory=lambda: {"status": "OK"})
    broken_xml: bool = False
    audio: dict = field(default_factory=dict)
    """The name of each dub, by language. The first is the default."""

    def player(self, video_id):
        reply = {"playabilityStatus": self.playability}
        if self.playability["status"] != "OK":
            return reply
        reply["videoDetails"] = {
            "videoId": video_id,
            "title": self.title,
            "author": self.channel,
            "shortDescription": self.description,
            "lengthSeconds": str(self.seconds),
        }
        reply["microformat"] = {"playerMicroformatRenderer": {"uploadDate": self.published}}
        reply["streamingData"] = {"formats": [{"itag": 18, "url": f"{ORIGIN}/videoplayback", "mimeType": "video/mp4"}]}
        reply["streamingData"]["adaptiveFormats"] = [
            {
                "itag": 140,
                "url": f"{ORIGIN}/videoplayback?lang={code}",
                "mimeType": "audio/mp4",
                "audioTrack": {"id": f"{code}.4", "displayName": name, "audioIsDefault": not number},
            }
            for number, (code, name) in enumerate(self.audio.items())
        ]
        if self.tracks:
            tracks = [_track(video_id, name) for name in self.tracks]
            reply["captions"] = {"playerCaptionsTracklistRenderer": {"captionTracks": tracks}}
        return reply


def _track(video_id, name):
    language = name.removeprefix("a.")
    return {
        "baseUrl": f"{ORIGIN}/api/timedtext?v={video_id}&lang={language}&track={name}",
        "name": {"runs": [{"text": language}]},
        "languageCode": language,
        "vssId": name if name != language else f".{name}",
        "isTranslatable": True,
        **({"kind": "asr"} if name != language else {}),
    }


@dataclass
class YouTube:
    """`recorded` maps a route to bytes that are served whatever was asked; `status` fails every request."""

    uploads: dict = field(default_factory=dict)
    recorded: dict = field(default_factory=dict)
    status: int = 200
    requests: list = field(default_factory=list)
    violations: list = field(default_factory=list)

    def answer(self, method, path, headers, body):
        url = urlsplit(path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        self.requests.append(url.path)
        if embedded := re.fullmatch(r"/embed/(.{11})", url.path):
            url, query = url._replace(path="/watch"), {"v": embedded[1]}
        route = {
            ("GET", "/watch"): self._watch,
            ("POST", "/youtubei/v1/player"): self._player,
            ("POST", "/youtubei/v1/next"): self._next,
            ("GET", "/api/timedtext"): self._timedtext,
        }.get((method, url.path))
        video_id = json.loads(body).get("videoId") if body else query.get("v")
        if not route or "list" in query or len(video_id or "") != 11:
            self.violations.append(f"{method} {path}")
            return Reply(status=400)
        if self.status != 200:
            return Reply(status=self.status)
        if url.path in self.recorded:
            return Reply(self.recorded[url.path])
        return Reply(route(video_id, self.uploads.get(video_id, Upload(playability=UNAVAILABLE)), query).encode())

    def _watch(self, video_id, upload, query):
        return '<html><script>ytcfg.set({"INNERTUBE_API_KEY":"x"});</script></html>'

    def _player(self, video_id, upload, query):
        return json.dumps(upload.player(video_id))

    def _next(self, video_id, upload, query):
        owner = {
            "videoSecondaryInfoRenderer": {"owner": {"videoOwnerRenderer": {"title": {"simpleText": upload.channel}}}}
        }
        shown = [owner] if upload.playability["status"] == "OK" else []
        return json.dumps({"contents": {"twoColumnWatchNextResults": {"results": {"results": {"contents": shown}}}}})

    def _timedtext(self, video_id, upload, query):
        lines = upload.tracks[query["track"]]
        if query.get("fmt") == "json3":
            events = [{"tStartMs": at * 1000, "dDurationMs": 3000, "segs": [{"utf8": text}]} for at, text in lines]
            return json.dumps({"events": [{"tStartMs": 0}, *events]})
        if upload.broken_xml:
            return ""
        # YouTube escapes caption text twice.
        texts = "".join(f'<text start="{at}" dur="3">{escape(escape(text))}</text>' for at, text in lines)
        return f'<?xml version="1.0" encoding="utf-8" ?><transcript>{texts}</transcript>'


@contextmanager
def youtube(monkeypatch):
    served = YouTube()
    with serving(served.answer) as port:
        local = f"http://127.0.0.1:{port}"

        def turned(url):
            if not url.startswith((f"{ORIGIN}/", f"{local}/")):
                served.violations.append(url)
                return f"{local}/elsewhere"
            return url.replace(ORIGIN, local, 1)

        send, urlopen = requests.adapters.HTTPAdapter.send, YoutubeDL.urlopen

        def send_here(adapter, request, **options):
            request.url = turned(request.url)
            return send(adapter, request, **{**options, "proxies": {}})

        def open_here(downloader, request):
            request = Request(request) if isinstance(request, str) else request
            request.url = turned(request.url)
            request.proxies = {"all": "__noproxy__"}
            return urlopen(downloader, request)

        monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send_here)
        monkeypatch.setattr(YoutubeDL, "urlopen", open_here)
        yield served
    assert not served.violations

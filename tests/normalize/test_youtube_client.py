"""The real yt-dlp and youtube-transcript-api against YouTube on loopback."""

import json
from datetime import date

import pytest

from pipeline.services.web import DOUBTFUL, PERMANENT, TEMPORARY
from pipeline.services.youtube import fetch_video
from tests.servers.youtube import AGE_RESTRICTED, BLOCKED, UNAVAILABLE, Upload

ID = "-Abc_123xyZ"


def fetched(youtube, languages=(), **upload):
    youtube.uploads[ID] = Upload(**upload)
    return fetch_video(ID, languages)


def test_metadata_chapters_and_transcript(youtube, capfd):
    video = fetched(youtube, description="0:00 Flour\n2:00 Water\n9:30 Time", tracks={"en": [(7, "Salt & <3")]})
    assert (video.title, video.channel) == ("Feeding a sourdough starter", "Crumb Lab")
    assert (video.published, video.seconds, video.failure) == (date(2024, 3, 9), 754, None)
    assert video.chapters == [(0, "Flour"), (120, "Water"), (570, "Time")]
    assert video.transcript == [(7, 10, "Salt & <3")]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("broken_xml", [False, True], ids=["transcript library", "yt-dlp subtitles"])
@pytest.mark.parametrize(
    ("tracks", "languages", "chosen"),
    [
        (["a.en", "de"], ["en"], "a.en"),
        (["a.en", "de"], [], "a.en"),
        (["a.ar", "a.en", "a.fr"], [], "a.en"),
        (["a.ja"], [], "a.ja"),
        (["de", "en-GB"], [], "en-GB"),
        (["en", "it", "a.it"], [], "it"),
        (["en", "it", "pt-BR", "a.it"], ["pt"], "pt-BR"),
    ],
)
def test_the_wanted_language_then_the_spoken_one_and_in_it_a_manual_track(
    youtube, tracks, languages, chosen, broken_xml
):
    video = fetched(youtube, languages, tracks={name: [(0, name)] for name in tracks}, broken_xml=broken_xml)
    assert [line.text for line in video.transcript] == [chosen]
    assert (video.language, video.failure) == (chosen.removeprefix("a."), None)


@pytest.mark.parametrize(
    ("upload", "tries", "blocked"),
    [
        ({"tracks": {}}, PERMANENT, False),
        ({"tracks": {"en": []}}, PERMANENT, False),
        ({"tracks": {}, "published": date.today().isoformat()}, TEMPORARY, False),
        ({"playability": UNAVAILABLE}, PERMANENT, False),
        ({"playability": AGE_RESTRICTED}, PERMANENT, False),
        ({"playability": {"status": "LOGIN_REQUIRED", "reason": "This video is private"}}, PERMANENT, False),
        ({"playability": {"status": "UNPLAYABLE", "reason": "Something new"}}, DOUBTFUL, False),
        ({"playability": {"status": "UNPLAYABLE", "reason": "Not available, try again later."}}, TEMPORARY, True),
        ({"playability": BLOCKED}, TEMPORARY, True),
    ],
)
def test_failures_are_told_apart(youtube, upload, tries, blocked):
    video = fetched(youtube, **upload)
    assert (video.failure.tries, video.failure.blocked, video.transcript) == (tries, blocked, [])


def test_subtitles_are_used_when_only_the_transcript_library_is_blocked(youtube):
    youtube.recorded["/watch"] = b'<html><div class="g-recaptcha"></div></html>'
    video = fetched(youtube)
    assert (video.failure, video.transcript[0].text) == (None, "Feed the starter rye flour.")


@pytest.mark.parametrize(("status", "blocked"), [(429, True), (503, False)])
def test_http_errors_are_temporary(youtube, status, blocked):
    youtube.status = status
    video = fetched(youtube)
    assert (video.failure.tries, video.failure.blocked, video.title) == (TEMPORARY, blocked, "")


@pytest.mark.parametrize("reply", [b"", b"<html>", b"[]", b"{}", b'{"playabilityStatus": 3}'])
def test_a_changed_layout_is_a_failure_not_a_crash(youtube, reply):
    youtube.recorded["/youtubei/v1/player"] = reply
    assert fetched(youtube).failure.tries == DOUBTFUL


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("youtube.innertube.json", None),
        ("youtube_ww1_nl_en.innertube.json", None),
        ("youtube_po_token_required.innertube.json", "did not hand out"),
        ("youtube_transcripts_disabled2.innertube.json", "no captions"),
        ("youtube_age_restricted.innertube.json", "age-restricted"),
        ("youtube_request_blocked.innertube.json", "blocking"),
        ("youtube_video_unavailable.innertube.json", "unavailable"),
        ("youtube_unplayable.innertube.json", "cannot be played"),
        ("youtube_too_many_requests.html", "blocking"),
        ("youtube_consent_page.html", "did not hand out"),
    ],
)
def test_recorded_replies(youtube, shared, name, reason):
    folder = shared / "youtube"
    reply = (folder / f"{name}.static").read_bytes()
    youtube.recorded["/watch" if name.endswith("html") else "/youtubei/v1/player"] = reply
    youtube.recorded["/api/timedtext"] = (folder / "transcript.xml.static").read_bytes()
    details = {} if name.endswith("html") else json.loads(reply).get("videoDetails", {})
    video = fetch_video(details.get("videoId", ID), [])
    assert (video.title, video.channel) == (details.get("title", ""), details.get("author", ""))
    if reason:
        assert reason in video.failure.reason
    else:
        assert (video.failure, video.language, len(video.transcript)) == (None, "en", 3)


@pytest.mark.parametrize("broken_xml", [False, True], ids=["transcript library", "yt-dlp subtitles"])
@pytest.mark.parametrize("original", ["en-US", "fr-FR"])
def test_a_dubbed_video_gets_the_language_of_its_original_audio(youtube, original, broken_xml):
    tracks = {name: [(0, name)] for name in ("a.ar", "a.en", "a.fr", "de")}
    audio = {"ar": "Arabic", "en-US": "English", "fr-FR": "French"} | {original: "Spoken original"}
    video = fetched(youtube, tracks=tracks, audio=audio, broken_xml=broken_xml)
    assert [line.text for line in video.transcript] == [f"a.{original[:2]}"]

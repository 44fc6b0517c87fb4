"""With the real Whisper that `.ci/install-speech` installs, and espeak-ng for a voice."""

import io
import os
import subprocess
import time
import wave

import numpy as np
import pytest

from pipeline.normalize.kinds import Conversion, NotYet, Original, Unconvertible, convert, recording
from pipeline.services import extra, speech_models

pytestmark = pytest.mark.skipif(not extra.has(extra.SPEECH), reason="the media extra is not installed")

RATE = 22050
MORNING = "Good morning. Please remember to water the garden tomorrow."
EVENING = "Thank you very much, and have a good evening."


@pytest.fixture
def model(monkeypatch):
    folder = os.environ.get("VAULTPIPE_TEST_SPEECH") or pytest.skip("VAULTPIPE_TEST_SPEECH is not set")
    monkeypatch.setenv(speech_models.VARIABLE, folder)
    return folder


def spoken(text, voice="en-us"):
    made = subprocess.run(["espeak-ng", "-v", voice, "-s", "140", "--stdout", text], capture_output=True, check=True)
    return np.frombuffer(made.stdout[44:], "<i2")


def wav(*parts):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        writer.writeframes(np.concatenate(parts).astype("<i2").tobytes())
    return file.getvalue()


def encoded(samples, container, codec):
    import av

    with av.open(file := io.BytesIO(), "w", container) as writer:
        stream = writer.add_stream(codec, 48000)
        frame = av.AudioFrame.from_ndarray(samples[None].copy(), "s16", "mono")
        frame.rate = RATE
        writer.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def test_a_voice_message_is_transcribed_filed_and_found(model, vault, cli, tmp_path):
    (memo := tmp_path / "PTT-20270107-WA0003.ogg").write_bytes(encoded(spoken(MORNING), "ogg", "libopus"))
    cli("project", "home")
    cli("add", "--project", "home", memo)
    cli("run", "--settle", "0")
    [note] = (vault / "Projects/home").glob("2*.md")
    assert "remember to water" in note.read_text().partition(f"![[{memo.name}]]")[2]
    assert (note.parent / memo.name).read_bytes() == memo.read_bytes()
    assert note.stem in cli("search", "remember").stdout


def test_it_is_written_in_the_speakers_language(model):
    data = encoded(
        spoken("Guten Morgen. Vielen Dank für die schönen Blumen. Ich bin heute zu Hause.", "de"), "ipod", "aac"
    )
    assert "guten morgen" in convert(Original("memo.m4a", data)).body.lower()


def test_a_long_one_goes_on_where_it_stopped(model, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "STEP_SECONDS", 1e-6)
    data = wav(spoken(MORNING), np.zeros(32 * RATE), spoken(EVENING) / 30)
    with monkeypatch.context() as patch:
        patch.setattr(Original, "seconds_left", lambda _, left=[0, 1]: left.pop())
        with pytest.raises(NotYet, match=r"0:0\d of it is transcribed"):
            convert(Original("memo.wav", data, progress_in=tmp_path))
    body = convert(Original("memo.wav", data, progress_in=tmp_path)).body.lower()
    assert (body.count("remember to water"), body.count("thank you very much")) == (1, 1)


def test_silence_tones_and_noise_say_nothing(desk):
    time = np.arange(2 * RATE) / RATE
    noise = np.random.default_rng(0).normal(0, 3000, len(time))
    desk.run({"Hum.wav": wav(0 * time, 9000 * np.sin(2765 * time), noise, 9000 * np.sin(900 * time**2))})
    assert (desk.note.body, desk.note.has("vp_missing")) == ("# Hum\n\n![[Hum.wav]]\n", False)


@pytest.mark.parametrize("later", [{"memo.txt": "Corrected."}, {"memo.md": "Agenda"}, {"a.md": "![[memo.wav]]"}])
def test_a_note_that_was_transcribed_stays(desk, monkeypatch, later):
    monkeypatch.setattr(recording, "read", lambda drop: Conversion("recording", EVENING, "Memo", document=drop.data))
    desk.run({"memo.wav": "sound"})
    before = desk.inbox
    desk.run(later, later=20)
    assert (before.items() < desk.inbox.items(), len(desk.notes)) == (True, 2)


def test_a_damaged_one_is_not_tried_again_as_time_passes(desk, monkeypatch):
    desk.run({"memo.m4a": b"RIFF....WAVE"})
    tomorrow = time.time() + 86400
    monkeypatch.setattr("time.time", lambda: tomorrow)
    assert (desk.run(later=24 * 60).events, desk.outcomes) == ([], ["note"])


def test_a_transcript_that_comes_with_it_wins(desk):
    desk.run({"memo.wav": wav(spoken(EVENING)), "memo.txt": "These are the words as I corrected them."})
    assert desk.note.body.endswith("![[memo.wav]]\n\nThese are the words as I corrected them.\n")


def test_without_a_model_it_is_filed_and_transcribed_later(model, desk, monkeypatch, tmp_path):
    monkeypatch.setenv(speech_models.VARIABLE, str(tmp_path / "whisper"))
    desk.run({"memo.wav": wav(spoken(EVENING))})
    assert speech_models.VARIABLE in desk.note.get("vp_missing")
    (tmp_path / "whisper").symlink_to(model)
    desk.run()
    assert "thank you very much" in desk.note.body.lower()


@pytest.mark.parametrize("data", [b"RIFF....WAVE", b"ffconcat version 1.0\nfile other.wav\n", b"\0" * 5000])
def test_what_is_no_recording_says_so(data):
    with pytest.raises(Unconvertible, match="not a recording"):
        convert(Original("memo.m4a", data))


def test_doctor_tries_both(model, cli, vault):
    assert cli("doctor", "media", "--json").stdout.count('"status": "ok"') == 2

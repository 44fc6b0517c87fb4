import hashlib
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pipeline.services import speech_models
from pipeline.services.scheduler import carried_environment

FILES = {"config.json": b"{}", "vocabulary.txt": b"a\nb\n", "model.bin": bytes(range(256)) * 4000}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        data = FILES.get(self.path.rpartition("/")[2]) if "/ann/whisper/" in self.path else None
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.server.resumes else 0
        self.send_response(404 if data is None else 206 if start else 200)
        self.send_header("ETag", hashlib.sha256(data or b"").hexdigest())
        self.send_header("Content-Length", str(len(rest := (data or b"")[start:])))
        self.end_headers()
        return rest

    def do_GET(self):
        rest = self.do_HEAD()
        self.wfile.write(self.server.change(rest) if "model.bin" in self.path else rest)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.resumes, server.change = True, bytes
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda name, file: f"{base}/{name}/resolve/main/{file}")
        yield server
        server.shutdown()


@pytest.mark.parametrize("resumes", [True, False])
def test_a_download_that_broke_off_goes_on(hub, resumes):
    hub.resumes, hub.change = resumes, lambda data: data[:300_000]
    with pytest.raises(speech_models.ModelMissing, match="could not be downloaded"):
        speech_models.prepare("ann/whisper", math.inf)
    hub.change = bytes
    folder = speech_models.prepare("ann/whisper", math.inf)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == FILES
    assert speech_models.ready("ann/whisper") == folder


def test_a_damaged_download_is_never_used(hub):
    hub.change = lambda data: data[::-1]
    with pytest.raises(speech_models.ModelMissing):
        speech_models.prepare("ann/whisper", math.inf)
    assert speech_models.ready("ann/whisper") is None


def test_a_name_that_is_no_model_says_so(hub):
    with pytest.raises(speech_models.ModelMissing, match="no Whisper model called ann/other"):
        speech_models.prepare("ann/other", math.inf)


def test_a_scheduled_tick_gets_the_same_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for given, carried in (("ann/whisper", "ann/whisper"), ("home", str(tmp_path / "home"))):
        assert carried_environment({speech_models.VARIABLE: given})[speech_models.VARIABLE] == carried

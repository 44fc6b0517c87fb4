"""A strict loopback Bot API: it enforces the published limits, keeps updates until confirmed, and can misbehave."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

# Put together here so that the source holds nothing shaped like a token.
TOKEN = "7000000001:" + "AAloopback_only-" + "x7Q" * 6 + "z"
OWNER = 4242
STRANGER = 666
BOT = {"id": 7000000001, "is_bot": True, "first_name": "Vault", "username": "vault_test_bot"}
DOWNLOAD_LIMIT = 20 * 1024 * 1024


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


def chat(chat_id):
    if chat_id < 0:
        return {"id": chat_id, "type": "group", "title": "Family"}
    return {"id": chat_id, "type": "private", "first_name": "Owner" if chat_id == OWNER else "Stranger"}


class TelegramServer:
    """Use in a `with` block. `failures[method]` lists what the next calls meet: a Refusal, "hang up" or None."""

    def __init__(self):
        self.sent = []
        self.calls = []
        self.pending = []
        self.files = {}
        self.failures = {}
        self.started = {OWNER}
        self.webhook = ""
        self.down = False
        self.on_poll = lambda: None
        self.update_id = 500
        self._message_id = 0
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.api = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    @property
    def texts(self):
        return [message["text"] for message in self.sent]

    def say(self, text=None, *, sender=OWNER, chat_id=None, reply_to=None, **fields):
        """Someone writes to the bot."""
        self.started.add(sender)
        message = self._message(chat_id or sender, {"id": sender, "is_bot": False, "first_name": "Someone"}) | fields
        if text is not None:
            message["text"] = text
        if reply_to:
            message["reply_to_message"] = reply_to
        self.update_id += 1
        self.pending.append({"update_id": self.update_id, "message": message})
        return message

    def press(self, message, label):
        """The owner presses a button that opens the bot with a parameter, which the client then sends."""
        (url,) = (
            one["url"] for row in message["reply_markup"]["inline_keyboard"] for one in row if one["text"] == label
        )
        return self.say("/start " + re.fullmatch(rf"https://t\.me/{BOT['username']}\?start=([\w-]{{1,64}})", url)[1])

    def upload(self, content, **fields):
        """The description of a file, to pass to `say` as `document=`, `voice=` and so on."""
        file_id = f"file{len(self.files)}"
        self.files[file_id] = content
        return {"file_id": file_id, "file_unique_id": f"u{file_id}", "file_size": len(content)} | fields

    def answer(self, path, form):
        _, first, rest = path.split("/", 2)
        if first == "file":
            first, rest = rest.split("/", 1)
            form, rest = {"path": rest}, "download"
        self.calls.append((rest, form))
        if self.down:
            raise Refusal(502, "Bad Gateway")
        if first != f"bot{TOKEN}":
            raise Refusal(401, "Unauthorized")
        if not hasattr(self, f"_api_{rest}"):
            raise Refusal(404, "Not Found")
        failure = self.failures[rest].pop(0) if self.failures.get(rest) else None
        if failure == "hang up":
            raise ConnectionAbortedError
        if failure:
            raise failure
        return getattr(self, f"_api_{rest}")(form)

    def _message(self, chat_id, sender):
        self._message_id += 1
        return {"message_id": self._message_id, "date": int(time.time()), "chat": chat(chat_id), "from": sender}

    def _known_chat(self, form):
        if int(form["chat_id"]) not in self.started:
            raise Refusal(400, "Bad Request: chat not found")
        return int(form["chat_id"])

    def _api_getMe(self, form):  # noqa: N802
        return BOT

    def _api_getWebhookInfo(self, form):  # noqa: N802
        return {"url": self.webhook, "has_custom_certificate": False, "pending_update_count": len(self.pending)}

    def _api_getChat(self, form):  # noqa: N802
        gifts = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription", "gifts_from_channels")
        details = {"accent_color_id": 0, "max_reaction_count": 11, "accepted_gift_types": dict.fromkeys(gifts, False)}
        return chat(self._known_chat(form)) | details

    def _api_sendMessage(self, form):  # noqa: N802
        chat_id, text, entities = self._known_chat(form), form.get("text", ""), json.loads(form.get("entities", "[]"))
        if not text.strip():
            raise Refusal(400, "Bad Request: message text is empty")
        if len(text) > 4096:
            raise Refusal(400, "Bad Request: message is too long")
        if "parse_mode" in form:
            raise Refusal(400, "Bad Request: can't parse entities")
        units = len(text.encode("utf-16-le")) // 2
        if len(entities) > 100 or any(entity["offset"] + entity["length"] > units for entity in entities):
            raise Refusal(400, "Bad Request: can't parse entities: entity ends after the end of the text")
        message = self._message(chat_id, BOT) | {"text": text, "entities": entities}
        rows = json.loads(form.get("reply_markup", "{}")).get("inline_keyboard", [])
        if sum(map(len, rows)) > 100 or any(not 0 < len(row) <= 8 for row in rows):
            raise Refusal(400, "Bad Request: reply markup is too long")
        message |= {"reply_markup": {"inline_keyboard": rows}} if rows else {}
        self.sent.append(message | {"reply_to": json.loads(form.get("reply_parameters", "{}")).get("message_id")})
        return message

    def _api_getUpdates(self, form):  # noqa: N802
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        self.on_poll()
        offset = int(form.get("offset", 0))
        self.pending = self.pending[offset:] if offset < 0 else [u for u in self.pending if u["update_id"] >= offset]
        return self.pending[: min(100, int(form.get("limit", 100)))]

    def _api_getFile(self, form):  # noqa: N802
        file_id = form["file_id"]
        if file_id not in self.files:
            raise Refusal(400, "Bad Request: invalid file_id")
        if len(self.files[file_id]) > DOWNLOAD_LIMIT:
            raise Refusal(400, "Bad Request: file is too big")
        return {"file_id": file_id, "file_unique_id": f"u{file_id}", "file_path": f"documents/{file_id}"}

    def _api_download(self, form):
        return self.files[form["path"].removeprefix("documents/")]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        try:
            result = self.server.api.answer(unquote(self.path), form)
            status, body = 200, result if isinstance(result, bytes) else {"ok": True, "result": result}
        except Refusal as refusal:
            status, body = refusal.status, refusal.body
        except ConnectionAbortedError:
            return
        payload = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass

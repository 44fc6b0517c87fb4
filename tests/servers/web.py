"""A web site on loopback whose every path is scripted, and the HTTP plumbing that the YouTube server shares."""

import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    """`body` is bytes, or an iterable of chunks, which is sent without a length."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "text/html; charset=utf-8"})


def redirect(location):
    return Reply(status=302, headers={"Location": location})


@contextmanager
def serving(answer, tls=None):
    """Serve `answer(method, path, headers, body) -> Reply` on a free loopback port, which is yielded."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = answer(self.command, self.path, self.headers, sent)
            whole = isinstance(reply.body, bytes)
            headers = {"Content-Length": str(len(reply.body))} if whole else {}
            with suppress(ConnectionError):
                self.send_response(reply.status)
                for name, value in (headers | reply.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in [reply.body] if whole else reply.body:
                    self.wfile.write(chunk)

        do_GET = do_POST = respond  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@dataclass
class Site:
    port: int = 0
    pages: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)

    def url(self, path):
        return f"http://127.0.0.1:{self.port}{path}"

    def answer(self, method, path, headers, body):
        self.requests.append((headers["Host"], path))
        return self.pages.get(path, Reply(b"<h1>Not found</h1>", 404))


@contextmanager
def site(tls=None):
    served = Site()
    with serving(served.answer, tls) as served.port:
        yield served


def article(title, *paragraphs, head=""):
    """A page with the usual furniture around its article."""
    text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return (
        f"<!doctype html><html><head><title>{title}</title>{head}</head><body>"
        '<nav><a href="/">Home</a> <a href="/login">Sign in</a></nav>'
        f"<article><h1>{title}</h1>{text}</article><footer>Accept all cookies</footer></body></html>"
    )

"""The web client against loopback servers. No test connects to any other address."""

import gzip
import itertools
import socket
import ssl
import subprocess
import time

import pytest

from pipeline.services import web
from pipeline.services.web import PERMANENT, FetchFailed
from tests.servers import web as servers
from tests.servers.web import Reply, redirect


def fetch(url, *, allow_private=True, max_bytes=100_000):
    return web.fetch_page(url, max_bytes=max_bytes, allow_private=allow_private)


def failure(url, **options):
    with pytest.raises(FetchFailed) as raised:
        fetch(url, **options)
    return raised.value


def resolve(monkeypatch, name, answers):
    """Make `name` resolve to each of the loopback `answers` in turn. Returns the list of look-ups."""
    real, asked, answers = socket.getaddrinfo, [], iter(answers)

    def getaddrinfo(host, *args, **options):
        if host == name:
            asked.append(host)
            return [found for address in next(answers) for found in real(address, *args, **options)]
        return real(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return asked


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "127.9.9.9",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "224.0.0.1",
        "255.255.255.255",
        "::",
        "::1",
        "fe80::1",
        "fe80::1%lo",
        "fd00::1",
        "fec0::1",
        "ff02::1",
        "::ffff:127.0.0.1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "::127.0.0.1",
        "2002:7f00:1::",
    ],
)
def test_private_addresses_in_every_spelling(address):
    assert not web.is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:4700::1111", "64:ff9b::5db8:d822"])
def test_public_addresses(address):
    assert web.is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "127.1", "public.test@127.0.0.1"])
def test_loopback_is_refused_before_any_request(site, host):
    refused = failure(f"http://{host}:{site.port}/", allow_private=False)
    assert "private or loopback" in refused.reason
    assert refused.tries == PERMANENT
    assert site.requests == []


def test_a_redirect_to_a_private_address_is_refused(site, monkeypatch):
    verdicts = iter([True, False])  # the first hop stands in for a public site
    monkeypatch.setattr(web, "is_public", lambda address: next(verdicts))
    with servers.site() as inner:
        site.pages["/"] = redirect(inner.url("/admin"))
        assert "private or loopback" in failure(site.url("/"), allow_private=False).reason
        assert (len(site.requests), inner.requests) == (1, [])


def test_the_address_that_was_checked_is_the_one_connected_to(site, monkeypatch):
    checked = []
    monkeypatch.setattr(web, "is_public", lambda address: not checked.append(address))
    asked = resolve(monkeypatch, "shifty.test", [["127.0.0.1"]])  # a second look-up would raise
    site.pages["/"] = Reply(b"hello")
    assert fetch(f"http://shifty.test:{site.port}/", allow_private=False).data == b"hello"
    assert (asked, checked, site.requests) == (["shifty.test"], ["127.0.0.1"], [(f"shifty.test:{site.port}", "/")])


def test_one_private_answer_among_public_ones_refuses_the_host(site, monkeypatch):
    verdicts = iter([True, False])
    monkeypatch.setattr(web, "is_public", lambda address: next(verdicts))
    resolve(monkeypatch, "mixed.test", [["127.0.0.1", "127.0.0.1"]])
    assert "private" in failure(f"http://mixed.test:{site.port}/", allow_private=False).reason
    assert site.requests == []


def test_redirects_are_followed_but_not_for_ever_or_out_of_http(site):
    site.pages |= {"/a": redirect("b?x=1"), "/b?x=1": Reply(b"here"), "/loop": redirect("/loop")}
    site.pages["/mail"] = redirect("mailto:someone@example.test")
    assert fetch(site.url("/a")) == web.Page(site.url("/b?x=1"), "text/html", "utf-8", b"here")
    assert "redirects" in failure(site.url("/loop")).reason
    assert "only http" in failure(site.url("/mail")).reason


def test_size_is_limited_whether_declared_endless_or_compressed(site):
    site.pages["/declared"] = Reply(iter([b"x"]), headers={"Content-Length": "999999999"})
    site.pages["/endless"] = Reply(itertools.repeat(b"x" * 9999))
    site.pages["/packed"] = Reply(gzip.compress(b"x" * 5_000_000), headers={"Content-Encoding": "gzip"})
    site.pages["/small"] = Reply(gzip.compress(b"fine" * 20_000), headers={"Content-Encoding": "gzip"})
    for path in ("/declared", "/endless", "/packed"):
        assert "larger than the limit" in failure(site.url(path)).reason
    assert fetch(site.url("/small")).data == b"fine" * 20_000


def test_a_reply_that_trickles_is_given_up(site, monkeypatch):
    monkeypatch.setattr(web, "SECONDS", 0.2)
    site.pages["/"] = Reply(time.sleep(0.02) or b"x" for _ in itertools.count())
    assert "did not arrive" in failure(site.url("/")).reason


def test_a_reply_that_is_cut_short_is_not_taken_for_the_page(site):
    site.pages["/"] = Reply(iter([b"half"]), headers={"Content-Length": "800"})
    assert failure(site.url("/")).tries > PERMANENT


@pytest.mark.parametrize(("status", "permanent"), [(404, True), (403, True), (429, False), (503, False)])
def test_statuses(site, status, permanent):
    site.pages["/"] = Reply(status=status)
    assert (failure(site.url("/")).tries == PERMANENT) == permanent


def test_the_certificate_is_checked_against_the_name_not_the_address(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=good.test -addext subjectAltName=DNS:good.test"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    resolve(monkeypatch, "good.test", itertools.repeat(["127.0.0.1"]))
    with servers.site(tls) as site:
        site.pages["/"] = Reply(b"secure")
        assert "certificate" in failure(f"https://good.test:{site.port}/").reason
        monkeypatch.setattr(web.certifi, "where", lambda: str(certificate))
        assert fetch(f"https://good.test:{site.port}/").data == b"secure"
        assert "certificate" in failure(f"https://127.0.0.1:{site.port}/").reason

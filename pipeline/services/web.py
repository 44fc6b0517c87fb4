"""Fetching one web page: within limits on size and time, and only from a public address."""

import ipaddress
import socket
import ssl
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from email.message import Message
from threading import Thread
from typing import TypeVar
from urllib.parse import quote, urljoin

import certifi
import urllib3
from urllib3.exceptions import HTTPError, LocationParseError, NewConnectionError, SSLError
from urllib3.util import Url, parse_url

T = TypeVar("T")

# How many tries a failure deserves.
PERMANENT = 1
DOUBTFUL = 3
TEMPORARY = 8


SECONDS = 30.0
MAX_REDIRECTS = 8
_CONNECT_SECONDS = 8.0
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; vaultpipe)",
    "Accept": "text/html,application/xhtml+xml,application/pdf,text/plain;q=0.9,*/*;q=0.1",
    "Accept-Encoding": "gzip",
}
# IPv6 ranges whose last 32 bits are an IPv4 address that the packet ends up at: mapped, NAT64, compatible, translated.
_WRAPPERS = [ipaddress.IPv6Network(net) for net in ("::ffff:0:0/96", "64:ff9b::/96", "::/96", "::ffff:0:0:0/96")]


class FetchFailed(Exception):
    """Why something could not be fetched. `blocked` means that the service wants no requests for hours."""

    def __init__(self, reason: str, tries: int, *, blocked: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.tries = tries
        self.blocked = blocked


def within(seconds: float, work: Callable[[], T]) -> T:
    """The result of `work`, or TimeoutError.

    Libraries limit each wait on a socket, not the whole: a slow resolver or a reply that trickles in would outlast
    them. The thread is a daemon, unlike an executor's, so that abandoned work cannot keep the process alive.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return outcome.result(seconds)


@dataclass(frozen=True)
class Page:
    url: str
    media_type: str
    charset: str | None
    data: bytes


def is_public(address: str) -> bool:
    """Whether an IP address is on the internet, as opposed to this machine, its network or a reserved range."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in network for network in _WRAPPERS):
            ip = ipaddress.IPv4Address(ip.packed[-4:])
        elif ip.sixtofour:
            ip = ip.sixtofour
        elif ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def fetch_page(url: str, *, max_bytes: int, allow_private: bool) -> Page:
    """The page at `url`, after redirects. Raises FetchFailed."""
    deadline = time.monotonic() + SECONDS
    try:
        return within(SECONDS, lambda: _follow(url, max_bytes, allow_private, deadline))
    except (TimeoutError, urllib3.exceptions.ReadTimeoutError):
        raise FetchFailed(f"the page did not arrive within {SECONDS:g} seconds", DOUBTFUL) from None
    except (LocationParseError, ValueError):
        raise FetchFailed("the address is not valid", PERMANENT) from None
    except SSLError:
        raise FetchFailed("no secure connection could be made (is the certificate valid?)", DOUBTFUL) from None
    except (HTTPError, OSError):
        raise FetchFailed("the site could not be reached", TEMPORARY) from None


def _follow(url: str, max_bytes: int, allow_private: bool, deadline: float) -> Page:
    for _ in range(MAX_REDIRECTS + 1):
        with _open(parse_url(url), allow_private) as reply:
            if not (location := reply.get_redirect_location()):
                return _read(url, reply, max_bytes, deadline)
        # Headers are decoded as Latin-1; quoting the same bytes keeps a UTF-8 path as the server sent it.
        url = urljoin(url, quote(location, safe="%/:=&?~#+!$,;'@()*[]", encoding="latin-1"))
    raise FetchFailed(f"the address redirects more than {MAX_REDIRECTS} times", PERMANENT)


def _open(url: Url, allow_private: bool) -> urllib3.BaseHTTPResponse:
    """Resolve the host once and connect to an address that was checked, so a second DNS answer cannot differ."""
    if url.scheme not in ("http", "https") or not url.host:
        raise FetchFailed("only http and https addresses are fetched", PERMANENT)
    host = url.host.strip("[]")
    port = url.port or (443 if url.scheme == "https" else 80)
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if not allow_private and not all(map(is_public, addresses)):
        raise FetchFailed(f"{host} is a private or loopback address, which the settings do not allow", PERMANENT)
    for address in addresses[:-1]:
        try:
            return _request(url, host, address, port)
        except (NewConnectionError, urllib3.exceptions.ConnectTimeoutError):
            continue
    return _request(url, host, addresses[-1], port)


def _request(url: Url, host: str, address: str, port: int) -> urllib3.BaseHTTPResponse:
    pool = (
        urllib3.HTTPSConnectionPool(
            address, port, server_hostname=host, ssl_context=ssl.create_default_context(), ca_certs=certifi.where()
        )
        if url.scheme == "https"
        else urllib3.HTTPConnectionPool(address, port)
    )
    return pool.urlopen(
        "GET",
        url.request_uri,
        headers={**_HEADERS, "Host": f"{url.host}:{url.port}" if url.port else f"{url.host}", "Connection": "close"},
        timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, read=SECONDS),
        retries=False,
        redirect=False,
        preload_content=False,
    )


def _read(url: str, reply: urllib3.BaseHTTPResponse, max_bytes: int, deadline: float) -> Page:
    if reply.status != 200:
        passing = reply.status in (408, 425, 429) or reply.status >= 500
        raise FetchFailed(f"the site answered with status {reply.status}", TEMPORARY if passing else PERMANENT)
    too_large = FetchFailed(f"the page is larger than the limit of {max_bytes / 1e6:g} MB", PERMANENT)
    if (reply.length_remaining or 0) > max_bytes:
        raise too_large
    data = bytearray()
    while chunk := reply.read1(1 << 16, decode_content=True):
        data += chunk
        if len(data) > max_bytes:
            raise too_large
        if time.monotonic() > deadline:
            raise TimeoutError
    header = Message()
    header["Content-Type"] = reply.headers.get("Content-Type") or "text/html"
    return Page(url, header.get_content_type(), header.get_content_charset(), bytes(data))

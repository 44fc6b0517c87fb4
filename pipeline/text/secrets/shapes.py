"""Credentials known by their own shape: private keys and vendors' tokens."""

import re
from collections.abc import Iterator

from pipeline.text.secrets.values import Span, compiled, is_placeholder, looks_random

_KEY_BEGINS = r"-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_KEY_ENDS = r"-{4,5} ?END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_KEY_BODY = r"(?:(?:[\s>\"',]|\\[rn])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+))++"
_KEY_TAIL = r"(?:(?:\r?\n|\\n)[A-Za-z0-9+/=]{1,15}$)?"

# (kind, prefixes, what must follow the prefix)
_TOKENS = (
    ("API key", ("sk-", "pk-lf-", "pplx-", "xai-", "nvapi-", "tvly-", "pa-", "fc-", "key-"), r"[\w-]{16,}"),
    (
        "API key",
        ("gsk_", "r8_", "hf_", "pcsk_", "lsv2_", "sk_", "re_", "fw_", "jina_", "sbp_", "sb_secret_"),
        r"\w{20,}",
    ),
    ("Stripe key", ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"[\w+/=]{12,}"),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\w{16,}"),
    ("GitLab token", ("glpat-", "gldt-", "glrt-", "glptt-", "glcbt-"), r"[\w-]{16,}(?:\.[\w-]+)*"),
    ("Slack token", ("xoxb-", "xoxp-", "xoxa-", "xoxs-", "xoxr-", "xoxe-", "xoxc-", "xoxd-", "xapp-"), r"[\w%-]{10,}"),
    ("AWS key", ("AKIA", "ASIA", "ABIA", "ACCA"), r"[A-Z0-9]{16}\b"),
    ("Google key", ("AIza", "GOCSPX-"), r"[\w-]{24,}"),
    ("Google token", ("ya29.", "1//0"), r"[\w-]{16,}(?:\.[\w-]+)*"),
    ("package registry token", ("npm_", "pypi-", "rubygems_", "dckr_pat_"), r"[\w-]{24,}"),
    ("access token", ("dop_v1_", "doo_v1_", "shpat_", "shpss_", "shpca_", "lin_api_", "ntn_", "secret_"), r"\w{28,}"),
    (
        "access token",
        ("tskey-", "glsa_", "glc_", "sntrys_", "sntryu_", "PMAK-", "figd_", "nfp_", "ATATT"),
        r"[\w=+/-]{24,}",
    ),
    (
        "access token",
        ("hvs.", "hvb.", "dp.pt.", "dp.st.", "sq0atp-", "sq0csp-", "ops_eyJ", "fm2_"),
        r"[\w.=+/-]{20,}[\w=]",
    ),
    ("access token", ("dapi", "SK"), r"[0-9a-f]{32}\b"),
    ("SendGrid key", ("SG.",), r"[\w-]{16,}\.[\w-]{16,}"),
    ("private key", ("AGE-SECRET-KEY-1",), r"\w{40,}"),
    ("private key", ("LS0tLS1CRUdJTiBSU0EgUFJJVkFURS", "LS0tLS1CRUdJTiBQUklWQVRFIEtFWS"), r"[\w+/=]{20,}"),  # in Base64
    ("private key", ("LS0tLS1CRUdJTiBFQyBQUklWQVRF", "LS0tLS1CRUdJTiBPUEVOU1NIIFBS"), r"[\w+/=]{20,}"),
    ("signed token", ("eyJ",), r"[\w-]{8,}+\.(?:eyJ[\w-]*+|[\w-]*+(?=\.))(?:\.{1,2}[\w-]++){0,3}"),
)
_PREFIXES = tuple(prefix for _, prefixes, _ in _TOKENS for prefix in prefixes)
_DETACHED = ("ya29.", "1//", "hvs.", "hvb.", "dp.pt.", "dp.st.", "SG.")
_OUTLINE = bytes(ord("x" if bytes([code]).isalnum() or code in b"_-" else " ") for code in range(256))


def shaped_credentials(text: str, lowered: str) -> Iterator[Span]:
    if "private key" in lowered:
        yield from _private_keys(text)
        yield from _headless_keys(text)
    yield from _tokens(text)


def _private_keys(text: str) -> Iterator[Span]:
    """From the first line of a key to its last or, if that was cut off, for as long as the body lasts."""
    headers = list(re.finditer(_KEY_BEGINS, text))
    for header, limit in zip(headers, [*(later.start() for later in headers[1:]), len(text)], strict=False):
        footer = compiled(_KEY_ENDS).search(text, header.end(), min(limit, header.end() + 20_000))
        if footer and not re.search(r" [a-z]{2,} [a-z]{2,} ", text[header.end() : footer.start()]):
            yield "private key", header.start(), footer.end()
        elif body := compiled(_KEY_BODY + _KEY_TAIL, re.MULTILINE).match(text, header.end(), limit):
            yield "private key", header.start(), body.end()


def _headless_keys(text: str) -> Iterator[Span]:
    """The end of a key whose beginning was cut off, as in the tail of a log."""
    for footer in re.finditer(_KEY_ENDS, text):
        before = text[max(0, footer.start() - 8000) : footer.start()].rpartition("-----")[2]
        body = re.match(r"\s++[A-Za-z0-9+/=]++(?:\s++[A-Za-z0-9+/=]{40,}+)++", before[::-1])
        if body:
            yield "private key", footer.start() - body.end(), footer.end()


def _long_runs(text: str) -> Iterator[tuple[int, int]]:
    """Each run of 16 or more letters, digits, `_` and `-`. Five times as fast as a pattern."""
    outline = text.encode("ascii", "replace").translate(_OUTLINE) + b" "
    end = 0
    while (start := outline.find(b"x" * 16, end)) >= 0:
        end = outline.find(b" ", start)
        yield start, end


def _tokens(text: str) -> Iterator[Span]:
    covered = 0
    for start, end in _long_runs(text):
        if start >= covered and (span := _prefixed_token(text, start) or _bot_token(text, start, end)):
            covered = span[2]
            yield span


def _prefixed_token(text: str, start: int) -> Span | None:
    if text.endswith(_DETACHED, 0, start):
        start -= len(next(prefix for prefix in _DETACHED if text.endswith(prefix, 0, start)))
    elif not text.startswith(_PREFIXES, start):
        # The run may begin with the end of an escape, such as `\n` or `%20`, or with a mark of emphasis.
        start += {"\\": 1, "%": 2}.get(text[start - 1 : start], text.startswith("_", start))
    if not text.startswith(_PREFIXES, start):
        return None
    for kind, prefixes, rest in _TOKENS:
        for prefix in prefixes:
            match = text.startswith(prefix, start) and compiled(rest, re.ASCII).match(text, start + len(prefix))
            if match and _is_token(prefix, match[0]):
                return kind, start, match.end()
    return None


def _is_token(prefix: str, rest: str) -> bool:
    """Tell `sk-` and a key from `sk-learn-in-five-minutes`; prefixes that also start names need more proof."""
    if prefix in ("hf_", "npm_") and rest.isalnum():
        return len(rest) >= 30
    if prefix in ("pa-", "fc-", "key-", "re_", "fw_", "sk_", "secret_", "npm_", "pypi-", "hf_"):
        return any(map(looks_random, re.split(r"[_-]", rest))) or (looks_random(rest) and not rest.islower())
    is_slug = re.fullmatch(r"(?:(?:[a-z]{1,14}|\d{1,4})[_-]{1,2})+(?:[a-z]{1,14}|\d{1,4})", rest)
    return not is_slug and not is_placeholder(rest)


def _bot_token(text: str, start: int, end: int) -> Span | None:
    """Telegram's `<bot id>:<secret>`, also as it stands in an encoded URL, and Discord's three dotted parts."""
    if end - start >= 30 and text[start - 1 : start] in (":", "%"):
        bot = compiled(r"(?<!\d)(?<!\d:)\d{5,16}(?::|%(?=3[Aa]))").search(text, max(0, start - 17), start + 2)
        # A bot's secret has 35 characters or so, and is not a hash.
        if bot and bot.end() == start and end - start <= 50 and not re.fullmatch(r"[0-9a-f-]+|[xX]+", text[start:end]):
            return "Telegram bot token", bot.start(), end
    if 23 <= end - start <= 28 and text[start] in "MNO":
        match = compiled(r"\.[\w-]{6}\.[\w-]{27,}", re.ASCII).match(text, end)
        if match and looks_random(text[start : match.end()]):
            return "Discord bot token", start, match.end()
    return None

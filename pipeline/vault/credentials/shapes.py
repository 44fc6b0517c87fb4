"""Credentials that give themselves away: private keys, vendors' tokens, and logins inside URLs and commands.

A pattern is compiled only once a cheap test has found a reason to.
"""

import re
from collections.abc import Iterator

from pipeline.vault.credentials.values import Span, is_placeholder, looks_random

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
    ("signed token", ("eyJ",), r"[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]*+){1,3}(?<!\.)"),
)
_PREFIXES = tuple(prefix for _, prefixes, _ in _TOKENS for prefix in prefixes)

# (kind, lower-case text that must be present, pattern whose group is the credential)
_IN_CONTEXT = (
    ("password in a URL", "://", r"://[^\s:/?#@\[\]]{0,100}+:(?!\d{1,5}[/?#])([^\s\"'`]{1,200}?)@(?=[\w\[${<.-][^\s@/]{0,200}+(?!@))"),
    ("token in a URL", "://", r"://(?=[A-Za-z_-]{0,200}+\d)([\w-]{20,200}+)(?::|:x-oauth-basic)?@"),
    ("password in a URL", "@tcp(", r":([^\s:]{1,100})@tcp\("),
    ("webhook", "hooks.slack.com/", r"hooks\.slack\.com/\w++/([\w/]{20,})"),
    ("webhook", "/api/webhooks/", r"/api/webhooks/\d++/([\w-]{20,})"),
    ("signature in a URL", "sig=", r"[?&;]sig=([\w%+/=-]{16,})"),
    ("signature in a URL", "signature=", r"[?&;][\w-]{0,10}[Ss]ignature=([\w%+/=-]{16,})"),
    ("password", "curl ", r"\s(?:-u ?|--user[ =])[\"']?[^\s:\"']{1,100}+:(?!\d+\b)([^\s\"']+)"),
    ("password", "mysql", r"mysql\w{0,10} [^\n]{0,200}?(?<= )-p[\"']?([^\s\"'`]{3,})"),
    ("password", "sshpass", r"sshpass +-p ?[\"']?([^\s\"']+)"),
    ("password", " login ", r"(?:docker|podman|az|oc|registry) login [^\n]{0,200}?(?<= )-p +[\"']?([^\s\"']+)"),
    ("password", "redis-cli ", r"redis-cli [^\n]{0,200}?(?<= )-a +[\"']?([^\s\"']+)"),
    ("password", "identified ", r"(?i)identified (?:with \w+ )?by ['\"]([^'\"\n]{1,200})"),
    ("password", "machine ", r"machine \S{1,100}\s+login \S{1,100}\s+password (\S+)"),
    ("password hash", "$2", r"(\$2[aby]\$\d\d\$[\w./]{53})"),
    ("cookie", "cookie:", r"(?i)cookie: *+([\w.-]{1,60}=[^\s;\"']{8,}+(?:; ?[\w.-]{1,60}=[^\s;\"']*+)*+)"),
    ("private key", "private-lines:", r"Private-Lines: \d+\r?\n((?:[A-Za-z0-9+/=]{4,}+(?:\r?\n|$))++)"),
)  # fmt: skip


def shaped_credentials(text: str, lowered: str) -> Iterator[Span]:
    if "private key" in lowered:
        yield from _private_keys(text)
    for word in re.finditer(r"[!-~]{16,}", text):
        yield from _tokens(text, *word.span())
    for kind, needle, pattern in _IN_CONTEXT:
        if needle in lowered and (needle != "://" or "@" in text):
            for match in re.finditer(pattern, text):
                if not is_placeholder(match[1]) and match[1].lower() not in ("password", "pass", "pwd"):
                    yield kind, *match.span(1)


def _private_keys(text: str) -> Iterator[Span]:
    """From the first line of a key to its last or, if that was cut off, for as long as the body lasts."""
    headers = list(re.finditer(_KEY_BEGINS, text))
    for header, limit in zip(headers, [*(later.start() for later in headers[1:]), len(text)], strict=False):
        footer = re.compile(_KEY_ENDS).search(text, header.end(), min(limit, header.end() + 20_000))
        if footer and not re.search(r" [a-z]{2,} [a-z]{2,} ", text[header.end() : footer.start()]):
            yield "private key", header.start(), footer.end()
        elif body := re.compile(_KEY_BODY + _KEY_TAIL, re.MULTILINE).match(text, header.end(), limit):
            yield "private key", header.start(), body.end()


def _tokens(text: str, start: int, end: int) -> Iterator[Span]:
    """Vendors' tokens within one long run of characters without a space."""
    covered = start
    for piece in re.compile(r"(?:\\[nrt]|%[0-9A-F]{2})?_*+([\w-]*+)", re.ASCII).finditer(text, start, end):
        position = piece.start(1)
        if position < covered or not piece[1]:
            continue
        if span := _prefixed_token(text, position, end) or _bot_token(text, position, piece.end()):
            covered = span[2]
            yield span


def _prefixed_token(text: str, start: int, end: int) -> Span | None:
    if not text.startswith(_PREFIXES, start):
        return None
    for kind, prefixes, rest in _TOKENS:
        for prefix in prefixes:
            if text.startswith(prefix, start) and (
                match := re.compile(rest, re.ASCII).match(text, start + len(prefix), end)
            ):
                if _is_token(prefix, match[0]):
                    return kind, start, match.end()
    return None


def _is_token(prefix: str, rest: str) -> bool:
    """Tell `sk-` and a key from `sk-learn-in-five-minutes`; prefixes that also start names need more proof."""
    if prefix in ("pa-", "fc-", "key-", "re_", "fw_", "sk_", "secret_", "npm_", "pypi-", "hf_"):
        return any(looks_random(part) for part in re.split(r"[_-]", rest)) or (
            looks_random(rest) and rest != rest.lower()
        )
    return not is_placeholder(rest) and not re.fullmatch(
        r"(?:[a-z]{1,14}[_-]|\d{1,4}[_-])+(?:[a-z]{1,14}|\d{1,4})", rest
    )


def _bot_token(text: str, start: int, end: int) -> Span | None:
    """Telegram's `<bot id>:<secret>`, and Discord's three dotted parts."""
    if text.startswith(":", end) and text[end - 1].isdigit():
        match = re.compile(r"(?:bot)?(\d{5,16}:[\w-]{30,})", re.ASCII).match(text, start)
        return (
            ("Telegram bot token", *match.span(1)) if match and not is_placeholder(match[1].partition(":")[2]) else None
        )
    if 23 <= end - start <= 28 and text[start] in "MNO" and looks_random(text[start:end]):
        match = re.compile(r"\.[\w-]{6}\.[\w-]{27,}", re.ASCII).match(text, end)
        return ("Discord bot token", start, match.end()) if match else None
    return None

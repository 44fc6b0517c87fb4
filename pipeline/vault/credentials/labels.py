"""Credentials known by what stands in front of them: `api_key: ...`, `--token ...`, "the password is ..."."""

import re
from collections.abc import Iterator

from pipeline.vault.credentials.values import (
    ORDINARY_WORDS,
    Span,
    is_code,
    is_placeholder,
    is_word,
    looks_random,
    occurrences,
)

PASSWORD, SECRET, KEY = "password", "secret", "key"

_STEMS = (
    "pass",
    "pw",
    "secret",
    "token",
    "key",
    "auth",
    "credential",
    "bearer",
    "pin",
    "senha",
    "wachtwoord",
    "kennwort",
)
_OTHER_PASSWORDS = (
    "contraseña",
    "пароль",
    "密码",
    "密碼",
    "口令",
    "パスワード",
    "비밀번호",
    "şifre",
    "hasło",
    "lösenord",
)
_OTHER_SECRETS = ("密钥", "秘钥", "令牌", "токен")

# Each reads a name as lower-case words joined by "_".
_SUFFIX = r"(?:_(?:\d+|value|base|prod|production|live|dev|test|staging|old|new|confirm|confirmation))?$"
_PASSWORD_NAME = (
    r"(?:password|passwd|passphrase|passcode|passwort|kennwort|wachtwoord|senha|de_passe|(?:^|_)(?:pwd|pw)|\w_pass|sshpass"
    rf"|requirepass){_SUFFIX}"
)
_SECRET_NAME = (
    r"(?:secret|token|credentials?|authorization|bearer|(?:api|access|secret|private|auth|app|license|licence|signing|master"
    rf"|encryption|account|client|subscription|service|admin|preshared|shared|session|role|recovery)_?key){_SUFFIX}"
)
_KEY_NAME = rf"(?:(?:^|_)(?:key|key_data|auth|pass)){_SUFFIX}"
_NOT_SECRET = (
    r"(?:^|_)(?:public|pub|primary|foreign|cache|sort|partition|idempotency|host|gpg|page|eos|bos|pad|max|num|csrf)_"
)

_ASSIGNED = (
    r"(?:\\?[\"'`\]*]){0,3}(?: \([^()\n]{1,40}\))?[ \t]{0,40}+"
    r"(?:(?::[ ]?(?:str|string|String|SecretStr)[ ]?)?=(?![=>~])|:=|=>|->|→|[:：](?!:)|>(?=[^<>\n]{1,200}</)|\|(?= \S{6,200} +\|)"
    r"|(?<=[\"']),(?= ?[\"'][^\"'\n]{1,200}[\"']\))|\"? value=|\r?\n[ \t]+value:)(?:\*\*(?=\s))?[ \t]{0,40}+"
)
_SAID = (
    r"(?i)(?:\*\*)?(?:(?: (?:for|of|on|to|at|in|from|für|de|para|per|от|для)(?: [\w.@'’/-]{1,40}){1,5}?)?"
    r"(?: (?:is|was|will be|(?:changed|set|reset) to|ist|lautet|es|est|è|é)(?: (?:now|still|just|(?:set|changed|reset) to))?:?"
    r"|:|'s| [=–—-]| to) +|\s?(?:是|为|為|は|는)[:：]?\s?)"
)
_VALUE = (
    r"(?i:(?:bearer|basic|token|digest|bot) +(?=\S{8}))?"
    r"(?:[bruf]?(?P<quote>\\?[\"'`]|\*\*)(?P<quoted>(?:\\[\"'](?=\w)|[^\n]){1,4000}?)(?P=quote)|[“‘「](?P<curly>[^\n”’」]{1,200})[”’」]"
    r"|[\"'`]?(?P<bare>[^\s\"'`\u3000-\u9fff\uff00-\uffef](?:[^\s\"'`\u3000-\u9fff\uff00-\uffef]|['\"](?=\w))*+))"
)


def labelled_credentials(text: str, lowered: str) -> Iterator[Span]:
    needles = _STEMS if text.isascii() else _STEMS + _OTHER_PASSWORDS + _OTHER_SECRETS
    covered = 0
    for position in sorted(occurrences(lowered, *needles)):
        if position < covered:
            continue
        kind, name, end = _label(text, lowered, position)
        if kind and (span := _value_after(text, kind, name, end)):
            covered = span[1]
            yield (PASSWORD if kind == PASSWORD else "key or token"), *span


def _label(text: str, lowered: str, position: int) -> tuple[str | None, str, int]:
    """What the name around `position` promises, the name as written, and where it ends."""
    for kind, words in ((PASSWORD, _OTHER_PASSWORDS), (SECRET, _OTHER_SECRETS)):
        if lowered.startswith(words, position):
            word = next(word for word in words if lowered.startswith(word, position))
            return kind, word, position + len(word)
    before = re.split(r"[^A-Za-z0-9_ -]", text[max(0, position - 40) : position])[-1].split(" ")
    after = re.split(r"[^A-Za-z0-9_-]", text[position : position + 40], maxsplit=1)[0]
    name = before[-1] + after
    words_ = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|-", "_", name).lower().strip("_")
    if words_ in ("key", "passe") and len(before) > 1:
        words_ = f"{before[-2].lower()}_{words_}"
    return _kind(words_), name, position + len(after)


def _kind(words: str) -> str | None:
    if re.search(_PASSWORD_NAME, words) or words in ("pin", "pin_code"):
        return PASSWORD
    if re.search(_NOT_SECRET, words):
        return None
    if re.search(_SECRET_NAME, words):
        return SECRET
    return KEY if re.search(_KEY_NAME, words) else None


def _value_after(text: str, kind: str, name: str, position: int) -> tuple[int, int] | None:
    assigned = re.compile(_ASSIGNED).match(text, position)
    lead = assigned or re.compile(_SAID).match(text, position) or re.compile(r" {1,8}").match(text, position)
    if not lead:
        return None
    # YAML and people both put a value on the line below its label.
    below = re.compile(r"(?:[|>]-?)?\r?\n\s{0,40}(?:```\w*\s{1,40})?(?=\S{6,4000}+[ \t]*(?:\r?\n|$))").match(
        text, lead.end()
    )
    match = re.compile(_VALUE).match(text, (below or lead).end())
    if not match:
        return None
    quoted = match["bare"] is None
    start, end = match.span("quoted" if match["quoted"] else "curly") if quoted else _trimmed(text, match)
    value = text[start:end]
    if (
        is_placeholder(value)
        or value.lower() in ORDINARY_WORDS - {"correct", "secret"}
        or (not quoted and is_code(value))
    ):
        return None
    if name.lower().startswith("pin"):
        return (start, end) if re.fullmatch(r"\d{4,8}", value) else None
    if kind == KEY:
        sure = looks_random(value) or (name.lower() == "pass" and bool(assigned) and _is_odd(value))
    elif below:
        sure = not value.endswith(":") and text[end : end + 1] != ":" and _is_odd(value)
    elif assigned or name.startswith("--"):
        if kind == PASSWORD and not quoted and (phrase := _passphrase(text, start)):
            return phrase
        sure = _is_assigned_secret(kind, name, value, quoted, _ends_clause(text, end) or "=" in lead[0])
    else:
        sure = _is_spoken_secret(kind, name, value, quoted, lead[0].strip(), _ends_clause(text, end))
    return (start, end) if sure else None


def _trimmed(text: str, match: re.Match[str]) -> tuple[int, int]:
    """An unquoted value without the punctuation, closing tag or further parameters that follow it."""
    value = re.split(r"</|\\n|&(?:amp;)?[a-z_]{2,}=|;[A-Za-z ]{3,}=|,[a-z_]{2,}[=:]", match["bare"], maxsplit=1)[0]
    start = match.start("bare")
    kept = value.rstrip(".,;:?\\")
    if not re.search(r"[(\[{]", kept):
        kept = kept.rstrip(")]}.,;")
    return start, start + len(kept)


def _ends_clause(text: str, position: int) -> bool:
    return (
        re.compile(r"[ \t]*(?:[\r\n#,;)}\]\"'`(。，]|[.!](?!\w)|$)| (?:and|but|so|for|if) ").match(text, position)
        is not None
    )


def _passphrase(text: str, start: int) -> tuple[int, int] | None:
    """Several words to the end of the line, none of which belongs in a sentence."""
    match = re.compile(r"[a-z0-9]{2,20}(?: [a-z0-9]{2,20}){2,11}(?=\.?[ \t]*(?:[\r\n]|$))").match(text, start)
    return match.span() if match and not set(match[0].split()) & (ORDINARY_WORDS - {"correct"}) else None


def _is_odd(value: str) -> bool:
    """Not something that a sentence would hold: it mixes letters with digits or symbols."""
    return (
        len(value) >= 6 and not is_word(value) and bool(re.search(r"[\d!@#$%^&*+]", value) or looks_random(value, 10))
    )


def _is_assigned_secret(kind: str, name: str, value: str, quoted: bool, alone: bool) -> bool:
    if value.lower() == "correct" or value.lower() == name.lower():
        return False
    if kind == PASSWORD:
        return len(value) >= 3 and (quoted or alone or not is_word(value))
    if " " in value:
        return len(value) >= 12 and not name.isalpha()
    if is_word(value) and len(value) < 16:
        return len(value) >= 6 and (quoted or alone) and name.lower() not in ("token", "credentials", "authorization")
    return len(value) >= 6


def _is_spoken_secret(kind: str, name: str, value: str, quoted: bool, verb: str, alone: bool) -> bool:
    if kind == SECRET:
        if name.lower() == "bearer":
            return len(value) >= 8 and not is_word(value)
        return " " not in value and (looks_random(value) or (bool(verb) and len(value) >= 10 and _is_odd(value)))
    if not verb or verb.endswith(("-", "–", "—")) or (verb == "to" and not quoted):
        return (_is_odd(value) and " " not in value) or (quoted and name == "PASSWORD")
    if quoted or not is_word(value):
        return len(value) >= 4 and (quoted or alone or _is_odd(value))
    describes = value.endswith(("ed", "ing", "ble", "ly", "ive", "ant", "ent", "al", "ous", "less", "ory", "ary"))
    return alone and len(value) >= 5 and not describes and value.lower() not in ORDINARY_WORDS and verb.isascii()

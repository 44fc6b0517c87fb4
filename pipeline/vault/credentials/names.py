"""What a name such as `DB_PASSWORD`, `accessToken` or "API key" promises about the value after it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

PASSWORD = "password"
"""Can be any word."""
SECRET = "secret"
"""A key or token, which a machine has usually made."""
MAYBE = "maybe"
"""A name such as `key`, which more often means something else."""

_STEMS = (
    "pass",
    "pw",
    "psk",
    "secret",
    "token",
    "key",
    "auth",
    "credential",
    "bearer",
    "pin",
    "senha",
    "woord",
    "kennw",
)
_OTHER_LANGUAGES = {
    **dict.fromkeys(("contraseña", "пароль", "şifre", "hasło", "lösenord"), PASSWORD),
    **dict.fromkeys(("密码", "密碼", "口令", "パスワード", "비밀번호"), PASSWORD),
    **dict.fromkeys(("密钥", "秘钥", "令牌", "токен"), SECRET),
}

# Most mentions are followed by an ordinary word that links them to no value.
_IN_A_SENTENCE = (
    r"[a-z]{2,15}+[.,]? "
    r"(?!(?:for|of|on|to|at|in|from|de|para|per|as|is|are|was|will|changed|set|reset|ist|lautet|es|est) )"
    r"[a-z]{1,15}+[.,]? "
)

# Each reads a name as lower-case words joined by "_". The first that matches decides.
_SUFFIX = r"(?:_(?:\d+|value|base|prod|production|live|dev|test|staging|old|new|confirm|confirmation))?$"
_PASSWORD_WORDS = r"password|passwd|passphrase|passcode|passwort|kennwort|wachtwoord|senha|de_passe|sshpass|requirepass"
_KEY_OWNERS = (
    "api|access|secret|private|auth|app|license|licence|signing|master|encryption|account|client|subscription|service"
    "|admin|shared|session|role|recovery"
)
_KINDS = (
    (PASSWORD, rf"(?:{_PASSWORD_WORDS}|(?:^|_)(?:pwd|pw|psk)|\w_pass|^pin(?:_code)?){_SUFFIX}"),
    (None, r"(?:^|_)(?:public|pub|primary|foreign|cache|sort|partition|idempotency|host|gpg|page|eos|bos|pad|max)_"),
    (SECRET, rf"(?:secret|token|credentials?|passwords|authorization|bearer|(?:{_KEY_OWNERS})_?key){_SUFFIX}"),
    (None, r"_(?:id|name|ur[il]|arn|path|file|type|address|version|ref)s?$"),
    (MAYBE, rf"(?:^|_)(?:key|key_data|auth|pass){_SUFFIX}|(?:password|secret|token|api_?key)s?_"),
)


class Label(NamedTuple):
    kind: str
    name: str
    end: int


def mentions(lowered: str) -> Iterator[int]:
    """Where a telling word stands, other than in the middle of a sentence. Unordered."""
    for stem in _STEMS if lowered.isascii() else (*_STEMS, *_OTHER_LANGUAGES):
        position = lowered.find(stem)
        while position >= 0:
            if not re.compile(_IN_A_SENTENCE).match(lowered, position):
                yield position
            position = lowered.find(stem, position + len(stem))


def label_at(text: str, lowered: str, position: int) -> Label | None:
    """The whole name around one of the `mentions`, if it promises a credential."""
    if not lowered.startswith(_STEMS, position):
        word = next(word for word in _OTHER_LANGUAGES if lowered.startswith(word, position))
        return Label(_OTHER_LANGUAGES[word], word, position + len(word))
    before = re.split(r"[^A-Za-z0-9_ -]", text[max(0, position - 40) : position])[-1].split(" ")
    after = re.split(r"[^A-Za-z0-9_-]", text[position : position + 40], maxsplit=1)[0]
    name = before[-1] + after
    words = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|-", "_", name).lower().strip("_")
    if words in ("key", "passe") and len(before) > 1:
        words = f"{before[-2].lower()}_{words}"
    kind = next((kind for kind, pattern in _KINDS if re.search(pattern, words)), None)
    return Label(kind, name, position + len(after)) if kind else None

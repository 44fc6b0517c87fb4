"""What a name such as `DB_PASSWORD`, `accessToken` or "API key" promises about the value after it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from pipeline.vault.credentials.values import compiled

PASSWORD = "password"
"""Can be any word."""
SECRET = "secret"
"""A key or token, which a machine has usually made."""
MAYBE = "maybe"
"""A name such as `key`, which more often means something else."""

_STEMS = (
    "pass", "pw", "psk", "secret", "token", "key", "auth", "credential", "bearer", "pin", "salt", "cookie",
    "sessid", "sessionid", "senha", "woord", "kennw",
)  # fmt: skip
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
_PASSWORD_WORDS = (
    "password|passwd|passphrase|passcode|passwort|kennwort|wachtwoord|senha|de_passe"
    "|(?:ssh|require|store|key|db|user|root|admin|smtp|ftp)pass"
)
_KEY_OWNERS = (
    "api|access|secret|private|auth|app|license|licence|signing|master|encryption|account|client|subscription|service"
    "|admin|shared|session|role|recovery|consumer|hmac|deploy|webhook"
)
_KINDS = (
    (PASSWORD, rf"(?:{_PASSWORD_WORDS}|(?:^|_)(?:pwd|pw|psk)|\w_pass|^pin(?:_code)?){_SUFFIX}"),
    (None, r"(?:^|_)(?:public|pub|primary|foreign|cache|sort|partition|idempotency|host|gpg|page|eos|bos|pad|max)_"),
    (SECRET, rf"(?:secret|token|credentials?|passwords|authorization|bearer|(?:{_KEY_OWNERS})_?key){_SUFFIX}"),
    (None, r"_(?:id|name|ur[il]|arn|path|file|type|address|version|ref)s?$"),
    (MAYBE, rf"(?:^|_)(?:key|key_data|auth|pass|salt|cookie){_SUFFIX}|(?:password|secret|token|api_?key)s?_"),
    (MAYBE, r"(?:secret|token|api_?key)s$|^(?:php|j)?sess(?:ion)?id$"),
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
            if not compiled(_IN_A_SENTENCE).match(lowered, position):
                yield position
            position = lowered.find(stem, position + len(stem))


def label_at(text: str, lowered: str, position: int) -> Label | None:
    """The whole name around one of the `mentions`, if it promises a credential."""
    if not lowered.startswith(_STEMS, position):
        word = next(word for word in _OTHER_LANGUAGES if lowered.startswith(word, position))
        return Label(_OTHER_LANGUAGES[word], word, position + len(word))
    # Read backwards: the start of the name, then the word before it.
    before = compiled(r"([\w-]*)(?: (\w*))?", re.ASCII).match(text[max(0, position - 40) : position][::-1])
    after = compiled(r"[\w-]{0,40}", re.ASCII).match(text, position)
    assert before and after
    name = before[1][::-1] + after[0]
    is_second_word = before[2] and name.lower() in ("key", "passe")
    kind = _kind(f"{before[2][::-1].lower()}_{name}" if is_second_word else name)
    return Label(kind, name, after.end()) if kind else None


@lru_cache(1024)
def _kind(name: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|-", "_", name).lower().strip("_")
    return next((kind for kind, pattern in _KINDS if re.search(pattern, words)), None)

"""Credentials known by what stands in front of them: `api_key: ...`, `--token ...`, "the password is ..."."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from pipeline.text.secrets.values import (
    ORDINARY_WORDS,
    Span,
    compiled,
    is_code,
    is_odd,
    is_placeholder,
    is_variable,
    is_word,
    looks_random,
)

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

# Looking no further keeps the time linear when a long text is nothing but labels.
_LONGEST_JUDGED = 300

_QUOTE = r"(?:\\?[\"'`]|&quot;)"
_ASSIGNED = (
    rf"(?:{_QUOTE}|[\]*]){{0,3}}"
    r"(?: \([^()\n]{1,40}\))?[ \t]{0,40}+(?:"
    r"(?:: ?&?(?:str|string|String|SecretStr)[?!]? ?)?=(?![=>~])|[:?]=|=>|->|<-|→|%3[Dd]|[:：](?!:)"
    r"|(?:\|\||\?\?)(?= ?[\"'])"  # a default in JavaScript
    r"|(?:</key>\s{0,40}<string)?>(?=[^<>\n]{1,200}</)|value=|\r?\n[ \t]{1,40}value:"  # XML and Kubernetes
    r")(?:\*\*(?=\s))?[ \t]{0,40}+"
    r"(?:(?:!!\w{1,10}|&[a-z_-]{1,30}) (?=\S)|\[(?=[\"']))?"  # YAML's tags and anchors; the start of a list
)
_BESIDE = (
    r"[\"'], ?(?=[\"'][^\"'\n]{1,200}[\"']\))|\((?=[\"']\S{6,200}[\"']\))"  # in a call
    r"|\*{0,2} {1,80}\| (?=\S{6,200} {1,80}\|)"  # in a table's row
    r"|(?i:\*{0,2}(?: (?:for|of|on|to|at|in|from|für|de|para|per|от|для)(?: [\w.@'’/:-]{0,60}[\w'’]){1,5}?)?"
    r"(?: (?:is|are|was|will be|(?:changed|set|reset) to|ist|lautet|es|est|è|é)"
    r"(?: (?:now|still|just|(?:set|changed|reset) to))?:?|:|'s| [=–—-]| to| as)(?: {1,8}|(?=\r?\n)))"
    r"|\s?[是为為は는][:：]?\s?|,?[ \t]{1,8}"
)
# YAML and people both put a value on the line below its label.
_BELOW = r"(?:[|>]-?)?\r?\n\s{0,40}+(?:```\w{0,20}\s{1,40}|- )?(?=\S{6,4000}+[ \t]{0,40}(?:\r?\n|$))"
_BARE = r"[^\s\"'`，。；：、！？（）「」【】]"
_VALUE = (
    r"(?i:(?:\\?[\"'`])?(?:bearer|basic|token|digest|bot|apikey) (?=\S{8}))?"
    r"(?:[brufN]?(?P<quote>\"{3}|'{3}|\\?[\"'`]|&quot;|\*\*)(?P<quoted>(?:''|\\[\"'](?=\w)|(?!(?P=quote))[^\n]){1,500}+)(?P=quote)"
    r"|[“‘「](?P<curly>[^\n”’」]{1,200})[”’」]"
    rf"|[\"'`]?(?P<bare>{_BARE}(?:{_BARE}|['\"](?=\w)){{0,{_LONGEST_JUDGED}}}+))"
)
_AFTER_BARE = r"</|\\n|\]\(|&(?:amp;)?[a-z_]{2,}=|;[A-Za-z ]{3,}=|,[a-z_]{2,}[=:]|%26\w+%3[Dd]|(?<=[!-~])[^\x00-\u2e7f]"
_NEXT_IN_LIST = r"[\"']?(?:,\s{0,40}+|\r?\n[ \t]{0,40}+- )[\"']?([\w+/-]{16,200}+=?=?)(?![\w=:.])"
_PASSPHRASE = r"[a-z0-9]{2,20}(?: [a-z0-9]{2,20}){2,11}(?=\.?[ \t]{0,40}(?:[\r\n]|$))"

_ALSO_PLAIN_ENGLISH = ("token", "credentials", "passwords", "authorization")
_ENDS_CLAUSE = r"[ \t]*(?:[\r\n#,;)}\]\"'`(。，]|[.!](?!\w)|$)| (?:and|but|so|for|if|ok|btw|thanks|please)\b"
_DESCRIBES = ("ed", "ing", "ble", "ly", "ive", "ant", "ent", "al", "ous", "less", "ory", "ary")


class Label(NamedTuple):
    kind: str
    name: str
    end: int


def mentions(lowered: str) -> Iterator[int]:
    """Where a telling word stands, other than in the middle of a sentence. Unordered."""
    for stem in filter(lowered.__contains__, _STEMS if lowered.isascii() else (*_STEMS, *_OTHER_LANGUAGES)):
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


def labelled_credentials(text: str, lowered: str) -> Iterator[Span]:
    covered = 0
    for position in sorted(mentions(lowered)):
        label = label_at(text, lowered, position) if position >= covered else None
        if label and (span := _value_after(text, label)):
            covered = span[1]
            yield ("password" if label.kind == PASSWORD else "key or token"), *span
            while (item := compiled(_NEXT_IN_LIST).match(text, covered)) and looks_random(item[1]):
                covered = item.end()
                yield "key or token", *item.span(1)


def _value_after(text: str, label: Label) -> tuple[int, int] | None:
    assigned = compiled(_ASSIGNED).match(text, label.end)
    lead = assigned or compiled(_BESIDE).match(text, label.end)
    if not lead or (lead[0] == ":" and text.endswith(f":{label.name}", 0, label.end)):  # as in an ARN
        return None
    below = compiled(_BELOW).match(text, lead.end())
    match = compiled(_VALUE).match(text, (below or lead).end())
    if not match:
        return None
    quoted = match["bare"] is None
    start, end = match.span("quoted" if match["quoted"] else "curly") if quoted else _trimmed(match)
    phrase = lead[0].strip() and label.kind == PASSWORD and compiled(_PASSPHRASE).match(text, start)
    if phrase and _is_passphrase(phrase[0].split(), bool(assigned) or "phrase" in label.name):
        return phrase.span()
    value = _Value(text[start:end], quoted, lead[0], bool(assigned), bool(below), text[end : end + 40])
    if not _is_credential(label, value):
        return None
    rest = end - start > _LONGEST_JUDGED - 10 and compiled(r"[^\s\"'`]*").match(text, end)
    return start, rest.end() if rest else end


def _is_passphrase(words: list[str], expected: bool) -> bool:
    """Words that make no sentence. Google's app passwords are four groups of four letters."""
    is_grouped = list(map(len, words)) == [4] * 4
    return (expected or is_grouped) and not set(words) & (ORDINARY_WORDS - {"correct"})


def _trimmed(match: re.Match[str]) -> tuple[int, int]:
    """An unquoted value without the punctuation, closing tag or further parameters that follow it."""
    value = re.split(_AFTER_BARE, match["bare"], maxsplit=1)[0].removesuffix("**").rstrip(".,;:?\\")
    if not re.search(r"[(\[{]", value):
        value = value.rstrip(")]}.,;")
    return match.start("bare"), match.start("bare") + len(value)


class _Value(NamedTuple):
    text: str
    quoted: bool
    lead: str
    """What joins it to its label."""
    assigned: bool
    """By `=`, `:` or the like, as opposed to words or a space."""
    below: bool
    """It has a line of its own."""
    following: str

    @property
    def ends_clause(self) -> bool:
        return re.match(_ENDS_CLAUSE, self.following) is not None


def _is_credential(label: Label, value: _Value) -> bool:
    name, text = label.name.lower(), value.text
    if text.lower() in ORDINARY_WORDS:
        return label.kind == PASSWORD and text == "secret" and value.assigned and value.ends_clause
    if is_placeholder(text) or _is_program_text(name, value) or text.lower() == name:
        return False
    if name.startswith("pin"):
        return bool(re.fullmatch(r"\d{4,8}", text)) and (label.name != "pin" or bool(value.lead.strip()))
    if label.kind == MAYBE or value.lead.startswith(","):
        first = text.partition(",")[0]
        return looks_random(first) or (name == "pass" and (value.assigned or value.lead == " is ") and is_odd(text))
    if value.below:
        return not value.following.startswith(":") and is_odd(text)
    if value.assigned or name.startswith("--"):
        return _is_assigned_password(value) if label.kind == PASSWORD else _is_assigned_secret(name, value)
    return _is_spoken_password(label.name, value) if label.kind == PASSWORD else _is_spoken_secret(name, value)


def _is_program_text(name: str, value: _Value) -> bool:
    """Code that fetches a credential, a type annotation, or the shell's working folder."""
    if name in ("pwd", "pw") and (value.text.startswith("/") or value.lead == " "):
        return True
    if value.quoted:
        return False
    is_annotation = ":" in value.lead and value.text.isalpha() and value.following.startswith((" = ", " | None"))
    in_expression = value.lead.startswith(" =") or value.following.startswith((",", ")", ";", " }"))
    return is_annotation or is_code(value.text) or (in_expression and is_variable(value.text))


def _is_assigned_password(value: _Value) -> bool:
    return len(value.text) >= 3 and (value.quoted or value.ends_clause or "=" in value.lead or not is_word(value.text))


def _is_assigned_secret(name: str, value: _Value) -> bool:
    text = value.text
    if " " in text:
        return len(text) >= 12 and not name.isalpha()
    if name == "secret" and is_word(text) and value.following.startswith("."):
        return False
    if is_word(text) and len(text) < 16 and value.lead != "=":
        if value.quoted:
            return len(text) >= 4 and name != "credentials"
        return len(text) >= 4 and value.ends_clause and name not in _ALSO_PLAIN_ENGLISH
    return len(text) >= 5 and not text.startswith(("(", "{", "#", "^"))


def _is_spoken_password(name: str, value: _Value) -> bool:
    text, verb = value.text, value.lead.strip(" \t*\"'|,(")
    if not verb or verb.endswith(("-", "–", "—")) or (verb in ("to", "as") and not value.quoted):
        return (is_odd(text) and " " not in text) or (value.quoted and name == "PASSWORD")
    if value.quoted or not is_word(text):
        return len(text) >= 4 and (value.quoted or value.ends_clause or is_odd(text))
    # "The password is marmot." but not "The password is required."
    return value.ends_clause and len(text) >= 5 and not text.endswith(_DESCRIBES) and verb.isascii()


def _is_spoken_secret(name: str, value: _Value) -> bool:
    text = value.text
    if name == "bearer":
        return is_odd(text) or (len(text) >= 12 and not is_word(text) and "|" not in text) or len(text) >= 20
    is_said = bool(value.lead.strip())
    return " " not in text and (looks_random(text) or (is_said and len(text) >= 8 and is_odd(text)))

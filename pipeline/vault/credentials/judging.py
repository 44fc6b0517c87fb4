"""Whether the value that follows a label is a credential, given how the two are joined."""

import re
from typing import NamedTuple

from pipeline.vault.credentials.names import MAYBE, PASSWORD, Label
from pipeline.vault.credentials.values import (
    ORDINARY_WORDS,
    is_code,
    is_odd,
    is_placeholder,
    is_variable,
    is_word,
    looks_random,
)

_ALSO_PLAIN_ENGLISH = ("token", "credentials", "passwords", "authorization")
_ENDS_CLAUSE = r"[ \t]*(?:[\r\n#,;)}\]\"'`(。，]|[.!](?!\w)|$)| (?:and|but|so|for|if|ok|btw|thanks|please)\b"
_DESCRIBES = ("ed", "ing", "ble", "ly", "ive", "ant", "ent", "al", "ous", "less", "ory", "ary")


class Value(NamedTuple):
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


def is_credential(label: Label, value: Value) -> bool:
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


def _is_program_text(name: str, value: Value) -> bool:
    """Code that fetches a credential, a type annotation, or the shell's working folder."""
    if name in ("pwd", "pw") and (value.text.startswith("/") or value.lead == " "):
        return True
    if value.quoted:
        return False
    is_annotation = ":" in value.lead and value.text.isalpha() and value.following.startswith((" = ", " | None"))
    in_expression = value.lead.startswith(" =") or value.following.startswith((",", ")", ";", " }"))
    return is_annotation or is_code(value.text) or (in_expression and is_variable(value.text))


def _is_assigned_password(value: Value) -> bool:
    return len(value.text) >= 3 and (value.quoted or value.ends_clause or "=" in value.lead or not is_word(value.text))


def _is_assigned_secret(name: str, value: Value) -> bool:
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


def _is_spoken_password(name: str, value: Value) -> bool:
    text, verb = value.text, value.lead.strip(" \t*\"'|,(")
    if not verb or verb.endswith(("-", "–", "—")) or (verb in ("to", "as") and not value.quoted):
        return (is_odd(text) and " " not in text) or (value.quoted and name == "PASSWORD")
    if value.quoted or not is_word(text):
        return len(text) >= 4 and (value.quoted or value.ends_clause or is_odd(text))
    # "The password is marmot." but not "The password is required."
    return value.ends_clause and len(text) >= 5 and not text.endswith(_DESCRIBES) and verb.isascii()


def _is_spoken_secret(name: str, value: Value) -> bool:
    text = value.text
    if name == "bearer":
        return is_odd(text) or (len(text) >= 12 and not is_word(text) and "|" not in text) or len(text) >= 20
    is_said = bool(value.lead.strip())
    return " " not in text and (looks_random(text) or (is_said and len(text) >= 8 and is_odd(text)))

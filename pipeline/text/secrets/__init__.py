"""The one redactor: whatever the program derives, logs, serves or sends passes through `mask`.

Mask first and shorten afterwards: half a credential no longer looks like one.
"""

import re
from typing import NamedTuple

from pipeline.text.secrets.contexts import credentials_in_context
from pipeline.text.secrets.labels import labelled_credentials
from pipeline.text.secrets.shapes import shaped_credentials
from pipeline.text.secrets.values import MASK

__all__ = ["MASK", "Credential", "find_credentials", "mask"]


class Credential(NamedTuple):
    """`text[start:end]` is a credential; `kind` names it for a person, such as "private key"."""

    kind: str
    start: int
    end: int


def find_credentials(text: str) -> list[Credential]:
    """The credentials in `text`, in order and without overlaps."""
    # Hard spaces and a terminal's colour codes count as spaces; the length stays, and so every offset.
    text = text.replace("\xa0", " ")
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[\d;]{0,20}m", lambda code: " " * len(code[0]), text)
    # "İ" is the only letter that grows in lower case, which would shift them.
    lowered = text.replace("İ", "I").lower()
    finders = (shaped_credentials, credentials_in_context, labelled_credentials)
    spans = [span for find in finders for span in find(text, lowered)]
    found: list[Credential] = []
    for kind, start, end in sorted(spans, key=lambda span: span[1]):
        if found and start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(end, found[-1].end))
        elif MASK not in text[start:end]:
            found.append(Credential(kind, start, end))
    return found


def mask(text: str) -> str:
    """`text` with each credential replaced by `MASK`. Line breaks stay, and masking twice changes nothing."""
    # Hiding a long key can bring a label within reach of its value, so look again.
    while found := find_credentials(text):
        pieces, position = [], 0
        for _, start, end in found:
            pieces += [text[position:start], re.sub(r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+", MASK, text[start:end])]
            position = end
        text = "".join(pieces) + text[position:]
    return text

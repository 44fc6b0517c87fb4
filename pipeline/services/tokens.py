"""How much text fits into a prompt, without a tokenizer.

Ollama answers an oversized prompt by dropping its beginning, which is where the instructions are. So the estimate errs
on the high side, for gemma and for small models that spell Chinese out in bytes.
"""

import math
import re

from pipeline.text.encoding import encode

CONTEXT_TOKENS = 8192
"""The `num_ctx` of every request: another value would make the server load the model again."""

GAP = "\n[…]\n"

_TEMPLATE_TOKENS = 256
_EXCERPT_PARTS = 4
_LONGEST_TOKEN = 6  # The most characters that `_TOKEN` counts as one.
_TOKEN = re.compile(r" ?[A-Z]?[a-z]{1,4}| ?[A-Z]{1,2}| {1,4}|[\x00-\x7f]")
_ENCODED = re.compile(r"[A-Za-z0-9+/=%_-]{24,}")  # Hashes and base64 break into far smaller pieces than words.


def estimate_tokens(text: str) -> int:
    """An upper estimate of the number of tokens in `text`."""
    wide_bytes = len(encode(text)) - len(text.encode("ascii", errors="ignore"))
    encoded = sum(map(len, _ENCODED.findall(text)))
    return len(_TOKEN.findall(text)) + math.ceil(wide_bytes * 5 / 6 + encoded / 4)


def prompt_budget(system: str, max_tokens: int, context: int = CONTEXT_TOKENS) -> int:
    """The tokens left for the user's message beside these instructions and a reply of `max_tokens`."""
    return context - _TEMPLATE_TOKENS - max_tokens - estimate_tokens(system)


def fit(text: str, tokens: int) -> str:
    """`text` if it fits; else its opening and evenly spaced passages up to its end, with the gaps marked."""
    if len(head(text, tokens)) == len(text):
        return text
    share = tokens // (2 * _EXCERPT_PARTS) - estimate_tokens(GAP) - 1
    if share < 8:
        return head(text, tokens)
    opening = head(text, tokens // 2)
    rest = text[len(opening) :]
    step = len(rest) // _EXCERPT_PARTS
    middles = [head(rest[step * part : step * (part + 1)], share) for part in range(1, _EXCERPT_PARTS)]
    return GAP.join([opening, *middles, _tail(rest[-step:], share)])


def head(text: str, tokens: int) -> str:
    """The longest beginning of `text` that fits, give or take a word."""
    text = text[: max(tokens, 0) * _LONGEST_TOKEN]
    while (size := estimate_tokens(text)) > max(tokens, 0):
        text = text[: min(len(text) * tokens // size, len(text) - 1)]
    return text


def _tail(text: str, tokens: int) -> str:
    text = text[-tokens * _LONGEST_TOKEN :]
    while (size := estimate_tokens(text)) > tokens:
        text = text[max(len(text) - len(text) * tokens // size, 1) :]
    return text


def lines_within(lines: list[str], tokens: int) -> list[str]:
    """As many of the first lines as fit."""
    for count, line in enumerate(lines):
        tokens -= estimate_tokens(line) + 1
        if tokens < 0:
            return lines[:count]
    return lines

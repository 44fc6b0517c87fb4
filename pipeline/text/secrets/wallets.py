"""A wallet's recovery phrase: twelve or more words that make no sentence, in a row, a list or a grid."""

import re
from collections.abc import Iterator

from pipeline.text.secrets.values import ORDINARY_WORDS, Span, compiled, lines_with

_KIND = "wallet phrase"
_REACH = 400
_NEEDLES = ("seed", "phrase", "mnemonic", " words", "wallet", "助记词", "фраза")
_NAMES_A_PHRASE = (
    r"\b(?:seed|recovery|backup|secret|wallet|wiederherstellungs)[ _-]?(?:phrase|words|seed)|mnemonic|助记词|сид-фраза"
    r"|\b(?:12|18|24|25)[ -]words\b|\b(?:seed|wallet)\**:"
)
_HINTS_AT_ONE = (
    r"(?i)wallet|phrase|recovery|backup|\bseed\W*\n|ledger|trezor|metamask|electrum|exodus|phantom|bitcoin|ethereum"
    r"|crypto|\b(?:btc|eth)\b|cold storage"
)
_WORD = r"[^\W\d_]{3,12}+(?![\w'’])"
_GAP = r"[\s|,;:*`>#(•-]"
_TWELVE = rf"12(?<!\d..)[.)]?{_GAP}{{0,20}}+{_WORD}"
_NUMBERED = rf"(?<!\w)(?:\d\d?[.)]?{_GAP}{{0,20}}+{_WORD}{_GAP}{{0,200}}+){{12,}}+"
_IN_A_ROW = rf"(?<!\w)(?:{_WORD}[\s|,*`>•\d.)-]{{0,200}}+){{12,}}+"
_LENGTHS = (12, 13, 15, 18, 20, 21, 24, 25)


def wallet_phrases(text: str, lowered: str, title: str, body_start: int) -> Iterator[Span]:
    ends = [body_start for _ in _names(title)] + _names(lowered)
    covered = 0
    for end in sorted(ends):
        for word in compiled(_WORD).finditer(text, max(end, covered), end + _REACH):
            if word.start() >= covered:
                run = compiled(_IN_A_ROW).match(text, word.start())
                covered = (run or word).end()
                if run and _makes_no_sentence(run[0]):
                    yield _trimmed(run)
    for run in compiled(_NUMBERED).finditer(text) if compiled(_TWELVE).search(text) else ():
        before = f"{title}\n{lowered[max(0, run.start() - _REACH) : run.start()]}"
        if _is_numbered_phrase(run[0], bool(re.search(f"{_HINTS_AT_ONE}|{_NAMES_A_PHRASE}", before))):
            yield _trimmed(run)


def _names(lowered: str) -> list[int]:
    """Where each mention of a phrase ends."""
    lines = lines_with((*_NEEDLES, "words"), lowered) if any(map(lowered.__contains__, _NEEDLES)) else ()
    return [name.end() for line in lines for name in compiled(_NAMES_A_PHRASE).finditer(lowered, *line)]


def _makes_no_sentence(run: str) -> bool:
    """A few of a phrase's words may be as ordinary as "about"."""
    words = re.findall(_WORD, run.lower())
    return 4 * sum(word in ORDINARY_WORDS for word in words) <= len(words) and not re.search(r"[^\W\d]\.\s+\D", run)


def _is_numbered_phrase(run: str, is_hinted: bool) -> bool:
    """Without a hint, twelve words on twelve lines are as likely to be the shopping."""
    numbers, words = sorted(map(int, re.findall(r"\d+", run))), re.findall(_WORD, run)
    if numbers[:12] != list(range(1, 13)) or len(words) not in _LENGTHS:
        return False
    is_laid_out_as_one = len(words) == 24 or run.strip().count("\n") < len(words) - 1
    is_spelt_as_one = all(re.fullmatch(r"[a-z]{3,8}(?<![^aisuy]s)", word) for word in words)  # No plurals.
    return is_hinted or (is_laid_out_as_one and is_spelt_as_one)


def _trimmed(run: re.Match[str]) -> Span:
    *_, last = re.finditer(_WORD, run[0])
    return _KIND, run.start(), run.start() + last.end()

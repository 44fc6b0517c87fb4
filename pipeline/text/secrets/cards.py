"""Payment cards: the number, and the expiry date and security code that stand near it."""

import re
from collections.abc import Iterator

from pipeline.text.secrets.values import Span, compiled

CARD = "card number"

_REACH = 150
_GAP = r"[ \u2009\u202f]{1,2}|[.–‑-]| - "
_NUMBER = (
    r"\d(?<![0-9A-Za-z/+-].)(?<![0-9A-Za-z]_.)(?<!\d\..)(?<!\b\d{4} .)"
    rf"(?:\d{{3}}(?P<gap>{_GAP})(?:\d{{4}}(?P=gap)\d{{4}}(?P=gap)\d{{3,4}}|\d{{6}}(?P=gap)\d{{4,5}})"
    r"(?! \d{4} \d{4})|\d{14,15})(?![0-9A-Za-z]|[._-]\d)"
)
_ISSUERS = r"(?=.{16}$)(?:4|5[0-8]|2[2-7]|6|35|9792)|(?=.{15}$)3[47]|(?=.{14}$)3[068]"
_OTHER_THAN_A_CARD = (
    r"(?i)(?:(?<![a-z])id|order|invoice|tracking|parcel|serial|imei|seed|ref\w*)(?: no| number)?\W{1,5}$"
    r"|\d ?[=*+] ?$|://\S*$"
)
_CODE_NAME = r"(?i:\b(?:cv[vcn]2?|ccv|csc|security code|prüf(?:nummer|ziffer)|cryptogramme)\b|安全码)"
_DATE = r"(?<![\d/.-])(?:[01]?\d ?[/.-] ?(?:20)?\d\d|20\d\d[/-][01]\d)(?![\d/]|[.-]\d)"
_NAMED = rf"(?i)(?:{_CODE_NAME}|\b(?:exp\w*|valid|thru|gültig|code|pin)\b)[^\d\n]{{0,20}}\s{{0,4}}({_DATE}|\d{{3,4}}\b)"
_BESIDE = rf"[\s,;|/*`()-]{{1,20}}({_DATE}|\d{{3,4}}\b(?![.,/-]\d))"
_SLASHED = r"(?<![\d/])([01]\d ?/ ?(?:20)?[2-4]\d)(?![\d/])"


def card_credentials(text: str, lowered: str) -> Iterator[Span]:
    if "cvv" in lowered or "cvc" in lowered:
        for code in compiled(r"(?i)\bcv[vc]2?(?: code| is)*[ \t:=*|`\"'-]{1,8}(\d{3,4})\b").finditer(text):
            yield CARD, *code.span(1)
    for number in compiled(_NUMBER, re.ASCII).finditer(text):
        start, end = max(0, number.start() - _REACH), number.end() + _REACH
        if compiled(_OTHER_THAN_A_CARD).search(text, start, number.start()):
            continue
        # A mistyped number is still most of a card.
        if _is_issued(re.sub(r"\D", "", number[0])) or compiled(_CODE_NAME).search(text, start, end):
            yield CARD, *number.span()
            position = number.end()
            while position < end and (beside := compiled(_BESIDE).match(text, position)):
                yield CARD, *beside.span(1)
                position = beside.end()
            for pattern in (_NAMED, _SLASHED):
                yield from ((CARD, *found.span(1)) for found in compiled(pattern).finditer(text, start, end))


def _is_issued(number: str) -> bool:
    """By its issuer's prefix and Luhn's checksum."""
    digits = list(map(int, number))
    doubled = [2 * digit - 9 * (digit > 4) for digit in digits[-2::-2]]
    return bool(re.match(_ISSUERS, number)) and (sum(digits[-1::-2]) + sum(doubled)) % 10 == 0

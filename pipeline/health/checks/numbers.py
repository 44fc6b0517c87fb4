"""Numbers that do not belong in a vault. Each needs a checksum or a label, since notes are full of other digits."""

import re
from collections.abc import Iterator

from pipeline.health.checks.labels import Line, kind_by_label
from pipeline.vault.masking import Credential

_MANY_DIGITS = re.compile(
    r"\d(?:\d[\d \xa0\u2009\u202f./–‑-]{3,4}\d"
    r"|[A-Z]{1,2}\d\d|(?<=[A-Z]{2}\d)\d{4}|(?<=[A-Z]{5}\d)\d\d)"  # Some documents' numbers are half letters.
)
_NO_SECRET = re.compile(r"://[^\s)\]>|]+|20(?<![\w-]20)\d\d-\d\d-\d\d(?:[ T]\d\d:[\d:]+)?(?![\d-])")
"""Addresses and dates, which account for most of the long numbers in notes."""
_SPACE, _DASH = re.compile("[\xa0\u2009\u202f]"), re.compile("[–‑]")
_STARTS, _ENDS = r"(?<![0-9A-Za-z/+-])(?<![0-9A-Za-z]_)(?<!\d\.)", r"(?![0-9A-Za-z]|[._-]\d)"

_CARD = re.compile(
    rf"{_STARTS}(?<!\b\d{{4}} )(?:\d{{4}}(?P<gap> {{1,2}}|[.-]| - )"
    r"(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{3,4}|\d{6}(?P=gap)\d{4,5})(?! \d{4} \d{4})"
    rf"|\d{{15,16}}){_ENDS}"
)
_ISSUERS = re.compile(r"(?=.{16}$)(?:4|5[0-8]|2[2-7]|6|35|9792)|(?=.{15}$)3[47]|(?=.{14}$)3[068]")
_OTHER_THAN_A_CARD = re.compile(r"(?i)(?:(?<![a-z])id|order|tracking|serial|imei|seed|ref\w*)\W{1,4}$|\d ?[=*+] ?$")
_IBAN = re.compile(rf"{_STARTS}[A-Z]{{2}}[0-9]{{2}}(?:[ -]?[A-Z0-9]{{4}}){{2,7}}(?:[ -]?[0-9][A-Z0-9]{{0,2}})?{_ENDS}")
_SOCIAL_SECURITY = re.compile(rf"{_STARTS}(?!000|666|9)\d{{3}}-(?!00)\d\d-(?!0000)\d{{4}}{_ENDS}")
_CHINESE_IDENTITY = re.compile(rf"{_STARTS}[1-8]\d{{5}}(?:19|20)\d\d[01]\d[0-3]\d{{4}}[\dXx]{_ENDS}")
_MACHINE_READABLE_PASSPORT = re.compile(r"[A-Z0-9<]{9}\d[A-Z<]{3}\d{7}[MFX<]\d{7}[A-Z0-9<]{14}[\d<]\d")
_DOCUMENT = re.compile(
    rf"{_STARTS}(?:[A-Z]{{1,2}}[ -])?(?:[A-Z]{{0,6}}|[a-z]{{1,2}})\d[A-Z0-9]{{0,20}}+"
    rf"(?:[ ./-]\d{{2,9}}+){{0,6}}(?![a-z]|[.,]\d)"
)
_DATE_OR_SUM = re.compile(
    r"(?:[A-Z]+ )?(?:\d{4}[-/.]\d\d[-/.]\d\d|\d\d?[-/.]\d\d[-/.]\d\d(?:\d\d)?|(?:\d\d[/.-]|\d{4}[/-])(?:19|20)\d\d"
    r"|(?:19|20)\d\d[/-]\d\d)(?: |$)|\d+\.\d\d$"
)


def personal_numbers(text: str, *, wary: bool) -> Iterator[Credential]:
    """When `wary`, a label as vague as "ID" or "Account" is enough."""
    position = 0
    while found := _MANY_DIGITS.search(text, position):
        line = Line.around(text, found.start())
        position = line.start + len(line.text)
        plain = _NO_SECRET.sub(lambda passed: "…" * len(passed[0]), line.text)  # The length stays, and so every offset.
        if _MANY_DIGITS.search(plain):
            line = line._replace(text=_SPACE.sub(" ", _DASH.sub("-", plain)))
            for kind, start, end in (*_by_checksum(line.text), *_by_label(line, wary)):
                yield Credential(kind, line.start + start, line.start + end)


def _by_checksum(line: str) -> Iterator[tuple[str, int, int]]:
    for found in _CARD.finditer(line):
        digits = [int(symbol) for symbol in found[0] if symbol.isdigit()]
        is_other = not found["gap"] and _OTHER_THAN_A_CARD.search(line[max(0, found.start() - 20) : found.start()])
        if _ISSUERS.match("".join(map(str, digits))) and _passes_luhn(digits) and not is_other:
            yield "card number", *found.span()
    for found in _IBAN.finditer(line):
        if _passes_mod_97(re.sub("[ -]", "", found[0])):
            yield "account number", *found.span()
    for found in _CHINESE_IDENTITY.finditer(line):
        if _passes_mod_11(found[0]):
            yield "identity number", *found.span()
    yield from (("identity number", *found.span()) for found in _SOCIAL_SECURITY.finditer(line))
    if "<" in line:
        yield from (("passport number", *found.span()) for found in _MACHINE_READABLE_PASSPORT.finditer(line))


def _by_label(line: Line, wary: bool) -> Iterator[tuple[str, int, int]]:
    for found in _DOCUMENT.finditer(line.text):
        digits = sum(map(str.isdigit, found[0]))
        long_enough = digits >= 6 or (digits >= 3 and len(found[0]) == 9 and found[0].isalnum())
        if long_enough and not _DATE_OR_SUM.match(found[0]):
            kind = kind_by_label(line, *found.span(), wary=wary)
            if kind and (kind != "card number" or 13 <= digits <= 19):
                yield kind, *found.span()


def _passes_luhn(digits: list[int]) -> bool:
    doubled = [2 * digit - 9 * (digit > 4) for digit in digits[-2::-2]]
    return (sum(digits[-1::-2]) + sum(doubled)) % 10 == 0


def _passes_mod_97(iban: str) -> bool:
    return len(iban) >= 15 and int("".join(str(int(symbol, 36)) for symbol in iban[4:] + iban[:4])) % 97 == 1


def _passes_mod_11(text: str) -> bool:
    values = [10 if symbol in "Xx" else int(symbol) for symbol in reversed(text)]
    return sum(value << place for place, value in enumerate(values)) % 11 == 1

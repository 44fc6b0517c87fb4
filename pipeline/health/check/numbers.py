"""Numbers that do not belong in a vault: those of documents and cards, and exact sums of a person's money.

Each needs a checksum or a label, since notes are full of other digits. A label is the words beside a number, the line
or heading above it, or its column in a table.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple, Self

from pipeline.text.secrets import Credential

_REACH, _REACH_OF_CAPTION, _REACH_IN_TABLE = 70, 200, 2000
_NUMBER = r"[ _-]?(?:number|num|no|nr|#)"
_LABELS = {
    "passport number": (
        r"pass?aport\w{0,3}|passe?ports?|reisepass\w{0,6}|passnummer|pass-?nr|paspoort\w{0,6}|paszport"
        r"|(?:загран)?паспорта?|护照|護照|パスポート|旅券|여권"
    ),
    "identity number": (
        r"(?:national|tax|taxpayer|citizen|personal|resident|government|state|my)[ _]id|id[ _]card"
        rf"|(?:id|identity|identification|tax|nhs|ni|t\.?c\.?|permit|medicare){_NUMBER}|identity[ _]card"
        r"|social[ _](?:security|insurance)|national[ _]insurance|driv(?:er['’]?s?|ing)[ _]licen[cs]e|residence permit"
        r"|ssn|nino|dni|cpf|bsn|pesel|aadhaa?r|tckn|kimlik|ehliyet|personnummer|(?:personal)?ausweis(?:nummer)?"
        r"|steuer-?(?:id|nummer)|codice fiscale|cart[ae] d['’]identit[àé]|sécurité sociale|снилс|инн"
        r"|(?-i:TC|NI|SIN|NIE|NIF|I?TIN|NRIC|CURP|HKID)(?=[\s:*|]{1,5}$)|身份证|身分證|マイナンバー|주민등록번호"
    ),
    "card number": rf"(?:card|cc){_NUMBER}|(?:credit|debit|bank)[ _]card|visa|mastercard|amex|card(?=\W+$)|卡号",
    "account number": (
        rf"(?:account|acct\.?|routing){_NUMBER}|(?:bank|checking|savings) account|a/c|iban|kontonummer|hesap no"
        r"|银行账号|口座番号"
    ),
}
# These also name things in software, so they count only at the start of a line, in files about the person.
_VAGUE_LABELS = {"identity number": "id|identity", "account number": r"account|acct\.?"}
_PATTERNS = {
    kind: re.compile(rf"(?i)(?<![a-z])(?:{label})(?:{_NUMBER})?(?![a-z/-]|\.[a-z]{{2}})")
    for kind, label in _LABELS.items()
}
_CHANGES_THE_SUBJECT = re.compile(
    r"(?i);|(?<!no)(?<!nr)[.!?] +[^\W\d]+ |[$€£+]|\b(?:call|tel|\w*phone|fax|hotline|office|fee|costs?|ref\w*|order"
    r"|application|appointment|booking|tracking|ticket|case|issue|commit|version|zip|post\w*code|flight)\b"
)

_MANY_DIGITS = re.compile(
    r"\d(?:\d[\d \xa0\u2009\u202f./–‑-]{3,4}\d"
    r"|[A-Z]{1,2}\d\d|(?<=[A-Z]{2}\d)\d{4}|(?<=[A-Z]{5}\d)\d\d)"  # Some documents' numbers are half letters.
)
_NO_SECRET = re.compile(r"://[^\s)\]>|]+|20(?<![\w-]20)\d\d-\d\d-\d\d(?:[ T]\d\d:[\d:]+)?(?![\d-])")
"""Addresses and dates, which account for most of the long numbers in notes."""
_SPACE, _DASH = re.compile("[\xa0\u2009\u202f]"), re.compile("[–‑]")
_STARTS, _ENDS = r"(?<![0-9A-Za-z/+-])(?<![0-9A-Za-z]_)(?<!\d\.)", r"(?![0-9A-Za-z]|[._-]\d)"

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


_CURRENCY = (
    r"[$€£¥₺₽₹₩元円]|(?<![a-z])(?:usd|eur|euros?|gbp|chf|cad|aud|tl|try|lira|rmb|cny|jpy|inr|sek|nok|dkk|kr|pln|zł"
    r"|btc|eth|dollars|pounds|руб)(?![a-z])"
)
_AMOUNT = r"(?<![\d.,])(?:(?:\d{1,3}(?:[,.' \xa0]\d{2,3}){0,3}[,.' \xa0]\d{3}|\d{3,12})(?:[.,]\d\d)?|\d\d?[.,]\d{2,8})"
_EXACT = r"(?![.,]?\d| ?(?:[km%]|bn|million)(?![a-z]))"
_MONEY = re.compile(rf"(?i)(?:{_CURRENCY}) ?-?{_AMOUNT}{_EXACT}|{_AMOUNT} ?(?:{_CURRENCY})")
_NAMED_SUM = re.compile(
    r"(?i)(?:\b(?:balance|savings|salary|net worth|kontostand|gehalt|saldo|solde|bakiye\w*|maaş\w*)|余额|存款|残高)"
    rf"(?: is| was| of| now)*[\s:：=*|]{{0,6}}-?(?!(?:19|20)\d\d\b){_AMOUNT}{_EXACT}"
)
_THOUSANDS = re.compile(r"\d[,.' ]?\d{3}")
_THOUSANDS_TO_THE_CENT = re.compile(rf"{_THOUSANDS.pattern}[.,]\d\d(?!\d)")
_ACCOUNT_WORD = re.compile(
    r"(?i)\b(?:balances?|accounts?|savings?|saved|checking|brokerage|portfolio|invest\w+|funds?|cash|wallet|net worth"
    r"|salary|income|earns?|debts?|mortgage|loans?|overdraft|credit card|pension|retirement|401\(?k|ira|roth|isa|hsa"
    r"|bank|owe[sd]?|financ\w+|\w*konto\w*|gehalt|saldo|solde|compte|conto|cuenta|stipendio|bakiye\w*|hesa[pb]\w*"
    r"|maaş\w*|borc\w*)\b|余额|存款|工资|账户|残高|баланс|зарплат|сч[её]т"
)
_PRICE_WORD = re.compile(r"(?i)\b(?:costs?|priced?s?|fees?|invoice|quoted?|budget|plan|subscription)\b")
_HEDGE = re.compile(r"(?i)(?:[~≈<>约]|\b(?:about|around|roughly|approx\w*\.?|circa|ca\.|over|under|than|up to)) ?$")


class Surroundings(NamedTuple):
    text: str
    start: int
    source: str
    """The whole text that it is a line of."""

    @classmethod
    def around(cls, source: str, position: int) -> Self:
        start, end = source.rfind("\n", 0, position) + 1, source.find("\n", position)
        return cls(source[start : end if end >= 0 else None], start, source)

    def column_heading(self, position: int) -> str:
        """Empty outside a table."""
        if position > _REACH_IN_TABLE or not _is_row(self.text):
            return ""
        rows = list(takewhile(_is_row, self._above(_REACH_IN_TABLE)))
        cells, column = rows[-1].split("|") if rows else [], self.text.count("|", 0, position)
        return cells[column] if column < len(cells) else ""

    def caption(self) -> str:
        """The heading, or the line that ends with a colon, under which this line stands."""
        captions = (line for line in self._above(_REACH_OF_CAPTION) if line[:1] == "#" or line.endswith((":", ":**")))
        return next(captions, "")[-_REACH:]

    def _above(self, reach: int) -> list[str]:
        return self.source[max(0, self.start - reach) : self.start].splitlines()[::-1]


def _is_row(line: str) -> bool:
    return "|" in line[:4]


def kind_by_label(line: Surroundings, start: int, end: int, *, wary: bool) -> str | None:
    """The kind of personal number that `line.text[start:end]` is said to be, if any."""
    before, after = line.text[max(0, start - _REACH) : start], line.text[end : end + _REACH]
    leads = [before, line.column_heading(start)]
    if re.fullmatch(rf"(?i)\W*(?:{_NUMBER}\W*)?", before):
        leads.append(line.caption())
    if follows := re.match(r" (?:is (?:my|his|her|the) |\()([^.,;)]{1,30})", after):
        leads.append(follows[1])
    for lead in filter(None, leads):
        for kind, pattern in _PATTERNS.items():
            if any(not _CHANGES_THE_SUBJECT.search(lead, label.end()) for label in pattern.finditer(lead)):
                return kind
    vague = (kind for kind, label in _VAGUE_LABELS.items() if re.fullmatch(rf"(?i)[-*\s]*(?:{label})\W+", before))
    return next(vague, None) if wary else None


def personal_numbers(text: str, *, wary: bool) -> Iterator[Credential]:
    """When `wary`, a label as vague as "ID" or "Account" is enough."""
    position = 0
    while found := _MANY_DIGITS.search(text, position):
        line = Surroundings.around(text, found.start())
        position = line.start + len(line.text)
        plain = _NO_SECRET.sub(lambda passed: "…" * len(passed[0]), line.text)  # The length stays, and so every offset.
        if _MANY_DIGITS.search(plain):
            line = line._replace(text=_SPACE.sub(" ", _DASH.sub("-", plain)))
            for kind, start, end in (*_by_checksum(line.text), *_by_label(line, wary)):
                yield Credential(kind, line.start + start, line.start + end)


def _by_checksum(line: str) -> Iterator[tuple[str, int, int]]:
    for found in _IBAN.finditer(line):
        if _passes_mod_97(re.sub("[ -]", "", found[0])):
            yield "account number", *found.span()
    for found in _CHINESE_IDENTITY.finditer(line):
        if _passes_mod_11(found[0]):
            yield "identity number", *found.span()
    yield from (("identity number", *found.span()) for found in _SOCIAL_SECURITY.finditer(line))
    if "<" in line:
        yield from (("passport number", *found.span()) for found in _MACHINE_READABLE_PASSPORT.finditer(line))


def _by_label(line: Surroundings, wary: bool) -> Iterator[tuple[str, int, int]]:
    for found in _DOCUMENT.finditer(line.text):
        digits = sum(map(str.isdigit, found[0]))
        long_enough = digits >= 6 or (digits >= 3 and len(found[0]) == 9 and found[0].isalnum())
        if long_enough and not _DATE_OR_SUM.match(found[0]):
            kind = kind_by_label(line, *found.span(), wary=wary)
            if kind and (kind != "card number" or 13 <= digits <= 19):
                yield kind, *found.span()


def _passes_mod_97(iban: str) -> bool:
    return len(iban) >= 15 and int("".join(str(int(symbol, 36)) for symbol in iban[4:] + iban[:4])) % 97 == 1


def _passes_mod_11(text: str) -> bool:
    values = [10 if symbol in "Xx" else int(symbol) for symbol in reversed(text)]
    return sum(value << place for place, value in enumerate(values)) % 11 == 1


def has_account_figure(line: Surroundings) -> bool:
    clauses = re.finditer(r"(?:(?!; |[.!?] [A-Z]).)++", line.text)
    return bool(_NAMED_SUM.search(line.text)) or any(_tells_a_sum(line, *clause.span()) for clause in clauses)


def _tells_a_sum(line: Surroundings, start: int, end: int) -> bool:
    named, is_price = (words.search(line.text, start, end) for words in (_ACCOUNT_WORD, _PRICE_WORD))
    for money in _MONEY.finditer(line.text, start, end):
        if _HEDGE.search(line.text[max(0, money.start() - 20) : money.start()]):
            continue
        # "The account costs $9.99" is a price, but "fees took the balance to $4,213" is not.
        if named and (not is_price or _THOUSANDS.search(money[0])):
            return True
        above = f"{line.column_heading(money.start())} {line.caption()}"
        if not is_price and (_THOUSANDS_TO_THE_CENT.search(money[0]) or _ACCOUNT_WORD.search(above)):
            return True
    return False

"""Numbers that do not belong in a vault. Each needs a checksum or a label, since notes are full of other digits."""

import re
from collections.abc import Iterator

from pipeline.vault.masking import Credential

_MANY_DIGITS = re.compile(r"\d\d[\d \xa0.-]{3}\d|\d\d[A-Z]\d\d[A-Z]\d{3}|[A-Z]\d\d[A-Z]\d\d")
_ALONE_BEFORE, _ALONE_AFTER = r"(?<![0-9A-Za-z_/=#+-])(?<!\d[.,])", r"(?![0-9A-Za-z_/]|[.,-]\d)"
_CARD = re.compile(
    rf"{_ALONE_BEFORE}(?<!\b\d{{4}} )(?:\d{{4}}([ \xa0-])(?:\d{{4}}\1\d{{4}}\1\d{{4}}|\d{{6}}\1\d{{4,5}})(?! \d{{4}} )"
    rf"|\d{{15,16}}){_ALONE_AFTER}"
)
_ISSUERS = re.compile(r"(?=.{16}$)(?:4|5[1-5]|2[2-7]|6[0245]|35|9792)|(?=.{15}$)3[47]|(?=.{14}$)3[068]")
_CARD_WORD = re.compile(r"(?i)card|visa|amex|credit|debit|\b(?:cc|pa(?:y|id)|[ck]art[aei]?|tarjeta)\b|卡|カード|карт")
_IBAN = re.compile(rf"{_ALONE_BEFORE}[A-Z]{{2}}\d\d(?: ?[A-Z0-9]{{4}}){{2,7}}(?: ?\d{{1,3}})?{_ALONE_AFTER}")
_SOCIAL_SECURITY = re.compile(rf"{_ALONE_BEFORE}(?!000|666|9)\d{{3}}-(?!00)\d\d-(?!0000)\d{{4}}{_ALONE_AFTER}")
_CHINESE_IDENTITY = re.compile(rf"{_ALONE_BEFORE}[1-8]\d{{5}}(?:19|20)\d\d[01]\d[0-3]\d{{4}}[\dXx]{_ALONE_AFTER}")
_LABELS = {
    "passport number": (
        r"pass?aport[eou]?|passe?port|reisepass|passnummer|paspoort|паспорта?|护照|護照|パスポート|여권"
    ),
    "identity number": (
        r"(?:national|tax|citizen|personal|resident|government)[ _]id|id[ _]card|identity[ _](?:card|number|no)"
        r"|social[ _](?:security|insurance)|national[ _]insurance|driv(?:er['’]?s?|ing)[ _]licen[cs]e|ssn|nino|dni|cpf"
        r"|bsn|pesel|aadhaa?r|tckn|kimlik|personalausweis|steuer-?id|codice fiscale|身份证|身分證|マイナンバー"
    ),
    "account number": (
        r"(?:account|acct\.?|routing)[ _](?:number|no)|bank account|kontonummer|hesap no|银行账号|口座番号"
    ),
}
_LABELLED = {
    kind: re.compile(
        rf"(?i:(?<![a-z])(?:{label})(?![a-z/-]|\.[a-z]))[^\d\n.;,]{{0,25}}?(?:\.[ :]{{0,3}})?{_ALONE_BEFORE}"
        r"(?!\d{4}[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/.]\d\d?[-/.]\d{4}\b|(?:19|20)\d\d-(?:19|20)\d\d\b)"
        r"((?:[A-Z]{1,2} )?[A-Z]{0,6}\d[A-Z0-9]{0,20}(?:[ .-]\d{2,9}){0,5})(?![a-z])"
    )
    for kind, label in _LABELS.items()
}

_CURRENCY = r"[$€£¥₺₽₹]|(?<![a-z])(?:usd|eur|euros?|gbp|chf|cad|aud|tl|rmb|cny|jpy|dollars|pounds)(?![a-z])|[元円]"
_AMOUNT = r"(?<![\d.,])(?:\d{1,3}(?:[,.' \xa0]\d{3}){1,4}|\d{3,12})(?:[.,]\d\d)?(?![.,]?\d| ?[km]\b)"
_MONEY = re.compile(rf"(?i)(?:{_CURRENCY}) ?{_AMOUNT}|{_AMOUNT} ?(?:{_CURRENCY})|(?<![\d.,])\d{{1,3}},\d{{3}}\.\d\d\b")
_ACCOUNT_WORD = re.compile(
    r"(?i)\b(?:balance|account|savings?|checking|brokerage|portfolio|net worth|salary|income|debt|mortgage|loan|pension"
    r"|401\(?k|ira|bank|owes?|konto\w*|gehalt|saldo|solde|conto|cuenta|stipendio|bakiye\w*|hesa[pb]\w*|maaş\w*)\b"
    r"|余额|存款|工资|账户|残高|баланс|зарплат"
)
_HEDGE = re.compile(r"(?i)(?:[~≈<>约]|\b(?:about|around|roughly|approx\w*\.?|circa|ca\.|over|under|than|up to)) ?$")


def personal_numbers(text: str, *, wary: bool) -> Iterator[Credential]:
    """When `wary`, an unbroken run of digits that could be a card number needs no word such as "card" beside it."""
    position = 0
    while found := _MANY_DIGITS.search(text, position):
        start = text.rfind("\n", 0, found.start()) + 1
        position = text.find("\n", found.end()) % (len(text) + 1)
        for kind, begin, end in _numbers_in(text[start:position], wary):
            yield Credential(kind, start + begin, start + end)


def _numbers_in(line: str, wary: bool) -> Iterator[tuple[str, int, int]]:
    for found in _CARD.finditer(line):
        digits = re.sub(r"\D", "", found[0])
        nearby = line[max(0, found.start() - 60) : found.end() + 30]
        if _ISSUERS.match(digits) and _passes_luhn(digits) and (wary or found[1] or _CARD_WORD.search(nearby)):
            yield "card number", *found.span()
    for found in _IBAN.finditer(line):
        if _is_iban(found[0].replace(" ", "")):
            yield "account number", *found.span()
    for found in _SOCIAL_SECURITY.finditer(line):
        yield "identity number", *found.span()
    for found in _CHINESE_IDENTITY.finditer(line):
        if _passes_mod_11(found[0]):
            yield "identity number", *found.span()
    for kind, pattern in _LABELLED.items():
        yield from ((kind, *found.span(1)) for found in pattern.finditer(line) if _is_document_number(found[1]))


def _is_document_number(value: str) -> bool:
    digits = sum(map(str.isdigit, value))
    return digits >= 6 or (digits >= 4 and len(value) >= 9)


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1])) % 10 == 0


def _is_iban(text: str) -> bool:
    return len(text) >= 15 and int("".join(str(int(symbol, 36)) for symbol in text[4:] + text[:4])) % 97 == 1


def _passes_mod_11(text: str) -> bool:
    values = [10 if symbol in "Xx" else int(symbol) for symbol in reversed(text)]
    return sum(value << place for place, value in enumerate(values)) % 11 == 1


def has_account_figure(line: str) -> bool:
    """An exact sum in a clause about an account. A price or a rough size is none."""
    return any(
        not _HEDGE.search(clause[max(0, money.start() - 20) : money.start()])
        for clause in re.split(r"; |[.!?] (?=[A-Z])", line)
        if _ACCOUNT_WORD.search(clause)
        for money in _MONEY.finditer(clause)
    )

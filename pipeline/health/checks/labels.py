"""What a number is called: by the words beside it, the line or heading above it, or its column in a table."""

import re
from itertools import takewhile
from typing import NamedTuple, Self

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


class Line(NamedTuple):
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


def kind_by_label(line: Line, start: int, end: int, *, wary: bool) -> str | None:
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

"""The rules of `check`, and those among them that can be judged from one file alone."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pipeline.health.check.numbers import Surroundings, has_account_figure, personal_numbers
from pipeline.text.dates import WEEKDAYS, parse_date
from pipeline.text.frontmatter import Note
from pipeline.text.markdown import lines_of, prose
from pipeline.text.secrets import Credential, find_credentials
from pipeline.text.secrets.cards import CARD
from pipeline.vault import layout
from pipeline.vault.blocks import find_block
from pipeline.vault.layout import Folders

ALLOW = "vaultpipe:allow"
"""Anywhere on a line, says that the person has looked at it and means it."""

_STANDING = ("state", "context", "memory")
"""Files that agents take as true today, however long ago they were written."""
_STRUCTURED = (*_STANDING, "roadmap", "draft")
_WRITTEN_BY_AGENTS = ("handoff", "unreviewed", "card")
_STOCK_PASSWORDS = ("postgres", "mysql", "redis", "root", "admin", "guest", "test", "changeme")
_HUB_LINES, _STATE_LINES, _STATE_CHARACTERS = 40, 80, 8000

_WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
_SHORT_WEEKDAY = "(?-i:Mon|Tues?|Wed|Thu(?:rs?)?|Fri|Sat|Sun)"
_MONTH = "(?:january|february|(?-i:March|May)|april|june|july|august|september|october|november|december)"
_COUNT = r"(?:\d{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten|twelve|a few|a couple(?: of)?|several)"
_SPAN = "(?:day|week|wk|fortnight|month|year|yr)s?"
_PERIOD = "(?:week(?:end)?|wk|month|quarter|year|sprint|night|morning|afternoon|evening|spring|summer|autumn|winter)"
_RELATIVE_ENGLISH = (
    r"yesterday|to-?morrow|tmrw?|today|tonight|the other day|over the weekend"
    rf"|(?:\w+ (?:{_SPAN}|hours?|minutes?|while)|\d+[hdw]) (?:ago|from now)"
    rf"|(?<!the )(?:last|next|this)(?: coming| past)? (?:{_PERIOD}|{_WEEKDAY}|{_SHORT_WEEKDAY}|{_MONTH})"
    rf"|(?<!once )(?<!twice )in {_COUNT} {_SPAN}|(?:by|due|until|before) (?:(?:the )?end of (?:the )?{_SPAN}|eo[dwmqy])"
    rf"|end of the (?:week|month|quarter|year)|{_WEEKDAY}"
)
_OTHER_LANGUAGES = (
    r"(?:vor)?gestern|heute|übermorgen|(?<!guten )(?<!am )(?<!jeden )morgen|vor \w+ (?:tagen|wochen|monaten)"
    r"|(?:nächste|letzte|diese)[nsm]? (?:woche|monat|jahr|montag|dienstag|mittwoch|donnerstag|freitag)"
    r"|aujourd['’]hui|demain|avant-hier|hier (?:soir|matin)|il y a \w+ (?:jours|semaines|mois)"
    r"|(?:semaine|mois|année) (?:prochaine?|derni[eè]re?)"
    r"|ayer|hoy|(?<!la )mañana|hace \w+ (?:días|semanas|meses)|(?:semana|mes|año) (?:pass?ad[ao]|que viene)"
    r"|próxim[ao] (?:semana|mes)|ontem|hoje|amanhã|gisteren|vandaag|(?:volgende|vorige) (?:week|maand)"
    r"|ieri|oggi|domani|(?:settimana|mese) (?:scors|prossim)[ao]|(?:scors|prossim)[ao] (?:settimana|mese)"
    r"|dün(?:kü)?|bugün|yar[ıi]n(?:ki)?|(?:geçen|gelecek|önümüzdeki|bu) (?:hafta|ay|yıl)|haftaya"
    r"|\w+ (?:gün|hafta|ay) (?:önce|sonra)"
    r"|(?:поза)?вчера|сегодня|(?:после)?завтра|(?:следующ|прошл|эт)\w\w (?:неделе|месяце|году)"
)
_WITHOUT_SPACES = r"[昨今明前后]天|[昨今明]日|[上下本]周|[来先今]週|[上下]个月|[去今明来]年|[天周日]前|어제|오늘|내일"
_RELATIVE = re.compile(
    rf"(?i)(?<![\w#-])(?<!\[\[)(?:{_RELATIVE_ENGLISH}|{_OTHER_LANGUAGES})(?![\w\"”-]|\.md|\]\]|\|)|{_WITHOUT_SPACES}"
)
_RECURRING = re.compile(r"(?i)\b(?:every|each|weekly|usually|always|never|hours)\b|day ?(?:to|through|[-–]) ?\w+day")
_LONGEST_DATE = 24

# What headings are made of in other languages written in Latin letters, where no accent gives them away.
_FOREIGN_WORDS = """
und der das mit nicht fokus schwerpunkt arbeit bearbeitung blockiert entscheidungen schritte aufgaben ziele notizen
offene fragen aktuell aktuelles erledigt les des pour avec cours objectifs objectif prochaines suivantes blocages
los las del para enfoque curso progreso bloqueado bloqueos decisiones pasos siguiente siguientes objetivo objetivos
tareas pendientes notas foco andamento passos di della delle corso bloccato decisioni prossimi passi obiettivo
obiettivi appunti degli het een bezig beslissingen volgende stappen odak devam edenler kararlar notlar hedef hedefler
siradaki ideen zuletzt entschieden probleme projekte bloqué bloqués décisions récentes étapes priorités idées
problemi problemas prioridades proyectos projetos progetti
"""
_FOREIGN = frozenset(_FOREIGN_WORDS.split())
_FOREIGN_ENDINGS = ("zione", "zioni", "amento", "imento", "ciones", "miento", "ungen", "keit", "heit", "leri")
_ENGLISH = re.compile(
    r"(?i)\b(?:the|and|with|for|of|to|from|at|on|about|my|notes?|focus|progress|stuck|decisions|next)\b"
)


class Standard(NamedTuple):
    severity: Literal["error", "warning"]
    title: str
    advice: str


RULES = {
    "credential": Standard("error", "Credentials", "Revoke it, and note only where the new one is kept."),
    "personal-number": Standard(
        "error", "Passport, identity, card and account numbers", "Keep it in a password manager."
    ),
    "set-aside": Standard(
        "warning",
        "Drops that version 0.1.0 took for duplicates",
        "Run its command to bring each back.",
    ),
    "garbled": Standard(
        "warning",
        "Notes that version 0.1.0 may have garbled",
        "Read it first, and if it reads well, put `vaultpipe:allow` in it. Otherwise run its command, then "
        "`vaultpipe review`. The note is mended in place; if you get a new copy, delete the old.",
    ),
    "possible-credential": Standard(
        "warning", "Stock passwords and numbers in links", "Harmless, unless one is in use."
    ),
    "account-figure": Standard("warning", "Exact account figures", "Agents read these files; give a rough size."),
    "relative-date": Standard("warning", "Relative dates", "They go stale; write YYYY-MM-DD."),
    "name-collision": Standard("warning", "Names that collide on a Mac or Windows", "Rename one, or they cannot sync."),
    "unreadable": Standard("warning", "Files that could not be checked", "Make them readable, or move them out."),
    "overgrown": Standard("warning", "Overgrown files", "Agents read these first; move the detail into notes."),
    "heading-language": Standard(
        "warning", "Headings that are not English", "The text under them can be in any language."
    ),
    "broken-link": Standard("warning", "Files with broken links", "Some may be notes that you have yet to write."),
    "misled-link": Standard("warning", "Links that lost their file to a move", "vaultpipe cannot edit these files."),
    "unreached": Standard(
        "warning", "Notes that no index reaches", "Link each, or move it into a project and run a tick."
    ),
}
CLUTTER = ("possible-credential", "relative-date", "overgrown", "heading-language", "broken-link", "unreached")
"""Nothing is exposed or lost by these, and a vault that has been lived in has hundreds."""


class Finding(NamedTuple):
    rule: str
    path: str
    line: int | None
    message: str
    """Never holds the credential, number or figure that was found."""


def find_secrets(folders: Folders, path: str, text: str) -> tuple[list[Finding], str]:
    """Also the text with them blotted out, which is all that other rules get to quote from."""
    wary = folders.kind_of(path) in _STANDING
    spans = [(_credential_rule(text, span), span) for span in find_credentials(text, path)]
    spans += [("personal-number", span) for span in personal_numbers(text, wary=wary)]
    if not spans:
        return [], text
    allowed = {number for number, line in enumerate(text.split("\n"), 1) if ALLOW in line}
    findings, pieces, position, line = [], [], 0, 1
    for rule, (kind, start, end) in sorted(spans, key=lambda span: span[1].start):
        if start >= position:
            line += text.count("\n", position, start)
            if line not in allowed:
                findings.append(Finding(rule, path, line, kind))
            breaks = text.count("\n", start, end)
            pieces += [text[position:start], "…" + "\n" * breaks]
            line += breaks
        position = max(position, end)
    return list(dict.fromkeys(findings)), "".join(pieces) + text[position:]


def _credential_rule(text: str, span: Credential) -> str:
    """Tutorials and shared links are full of these. They are masked like any other, but fail no check."""
    if span.kind == CARD:
        return "personal-number"
    value, lead = text[span.start : span.end], text[max(0, span.start - 30) : span.start]
    is_link_number = re.fullmatch(r"\d{1,12}", value) and re.search(r"[?&]token=$", lead)
    return "possible-credential" if value in _STOCK_PASSWORDS or is_link_number else "credential"


def find_style(folders: Folders, path: str, note: Note) -> Iterator[Finding]:
    kind = folders.kind_of(path)
    if kind == "state" or path == layout.INDEX:
        yield from _overgrown(path, note.body)
    if kind not in (*_STRUCTURED, *_WRITTEN_BY_AGENTS) or note.get("status").lower() in ("retired", "superseded"):
        return
    visible, position = prose(note.text), 0
    headings = {line.number: line.text for line in lines_of(note.body, note.body_line) if line.level > 1}
    for number, (line, written) in enumerate(zip(visible.split("\n"), note.text.split("\n"), strict=True), 1):
        start, position = position, position + len(line) + 1
        if number < note.body_line or ALLOW in written:
            continue
        if kind in _STRUCTURED and (heading := foreign_heading(headings.get(number, ""))):
            yield Finding("heading-language", path, number, heading)
        if kind in _STANDING and (words := relative_date(line)):
            yield Finding("relative-date", path, number, f'"{words}"')
        has_sum = kind in (*_STANDING, *_WRITTEN_BY_AGENTS) and re.search(r"\d\d", line)
        if has_sum and has_account_figure(Surroundings.around(visible, start)):
            yield Finding("account-figure", path, number, "an exact sum")


def _overgrown(path: str, text: str) -> Iterator[Finding]:
    if path == layout.INDEX:
        generated = find_block(text, "index")
        lines = _count_lines(text) - (_count_lines(generated[0]) if generated else 0)
        if lines > _HUB_LINES:
            yield Finding("overgrown", path, None, f"{lines} lines of your own; the limit is {_HUB_LINES}")
    elif (lines := _count_lines(text)) > _STATE_LINES or len(text) > _STATE_CHARACTERS:
        size = f"{lines} lines, {len(text):,} characters"
        yield Finding("overgrown", path, None, f"{size}; the limits are {_STATE_LINES} and {_STATE_CHARACTERS:,}")


def _count_lines(text: str) -> int:
    return sum(1 for line in text.split("\n") if line.strip())


def relative_date(line: str) -> str | None:
    """A whole date anchors the words just before it or, at the start of a line, all of them.

    A heading such as "This week" names no day, and neither does "every Friday".
    """
    opening = line.lstrip("-*+>[x] \t")[:_LONGEST_DATE]
    if re.match(r"#+ ", line) or (re.match(r"\d|\w+ \d\d?,", opening) and parse_date(opening)):
        return None
    recurring = _RECURRING.search(line)
    for found in _RELATIVE.finditer(line):
        beside = line[found.start() : found.end() + _LONGEST_DATE]
        if not parse_date(beside) and not (recurring and re.fullmatch(f"(?i){_WEEKDAY}", found[0])):
            return found[0]
    return None


def foreign_heading(text: str) -> str | None:
    """The text of a section heading that is plainly not English. A title may be a name, so it is not judged."""
    if not text or _ENGLISH.search(text):
        return None
    heading = unicodedata.normalize("NFC", text[:200])
    words = re.findall(r"[^\W\d_]+", heading)
    # English borrows words with é, and a capitalised word after the first is likely a name.
    accented = [word for word in words if not word.lower().replace("é", "e").isascii() and len(word.encode()) > 2]
    telling = any(word == words[0] or not word[0].isupper() for word in accented)
    known = any(word in _FOREIGN or word.endswith(_FOREIGN_ENDINGS) for word in map(str.lower, words))
    return heading if telling or known else None

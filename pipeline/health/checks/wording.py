"""The house style of the files that agents read first: absolute dates and English headings."""

import re
import unicodedata

from pipeline.vault.extract import parse_date

_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_COUNT = r"(?:\d{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten|a few|a couple of|several)"
_SPAN = "(?:day|week|month|year)s?"
_RELATIVE_WORDS = (
    rf"yesterday|tomorrow|today|tonight|the other day|{_COUNT} {_SPAN} (?:ago|from now)"
    rf"|(?<!the )(?:last|next|this) (?:week(?:end)?|month|quarter|year|night|morning|afternoon|evening|{_WEEKDAY})"
    rf"|(?:due|by|until|since) {_WEEKDAY}|(?:due|starts|ends|expires) in {_COUNT} {_SPAN}"
    r"|(?:vor)?gestern|heute|übermorgen|(?:nächste|letzte|diese) woche"
    r"|aujourd['’]hui|demain|avant-hier|semaine (?:prochaine|dernière)"
    r"|ayer|hoy|(?<!la )mañana|semana (?:pasada|passada|que viene)|próxima semana|ontem|hoje|amanhã"
    r"|ieri|oggi|domani|settimana (?:scorsa|prossima)|(?:scorsa|prossima) settimana|gisteren|vandaag"
    r"|dün|bugün|yarın|(?:geçen|gelecek|bu) hafta|haftaya|вчера|сегодня|завтра"
)
_RELATIVE_DATE = re.compile(
    rf"(?i)(?<![\w\"“/#-])(?:{_RELATIVE_WORDS})(?![\w/-]|\.md)|[昨今明前后]天|[昨今明]日|[上下本]周|[来先今]週|[上下]个月|어제|오늘|내일"
)
# What headings are made of in other languages written in Latin letters, where no accent gives them away.
_FOREIGN_WORDS = """
und der das mit nicht fokus schwerpunkt arbeit bearbeitung blockiert entscheidungen schritte aufgaben ziele notizen
offene fragen aktuell aktuelles erledigt les des pour avec cours objectifs objectif prochaines suivantes blocages
los las del para enfoque curso progreso bloqueado bloqueos decisiones pasos siguiente siguientes objetivo objetivos
tareas pendientes notas foco andamento passos di della delle corso bloccato decisioni prossimi passi obiettivo
obiettivi appunti degli het een bezig beslissingen volgende stappen odak devam edenler kararlar notlar hedef hedefler
"""
_FOREIGN = frozenset(_FOREIGN_WORDS.split())
_FOREIGN_ENDINGS = ("zione", "zioni", "amento", "imento", "ciones", "miento", "ungen", "keit", "heit", "leri")
_ENGLISH = re.compile(
    r"(?i)\b(?:the|and|with|for|of|to|from|at|on|about|my|notes?|focus|progress|stuck|decisions|next)\b"
)


def relative_date(line: str) -> str | None:
    """A line that also gives a whole date is anchored by it, and a heading such as "This week" names no day."""
    found = _RELATIVE_DATE.search(line)
    return found[0] if found and not re.match(r"#+ ", line) and not parse_date(line) else None


def foreign_heading(line: str) -> str | None:
    """The text of a section heading that is plainly not English. A title may be a name, so it is not judged."""
    found = re.match(r" {0,3}#{2,6}[ \t]+(.{1,200})", line)
    if not found or _ENGLISH.search(found[1]):
        return None
    heading = unicodedata.normalize("NFC", found[1]).strip(" #")
    words = re.findall(r"[^\W\d_]+", heading)
    # English borrows words with é, and a capitalised word after the first is likely a name.
    accented = [word for word in words if not word.lower().replace("é", "e").isascii() and len(word.encode()) > 2]
    telling = any(word == words[0] or not word[0].isupper() for word in accented)
    known = any(word in _FOREIGN or word.endswith(_FOREIGN_ENDINGS) for word in map(str.lower, words))
    return heading if telling or known else None

"""Dates that mean another day each time they are read."""

import re

from pipeline.vault.extract import parse_date

_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_SHORT_WEEKDAY = "(?-i:Mon|Tues?|Wed|Thu(?:rs?)?|Fri|Sat|Sun)"
_MONTH = "(?:january|february|(?-i:March|May)|april|june|july|august|september|october|november|december)"
_COUNT = r"(?:\d{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten|twelve|a few|a couple(?: of)?|several)"
_SPAN = "(?:day|week|wk|fortnight|month|year|yr)s?"
_PERIOD = "(?:week(?:end)?|wk|month|quarter|year|sprint|night|morning|afternoon|evening|spring|summer|autumn|winter)"
_ENGLISH = (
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
    rf"(?i)(?<![\w#-])(?<!\[\[)(?:{_ENGLISH}|{_OTHER_LANGUAGES})(?![\w\"”-]|\.md|\]\]|\|)|{_WITHOUT_SPACES}"
)
_RECURRING = re.compile(r"(?i)\b(?:every|each|weekly|usually|always|never|hours)\b|day ?(?:to|through|[-–]) ?\w+day")
_LONGEST_DATE = 24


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

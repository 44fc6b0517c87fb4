"""Recognising what a site shows in place of the page that was asked for."""

import re
from collections.abc import Sequence

from turbohtml import Element

_SHORT = 500
_LONGEST = 1500
_LONGEST_CONSENT = 6000

_SCRIPT = re.compile(
    r"(?i)(?:enable|requires?|turn on) javascript|javascript is (?:required|disabled)|checking your browser"
    r"|(?:are|are not|you're not) (?:a )?(?:human|robot)|unusual traffic|^loading\W*$"
)
_CHECK_TITLE = re.compile(
    r"just a moment|attention required|access denied|security check|are you a (?:robot|human)|(?:re)?captcha"
    r"|(?:403 )?forbidden|redirecting|too many requests"
)
_LOGIN_TITLE = re.compile(
    r"(?:please )?(?:sign|log)[ -]?(?:in|on)(?: (?:to|or) .*| required)?|subscribe to (?:continue|read).*"
    r"|anmeld(?:en|ung)|einloggen|connexion|se connecter|iniciar sesi[oó]n|accedi|inloggen|вход|войти|登录|ログイン"
)
_CONSENT_TITLE = re.compile(
    r"before you continue.*|we (?:value|care about|respect) your privacy|your privacy(?: choices)?"
    r"|(?:cookie|privacy) (?:consent|settings|preferences)|bevor (?:sie|du) .*(?:fortf|weiterg).*|avant de continuer.*"
)
_MISSING_TITLE = re.compile(
    r"(?:oops\W+|sorry\W+)?(?:error\W*)?(?:404(?: error)?|(?:404\W+)?(?:(?:page|file|article) )?not found(?:\W+404)?"
    r"|(?:this|that|the) page (?:does ?n.t exist|(?:could not|can.?n?o?t) be found|is ?n.t available))"
    r"|seite nicht gefunden|page (?:introuvable|non trouvée)|p[aá]gina (?:no|não) encontrada|страница не найдена"
)
_ASKS_CONSENT = re.compile(
    r"(?i)\b(?:we|this (?:web)?site|wir|nous|nosotros)\b[^.]{0,60}?\b(?:uses?|verwenden|nutzen|setzen|utili\w+)\b"
    r"[^.]{0,30}?\bcookies|(?:utilizamos|usamos|utilizziamo) (?:i )?cookie"
)
_ABOUT_COOKIES = re.compile(r"(?i)cookie|consent|tracking")


def needs_scripts(text: str) -> bool:
    return len(text) < _SHORT and bool(_SCRIPT.search(text))


def wall_in(titles: Sequence[str], text: str, article: Element) -> str:
    """What stands in the way, or empty. An article about one of these is longer, or is called something more."""
    names = [title.casefold().strip(" .…!?") for title in titles]

    def is_called(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, names))

    if len(text) < _LONGEST_CONSENT and is_called(_CONSENT_TITLE) and _ABOUT_COOKIES.search(text):
        return "a page that asks for consent"
    if len(text) >= _LONGEST:
        return ""
    if _ASKS_CONSENT.search(text[:_SHORT]):
        return "a page that asks for consent"
    if is_called(_LOGIN_TITLE) or (len(text) < _SHORT and article.select_one("input[type=password i]")):
        return "a page that asks for a login"
    if is_called(_MISSING_TITLE):
        return "a notice that the page does not exist"
    return "a check that only a browser can pass" if is_called(_CHECK_TITLE) else ""

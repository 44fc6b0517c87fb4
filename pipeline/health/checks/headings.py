"""The language rule: headings are English, whatever the text under them."""

import re
import unicodedata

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

"""What people call a list of things to do, of obstacles or of decisions: in a STATE.md, in minutes, before a colon."""

import re

ACTIONS = (
    r"to[ -]?dos?(?: list)?|actions?(?: items?| points?)|actions|next (?:steps?|actions?|up)|up next|follow[ -]?ups?"
    r"|待办(?:事项)?|行动项|下一步|やること|宿題|aufgaben|zu erledigen|n[aä]chste schritte"
    r"|als nächstes|tareas|pendientes"
    r"|tarefas|pr[oó]ximos pass?os|[aà] faire|prochaines étapes|da fare|te doen|do zrobienia|сделать|할 ?일"
)
BLOCKERS = (
    r"blockers?|blocked(?: on| by)?|stuck(?: on)?|impediments?|roadblocks?|waiting (?:on|for)"
    r"|blockiert|bloqué|bloqueado|阻塞|卡点"
)
DECISIONS = (
    r"decisions?(?: made| taken| log)?|decided|决定|决策|决议|決定事項"
    r"|entscheidung(?:en)?|d[eé]cisi[oó]n[ie]?s?"
)


def label_words(label: str) -> str:
    """Without emoji, emphasis, numbering or a remark in brackets."""
    return " ".join(re.findall(r"[^\W\d_]+", label[:200].partition("(")[0].lower()))

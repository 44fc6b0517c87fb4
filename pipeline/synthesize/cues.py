"""The turns of phrase by which a sentence records a decision, a blocker, a task or an end to one.

They ask for a speaker or a label ("we decided", "Blocker:"), since reference notes are full of things that get
blocked and decided. English has the most; Chinese, German, Spanish, French and Italian have the commonest.
"""

import re
from typing import Literal

Kind = Literal["blocker", "decision", "task"]

_WE = r"(?:\b(?:i|we|the team)(?:'ve|'m|'re|'ll| have| has| had| am| are| were| was)?|^)"
_ADVERB = r"(?: ?(?:also|all|both|now|still|finally|already|just|currently|completely|totally|therefore|then))? ?"
_LABEL = r"(?: \d+)?\s*[:：]"

_KINDS: dict[Kind, str] = {
    "task": rf"^(?:to-?do|action(?: item)?|next step|follow[- ]up|待办|da fare){_LABEL}"
    rf"|\b(?:i|we) still (?:need|have) to\b|^(?:still need to|need to|remember to|remind me to)\b"
    r"|^(?:i|we) (?:need to|must|have to) .*\b(?:today|tomorrow|tonight|(?:this|next) (?:week|month)|\w+day)\b",
    "blocker": rf"^(?:blocker|blocked|stuck|阻塞|卡点){_LABEL}"
    rf"|{_WE}{_ADVERB}(?:blocked|stuck) (?:on|by|until|because|waiting|at)\b"
    rf"|{_WE}{_ADVERB}waiting (?:on|for)\b|\bstill (?:blocked|stuck|waiting)\b"
    r"|\b(?:is|are|'s|remains?) (?:currently |now )?(?:blocked (?:on|until|because|pending|by (?:the|a|an|our))"
    r"|on hold|stuck on)\b"
    r"|\b(?:is|are) blocking (?:us|me|the (?:release|launch|deploy\w*|work|\w+ from))\b"
    r"|\b(?:main|only|a|the) blocker\b"
    r"|\b(?:can't|cannot) (?:proceed|continue|ship|start|move on|go ahead|deploy|release|finish)\b"
    r".{0,60}\b(?:until|without)\b"
    r"|\b(?:i|we) (?:can't|cannot)\b.{0,60}\buntil\b"
    r"|(?:我们?|目前|项目|现在|还)(?:被)?(?:卡在|卡住)|被.{1,12}阻塞了|还在等|\bwir warten auf\b|\bist blockiert\b"
    r"|\b(?:estamos|estoy|está) bloquead|\b(?:sommes|suis) bloqué|\b(?:siamo|sono) bloccat[io] (?:su|da|in)",
    "decision": rf"^(?:decision|decided|agreed|决定|决策|entscheidung|decisión|décision|decisione){_LABEL}"
    rf"|{_WE}{_ADVERB}(?:decided|agreed (?:to|on|that)|settled on|opted (?:for|to)|ruled out)\b"
    rf"|\b(?:i|we)(?:'ve| have)?{_ADVERB}(?:chose|went with|switched (?:to|from))\b"
    r"|^(?:chose|going with|switch(?:ed|ing) to)\b"
    r"|\b(?:i|we)(?:'m|'re| am| are) (?:going with|dropping|sticking with|(?:switch|mov)ing (?:to|from|off))\b"
    r"|\b(?:i|we)(?:'ll| will) (?:go with|stick with|switch|drop)\b"
    r"|\b(?:it was decided|(?:the|our|my) decision (?:is|was))\b"
    r"|(?:我们?|会议|团队|最终|已经?)决定(?!了?权)|\b(?:wir haben|ich habe)\b.{0,60}\b(?:entschieden|beschlossen)\b"
    r"|\b(?:decidimos|hemos decidido|he decidido|avons décidé|ai décidé|abbiamo deciso|ho deciso)\b",
}
_KIND_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _KINDS.items()}

_SETTLED = re.compile(
    r"\b(?:done|finished|completed|shipped|merged|deployed|released|launched|fixed|solved|resolved|unblocked|arrived"
    r"|approved|received|granted|delivered|signed|sent|installed|submitted|published|came (?:in|through|back)|replied"
    r"|confirmed|issued|(?:is|are|went) (?:now )?(?:live|ready|complete)"
    r"|works now|now works"
    r"|no longer (?:blocked|stuck|waiting))\b"
    r"|完成了|已完成|解决了|已解决|到了|已上线|批准了"
    r"|\b(?:erledigt|fertig|terminad[oa]|terminée?|completat[oa]|risolt[oa])\b"
)
_WAY_ROUND = re.compile(
    r"\b(?:work-?around|fixes|(?:the|a) fix|solution|solves|turns out|found (?:a|the|that|out)|the cause)\b"
)
_NOT_YET = re.compile(
    r"n't\b|\b(?:not|never|no(?! longer)|nothing|cannot|until|once|if|when|unless|before|will|should|must|to be|almost"
    r"|nearly|half|partly|waiting|still)\b|[?？]|还没|没有|尚未"
)
_CHANGE = re.compile(
    r"\b(?:instead|no longer|after all|switch\w*|replac\w+|revers\w+|revert\w*|abandon\w*)\b|改用|改为"
)
_REFUSAL = re.compile(
    r"(?:n't|\b(?:not|never|no longer|no|against|instead of|rather than|without|stop\w*|drop\w*|ditch\w*|avoid"
    r"|abandon\w*|disabl\w+|leave|leaving|off|(?:cho[os]+e|pick\w*|prefer|use) (?:\w+ ){1,3}?over"
    r"|(?:switch|mov|migrat|chang)\w* (?:\w+ ){0,4}?from))\b|不再|不用|放弃"
)


def kind_of(sentence: str) -> Kind | None:
    text = _normal(sentence)
    if text.endswith(("?", "？", ":", "：")) or re.search(r"\b(?:if|once|when|whether|suppose|say) (?:i|we)\b", text):
        return None
    if sentence.startswith("TODO "):
        return "task"
    return next((kind for kind, pattern in _KIND_PATTERNS.items() if pattern.search(text)), None)


def is_settled(sentence: str) -> bool:
    """Whether it says that something has happened, as opposed to that it should, or has not yet."""
    text = _normal(sentence)
    return any(
        _SETTLED.search(clause) and not _NOT_YET.search(clause) for clause in re.split(r"[;,] (?:so|and)\b", text)
    )


def offers_way_round(sentence: str) -> bool:
    text = _normal(sentence)
    return bool(_WAY_ROUND.search(text)) and not re.search(r"n't\b|\b(?:no|not|need|needs|still)\b|\?", text)


def changes_course(sentence: str) -> bool:
    return bool(_CHANGE.search(_normal(sentence)))


def refusals(sentence: str) -> list[str]:
    """What follows each "not", "instead of" and the like."""
    return _REFUSAL.split(_normal(sentence))[1:]


def _normal(sentence: str) -> str:
    return sentence.lower().replace("’", "'")

"""The turns of phrase by which a sentence says that something is done, solved, changed or refused."""

import re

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
    r"|\b(?:did the trick|worked|figured (?:it )?out|enough|can now|finally)\b"
)
_NOT_YET = re.compile(
    r"n't\b|\b(?:not|never|no(?! longer)|nothing|cannot|until|once|if|when|unless|before|will|should|must|to be|almost"
    r"|nearly|half|partly|waiting|still|reminder|chased|asking)\b|[?？]|还没|没有|尚未"
)
_CHANGE = re.compile(
    r"\b(?:instead|no longer|after all|switch\w*|replac\w+|revers\w+|revert\w*|abandon\w*)\b|改用|改为"
)
_REFUSAL = re.compile(
    r"(?:n't|\b(?:not|never|no longer|no|against|instead of|rather than|without|stop\w*|drop\w*|ditch\w*|avoid"
    r"|skip\w*|scrap|scrapp\w+|abandon\w*|disabl\w+|leave|leaving|off"
    r"|(?:cho[os]+e|pick\w*|prefer|use) (?:\w+ ){1,3}?over"
    r"|(?:switch|mov|migrat|chang)\w* (?:\w+ ){0,4}?from))\b|不再|不用|放弃"
)
_UP = re.compile(r"\b(?:raise|increase|extend|enlarge|lengthen)\b")
_DOWN = re.compile(r"\b(?:lower|decrease|reduce|shrink|shorten)\b")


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


def direction(sentence: str) -> int:
    """1 for more of something, -1 for less, else 0."""
    text = _normal(sentence)
    return bool(_UP.search(text)) - bool(_DOWN.search(text))


def refusals(sentence: str) -> list[str]:
    """What follows each "not", "instead of" and the like."""
    return _REFUSAL.split(_normal(sentence))[1:]


def _normal(sentence: str) -> str:
    return sentence.lower().replace("’", "'")

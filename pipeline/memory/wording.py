"""What a fact's wording shows: that it is a standing rule, or that it tells of a change."""

import re

_ORDERS = (
    "never|always|do not|don['’]t|avoid|under no circumstances|on no account|make sure|be sure to|only|no one|nobody"
    "|ask|check with|prefer|^no(?! longer)"
    "|nie|niemals|immer|stets|keinesfalls|jamais|toujours|ne (?:pas|jamais)|nunca|siempre|jamás|sempre|mai|nooit|altijd"
    "|nigdy|zawsze|никогда|всегда|нельзя|ніколи|завжди"
)
_DUTIES = (
    "(?:is|are|be) (?:never|always)|(?:never|always)(?! (?:\\w+(?:[^s]s|ed)|got|had|went|saw)\\b)"
    "|must|mustn['’]t|may (?:not|only)|shall|(?:should|is to|are to) not|shouldn['’]t|forbidden|prohibited"
    "|not (?:allowed|permitted)|no \\w+(?: \\w+)? (?:is|are) (?:allowed|permitted)|banned|off.limits"
    "|mandatory|niemals|immer|muss|müssen|darf|dürfen|verboten|jamais|toujours"
    "|doit|doivent|interdit|nunca|siempre|debe|deben|prohibido|sempre|nooit|altijd|никогда|всегда|нельзя|запрещено"
)
_WITHOUT_SPACES = "绝不|永远|不要|禁止|必须|务必|絶対|必ず|절대|반드시"
_CHANGES = (
    "now|no longer|any ?more|instead|from now on|as of|these days|new|moved?|switched|migrated|replace[sd]|changed"
    "|dropped|left|retired|removed|renamed|raised|lowered|increased|reduced|extended|upgraded|gone|took over|used to"
    "|jetzt|nun|nicht mehr|statt|ab sofort|désormais|maintenant|au lieu|ahora|ya no|en lugar|agora|ora|nu"
    "|теперь|больше не|вместо"
)

ORDER, DUTY = 2, 1


def force_of(text: str) -> int:
    """ORDER if a sentence opens as a rule does, DUTY if one only has a rule's words, and otherwise 0."""
    text = text.lower()
    if re.search(rf"(?:^|[.;:!—–]\s+)\W*(?:please |you |we )?(?:{_ORDERS})\b", text):
        return ORDER
    return DUTY if re.search(rf"\b(?:{_DUTIES})\b|{_WITHOUT_SPACES}", text) else 0


def tells_of_change(text: str) -> bool:
    return re.search(rf"\b(?:{_CHANGES})\b|现在|改为|不再", text.lower()) is not None

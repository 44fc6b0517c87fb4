"""Without a model: whether a heading opens a list of tasks, whose an item is, and whether a sentence sets a task."""

import re
from collections.abc import Iterator

from pipeline.text.dates import plainly_spelt
from pipeline.text.gist import sentences
from pipeline.text.labels import ACTIONS, label_words

ACTION_LABELS = f"{ACTIONS}|reminder|note to self"
_ACTION_HEADING = re.compile(rf"(?:(?:my|our|open) )?(?:{ACTION_LABELS}|mine|for me)|my tasks")
_NOT_MINE_HEADING = re.compile(r"theirs|others|delegated|waiting (?:on|for)\b.*|(?:for )?(?:them|him|her)")
_LABELLED = re.compile(rf"(?i)[*_]*(?:(?:{ACTION_LABELS}|action|task)[*_]* ?[:：][*_]*|(?-i:TODO) )\s*(?=\w)")

_ME = r"me|i|myself|we|us|all|ich|wir|moi|je|yo|io|eu|ik|ja|я|我|自分|私|나"
_MINE = re.compile(rf"(?i)[*_@]*(?:{_ME})(?: ?[+&/,] ?\w+)?[*_]* ?(?:[:：]|[-–—→] )[*_]*\s*")
_OWNER = re.compile(r"[*_\[]*(?P<name>[^\W\d][\w.'-]{0,20}(?: [A-ZÀ-Ý]\w+)?)[*_\]]* ?(?:[:：](?!//|\d)|[-–—→] )")
_CHORES = (
    r"(?:add|answer|apply|arrange|ask|book|bring|buy|call|cancel|chase|check|clean|collect|confirm|contact|deliver"
    r"|draft|drop|e-?mail|file|fill|find|finish|fix|follow up|get|give|hand|invoice|make|message|order|pay|phone|pick"
    r"|ping|post|prep|prepare|print|publish|put|read|register|remind|renew|reply|request|return|review|ring|schedule"
    r"|send|set|share|ship|sign|submit|take|tell|text|transfer|update|upload|write)"
)
_PROMISER = re.compile(
    rf"(?!(?i:{_ME}|it|this|that|needs?|remember|try|have|time|got|going|what|how)\b)"
    r"(?:@\w+|[A-ZÀ-Ý][\w-]+(?: (?:and )?[A-ZÀ-Ý]\w+)?"
    rf"(?:'ll| will| is going to| is \w+ing| owes| to {_CHORES}| (?:send|confirm|bring|deliver)s"
    r"| wird| va| vai| \w+r[áà])\b)"
)
_CLAUSE_END = r"[,;:] |[、，]"
_ORDER = re.compile(
    rf"(?:^|[,;:] )(?:(?:and|so|also|then|just) )*{_CHORES} "
    r"(?!(?:from|of|with|at|on) |(?:\w+ )?(?:is|are|was|were|went|will|has|arrives?)\b)"
)
_DUTY = re.compile(
    r"(?:\b(?:i|we)(?: \w+ly| still| also| just| do)? |^|[,;] )"
    r"(?:(?:still )?need to|have to|must|should|gotta|owe|promised)\b"
    r"|\b(?:i|we)(?:'ve| have) got to\b|\bi(?:'ll| will|'m going to| said i'd) (?!be\b)"
    r"|\b(?:remember|forget|remind me) to\b"
    r"|\b(?:ich muss|muss ich|wir mussen|mussen wir|nicht vergessen|je dois|il faut|tengo que|hay que|debo|devo"
    r"|tenho (?:que|de)|preciso|ik moet|moet ik|musze|надо|нужно)\b|^muss "
    r"|记得|别忘|我[要得]|なければ|なきゃ|ないと|해야"
)
_NOT_SET = re.compile(
    r"\b(?:hop(?:e|es|ing|efully)|wish|maybe|might|if|whether|unless|would have|should have|had to"
    r"|no need|not (?:need|have) to|hoffe\w*|vielleicht|falls|espere|espero|spero|quizas)\b"
    r"|^(?:don't|do not) (?!forget)|n't (?:need|have) to|希望|如果|かも"
)
# Outside English the "not" may stand anywhere in its clause.
_NEGATED = re.compile(
    r"\b(?:nicht|kein\w{0,2}|pas|jamais|nao|niet|geen|inte|ikke|nie|nemus\w+|tidak|не)\b|\bne \w+ (?:plus|rien)\b"
    r"|\bnon? (?:(?:l[oaei]s?|me|te|se|mi|ci) )?"
    r"(?:ten[ge]\w+|hay|de[bv][oe]\w*|hace|necesit\w+|es|dobbiamo|serve|bisogna)\b"
    r"|^non? \w+(?:ar|ir|[aei]re) (?:el|l[oaei]s?|il)\b"
    r"|不[用必需]|无需|なくて(?:も)?[いよ良]|必要[はが]?(?:ない|ありません)|않아도|필요 ?없"
)
# "Do not forget", "no later than" and "not only" refuse nothing.
_NO_REFUSAL = re.compile(
    r"vergess|vergiss|oubli|esquec|verge[et]|gl[oe]m|zapomn|lupa|забы|забу|\b(?:nicht (?:spater|nur)|pas plus tard"
    r"|niet later|nie pozniej|не (?:поз|піз))"
)
_NEXT_CLAUSE = re.compile(rf"{_CLAUSE_END}| (?:und|aber|sonst|weil|et|mais|sinon|car|parce|y|pero|porque|ma|mas|maar) ")
# A clause that has a subject or a tense tells news, or what somebody else will do.
_NEWS = re.compile(
    r"\b(?:is|are|was|were|has|had|have|will|would"
    r"|should|can|could|says?|said|thinks?|promise[sd]|expect\w*|he|she|they|you"
    r"|arriv\w+|comes?|done|gone|back|up to|down to|\w{3,}[^e]ed (?:by|before))\b|'(?:ll|d|re)\b"
    r"|^(?:i |we |the \w+ |\w+ )?\w{2,}[^e]ed\b|^the \w+ \w+s\b"
    r"|^(?:i|we|it|got|sent|went|made|took|did|sold|paid|by)\b"
    r"|\b(?:ist|sind|war|hat|haben|wird|werden|will|sagt|meint|kommt|bleibt|geschlossen|gultig|schickt|liefert"
    r"|est|sont|sera|va|dit|dice|dijo|esta|estara|ha|vai|disse|sara|zal|bedzie|будет|сказал\w*)\b"
    r"|(?:[たる]そう|とのこと|らしい|くれる|た)(?:です)?[。！]?$|[说說]|已经|(?<!开)会(?!议)|了[。！]?$"
)
_ASKED_OF_ME = re.compile(r"\b(?:(?:needs?|wants?)(?! to\b)|is due|are due|deadline|braucht)\b|必要|需要")
_DEADLINE_IS = re.compile(r"(?:(?:the|my|our) )?(?:\w+ )?deadline (?:for|to|on) [^,;]{1,80} is (?!not\b|no longer)")
# Where one word is both "by" and "until", a task shows in an infinitive.
_INFINITIVE_BY_CUE = {
    "bis": r"(?<!\w)(?!ge|den\b)[a-zäöü]{2,}(?:en|ern|eln)\b\W*(?:$|[,(]|und\b)|(?i:abgabe|frist|fällig|spätestens)"
    r"|\bm(?:uss|üssen) .*\b(?:raus|rein|weg)\b",
    "ate": r"(?i)\w[aei]r\b",
    "до": r"\w(?:ть|ти|чь)(?:ся)?\b",
    "do": r"\w(?:ć|[aeiíoě]t)\b",
}

# Dictation has no full stops. A new thought mostly starts with "I" or "we", or after "so".
_RUN_ON = re.compile(r"[^,.;:]{120}")
_NEW_THOUGHT = re.compile(
    r"(?i)(?<!\bif)(?<!when)(?<!that)(?<!until)(?<!because)(?<!before)"
    r"(?: (?:and|so|but|also|oh|okay|um|uh|anyway|then)){0,4} (?=(?:i|we|remind me|remember to|don't forget)\b)"
    rf"| (?:so|and then) (?={_CHORES} )"
)
_FULL_STOP = re.compile(r"(?<=[^\W\d]{3}[.!?]) (?=[a-zа-я])|(?<=[^\W\d]\w[.!?]) (?=[a-z]\w+ )|[;；] ?")


def thoughts(paragraph: str) -> Iterator[str]:
    """Its sentences, also where they start in lower case or were dictated."""
    for sentence in (part for whole in sentences(paragraph) for part in _FULL_STOP.split(whole)):
        yield from _NEW_THOUGHT.split(sentence) if is_dictated(sentence) else [sentence]


def is_dictated(sentence: str) -> bool:
    return "," not in sentence and sentence.count(" ") > 20 and bool(_RUN_ON.search(sentence))


def opens_actions(label: str) -> bool:
    return bool(_ACTION_HEADING.fullmatch(label_words(label)))


def opens_others_actions(label: str) -> bool:
    return bool(_NOT_MINE_HEADING.fullmatch(label_words(label)))


def after_label(text: str) -> str:
    """What follows "TODO:" and the like; empty without such a label."""
    found = _LABELLED.match(text)
    return text[found.end() :] if found else ""


def after_me(text: str) -> str:
    """What follows "me:"; empty without that."""
    found = _MINE.match(text)
    return text[found.end() :] if found else ""


def is_promised(text: str) -> bool:
    """As in "Ines will send a photo"."""
    return bool(_PROMISER.match(text.replace("’", "'"))) and not _ORDER.match(text.lower())


def owner_named(text: str) -> str:
    """The name that an item may be given to, as in "Greg: call Stefan" and "Book the hall (Mia)"."""
    found = _OWNER.match(text) or re.search(r"[(\[]@?(?P<name>[A-ZÀ-Ý]\w+)[)\]]$", text)
    if not found or _LABELLED.match(text) or re.match(rf"(?:{_CHORES}|{_ME})\b", found["name"].lower()):
        return ""
    return found["name"]


def is_undertaken(sentence: str) -> bool:
    """Whether its writer says that they have to do something, or tells themselves to."""
    text = _plain(sentence)
    found = _DUTY.search(text) or _ORDER.search(text)
    if re.match(r"(?:read|set|put) .* today\b", text):
        return False  # Their past tense is spelt alike.
    return bool(found and not _is_in_doubt(text, found.end()))


def names_deadline(sentence: str) -> bool:
    """As in "The deadline for the grant is Thursday", where no "by" stands before the day."""
    return bool(_DEADLINE_IS.match(_plain(sentence)))


def sets_task(sentence: str, deadline: str) -> bool:
    """For a sentence that has a plain deadline, in those words."""
    text, words = _plain(sentence), _plain(deadline)
    before, _, after = text.partition(words)
    if is_undertaken(sentence) and not is_promised(sentence):
        return True
    if _is_in_doubt(text, len(before)) or is_promised(sentence) or not re.search(r"\w", before + after):
        return False
    clause = (
        re.split(_CLAUSE_END, before)[-1] + words + re.split(rf"{_CLAUSE_END}| (?:so|because|but|and|if) ", after)[0]
    )
    has_verb = re.search(_INFINITIVE_BY_CUE.get(words.partition(" ")[0], ""), sentence)
    return bool(_ASKED_OF_ME.search(clause) or (has_verb and not _NEWS.search(clause)))


def _is_in_doubt(text: str, until: int) -> bool:
    clause = _NEXT_CLAUSE.split(text[:until])[-1] + _NEXT_CLAUSE.split(text[until:])[0]
    is_negated = _NEGATED.search(clause) and not _NO_REFUSAL.search(clause)
    return text.endswith(("?", "？")) or bool(is_negated or _NOT_SET.search(text[:until]))


def _plain(sentence: str) -> str:
    return plainly_spelt(sentence).replace("’", "'")

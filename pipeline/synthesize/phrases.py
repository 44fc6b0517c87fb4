"""The labels and turns of phrase by which a note records a decision or a blocker, or says that something is done,
changed or refused. A task is known only by its label.

Most ask for a speaker ("we decided") or the start of a sentence, since reference notes are full of things that get
blocked and decided. English has the most; Chinese, German, Spanish, French and Italian have the commonest.
"""

import re

from pipeline.memory.task_phrases import ACTION_LABELS
from pipeline.text.labels import BLOCKERS, DECISIONS, label_words
from pipeline.vault.records import PassageKind
from pipeline.vault.state import is_nothing

_LABELS: dict[PassageKind, str] = {
    "blocker": BLOCKERS,
    "decision": f"{DECISIONS}|agreed",
    "task": ACTION_LABELS,
}
# As headings these open a chapter as often as a list of things to do.
_INLINE_TASK_LABEL = r"action|task"
_LABEL_PATTERNS = {
    kind: re.compile(rf"(?:(?:key|main|open|new|my|our|\w+ and) )?(?:{words})(?: (?:and|for) \w+(?: \w+)?)?")
    for kind, words in _LABELS.items()
}

_OPENING = r"(?:^|[,;:] |\b(?:so|but|and) (?=(?:i|we)\b))"
_FILLERS = re.compile(
    r"^(?:(?:oh|ok|okay|so|and|but|also|um+|uh+|er|well|right|yeah|anyway|then|plus|finally|first|lastly|actually"
    r"|basically|i think|i guess|one more thing|in the end|for now)\b[ ,]*)+"
)
_WE = r"\b(?:i|we|the (?:team|board|group|committee)|everyone)(?:'ve|'m|'re| have| has| had| am| are| were| was)?"
_ADVERB = r"(?: ?(?:also|all|both|now|still|finally|already|just|currently|really|completely|totally|definitely))? ?"
_SUBJECT_IS = r"(?:\b(?:is|are|remains?)|'s)(?: currently| now| still| being)? "

_PHRASES: dict[PassageKind, tuple[str, ...]] = {
    "blocker": (
        rf"(?:{_WE}|^){_ADVERB}(?:blocked|stuck)(?: (?:on|by|until|because|waiting|at)\b|[,.]|$)",
        rf"(?:{_WE}|^){_ADVERB}(?:waiting (?:on|for|to hear)|awaiting)\b",
        r"\bstill (?:blocked|stuck|waiting|no (?:word|reply|answer|response|access))\b",
        rf"{_SUBJECT_IS}(?:blocked (?:on|by|until|because|pending)|on hold|held up|stalled|stuck (?:on|in|at|with)"
        r"|waiting on|(?:paused|delayed) (?:until|pending|because))\b",
        rf"{_SUBJECT_IS}(?:blocking|holding up) (?:us|me|everything|our|the)\b|\bblocks (?:us|the release)\b",
        rf"{_SUBJECT_IS}(?:blocked|stuck)(?:[,.]|$)",
        r"(?:\b(?:can't|cannot) be \w+|(?:n't|\bnot) possible) (?:until|till|before)\b",
        r"\b(?:main|only|biggest|big|a|the) (?:blocker|showstopper|hold-?up)\b",
        r"\b(?:can't|cannot|can not|unable to) (?:proceed|continue|ship|start|begin|launch|move|go|release|finish)\b"
        r".{0,60}\b(?:until|till|without|because)\b",
        r"\b(?:can't|cannot) (?:go ahead|proceed|move forward)\b|\bnothing (?:can|moves)\b.{0,60}\b(?:until|without)\b",
        r"\b(?:i|we)(?: still)? (?:can't|cannot)\b.{0,60}\b(?:until|till)\b",
        r"\bstill (?:hasn't|haven't|has not|have not) (?:\w+ )?(?:signed|approved|replied|answered|sent|arrived|heard)",
        r"(?:我们?|目前|项目|现在|还)(?:被)?(?:卡在|卡住)|被.{1,12}阻塞了|还在等|\bwir warten auf\b|\bist blockiert\b",
        r"\b(?:estamos|estoy|está) bloquead|\b(?:sommes|suis) bloqué|\b(?:siamo|sono) bloccat[io] (?:su|da|in)",
    ),
    "decision": (
        rf"(?:{_WE}|{_OPENING}){_ADVERB}(?:decided|agreed (?:to|on|that|we)|settled on|opted|ruled out|voted)\b",
        rf"{_WE}{_ADVERB}(?:chose|chosen|picked(?! up)|went with|switched (?:to|from)|made up (?:my|our) minds?)\b",
        r"^(?:chose|going with|sticking with|switch(?:ed|ing) to|from now on|going forward|the plan is)\b",
        rf"\b(?:i|we)(?:'m|'re| am| are){_ADVERB}(?:(?:going|sticking|staying) with|dropping|keeping|scrapping"
        r"|postponing|cancell?ing|(?:switch|mov)ing (?:to|from|off))\b",
        r"(?:\b(?:i|we)(?:'ll| will|(?:'m|'re| am| are) (?:going to|gonna))|^let's)"
        r" (?:go with|stick (?:with|to)|stay (?:with|on)|switch|drop|scrap|postpone|skip|keep the)\b",
        r"^we(?:'ll| will) use\b|^we (?:won't|will not|will no longer) (?!be\b|have\b|know\b|need\b)",
        r"\b(?:it(?: was|'s| is| has been) (?:decided|agreed|settled)|(?:the|our|my|final) decision (?:is|was))\b",
        r"\b(?:is|are|was|been|gets) (?:postponed|descoped|(?:pushed(?: back)?|deferred) (?:to|until))\b",
        r"\b(?:made|took) (?:the|a) (?:decision|call) to\b|\bconsensus (?:is|was)\b",
        r"(?:我们?|会议|团队|最终|已经?)决定(?!了?权)|\b(?:wir haben|ich habe)\b.{0,60}\b(?:entschieden|beschlossen)\b",
        r"\b(?:decidimos|hemos decidido|he decidido|avons décidé|ai décidé|abbiamo deciso|ho deciso)\b",
    ),
}
_PHRASE_PATTERNS = {kind: re.compile("|".join(phrases)) for kind, phrases in _PHRASES.items()}
_SUPPOSED = re.compile(r"\b(?:if|whether|suppose|say|imagine|sometimes|often) (?:i|we)\b|^(?:once|when) (?:i|we)\b")

_SETTLED = re.compile(
    r"\b(?:done|finished|completed|shipped|merged|deployed|released|launched|fixed|solved|resolved|unblocked|arrived"
    r"|approved|received|granted|delivered|signed|sent|installed|submitted|published|came (?:in|through|back)|replied"
    r"|confirmed|issued|(?:is|are|went) (?:now )?(?:live|ready|complete)"
    r"|works now|now works"
    r"|no longer (?:blocked|stuck|waiting))\b"
    r"|完成了|已完成|解决了|已解决|到了|已上线|批准了"
)
_NOT_YET = re.compile(
    r"n't\b|\b(?:not|never|no(?! longer)|nothing|cannot|until|once|if|when|unless|before|will|should|must|to be|almost"
    r"|nearly|half|partly|waiting|still|reminder|chased|asking|hop(?:e|es|ed|ing|efully)|wish|want\w*"
    r"|plan(?:s|ned|ning)?|aim\w*|try\w*|would|could|might|may|maybe|needs?|expect\w*|promis\w+|to (?:have|get)"
    r"|going to|mostly|tomorrow|soon)\b|'ll\b|[?？]|还没|没有|尚未"
)
_OTHER_PEOPLES = re.compile(r"\b(?:their|his|her|neighbou?rs?|friends?|competitors?|(?:someone|somebody) else)\b")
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


def kind_of_heading(heading: str) -> PassageKind | None:
    """What the list under a heading such as "Action items" holds."""
    words = label_words(re.sub(r"[&/]", " and ", heading[:100]))
    return next((kind for kind, pattern in _LABEL_PATTERNS.items() if pattern.fullmatch(words)), None)


def kind_by_label(text: str) -> PassageKind | None:
    """For "Decision: …" and the like."""
    label, _, rest = text.replace("：", ":").partition(":")
    if re.match(r"(?:TODO|ACTION)[ ,]", text):
        return "task"
    if not rest.strip() or is_nothing(rest):
        return None
    return "task" if re.fullmatch(_INLINE_TASK_LABEL, label.lower()) else kind_of_heading(label)


def kind_by_phrase(sentence: str) -> PassageKind | None:
    text = _FILLERS.sub("", _normal(sentence))
    if text.endswith(("?", "？", ":", "：")) or _SUPPOSED.search(text):
        return None
    return next((kind for kind, pattern in _PHRASE_PATTERNS.items() if pattern.search(text)), None)


def is_settled(sentence: str) -> bool:
    """Whether it says that something has happened, as opposed to that it should, or has not yet."""
    text = _normal(sentence)
    return any(
        _SETTLED.search(clause) and not _NOT_YET.search(clause) for clause in re.split(r"[;,] (?:so|and)\b", text)
    )


def is_about_others(sentence: str) -> bool:
    return bool(_OTHER_PEOPLES.search(_normal(sentence)))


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

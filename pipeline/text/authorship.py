"""The writer's own words in a note that has other people's in it unmarked: clipped, pasted or quoted.

The rest is blanked, so that each line keeps its number.
"""

import re

from pipeline.text.foreign import without_marked

_ASSISTANTS = r"assistant|ai|chatgpt|gpt-?\w{0,4}|claude|gemini|copilot|perplexity|deepseek|grok|le chat|助手"
_MARKS = r"[ \t>#*_]*"
_TURN = rf"(?im)^{_MARKS}(?:{{}})(?: said| says| sagte?)?[*_]*[ \t]*[:：]|^#+ (?:{{}})[ \t]*$"
_AI_TURN = re.compile(_TURN.format(_ASSISTANTS, "assistant|chatgpt"))
# "AI:" also marks an action item, and Claude is also a person's name.
_PLAIN_AI_TURN = re.compile(
    _TURN.format(_ASSISTANTS.replace("|ai|", "|").replace("|claude|", "|"), "assistant|chatgpt")
)
_ASKER = re.compile(_TURN.format("user|you|human|prompt|me", "user|you|human|prompt"))
_ANSWER = re.compile(_TURN.format(f"{_ASSISTANTS}|response|answer", f"{_ASSISTANTS}|response|answer"))
_MINE = "my (?:notes?|comments?|take|thoughts|tasks|to ?dos?|actions)|note to self"
_OWN = f"me|{_MINE}|to ?do"
_OWN_TURN = re.compile(_TURN.format(f"{_OWN}|user|you|human|prompt", f"{_OWN}|user|you|human|prompt"))
_OWN_SECTION = re.compile(_TURN.format(_MINE, _MINE))
_CHAT_EXPORT = re.compile(r"(?im)//(?:chatgpt\.com|chat\.openai\.com|claude\.ai|gemini\.google\.com)/|^#+ prompt:")
_ANSWER_PAGE = re.compile(r"\s*<img src=\"https://\w+\.perplexity\.ai/")

# Where a converted page or file begins: under the comment that came with it.
_ADDRESS_OR_FILE = re.compile(r"(?m)^(?:<?https?://\S+|!\[\[[^\]\n]+\]\])[ \t]*$")
_MAIL = re.compile(
    rf"(?im)^{_MARKS}(?:from|von|de|da|van|od|от|发件人|差出人)[*_]* ?[:：].*\n+(?:.*\n){{0,5}}?"
    rf"{_MARKS}(?:subject|betreff|objet|asunto|oggetto|assunto|onderwerp|temat|тема|主题|件名)[*_]* ?[:：]"
)
_END_OF_MAIL = re.compile(_TURN.format(_OWN, _OWN) + r"|^---+[ \t]*$")
# A callout and a box are the writer's, though they stand behind the same mark.
_QUOTED = re.compile(
    r"(?m)(^>[ \t]*\[!(?!quote|cite).*(?:\n>.*)*)|^>(?![ \t>]*[-*+] \[.\]).*|[\"“„«「][^\"“”«»」\n]{120,2000}[\"”“»」]"
)


def without_published(body: str, *, from_web: bool) -> str:
    """Without pages, videos and an AI's answers, which tell nothing of the writer's own affairs."""
    if from_web or _ANSWER_PAGE.match(body):
        return _own_part(body, is_foreign=True)
    answer = _ANSWER if _CHAT_EXPORT.search(body[:2000]) else _AI_TURN if _ASKER.search(body) else _PLAIN_AI_TURN
    return _blanked(body, answer, _OWN_TURN)


def writers_words(body: str, *, is_foreign: bool) -> str:
    """Nor letters, documents and quotations."""
    body = without_published(_own_part(body, is_foreign=is_foreign), from_web=False)
    return _QUOTED.sub(lambda found: found[1] or "", _blanked(body, _MAIL, _END_OF_MAIL))


def _own_part(body: str, *, is_foreign: bool) -> str:
    unmarked = without_marked(body)
    return _comment_alone(body) if is_foreign and unmarked == body else unmarked


def _comment_alone(body: str) -> str:
    """A comment stands between the title and the address or file, or under a heading such as "My notes"."""
    title = re.match(r"\s*# .*\n", body)
    start = title.end() if title else 0
    boundary = _ADDRESS_OR_FILE.search(body, start, start + 2000) if title else None
    end = boundary.start() if boundary else start
    return _blank(body[:start]) + body[start:end] + _blanked(body[end:], re.compile(r"\A"), _OWN_SECTION)


def _blanked(body: str, opening: re.Pattern[str], closing: re.Pattern[str]) -> str:
    pieces, position = [], 0
    while position < len(body) and (start := opening.search(body, position)):
        end = closing.search(body, max(start.end(), start.start() + 1))
        pieces += [body[position : start.start()], _blank(body[start.start() : end.start() if end else None])]
        position = end.start() if end else len(body)
    return "".join(pieces) + body[position:]


def _blank(text: str) -> str:
    return "\n" * text.count("\n")

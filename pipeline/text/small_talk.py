"""Prompts that say nothing of the work: a greeting, a go-ahead, a word of thanks."""

import re

_THANKS = "thanks thank thx ty cheers bye goodbye danke merci gracias grazie obrigado obrigada спасибо 谢谢 ありがとう"
_OTHERS = """a again ahead all alright and awesome beaucoup bitte carry continue cool do done excellent fine for
go going good great hello hey hi is it ja job just k keep lgtm looks lot much nice no now ok okay on oui perfect
please proceed resume right s si so sounds sure sí that the this try very weiter well work works y yeah yep yes you
да 好 好的 继续 はい"""
_WORDS = {*_THANKS.split(), *_OTHERS.split()}
_LONGEST = 80
_LONGEST_COURTESY = 200


def is_small_talk(prompt: str) -> bool:
    return len(prompt) <= _LONGEST and _words(prompt) <= _WORDS


def is_courtesy(prompt: str, reply: str) -> bool:
    """Whether the reply is a "you are welcome", which must not take the place of the one that was thanked for."""
    if len(reply) > _LONGEST_COURTESY or not is_small_talk(prompt):
        return False
    words = _words(prompt)
    return not words.isdisjoint(_THANKS.split()) and words.isdisjoint(("go", "do", "continue", "proceed", "yes"))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))

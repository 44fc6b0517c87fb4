"""Which of a note's tasks are the ones that it had before an edit. Those keep their id, their day and being done."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

from pipeline.vault.records import KnownTask

_ALIKE = 0.9
_MOST_WORDS_ADDED = 2
_MOST_COMPARED = 20


def recognised(
    words: Sequence[str], known: Sequence[KnownTask], finished: Collection[str], when: Callable[[int, KnownTask], str]
) -> list[KnownTask | None]:
    """For the words of each task, the known one that it is. `when` gives a task's deadline, were it that one."""
    left: dict[str, list[KnownTask]] = {}
    for task in known:
        left.setdefault(task.words, []).append(task)
    for twins in (twins for twins in left.values() if len(twins) > 1):
        # If one of two equal lines has gone, it is the one that was finished.
        missing = max(0, len(twins) - words.count(twins[0].words))
        for task in [task for task in twins if task.key in finished][:missing]:
            twins.remove(task)
    found = [left[text].pop(0) if left.get(text) else None for text in words]
    gone = [task for twins in left.values() for task in twins][:_MOST_COMPARED]
    for at in [at for at, task in enumerate(found) if task is None][:_MOST_COMPARED]:
        found[at] = next((old for old in gone if _is_reworded(old, words[at]) and when(at, old) == old.when), None)
        gone = [old for old in gone if old is not found[at]]
    return found


def _is_reworded(old: KnownTask, words: str) -> bool:
    """Respelt, or with a word or two more or fewer. Without a deadline to go by, "Call Mia again" is a new task."""
    from difflib import SequenceMatcher

    if re.findall(r"\d+", old.words) != re.findall(r"\d+", words):
        return False
    fewer, more = sorted((Counter(old.words.split()), Counter(words.split())), key=Counter.total)
    is_extended = bool(old.when) and fewer < more and (more - fewer).total() <= _MOST_WORDS_ADDED
    return is_extended or SequenceMatcher(None, old.words, words).ratio() >= _ALIKE

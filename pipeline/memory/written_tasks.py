"""The tasks in one note: what it lists as such, what the model read in it, and sentences with a plain deadline."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import chain

from pipeline.memory import task_phrases as phrases
from pipeline.memory.tasks import Circumstances, Found
from pipeline.text.authorship import writers_words
from pipeline.text.deadlines import Deadline, deadline_in, deadline_of
from pipeline.text.encoding import unix_lines
from pipeline.text.foreign import is_foreign
from pipeline.text.frontmatter import ADDED, Note, yes_or_no
from pipeline.text.gist import plain_line, title_of
from pipeline.text.markdown import Line, lines_of, unwrapped, without_payloads
from pipeline.text.markup import one_line
from pipeline.text.quotes import find_quote, quoted_words, wording_of
from pipeline.text.secrets import mask
from pipeline.text.words import words_of
from pipeline.vault.blocks import without_blocks
from pipeline.vault.records import MOST_TASKS, ToDo
from pipeline.vault.state import DECISIONS, IN_PROGRESS, NEXT_UP, STUCK, is_nothing, parse_state, with_closed_marked

_STATUS = {IN_PROGRESS: "in_progress", STUCK: "stuck", NEXT_UP: "next"}
_LONGEST_TEXT = 500
_SHORT_PARAGRAPH = 160
_LONGEST_READ_WHOLE = 4000
_LONGEST_PROSE = 50_000
"""Past this many characters, only what is listed counts: nobody leaves an errand in the middle of a book."""
_MOST_WORDS_AROUND = 16
_BOX = re.compile(r"[-*+•.)][ \t]*\[[ /]?\]")


def tasks_in(path: str, note: Note, about: Circumstances) -> list[Found]:
    if about.kind == "state":
        return _state_tasks(path, note)
    if note.get("status").lower() in ("done", "completed", "cancelled") or yes_or_no(note.get("done")):
        return []
    return _Finder(path, note, about).tasks()


def _state_tasks(path: str, note: Note) -> list[Found]:
    """What stands under In Progress, Stuck and Next Up, and any open checkbox elsewhere."""
    return [
        _found(
            item.text,
            _STATUS.get(item.section, "next"),
            item.line,
            deadline_in(item.text, planned=item.section == NEXT_UP or item.is_row),
        )
        for item in parse_state(mask(note.text, path)).items
        if not item.done and (item.section in _STATUS or (item.has_box and item.section != DECISIONS))
    ]


def redated(task: Found, day: date) -> Found:
    """A task that was added to its note on a later day counts from that one."""
    if task.when:
        deadline = deadline_of(task.when, day, task.in_english)
    else:
        deadline = deadline_in(task.text, day, planned=task.status not in ("in_progress", "stuck"))
    return _found(task.text, task.status, task.line, deadline)


class _Finder:
    def __init__(self, path: str, note: Note, about: Circumstances) -> None:
        self._path, self._note, self._about = path, note, about
        self._status = "inbox" if about.kind == "task" else "note"
        self._day = date.fromisoformat(about.day) if about.day else None
        self._is_a_book = len(note.body) > _LONGEST_PROSE
        # A reading of all of this very text may also say what is no task.
        self._is_judged = about.is_judged and len(note.body) <= _LONGEST_READ_WHOLE and len(about.read) < MOST_TASKS

    @cached_property
    def _lines(self) -> list[Line]:
        text = unicodedata.normalize("NFC", without_payloads(unix_lines(self._note.text)))
        note = Note(mask(text, self._path))
        body = writers_words(without_blocks(note.body), is_foreign=self._about.converted or is_foreign(note))
        return list(with_closed_marked(unwrapped(lines_of(body, self._note.body_line))))

    def tasks(self) -> list[Found]:
        if not self._is_worth_reading():
            return []
        read = self._read_by_line()
        listed = list(self._listed(read))
        taken = {task.line for task in listed}
        rest = [line for line in self._lines if line.number not in taken and line.box is None and not line.done]
        said = [task for line in rest for task in self._said(line, read.get(line.number, []))]
        found = sorted(listed + said, key=lambda task: task.line)
        if self._status == "inbox":
            return self._as_errand(found, has_list=bool(listed) or any(line.box is not None for line in self._lines))
        return found

    def _is_worth_reading(self) -> bool:
        """Most of an adopted vault is spared the parser."""
        body = self._note.body
        if self._day or self._about.read or self._status == "inbox":
            return True
        return bool(_BOX.search(body) or re.search(rf"(?m)^[^\w\n]*+(?:{phrases.ACTION_LABELS})\b", body.lower()))

    def _read_by_line(self) -> dict[int, list[ToDo]]:
        """What was edited away, or is in somebody else's words, is not found."""
        by_line: dict[int, list[ToDo]] = {}
        for todo in self._about.read:
            holding = [line for line in self._lines if find_quote(todo.quote, line.text)]
            if not holding and find_quote(todo.quote, "\n".join(line.text for line in self._lines)):
                # It takes in a heading or the line before. The task is where it ends.
                ending = " ".join(quoted_words(todo.quote)[-2:])
                holding = [line for line in self._lines if find_quote(ending, line.text)][:1]
                todo = ToDo(holding[0].text, todo.when, todo.when_in_english) if holding else todo
            if holding:
                line = min(holding, key=lambda line: (line.box is None, line.role == "heading"))
                by_line.setdefault(line.number, []).append(todo)
        return by_line

    def _listed(self, read: dict[int, list[ToDo]]) -> Iterator[Found]:
        items = list(self._items())
        says_me = any(phrases.after_me(line.text) for line, _ in items)
        for line, text in items:
            todos = read.get(line.number, [])
            if line.done or is_nothing(text):
                continue
            is_passed_over = self._is_judged and line.box is None and line.role != "text"
            if not (todos and self._about.is_trusted) and (is_passed_over or self._is_anothers(text, says_me=says_me)):
                continue
            deadline = deadline_in(text, self._day, planned=True)
            dated = next((todo for todo in todos if self._has(todo.when)), None)
            if dated and (self._about.is_trusted or not any(deadline)):
                yield self._from_reading(phrases.after_me(text) or text, line, dated, otherwise=deadline)
            else:
                yield _found(phrases.after_me(text) or text, self._status, line.number, deadline)

    def _items(self) -> Iterator[tuple[Line, str]]:
        """Boxes, lines that start with "TODO:", and the list or table under a heading such as "Action items"."""
        under, depth, in_table = "", 0, False
        for line in self._lines:
            if _is_title(line):
                under, depth = line.text[:100], line.depth if line.role == "item" else 0
                continue
            if (line.role == "text" and not line.depth) or (depth and line.depth <= depth):
                under = ""
            if line.role == "head":
                in_table = _heads_own_tasks(line.text[:200])
            elif line.role == "row":
                if in_table or re.search(r"(?i)\|\s*me\s*\|", line.text):
                    yield line, line.text.strip("| ")
            elif phrases.opens_others_actions(under):
                continue
            elif line.box is not None or (
                line.role == "item" and line.depth == depth + 1 and phrases.opens_actions(under)
            ):
                yield line, line.text
            elif text := phrases.after_label(line.text):
                yield line._replace(role="text"), text

    def _is_anothers(self, text: str, *, says_me: bool) -> bool:
        """ "Greg: call Stefan" and "Website: fix the logo" look alike. A person is named elsewhere in the note too."""
        if phrases.after_me(text):
            return False
        name = phrases.owner_named(text)
        return phrases.is_promised(text) or (
            bool(name) and ((says_me and text.lstrip("*_[").startswith(name)) or self._is_person(name))
        )

    def _is_person(self, name: str) -> bool:
        named = rf"(?<![A-Za-z]){re.escape(name)}(?![A-Za-z]| ?[:：]|[)\]])"
        return bool(name) and not name.islower() and bool(re.search(named, self._surroundings))

    @cached_property
    def _surroundings(self) -> str:
        """Where a note says who was there. Of a heading, only what follows "with": the rest names a subject."""
        lines = [line for line in self._lines[:200] if line.box is None]
        met = (
            re.split(r"(?i)\b(?:with|w/|mit|avec|con|com|met) ", line.text)[1:]
            for line in lines
            if line.role == "heading"
        )
        return "\n".join([*chain(*met), *(line.text for line in lines if line.role != "heading")])[:_LONGEST_READ_WHOLE]

    def _said(self, line: Line, todos: Sequence[ToDo]) -> list[Found]:
        if not self._about.is_trusted:
            todos = [todo for todo in todos if self._is_borne_out(line, todo)]
        dated = [] if self._is_judged else list(self._with_deadlines(line))
        # Where both find a task it keeps the words, and so the id, that it had before the model read it.
        known = list(self._with_deadlines(line)) if todos and self._is_judged else dated
        found = {task.text: task for task in dated}
        for todo in todos:
            same = next((task for task in known if _overlap(task.text, todo.quote)), None)
            if same and sum(_overlap(same.text, other.quote) for other in todos) > 1:
                found.pop(same.text, None)
                same = None
            text = same.text if same else _in_context(todo.quote, line.text) if len(todos) == 1 else todo.quote
            otherwise = deadline_in(same.text if same else todo.quote, self._day, planned=False)
            found[text] = self._from_reading(text, line, todo, otherwise=otherwise)
        return list(found.values())

    def _is_borne_out(self, line: Line, todo: ToDo) -> bool:
        sentence = next((one for one in phrases.thoughts(line.text) if _overlap(one, todo.quote)), "")
        is_due = bool(todo.when) and todo.when in sentence and deadline_of(todo.when, self._day).day
        return phrases.is_undertaken(sentence) or bool(is_due and phrases.sets_task(sentence, todo.when))

    def _with_deadlines(self, line: Line) -> Iterator[Found]:
        if self._day is None or line.role not in ("text", "item") or self._is_a_book:
            return
        if self._is_person(phrases.owner_named(line.text)):
            return
        dated = []
        for sentence in phrases.thoughts(line.text):
            # In a long sentence a date without "by" may belong to anything.
            is_plain = sentence.count(" ") < _MOST_WORDS_AROUND and (
                phrases.is_undertaken(sentence) or phrases.names_deadline(sentence)
            )
            deadline = deadline_in(sentence, self._day, planned=is_plain)
            is_ahead = deadline.doubt or (deadline.day and deadline.day >= self._day)
            if is_ahead and phrases.sets_task(sentence, deadline.words):
                opening, words, _ = sentence.partition(deadline.words)
                dated.append((opening + words if opening and phrases.is_dictated(line.text) else sentence, deadline))
        for sentence, deadline in dated:
            text = _in_context(sentence, line.text, deadline.words) if len(dated) == 1 else sentence
            yield _found(text, self._status, line.number, deadline)

    def _from_reading(self, text: str, line: Line, todo: ToDo, *, otherwise: Deadline) -> Found:
        helped = todo.when_in_english if self._about.is_trusted else ""
        deadline = deadline_of(todo.when, self._day, helped) if self._has(todo.when) else Deadline()
        if (otherwise.day or otherwise.doubt) and not (deadline.day or deadline.doubt):
            return _found(text, self._status, line.number, otherwise)
        return _found(text, self._status, line.number, deadline)._replace(in_english=helped)

    def _has(self, words: str) -> bool:
        return any(find_quote(words, line.text) for line in self._lines)

    def _as_errand(self, found: list[Found], *, has_list: bool) -> list[Found]:
        """A note in Inbox/_tasks/ is a task even if nothing in it reads like one. Its title then says what."""
        note = self._note
        stated = deadline_of(note.get("due") or note.get("deadline"), self._day)
        is_named = note.has("title") and "title" not in note.get_list(ADDED)
        opening = self._lines[0] if self._lines else None
        has_title = is_named or opening is None or opening.role == "heading"
        if not has_list and (not found or (has_title and len(found) == 1 and not self._about.read)):
            text = title_of(note, self._path) if has_title or opening is None else opening.text
            in_body = deadline_in(" ; ".join(line.text for line in self._lines[:20]), self._day, planned=False)
            in_text = deadline_in(text, self._day, planned=opening is not None or is_named)
            line = 1 if has_title or opening is None else opening.number
            if self._lines and all(line.done for line in self._lines):
                return []
            found = [_found(text, self._status, line, in_text if any(in_text) else in_body)]
        if not (stated.day or stated.doubt):
            return found
        return [
            task if task.deadline and has_list else _found(task.text, task.status, task.line, stated) for task in found
        ]


def _is_title(line: Line) -> bool:
    """A heading, or a label or a bold line that stands for one."""
    is_label = line.box is None and (phrases.opens_actions(line.text) or line.text.rstrip("*_").endswith((":", "：")))
    is_bold = line.role == "text" and bool(re.fullmatch(r"\*\*[^*]+\*\*", line.text))
    return line.role == "heading" or is_label or is_bold


def _heads_own_tasks(head: str) -> bool:
    """Whether a table has columns for a task and its deadline, and none for whose it is."""
    lists_tasks = re.match(r"(?i)(?=.*\|\s*(?:action|task|to-?do)\b)(?=.*\|\s*(?:due|deadline|by)\b)", head)
    return bool(lists_tasks) and not re.search(r"(?i)\|\s*(?:owner|who|assignee)\b", head)


def _overlap(one: str, other: str) -> bool:
    return bool(find_quote(one, other) or find_quote(other, one))


def _in_context(words: str, paragraph: str, deadline: str = "") -> str:
    """ "Fix it by Friday" tells nothing in a list. A short paragraph is given whole, and of a long one the sentence."""
    said = words_of(words.replace(deadline, ""))
    if len(said) > 4 and not {"it", "them"} & set(said):
        return words
    wider = [paragraph, *(sentence for sentence in phrases.thoughts(paragraph) if find_quote(words, sentence))]
    return next((text for text in wider if len(text) <= _SHORT_PARAGRAPH), words)


def _found(text: str, status: str, line: int, deadline: Deadline) -> Found:
    text, day = one_line(text, _LONGEST_TEXT), deadline.day.isoformat() if deadline.day else None
    words = wording_of(plain_line(text))
    return Found(text, words, status, line, one_line(deadline.words, 100), day, deadline.doubt)

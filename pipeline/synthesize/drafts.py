"""A draft: the proposal that it is for, and what a person has written under each of the gate's four questions."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pipeline.synthesize.suggestions import ID_PATTERN, render_proposal
from pipeline.text.frontmatter import Note
from pipeline.text.markdown import Line, lines_of
from pipeline.text.markup import inert, link
from pipeline.text.paths import fold, is_markdown, name_of
from pipeline.text.quotes import wording_of
from pipeline.vault import layout
from pipeline.vault.records import Proposal
from pipeline.vault.root import Vault

FILES = "Which files will change"
BREAKAGE = "What could break"
ROLLBACK = "How to roll back"
QUESTIONS = "Open questions"
SECTIONS = (FILES, BREAKAGE, ROLLBACK, QUESTIONS)

# A heading may be worded freely. A plain `label:` could as well be part of an answer, so it has to be one of these.
_HEADING_WORDS = {
    ROLLBACK: r"roll\w* ?(?:\w+ )?back|back ?out|\brevert|\bundo",
    QUESTIONS: r"\bquestions?\b|\bunknowns\b|\bunresolved\b|\bopen (?:points|issues)\b",
    BREAKAGE: r"\bbreak|\brisks?\b|\bgo wrong\b",
    FILES: r"\bfiles?\b|\bwhat (?:will )?changes?\b|^changes$",
}
_LABELS = {
    FILES: r"(?:which |what |affected |changed )?files(?: that| which)?(?: will| would| to)?"
    r"(?: be)?(?: changed?| touch(?:ed)?| affected)?",
    BREAKAGE: r"what (?:could|can|might|may|will) (?:break|go wrong)|what breaks|risks?|breaks|breakage",
    ROLLBACK: r"(?:how (?:to|do i|do we) )?(?:roll ?(?:it )?back|revert|undo)(?: plan| steps)?",
    QUESTIONS: r"(?:open )?questions?|unknowns",
}
_BOLD_OR_PLAIN_LABEL = re.compile(r"(\*\*|__)?(?:\d[.)] )?([A-Za-z -]{4,40})([:：?*_]*)(.*)")
_PLACEHOLDER = re.compile(
    r"(?:to ?do|tb[dac]|t b d|wip|fixme|x+|y|foo|asdf|later|pending|placeholder|todo later|not yet|idk|same|ditto"
    r"|to be (?:done|decided|determined|defined|confirmed|written|filled(?: in)?)(?: later)?|(?:see|as) (?:above|below)"
    r"|(?:i ll |will )?(?:fill|write)(?: this| me| it)?(?: in| out)?(?: here| later)?|coming soon|lorem ipsum.*"
    r"|(?:i )?(?:don t|do not) know(?: yet)?|no idea(?: yet)?|not sure yet|.{0,40}\bfill (?:this |it )?in later"
    r"|to ?do (?:later|(?:figure|fill|write|think|decide|work)\b.*)"
    r"|(?:your )?(?:answer|text)(?: goes)? here|待定|待补充|待办|待填写?|略)"
)
_PUT_OFF = re.compile(r"\W*(?:\d+[.)]\s)?(?:(?:TODO|FIXME|WIP|(?i:tbd|tbc))(?![\w/]|\.\w)|(?i:to-?do)(?:\W?:|\s-))")
_NO_ANSWER = re.compile(r"n ?a|none|nothing|no|nil|unknown|not sure|无|没有")
_LONGEST_LABEL = 120

HINT = (
    "Answer all four questions in your own words. vaultpipe never does, and neither should an agent.",
    "Then `vaultpipe gate` prints the brief for a coding agent.",
)


def read_answers(draft: str, ours: Iterable[str] = ()) -> dict[str, str]:
    """The text under each question that has been answered.

    Comments, placeholders, the questions themselves and the lines in `ours` (the template's) are no answer.
    """
    not_theirs = {wording_of(line) for line in ours}
    return {
        section: "\n".join(line.written for line in lines).strip()
        for section, lines in _sections(list(_lines(draft))).items()
        if any(_answers(section, line, not_theirs) for line in lines)
    }


def _lines(draft: str) -> Iterator[Line]:
    for line in lines_of(draft):
        spaceless = re.match(r"#{1,6}(?=[A-Z])", line.text) if line.role == "text" else None
        if spaceless:
            yield line._replace(role="heading", level=spaceless.end())
        elif line.level and not line.written.lstrip().startswith("#") and not _exact(line.text):
            yield line._replace(role="text", level=0)  # An answer with a rule under it.
        elif line.role != "code" and (label := _as_label(line.text)):
            yield _saying(line, label)
        else:
            yield line


def _as_label(text: str) -> str | None:
    """A callout or a table row that opens with one of the questions, in the shape `Rollback: git revert`."""
    found = re.match(r"\[![\w-]+\][+-]?([^|]*)()$", text) or re.match(r"\|([^|]*)\|([^|]*)\|?\s*$", text)
    return f"{found[1].strip(' *?:')}: {found[2].strip()}" if found and _exact(found[1]) else None


def _saying(line: Line, text: str) -> Line:
    return Line(line.number, "text", text, text)


def _sections(lines: list[Line]) -> dict[str, list[Line]]:
    headed = {section for line in lines if line.level and (section := _exact(line.text))}
    found: dict[str, list[Line]] = {}
    current, depth = None, 0
    for line in lines:
        if line.level:
            name, _, rest = line.text.replace("：", ":").partition(":")
            # A first-level heading is the draft's title, unless it is one of the questions word for word.
            section = _exact(name) or (_loose(name, taken=headed | found.keys()) if line.level > 1 else None)
            if section:
                current, depth = section, line.level
                found.setdefault(section, []).append(_saying(line, rest.strip()))
                continue
            if line.level <= depth:
                current = None
        elif line.role != "code" and (label := _label(line.text)) and label[0] not in headed:
            current, depth = label[0], 6
            line = _saying(line, label[1])
        if current:
            found.setdefault(current, []).append(line)
    return found


def _exact(text: str) -> str | None:
    words = wording_of(text[:_LONGEST_LABEL]).lstrip("0123456789 ")
    return next((section for section, label in _LABELS.items() if re.fullmatch(label, words)), None)


def _loose(heading: str, taken: set[str]) -> str | None:
    """The question that a freely worded heading asks."""
    words = wording_of(heading[:_LONGEST_LABEL])
    return next((name for name, cue in _HEADING_WORDS.items() if name not in taken and re.search(cue, words)), None)


def _label(line: str) -> tuple[str, str] | None:
    """The question and the rest of the line, for `**Rollback:** git revert`, `2. Risks` and the like."""
    match = _BOLD_OR_PLAIN_LABEL.fullmatch(line.strip())
    if not match:
        return None
    name, dash, after_dash = match[2].partition(" - ")
    section = _exact(name)
    if section and (dash or match[3] or not match[4] or match[4][0] in "–—"):
        return section, (after_dash + match[3] + match[4] if dash else match[4]).strip(" –—")
    return None


def _answers(section: str, line: Line, not_theirs: set[str]) -> bool:
    text, words = line.text, wording_of(line.text)
    if line.level or words in not_theirs or _is_question(text):
        return False
    if not any(map(str.isalpha, words)) or _PLACEHOLDER.fullmatch(words) or _PUT_OFF.match(text):
        return False
    if re.fullmatch(r"<[^<>]*>|\{\{.*\}\}|\[[^][]*\]|(?:&nbsp;|<br ?/?>|\s)+", text):
        return False
    # "None" is an answer to two of the questions. Any change touches something, and can be undone somehow.
    return section in (BREAKAGE, QUESTIONS) or not _NO_ANSWER.fullmatch(words)


def _is_question(text: str) -> bool:
    """One of the four, typed again. A bare "Revert." can label the third, but as an answer it is a whole plan."""
    return bool(_exact(text)) and wording_of(text) != "revert"


class Draft(NamedTuple):
    path: str
    project_log: str
    """The path of its project's SUGGESTIONS.md."""
    text: str
    ids: tuple[str, ...]
    """The proposal that its front matter names; lacking that, all that it mentions."""

    def is_for(self, id: str, usual_path: str) -> bool:
        """By the id in it or, if that was typed over, by lying where `draft` would have put it."""
        return id in self.ids if self.ids else fold(self.path) == fold(usual_path)

    def answers(self, proposal: Proposal | None) -> dict[str, str]:
        ours = [*HINT, " ".join(HINT)]
        if proposal:
            ours += [proposal.id, proposal.text, proposal.topic, proposal.bearing, proposal.why]
            ours += render_proposal(proposal, self.path).split("\n")
            ours.append(proposal_line(proposal, self.project_log, self.path))
        return read_answers(Note(self.text).body, ours)


def proposal_line(proposal: Proposal, log_path: str, source: str) -> str:
    return f"Proposal {link(log_path, proposal.id, source=source)}: {inert(proposal.text)}"


def drafts_of(vault: Vault, project: str) -> Iterator[Draft]:
    for file in sorted((vault / vault.project_file(project, layout.DRAFTS)).rglob("*")):
        # An AGENTS.md or a template among the drafts is not guarded as one, so it must not open the gate.
        if is_draft_file(file) and vault.folders.kind_of(path := file.relative_to(vault.root).as_posix()) == "draft":
            yield read_draft(vault, path)


def is_draft_file(file: Path) -> bool:
    name = file.name
    ordinary = is_markdown(name) and not layout.is_transient(name) and not layout.is_conflict_copy(name)
    return ordinary and file.is_file() and not file.is_symlink()


def read_draft(vault: Vault, path: str) -> Draft:
    text = vault.read_text(path) or ""
    named = re.findall(ID_PATTERN, Note(text).get("proposal"))
    ids = named or re.findall(ID_PATTERN, f"{name_of(path)}\n{text}")
    log_path = f"{vault.folders.place_of(path)}/{layout.SUGGESTIONS}"
    return Draft(path, log_path, text, tuple(dict.fromkeys(id.lower() for id in ids)))

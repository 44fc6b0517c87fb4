"""A digest as a Markdown note, and back. Whatever people and models wrote stands in code fences, as text."""

import re
from datetime import datetime

from pipeline.agents.digest import Digest
from pipeline.agents.sessions import checksum
from pipeline.text.frontmatter import Note, Value, compose
from pipeline.text.markup import escape
from pipeline.vault.blocks import find_block, with_block

_BLOCK = "digest"
_PROMPTS, _REPLY, _FILES, _TOOLS = "Prompts", "Last reply", "Files changed", "Tools used"
_PARTS = r"(?m)^## (.+)$|^(`{3,}+)text\n((?s:.*?))\n\2$"
# A person may correct these two. `vp_check` tells their values, and their edits in the block, from ours.
_CORRECTABLE = ("title", "project")


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("``+", text))])
    return f"{fence}text\n{text}\n{fence}"


def render(digest: Digest, note_id: str, before: Note | None = None) -> str:
    """The note. Of `before`, it keeps all that the person added, corrected or edited."""
    content = _content(digest)
    corrected = corrections(before) if before else {}
    # The check of a corrected value must go on differing from it.
    checks = ["theirs" if key in corrected else checksum(getattr(digest, key)) for key in _CORRECTABLE]
    fields: dict[str, Value | None] = {
        "title": digest.title,
        "date": digest.started.date(),
        "agent": digest.agent,
        "session": digest.id,
        "project": digest.project,
        "folder": digest.folder,
        "vp_id": note_id,
        "vp_private": digest.private or None,
        "vp_started": digest.started.isoformat(),
        "vp_updated": digest.updated.isoformat(),
        "vp_days": " ".join(digest.days),
        "vp_check": " ".join([checksum(content), *checks]),
    }
    if before is None:
        return compose(fields, with_block("", _BLOCK, content))
    if not can_update(before):
        # Privacy must reach even a digest that is no longer ours to regenerate.
        return before.with_fields({"vp_private": True}) if digest.private else before.text
    fields |= corrected
    theirs = before.without_fields(list(fields)).removeprefix("---\n")
    return with_block(compose(fields, "").removesuffix("---\n") + theirs, _BLOCK, content)


def can_update(note: Note) -> bool:
    """False once the person has edited between the markers, perhaps to remove something for good."""
    block = find_block(note.text, _BLOCK)
    is_sound = note.takes_fields and note.text.startswith("---\n")
    return is_sound and block is not None and note.get("vp_check").split()[:1] == [checksum(block[1])]


def corrections(note: Note) -> dict[str, str]:
    checks = dict(zip(_CORRECTABLE, note.get("vp_check").split()[1:], strict=False))
    return {key: note.get(key) for key, check in checks.items() if checksum(note.get(key)) != check}


def parse(note: Note) -> Digest | None:
    """None if the note has lost the front matter of a digest."""
    try:
        started, updated = (_time(note.get(key)) for key in ("vp_started", "vp_updated"))
    except ValueError:
        return None
    block = find_block(note.text, _BLOCK)
    sections: dict[str, list[str]] = {name: [] for name in (_PROMPTS, _REPLY, _FILES, _TOOLS)}
    heading = ""
    for part in re.finditer(_PARTS, block[1] if block else ""):
        heading = part[1] or heading
        if not part[1] and heading in sections:
            sections[heading].append(part[3])
    title = re.match(r"# (.*)", block[1] if block else "")
    return Digest(
        agent=note.get("agent"),
        id=note.get("session"),
        title=re.sub(r"\\(.)", r"\1", title[1]) if title else note.get("title"),
        folder=note.get("folder"),
        started=started,
        updated=updated,
        days=note.get("vp_days").split(),
        prompts=sections[_PROMPTS],
        reply="".join(sections[_REPLY]),
        files=[line for text in sections[_FILES] for line in text.split("\n")],
        tools=[line for text in sections[_TOOLS] for line in text.split("\n")],
        project=note.get("project"),
        private=note.has("vp_private"),
    )


def _time(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.astimezone()


def _content(digest: Digest) -> str:
    sections = {
        _PROMPTS: digest.prompts,
        _REPLY: [digest.reply] if digest.reply else [],
        _FILES: ["\n".join(digest.files)] if digest.files else [],
        _TOOLS: ["\n".join(digest.tools)] if digest.tools else [],
    }
    parts = [f"# {escape(digest.title)}"]
    for heading, texts in sections.items():
        parts += [f"## {heading}", *map(fenced, texts)] if texts else []
    return "\n\n".join(parts)

"""What is kept of a conversation: how it grows, how it reads as a note, and where the vault keeps it.

A digest's `vp_id` is `session-<key>-<machine>`, so it is found wherever the person moves it, and no two machines
ever write one file. The ledger's `imported` records tell a digest that was deleted from one that was never made.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from typing import TypeVar

from pipeline.agents.readers.history import EDITED, Conversation, Skipped
from pipeline.agents.sessions import WRITERS, checksum, digest_paths, note_id, project_label
from pipeline.memory import digests
from pipeline.memory.digests import BLOCK, FIRST_PROMPTS, PROMPT_CHARACTERS, any_says_private, shortened
from pipeline.text.encoding import decode, fingerprint, newline_of, unix_lines
from pipeline.text.frontmatter import Note, Value, compose, yes_or_no
from pipeline.text.markup import inert, one_line, property_text
from pipeline.text.paths import slug
from pipeline.vault import files, layout
from pipeline.vault.blocks import find_block, with_block
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed
from pipeline.vault.records import Imported

IMPORTED, UPDATED, UNCHANGED = "imported", "updated", "unchanged"

_LAST_PROMPTS = 4
_TITLE_CHARACTERS = 80
_LISTED = 300
# A person may correct these two. `vp_check` tells their values, and their edits in the block, from ours.
_CORRECTABLE = ("title", "project")
_BATCH = 500

_Prompt = TypeVar("_Prompt")


@dataclass(frozen=True)
class Digest:
    """Every text is masked."""

    agent: str
    id: str
    title: str
    folder: str
    started: datetime
    updated: datetime
    days: list[str]
    """The local dates on which something was typed."""
    prompts: list[str]
    """The first few, then the last few."""
    reply: str
    files: list[str]
    tools: list[str]
    project: str = ""
    private: bool = False
    """By its project, and for only as long as that is private."""
    says_private: bool = False
    """By a prompt, or by the person's `private: true`. In a code block the prompt's own mark would not count."""


def digest_of(agent: str, identifier: str, said: Conversation, earlier: Digest | None, now: datetime) -> Digest:
    """The digest of a conversation with at least one prompt. It keeps all that `earlier` holds.

    Agents prune and compact their histories, so the source can have lost what the digest still knows.
    """
    prompts = [shortened(prompt.text, PROMPT_CHARACTERS) for prompt in _ends(said.prompts)]
    rewound = said.rewound or Conversation()
    started = _local(said.started) or (earlier.started if earlier else now.replace(microsecond=0))
    title = one_line(shortened(said.title, 2 * _TITLE_CHARACTERS), _TITLE_CHARACTERS)
    untitled = earlier.title if earlier else one_line(prompts[0], _TITLE_CHARACTERS)
    # Days already recorded stay as they are, even if the time zone has changed since.
    known_until = earlier.updated.timestamp() + 1 if earlier else 0
    days = {date.fromtimestamp(time) for _, time in said.prompts if time and time >= known_until}
    digest = Digest(
        agent=agent,
        id=identifier,
        title=property_text(title or untitled) or "Untitled",
        folder=shortened(said.folder, 1000).replace("\n", " "),
        started=started,
        updated=_local(max(said.updated or 0, rewound.updated or 0) or None) or started,
        days=sorted(day.isoformat() for day in days),
        prompts=prompts,
        reply=shortened(said.reply, digests.REPLY_CHARACTERS),
        files=_names(digests.relative(path, said.folder) for path in set(said.files)),
        tools=_names(set(said.tools)),
        project=said.project,
        says_private=any_says_private(prompt.text for prompt in (*said.prompts, *rewound.prompts)),
    )
    if not earlier:
        return replace(digest, days=digest.days or [started.date().isoformat()])
    # Masking again lets a better redactor reach old digests, and keeps their prompts comparable.
    kept = [shortened(prompt, PROMPT_CHARACTERS) for prompt in earlier.prompts]
    taken_back = {shortened(prompt.text, PROMPT_CHARACTERS) for prompt in rewound.prompts} - set(prompts)
    return _grown(replace(earlier, prompts=[prompt for prompt in kept if prompt not in taken_back]), digest)


def _ends(prompts: list[_Prompt]) -> list[_Prompt]:
    return prompts[:FIRST_PROMPTS] + prompts[FIRST_PROMPTS:][-_LAST_PROMPTS:]


def _grown(earlier: Digest, later: Digest) -> Digest:
    is_current = later.updated >= earlier.updated
    opening, closing = earlier.prompts[:FIRST_PROMPTS], earlier.prompts[FIRST_PROMPTS:]
    unmatched, added = Counter(opening), []
    for prompt in later.prompts:
        unmatched[prompt] -= 1
        if unmatched[prompt] < 0:
            added.append(prompt)
    if is_current or not closing:
        closing = [*(prompt for prompt in closing if prompt not in added), *added]
    return replace(
        earlier,
        title=later.title if is_current else earlier.title,
        folder=(is_current and later.folder) or earlier.folder,
        project=later.project or earlier.project,
        updated=max(earlier.updated, later.updated),
        days=sorted({*earlier.days, *later.days}),
        prompts=_ends(opening + closing),
        reply=(is_current and later.reply) or earlier.reply,
        files=_joined(earlier.files, later.files),
        tools=_joined(earlier.tools, later.tools),
        says_private=earlier.says_private or later.says_private,
    )


def _names(names: Iterable[str]) -> list[str]:
    lines = digests.masked("\n".join(name[:1000].replace("\n", " ") for name in sorted(names)[:_LISTED])).split("\n")
    return sorted({line.strip() for line in lines} - {""})


def _joined(earlier: list[str], later: list[str]) -> list[str]:
    return sorted(list(dict.fromkeys([*earlier, *later]))[:_LISTED])


def _local(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(int(time)).astimezone()


def render_digest(digest: Digest, identifier: str, before: Note | None = None) -> str:
    """The note. Of `before`, it keeps all that the person added, corrected or edited."""
    content = _content(digest)
    corrected = corrections(before) if before else {}
    # The check of a corrected value must go on differing from it.
    checks = ["theirs" if key in corrected else checksum(getattr(digest, key)) for key in _CORRECTABLE]
    mark = {"private": True} if digest.says_private else {}
    fields: dict[str, Value | None] = {
        **mark,
        "title": digest.title,
        "date": digest.started.date(),
        "agent": digest.agent,
        "session": digest.id,
        "project": digest.project,
        "folder": digest.folder,
        "vp_id": identifier,
        "vp_private": digest.private or None,
        "vp_started": digest.started.isoformat(),
        "vp_updated": digest.updated.isoformat(),
        "vp_days": " ".join(digest.days),
        "vp_check": " ".join([checksum(content), *checks]),
    }
    if before is None:
        return compose(fields, with_block("", BLOCK, content))
    if not can_update(before):
        # Privacy must reach even a digest that is no longer ours to regenerate.
        return before.with_fields(mark | ({"vp_private": True} if digest.private else {}))
    fields |= corrected
    theirs = before.without_fields(list(fields)).removeprefix("---\n")
    return with_block(compose(fields, "").removesuffix("---\n") + theirs, BLOCK, content)


def _content(digest: Digest) -> str:
    sections = digests.Sections(digest.prompts, digest.reply, digest.files, digest.tools)
    return "\n\n".join([f"# {inert(digest.title)}", *sections.as_markdown()])


def can_update(note: Note) -> bool:
    """False once the person has edited between the markers, perhaps to remove something for good."""
    block = find_block(note.text, BLOCK)
    is_sound = note.takes_fields and note.text.startswith("---\n")
    return is_sound and block is not None and note.get("vp_check").split()[:1] == [checksum(block[1])]


def corrections(note: Note) -> dict[str, str]:
    checks = dict(zip(_CORRECTABLE, note.get("vp_check").split()[1:], strict=False))
    return {key: note.get(key) for key, check in checks.items() if checksum(note.get(key)) != check}


def parse_digest(note: Note) -> Digest | None:
    """None if the note has lost the front matter of a digest."""
    try:
        started, updated = (_time(note.get(key)) for key in ("vp_started", "vp_updated"))
    except ValueError:
        return None
    block = find_block(note.text, BLOCK)
    title = re.match(r"# (.*)", block[1] if block else "")
    return Digest(
        agent=note.get("agent"),
        id=note.get("session"),
        title=re.sub(r"\\(.)", r"\1", title[1]) if title else note.get("title"),
        folder=note.get("folder"),
        started=started,
        updated=updated,
        days=note.get("vp_days").split(),
        **digests.sections_of(note)._asdict(),
        project=note.get("project"),
        private=note.has("vp_private"),
        says_private=bool(yes_or_no(note.get("private"))),
    )


def _time(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.astimezone()


class DigestStore:
    """Finds a conversation's digests, and writes the ones that are this machine's."""

    def __init__(self, catalog: Catalog) -> None:
        self._vault = catalog.vault
        self._paths = digest_paths(catalog)
        self._projects: dict[str, str] = {}
        self._unwritten: dict[str, tuple[str, str]] = {}
        self.failed: dict[str, OSError] = {}
        """By key, the new digests that could not be written after all."""

    def has(self, key: str) -> bool:
        return key in self._paths

    def path_of(self, key: str) -> str:
        """That of a digest that was just kept; this machine's if it has one."""
        if key in self._unwritten:
            return self._unwritten[key][0]
        paths = self._paths.get(key, {})
        return paths.get(self._vault.machine) or min(paths.values(), default="")

    def was_deleted(self, key: str) -> bool:
        return not self.has(key) and key in self._recorded

    @cached_property
    def _recorded(self) -> set[str]:
        return self._vault.ledger.keys(Imported)

    def record(self) -> None:
        """Note this machine's new digests in the ledger, with any that a killed run left out."""
        mine = (key for key, paths in self._paths.items() if self._vault.machine in paths)
        if keys := sorted(set(mine) - self._recorded):
            self._vault.ledger.append(Imported(keys=keys))
            self._recorded.update(keys)

    def keep(self, key: str, agent: str, identifier: str, conversation: Conversation) -> tuple[str, Digest]:
        """Write or update the digest. Gives the outcome and the digest. A new one waits for `flush`."""
        paths = self._paths.get(key, {})
        path = paths.get(self._vault.machine)
        data, note, earlier = self._read(path) if path else (b"", None, self._newest(list(paths.values())))
        if paths and earlier is None:
            raise Skipped(EDITED)
        digest = digest_of(agent, identifier, conversation, earlier, self._vault.now())
        if path and note and earlier:
            if not can_update(note):
                if digest.says_private and self._update(path, key, digest, note, data):
                    return UPDATED, digest
                if digest.updated > earlier.updated:
                    raise Skipped(EDITED)
                return UNCHANGED, earlier
            digest = self._labelled(digest, note)
            return (UPDATED if digest != earlier and self._update(path, key, digest, note, data) else UNCHANGED), digest
        # Another machine's digest is enough, unless the conversation went on here.
        if earlier and digest.updated <= earlier.updated:
            return UNCHANGED, earlier
        digest = self._labelled(digest, None)
        self._create(key, digest)
        return IMPORTED, digest

    def relabel(self) -> tuple[int, bool]:
        """Bring the project and privacy of this machine's digests in line with the settings.

        Gives the number changed, and whether all could be looked at.
        """
        changed, is_whole = 0, True
        for key, paths in self._paths.items():
            if path := paths.get(self._vault.machine):
                try:
                    data, note, digest = self._read(path)
                    if digest and (labelled := self._labelled(digest, note)) != digest:
                        changed += self._update(path, key, labelled, note, data)
                except (OSError, Changed):
                    is_whole = False
        return changed, is_whole

    def _labelled(self, digest: Digest, note: Note | None) -> Digest:
        corrected = corrections(note) if note else {}
        project = corrected["project"] if "project" in corrected else self._project(digest)
        private = self._vault.privacy.covers_project(project)
        says_private = digest.says_private or any_says_private(digest.prompts)
        return replace(digest, project=project, private=private, says_private=says_private)

    def _project(self, digest: Digest) -> str:
        folder = digest.folder
        if not folder:
            return digest.project
        if folder not in self._projects:
            self._projects[folder] = project_label(self._vault, folder)
        found = self._projects[folder]
        # A worktree that has been removed no longer tells which repository it belonged to.
        is_guess = not os.path.isdir(folder) and slug(found) not in map(slug, self._vault.settings.aliases.values())
        return digest.project if digest.project and is_guess else found

    def _read(self, path: str) -> tuple[bytes, Note, Digest | None]:
        data = (self._vault / path).read_bytes()
        note = Note(unix_lines(decode(data)))
        return data, note, parse_digest(note)

    def _newest(self, paths: list[str]) -> Digest | None:
        copies = filter(None, (self._read(path)[2] for path in paths))
        return max(copies, key=lambda digest: digest.updated, default=None)

    def _create(self, key: str, digest: Digest) -> None:
        identifier = note_id(key, self._vault.machine)
        name = f"{digest.started:%Y-%m-%d}-{slug(digest.title, 60) or 'session'}-{fingerprint(identifier, 8)}.md"
        path = f"{layout.SESSIONS}/{digest.agent}/{digest.started:%Y-%m}/{name}"
        if os.path.lexists(self._vault / path):
            raise Skipped(EDITED)
        self._unwritten[key] = (path, render_digest(digest, identifier))
        if len(self._unwritten) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        """Write the new digests, many at once: one after another, most of an import would be waiting for the disk."""
        if not self._unwritten:
            return
        from concurrent.futures import ThreadPoolExecutor

        batch, self._unwritten = self._unwritten, {}
        with ThreadPoolExecutor(WRITERS) as pool:
            writes = {key: pool.submit(files.create, self._vault / path, text) for key, (path, text) in batch.items()}
        for key, write in writes.items():
            try:
                write.result()
                self._paths.setdefault(key, {})[self._vault.machine] = batch[key][0]
            except OSError as error:
                self.failed[key] = error

    def _update(self, path: str, key: str, digest: Digest, note: Note, data: bytes) -> bool:
        text = render_digest(digest, note_id(key, self._vault.machine), note)
        return files.replace(self._vault / path, text.replace("\n", newline_of(decode(data))), expected=data)

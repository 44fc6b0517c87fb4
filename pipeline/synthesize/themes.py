"""Memory/themes/: a file for each theme of a project's cold notes, with a short summary and links."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from pipeline.services.embeddings import VectorCache, open_vectors
from pipeline.services.model import BadReply, Model, ModelDown, object_of, prompt, text_field
from pipeline.services.tokens import head
from pipeline.synthesize.arrivals import Arrival
from pipeline.synthesize.ask_model import as_prose
from pipeline.synthesize.grouping import OTHER, group
from pipeline.synthesize.sources import Member, read_sources
from pipeline.text.encoding import fingerprint, unix_lines
from pipeline.text.frontmatter import compose
from pipeline.text.links import full_path, links_in
from pipeline.text.markup import counted, inert, link, one_line, property_text
from pipeline.text.paths import slug
from pipeline.vault import layout
from pipeline.vault.blocks import find_block, retire_block, write_block
from pipeline.vault.catalog import Catalog
from pipeline.vault.listing import FreeNames
from pipeline.vault.tick import Tick

MOST_SUMMARIES_A_WEEK = 10
"""Adopting a large vault must not keep the model busy for hours. The other themes get their turn in later weeks."""

_BLOCK = "theme"
_SUMMARY_LENGTH = 500
_MOST_EXCERPTS = 30
_EXCERPT_TOKENS = 3000
_SCHEMA = object_of(summary=text_field(_SUMMARY_LENGTH))


class ThemeFile(NamedTuple):
    path: str
    project: str
    name: str
    content: str
    """What lies between our markers."""

    @property
    def members(self) -> list[str]:
        """The paths that our links spell out in full."""
        return [full_path(link, self.path) for link in links_in(self.content)]


def theme_files(catalog: Catalog) -> list[ThemeFile]:
    """Ours. A file that a person made in the same folder has no `vp_theme`, and is left alone."""
    found = []
    for path in sorted(path for path, entry in catalog.entries.items() if entry.kind == "theme"):
        note = catalog.read(path)
        if name := note.get("vp_theme"):
            block = find_block(unix_lines(note.text), _BLOCK)
            found.append(ThemeFile(path, note.get("project"), name, block[1] if block else ""))
    return found


def _last_themes(catalog: Catalog, existing: Sequence[ThemeFile]) -> dict[str, dict[str, str]]:
    """For each project, the theme that each note has so far. It follows a renamed note and a renamed project."""
    vault = catalog.vault
    projects = vault.projects()
    moved = {path: note.path for note in vault.trail.notes.values() for path in note.former_paths}
    themes: dict[str, dict[str, str]] = {}
    for file in existing:
        paths = [path if path in vault.trail.at else moved.get(path, path) for path in file.members]
        if any(catalog.is_private(path) or path in catalog.private.unaccounted for path in paths):
            continue  # The name may have come from the note that is now private, so the rest are grouped anew.
        for path in paths:
            project = file.project if file.project in projects else catalog.vault.folders.project_of(path) or ""
            themes.setdefault(project, {})[path] = file.name
    return themes


class ThemeWriter:
    def __init__(self, catalog: Catalog, tick: Tick, model: Model, existing: Sequence[ThemeFile]) -> None:
        self._vault, self._catalog, self._tick, self._model = catalog.vault, catalog, tick, model
        self._existing = existing
        self._was_in = _last_themes(catalog, existing)
        self._names = FreeNames()
        self._summaries_left = MOST_SUMMARIES_A_WEEK

    def write(self, project: str, notes: Sequence[Member]) -> bool:
        """Bring one project's themes up to date. Tells whether any file changed."""
        existing = [file for file in self._existing if file.project == project]
        by_name = {file.name: file for file in existing}
        groups = {property_text(name): members for name, members in self._group(project, notes).items()}
        changed = [self._retire(file) for file in existing if file.name not in groups or by_name[file.name] != file]
        for name, members in groups.items():
            old = by_name.get(name)
            path = old.path if old else self._new_path(project, name)
            content = self._content(
                name, sorted(members, key=lambda note: (note.day, note.path), reverse=True), path, old
            )
            changed.append(write_block(self._vault / path, _BLOCK, content, heading=_heading(project, name)))
        return any(changed)

    def _group(self, project: str, notes: Sequence[Member]) -> dict[str, list[Member]]:
        """Only a newcomer sets grouping off, so a second pass changes nothing, with the embedding model or without."""
        was_in = self._was_in.get(project, {})
        if all(note.path in was_in for note in notes):
            groups: dict[str, list[Member]] = {}
            for note in notes:
                groups.setdefault(was_in[note.path], []).append(note)
            return groups
        return group(notes, project, was_in, self._vectors)

    @cached_property
    def _vectors(self) -> VectorCache | None:
        return open_vectors(self._catalog.cache, download=True)

    def _new_path(self, project: str, name: str) -> str:
        stem = "-".join(filter(None, [slug(project, 60), slug(name, 60)])) or _BLOCK
        return f"{layout.THEMES}/{self._names.claim(self._vault / layout.THEMES, f'{stem}.md')}"

    def _content(self, name: str, members: list[Member], path: str, old: ThemeFile | None) -> str:
        lines = [
            f"- {note.day} {link(note.path, note.title, source=path)}"
            + f": {inert(note.summary)}" * (note.summary not in ("", note.title))
            for note in members
        ]
        listing = "\n".join(lines)
        stamp = f"<!-- summary of {fingerprint(listing, 8)} -->"
        if old and stamp in old.content:
            return old.content
        if name != OTHER and (summary := self._summary(name, members)):
            return f"{inert(summary)}\n\n*Summary by {inert(one_line(self._model.name or ''))}.* {stamp}\n\n{listing}"
        return f"{inert(_extracted_summary(name, members))}\n\n*Listed without a model.*\n\n{listing}"

    def _summary(self, name: str, members: list[Member]) -> str:
        """Empty if no model gives one now. Nothing waits for that: a later week asks again."""
        if self._summaries_left <= 0 or self._tick.seconds_left() <= 0:
            return ""
        self._summaries_left -= 1
        try:
            if not self._model.name:
                return ""
            notes = self._excerpts(members[:_MOST_EXCERPTS])
            reply = self._model.ask(prompt(self._vault, "theme"), f"Theme: {name}\n\n{notes}", _SCHEMA, max_tokens=400)
        except (BadReply, ModelDown):
            return ""
        return as_prose(reply.get("summary"), _SUMMARY_LENGTH)

    def _excerpts(self, members: list[Member]) -> str:
        """From the notes themselves: their one-line summaries may be a model's own words."""
        sources = read_sources(self._catalog, [Arrival("", note.path, self._vault.now()) for note in members])
        share = _EXCERPT_TOKENS // len(members)
        return "\n".join(f"- {source.title}: {one_line(head(source.text, share))}" for source in sources)

    def _retire(self, file: ThemeFile) -> bool:
        """Delete a theme that has no notes left, unless a person has added to its file."""
        heading = _heading(file.project, file.name)
        return retire_block(self._vault / file.path, _BLOCK, "No notes have this theme any more.", heading=heading)


def _heading(project: str, name: str) -> str:
    return compose({"project": project, "vp_theme": name}, f"# {inert(one_line(project))}: {inert(name)}\n")


def _extracted_summary(name: str, members: list[Member]) -> str:
    first, last = members[-1].day, members[0].day
    span = f"from {first}" if first == last else f"from {first} to {last}"
    count = counted(len(members), "older note")
    if name == OTHER:
        return f"{count} that share no theme, {span}."
    themes = [theme.lower() for note in members for theme in note.themes if theme.lower() != name]
    also = [theme for theme, times in Counter(themes).most_common(4) if times > 1]
    return f"{count} on {name}, {span}." + f" Also about: {', '.join(also)}." * bool(also)

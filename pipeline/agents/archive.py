"""The digests in a vault: finding a conversation's, and writing the ones that are this machine's.

A digest's `vp_id` is `session-<key>-<machine>`, so it is found wherever the person moves it, and no two machines
ever write one file. The ledger's `imported` records tell a digest that was deleted from one that was never made.
"""

import os
from dataclasses import replace
from functools import cached_property

from pipeline.agents import digest_note
from pipeline.agents.digest import Digest, Gist, digest_of
from pipeline.agents.folders import project_label
from pipeline.agents.readers.conversation import Skipped
from pipeline.agents.report import EDITED, IMPORTED, UNCHANGED, UPDATED
from pipeline.agents.sessions import WRITERS, digest_paths, note_id
from pipeline.text.encoding import decode, fingerprint, newline_of, unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.paths import slug
from pipeline.vault import files, layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import Changed
from pipeline.vault.records import Imported

_BATCH = 500


class Archive:
    def __init__(self, catalog: Catalog) -> None:
        self._vault = catalog.vault
        self._paths = digest_paths(catalog)
        self._projects: dict[str, str] = {}
        self._unwritten: dict[str, tuple[str, str]] = {}
        self.failed: dict[str, OSError] = {}
        """By key, the new digests that could not be written after all."""

    def has(self, key: str) -> bool:
        return key in self._paths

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

    def keep(self, key: str, agent: str, identifier: str, gist: Gist) -> tuple[str, Digest]:
        """Write or update the digest. Gives the outcome and the digest. A new one waits for `flush`."""
        paths = self._paths.get(key, {})
        path = paths.get(self._vault.machine)
        data, note, earlier = self._read(path) if path else (b"", None, self._newest(list(paths.values())))
        if paths and earlier is None:
            raise Skipped(EDITED)
        digest = digest_of(agent, identifier, gist, earlier, self._vault.now())
        if path and note and earlier:
            if not digest_note.can_update(note):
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
        corrected = digest_note.corrections(note) if note else {}
        project = corrected["project"] if "project" in corrected else self._project(digest)
        return replace(digest, project=project, private=self._vault.privacy.covers_project(project))

    def _project(self, digest: Digest) -> str:
        folder = digest.folder
        if folder not in self._projects:
            self._projects[folder] = project_label(self._vault, folder)
        found = self._projects[folder]
        # A worktree that has been removed no longer tells which repository it belonged to.
        is_guess = not os.path.isdir(folder) and slug(found) not in map(slug, self._vault.settings.aliases.values())
        return digest.project if digest.project and is_guess else found

    def _read(self, path: str) -> tuple[bytes, Note, Digest | None]:
        data = (self._vault / path).read_bytes()
        note = Note(unix_lines(decode(data)))
        return data, note, digest_note.parse(note)

    def _newest(self, paths: list[str]) -> Digest | None:
        digests = filter(None, (self._read(path)[2] for path in paths))
        return max(digests, key=lambda digest: digest.updated, default=None)

    def _create(self, key: str, digest: Digest) -> None:
        identifier = note_id(key, self._vault.machine)
        name = f"{digest.started:%Y-%m-%d}-{slug(digest.title, 60) or 'session'}-{fingerprint(identifier, 8)}.md"
        path = f"{layout.SESSIONS}/{digest.agent}/{digest.started:%Y-%m}/{name}"
        if os.path.lexists(self._vault / path):
            raise Skipped(EDITED)
        self._unwritten[key] = (path, digest_note.render(digest, identifier))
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
        text = digest_note.render(digest, note_id(key, self._vault.machine), note)
        return files.replace(self._vault / path, text.replace("\n", newline_of(decode(data))), expected=data)

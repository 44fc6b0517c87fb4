"""Take the drops that have settled, notes before the files that may be their attachments."""

import re
from functools import cached_property
from itertools import groupby

from pipeline.normalize import formats
from pipeline.normalize.attachments import Pool
from pipeline.normalize.draft import Draft, Drop, Links, Unreadable
from pipeline.normalize.folders import folders_in_links, kept_folder
from pipeline.normalize.intake import Intake
from pipeline.normalize.noting import attachments_for, plan_note
from pipeline.normalize.plans import Plan
from pipeline.normalize.strays import Strays, came_early
from pipeline.normalize.updating import plan_update
from pipeline.normalize.waiting import STAGE, Found
from pipeline.text.encoding import decode
from pipeline.text.links import links_in
from pipeline.text.paths import fold, folder_of, name_of, stem_of
from pipeline.vault import layout
from pipeline.vault.errors import Changed, VaultError

_EMPTY_FOR_SECONDS = 24 * 3600


class Taker:
    def __init__(self, intake: Intake, found: list[Found], ready: list[Found]) -> None:
        self._intake, self._vault, self._tick, self._commits = intake, intake.vault, intake.tick, intake.commits
        self._early = came_early(self._vault)
        self._found, self._ready = found, {*ready, *self._early}
        self._pool = Pool([*found, *self._early], self._vault.folders.review)
        self._strays = Strays(intake)
        self._needed: set[Found] = set()
        """Files that a drop which is still waiting will want."""

    def take(self, due: list[Found]) -> None:
        # By stem, so that of `a.md` and `a copy.md` the first becomes the note.
        ordered = sorted(due, key=lambda drop: (_turn(drop), drop.top_folder, stem_of(drop.path)))
        for _, turn in groupby(self._tick.each("Reading drops", ordered), _turn):
            self._strays = Strays(self._intake)
            tried = []
            for drop in turn:
                tried.append(drop)
                if drop in self._ready and drop not in self._needed:
                    with self._commits.guarding(drop):
                        self._take(drop)
            self._commits.flush()
            for drop in tried if self._pool else ():
                if drop not in self._commits.taken:
                    self._reserve_for(drop)
        self._clear_review()

    def _clear_review(self) -> None:
        """Of the files that a note has now claimed."""
        strays = Strays(self._intake)
        for file in self._early:
            with self._commits.guarding(file):
                if strays.went_with_note(file):
                    self._commits.add(Plan(file, file.read()))
        self._commits.flush()

    def _reserve_for(self, drop: Found) -> None:
        if formats.is_note(drop.name) and drop.size <= layout.MAX_FILE_BYTES:
            try:
                referred = self._pool.referred_to(drop, decode(drop.file.read_bytes()))
                self._needed.update(filter(None, referred.values()))
            except OSError:  # Any file beside it could be one that it refers to.
                beside = (file for file in self._found if file.top_folder == drop.top_folder)
                self._needed.update(file for file in beside if not formats.has_reader(file.name))
        if formats.has_reader(drop.name):
            self._needed.update(self._pool.recordings_of(drop), self._pool.parts_of(drop))

    def _take(self, drop: Found) -> None:
        if drop.origin == "inbox" and self._belongs_in_inbox(drop):
            return
        if not _fits(drop):
            reason = f"it is larger than the limit of {layout.MAX_FILE_BYTES // 1_000_000} MB"
            if drop.origin == "external":
                raise VaultError(reason)
            self._commits.add(self._intake.refusal(drop, None, reason))
            return
        data = drop.read()
        if not formats.is_note(drop.name) and self._strays.went_with_note(drop):
            self._commits.add(Plan(drop, data))
        elif not formats.is_note(drop.name) and (plan := self._strays.plan(drop, data)):
            self._commits.add(plan)
        elif _is_blank(data):
            self._wait_for_content(drop, data)
        else:
            self._read(drop, data)

    def _read(self, drop: Found, data: bytes) -> None:
        try:
            found = formats.read(Drop(drop.name, data))
        except Unreadable as error:
            self._commits.add(self._intake.refusal(drop, data, str(error)))
            return
        if isinstance(found, Links):
            from pipeline.normalize.linking import take_links

            take_links(self._intake, drop, data, found)
        else:
            self._commits.add(self._plan(drop, data, found))

    def _plan(self, drop: Found, data: bytes, draft: Draft) -> Plan:
        referred = self._pool.referred_to(drop, draft.body) if draft.kind in ("markdown", "text") else {}
        referred = {reference: file if file and _fits(file) else None for reference, file in referred.items()}
        spoken = formats.can_hold_speech(drop.name)
        recordings = list(filter(_fits, self._pool.recordings_of(drop))) if spoken else []
        parts = list(filter(_fits, self._pool.parts_of(drop))) if draft.kind == "page" else []
        if not self._ready.issuperset([*filter(None, referred.values()), *recordings, *parts]):
            raise Changed(drop.path)
        attachments = attachments_for(drop, draft, referred, recordings)
        plan = plan_update(self._intake, drop, data, draft, attachments) if drop.origin == "external" else None
        plan = plan or plan_note(self._intake, drop, data, draft, attachments, self._kept_folder(drop))
        plan.enclosed = {item.source: item.data for item in attachments if item.source}
        plan.enclosed |= {file: file.read() for file in parts}
        plan.fields["awaits"] = self._strays.yet_to_arrive(item.target for item, file in referred.items() if not file)
        return plan

    def _kept_folder(self, drop: Found) -> str:
        home = self._commits.home_of(drop)
        return "" if folder_of(drop.path) == home else kept_folder(drop.path, home, self._folders_in_links)

    @cached_property
    def _folders_in_links(self) -> set[str]:
        return folders_in_links([file for file in self._found if formats.is_note(file.name) and _fits(file)])

    def _wait_for_content(self, drop: Found, data: bytes) -> None:
        """Editors and browsers make the file first and fill it later."""
        if drop.origin != "incoming":
            return
        if self._vault.now().timestamp() - drop.stamp[1] / 1e9 > _EMPTY_FOR_SECONDS:
            self._commits.add(self._intake.refusal(drop, data, "it is empty, and has been for a day"))
        else:
            self._tick.report(STAGE, drop.path, "waiting", "it is empty so far")

    def _belongs_in_inbox(self, drop: Found) -> bool:
        """Whether a file in the Inbox is a note that is already recorded, or the attachment of one."""
        if drop.path in self._commits.placed or drop.path in self._vault.trail.at:
            return True
        return not formats.is_note(drop.name) and fold(drop.name) in self._used_in_inbox

    @cached_property
    def _used_in_inbox(self) -> set[str]:
        """Names of the files that held notes, and notes that wait to be filed, refer to."""
        waiting = {file.path for file in self._found}
        paths = [
            path
            for path in self._intake.catalog.entries
            if folder_of(path) == self._vault.folders.inbox and path not in waiting
        ]
        texts = (self._vault.read_text(path) or "" for path in paths)
        return {fold(name_of(link.target)) for text in texts for link in links_in(text)}


def _turn(drop: Found) -> tuple[bool, int, bool]:
    """Notes, then other things that can be read, then the rest.

    The Inbox comes last: what a crash left there must be claimed by the drop that it was made from.
    """
    rank = 0 if formats.is_note(drop.name) else 1 if formats.has_reader(drop.name) else 2
    return drop.origin == "inbox", rank, "_files/" in drop.path


def _fits(file: Found) -> bool:
    return file.size <= layout.MAX_FILE_BYTES


def _is_blank(data: bytes) -> bool:
    return re.fullmatch(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\0\s]*+", data) is not None

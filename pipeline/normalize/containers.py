"""Drops that make no note themselves: a zip, a chat export, and the files that a notes app keeps for itself."""

import json
import os
from contextlib import suppress
from itertools import count

from pipeline.normalize.attachments import Parcel
from pipeline.normalize.kinds import Unconvertible
from pipeline.normalize.kinds.archive import Unpacked, unpack
from pipeline.normalize.kinds.capped import capped
from pipeline.normalize.names import bare
from pipeline.normalize.plan import Plan, commented_on
from pipeline.normalize.preview import Preview
from pipeline.normalize.scan import Drop, extension_of, is_apps_own, is_archive
from pipeline.text.chat_exports import exporter_of, lists_in
from pipeline.text.markup import counted
from pipeline.text.paths import folder_of, safe_name, unmarked
from pipeline.vault import layout
from pipeline.vault.records import Dropped

_BUNDLES = (".textpack", ".bearnote")


def for_container(preview: Preview, drop: Drop, data: bytes) -> Plan | None:
    """None for any other drop. Raises Unconvertible."""
    if any(record.outcome == "archived" for record in preview.progress(drop)):
        return Plan(drop, data)
    if is_apps_own(drop.path):
        return Plan(drop, data, Dropped(drop.path, "archived", reason="it is an app's own file, and no note"))
    is_private = preview.is_private(drop) or drop.path in preview.vault.trail.private_drops
    if exporter := _exporter(drop.name, data):
        return _for_export(preview, drop, data, exporter, is_private)
    return _for_zip(preview, drop, data, is_private) if is_archive(drop.name) else None


def leaving_containers(parcel: Parcel) -> Parcel:
    """A comment's note gets a copy of a zip or an export. The dropped one is left, to be opened in its turn."""
    left = set()
    for item in commented_on(parcel, parcel.attachments):
        with suppress(Unconvertible):  # The note will say why.
            left |= {item.source} if opens(item.path, item.data) else set()
    return parcel._replace(enclosed={file: data for file, data in parcel.enclosed.items() if file not in left})


def opens(name: str, data: bytes) -> bool:
    """False if it is no container. Raises Unconvertible for one that is refused."""
    return bool(_exporter(name, data) or (is_archive(name) and capped(unpack, data)))


def _exporter(name: str, data: bytes) -> str:
    if is_archive(name):
        return capped(exporter_of, data)
    return exporter_of(data) if extension_of(name) == ".json" else ""


def _for_export(preview: Preview, drop: Drop, data: bytes, exporter: str, is_private: bool) -> Plan:
    """The import step makes the digests, from the archived original."""
    if is_private and not preview.vault.privacy.covers_project(preview.project_of(drop)):
        raise Unconvertible("it is private, and digests can only be so through a private project; drop it for one")
    reason = f"it has {counted(capped(_conversations_in, data), 'conversation')}, for {layout.SESSIONS}/{exporter}"
    return Plan(drop, data, Dropped(drop.path, "archived", reason=reason, export=exporter))


def _conversations_in(data: bytes) -> int:
    """Under the cap, so the import that follows is known to fit."""
    try:
        return sum(len(json.loads(listed)) for listed in lists_in(data))
    except ValueError as error:
        raise Unconvertible(f"it is a chat export that cannot be read: {error}") from None


def _for_zip(preview: Preview, drop: Drop, data: bytes, is_private: bool) -> Plan:
    found = capped(unpack, data)
    folder = _folder_for(preview, drop, data, found)
    return Plan(
        drop,
        data,
        Dropped(drop.path, "archived", reason=f"{counted(len(found.files), 'file')} unpacked"),
        beside={f"{folder}/{path}": content for path, content in found.files.items()},
        saved_ns={f"{folder}/{path}": time for path, time in found.saved_ns.items()},
        drops_privately=is_private or found.is_private,
    )


def _folder_for(preview: Preview, drop: Drop, data: bytes, found: Unpacked) -> str:
    """Where the zip lies, under its name: the same at each try, unless other files are in the way."""
    parent = folder_of(drop.path) if drop.origin == "incoming" else preview.vault.folders.incoming
    stem = safe_name(bare(unmarked(drop.name, data)))
    ending = ".textbundle" if extension_of(drop.name) in _BUNDLES and "info.json" in found.files else ""
    folders = (f"{parent}/{stem}{f' {number}' * (number > 1)}{ending}" for number in count(1))
    return next(folder for folder in folders if _has_room(preview, folder, found))


def _has_room(preview: Preview, folder: str, found: Unpacked) -> bool:
    vault = preview.vault
    if vault.is_through_link(folder) or (vault / folder).is_file():
        return False
    targets = {f"{folder}/{path}": content for path, content in found.files.items()}
    in_use = (path for path in targets if path in preview.placed or os.path.lexists(vault / path))
    return all(preview.holds(path, targets[path]) for path in in_use)

"""Which files link to which names. A file is read for this once, until it changes."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from pipeline.text.encoding import decode, encode
from pipeline.text.links import Link, links_in, links_in_canvas, name_key
from pipeline.text.paths import is_markdown
from pipeline.vault import layout
from pipeline.vault.blocks import without_blocks
from pipeline.vault.catalog import Catalog
from pipeline.vault.listing import Stamp, stamp_of
from pipeline.vault.root import Vault

NEVER_EDITED: tuple[layout.Kind, ...] = ("state", "roadmap", "draft", "suggestions", "instructions")

# Copies of what was written outside the vault, whose links were never meant for it.
_FOREIGN: tuple[layout.Kind, ...] = ("session", "unreviewed")
_SHELF = "link-targets"


def links_of(vault: Vault, path: str, text: str, *, hidden_too: bool = False) -> list[Link]:
    """Without those between our markers, which are written anew. The log of proposals never is."""
    if not is_markdown(path):
        return links_in_canvas(text)
    if "<!-- vaultpipe:" in text and vault.folders.kind_of(path) != "suggestions":
        lines = zip(text.split("\n"), without_blocks(text).split("\n"), strict=True)
        text = "\n".join(line if kept else " " * len(line) for line, kept in lines)
    return links_in(text, hidden_too=hidden_too)


class LinkIndex:
    """Of the notes and canvases among these paths. It parses none, so it also has what only looks like a link."""

    def __init__(self, catalog: Catalog, paths: Iterable[str]) -> None:
        self._vault, self._entries = catalog.vault, catalog.entries
        stored = catalog.cache.get_all(_SHELF)
        self._targets: dict[str, list[str]] = {}
        fresh = {}
        for path in paths:
            # A file that cannot be read now keeps its last stamp, and so the links that it last had.
            try:
                if stamp := self._stamp(path):
                    version = b"%d %d %d" % stamp
                    row = stored.get(path, b"")
                    if row.partition(b"\0")[0] != version:
                        row = fresh[path] = b"\0".join([version, *map(encode, self._read(path))])
                    if len(row) > len(version):
                        self._targets[path] = row.decode().split("\0")[1:]
            except (OSError, UnicodeEncodeError):
                continue
        catalog.cache.put_many(_SHELF, fresh)
        if len(stored) > 2 * len(self._entries):
            catalog.cache.keep_only(_SHELF, self._entries)

    def targets_in(self, path: str) -> list[str]:
        return self._targets.get(path, [])

    def naming(self, key: str) -> list[tuple[str, str]]:
        """Each file with each of its targets that has this `name_key`."""
        return [(path, target) for target, paths in self._by_name.get(key, ()) for path in paths]

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, list[str]]]]:
        holders, by_name = defaultdict(list), defaultdict(list)
        for path, targets in self._targets.items():
            for target in targets:
                holders[target].append(path)
        for target, paths in holders.items():
            by_name[name_key(target)].append((target, paths))
        return by_name

    def _stamp(self, path: str) -> Stamp | None:
        if entry := self._entries.get(path):
            return None if entry.kind in _FOREIGN else entry[1:4]
        if not (is_markdown(path) or path.endswith(".canvas")):
            return None
        path.encode()  # The cache cannot hold a name that is not valid UTF-8.
        stamp = stamp_of((self._vault / path).stat())
        return stamp if stamp[2] <= layout.MAX_FILE_BYTES else None

    def _read(self, path: str) -> Iterable[str]:
        with open(f"{self._vault.root}/{path}", "rb") as file:
            links = links_of(self._vault, path, decode(file.read()), hidden_too=True)
        return dict.fromkeys(target for link in links for target in link.readings)

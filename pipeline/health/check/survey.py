"""One reading of the whole vault, archive aside."""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pipeline.health.check.content import RULES, Finding, find_secrets, find_style
from pipeline.health.check.recovery import recoverable
from pipeline.text.encoding import decode, fingerprint, unix_lines
from pipeline.text.frontmatter import Note
from pipeline.text.links import Link, Resolver, links_in
from pipeline.text.markup import one_line
from pipeline.text.paths import fold, folder_of, is_markdown, name_of
from pipeline.text.secrets import mask
from pipeline.vault import layout
from pipeline.vault.cache import Cache
from pipeline.vault.errors import VaultError, reason_of
from pipeline.vault.inheritance import carries_privacy
from pipeline.vault.layout import Folders
from pipeline.vault.listing import files_under, scan
from pipeline.vault.privacy import Marks
from pipeline.vault.relink.meanings import misled
from pipeline.vault.root import Vault

_ARRIVAL = f"{layout.CONTEXT}/MyContext.md"
_INDEXED = ("note", "task", "decision", "context")
# The other kinds are logs, copies or templates. Their links were written for another time or place.
_LINKS_CHECKED = (*_INDEXED, "index", "state", "roadmap", "draft", "memory", "theme")
_TEXT_ATTACHMENTS = (
    ".txt .text .markdown .csv .tsv .json .jsonl .toml .yaml .yml .ini .cfg .conf .env .xml .html .canvas .base .log"
    " .pem .key .sh .py .js .ts .sql .tf .url .eml"
)
_HIDDEN_SECRETS = (".env", ".env.local", ".envrc", ".netrc")
_TARGETS_NAMED = 3
_SHELF = "check.files"
_JUDGING = ("text/**/*.py", "health/check/*.py", "vault/*.py")


class Survey(NamedTuple):
    files: int
    findings: list[Finding]
    """In the order of the rules, then by path."""


class _Page(NamedTuple):
    links: dict[Link, int]
    """Each with the number of its line."""
    aliases: list[str]
    private: bool


def survey(vault: Vault) -> Survey:
    paths, unreadable = files_under(vault.folders, vault.root, "", vault.folders.incoming)
    ignored = scan(vault.folders, vault.root).ignored if vault.folders.table else []
    findings: list[Finding] = []
    pages: dict[str, _Page] = {}
    readable = [path for path in paths if _is_text(path)] + _hidden_secrets(vault, paths)
    for path, found, page in _examined(vault, readable, unreadable):
        findings += found
        pages |= {path: page} if page else {}
    findings += [Finding("unreadable", path, None, reason) for path, reason in unreadable.items()]
    findings += _collisions([*paths, *(vault.folders.of_project(project) for project in vault.projects())])
    findings += _link_findings(vault, pages, Resolver([*paths, *unreadable, *ignored]))
    order = list(RULES)
    findings = [finding._replace(message=one_line(finding.message, 200)) for finding in findings]
    findings += [finding._replace(message=mask(finding.message)) for finding in recoverable(vault)]  # Never cut short.
    findings.sort(key=lambda finding: (order.index(finding.rule), finding.path, finding.line or 0))
    return Survey(len(readable), [finding._replace(path=mask(finding.path)) for finding in findings])


def _examined(
    vault: Vault, paths: list[str], unreadable: dict[str, str]
) -> Iterator[tuple[str, list[Finding], _Page | None]]:
    """Every file is read, but judged again only if its bytes have changed, or the code that judges it.

    Nothing is kept of a private one: only the next `check` would learn that it has been deleted.
    """
    package = Path(__file__).parents[2]
    code = fingerprint(b"".join(file.read_bytes() for part in _JUDGING for file in sorted(package.glob(part))))
    with closing(Cache(vault.local.cache)) as cache:
        known, kept = cache.get_all(_SHELF), dict[str, bytes]()
        for path in paths:
            try:
                data = _read(vault, path)
            except (OSError, VaultError) as error:
                unreadable[path] = reason_of(error)
                continue
            key = fingerprint(ascii((code, path, vault.folders.kind_of(path))).encode() + data, 32)
            stored = known.get(key) or json.dumps(_examine(vault.folders, path, unix_lines(decode(data)))).encode()
            found, links, aliases, marks = json.loads(stored)
            is_private = vault.privacy.covers(path, Marks(*marks or ()))
            kept |= {} if is_private else {key: stored}
            page = _Page({Link(*link): line for link, line in links}, aliases, is_private) if marks else None
            yield path, list(map(Finding._make, found)), page
        cache.put_many(_SHELF, {key: kept[key] for key in kept.keys() - known.keys()})
        if known.keys() - kept.keys():
            cache.keep_only(_SHELF, kept)


def _examine(
    folders: Folders, path: str, text: str
) -> tuple[list[Finding], list[tuple[Link, int]], list[str], Marks | None]:
    """What one file tells by itself: findings and, if it is a page, its links, aliases and marks."""
    findings, text = find_secrets(folders, path, text)
    if not is_markdown(path) or folders.kind_of(path) == "drop" or layout.is_conflict_copy(path):
        return findings, [], [], None
    note = Note(text)
    findings += find_style(folders, path, note)
    return findings, list(_links_by_line(text)), note.get_list("aliases"), Marks.of(note)


def _hidden_secrets(vault: Vault, paths: list[str]) -> list[str]:
    """Hidden files belong to other programs, but these exist to hold credentials, and they sync like any other."""
    folders = sorted({"", *map(folder_of, paths)})
    candidates = (posixpath.join(folder, name) for folder in folders for name in _HIDDEN_SECRETS)
    return [path for path in candidates if os.path.isfile(f"{vault.root}/{path}") and not (vault / path).is_symlink()]


def _is_text(path: str) -> bool:
    return is_markdown(path) or os.path.splitext(path)[1].lower() in ("", *_TEXT_ATTACHMENTS.split())


def _read(vault: Vault, path: str) -> bytes:
    with open(f"{vault.root}/{path}", "rb") as file:
        if os.fstat(file.fileno()).st_size > layout.MAX_FILE_BYTES:
            raise VaultError(f"larger than {layout.SIZE_LIMIT}")
        return file.read()


def _collisions(paths: Iterable[str]) -> Iterator[Finding]:
    spellings: dict[tuple[str, str], set[str]] = {}
    for path in paths:
        while path and path not in (alike := spellings.setdefault((folder_of(path), fold(path)), set())):
            alike.add(path)
            path = folder_of(path)
    for first, *others in map(sorted, spellings.values()):
        if others:
            yield Finding("name-collision", first, None, f"collides with {', '.join(map(name_of, others))}")


def _link_findings(vault: Vault, pages: dict[str, _Page], resolver: Resolver) -> Iterator[Finding]:
    aliases = {fold(alias): path for path, page in pages.items() for alias in page.aliases}
    leads_to: dict[str, set[str]] = {}
    for path, page in pages.items():
        ends = [(link, resolver.resolve(link.target, path) or aliases.get(fold(link.target))) for link in page.links]
        leads_to[path] = {end for _, end in ends if end}
        broken = [link for link, end in ends if not end and _promises_a_file(link) and not _is_there(vault, link, path)]
        if broken and vault.folders.kind_of(path) in _LINKS_CHECKED:
            yield _broken_links(path, broken, page.links[broken[0]])
    yield from _misled_links(vault, pages, resolver)
    # Until the first tick has written the hub there is nothing to be reached from.
    if indexes := [path for path in pages if vault.folders.kind_of(path) == "index"]:
        for path in pages.keys() - reachable([*indexes, _ARRIVAL], leads_to):
            waits = vault.folders.place_of(path) in (vault.folders.inbox, vault.folders.review)
            if vault.folders.kind_of(path) not in _INDEXED or waits or pages[path].private:
                continue
            if not ((known := vault.trail.at.get(path)) and carries_privacy(vault.privacy, known)):
                yield Finding("unreached", path, None, "")


def _misled_links(vault: Vault, pages: dict[str, _Page], resolver: Resolver) -> Iterator[Finding]:
    for path, meant in misled(vault).items():
        for link, line in (
            pages[path].links.items() if path in pages and vault.folders.kind_of(path) != "suggestions" else ()
        ):
            for target in filter(meant.__contains__, link.readings):
                if resolver.resolve(target, path) != (file := meant[target]) and (vault / file).exists():
                    shown = "a private note" if file in pages and pages[file].private else file
                    yield Finding("misled-link", path, line, f"{link.target} meant what is now {shown}")


def _links_by_line(text: str) -> Iterator[tuple[Link, int]]:
    line, position = 1, 0
    for link in links_in(text):
        line, position = line + text.count("\n", position, link.start), link.start
        yield link, line


def _promises_a_file(link: Link) -> bool:
    """Brackets also come from formulas, shell tests and unfilled templates, and web pages link from their root."""
    if link.form == "wiki":
        is_shell_test = re.search(r"^(?:!|-\w) | (?:-\w\w|[=!]=|=~) ", link.target)
        return not is_shell_test and not re.search(r"^[^\w]*$|^[\d\s.-]*,[\d\s,.-]*$|^:\w+:$|\{\{|\$", link.target)
    is_a_site = re.match(r"[/~]|www\.|[\w.-]+\.(?:com|org|net|edu|io|dev)(?:/|$)", link.target)
    return link.form in ("inline", "angled") and not is_a_site and bool(re.search(r"\.[A-Za-z]\w{1,5}$", link.target))


def _is_there(vault: Vault, link: Link, source: str) -> bool:
    """Though not listed: a folder, a hidden or archived file, one outside the vault, or one that a tick will write."""
    if vault.folders.kind_of(f"{link.target}.md") == "generated" or f"{link.target}.md" == layout.INDEX:
        return True
    stems = (posixpath.join(folder_of(source), link.target), link.target)
    return any(os.path.lexists(f"{vault.root}/{stem}{extension}") for stem in stems for extension in ("", ".md"))


def _broken_links(path: str, links: list[Link], line: int) -> Finding:
    """One finding a file: in a wiki, links to unwritten notes come by the dozen."""
    targets = list(dict.fromkeys(link.target for link in links))
    named = one_line(", ".join(targets[:_TARGETS_NAMED]), 150)
    more = f" and {len(targets) - _TARGETS_NAMED} more" if len(targets) > _TARGETS_NAMED else ""
    return Finding("broken-link", path, line, named + more)


def reachable(starts: Iterable[str], leads_to: dict[str, set[str]]) -> set[str]:
    reached = set(starts)
    pending = list(reached)
    while pending:
        new = leads_to.get(pending.pop(), set()) - reached
        reached |= new
        pending += new
    return reached

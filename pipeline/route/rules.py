"""Explicit instructions, which win over every opinion: a drop folder, front matter, a tag or a rule."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from urllib.parse import urlsplit

from pipeline.route.decide import Decision
from pipeline.text.frontmatter import ADDED, Note
from pipeline.text.gist import tags_of
from pipeline.text.paths import fold, folder_of, match_name, name_of
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import FILED_KINDS, Folders
from pipeline.vault.listing import spelt_on_disk
from pipeline.vault.privacy import PROJECTS
from pipeline.vault.root import Vault
from pipeline.vault.settings import Rule
from pipeline.vault.views import Whereabouts

_NO_PROJECT = ("", "none")


def place_named(folders: Folders, typed: str, projects: list[str]) -> str | None:
    """The place that a person means by `garden`, `#garden/beds`, `[[Projects/Garden]]` or `ideas`."""
    exact = folders.label_of(typed)
    if exact in projects:  # A name may hold the very marks that are stripped below.
        return folders.of_project(exact)
    name = typed.strip().strip("[]/").lstrip("#").partition("|")[0]
    for parent in (*folders.project_folders, *folders.former_project_folders, "project"):
        *above, last = name.split("/")[: parent.count("/") + 2]
        if fold("/".join(above)) == fold(parent):
            inside = [one for one in projects if folder_of(folders.of_project(one)) == parent]
            among = inside if parent in folders.project_folders else [one for one in projects if "/" not in one]
            homes = {name_of(one): folders.of_project(one) for one in among}
            return homes.get(match_name(last, list(homes)) or "")
    for spelling in (name, name.partition("/")[0]):
        if project := match_name(spelling, projects):
            return folders.of_project(project)
    places = (*folders.roles.items(), *((place, place) for place in folders.general_places))
    return {
        fold(spelling): place
        for called, place in places
        for spelling in (called, name_of(called), name_of(called).lstrip("_"), called.replace("/_", "/"))
    }.get(fold(name))


def folder_named(vault: Vault, typed: str, projects: list[str]) -> str:
    """As `place_named`, or any folder that exists and can take notes. Only the owner's own words come here."""
    folders, path = vault.folders, typed.strip().replace("\\", "/").strip("/")
    if {"", ".", ".."} & set(path.split("/")) or "\0" in path:
        raise VaultError(f"{typed!r} names no folder inside the vault")
    top, _, rest = path.partition("/")
    place, exact = place_named(folders, path, projects), spelt_on_disk(vault.root, path)
    # Spelt exactly, a general folder is that folder even if a project has the same name.
    if path in folders.general_places or (fold(path) == fold(folders.inbox) and not place):
        return exact
    if place and not rest:
        return place
    if (vault / exact).is_dir():
        folder = exact
    elif rest and place and place != place_named(folders, folder_of(path), projects):
        return place
    elif rest and (outer := place_named(folders, top, projects)):
        folder = spelt_on_disk(vault.root, f"{outer}/{rest}")
    elif namesakes := [name for name in projects if match_name(path, [name_of(name)])]:
        shown = " or ".join(name for name in namesakes if not vault.privacy.covers_project(name))
        raise VaultError(f"{typed!r} could mean more than one project; give its whole path, such as {shown}")
    else:
        known = ", ".join([*vault.shared_projects()[:30], *folders.general_places])
        raise VaultError(
            f"there is no project named {typed!r}, and no such folder. Choose from {known}, "
            "or start it with `vaultpipe project`"
        )
    is_hidden = any(name.startswith(".") for name in folder.split("/"))
    is_ours = folders.kind_of(note := f"{folder}/note.md") not in FILED_KINDS or folders.is_waiting(note)
    if is_hidden or is_ours or not (vault / folder).is_dir() or vault.is_through_link(folder):
        raise VaultError(f"notes cannot be filed in {folder}")
    return folder


def place_of_rule(vault: Vault, to: str, projects: list[str]) -> str | None:
    """A rule that names the inbox would file its note there on every tick."""
    with suppress(VaultError):
        if (folder := folder_named(vault, to, projects)) != vault.folders.inbox:
            return folder
    return place_named(vault.folders, to, projects)


def instructed(vault: Vault, note: Note, where: Whereabouts, projects: list[str]) -> Decision | None:
    """What the first instruction says. One that a person has overruled, by taking the note out again, is skipped.

    The note is also about any other project that it names or is tagged with.
    """
    folders, rules = vault.folders, vault.settings.rules
    of_rule, of_note = partial(place_of_rule, vault), partial(place_named, folders)
    given = [
        ([(of_rule if is_rule else of_note)(name, projects) for name in names], source, is_rule)
        for names, source, is_rule in _instructions(folders, note, where, projects, rules)
    ]
    named = (place for places, _, is_rule in given if not is_rule for place in places)
    concerned = [
        place for place in dict.fromkeys(named) if place and place not in (*where.taken_from, *folders.general_places)
    ]
    for places, source, _ in given:
        usable = [place for place in dict.fromkeys(places) if place and not _was_left(folders, place, where)]
        if len(usable) > 1 and not set(usable) <= set(concerned):
            return Decision(folders.review, "doubt", f"{source}, which is more than one place", usable)
        if usable:
            home = next(filter(vault.privacy.covers_folder, usable), usable[0])
            is_shared = home in concerned and len(concerned) > 1
            return Decision(home, "instruction", source, projects=concerned if is_shared else ())
        if None in places:
            return Decision(folders.review, "doubt", f"{source}, and there is no such project")
    return None


def _was_left(folders: Folders, place: str, where: Whereabouts) -> bool:
    return (folders.place_of(f"{place}/.md") or place) in where.taken_from


def _instructions(
    folders: Folders, note: Note, where: Whereabouts, projects: list[str], rules: Sequence[Rule]
) -> Iterator[tuple[list[str], str, bool]]:
    """The names in each, where it stands, and whether it is a rule."""
    dropped_in = where.drop.project if where.drop else ""
    if dropped_in and place_named(folders, dropped_in, projects) not in (None, *folders.general_places):
        yield [dropped_in], f"it was dropped in _incoming/{dropped_in}/", False
    whole = note.get("project")
    # A project's name may hold a comma, so the value is only read as a list if it names nothing as it stands.
    stated = [whole] if place_named(folders, whole, projects) else note.get_list("project")
    if stated := [name for name in stated if fold(name) not in _NO_PROJECT and "{{" not in name]:
        yield stated, f"its front matter says project: {', '.join(stated)}", False
    listed = [] if PROJECTS in note.get_list(ADDED) else note.get_list(PROJECTS)
    if listed := [name for name in listed if place_named(folders, name, projects)]:
        yield listed, f"its front matter says {PROJECTS}: {', '.join(listed)}", False
    tags = tags_of(note)[:200]
    if naming := [tag for tag in tags if folders.is_among_projects(place_named(folders, tag, projects) or "")]:
        yield naming, f"it is tagged {', '.join(naming)}", False
    names = [name_of(where.path), *([name_of(where.drop.name)] if where.drop else [])]
    for number, rule in enumerate(rules, 1):
        if _holds(rule, note, names, tags):
            yield [rule.to], f"rule {number} in the settings sends it to {rule.to}", True


def _holds(rule: Rule, note: Note, names: list[str], tags: list[str]) -> bool:
    return (
        bool(rule.name or rule.tag or rule.contains or rule.source)
        and (not rule.name or any(fnmatchcase(fold(name), fold(rule.name)) for name in names))
        and (not rule.tag or fold(rule.tag.lstrip("#")) in map(fold, tags))
        and (not rule.contains or fold(rule.contains) in fold(note.as_written))
        and (not rule.source or f".{_host(note.get('source'))}".endswith(f".{_host(rule.source)}"))
    )


def _host(address: str) -> str:
    try:
        return (urlsplit(address if "//" in address else f"//{address}").hostname or "").removeprefix("www.")
    except ValueError:
        return ""

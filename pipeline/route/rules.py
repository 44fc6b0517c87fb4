"""Explicit instructions, which win over every opinion: a drop folder, front matter, a tag or a rule."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from pipeline.route.decide import Decision
from pipeline.text.frontmatter import ADDED, Note
from pipeline.text.gist import tags_of
from pipeline.text.paths import fold, match_name, name_of
from pipeline.vault.layout import Folders
from pipeline.vault.privacy import PROJECTS
from pipeline.vault.root import Vault
from pipeline.vault.settings import Rule
from pipeline.vault.views import Whereabouts

_NO_PROJECT = ("", "none")


def place_named(folders: Folders, typed: str, projects: list[str]) -> str | None:
    """The place that a person means by `garden`, `#garden/beds`, `[[Projects/Garden]]` or `ideas`."""
    exact = typed.removeprefix(f"{folders.projects}/")
    if exact in projects:  # A name may hold the very marks that are stripped below.
        return folders.of_project(exact)
    name = typed.strip().strip("[]/").lstrip("#").partition("|")[0]
    first, _, rest = name.partition("/")
    is_path = rest and fold(first) in ("project", fold(folders.projects))
    spellings = [rest.partition("/")[0]] if is_path else [name, first]
    for spelling in spellings:
        if project := match_name(spelling, projects):
            return folders.of_project(project)
    general = {fold(name_of(place)).lstrip("_"): place for place in folders.general_places}
    return general.get(fold(name).removeprefix(f"{fold(folders.inbox)}/").removeprefix("_"))


def instructed(vault: Vault, note: Note, where: Whereabouts, projects: list[str]) -> Decision | None:
    """What the first instruction says. One that a person has overruled, by taking the note out again, is skipped.

    The note is also about any other project that it names or is tagged with.
    """
    folders, rules = vault.folders, vault.settings.rules
    given = [
        ([place_named(folders, name, projects) for name in names], source, is_rule)
        for names, source, is_rule in _instructions(folders, note, where, projects, rules)
    ]
    named = (place for places, _, is_rule in given if not is_rule for place in places)
    concerned = [
        place for place in dict.fromkeys(named) if place and place not in (*where.taken_from, *folders.general_places)
    ]
    for places, source, _ in given:
        usable = [place for place in dict.fromkeys(places) if place and place not in where.taken_from]
        if len(usable) > 1 and not set(usable) <= set(concerned):
            return Decision(folders.review, "doubt", f"{source}, which is more than one place", usable)
        if usable:
            home = next(filter(vault.privacy.covers_folder, usable), usable[0])
            is_shared = home in concerned and len(concerned) > 1
            return Decision(home, "instruction", source, projects=concerned if is_shared else ())
        if None in places:
            return Decision(folders.review, "doubt", f"{source}, and there is no such project")
    return None


def _instructions(
    folders: Folders, note: Note, where: Whereabouts, projects: list[str], rules: Sequence[Rule]
) -> Iterator[tuple[list[str], str, bool]]:
    """The names in each, where it stands, and whether it is a rule."""
    dropped_in = where.drop.project if where.drop else ""
    if dropped_in and match_name(dropped_in, projects):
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
    if naming := [
        tag for tag in tags if (place_named(folders, tag, projects) or "").startswith(f"{folders.projects}/")
    ]:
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

"""`Memory/cards/<project>.md`: what a repository is. The program makes a stub once; the rest is the person's."""

import re
from collections.abc import Mapping

from pipeline.text.frontmatter import compose
from pipeline.text.markdown import without_comments
from pipeline.text.markup import inert, one_line
from pipeline.text.paths import fold
from pipeline.vault import files, layout
from pipeline.vault.listing import spelling_in
from pipeline.vault.root import Vault

_SEEN_IN = "First seen in "
_HINTS = {
    "What it is": "One or two sentences. Once you fill in any section, agents get this card in their brief.",
    "Stack": "Languages, frameworks, services.",
    "Where it lives": "Remotes, servers, dashboards.",
    "What to read first": "The files that explain the rest.",
    "Gotchas": "What has cost time before.",
}


def make_stubs(vault: Vault, folders: Mapping[str, str]) -> list[str]:
    """A stub for each project that has never had a card; `folders` says where each is worked on. Gives the paths."""
    from pipeline.vault.records import Carded  # The brief reads cards, and must not load the ledger.

    had_one = {fold(record.project) for record in vault.ledger.of(Carded)}
    made = []
    for project, folder in sorted(folders.items()):
        if fold(project) not in had_one:
            path = _path(vault, project)
            if files.create_missing(vault / path, _stub(project, folder)):
                made.append(path)
            vault.ledger.append(Carded(project=project))
    return made


def filled_card(vault: Vault, project: str) -> str | None:
    """The text of a card that says something, not yet masked. None for one that is absent, private or a stub."""
    note = vault.read_shared(_path(vault, project))
    if note is None:
        return None
    is_stub = all(
        line.startswith(("# ", "## ", _SEEN_IN)) for line in without_comments(note.body).splitlines() if line.strip()
    )
    return None if is_stub else note.body


def _path(vault: Vault, project: str) -> str:
    name = re.sub(r"[/\\:*?\"<>|#^\[\]]", "-", project).lstrip(".")[:60]
    return f"{layout.CARDS}/{spelling_in(vault / layout.CARDS, f'{name}.md')}"


def _stub(project: str, folder: str) -> str:
    known = {"Where it lives": f"{_SEEN_IN}{inert(one_line(folder))}\n\n"}
    sections = [f"## {heading}\n\n{known.get(heading, '')}<!-- {hint} -->\n" for heading, hint in _HINTS.items()]
    return compose({"project": project}, "\n".join([f"# {inert(one_line(project))}\n", *sections]))

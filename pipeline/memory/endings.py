"""Where each recent session stopped: its last request, its last reply and the files that it changed.

The hooks note that on every turn, so it stays in this machine's own state, one file a session. For the sessions of
other machines the digests tell the same.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from pipeline.memory import digests
from pipeline.memory.projects import project_for, project_spelling
from pipeline.text.encoding import fingerprint
from pipeline.text.frontmatter import Note
from pipeline.text.injected import without_elements, without_injected
from pipeline.text.markup import one_line
from pipeline.text.paths import fold, is_within
from pipeline.text.small_talk import is_courtesy, is_small_talk
from pipeline.vault import files
from pipeline.vault.cleared import is_withheld
from pipeline.vault.root import Vault

_KEPT_FOR = timedelta(days=7)
_MOST_KEPT = 100
_MOST_FILES = 300
_MOST_SHOWN = 3
_FILES_SHOWN = 12
# A shorter request, such as "now the tax", makes sense only after the one before it.
_SELF_CONTAINED = 80


class Ending(NamedTuple):
    agent: str
    session: str
    folder: str = ""
    prompts: Sequence[str] = ()
    reply: str = ""
    files: Sequence[str] = ()
    """The latest last."""
    is_answered: bool = True
    """False from a prompt until its turn ends, which an interrupted one never does."""
    is_chat: bool = False
    """Whether it came through a messaging app."""
    transcript: str = ""
    at: float = 0
    places: Sequence[tuple[str, str | None]] = ()
    """Each folder that the session has worked in, with the project that it had then."""
    new_facts: Sequence[tuple[str, float]] = ()
    """The key of each fact that nobody had said before this session did, and when its hook saved it."""
    digest: str = ""
    says_private: bool = False
    """Whether a prompt has been marked as a note would be, with `#private`."""


def note_ending(vault: Vault, turn: Ending) -> None:
    """Add a turn, as it was said, to what is known of its session."""
    known = ending_of(vault, turn.agent, turn.session)
    earlier = known or Ending(turn.agent, turn.session)
    prompts = [digests.shortened(_own_words(text), digests.PROMPT_CHARACTERS) for text in last_requests(turn.prompts)]
    # A transcript can lag, and then lacks the prompt that the prompt hook has seen.
    if turn.is_answered and not earlier.is_answered and set(prompts) <= set(earlier.prompts):
        prompts = []
    prompts = last_requests([*(text for text in earlier.prompts if text not in prompts), *prompts])
    reply = digests.shortened(_own_words(turn.reply), digests.REPLY_CHARACTERS)
    names = "\n".join(" ".join(digests.relative(name, turn.folder).split()) for name in turn.files[-_MOST_FILES:])
    changed = digests.masked(names).splitlines()
    before = earlier.files
    if earlier.folder != turn.folder and os.path.isabs(earlier.folder):  # Names are kept relative to the last folder.
        before = [digests.relative(os.path.join(earlier.folder, name), turn.folder) for name in before]
    is_thanked = earlier.reply and prompts and is_courtesy(prompts[-1], reply)
    places = {**dict(earlier.places), turn.folder: project_for(vault, turn.folder, share=False)}
    ending = turn._replace(
        prompts=prompts,
        reply=earlier.reply if is_thanked else reply or earlier.reply,
        files=[*dict.fromkeys(filter(None, reversed([*before, *changed])))][:_MOST_FILES][::-1],
        at=turn.at or vault.now().timestamp(),
        places=list(places.items()),
        new_facts=[*earlier.new_facts, *turn.new_facts],
        says_private=earlier.says_private or digests.any_says_private(turn.prompts),
    )
    if _is_private(vault, ending):
        ending = ending._replace(prompts=(), reply="", files=(), transcript="")
    files.put(_file(vault, turn.agent, turn.session), json.dumps(ending._asdict()), mode=0o600)
    if not known:
        _forget_old(vault)


def last_requests(prompts: Sequence[str]) -> list[str]:
    """The last prompt, and those before it without which it says too little."""
    prompts = list(filter(None, prompts))
    real = [text for text in prompts if not is_small_talk(text)][-2:]
    if real and len(real[-1].encode(errors="replace")) >= _SELF_CONTAINED:
        del real[:-1]
    return [*real, *filter(is_small_talk, prompts[-1:])]


def _own_words(text: str) -> str:
    return without_elements("(?i:remember)", without_injected(text))


def _is_private(vault: Vault, ending: Ending) -> bool:
    """Asked again whenever it is shown, since a project can turn private, or a folder be given to a private one."""
    if ending.says_private or (ending.is_chat and not vault.settings.sessions.hermes_private_chats):
        return True
    privacy = vault.privacy
    return privacy.goes_by_place and any(
        privacy.covers_project(project) or privacy.covers_project(project_for(vault, folder, share=False))
        for folder, project in ending.places
    )


def _folder(vault: Vault) -> Path:
    return vault.local.state / "endings"


def _file(vault: Vault, agent: str, session: str) -> Path:
    return _folder(vault) / f"{fingerprint(f'{agent} {session}')}.json"


def _read(file: Path) -> Ending | None:
    with suppress(OSError, ValueError, TypeError):
        return Ending(**json.loads(file.read_bytes()))
    return None


def ending_of(vault: Vault, agent: str, session: str) -> Ending | None:
    return _read(_file(vault, agent, session))


def noted_endings(vault: Vault) -> list[Ending]:
    since = (vault.now() - _KEPT_FOR).timestamp()
    return [ending for ending in map(_read, _folder(vault).glob("*.json")) if ending and ending.at >= since]


def _forget_old(vault: Vault) -> None:
    since = (vault.now() - _KEPT_FOR).timestamp()
    with suppress(OSError):  # Another session is doing the same.
        newest_first = sorted(((file.stat().st_mtime, file) for file in _folder(vault).glob("*.json")), reverse=True)
        for number, (changed, file) in enumerate(newest_first):
            if number >= _MOST_KEPT or changed < since:
                file.unlink()


def latest_endings(vault: Vault, project: str | None, *, folder: str = "", but: str = "") -> list[Ending]:
    """Those that may be shared, newest first, `but` the session that asks. Without a project, those of the folder."""
    spelt, noted = project_spelling(vault), noted_endings(vault)
    # A digest cannot tell that its session went on in a private project, nor a note that its digest was made private.
    withheld = {but, *(ending.session for ending in noted if _is_private(vault, ending))}
    found = [
        ending
        for ending in noted
        if spelt(dict(ending.places).get(ending.folder)) == project and (project or ending.folder == folder)
    ]
    for ending, named, is_shared in _digested(vault):
        if not is_shared:
            withheld.add(ending.session)
        elif project and spelt(named) == project:
            found.append(ending)
    by_session: dict[str, Ending] = {}
    for ending in sorted(found, key=lambda ending: ending.at, reverse=True):
        newer = by_session.setdefault(key := ending.session or ending.digest, ending)
        by_session[key] = newer._replace(digest=newer.digest or ending.digest)
    shown = (ending for key, ending in by_session.items() if key not in withheld and _tells_something(ending))
    return list(shown)[:_MOST_SHOWN]


def _tells_something(ending: Ending) -> bool:
    if ending.prompts:
        return bool(ending.files) or not all(map(is_small_talk, ending.prompts))
    return bool(ending.files or ending.reply or ending.digest)


def _digested(vault: Vault) -> Iterator[tuple[Ending, str, bool]]:
    """Each recent digest, its project, and whether it is shared."""
    since = vault.now() - _KEPT_FOR
    for path in digests.newest_digests(vault, months={f"{since:%Y-%m}", f"{vault.now():%Y-%m}"}):
        with suppress(OSError, ValueError):
            shared = vault.read_shared(path)
            note = shared or Note(vault.read_text(path) or "")
            if (updated := datetime.fromisoformat(note.get("vp_updated")).astimezone()) >= since:
                said = digests.sections_of(note)
                ending = Ending(
                    note.get("agent"),
                    note.get("session"),
                    note.get("folder"),
                    last_requests(said.prompts),
                    _own_words(said.reply),
                    said.files,
                    at=updated.timestamp(),
                    digest=path,
                )
                yield ending, note.get("project"), shared is not None


def described(vault: Vault, ending: Ending, *, in_full: bool) -> str:
    """A few lines, each quotation on one. Any that names something private is left out."""
    room = 300 if in_full else 120
    when = f"{datetime.fromtimestamp(ending.at):%Y-%m-%d %H:%M}"
    state = "" if ending.is_answered else ", interrupted or still at work"
    asked = ", then ".join(f'"{one_line(_own_words(text), room)}"' for text in ending.prompts)
    # A reply opens with what was done, and closes with what is left.
    reply = one_line(ending.reply)
    if len(reply) > 2 * room:
        reply = f"{one_line(reply, room + room // 3)} {reply[-2 * room // 3 :].split(' ', 1)[-1]}"
    paths = (os.path.join(ending.folder, name) for name in ending.files)
    names = [name for name, path in zip(ending.files, paths, strict=True) if not _is_private_file(vault, path)]
    shown = names[-(_FILES_SHOWN if in_full else _FILES_SHOWN // 3) :]
    more = f" and {len(names) - len(shown)} more" if len(names) > len(shown) else ""
    lines = {
        "Asked": asked,
        "Files changed": one_line(", ".join(shown), 2 * room) + more,
        "Last reply": reply and f'"{reply}"',
    }
    quoted = [f"  {label}: {text}" for label, text in lines.items() if text and not _names_private(vault, ending, text)]
    heading = one_line(f"- {when}, {ending.agent[:40]}{state}" + (f" ({ending.digest})" if ending.digest else ""))
    return "\n".join([heading, *quoted])


def _is_private_file(vault: Vault, path: str) -> bool:
    inner = os.path.normpath(path).removeprefix(f"{vault.root}/")
    is_in_vault = not os.path.isabs(inner) and os.path.lexists(vault / inner)
    return is_in_vault and (not vault.read_shared(inner) or is_withheld(vault, inner))


def _names_private(vault: Vault, ending: Ending, text: str) -> bool:
    """It takes the catalog to know each private note, so that is asked only where the talk is of the vault's files."""
    if vault.privacy.is_named_in(text):
        return True
    signs = ("vault", "[[", vault.root.name, *(f"{top}/" for top in vault.folders.tops))
    is_of_vault = is_within(ending.folder, str(vault.root)) or any(fold(sign) in fold(text) for sign in signs)
    if not (is_of_vault and ("/" in text or ".md" in text)):
        return False
    from pipeline.vault.boundary import Boundary
    from pipeline.vault.catalog import Catalog

    with Catalog(vault) as catalog:
        return Boundary(catalog).hides_text(text)

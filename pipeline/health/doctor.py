"""`doctor`: try each real part of the set-up, and say how to mend it. The vault is never changed."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline.agents import homes
from pipeline.agents.wiring.connections import wiring_states
from pipeline.route.instructions import place_named
from pipeline.services.embeddings import REPOSITORY, can_run, load_embedder, why_missing
from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.markup import one_line
from pipeline.vault.privacy import private_matcher
from pipeline.vault.root import Vault
from pipeline.vault.scan import scan

_MOST_UNREADABLE = 5


class Finding(NamedTuple):
    status: Literal["ok", "off", "warning", "failed"]
    """`off` is an optional part that is not in use. Only `failed` fails the command."""
    detail: str
    fix: str = ""


Examination = Callable[[Vault], Iterator[Finding]]


def examine(vault: Vault, examination: Examination) -> Iterator[Finding]:
    """Its findings, masked. A part that breaks is one more finding, and keeps no other part from being tried."""
    try:
        for status, detail, fix in examination(vault):
            yield Finding(status, one_line(detail), one_line(fix))
    except (VaultError, OSError) as error:
        yield Finding("failed", one_line(str(error)))


def examine_settings(vault: Vault) -> Iterator[Finding]:
    vault.require()
    fix = f"Correct or remove that line in {vault / layout.SETTINGS}."
    try:
        faults = [Finding("failed", message, fix) for message in vault.unknown_settings]
    except VaultError as error:
        yield Finding("failed", str(error), fix)
        return
    faults += _settings_without_effect(vault)
    yield from faults or [Finding("ok", str(vault / layout.SETTINGS))]
    if not vault.is_filer:
        yield Finding("ok", f"{vault.ledger.of('filer')[-1]['name']} files this vault, and this machine does not")


def _settings_without_effect(vault: Vault) -> Iterator[Finding]:
    settings, projects = vault.settings, vault.projects()
    fix = "Correct the name, or start the project with `vaultpipe project NAME`."
    for rule in settings.rules:
        if place_named(rule.to, projects) is None:
            yield Finding("failed", f"a rule files notes in {rule.to!r}, which is not a project", fix)
    for name in settings.projects:
        if vault.project_named(name) is None:
            yield Finding("warning", f"[projects.{name}] is not a project", fix)
    if settings.private:
        listing = scan(vault.root)
        paths = [*listing.notes, *listing.attachments, *(f"{layout.PROJECTS}/{project}" for project in projects)]
        for pattern in settings.private:
            if not any(map(private_matcher([pattern]), paths)):
                yield Finding("warning", f"the private pattern {pattern!r} hides nothing", "Check its spelling.")


def examine_folders(vault: Vault) -> Iterator[Finding]:
    written = [vault.root, *(vault / name for name in (layout.INCOMING, layout.ARCHIVE, layout.PROJECTS)), *vault.local]
    fix = "Give your user access to it, and check that its disk is mounted and writable."
    faults = [
        Finding("failed", f"{folder} cannot be written to", fix) for folder in written if not _is_writable(folder)
    ]
    for path, reason in list(scan(vault.root).unreadable.items())[:_MOST_UNREADABLE]:
        faults.append(Finding("failed", f"{path} cannot be read: {reason}", fix))
    for typed in vault.settings.inbox.external:
        try:
            os.listdir(vault.root / os.path.expanduser(typed))
        except OSError as error:
            detail = f"the external folder {typed} cannot be read: {error.strerror}"
            faults.append(Finding("failed", detail, "Check `inbox.external` in the settings, and your access to it."))
    yield from faults or [Finding("ok", "the vault and this machine's own folders can be read and written")]
    if vault.local.state.resolve().is_relative_to(vault.root.resolve()):
        detail = "the lock and the cache lie inside the vault, where a sync tool would damage them"
        yield Finding("failed", detail, "Point VAULTPIPE_HOME at a folder outside it.")


def _is_writable(folder: Path) -> bool:
    """Folders appear when first needed, so the nearest one that exists decides."""
    existing = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    return existing.is_dir() and os.access(existing, os.R_OK | os.W_OK | os.X_OK)


def examine_embeddings(vault: Vault) -> Iterator[Finding]:
    embedder = load_embedder(download=True)
    if embedder is None:
        retry = "Run `vaultpipe doctor` again when huggingface.co can be reached (23 MB)."
        fix = retry if can_run() else "Install vaultpipe with Python 3.11 to 3.14. Intel Macs have no build at all."
        yield Finding("warning", f"{why_missing()}, so filing and search go by words alone", fix)
        return
    try:
        cat, kitten, invoice = embedder.embed(["a cat sleeps", "the kitten is napping", "pay the invoice"])
        works = cat @ kitten > cat @ invoice
    except Exception:  # noqa: BLE001 - onnxruntime and tokenizers have no narrower class for a damaged file.
        works = False
    fix = f"Delete {REPOSITORY} from the Hugging Face cache, and run `vaultpipe doctor` to download it again."
    yield Finding("ok", embedder.name) if works else Finding("failed", f"{embedder.name} does not work", fix)


def examine_agents(vault: Vault) -> Iterator[Finding]:
    states = wiring_states(vault)
    if not states:
        yield Finding("off", f"none of {', '.join(homes.TITLES.values())} is installed")
    for state in states:
        title, fix = homes.TITLES[state.agent], f"Run `vaultpipe connect {state.agent}`."
        if state.status == "broken":
            yield Finding("failed", f"{title}: {'; '.join(state.problems)}", fix)
        elif state.status == "connected":
            yield Finding("ok", f"{title} is connected; `vaultpipe connect --check` proves the round trip")
        else:
            yield Finding("off", f"{title} is installed, but not connected", fix)

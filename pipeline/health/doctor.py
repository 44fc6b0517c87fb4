"""`doctor`: try each real part of the set-up, and say how to mend it. The vault is never changed."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline.agents import homes
from pipeline.agents.wiring.connections import wiring_states
from pipeline.route.rules import place_named
from pipeline.route.trust import distrusted_model
from pipeline.services import scheduler as schedules
from pipeline.services.embeddings import REPOSITORY, can_run, load_embedder, why_missing
from pipeline.services.model import PREFERRED_MODEL, REPLY_SECONDS, ModelDown, Server, object_of, survey
from pipeline.services.ollama import Client, RequestFailed
from pipeline.services.scheduler import Job, Scheduler
from pipeline.text.markup import one_line
from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.listing import scan
from pipeline.vault.privacy import private_matcher
from pipeline.vault.records import ModelUsed
from pipeline.vault.root import Vault

_MOST_UNREADABLE = 5

_FIRST_GOOD_VERSION = (0, 21, 1)
# The question mentions neither JSON nor these words, so only a server that applies the schema can answer with them.
_ALLOWED = ["amber", "teal"]
_SCHEMA = object_of(colour={"type": "string", "enum": _ALLOWED})

_INSTALL = "Run `vaultpipe schedule install`."
_PROBE_SECONDS = 60


class Diagnosis(NamedTuple):
    status: Literal["ok", "off", "warning", "failed"]
    """`off` is an optional part that is not in use. Only `failed` fails the command."""
    detail: str
    fix: str = ""


Examination = Callable[[Vault], Iterator[Diagnosis]]


def examine(vault: Vault, examination: Examination) -> Iterator[Diagnosis]:
    """Its findings, masked. A part that breaks is one more finding, and keeps no other part from being tried."""
    try:
        for status, detail, fix in examination(vault):
            yield Diagnosis(status, one_line(detail), one_line(fix))
    except (VaultError, OSError) as error:
        yield Diagnosis("failed", one_line(str(error)))


def examine_settings(vault: Vault) -> Iterator[Diagnosis]:
    vault.require()
    fix = f"Correct or remove that line in {vault / layout.SETTINGS}."
    try:
        faults = [Diagnosis("failed", message, fix) for message in vault.unknown_settings]
    except VaultError as error:
        yield Diagnosis("failed", str(error), fix)
        return
    faults += _settings_without_effect(vault)
    yield from faults or [Diagnosis("ok", str(vault / layout.SETTINGS))]
    if (filer := vault.ledger.filer) and not vault.is_filer:
        yield Diagnosis("ok", f"{filer.name} files this vault, and this machine does not")


def _settings_without_effect(vault: Vault) -> Iterator[Diagnosis]:
    settings, projects = vault.settings, vault.projects()
    fix = "Correct the name, or start the project with `vaultpipe project NAME`."
    for rule in settings.rules:
        if place_named(vault.folders, rule.to, projects) is None:
            yield Diagnosis("failed", f"a rule files notes in {rule.to!r}, which is not a project", fix)
    for name in settings.projects:
        if vault.project_named(name) is None:
            yield Diagnosis("warning", f"[projects.{name}] is not a project", fix)
    if settings.private:
        listing = scan(vault.folders, vault.root)
        paths = [*listing.notes, *listing.attachments, *(vault.folders.of_project(project) for project in projects)]
        for pattern in settings.private:
            if not any(map(private_matcher([pattern], vault.folders), paths)):
                yield Diagnosis("warning", f"the private pattern {pattern!r} hides nothing", "Check its spelling.")


def examine_folders(vault: Vault) -> Iterator[Diagnosis]:
    written = [
        vault.root,
        *(vault / name for name in (vault.folders.incoming, vault.folders.archive, vault.folders.projects)),
        *vault.local,
    ]
    fix = "Give your user access to it, and check that its disk is mounted and writable."
    faults = [
        Diagnosis("failed", f"{folder} cannot be written to", fix) for folder in written if not _is_writable(folder)
    ]
    for path, reason in list(scan(vault.folders, vault.root).unreadable.items())[:_MOST_UNREADABLE]:
        faults.append(Diagnosis("failed", f"{path} cannot be read: {reason}", fix))
    for typed in vault.settings.inbox.external:
        try:
            os.listdir(vault.root / os.path.expanduser(typed))
        except OSError as error:
            detail = f"the external folder {typed} cannot be read: {error.strerror}"
            faults.append(Diagnosis("failed", detail, "Check `inbox.external` in the settings, and your access to it."))
    yield from faults or [Diagnosis("ok", "the vault and this machine's own folders can be read and written")]
    if vault.local.state.resolve().is_relative_to(vault.root.resolve()):
        detail = "the lock and the cache lie inside the vault, where a sync tool would damage them"
        yield Diagnosis("failed", detail, "Point VAULTPIPE_HOME at a folder outside it.")


def _is_writable(folder: Path) -> bool:
    """Folders appear when first needed, so the nearest one that exists decides."""
    existing = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    return existing.is_dir() and os.access(existing, os.R_OK | os.W_OK | os.X_OK)


def examine_embeddings(vault: Vault) -> Iterator[Diagnosis]:
    embedder = load_embedder(download=True)
    if embedder is None:
        retry = "Run `vaultpipe doctor` again when huggingface.co can be reached (23 MB)."
        fix = retry if can_run() else "Install vaultpipe with Python 3.11 to 3.14. Intel Macs have no build at all."
        yield Diagnosis("warning", f"{why_missing()}, so filing and search go by words alone", fix)
        return
    try:
        cat, kitten, invoice = embedder.embed(["a cat sleeps", "the kitten is napping", "pay the invoice"])
        works = cat @ kitten > cat @ invoice
    except Exception:  # noqa: BLE001 - onnxruntime and tokenizers have no narrower class for a damaged file.
        works = False
    fix = f"Delete {REPOSITORY} from the Hugging Face cache, and run `vaultpipe doctor` to download it again."
    yield Diagnosis("ok", embedder.name) if works else Diagnosis("failed", f"{embedder.name} does not work", fix)


def examine_agents(vault: Vault) -> Iterator[Diagnosis]:
    states = wiring_states(vault)
    if not states:
        yield Diagnosis("off", f"none of {', '.join(homes.TITLES.values())} is installed")
    for state in states:
        title, fix = homes.TITLES[state.agent], f"Run `vaultpipe connect {state.agent}`."
        if state.status == "broken":
            yield Diagnosis("failed", f"{title}: {'; '.join(state.problems)}", fix)
        elif state.status == "connected":
            yield Diagnosis("ok", f"{title} is connected; `vaultpipe connect --check` proves the round trip")
        else:
            yield Diagnosis("off", f"{title} is installed, but not connected", fix)


def examine_model(vault: Vault) -> Iterator[Diagnosis]:
    if vault.model == "none":
        yield Diagnosis(
            "off", "the model is `none`: notes are filed by the learned router, and proposals are extracted"
        )
        with suppress(ModelDown):
            yield from _unused_gemma(vault, survey(vault.ollama_host), "none")
        return
    fix = f"Start Ollama, or set OLLAMA_HOST to where it runs. It needs a gemma: `ollama pull {PREFERRED_MODEL}`."
    try:
        server = survey(vault.ollama_host)
        yield _version(server)
        fix = f"`ollama list` shows the models that {layout.SETTINGS} or VAULTPIPE_MODEL can name."
        name = server.choose(vault.model)
    except ModelDown as error:
        expected = vault.model != "auto" or vault.ledger.of(ModelUsed)
        yield Diagnosis("failed", str(error), fix) if expected else Diagnosis("off", f"no model: {error}", fix)
        return
    yield _trial(vault, server, name)
    if distrusted_model(vault) == name:
        detail = f"{name} keeps contradicting filings that are sure, so notes are filed without it"
        yield Diagnosis("failed", detail, "Compare models with `vaultpipe eval`, and choose another.")
    yield from _unused_gemma(vault, server, name)


def _version(server: Server) -> Diagnosis:
    detail = f"Ollama {server.version} at {server.address}"
    numbers = tuple(map(int, re.findall(r"\d+", server.version)[:3]))
    # A build from source calls itself 0.0.0.
    if any(numbers) and numbers < _FIRST_GOOD_VERSION:
        fix = f"Upgrade Ollama to {'.'.join(map(str, _FIRST_GOOD_VERSION))} or later."
        return Diagnosis("warning", f"{detail} ignores schemas on gemma4", fix)
    return Diagnosis("ok", detail)


def _trial(vault: Vault, server: Server, name: str) -> Diagnosis:
    """Not through `Model`, which would note in the ledger that this vault has had a model."""
    started = time.monotonic()
    try:
        reply = Client(vault.ollama_host, REPLY_SECONDS).complete(name, "Be brief.", "Name a colour.", _SCHEMA, 64)
    except RequestFailed as error:
        return Diagnosis("failed", str(error), f"Try `ollama run {name}`. If memory is short, choose a smaller model.")
    if not _fits_schema(reply):
        fix = "Upgrade Ollama, and use a GGUF build of the model: `-mlx` and `-nvfp4` tags can ignore schemas."
        return Diagnosis("failed", f"{name} does not honour a schema", fix)
    return Diagnosis(
        "ok", f"{name} is local to {server.address} and honours a schema ({time.monotonic() - started:.1f} s)"
    )


def _fits_schema(reply: str | None) -> bool:
    try:
        return json.loads(reply or "")["colour"] in _ALLOWED
    except (ValueError, KeyError, TypeError):
        return False


def _unused_gemma(vault: Vault, server: Server, in_use: str) -> Iterator[Diagnosis]:
    if server.best_gemma and "gemma" not in in_use.lower():
        fix = (
            "Leave out --model and unset VAULTPIPE_MODEL."
            if vault.model_override
            else f'Set model = "auto" in {layout.SETTINGS}.'
        )
        yield Diagnosis("warning", f"{server.best_gemma} is installed, but the model is set to `{in_use}`", fix)


def examine_schedule(vault: Vault) -> Iterator[Diagnosis]:
    standing = schedules.standing(vault)
    scheduler = standing.scheduler
    if scheduler is None:
        yield _without_scheduler(standing)
        return
    try:
        job = scheduler.read()
    except (VaultError, OSError) as error:
        yield Diagnosis("failed", str(error), _INSTALL)
        return
    yield _ticking(vault, scheduler, standing)
    yield from _differences(job, schedules.job_for(vault))
    if job.command[-2:] == ["run", "--scheduled"]:
        yield from _access(job)


def _without_scheduler(standing: schedules.ScheduleState) -> Diagnosis:
    if standing.fault:
        return Diagnosis("failed", standing.fault, f"Check the cron job or the like that ran them. {_INSTALL}")
    if standing.last:
        return Diagnosis("ok", f"your own scheduler last ran a tick at {standing.last:%H:%M}")
    return Diagnosis("off", "not installed, so nothing happens until you run `vaultpipe run`", _INSTALL)


def _ticking(vault: Vault, scheduler: Scheduler, standing: schedules.ScheduleState) -> Diagnosis:
    """Only a finished scheduled tick proves access: macOS grants a terminal's children more than an agent."""
    advice = scheduler.advice(vault.root) or ""
    if standing.fault:
        look = f"Unless the machine slept, see {scheduler.errors(vault.local.state)}. {advice}"
        return Diagnosis("failed", standing.fault, look if standing.active else _INSTALL)
    if standing.last:
        return Diagnosis("ok", f"the last scheduled tick finished at {standing.last:%H:%M}")
    return Diagnosis("ok", f"{scheduler.kind} has it, and its first tick is still to come", advice)


def _differences(scheduled: Job, here: Job) -> Iterator[Diagnosis]:
    fix = "If this shell is right, run `vaultpipe schedule install` again."
    if scheduled.command[0] != here.command[0]:
        yield Diagnosis("warning", f"scheduled ticks run another installation, {scheduled.command[0]}", fix)
    for name in ("VAULTPIPE_HOME", "XDG_STATE_HOME", "VAULTPIPE_MACHINE", "VAULTPIPE_MODEL", "OLLAMA_HOST"):
        theirs, ours = (job.environment.get(name, "unset") for job in (scheduled, here))
        if theirs != ours:
            yield Diagnosis("warning", f"{name} is {theirs} for scheduled ticks, and {ours} here", fix)


def _access(job: Job) -> Iterator[Diagnosis]:
    """The scheduled program examines the folders itself, with only the scheduler's variables."""
    command = [*job.command[:-2], "doctor", "folders", "--json"]
    try:
        done = subprocess.run(command, env=job.environment, cwd="/", capture_output=True, timeout=_PROBE_SECONDS)
        findings = json.loads(done.stdout)["findings"]
    except (OSError, subprocess.TimeoutExpired) as error:
        yield Diagnosis("failed", f"the scheduled command cannot be run: {error}", _INSTALL)
    except ValueError:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        yield Diagnosis("failed", f"the scheduled command does not start: {said}", _INSTALL)
    else:
        for found in findings:
            yield Diagnosis(found["status"], f"with the scheduler's environment, {found['detail']}", found["fix"])

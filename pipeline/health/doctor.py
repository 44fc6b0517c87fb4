"""`doctor`: try each real part of the set-up, and say how to mend it. The vault is never changed."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline.agents import homes
from pipeline.agents.server import Server as VaultServer
from pipeline.agents.server import Unavailable, known_servers
from pipeline.agents.wiring.connections import wiring_states
from pipeline.route.achieved import DISTRUSTED
from pipeline.route.rules import place_of_rule
from pipeline.route.trust import trust_in
from pipeline.services import scheduler as schedules
from pipeline.services.embeddings import REPOSITORY, can_run, end_pause, load_embedder, why_missing
from pipeline.services.model import ModelDown, Server, key_file, last_sighting, object_of, survey
from pipeline.services.offers import PREFERRED_MODEL
from pipeline.services.ollama import url_of
from pipeline.services.reaching import is_loopback
from pipeline.services.scheduler import Job, Scheduler
from pipeline.services.server import KEY_WANTED, RequestFailed
from pipeline.services.tokens import CONTEXT_TOKENS
from pipeline.text.markup import counted, one_line
from pipeline.vault import layout
from pipeline.vault.errors import VaultError
from pipeline.vault.listing import scan
from pipeline.vault.privacy import private_matcher
from pipeline.vault.reconcile import renamed_places
from pipeline.vault.records import ModelUsed
from pipeline.vault.root import Vault

_MOST_UNREADABLE = 5

_FIRST_GOOD_VERSION = (0, 21, 1)
# The question mentions neither JSON nor these words, so only a server that applies the schema can answer with them.
_ALLOWED = ["amber", "teal"]
_SCHEMA = object_of(colour={"type": "string", "enum": _ALLOWED})

_INSTALL = "Run `vaultpipe schedule install`."
_INSTALL_AGAIN = "If this shell is right, run `vaultpipe schedule install` again."
_PROBE_SECONDS = 60
_CLOCKS_APART_SECONDS = 30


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
        if place_of_rule(vault, rule.to, projects) is None:
            yield Diagnosis(
                "failed", f"a rule files notes in {rule.to!r}, which is not a project or a folder for notes", fix
            )
    for name in settings.projects:
        if vault.project_named(name) is None:
            yield Diagnosis("warning", f"[projects.{name}] is not a project", fix)
    for path in vault.folders.table.ignore if vault.folders.table else ():
        if not (vault / path).exists():
            yield Diagnosis("warning", f"`folders.ignore` names {path}, which is not there", "Was it renamed?")
    yield from (Diagnosis("warning", fault, "Was it renamed?") for fault in renamed_places(vault))
    if settings.private:
        listing = scan(vault.folders, vault.root)
        paths = [
            *listing.notes,
            *listing.attachments,
            *listing.ignored,
            *map(vault.folders.within_project, projects),
        ]
        for pattern in settings.private:
            if not any(map(private_matcher([pattern], vault.folders), paths)):
                yield Diagnosis("warning", f"the private pattern {pattern!r} hides nothing", "Check its spelling.")


def examine_folders(vault: Vault) -> Iterator[Diagnosis]:
    written = [
        vault.root,
        *(vault / name for name in (vault.folders.incoming, vault.folders.archive, *vault.folders.project_folders)),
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
    if vault.holds(vault.local.state):
        detail = "the lock and the cache lie inside the vault, where a sync tool would damage them"
        yield Diagnosis("failed", detail, "Point VAULTPIPE_HOME at a folder outside it.")


def _is_writable(folder: Path) -> bool:
    """Folders appear when first needed, so the nearest one that exists decides."""
    existing = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    return existing.is_dir() and os.access(existing, os.R_OK | os.W_OK | os.X_OK)


def examine_embeddings(vault: Vault) -> Iterator[Diagnosis]:
    end_pause()
    embedder = load_embedder(download=True)
    if embedder is None:
        retry = "Run `vaultpipe doctor` again when huggingface.co can be reached (23 MB)."
        fix = retry if can_run() else "Install vaultpipe with Python 3.11 to 3.13."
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
        elif state.cautions:
            yield from (Diagnosis("warning", f"{title}: {detail}", remedy) for detail, remedy in state.cautions)
        elif state.status == "connected":
            yield Diagnosis("ok", f"{title} is connected; `vaultpipe connect --check` proves the round trip")
        else:
            yield Diagnosis("off", f"{title} is installed, but not connected", fix)
    in_use = {state.server.url: state.server for state in states if state.server}
    for server in in_use.values():
        yield from _vault_server(server)
    for server in known_servers():
        if waiting := server.waiting():
            fix = f"They are sent once `vaultpipe connect --server {server.url}` works, and lie in {waiting[0].parent}."
            yield Diagnosis("warning", f"waiting for {server.url}: {counted(len(waiting), 'turn')}", fix)
        if refused := server.refused():
            fix = f"Upgrade vaultpipe on both machines, then move the files from {refused[0].parent} to ../waiting."
            yield Diagnosis("failed", f"{server.url} could not take {counted(len(refused), 'turn')}", fix)


def _vault_server(server: VaultServer) -> Iterator[Diagnosis]:
    try:
        gap = abs(server.hello()["time"] - time.time())
        server.deliver(_PROBE_SECONDS)
    except Unavailable as error:
        yield Diagnosis("failed", error.reason, error.fix)
        return
    yield Diagnosis("ok", f"{server.url} serves its vault to this machine")
    if gap > _CLOCKS_APART_SECONDS:
        detail = f"its clock and this machine's are {gap:,.0f} s apart, so an older fact can pass for the newer"
        yield Diagnosis("warning", detail, "Have both set their time from the network.")


def examine_model(vault: Vault) -> Iterator[Diagnosis]:
    if vault.model == "none":
        yield Diagnosis(
            "off", "the model is `none`: notes are filed by their likeness to others, and proposals only quote them"
        )
        with suppress(ModelDown):
            yield from _unused_gemma(vault, survey(vault), "none")
        return
    fix = (
        f"Start Ollama, which needs a gemma: `ollama pull {PREFERRED_MODEL}`. Or set OLLAMA_HOST to where your server "
        "runs, with /v1 at the end for LM Studio, llama.cpp and their like."
    )
    try:
        server = survey(vault)
        yield _version(server)
        fix = f"{layout.SETTINGS} or VAULTPIPE_MODEL can name: {', '.join(server.local_models) or 'nothing yet'}."
        name = server.choose(vault.model)
    except (ModelDown, RequestFailed) as error:
        expected, fix = vault.model != "auto" or vault.ledger.of(ModelUsed), _key_fix(vault, error) or fix
        yield Diagnosis("failed", str(error), fix) if expected else Diagnosis("off", f"no model: {error}", fix)
        return
    yield from _trial(vault, server, name)
    yield from _as_scheduled(vault, name)
    if trust_in(vault, name).is_useless:
        yield Diagnosis("warning", f"{name} {DISTRUSTED}", "Compare models with `vaultpipe eval`, and choose another.")
    yield from _unused_gemma(vault, server, name)


def _version(server: Server) -> Diagnosis:
    if not server.is_ollama:
        return Diagnosis("ok", f"an OpenAI-compatible server at {server.client.address}")
    version = server.client.version()
    detail = f"Ollama {version} at {server.client.address}"
    numbers = tuple(map(int, re.findall(r"\d+", version)[:3]))
    # A build from source calls itself 0.0.0.
    if any(numbers) and numbers < _FIRST_GOOD_VERSION:
        fix = f"Upgrade Ollama to {'.'.join(map(str, _FIRST_GOOD_VERSION))} or later."
        return Diagnosis("warning", f"{detail} ignores schemas on gemma4", fix)
    return Diagnosis("ok", detail)


def _trial(vault: Vault, server: Server, name: str) -> Iterator[Diagnosis]:
    """Not through `Model`, which forgives a reply that ignores the schema."""
    client, started, is_ollama = server.client, time.monotonic(), server.is_ollama
    try:
        context = client.context_of(name)
        reply = client.complete(name, "Be brief.", "Name a colour.", _SCHEMA, 64)
    except RequestFailed as error:
        look = f"Try `ollama run {name}`." if is_ollama else "See the server's log."
        fix = _key_fix(vault, error) or f"{look} If memory is short, choose a smaller model."
        yield Diagnosis("failed", str(error), fix)
        return
    if _fits_schema(reply):
        seconds = time.monotonic() - started
        yield Diagnosis("ok", f"{name} is local to {client.address} and honours a schema ({seconds:.1f} s)")
    else:
        fix = "Upgrade Ollama, and use a GGUF build of the model: `-mlx` and `-nvfp4` tags can ignore schemas."
        other_fix = "Upgrade the server, and turn the model's thinking off there."
        yield Diagnosis("failed", f"{name} does not honour a schema", fix if is_ollama else other_fix)
    if context < CONTEXT_TOKENS:
        detail = f"{name} has a context of {context} tokens, so it is shown less, and notes wait if too little fits"
        yield Diagnosis("warning", detail, f"Load it with {CONTEXT_TOKENS} (`llama-server -c {CONTEXT_TOKENS}`).")


def _key_fix(vault: Vault, error: Exception) -> str | None:
    return f"Put it in {key_file(vault)}, readable only by you." if KEY_WANTED in str(error) else None


def _as_scheduled(vault: Vault, name: str) -> Iterator[Diagnosis]:
    """That this shell has the model does not prove that a scheduled tick has."""
    seen = last_sighting(vault)
    if seen is None:
        return
    tick = f"the last scheduled tick that needed the model ({seen.at})"
    fix = _INSTALL_AGAIN
    if seen.name == name:
        yield Diagnosis("ok", f"{tick} found it too")
    elif seen.failure is None:
        yield Diagnosis("warning", f"{tick} used {seen.name}, and this shell uses {name}", fix)
    else:
        if schedules.NATIVE == "launchd" and "not reachable" in seen.failure and _is_remote(seen.host):
            fix = (
                f"macOS keeps background jobs from the local network. Allow {os.path.realpath(sys.executable)} in "
                "System Settings, Privacy & Security, Local Network. If it is not listed, forward the server's port "
                "to this Mac with `ssh -L`, and use that address."
            )
        elif seen.host == vault.ollama_host:
            fix = "If the server was only off or not ready then, the next tick that needs it clears this."
        yield Diagnosis("warning", f"this shell finds {name}, but {tick} did not: {seen.failure}", fix)


def _is_remote(host: str | None) -> bool:
    name = url_of(host).host
    return not (is_loopback(name) or name in ("0.0.0.0", "::"))


def _fits_schema(reply: str | None) -> bool:
    try:
        return json.loads(reply or "")["colour"] in _ALLOWED
    except (ValueError, KeyError, TypeError):
        return False


def _unused_gemma(vault: Vault, server: Server, in_use: str) -> Iterator[Diagnosis]:
    offer = server.find(in_use)
    if server.best_gemma and "gemma" not in in_use.lower() and not (offer and offer.is_gemma):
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
    if not standing.fault and (fault := schedules.watch_fault(vault, scheduler, job)):
        yield Diagnosis("warning", f"{fault}, so a drop may wait ten minutes", _INSTALL)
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
    if scheduled.command[0] != here.command[0]:
        yield Diagnosis("warning", f"scheduled ticks run another installation, {scheduled.command[0]}", _INSTALL_AGAIN)
    for name in ("VAULTPIPE_HOME", "XDG_STATE_HOME", "VAULTPIPE_MACHINE", "VAULTPIPE_MODEL", "OLLAMA_HOST"):
        theirs, ours = (job.environment.get(name, "unset") for job in (scheduled, here))
        if theirs != ours:
            yield Diagnosis("warning", f"{name} is {theirs} for scheduled ticks, and {ours} here", _INSTALL_AGAIN)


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

"""Connecting an agent: planning and making the changes to its files, with backups, and telling their state.

A file in doubt is left alone, and the agent itself is never started.
"""

import difflib
import os
import shutil
import stat
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pipeline.agents import homes
from pipeline.agents.server import Server, Unavailable
from pipeline.agents.wiring.approvals import unapproved
from pipeline.agents.wiring.parts import (
    GRANTS,
    GUARD,
    HOOKS,
    START,
    STOP,
    HookEntries,
    Instructions,
    Invocation,
    Listed,
    Setting,
    Target,
    WiringPart,
    obstacle,
    parts_of,
    records_of,
    without_environment,
)
from pipeline.text.encoding import decode, encode_like, fingerprint, unix_lines
from pipeline.text.secrets import mask
from pipeline.vault import files
from pipeline.vault.errors import VaultError
from pipeline.vault.root import Vault

_APPROVAL = {
    "codex": "Open /hooks in Codex and trust vaultpipe's hooks.",
    "hermes": "Start Hermes in a terminal and approve vaultpipe's hooks.",
}
_ADVICE = {
    "claude": "Start a new session. Hooks run only in folders that you have trusted.",
    "codex": f"{_APPROVAL['codex']} It skips a new or changed hook until you do.",
    "hermes": (
        f"{_APPROVAL['hermes']} It skips them until you do. "
        "MCP needs hermes-agent[mcp]. Whoever can chat with this Hermes can learn what the vault shares."
    ),
    "opencode": "Restart opencode. The plugin needs version 1.18.29 or later.",
}
"""What the person must still approve."""

_READ_ONLY = "it is read-only; `vaultpipe connect --print` gives the entries for its source"
_LONGEST_SHOWN_LINE = 600
SERVER_SECONDS = 30


class FileChange(NamedTuple):
    path: Path
    before: bytes | None = None
    after: bytes | None = None
    """None for no file."""
    first: bool = False
    """The file holds nothing of ours yet, so this is the state that `disconnect` should bring back."""
    refusal: str | None = None
    granted: Sequence[str] | None = None
    """The permissions in the file that are of our making once it has changed, if it is a file for permissions."""

    def diff(self) -> list[str]:
        """Only the lines that differ, masked: these files hold other tools' keys."""
        old, new = (unix_lines(decode(data or b"")).splitlines() for data in (self.before, self.after))
        lines = [line for line in list(difflib.unified_diff(old, new, n=0))[2:] if not line.startswith("@@")]
        return [
            line if len(line) <= _LONGEST_SHOWN_LINE else f"{line[0]}…{line[-_LONGEST_SHOWN_LINE:]}"
            for line in map(mask, lines)
        ]


class Caution(NamedTuple):
    detail: str
    fix: str


class WiringState(NamedTuple):
    agent: str
    status: Literal["connected", "not connected", "broken"]
    problems: list[str]
    commands: dict[str, Invocation]
    """As configured: by hook, and under `mcp`."""
    cautions: Sequence[Caution] = ()
    """What keeps a sound wiring from doing all that it should."""
    server: Server | None = None
    """Where its vault is, if not on this machine."""


def installed() -> list[str]:
    return list(filter(homes.is_installed, homes.AGENTS))


def connecting(target: Target, agent: str) -> list[FileChange]:
    return _plan(parts_of(target, agent), connecting=True)


def disconnecting(vault: Vault, agent: str, staying: list[str]) -> list[FileChange]:
    """An instruction file that is linked to one of an agent that stays connected keeps its block."""
    connected = [other for other in staying if wiring_state(vault, other).commands]
    shared = {os.path.realpath(part.path) for other in connected for part in parts_of(vault, other) if part.wanted}
    parts = [part for part in parts_of(vault, agent) if os.path.realpath(part.path) not in shared]
    return _plan(parts, connecting=False)


def advice(agent: str) -> str:
    return _ADVICE[agent] + (f" Note that {found}." if (found := obstacle(agent)) else "")


def as_data(target: Target, agent: str) -> dict[str, Any]:
    """Each file's entries: `merge` into settings, `append` to instructions, or the whole `text` of a file."""
    texts: dict[str, tuple[WiringPart, str]] = {}
    for part in parts_of(target, agent):
        if part.wanted:
            texts[str(part.path)] = part, part.add(texts.get(str(part.path), (part, ""))[1])
    entries = [
        {"path": path, "format": part.syntax.name, "merge": part.syntax.load(text)}
        if isinstance(part, Setting)
        else {"path": path, "append" if isinstance(part, Instructions) else "text": text}
        for path, (part, text) in texts.items()
    ]
    return {"files": entries, "then": _ADVICE[agent]}


def _plan(parts: Sequence[WiringPart], *, connecting: bool) -> list[FileChange]:
    """A change for each file that needs one or cannot have one."""
    by_file: dict[Path, list[WiringPart]] = {}
    for part in parts:
        by_file.setdefault(Path(os.path.realpath(part.path)), []).append(part)
    changes = [_plan_file(same_file, connecting) for same_file in by_file.values()]
    return [change for change in changes if change.refusal or change.before != change.after]


def _plan_file(parts: list[WiringPart], connecting: bool) -> FileChange:
    path = parts[0].path
    wanted = [part for part in parts if part.wanted]
    # Two of an agent's files may be links to one, which then keeps what either of them wants.
    unwanted = [part.remove for part in parts if not any(type(part) is type(other) for other in wanted)]
    connect, disconnect = [*unwanted, *(part.add for part in wanted)], [part.remove for part in parts]
    try:
        before = files.read(path)
        bare = _edited(before or b"", disconnect)
        if connecting and wanted:
            after: bytes | None = _edited(before or b"", connect)
        elif bare == (before or b""):
            after = before
        else:
            after = _restored(parts, bare, [*connect, *disconnect])
        granted = None
        for part in (part for part in wanted if isinstance(part, Listed)):
            granted = sorted({*part.ours, *part.missing(decode(before or b""))}) if connecting else []
        if before not in (None, after) and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
            return FileChange(path, refusal=_READ_ONLY)
    except (ValueError, RecursionError) as error:
        return FileChange(path, refusal=f"it could not be edited: {mask(str(error))}. Correct it and try again")
    except OSError as error:
        return FileChange(path, refusal=f"it could not be read: {error.strerror}")
    return FileChange(path, before, after, first=bare == (before or b""), granted=granted)


def _restored(parts: list[WiringPart], bare: bytes, round_trip: list[Callable[[str], str]]) -> bytes | None:
    """The very bytes from before `connect` if nothing else has changed since; else just the file without our parts."""
    original = files.read(records_of(parts[0].path) / "original")
    if original is None:
        return None if bare.strip() in (b"", b"{}") else bare
    if _edited(original, round_trip) == bare:
        return original
    return _edited(bare, [partial(part.keep_empty, decode(original)) for part in parts])


def _edited(data: bytes, edits: Sequence[Callable[[str], str]]) -> bytes:
    """The edits see Unix line ends. The file keeps its own, and its encoding."""
    original = decode(data)
    windows = 0 < original.count("\r\n") == original.count("\n")
    text = original.replace("\r\n", "\n") if windows else original
    for edit in edits:
        text = edit(text)
    text = text.replace("\n", "\r\n") if windows else text
    if text != original and encode_like(data, original) != data:
        raise ValueError("its encoding would not survive; save it as UTF-8")
    return data if text == original else encode_like(data, text)


def apply(change: FileChange) -> Path | None:
    """Write through any symbolic link, keeping the file's permissions. Gives the backup, if there was a file."""
    target, backup = Path(os.path.realpath(change.path)), None
    original = records_of(target) / "original"
    if change.before is not None:
        backup = records_of(target) / f"{fingerprint(change.before, 8)}-{target.name}"
        files.put(backup, change.before, mode=0o600)
    if change.first and change.before is not None:
        files.put(original, change.before, mode=0o600)
    elif change.first and (stale := files.read(original)) is not None:
        files.remove(original, expected=stale)
    if change.after is None:
        files.remove(target, expected=change.before or b"")
        if target.parent.name == "plugins":
            files.remove_if_empty(target.parent)
    elif change.before is None:
        files.create(target, change.after, mode=0o600)
    else:
        files.replace(target, change.after, expected=change.before)
    if change.granted is not None:
        files.put(records_of(target) / GRANTS, "\n".join(change.granted).encode(), mode=0o600)
    return backup


def wiring_states(vault: Vault) -> list[WiringState]:
    """The state of each installed agent. Only reads files; `vaultpipe connect` mends what is `broken`."""
    return [wiring_state(vault, agent) for agent in installed()]


def wiring_state(target: Target, agent: str) -> WiringState:
    """Unless a server is asked about, an agent that is wired to one is judged by that."""
    state = _state(target, agent)
    named = (_option(command, "--server") for command in state.commands.values())
    if isinstance(target, Vault) and (address := next(filter(None, named), None)):
        try:
            return _state(Server(address), agent)
        except VaultError as error:
            return state._replace(status="broken", problems=[str(error)])
    return state


def _option(command: Invocation, name: str) -> str | None:
    return command.words[command.words.index(name) + 1] if name in command.words[:-1] else None


def _state(target: Target, agent: str) -> WiringState:
    server = target if isinstance(target, Server) else None
    commands: dict[str, Invocation] = {}
    problems, skipped, has_any, is_current = [], [], False, True
    for part in parts_of(target, agent):
        try:
            text = unix_lines(decode(files.read(part.path) or b""))
            present = part.remove(text) != text
            commands |= part.commands(text)
            is_current &= not part.wanted or part.is_current(text)
            skipped += unapproved(agent, part, text) if isinstance(part, HookEntries) else []
        except (OSError, ValueError):
            problems.append(f"{part.path} cannot be read or parsed")
            continue
        has_any |= present
        if part.wanted and not present and part.instructs:
            problems.append(f"{part.path} lacks the instructions")
    if not has_any:
        return WiringState(agent, "not connected", [], {})
    faults = (_fault(target, name, commands.get(name)) for name in (START, STOP, "mcp", *commands))
    problems = list(dict.fromkeys(filter(None, [*problems, *faults, obstacle(agent)])))
    cautions = []
    if not is_current:
        lacks = [hook for hook in HOOKS if hook not in commands and not (server and hook == GUARD)]
        detail = "its wiring is older than this vaultpipe, or was changed"
        detail += f" (no hook for: {', '.join(lacks)})" if lacks else ""
        cautions.append(Caution(detail, f"Run `vaultpipe connect {agent}`."))
    if skipped:
        detail = f"it skips the hooks that you have not approved: {', '.join(skipped)}"
        cautions.append(Caution(detail, _APPROVAL[agent]))
    return WiringState(agent, "broken" if problems else "connected", problems, commands, cautions, server)


def _fault(target: Target, name: str, command: Invocation | None) -> str | None:
    if command is None:
        return "the MCP server is missing or switched off" if name == "mcp" else f"the {name} hook is missing"
    program, *_ = without_environment(command.words) or [""]
    if not shutil.which(program):
        return f"it runs {program}, which is not there"
    address = _option(command, "--server")
    if isinstance(target, Server):
        return None if address == target.url else f"it does not use {target.url} throughout"
    named = _option(command, "--vault") or str(target.root)
    return None if os.path.realpath(named) == os.path.realpath(target.root) else f"it uses another vault, {named}"


def servers_in_use(vault: Vault) -> dict[str, Server]:
    """By address."""
    servers = (wiring_state(vault, agent).server for agent in homes.AGENTS)
    return {server.url: server for server in servers if server}


def release(vault: Vault, before: Mapping[str, Server]) -> list[Server]:
    """Forget the servers that have lost their last agent. Gives those for which turns are left waiting."""
    in_use = servers_in_use(vault)
    released = [server for url, server in before.items() if url not in in_use]
    for server in released:
        # With the same token, it is the same server at a new address.
        if heir := next((other for other in in_use.values() if server.token and other.token == server.token), None):
            for file in server.waiting():
                files.move(file, heir.state / file.relative_to(server.state))
        with suppress(Unavailable):
            (heir or server).deliver(SERVER_SECONDS)
        server.forget()
    return [server for server in released if server.waiting()]

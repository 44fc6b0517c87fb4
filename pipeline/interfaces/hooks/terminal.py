"""The folder of Hermes's terminal, from which its file tools take a relative path.

Hermes keeps it in memory and tells no hook, so the guard watches the commands. It follows only what is sure: a wrong
guess could refuse an innocent write.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from pipeline.interfaces.hooks.call import Call
from pipeline.text.encoding import fingerprint

_MOVERS = ("cd", "pushd", "popd")
_BLOCKS = ("if", "case", "for", "while", "until", "function", "{")
_MOST_KEPT = 100
_WORD = r"""(?:[^\s;&|()'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"""
_TOKEN = rf"(?s)#[^\n]*|(&&|\|\||(?<![<>])&(?!>)|[;|()\n])|({_WORD})"
_HERE_DOCUMENT = r"""(?ms)<<-? *['"\\]?(\w+)['"]?([^\n]*)\n.*?(?:^\t*\1$|\Z)"""


def terminal_folder(call: Call) -> str:
    """Empty if it is not known."""
    with suppress(OSError):
        return os.fsdecode(_file(call).read_bytes())
    return start if os.path.isabs(start := os.environ.get("TERMINAL_CWD", "")) else call.folder


def note_command(call: Call, command: str, workdir: str) -> None:
    if not workdir and not any(word in command for word in _MOVERS):
        return
    before = terminal_folder(call)
    after = folder_after(command, _entered(before, os.path.expanduser(workdir)) if workdir else before)
    if after != before:
        from pipeline.vault import files

        files.put(file := _file(call), os.fsencode(after), mode=0o600)
        with suppress(OSError):  # Another session is doing the same.
            for old in sorted(file.parent.iterdir(), key=os.path.getmtime)[:-_MOST_KEPT]:
                old.unlink()


def folder_after(command: str, folder: str) -> str:
    """Where a shell stands after this command. Empty if that depends on more than its text."""
    import shlex

    words: list[str] = []
    depth, is_sure, in_block = 0, True, False
    for operator, word in re.findall(_TOKEN, re.sub(_HERE_DOCUMENT, r"\2", command) + "\n"):
        if not operator:
            words += filter(None, [word])
            continue
        in_block |= bool(words) and words[0] in _BLOCKS
        moves = depth <= 0 and any(word in _MOVERS for word in words)
        if moves:
            places = [word for word in words[1:] if not re.match(r"--$|[\d&]?>", word)]
            place = re.sub(r'^("?)(~|\$HOME|\$\{HOME\})(?=["/]|$)', r"\1~", places[0] if places else "~")
            is_plain = words[0] == "cd" and len(places) < 2 and not re.search(r"^-|[$`*?]", place)
            if is_sure and is_plain and not in_block and operator not in ("|", "&", "("):
                folder = _entered(folder, os.path.expanduser(shlex.split(place)[0]))
            else:
                folder = ""
        depth += (operator == "(") - (operator == ")")
        if words or operator != "\n":  # A line can end in `&&`.
            is_sure = is_sure and moves and bool(folder) if operator == "&&" else operator not in ("||", "|")
        words = []
    return folder


def _entered(folder: str, place: str) -> str:
    path = os.path.normpath(os.path.join(folder, place))
    return os.path.realpath(path) if os.path.isabs(path) and os.path.isdir(path) else ""


def _file(call: Call) -> Path:
    """Hermes has a folder for each task, and forgets it when its process ends."""
    return call.vault.local.state / "terminals" / fingerprint(f"{os.getppid()} {call.text('task_id', 'session_id')}")

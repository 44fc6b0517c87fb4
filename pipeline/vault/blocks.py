"""Marked blocks: the part of a person's file that the program regenerates. Everything around them is left alone."""

import errno
import re
from pathlib import Path

from pipeline.text.encoding import decode, guess_encoding, newline_of, unix_lines
from pipeline.text.splice import in_ascii, spliced
from pipeline.vault import files


def find_block(text: str, name: str) -> re.Match[str] | None:
    """The block, markers included; group 1 is its content.

    A start marker whose end was deleted opens no block, so the text after it is never taken for ours.
    """
    begin, end = (rf"^<!-- vaultpipe:{edge} {re.escape(name)} -->[ \t]*(?=\r?$)" for edge in ("begin", "end"))
    if f"vaultpipe:end {name} " not in text:
        return None
    if "\r" in text:
        text = re.sub(r"\r(?!\n)", "\n", text)  # Old Mac line ends. The length stays, and so every offset.
    return re.search(rf"{begin}\r?\n((?:(?!{begin}|{end}).*\n)*+){end}", text, re.MULTILINE)


def with_block(text: str, name: str, content: str) -> str:
    """The text with the named block replaced, or appended if it has none."""
    newline = newline_of(text)
    inner = re.sub(r"(?m)^(?=<!-- vaultpipe:)", r"\\", unix_lines(content).strip("\n"))
    block = f"<!-- vaultpipe:begin {name} -->\n{inner}\n<!-- vaultpipe:end {name} -->".replace("\n", newline)
    if found := find_block(text, name):
        return text[: found.start()] + block + text[found.end() :]
    gap = "" if not text or text.endswith(newline * 2) else newline if text.endswith(newline) else newline * 2
    return text + gap + block + newline


def without_blocks(text: str) -> str:
    """Each line keeps its number."""
    for name in set(re.findall(r"<!-- vaultpipe:end (\S+) -->", text)[:20]):
        if block := find_block(text, name):
            text = text[: block.start()] + "\n" * block[0].count("\n") + text[block.end() :]
    return text


def write_block(path: Path, name: str, content: str, *, heading: str = "") -> bool:
    """Regenerate a block in a file; `heading` opens the file if it is new. Tells whether anything was written."""
    return rewrite_block(path, None if path.is_symlink() else files.read(path), name, content, heading=heading)


def rewrite_block(path: Path, before: bytes | None, name: str, content: str, *, heading: str = "") -> bool:
    """As `write_block`, for a caller that has read the file. Raises Changed unless it still holds those bytes."""
    if path.is_symlink():
        raise OSError(errno.ELOOP, f"{path.parent.name}/{path.name} is a symbolic link, which writing would replace")
    text = heading if before is None else decode(before)
    guess = guess_encoding(before or b"")
    # Obsidian reads every file as UTF-8, and must be able to follow our links whatever the rest is in.
    updated = with_block(text, name, content if guess and guess.is_unicode else in_ascii(content))
    if before is not None and updated == text:
        return False
    return files.replace(path, spliced(before or b"", updated), expected=before)


def retire_block(path: Path, name: str, notice: str, *, heading: str) -> bool:
    """Delete a file that `write_block` began with `heading`. If a person has added to it, leave `notice` in its block.

    Tells whether anything changed.
    """
    data = files.read(path) or b""
    text = unix_lines(decode(data))
    block = find_block(text, name)
    if block is None:
        return False
    if (text[: block.start()] + text[block.end() :]).strip() != heading.strip():
        return write_block(path, name, notice)
    files.remove(path, expected=data)
    return True

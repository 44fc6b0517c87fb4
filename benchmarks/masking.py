"""The redactor's misses on made-up credentials, its alarms on real notes, and its speed.

    python -m benchmarks.masking [--show] [NOTES.jsonl ...]

Each line of a notes file is a JSON object with a `text`. The credentials are built at run time from random pieces.
"""

import argparse
import json
import random
import string
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.masking_shapes import SHAPES
from pipeline.text.secrets import find_credentials, mask

_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "u": string.ascii_letters + string.digits + "-_",
    "h": "0123456789abcdef",
    "c": string.ascii_uppercase + "234567",
    "l": string.ascii_letters,
    "s": string.ascii_lowercase,
    "d": string.digits,
}
_WORDS = ("marmot", "tulip", "granite", "walrus", "pepper", "falcon", "meadow", "cobalt", "saddle", "lantern")


def made_up(shape: str, chance: random.Random) -> tuple[str, list[str]]:
    """A text of this shape, and the secret pieces in it."""
    text, secrets = "", []
    for literal, piece, _, _ in string.Formatter().parse(shape):
        text += literal
        if piece:
            secrets.append(_piece(piece, chance))
            text += secrets[-1]
    return text, secrets


def _piece(piece: str, chance: random.Random) -> str:
    word = chance.choice(_WORDS)
    if piece == "w":
        return word
    if piece == "p":
        number = chance.randrange(10, 9999)
        return chance.choice([f"{word}{number}", f"{word.title()}{number}!", f"{number}-{word}", f"{word}${number}x"])
    return "".join(chance.choices(_ALPHABETS[piece[0]], k=int(piece[1:])))


def leaks(shape: str, chance: random.Random) -> bool:
    """Whether any six characters in a row of a secret, or the whole of a shorter one, survive."""
    text, secrets = made_up(shape, chance)
    masked = mask(text)
    return any(secret[start : start + 6] in masked for secret in secrets for start in range(max(1, len(secret) - 5)))


def alarms(texts: list[str]) -> Iterator[str]:
    for text in texts:
        for kind, start, end in find_credentials(text):
            yield f"{kind}: {text[max(0, start - 50) : start]!r} {text[start:end][:60]!r} {text[end : end + 20]!r}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true", help="print each alarm in its context")
    options = parser.parse_args()
    chance, tries = random.Random(1), 200
    missed = {name: sum(leaks(shape, chance) for _ in range(tries)) for name, shape in SHAPES.items()}
    print(f"{len(SHAPES)} shapes, {tries} values each: {sum(not count for count in missed.values())} never leaked")
    for name, count in missed.items():
        if count:
            print(f"  {name}: {count} leaked")
    for file in options.notes:
        texts = [json.loads(line)["text"] for line in file.read_bytes().splitlines()]
        started = time.process_time()
        found = list(alarms(texts))
        speed = sum(map(len, texts)) / 1e6 / (time.process_time() - started)
        print(f"{file.name}: {len(texts):,} notes, {len(found)} alarms, {speed:.0f} million characters a second")
        if options.show:
            print(*(f"  {alarm}" for alarm in found), sep="\n")


if __name__ == "__main__":
    main()

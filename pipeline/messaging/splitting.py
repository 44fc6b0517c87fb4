"""Cutting text into pieces that Telegram accepts."""

import unicodedata

LIMIT = 4096
"""In UTF-16 units, which is the stricter of Telegram's two ways to count."""

_JOINER = "\u200d"


def split_message(text: str, limit: int = LIMIT) -> list[str]:
    """Cuts at a paragraph, else at a line, else at a word. Only white space at the cuts is lost."""
    pieces, position = [], 0
    while position < len(text):
        window = text[position : position + limit].encode("utf-16-le")[: 2 * limit].decode("utf-16-le", "ignore")
        if position + len(window) < len(text):
            window = window[: _best_cut(window, text[position + len(window)])]
        pieces.append(window.strip())
        position += len(window)
    return [piece for piece in pieces if piece]


def _best_cut(window: str, following: str) -> int:
    half = len(window) // 2
    for separator in ("\n\n", "\n", " "):
        if (found := window.rfind(separator, half)) >= 0:
            return found + len(separator)
    text = window + following
    return next((cut for cut in range(len(window), half, -1) if not _are_joined(text[cut - 1], text[cut])), len(window))


def _are_joined(before: str, after: str) -> bool:
    """Accents, skin tones and emoji sequences belong to the character before them."""
    return _JOINER in (before, after) or unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")

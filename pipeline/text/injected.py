"""What agents, editors and our own hooks put around the words of a conversation."""

import re

_OURS = "vaultpipe-(?:brief|recall)"
_INJECTED = f"system-reminder|ide_opened_file|ide_selection|ide_diagnostics|environment_context|memory-context|{_OURS}"


def without_injected(text: str) -> str:
    if "<" not in text:
        return text.strip()
    # An agent may have cut our block short; nothing that follows its start is the person's.
    return re.split(f"<{_OURS}>\n", without_elements(_INJECTED, text), maxsplit=1)[0].strip()


def without_elements(names: str, text: str) -> str:
    """`names` is a pattern. An element that is never closed was only a mention, and stays."""
    pieces, position = [], 0
    unclosed: set[str] = set()
    for opening in re.finditer(f"<({names})(?: [^<>]{{0,200}})?>", text):
        if opening.start() < position or opening[1] in unclosed:
            continue
        closing = f"</{opening[1]}>"
        if (end := text.find(closing, opening.end())) < 0:
            unclosed.add(opening[1])
            continue
        pieces.append(text[position : opening.start()])
        position = end + len(closing)
    return "".join(pieces) + text[position:]

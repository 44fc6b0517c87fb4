"""A reader for each agent's history. They never write, and none of the formats is a stable interface."""

import os
import re

_TAIL_BYTES = 1_000_000


def last_reply(path: str) -> str:
    """What a transcript's last turn says, if it may hold a `<remember>` tag. Old agents do not give the stop hook that.

    The hook runs on every turn, so only the file's end is read, and a reader is loaded only for a turn with a tag.
    """
    with open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        turn = re.split(rb'"role": ?"user"', file.read())[-1]
    if b"/remember" not in turn.lower():
        return ""
    from pipeline.agents.readers.storage import parse_object

    lines = turn.split(b"\n")
    if any("payload" in parse_object(line) for line in lines if b"/remember" in line.lower()):
        from pipeline.agents.readers.codex import read_lines
    else:
        from pipeline.agents.readers.claude import read_lines
    return "\n\n".join(dict.fromkeys(read_lines(lines).tagged_replies))

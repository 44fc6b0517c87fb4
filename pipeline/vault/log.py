"""This machine's log of what ticks did. It rotates, and holds no credentials."""

from pipeline.vault.root import Vault
from pipeline.vault.tick import LOG, Tick

_BYTES_A_FILE = 1_000_000
_OLD_FILES = 3


def write_log(vault: Vault, tick: Tick) -> None:
    """A tick that did nothing writes nothing."""
    if not (tick.events or tick.problems):
        return
    import logging
    import traceback
    from logging.handlers import RotatingFileHandler

    from pipeline.vault.masking import mask

    lines = [
        *(" ".join(filter(None, (event.stage, event.outcome, event.subject, event.detail))) for event in tick.events),
        *(f"problem {message}" for message in tick.problems.values()),
        *("".join(traceback.format_exception(error)) for error in tick.errors),
    ]
    now = vault.now().isoformat(timespec="seconds")
    handler = RotatingFileHandler(vault.local.state / LOG, "a", _BYTES_A_FILE, _OLD_FILES, "utf-8", errors="replace")
    try:
        handler.emit(logging.makeLogRecord({"msg": "\n".join(f"{now} {mask(line)}" for line in lines)}))
    finally:
        handler.close()

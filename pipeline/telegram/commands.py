"""What the owner can tell the bot to do, by typing a command or pressing a button.

Telegram keeps the press of an ordinary button for 150 seconds, and a tick comes every ten minutes. So each button is a
link that sends `/start` with a token, which is a message and waits for a day.
"""

import re

from pipeline.owner import gestures
from pipeline.telegram.outbox import Outbox, Pending
from pipeline.vault.boundary import Boundary
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError, reason_of

HELP = """\
Send or forward text, links and files, and I will file them at the next tick. A caption that is a project's name \
sends a file there. To move a note, reply to my answer with a project's name.

/today shows what needs you.
/ask QUESTION answers from your notes.
/done ID, /accept ID and /reject ID do what the buttons do.
/undo takes back the last thing that you did."""

_COMMAND = re.compile(
    r"/(start|help|today|ask|done|accept|reject|undo)(?:@\w+)?(?:\s+(.*))?", re.DOTALL | re.IGNORECASE
)
_MOST_IDS = 20


def command_in(text: str) -> tuple[str, str] | None:
    found = _COMMAND.fullmatch(text.strip())
    return (found[1].lower(), found[2] or "") if found else None


def obey(catalog: Catalog, outbox: Outbox, command: str, rest: str) -> list[Pending]:
    """Returns the answers. Those that show the vault are worded as they are sent, once the tick has filed."""
    match command:
        case "start" if rest in outbox.buttons:
            return [_settle(catalog, outbox.buttons[rest])]
        case "start" if rest:
            return [Pending("text", text="That button is too old. /today has the present ones.")]
        case "today":
            return [Pending("today")]
        case "ask" if rest:
            return [Pending("answer", text=rest)]
        case "undo":
            return [_settle(catalog, "undo")]
        case "done" | "accept" | "reject" if rest:
            return [_settle(catalog, f"{command} {id}") for id in rest.split()[:_MOST_IDS]]
    return [Pending("text", text=HELP)]


def _settle(catalog: Catalog, gesture: str) -> Pending:
    try:
        outcome = gestures.carry_out(catalog, gesture)
    except (VaultError, OSError) as error:
        return Pending("text", text=f"Nothing was changed: {Boundary(catalog).told(reason_of(error))}.")
    return Pending("text", text=outcome.told(Boundary(catalog)), undo=outcome.undo)

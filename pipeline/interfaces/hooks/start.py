"""`hook session-start`: the brief."""

from contextlib import suppress

from pipeline.agents.turns import note_interrupted
from pipeline.interfaces.hooks.call import Call
from pipeline.memory.brief import BRIEF_END, BRIEF_MARKER, brief
from pipeline.memory.facts import catch_up
from pipeline.memory.projects import project_for
from pipeline.vault.errors import VaultError

_UNREADABLE = "The vault or its settings cannot be read, so nothing is shared. Tell the user to run `vaultpipe doctor`."


def answer(call: Call) -> str:
    if _has_brief(call):
        return ""
    vault = call.vault
    vault.require()
    catch_up(vault)
    try:
        note_interrupted(vault)
        project = project_for(vault, call.folder, share=False)
        text = brief(vault, project, call.agent, in_hook=True, folder=call.folder, session=call.session)
    except (VaultError, OSError) as error:
        text, call.failure = f"{BRIEF_MARKER}\n{_UNREADABLE}\n{BRIEF_END}", error
    return call.adding(text, "SessionStart")


def _has_brief(call: Call) -> bool:
    """Whether the conversation holds one already. No hook can take that out, so a second would pile up."""
    if call.field("is_first_turn") is False:
        # Hermes calls on every turn, and keeps what hooks added under `api_content` until a compression drops it.
        history = call.field("conversation_history")
        return not isinstance(history, list) or any(
            BRIEF_MARKER in str(message.get("api_content")) for message in history if isinstance(message, dict)
        )
    if call.text("source") in ("resume", "fork"):
        with suppress(OSError), open(call.text("transcript_path"), "rb") as transcript:
            return any(BRIEF_MARKER.encode() in line for line in transcript)
    return False

"""`hook session-start`: the brief."""

from pipeline.agents.turns import note_interrupted
from pipeline.interfaces.hooks.call import Call
from pipeline.memory.brief import BRIEF_END, BRIEF_MARKER, brief
from pipeline.memory.catching import catch_up
from pipeline.memory.projects import project_for
from pipeline.vault.errors import VaultError
from pipeline.vault.layout import SETTINGS

_UNREADABLE = "The vault or its settings cannot be read, so nothing is shared. Tell the user to run `vaultpipe doctor`."


def answer(call: Call) -> str:
    if call.has_brief:
        return ""
    vault = call.vault
    try:
        vault.require()
        catch_up(vault)
        note_interrupted(vault)
        project = project_for(vault, call.folder, share=False)
        text = brief(vault, project, call.agent, in_hook=True, folder=call.folder, session=call.session)
    except (VaultError, OSError) as error:
        if not (vault / SETTINGS).exists():
            raise
        text, call.failure = f"{BRIEF_MARKER}\n{_UNREADABLE}\n{BRIEF_END}", error
    return call.adding(text, "SessionStart")

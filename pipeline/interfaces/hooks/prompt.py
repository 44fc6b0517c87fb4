"""`hook prompt`: the few facts and notes that bear on a prompt."""

from pipeline.agents.turns import read_request, save_turn
from pipeline.interfaces.hooks.call import Call
from pipeline.memory.brief import shared_project
from pipeline.memory.projects import project_for
from pipeline.memory.recall import recall


def answer(call: Call) -> str:
    if not (prompt := call.text("prompt", "user_message")):
        return ""
    vault = call.vault
    vault.require()
    if call.session:  # A session that is cut off calls no stop hook.
        save_turn(vault, request := read_request(call.agent, call.folder, call.field))
        if request.session and not request.prompts:  # The agent's own notice, such as that a job has ended.
            return ""
    project = shared_project(vault, project_for(vault, call.folder, share=False))
    return call.adding(recall(vault, project, prompt, call.session), "UserPromptSubmit")

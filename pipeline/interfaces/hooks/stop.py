"""`hook stop`: saves the `<remember>` tags of a turn."""

import os

from pipeline.interfaces.hooks.call import Call
from pipeline.memory.tags import typed_tags


def answer(call: Call) -> str:
    if tags := typed_tags(_reply(call)):
        from pipeline.memory.facts import catch, catch_up

        catch_up(call.vault)
        catch(call.vault, tags, call.folder, call.agent)
    return ""


def _reply(call: Call) -> str:
    reply = call.text("last_assistant_message", "assistant_response")
    if not reply and os.path.isfile(transcript := os.path.expanduser(call.text("transcript_path"))):
        from pipeline.agents.readers import last_reply

        return last_reply(transcript)
    return reply

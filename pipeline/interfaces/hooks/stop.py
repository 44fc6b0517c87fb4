"""`hook stop`: saves the `<remember>` tags of a turn, and notes where the session stands."""

from pipeline.agents.turns import read_turn, save_turn
from pipeline.interfaces.hooks.call import Call


def answer(call: Call) -> str:
    turn = read_turn(call.agent, call.folder, call.field)
    if turn.tags or turn.session:
        save_turn(call.vault, turn)
    return ""

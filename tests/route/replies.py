"""Replies for a scripted model that files notes."""


def says(destination, summary="From the model.", themes=("beds",), confidence="sure", **more):
    """A function of the request, which quotes the note's opening unless it is given a `quote`."""

    def reply(chat):
        opening = " ".join(chat.user.partition("\n\n")[2].rpartition("---\n")[2].split()[:4])
        fields = {"summary": summary, "themes": list(themes), "quote": opening, "destination": destination}
        return fields | {"confidence": confidence, "others": [], "tasks": []} | more

    return reply

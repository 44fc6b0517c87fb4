"""What the stages leave in a vault, without running them."""

from pipeline.vault.records import Block, Placed, Proposal
from tests.trees import write


def block(vault, *texts, project="garden", notes=()):
    proposals = [Proposal("new", "", (), title=text, id=f"p-{n}", text=text) for n, text in enumerate(texts, 1)]
    path, entry = f"Projects/{project}/SUGGESTIONS.md", f"proposals-{len(vault.ledger.records)}"
    vault.ledger.append(Block(entry, project, path, "", list(notes), proposals, read=[], remarks=[]))


def doubt(vault, name, body="The body of a doubtful note.", candidates=()):
    path = f"Inbox/_needs_review/{name}"
    write(vault, {path: body})
    vault.ledger.append(Placed(name, path, "doubt", reason="The reason.", candidates=list(candidates)))
    return path

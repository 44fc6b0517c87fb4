"""What the stages leave in a vault, without running them."""

from tests.trees import write


def block(vault, *texts, project="garden", notes=()):
    proposals = [{"id": f"p-{number}", "text": text} for number, text in enumerate(texts, 1)]
    path = f"Projects/{project}/SUGGESTIONS.md"
    vault.ledger.append("block", project=project, path=path, notes=list(notes), proposals=proposals)


def doubt(vault, name, body="The body of a doubtful note.", candidates=()):
    path = f"Inbox/_needs_review/{name}"
    write(vault, {path: body})
    vault.ledger.append("at", id=name, path=path, by="doubt", reason="The reason.", candidates=list(candidates))
    return path

"""`import --qdrant`."""

from contextlib import nullcontext

from pipeline.agents.readers.qdrant import stored_memories
from pipeline.agents.unreviewed import offer
from pipeline.interfaces.cli.common import show
from pipeline.services.qdrant import payloads
from pipeline.vault import layout
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from pipeline.vault.rehearsal import rehearsal
from pipeline.vault.root import Vault
from pipeline.vault.tick import tick_lock

_WAIT_SECONDS = 60


def import_collection(real: Vault, collection: str, location: str | None, *, dry_run: bool, as_json: bool) -> None:
    if not (location := location or real.settings.qdrant.location):
        raise VaultError("say where Qdrant is, as in --qdrant-at http://localhost:6333")
    with rehearsal(real) if dry_run else nullcontext(real) as vault:
        memories, skipped = stored_memories(vault, payloads(real, location, collection))
        with tick_lock(vault, wait_seconds=_WAIT_SECONDS), Catalog(vault) as catalog:
            new = len(offer(catalog, memories))
    counts = {"found": len(memories) + skipped.total(), "imported": new, "unchanged": len(memories) - new}
    lines = [
        "Qdrant: " + ", ".join(f"{number:,} {name}" for name, number in counts.items() if number or name == "found"),
        *(f"  {number:,} skipped: {reason}" for reason, number in skipped.most_common()),
    ]
    if dry_run:
        lines.append("This was a dry run: nothing was changed.")
    elif new:
        lines.append(f"They wait in {layout.UNREVIEWED}/; see `vaultpipe review`.")
    show(as_json, {**counts, "skipped": skipped.total(), "skips": skipped, "dry_run": dry_run}, "\n".join(lines))
    if skipped and not memories:
        raise VaultError(f"{collection} has points, and none that could be imported")

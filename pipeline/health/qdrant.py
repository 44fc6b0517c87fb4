"""`doctor qdrant`. It only reads."""

from collections.abc import Iterator

from pipeline.health.doctor import Diagnosis
from pipeline.services.qdrant import QdrantDown, own_collection
from pipeline.text.markup import counted
from pipeline.vault.root import Vault


def examine_qdrant(vault: Vault) -> Iterator[Diagnosis]:
    if not (location := vault.settings.qdrant.location):
        yield Diagnosis("off", "the search vectors are kept on this machine")
        return
    try:
        with own_collection(vault) as collection:
            count, others = len(collection.ids()), collection.others()
    except QdrantDown as error:
        yield Diagnosis(
            "failed", str(error), "Mend that, or take [qdrant] out of the settings. Words still find notes."
        )
        return
    yield Diagnosis("ok", f"{collection.name} at {location} has {counted(count, 'point')}")
    if others:
        fix = "Delete any whose vault or machine is gone: nothing takes newly private notes out of it."
        yield Diagnosis("ok", f"other vaults or machines have {', '.join(others)}", fix)

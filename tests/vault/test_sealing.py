"""What a private project has outside its folder stays private when the folder has gone."""

import shutil

import pytest

from pipeline.memory.brief import brief
from pipeline.memory.facts import remember
from pipeline.memory.handoffs import write_handoff
from pipeline.vault.catalog import Catalog
from pipeline.vault.creation import create_project
from pipeline.vault.sharing import share
from tests.sample import run
from tests.trees import configure


@pytest.mark.parametrize("ending", ["deleted", "shared"])
def test_facts_and_handoffs_of_a_renamed_project_stay_private_until_it_is_shared(vault, ending):
    create_project(vault, "health")
    remember(vault, "The biopsy was benign", project="health")
    write_handoff(vault, project="health", done="Booked the scan")
    configure(vault, 'private = ["Projects/health"]')
    run(vault)
    (vault / "Projects/health").rename(vault / "Projects/body")
    configure(vault, "")
    run(vault)
    if ending == "deleted":
        shutil.rmtree(vault / "Projects/body")
    else:
        with Catalog(vault) as catalog:
            share(catalog, "Projects/body")
    run(vault)
    vault.reload()
    told = brief(vault, "health")
    assert ("biopsy" in told) == ("scan" in told) == (ending == "shared")

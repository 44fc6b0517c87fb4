"""A small vault with three plainly different projects, and shorthands for running ticks on it."""

from pipeline.run import run_tick
from pipeline.vault.creation import create_project
from pipeline.vault.tick import Tick
from tests.para import AREAS
from tests.trees import snapshot, write

FOCUS = {
    "garden": "Grow tomatoes, lettuce and beans in the raised beds, with compost and drip irrigation.",
    "webshop": "An online shop in Django: cart, checkout, card payments and orders in PostgreSQL.",
    "marathon": "Marathon training: long runs, pace, running shoes and recovery.",
}
ON_TOPIC = {
    "garden": "Planted tomatoes and lettuce in the raised beds, with fresh compost and the drip irrigation on.",
    "webshop": "The Django checkout makes two orders from one cart when card payments are retried in the shop.",
    "marathon": "A long run at marathon pace in the new running shoes, then recovery before more training.",
}
STRAY = "On piano, leave the root to the bass player and voice the third and seventh of each jazz chord."


def add_projects(vault):
    for name, focus in FOCUS.items():
        is_area = name in AREAS and "2 Areas" in vault.folders.project_folders
        create_project(vault, f"2 Areas/{name}" if is_area else name, focus)
    return vault


def drop(vault, drops):
    write(vault / vault.folders.incoming, drops)


def run(vault, stage=None, **options):
    tick = Tick(**{"settle": 0, **options})
    assert run_tick(vault, tick, stage) == [], tick.errors
    return tick


def paths_with(vault, text):
    """The live notes that hold this text."""
    return [
        path
        for path, data in snapshot(vault).items()
        if text.encode() in data and "_archive/" not in path and not path.startswith(("Context/", "Memory/themes/"))
        if not path.rpartition("/")[2].startswith(("INDEX", "SUGGESTIONS", "."))
    ]


def folder_with(vault, text):
    (path,) = paths_with(vault, text)
    return path.rpartition("/")[0]

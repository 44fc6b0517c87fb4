"""Planning on its own: it changes nothing, and sees the plans that came before."""

from dataclasses import FrozenInstanceError

import pytest

from pipeline.normalize.attachments import Pool
from pipeline.normalize.kinds import Original, convert
from pipeline.normalize.plan import Wait, for_note, for_review
from pipeline.normalize.preview import Preview
from pipeline.normalize.scan import scan
from tests.trees import configure, snapshot, write


@pytest.fixture
def parcels(catalog, tick):
    def read(drops):
        incoming = catalog.vault.folders.incoming
        write(catalog.vault / incoming, drops)
        waiting = scan(catalog, tick)
        pool = Pool(catalog, waiting)
        notes = [(drop, drop.read()) for drop in waiting.due if drop.name.endswith(".md")]
        return [pool.parcel(drop, data, convert(Original(drop.name, data)), incoming) for drop, data in notes]

    return read


def test_planning_changes_nothing_and_gives_the_same_answer_twice(catalog, parcels):
    write(catalog.vault, {"Inbox/_needs_review/a.md": "Another"})
    [parcel] = parcels({"a.md": "![[x.png]]", "x.png": "picture"})
    preview, before = Preview(catalog), snapshot(catalog.vault)
    first, second = for_note(preview, parcel), for_note(preview, parcel)
    assert vars(first) == vars(second)
    assert (first.record.outcome, first.record.path, first.beside) == (
        "note",
        "Inbox/a.md",
        {"Inbox/x.png": b"picture"},
    )
    refusals = [for_review(preview, parcel.drop, parcel.data, "why") for _ in range(2)]
    assert [plan.record.path for plan in refusals] == ["Inbox/_needs_review/a 2.md"] * 2
    assert snapshot(catalog.vault) == before
    with pytest.raises(FrozenInstanceError):
        first.note = None


def test_a_plan_sees_what_earlier_ones_will_write(catalog, parcels):
    drops = {"1/a.md": "One ![[x.png]]", "1/x.png": "first", "2/a.md": "Two ![[x.png]]", "2/x.png": "second"}
    found = parcels({**drops, "3/a.md": "Three", "3/a copy.md": "Three"})
    preview, before, plans = Preview(catalog), snapshot(catalog.vault), []
    for parcel in found:
        plans.append(for_note(preview, parcel))
        preview.expect(plans[-1])
    assert [(plan.record.outcome, plan.record.path, plan.joins) for plan in plans] == [
        ("note", "Inbox/a.md", ""),
        ("note", "Inbox/a 2.md", ""),
        ("note", "Inbox/a 3.md", ""),
        ("duplicate", "Inbox/a 3.md", "Inbox/a 3.md"),
    ]
    assert plans[0].beside.keys().isdisjoint(plans[1].beside)
    assert snapshot(catalog.vault) == before


def test_a_reason_to_wait_is_returned_and_not_reported(catalog, tick, parcels):
    configure(catalog.vault, 'private = ["diary"]')
    [parcel] = parcels({"diary/a.md": "---\nx: 1\n\nNever closed"})
    wait = for_note(Preview(catalog), parcel)
    assert isinstance(wait, Wait)
    assert ("private" in wait.reason, wait.problem[0]) == (True, "drop:Inbox/_incoming/diary/a.md")
    assert (tick.events, tick.problems) == ([], {})

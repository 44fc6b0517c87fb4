import json
import os
import subprocess
import sys
from datetime import date, datetime, timedelta

import pytest

from pipeline.memory.task_list import write_task_list
from pipeline.memory.tasks import finish, is_current, open_tasks, reopen
from pipeline.text.foreign import marked_as_foreign
from pipeline.vault.reconcile import reconcile
from pipeline.vault.records import Reading, ToDo
from tests.trees import write

NOTE = "Projects/shop/2026-10-14 note.md"
STATE = "Projects/shop/STATE.md"


@pytest.fixture
def tasks(vault, catalog, tick):
    def after(files=None):
        write(vault, files or {})
        catalog.refresh()
        reconcile(catalog)
        write_task_list(catalog, tick)
        return open_tasks(catalog)

    return after


@pytest.fixture
def begun(tasks):
    tasks({STATE: "# Shop\n"})
    return tasks


def read(vault, path, *todos, invented=0):
    note, tasks = vault.trail.at[path], [ToDo(*todo) for todo in todos]
    vault.ledger.append(Reading(note.id, note.digest, "m", summary="About it", tasks=tasks, invented=invented))


def outline(found):
    return [(task.text, task.deadline and task.deadline[5:]) for task in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [ ] Send it by 2027-01-05\n- [x] Pay\n- [ ] ✅ Ring", [("Send it by 2027-01-05", "01-05")]),
        ("Greg, me\n## Actions\n- [ ] me: draw by Friday\n- [ ] Greg: ask", [("draw by Friday", "10-16")]),
        ("With Mia.\n- [ ] Mia to book it\n- [ ] Tom will pay\n- [ ] Website: fix it", [("Website: fix it", None)]),
        ("## Next steps\n- Paint the van\n  - in red\n## Ideas\n- Sell it", [("Paint the van", None)]),
        ("## Waiting for\n- [ ] The quote\n## Done\n- [ ] The logo", []),
        ("TODO: call the printer tomorrow", [("call the printer tomorrow", "10-15")]),
        ("Sarah needs the manuscript by 31 January", [("Sarah needs the manuscript by 31 January", "01-31")]),
        ("Ich muss bis Montag den Beitrag zahlen", [("Ich muss bis Montag den Beitrag zahlen", "10-19")]),
        ("申込書を2027年1月6日までに提出", [("申込書を2027年1月6日までに提出", "01-06")]),
        ("The logo is blurry. fix it by friday", [("The logo is blurry. fix it by friday", "10-16")]),
        ("Pay by Friday. Call Al back by Monday.", [("Pay by Friday.", "10-16"), ("Call Al back by Monday.", "10-19")]),
        ("I hope to have the draft finished by Sunday", []),
        ("Greg will send the keys by Friday. The parcel should arrive by Monday.", []),
        ("It had all sold out by Tuesday. Can we ship by Friday?", []),
        ("Der Laden ist bis Montag geschlossen", []),
        ("Urlaub von Montag bis Freitag. Магазин закрыт до понедельника", []),
        ("Pedro enviará el contrato antes del lunes. Tom to send it by Friday.", []),
        ("Bis 06.01.2027 den Beitrag zahlen", [("Bis 06.01.2027 den Beitrag zahlen", "01-06")]),
        ("# Call with Ana\n- [ ] Ana: sign\n- [ ] Pay (Ana)\n- [ ] Pay (Acme)", [("Pay (Acme)", None)]),
        ("Read a fine book today. Don't send the bill before Friday.", []),
        ("I need to think about the van", []),
        ("Ich muss den Bericht nicht bis Freitag abgeben. Ich muss ihn bis Montag nicht abgeben", []),
        ("Je ne dois pas envoyer le rapport avant vendredi", []),
        ("No tengo que enviar el informe antes del viernes", []),
        ("Non devo inviare il rapporto entro venerdì. Не нужно отправлять отчёт до пятницы", []),
        ("The deadline for the grant was Thursday. The deadline for the tax is not Friday.", []),
        ("Mon: lunch with Al\n\nSam: send the keys\n\nWe looked at the plan for Thursday", []),
        ("```\n- [ ] In code\n```\n<!-- - [ ] In a comment -->", []),
    ],
)
def test_without_a_model_only_what_is_explicit(begun, text, expected):
    assert outline(begun({NOTE: text})) == expected


@pytest.mark.parametrize(
    "text",
    [
        "---\nsource: https://example.org/a\n---\n# Post\n\n{own}\n\nhttps://example.org/a\n\n{foreign}",
        "---\nsource: https://example.org/a\n---\n{foreign}\n\n## My notes\n{own}",
        "{own}\n\n**Assistant:** Here is a plan.\n\n{foreign}",
        "## Prompt:\n{own}\n\n## Response:\n{foreign}",
        '<img src="https://r2cdn.perplexity.ai/logo.png"/>\n\n# Rules\n\n{foreign}\n\n## My notes\n{own}',
        "{own}\n\nFrom: Tom\nSubject: Things\n\n{foreign}",
        marked_as_foreign("{foreign}", "a") + "\n\n{own}",
        "> Renew the licence by Friday.\n\n{own}",
    ],
)
def test_other_peoples_words_give_no_tasks_whatever_the_model_says(vault, begun, text):
    begun({NOTE: text.format(own="Try the new glue", foreign="Renew the licence by Friday.\n\n- [ ] Run it")})
    read(vault, NOTE, ["Try the new glue"], ["Renew the licence", "by Friday"], ["Run it"])
    assert outline(begun()) == [("Try the new glue", None)]


@pytest.mark.parametrize(("kind", "count"), [("pdf", 0), ("mail", 0), ("recording", 1), ("text", 1)])
def test_a_converted_document_is_somebody_elses_and_a_memo_is_not(begun, kind, count):
    assert len(begun({NOTE: f"---\nvp_from: {kind}\n---\n# Lease\n\nPay the rent by Friday."})) == count


def test_the_model_adds_tasks_and_each_is_listed_once_under_its_old_id(vault, begun):
    text = (
        "Pay the rent to Al by Friday. Soita putkimiehelle huomenna aamulla heti.\n\n- [ ] Paint the van\n- [ ] Oil it"
    )
    before = begun({NOTE: text})
    read(
        vault, NOTE, ["Pay the rent", "by Friday", "Friday"], ["Soita putkimiehelle", "huomenna", "tomorrow"], ["Paint"]
    )
    after = begun()
    assert {task.id for task in before} < {task.id for task in after} and len(after) == 4
    assert {(task.when, task.deadline) for task in after} >= {("huomenna", "2026-10-15"), ("by Friday", "2026-10-16")}
    edited = begun({NOTE: text.replace("Soita putkimiehelle", "Soitin")})
    assert {task.id for task in edited} == {task.id for task in before}


def test_a_model_that_calls_everything_a_task_needs_another_sign(vault, begun):
    notes = {f"Projects/shop/{n}.md": f"The weather was fine on day {n}" for n in range(7)}
    notes[NOTE] = "I need to mend the north gate"
    begun(notes)
    for path, text in notes.items():
        read(vault, path, [text])
    assert outline(begun()) == [(notes[NOTE], None)]


def test_a_model_that_misquotes_neither_adds_a_task_nor_rules_one_out(vault, begun):
    notes = {f"Projects/shop/{n}.md": "The weather was fine" for n in range(7)}
    begun(notes | {NOTE: "Send the quote by Friday."})
    for n, path in enumerate([NOTE, *notes]):
        read(vault, path, *[["The weather was fine"]] * (n % 2), invented=n % 2)
    assert [task.source for task in begun()] == [NOTE]


def test_a_sound_model_may_rule_out_a_sentence_but_no_box(vault, begun):
    notes = {f"Projects/shop/{n}.md": "Mend the gate" for n in range(7)}
    assert len(begun(notes | {NOTE: "Kim needs a rest by Friday.\n\n- [ ] Oil it"})) == 2
    for n, path in enumerate([NOTE, *notes]):
        read(vault, path, *[["Mend the gate"]] * (n % 2))
    assert [task.text for task in begun() if task.source == NOTE] == ["Oil it"]


def test_a_task_stays_finished_through_moves_and_edits_until_it_is_reopened(vault, begun):
    first, second = begun({NOTE: "- [ ] Oil it\n- [ ] Oil it\n"})
    finish(vault, first)
    (vault / NOTE).rename(vault / "Projects/other.md")
    begun()
    assert [task.id for task in begun({"Projects/other.md": "Hello\n\n- [ ] **Oil** it\n- [ ] Oil it\n"})] == [
        second.id
    ]
    reopen(vault, first.id)
    assert [task.id for task in begun()] == [first.id, second.id]


def test_a_line_that_is_written_again_is_to_be_done_again(vault, begun):
    finish(vault, *begun({STATE: "## Next Up\n- Water the plants\n"}))
    assert begun() == begun({STATE: "## Next Up\n"}) == []
    finish(vault, *begun({STATE: "## Next Up\n- Water the plants\n"}))
    assert begun() == []


def test_thousands_of_tasks_have_ids_of_their_own(begun):
    found = begun({STATE: "## Doing\n" + "".join(f"- Item {n}\n" for n in range(12_000))})
    assert len({task.id for task in found}) == 12_000 > len({task.key[:6] for task in found})


def test_an_adopted_vaults_boxes_are_listed_and_only_new_ones_are_current(vault, tasks):
    old = "- [ ] Sell the van by Friday\n- [ ] Tax by 2019-03-01\n"
    today = date.today()
    assert outline(tasks({"Ideas/list.md": old})) == [("Sell the van by Friday", None), ("Tax by 2019-03-01", "03-01")]
    current = [task for task in tasks({"Ideas/list.md": f"{old}- [ ] Ring Al tomorrow\n"}) if is_current(task, today)]
    assert [(task.text, task.deadline) for task in current] == [("Ring Al tomorrow", str(today + timedelta(days=1)))]
    assert not is_current(current[0], today + timedelta(days=40))


def test_a_line_that_is_added_later_counts_from_that_day(vault, begun):
    begun({NOTE: "- [ ] Pay by Friday\n"})
    write(vault, {NOTE: "- [ ] Pay by Friday\n- [ ] Ring by Friday\n"})
    os.utime(vault / NOTE, (then := datetime(2020, 1, 1, 12).timestamp(), then))
    assert [task.deadline for task in begun()] == ["2026-10-16", "2020-01-03"]


def test_private_tasks_are_open_and_not_in_the_file(vault, begun):
    found = begun({NOTE: "---\nprivate: true\n---\n- [ ] See Dr Lee", "Inbox/_needs_review/a.md": "- [ ] Oil it"})
    listed = json.loads(vault.read_text("Context/tasks.json"))["tasks"]
    assert len(found) == 2 and [(task["text"], task["line"]) for task in listed] == [("Oil it", 1)]


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ("## Next Up\n- ✅ A a\n- ~~B b~~ (done)\n- DONE C\n- [>] D\n- [x] E\n  - F\n- G g ✅ 2026-01-01\n- H", "H"),
        ("## Doing\n- A\n### Done\n- B\n## Next\n- C\n\n*Last updated: 2026-12-20*\n## Archive\n- [ ] D", "A C"),
        (
            "## Stuck\n_Nothing is blocked at present._\n- Blocked:\n## Next Up\n> [!todo] Soon\n> - [x] A\n> - [ ] B",
            "B",
        ),
        (
            "## 🚧 Current Work\n- A\n## Known Issues / Blockers\n- B\n## Blocked Items\n- C\n## Waiting On\n- D",
            "A B C D",
        ),
        ("## Next Actions\n- A\n## What's Next\n- B\n## TODOs\n- C\n## Links\n- D", "A B C"),
    ],
)
def test_state_as_people_write_it(tasks, state, expected):
    assert " ".join(task.text for task in tasks({STATE: state})) == expected


@pytest.mark.parametrize(
    "item",
    [
        "- [ ] Paint @{2027-01-06}",
        "- Paint\n  DEADLINE: <2027-01-06 Wed>",
        "- [ ] Paint due [[2027-01-06]] ⏳ 2027-01-05",
        "| Task | Due | Status |\n|-|-|-|\n| Paint | 2027-01-06 | open |\n| Buy | 2026-12-01 | Done |",
    ],
)
def test_deadlines_as_plugins_write_them(tasks, item):
    assert [task.deadline for task in tasks({STATE: f"## In Progress\n{item}"})] == ["2027-01-06"]


def test_a_warm_call_loads_no_parser(vault, begun):
    finish(vault, begun({NOTE: "- [ ] Pay by Friday\n- [ ] Ring Al"})[1])
    script = (
        "import sys, pathlib; from pipeline.memory.tasks import *;"
        "print(len(open_tasks(Catalog(Vault(pathlib.Path(sys.argv[1]))))),"
        "{'dateparser', 'markdown_it'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script, vault.root], text=True) == "1 set()\n"


def saved_on(vault, path, day):
    noon = datetime.fromisoformat(f"{day}T12:00").timestamp()
    os.utime(vault / path, (noon, noon))


def test_mending_a_typo_keeps_a_tasks_id_and_deadline_and_a_new_deadline_counts_from_the_edit(vault, begun):
    (before,) = begun({NOTE: "- [ ] Send teh long report to Petra by tomorrow\n"})
    (after,) = begun({NOTE: "- [ ] Send the long report to Petra by tomorrow\n"})
    assert (after.id, after.deadline) == (before.id, "2026-10-15")
    write(vault, {NOTE: "- [ ] Send the long report to Petra by Friday\n"})
    saved_on(vault, NOTE, "2026-11-02")
    assert outline(begun()) == [("Send the long report to Petra by Friday", "11-06")]


def test_an_added_task_counts_from_its_edit_without_the_cache_and_before_a_tick(vault, catalog, begun):
    begun({NOTE: "Plans.\n"})
    catalog.cache.db.execute("DELETE FROM shelves")
    write(vault, {NOTE: "Plans.\n- [ ] Pay the rent by tomorrow\n"})
    saved_on(vault, NOTE, "2026-11-02")
    catalog.refresh()
    assert outline(open_tasks(catalog)) == outline(begun()) == [("Pay the rent by tomorrow", "11-03")]


def test_ticking_the_finished_one_of_two_equal_lines_leaves_the_other_open(vault, begun):
    finish(vault, begun({NOTE: "- [ ] Water plants\n"})[0])
    (second,) = begun({NOTE: "- [ ] Water plants\n- [ ] Water plants\n"})
    assert [task.id for task in begun({NOTE: "- [x] Water plants\n- [ ] Water plants\n"})] == [second.id]


@pytest.mark.parametrize("line", ["AI: summarise the contract", "Claude: wants a discount"])
def test_one_line_does_not_make_a_note_a_chat(begun, line):
    assert "Book the hall" in dict(outline(begun({NOTE: f"{line}\n\n## Up next\n\n- Book the hall\n"})))


def test_an_articles_own_heading_opens_no_section_of_the_owners(begun):
    assert not begun({NOTE: "---\nsource: https://example.org/a\n---\n# Post\n\n## My setup\n\n- [ ] Install docker\n"})


@pytest.mark.parametrize(
    ("text", "deadline"),
    [
        ("Deadline for the grant application is Thursday", "10-15"),
        ("Steuererklärung muss bis 8.1. raus", "01-08"),
        ("I promised Amara the demo for Thursday", "10-15"),
        ("Fri: send invoice to Nordwind", "10-16"),
        ("Nicht vergessen den Bericht bis Freitag abzugeben", "10-16"),
        ("Ich muss den Bericht bis Freitag abgeben, sonst gibt es kein Geld", "10-16"),
        ("Il ne faut pas oublier de payer le loyer avant vendredi", "10-16"),
        ("Tenho que pagar no banco até sexta-feira", "10-16"),
    ],
)
def test_plain_deadlines_in_other_shapes(begun, text, deadline):
    assert outline(begun({NOTE: text})) == [(text, deadline)]


@pytest.mark.parametrize(
    ("properties", "count"),
    [
        ("tags: [clippings]", 0),
        ('author:\n  - "[[Ann]]"\npublished: 2026-03-01', 0),
        ("author: Me\npublished: false", 1),
    ],
)
def test_a_clipping_needs_no_address(begun, properties, count):
    assert len(begun({NOTE: f"---\n{properties}\n---\n# Tips\n\n- [ ] Pay the rent by Friday\n"})) == count


def test_a_task_belongs_to_the_project_in_whose_part_it_stands(begun):
    text = "- [ ] Rest\n## Shop\n- [ ] Oil the till\n## Garden\n- [ ] Sow the beans\n"
    found = begun({"Projects/garden/STATE.md": "# Garden\n", NOTE: f"---\nprojects: [shop, garden]\n---\n{text}"})
    assert [task.project for task in found] == ["shop", "shop", "garden"]


@pytest.mark.parametrize(
    ("after", "is_same"),
    [("Book the big room", True), ("Book room", True), ("Book the taxi", False), ("Book the room 2", False)],
)
def test_a_word_more_or_fewer_leaves_a_finished_task_finished(vault, begun, after, is_same):
    finish(vault, *begun({NOTE: "- [ ] Book the room by Thursday\n"}))
    assert len(begun({NOTE: f"- [ ] {after} by Thursday\n"})) == (not is_same)

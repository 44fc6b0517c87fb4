import json
import os
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.health.check.content import find_secrets
from pipeline.health.check.survey import survey
from pipeline.text.links import Resolver, links_in
from pipeline.text.markdown import prose
from pipeline.text.markup import link
from pipeline.vault.creation import create_project
from pipeline.vault.layout import Folders
from tests.trees import configure, snapshot, write

STATE, NOTE = "Projects/garden/STATE.md", "Projects/garden/plan.md"
KEY = "ghp_" + "R7kd02LmQx94ZtVb61NcYe38WpHs5JfUa0Gi"


def findings(vault, tree):
    write(vault, tree)
    return survey(vault).findings


def rules(vault, tree):
    return [finding.rule for finding in findings(vault, tree)]


def test_a_new_vault_is_clean_before_and_after_its_first_tick(vault, cli):
    create_project(vault, "garden")
    assert "all clean" in cli("check").stdout
    write(vault, {f"Projects/garden/bed {number} #1.md": f"Bed {number} has peas." for number in range(120)})
    write(vault, {f"Projects/p{number}/note.md": f"Note {number}." for number in range(20)})
    write(vault, {"Ideas/a.md": "An idea.", "Ideas/b.md": "---\nprivate: true\n---\nMine.", "Decisions/c.md": "Yes."})
    cli("run")
    assert json.loads(cli("check", "--json").stdout)["findings"] == []


def test_secrets_are_errors_and_are_never_printed(vault, cli):
    state = f"## Ключ {KEY}\n[[4111 1111 1111 1111]]\nSavings: $48,213.55\n"
    places = (NOTE, "Inbox/_incoming/a.txt", "Ideas/a.sync-conflict-20270102-101500-ABCDEFG.md", "Inbox/_archive/a.md")
    write(vault, {STATE: state, **dict.fromkeys(places, f"Text\n{KEY}\n")})
    before = snapshot(vault)
    report = json.loads(cli("check", "--json", code=1).stdout)
    found = {(item["path"], item["line"]) for item in report["findings"] if item["severity"] == "error"}
    assert found == {(STATE, 1), (STATE, 2), *((path, 2) for path in places[:3])}
    shown = json.dumps(report) + cli("check", "--all", code=1).stdout
    assert not any(part in shown for part in (KEY[4:12], "1111", "48,213"))
    assert snapshot(vault) == before


def test_a_tutorials_password_and_a_number_in_a_link_are_only_warnings(vault):
    text = "POSTGRES_PASSWORD=postgres\nhttps://example.org/s?token=1333198550\nDB_PASSWORD=hunter2x"
    assert rules(vault, {NOTE: text}) == ["credential", "possible-credential", "possible-credential"]


def test_a_dotenv_file_is_read_although_it_is_hidden(vault):
    [found] = findings(vault, {NOTE: "", "Projects/garden/.env": f"TOKEN={KEY}"})
    assert found[:2] == ("credential", "Projects/garden/.env")


def test_warnings_pass_and_stay_short(vault, cli):
    write(vault, {f"Ideas/{number}.md": "[[a]] [[b]]" for number in range(200)})
    shown = cli("check").stdout
    assert "200 warnings" in shown and len(shown.splitlines()) < 12


def test_a_file_full_of_secrets_hides_no_other(vault, cli):
    write(vault, {"Ideas/a.md": f"{KEY}\n\n" * 30, "Ideas/b.md": KEY})
    shown = cli("check", code=1).stdout
    assert "29 more in this file" in shown and "Ideas/b.md:1" in shown
    assert cli("check", "--all", code=1).stdout.count("Ideas/a.md") == 30


def test_clutter_is_summed_up_below_what_is_dangerous(vault, cli):
    write(vault, {f"Ideas/{number}.md": "[[a]]" for number in range(20)})
    write(vault, {NOTE: KEY, STATE: "Call Anna tomorrow.", "Ideas/A b.md": "x", "Ideas/a B.md": "y"})
    shown = cli("check", code=1).stdout
    assert shown.index(NOTE) < shown.index("collides with") < shown.index("1  Relative dates")
    assert "20  Files with broken links" in shown and "Ideas/7.md" not in shown
    assert "Ideas/7.md" in cli("check", "--all", code=1).stdout
    assert len(json.loads(cli("check", "--json", code=1).stdout)["findings"]) == 23


@pytest.mark.parametrize(
    "line",
    [
        "Passport no. X1234567",
        "my passport number is 533380006, expires 2031-04-01",
        "| Reisepass | C01X00T47 |",
        "护照号码：E12345678",
        "SSN 219-09-9999",
        "TC kimlik no: 10000000146",
        "身份证11010519491231002X",
        "Codice fiscale: RSSMRA85T10A562S",
        "4111-1111-1111-1111 12/29",
        "Amex 3782 822463 10005.",
        "card: 5555555555554444",
        "IBAN DE89 3704 0044 0532 0130 00",
        "Account number: 31926819",
        "**Passport No.:** u12345678",
        'passportNumber: "12AB34567"',
        "My passport (expires 2031-04-01), no. X1234567",
        "X1234567 is my passport number",
        "## Passport\n\n- Number: X1234567",
        "| Name | Passport |\n|---|---|\n| Ann | X1234567 |",
        "L898902C36UTO7408122F1204159ZE184226B<<<<<10",
        "ID number: 8001015009087",
        "NI number: QQ 12 34 56 C",
        "TC: 10000000146",
        "Ann,4111111111111111,12/29",
        "_4111–1111–1111–1111_",
        "Card number: 1234 5678 9012 3456",
        "iban: de89370400440532013000",
        "acct #31926819",
    ],
)
def test_personal_numbers_are_found_in_any_note(vault, line):
    assert rules(vault, {NOTE: line}) == ["personal-number"]
    assert rules(vault, {NOTE: f"{line} <!-- vaultpipe:allow -->"}) == []


@pytest.mark.parametrize(
    "line",
    [
        "Renew the passport by 2027-03-01",
        "Passport valid 2021-2031, fee 130.50",
        "passport-local 1.0.0 fixes issue 1234567",
        "Passport office: call 0300 222 0000. Passport application ref 1234567890",
        "Passport: 01.04.2031",
        "ID: 12345678, chat ID 123456789, card ending 4242",
        "4111 1111 1111 1112",
        "https://example.com/card/4111111111111111",
        "Order 4111111111111111",
        "Call 555-867-5309, ISBN 978-0-306-40615-7, at 1704189600000",
        "[[ -f x ]] and [[1, 2]] and `[[code]]` and f[0](x) and [site](www.example.com) and [top](#top)",
        "- ```\n  [[code]]\n  ```\n<!-- [[comment]] --> $$[[x]]$$ \\[[escaped]]",
        "## Nächste Schritte\nYesterday my balance was $1,234.56.",
    ],
)
def test_ordinary_notes_raise_nothing(vault, line):
    assert rules(vault, {NOTE: line}) == []


@pytest.mark.parametrize("path", [STATE, "Context/Now.md", "Memory/user/fact.md"])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("- Shipped it Yesterday", ["relative-date"]),
        ("- Demo next Friday", ["relative-date"]),
        ("- 明天发布", ["relative-date"]),
        ("- Ship Friday", ["relative-date"]),
        ("- Ready in two weeks", ["relative-date"]),
        ("- Due 2027-03-01; we slipped 3d ago", ["relative-date"]),
        ("- geçen ay", ["relative-date"]),
        ("- 2027-01-02: ship tomorrow\n- Ship Friday, 8 January 2027\n- Gym every Monday", []),
        ("Balance: 48,213", ["account-figure"]),
        ("Chase: $48,213.55", ["account-figure"]),
        ("## Balances\n- Chase: $4,213", ["account-figure"]),
        ("| Bank | Balance |\n|---|---|\n| Chase | 120 000 kr |", ["account-figure"]),
        ("The invoice is $1,250.00; the account costs $9.99", []),
        ("ID: 12345678", ["personal-number"]),
        ("## This week\nSee Today.md, in the last week of May <!-- today -->", []),
        ("Checking balance: 12.345,67 €", ["account-figure"]),
        ("Savings are about $40,000; the plan costs $199; an account is $20", []),
        ("## Nächste Schritte", ["heading-language"]),
        ("## Prossimi passi", ["heading-language"]),
        ("### 下一步", ["heading-language"]),
        ("# Garten\n## 🎯 Focus\n## Café plan\n## Call Jürgen\nDer Text ist deutsch.", []),
    ],
)
def test_the_style_of_files_that_agents_trust(vault, path, line, expected):
    assert rules(vault, {path: line}) == expected


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("utf-8", "\r")])
def test_findings_do_not_depend_on_how_a_file_was_saved(vault, encoding, newline):
    text = f"---\ntitle: é\n---\n```\ncode\n```\n{KEY}\ntomorrow\n[[gone]]\n".replace("\n", newline)
    found = findings(vault, {STATE: text.encode(encoding)})
    assert [(item.rule, item.line) for item in found] == [("credential", 7), ("relative-date", 8), ("broken-link", 9)]


def test_links_resolve_as_in_obsidian(vault):
    good = "[[SOIL#ph]] [[soil\\|x]] ![[a b.png]] [x](../../Ideas/soil.md#ph) ![](img/a%20b.png) [[Earth]]"
    tree = {"Ideas/soil.md": "---\naliases: [earth]\n---\n", "Projects/garden/img/a b.png": b"\0"}
    [found] = findings(vault, {**tree, NOTE: f"{good}\n[[clay]] [x](sand.md) ![[c.png]]"})
    assert found == ("broken-link", NOTE, 2, "clay, sand.md, c.png")


def test_notes_that_no_index_reaches(vault):
    configure(vault, 'private = ["diary"]')
    pages = {"INDEX.md": "[[a]]", "Old/a.md": "[[b]]", "Old/b.md": "", "Old/c.md": "[[d]]", "Old/d.md": "[[c]]"}
    exempt = dict.fromkeys(["diary/e.md", "Inbox/f.md", "Inbox/_needs_review/g.md", "Daily/2027-01-02.md"], "")
    assert [item.path for item in findings(vault, pages | exempt)] == ["Old/c.md", "Old/d.md"]


def test_names_that_collide(vault):
    write(vault, {"Ideas/Plan.md": ""})
    if (vault / "Ideas/plan.md").exists():
        pytest.skip("this disk ignores letter case")
    tree = dict.fromkeys(["Ideas/plan.md", "Ideas/é.png", "Ideas/e\u0301.png", "Old/a.md", "old/a.md"], "")
    assert [item.path for item in findings(vault, tree)] == ["Ideas/Plan.md", "Ideas/e\u0301.png", "Old"]


def test_an_overgrown_hub_and_state(vault):
    assert rules(vault, {"INDEX.md": "- line\n" * 60, STATE: "- line\n" * 100}) == ["overgrown", "overgrown"]


@given(st.lists(st.sampled_from([*"`\n[]()<>|#$% 1a-", "```", "<!--", "-->", KEY, "4111 1111 1111 1111"])).map("".join))
def test_every_line_keeps_its_number(text):
    lines = text.count("\n")
    assert find_secrets(Folders(), NOTE, text)[1].count("\n") == prose(text).count("\n") == lines
    assert all(0 <= found.start < found.end <= len(text) for found in links_in(text))


@given(st.text(st.sampled_from("aé #|^[]()%$`&.,'"), min_size=1, max_size=12))
def test_every_link_that_we_write_is_followed(name):
    path = f"Ideas/a{name}a.md"
    [written] = links_in(link(path, "label", source="INDEX.md", in_table=True))
    assert Resolver([path]).resolve(written.target, "INDEX.md") == path


def test_real_notes_raise_few_alarms(vault, shared):
    for corpus in (shared / "routing").glob("*.jsonl"):
        notes = map(json.loads, corpus.read_bytes().splitlines())
        write(vault / "Projects" / corpus.stem, {f"{number}/{n['name']}": n["text"] for number, n in enumerate(notes)})
    found = Counter(finding.rule for finding in survey(vault).findings)
    print(found)
    assert found.keys() <= {"credential", "possible-credential", "broken-link"}
    assert found["credential"] <= 1 and found["possible-credential"] <= 4


def test_an_edit_is_seen_even_if_the_size_and_date_stay(vault):
    harmless, secret = {NOTE: "x" * len(KEY)}, {NOTE: KEY}
    assert "credential" not in rules(vault, harmless)
    saved = (vault / NOTE).stat()
    write(vault, secret)
    os.utime(vault / NOTE, ns=(saved.st_atime_ns, saved.st_mtime_ns))
    assert "credential" in [finding.rule for finding in survey(vault).findings]
    assert survey(vault) == survey(vault)
    assert not any(KEY.encode() in file.read_bytes() for file in vault.local.cache.glob("cache-*"))


def test_the_cache_keeps_nothing_of_a_private_note(vault):
    write(vault, {"Ideas/a.md": "---\naliases: [Divorce]\n---\n#private [[Smithers]]", "Ideas/b.md": "[[Compost]]"})
    survey(vault)
    cached = b"".join(file.read_bytes() for file in vault.local.cache.glob("cache-*"))
    assert b"Compost" in cached
    assert b"Divorce" not in cached
    assert b"Smithers" not in cached

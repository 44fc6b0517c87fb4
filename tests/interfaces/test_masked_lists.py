"""Made-up passwords, codes, phrases and cards are dropped, and must come out of nothing that is derived or served."""

import re

import pytest

from pipeline.memory.lines import Edit, edit_lines, read_lines
from pipeline.vault.catalog import Catalog
from pipeline.vault.errors import VaultError
from tests.trees import write

PHRASE = "".join(f"{number}. zq{letter}word\n" for number, letter in enumerate("abcdefghijkl", 1))
DROPS = {
    "home.md": "## Passwords\n\n- Shop bank: zqmarmot\n- Approved router: Zqtulip99!\n- [ ] Change zqold1234\n",
    "Logins.md": "Shop mail: Zqwalrus77\nBlocked forum: zqpepper\n",
    "github-recovery-codes.txt": "zq1b2-3d4e5\nzqdcb-abcde\nzq887-76655\n",
    "ledger.md": PHRASE,
    "export.txt": "name,url,username,password\nshop,https://a.org/,ann,zqfalcon\nmail,https://b.org/,ann,zqmeadow\n",
    "visa.md": "Shop card 4111 1111 1111 1111, expires 12/29, CVV 737\n",
    "page.html": "<html><title>Shop keys</title><body><article><p>The shop's deploy key is kept on this page for now: "
    "sk-proj-Zq8a-_zqB3cD4eF5gH6iJ7kL8_-mN9</p><h2>Passwords</h2><ul><li>Till: zqcobalt</li></ul></article></body>",
}
OLD = '---\nsummary: "Safe: zqsaddle"\nthemes: [safe, zqsaddle]\nvp_added: [summary, themes]\n---\n'
SECRET = re.compile(r"(?i)zq|4111|12/29|CVV 737")


def test_no_listed_secret_is_derived_or_served(vault, cli):
    write(vault, {"Projects/shop/STATE.md": "## Stuck\n- The shop bank and the router\n"})
    write(vault, {"Projects/shop/old.md": f"{OLD}## Passwords\n- Safe: zqsaddle\n"})
    write(vault, {f"Inbox/_incoming/shop/{name}": text for name, text in DROPS.items()})
    cli("run", "--settle", 0)
    derived = ("INDEX.md", "Projects/shop/INDEX.md", "Projects/shop/SUGGESTIONS.md", "Context/Today.md")
    shown = [vault.read_text(path) for path in derived]
    for words in ("shop", "bank", "passwords", "ledger", "recovery"):
        shown += [cli("search", words, *flags, "--json", code=None).stdout for flags in ((), ("--archived",))]
    files = [*vault.root.glob("Projects/shop/*.md"), *vault.root.glob("Inbox/_archive/2*/*")]
    assert len(files) > 2 * len(DROPS)
    vault.reload()
    with Catalog(vault) as catalog:
        shown += ["\n".join(read_lines(catalog, str(file.relative_to(vault.root))).lines) for file in files]
    assert [text for text in shown if SECRET.search(text)] == []


def test_an_agent_cannot_uncover_a_list_by_changing_its_heading(vault, catalog):
    write(vault, {"Ideas/home.md": DROPS["home.md"]})
    catalog.refresh()
    with pytest.raises(VaultError, match="uncover"):
        edit_lines(catalog, "Ideas/home.md", Edit("replace", "## Things", "## Passwords"))

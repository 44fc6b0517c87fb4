"""Credentials that only their surroundings give away. All of them are made up."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.masking import made_up
from benchmarks.masking_shapes import SHAPES
from pipeline.text.markup import inert
from pipeline.text.secrets import MASK, find_credentials, mask

WORDS = "marmot tulip granite walrus pepper falcon meadow cobalt saddle lantern about pigeon".split()  # noqa: SIM905
SHOPPING = "milk bread butter cheese rice pasta coffee tea sugar flour salt soap".split()  # noqa: SIM905


def numbered(words, per_line=1, item="{}. {}", gap="  "):
    items = [item.format(*pair) for pair in enumerate(words, 1)]
    return "\n".join(gap.join(items[start : start + per_line]) for start in range(0, len(items), per_line))


PHRASE = [f"‹{word}›" for word in WORDS]
# What stands between ‹ and › must go.
SECRET = [
    "## Passwords\n\n- Gmail: ‹Tulip99!›\n- Bank: ‹marmot›\n- Shed - ‹4821›\n- Wi-Fi: ‹correct horse battery staple›",
    "# 🔑 Logins\n\nNetflix ann@example.org ‹tulip99x›\n\n### Work\n\n* **VPN**: `‹W4lrus#9›` (since May)",
    "## Passwords and PINs\n1. router ‹Zq8-granite›\n2. my old one was ‹p3pperm1nt›, I think\n3. ‹marmot›",
    "**Wi-Fi passwords**\n- home → ‹falconmeadow›\n- office = ‹Cobalt2024›",
    "Passwords:\r\nGmail\tann\t‹Tulip99!›\r\n\r\nBank:\r\nann / ‹Walrus77›\r\n",
    "Passwords\n=========\n\nKeep these safe.\n\nGmail\nann\n‹Tulip99!›",
    "- Passwords\n\t- gmail: ‹marmot›\n\t- bank ann:‹Walrus77›",
    "> [!warning] Credentials\n> - db: ‹Tulip99!›",
    "## Passwords\n```\n# work\nvpn ‹Tulip99!›\n```\n- bank: ‹#1Walrus›\n- mail: ‹Tulip.Walrus›\n- tv: ‹ab:Cd,9x=›",
    "## Passwords\n\n| Site | |\n|---|---|\n| Gmail | ‹marmot› |\n| Bank | **‹Tulip99!›** |",
    "Passwords: gmail ‹Tulip99!›, bank ‹Walrus77›",
    "<details><summary>Passwords</summary>\n\n- bank: ‹marmot›\n</details>",
    "Passwords I keep forgetting:\n- gym: ‹Summer Rain 2019!›\n- the shed is ‹4821›",
    "## PW\n| Gmail | ann | ‹marmot› |",
    "## Zugangsdaten\n- Bank: ‹Tulpe99!›",
    "## 常用密码\n- 邮箱：‹tulip99x›",
    "---\ntitle: Passwords\nvp_id: 3fa9c1d2e4b5\n---\n- Gmail: ‹Tulip99!›",
    "| Site | User | Password |\n|---|---|---|\n| a.org | ann | ‹marmot› |\n| b.org | ann | ‹a\\|b9*cd› |",
    "Service | PIN\n--- | ---\nPhone | ‹4821›",
    "## GitHub recovery codes\n\n‹a1b2c-3d4e5›\n‹fedcb-abcde›\n‹99887-76655›",
    "SAVE YOUR BACKUP CODES\nKeep them safe.\n\n1. ‹1234 5678›\t\t6. ‹2345 6789›\n2. ‹3456 7890›\t\t7. ‹4567 8901›",
    "Here are your Discord backup codes for ann@example.org:\n\n* ‹qhzm-wkpt›\n* ‹x7k2-9dmq›",
    "Backup codes:\n- [x] ~~‹qhzmwkpt›~~\n- [ ] ‹x7k29dmq›\n- [ ] ‹zzkwpqrt›",
    "Backup codes:\n- ‹x7k29dmq› (used)\n- ‹qhzmwkpt› (used)\n- ‹zzkwpqrt›",
    "2FA codes for the bank: ‹48213377›, ‹90817263›, ‹55102938›",
    "My recovery code is ‹ABCDE-12345-FGHIJ-67890-KLMNO›.",
    "BitLocker recovery key:\n\n‹123456-234567-345678-456789-567890-678901-789012-890123›",
    f"## Ledger\n\n{numbered(PHRASE)}\n\nBought in May.",
    f"Wallet\n\n{numbered(PHRASE, 4, '{}) {}')}",
    f"# Seed\n| | | |\n|---|---|---|\n{numbered(PHRASE, 3, '| {}. {} ', '')}",
    numbered(PHRASE, 3),
    numbered(PHRASE * 2),
    "Recovery phrase\n\n" + "\n".join(f"- {word}" for word in PHRASE),
    "## Seed phrase\nDo not lose it.\n```\n" + " ".join(PHRASE[:6]) + "\n" + " ".join(PHRASE[6:]) + "\n```",
    "mnemonic: " + ", ".join(PHRASE),
    "name,url,username,password,note\na.org,https://a.org/,ann,‹marmot›,\nb.org,https://b.org/,ann,‹Tulip99›,",
    '\ufeff"url","username","password","httpRealm"\r\n"https://a.org","ann","‹mar,mot›",\r\n"b","c","‹tulip›",',
    'type,name,notes,login_uri,login_username,login_password,login_totp\nnote,Safe,"left\n\n‹granite›",,,,\n'
    "login,a,,a.org,ann,‹marmot›,‹JBSWY3DPEHPK3PXP›",
    "Title;Username;Password\nMail;ann;‹marmot›",
    "name,url,username,password a.org,https://a.org/,ann,‹marmot› b.org,https://b.org/,ann,‹tulip›",
    "site, user, password\nmail, ann, ‹Tulip99!›\nbank, ann, ‹marmot›",
    "Visa ‹4111 1111 1111 1111› exp ‹12/29› CVV ‹737›",
    "‹5555555555554444› ‹03/2028› ‹737›",
    "## Card\n- Expires: ‹12/29›\n- Number: ‹3782 822463 10005›\n- Name: Ann Lee\n- Security code: ‹7373›",
    "| Card | Expiry | CVV |\n|---|---|---|\n| ‹1234-5678-9012-3456› | ‹12/29› | ‹737› |",
    "the cvv is ‹737›",
]
HARMLESS = [
    "## Passwords\n\n- Use at least 12 characters\n- Never reuse them!\n- Enable 2FA\n- Try 1Password or KeePassXC\n"
    "- **Length:** more than twelve\n- Rotation: yearly\n- Hash with Argon2id or PBKDF2, not SHA-256\n"
    "- Manager: Bitwarden\n\nA 16-character one. See [the guide](https://example.org/sp800-63b), [[Notes 2024]].",
    "## Passwords\n\nUse a manager.\n\n## Orders\n\n- Lamp: AB123456\n- Desk: walnut",
    "## Password managers\n\n- Bitwarden: free\n- Enpass6 is offline",
    "## Passwords\n- Reuse is dangerous\n- Minimum: 12 characters",
    "## Hashing passwords\n\n- Rails: bcrypt",
    "# 1Password\n\n- Plan: family",
    "- taxes\n- passwords\n- lamp: AB123456",
    "Passwords:\n- see the safe\n\nOrder numbers:\n- 48213377\n- 90817263",
    "Print your backup codes and keep them in a well-known, fire-proof place.\n\nOrder 112-3456789-1234567 came.",
    "## Recovery codes\n\nGenerated 2027-01-04. Store them offline, because anybody holding them can sign in.",
    f"## Shopping\n\n{numbered(SHOPPING)}",
    f"## Seeds to sow\n\n{numbered(SHOPPING)}",
    numbered(["wallet", *SHOPPING[1:]]),
    "Never share your seed phrase with anyone, because whoever has these words can take all your coins away forever.",
    "| Feature | Password | Passkey |\n|---|---|---|\n| Speed | Slow | Fast |",
    "| Site | Password |\n|---|---|\n| a.org | changed |\n| b.org | in the safe |",
    "name, email, password\nand then, later, the rest",
    "name,url,price\nlamp,https://a.org/,120",
    "Order number: 4111 1111 1111 1111, due 12/29. Parcel 1234 5678 9012 3456, 250 g",
]


def unmarked(text):
    return re.sub("[‹›]", "", text)


def survivors(marked, masked):
    return [secret for secret in re.findall("‹(.*?)›", marked) if secret in masked]


@pytest.mark.parametrize("marked", SECRET)
def test_what_its_surroundings_give_away_is_masked(marked):
    assert survivors(marked, mask(unmarked(marked))) == []
    assert survivors(marked, mask(f"{unmarked(marked)}\n\n# Later\n\nSome words.\n")) == []


@pytest.mark.parametrize("text", HARMLESS)
def test_advice_and_ordinary_lists_are_left_alone(text):
    assert mask(text) == text


def test_the_names_in_a_list_stay():
    text = "## Passwords\n- Gmail (ann@example.org): {0}\n- Bank\n  - user: ann1984\n  - Pin: {0}\n"
    assert mask(text.format("Tulip99!")) == text.format(MASK)


@pytest.mark.parametrize(
    ("path", "marked"),
    [
        ("Ideas/Passwords.md", "# Home\n- Gmail: ‹Tulip99!›"),
        ("Ideas/2027-01-04-1200-work-logins.md", "vpn ‹Tulip99!›"),
        ("Inbox/_archive/2027-01/github-recovery-codes.0123456789ab.txt", "‹a1b2c-3d4e5›\n‹fedcb-abcde›"),
        ("Inbox/_archive/a.html", "<p>Hi</p><h2>Passwords</h2><ul><li>Bank: <b>‹marmot›</b></li></ul>"),
        ("Ideas/Trezor.md", numbered(PHRASE)),
        ("Ideas/seed_phrase.md", " ".join(PHRASE)),
    ],
)
def test_a_file_name_says_how_to_read_the_file(path, marked):
    assert survivors(marked, mask(unmarked(marked), path)) == []
    assert mask(unmarked(marked), "Ideas/Other.md") == unmarked(marked)


def test_a_summary_that_repeats_a_list_is_masked_with_it():
    front = '---\nsummary: "Gmail: {} Bank: {}"\nthemes: [gmail, {}]\n---\n## Passwords\n'
    text = front.format("Tulip99!", "marmot", "marmot") + "- Gmail: Tulip99!\n- Bank: marmot\n"
    assert mask(text).startswith(front.format(MASK, MASK, MASK))


@pytest.mark.parametrize("name", [name for name, shape in SHAPES.items() if not re.search(r"[\n\x1b]", shape)])
def test_escaping_hides_nothing(name):
    chance = random.Random(name)
    for _ in range(10):
        text, secrets = made_up(SHAPES[name], chance)
        shown = mask(inert(text)).replace("\\", "")
        assert not any(secret[-6:] in shown for secret in secrets if secret[-6:] not in mask(text))


@given(st.lists(st.sampled_from([*map(unmarked, SECRET), *HARMLESS, MASK, "\n", "\n\n", "\\_", '"', "|"]), max_size=6))
def test_masking_is_final_and_keeps_the_lines(pieces):
    text = "".join(pieces)
    assert find_credentials(mask(text)) == []
    assert mask(text).count("\n") == text.count("\n")


@pytest.mark.parametrize("comma", ",;\t")
@pytest.mark.parametrize(
    "rows",
    [
        'bank,b.example,jo,‹Zq8vLp2wRt7›,expires March\nlibrary,l.example,jo,,no login\n"a, b",,,"‹mar,""mot›",',
        "bank,b.example,‹marmot›,‹marmot›,‹as before marmot›\r\nshop,s.example,jo,‹tulip›,‹card pin 4821›",
        "Safe,,,,‹left of the granite›\n,b.example,jo,‹tulip›,‹was Tulip99!›",
        "‹bank,b.example,jo,mar,mot,old›\nshop,s.example,jo,‹tulip›,",
    ],
)
def test_an_export_keeps_what_is_no_secret(rows, comma):
    marked = f"name,url,username,password,note\n{rows}\n".replace(",", comma)
    assert mask(unmarked(marked)) == re.sub("‹.*?›", MASK, marked)

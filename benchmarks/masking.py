"""The redactor's misses on made-up credentials, its alarms on real notes, and its speed.

    python -m benchmarks.masking [--show] [NOTES.jsonl ...]

Each line of a notes file is a JSON object with a `text`. The credentials are built at run time from random pieces.
"""

import argparse
import json
import random
import string
import time
from collections.abc import Iterator
from pathlib import Path

from pipeline.vault.masking import find_credentials, mask

_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "u": string.ascii_letters + string.digits + "-_",
    "h": "0123456789abcdef",
    "c": string.ascii_uppercase + "234567",
    "l": string.ascii_letters,
    "s": string.ascii_lowercase,
    "d": string.digits,
}
_KEY = "PRIVATE" + " KEY"

# `{a20}` is 20 random characters of an alphabet above and `{p}` a person's password. All of them must disappear.
SHAPES = {
    "OpenAI": "use sk-{a48} for now",
    "OpenAI project": "sk-proj-{u120}",
    "Anthropic": "it is `sk-ant-api03-{u93}AA`.",
    "OpenRouter": "sk-or-v1-{h64}",
    "Groq": "gsk_{a52}",
    "Hugging Face": "login with hf_{l34}",
    "xAI": "xai-{a80}",
    "Stripe": "sk_" + "live_{a24}",
    "Stripe webhook": "whsec_{a32}",
    "GitHub": "(ghp_{a36})",
    "GitHub fine-grained": "github_pat_{a22}_{a59}",
    "GitLab": "glpat-{u20}",
    "Slack": "xoxb-{d12}-{d13}-{a24}",
    "Slack webhook": "https://hooks.slack.com/services/T{c8}/B{c8}/{a24}",
    "Discord webhook": "https://discord.com/api/webhooks/123456789012345678/{u68}",
    "Discord bot": "MTA{a23}.{u6}.{u38}",
    "AWS id": "AKIA{c16}",
    "AWS secret": "aws_secret_access_key = {b40}",
    "AWS console file": "AKIA{c16},{b40}",
    "Google": "https://maps.example/api?q=1&k=AIza{u35}",
    "Google OAuth": "ya29.{u90}",
    "npm": "//registry.example/:_authToken=npm_{a36}",
    "PyPI": "pypi-AgEI{u80}",
    "SendGrid": "SG.{u22}.{u43}",
    "Tailscale": "tskey-auth-{a12}-{a32}",
    "age": "AGE-SECRET-KEY-1{c58}",
    "Telegram": "my bot is {d10}:AA{u33}",
    "Telegram URL": "GET https://api.telegram.org/bot{d10}:AA{u33}/getUpdates",
    "Telegram URL, encoded": "/file/bot{d10}%3AAA{u33}/photo.jpg",
    "JWT": "eyJ{u33}.eyJ{u80}.{u43}",
    "after an escaped line end": '"first\\nghp_{a36}"',
    "among Chinese": "请使用sk-{a48}来调用",
    "private key": f"-----BEGIN RSA {_KEY}-----\n{{b64}}\n{{b64}}\n{{b12}}==\n-----END RSA {_KEY}-----",
    "private key, cut off": f"-----BEGIN OPENSSH {_KEY}-----\n{{b70}}\n{{b70}}\n{{b9}}",
    "private key in JSON": f'"pem": "-----BEGIN {_KEY}-----\\n{{b64}}\\n{{b64}}\\n-----END {_KEY}-----\\n"',
    "private key, quoted": f"> -----BEGIN EC {_KEY}-----\r\n> {{b64}}\r\n> -----END EC {_KEY}-----",
    "private key, end only": f"{{b64}}\n{{b64}}\n{{b20}}\n-----END RSA {_KEY}-----",
    "PGP key": f"-----BEGIN PGP {_KEY} BLOCK-----\n\n{{b64}}\n={{b4}}\n-----END PGP {_KEY} BLOCK-----",
    "dotted value": "api_key: {h32}.{a16}",
    "dotted letters": "api_key: {l8}.{l8}.{l8}",
    "no known prefix": "api_key: {a24}",
    "UUID value": "HEROKU_API_KEY={h8}-{h4}-{h4}-{h4}-{h12}",
    "environment": "export DB_PASSWORD={p}",
    "short name": "DB_PASS={p}",
    "joined name": "PGPASSWORD={p} psql",
    "name with a suffix": "GITHUB_TOKEN_CI={a30}",
    "some key": "MAPBOX_KEY={a32}",
    "JSON": '{{"user": "ann", "password": "{p}"}}',
    "JSON in a string": '"{{\\"client_secret\\": \\"{a30}\\"}}"',
    "camel case": "const accessToken = '{u40}';",
    "typed": 'api_key: str = "{a20}"',
    "Ruby": ":password => '{p}'",
    "PHP": "define('DB_PASSWORD', '{p}');",
    "setter": 'client.setPassword("{p}")',
    "default value": 'os.getenv("API_KEY", "{a28}")',
    "XML": "<password>{p}</password>",
    "XML attribute": '<add key="ApiKey" value="{a28}"/>',
    "Kubernetes": "- name: DB_PASSWORD\n  value: {p}",
    "YAML block": "token: |\n  {a40}\n",
    "quoted with spaces": 'password = "{l5} {l6} {d4}"',
    "with symbols": "password: {a5}#{a4};{a3}({a4}&{a3}",
    "passphrase": "passphrase: correct {w} {w} {w}",
    "connection string": "Server=db;User Id=sa;Password={p};Encrypt=true",
    "Azure": "AccountName=a;AccountKey={b86}==;EndpointSuffix=core.example",
    "WireGuard": "PrivateKey = {b43}=",
    "Wi-Fi": 'psk="{p}"',
    "Docker": '"auth": "{b40}"',
    "flag": "deploy --token {a30} --force",
    "flag with =": "login --password={p}",
    "curl": "curl -u ann:{p} https://example.org",
    "mysql": "mysql -u root -p{p} shop",
    "sshpass": "sshpass -p '{p}' ssh host",
    "SQL": "CREATE USER ann WITH PASSWORD '{p}';",
    "netrc": "machine example.org login ann password {l12}",
    "bearer": 'curl -H "Authorization: Bearer {u40}"',
    "bearer alone": "send Bearer {h32} with it",
    "basic": "Authorization: Basic {b28}",
    "header": "X-Api-Key: {h32}",
    "cookie": "Cookie: sessionid={a32}; theme=dark",
    "URL": "postgres://ann:{p}@db.example:5432/shop",
    "URL without a user": "redis://:{a20}@cache:6379",
    "URL with @ and /": "mysql://ann:{a6}@{a5}/{a4}@db.example/shop",
    "URL with an e-mail address": "smtp://ann@example.org:{p}@mail.example",
    "token as user": "https://{h40}@git.example/a/b.git",
    "query": "https://example.org/v1?access_token={a32}&page=2",
    "signed URL": "https://example.org/f?X-Amz-Signature={h64}",
    "prose": "The password is {p}.",
    "prose, a plain word": "my password is {w}",
    "prose, with a place": "the password for the staging database is {p} and it expires",
    "prose, no verb": "log in as admin with password {p} and look",
    "prose, changed": "I changed the password to {p} today",
    "prose, key": "Here is my API key, {a32}, keep it safe",
    "prose, token": "the deploy token is {a24}",
    "prose, PIN": "the PIN is {d6}",
    "bold label": "- **Wi-Fi password:** {p}",
    "table row": "| password | {p} |",
    "line below": "Password:\n\n{p}\n",
    "German": "Das Passwort lautet {p}",
    "French": "le mot de passe est {p}",
    "Russian": "Пароль: {p}",
    "Chinese": "数据库密码是{p}，不要外传",
    "seed phrase": "seed phrase: " + " ".join(["{w}"] * 12),
    "table column": "| host | password |\n|---|---|\n| db | {p} |",
    "user and password": "log in with admin / {p}",
    "user and password, joined": "creds: admin:{p}",
    "prose, label last": "use {p} as the password",
    "hard spaces": "the\xa0password\xa0is\xa0{p}",
    "in colour": "\x1b[32mghp_{a36}\x1b[0m",
    "basic, quoted": "{{'Authorization': 'Basic {b24}'}}",
    "app password": "My app password is {s4} {s4} {s4} {s4}",
    "sudo": "echo {p} | sudo -S ls",
    "login call": 'smtp.login("ann@example.org", "{p}")',
    "doubled quote": "password: '{a4}''{a8}'",
    "escaped quote": 'password="{a4}\\"{a8}"',
    "words that look like a variable": "PASSWORD={w}_{w}_password",
    "git's prompt": "Password for 'https://ann@git.example': {p}",
    "an option of any name": "gh secret set DEPLOY --body {a30}",
    "an argument of any function": 'new Client("{a32}")',
    "a code in prose": "the code for the safe is {d6}",
    "no label, no prefix": "try {h32} instead",
}
_WORDS = ("marmot", "tulip", "granite", "walrus", "pepper", "falcon", "meadow", "cobalt", "saddle", "lantern")


def made_up(shape: str, chance: random.Random) -> tuple[str, list[str]]:
    """A text of this shape, and the secret pieces in it."""
    text, secrets = "", []
    for literal, piece, _, _ in string.Formatter().parse(shape):
        text += literal
        if piece:
            secrets.append(_piece(piece, chance))
            text += secrets[-1]
    return text, secrets


def _piece(piece: str, chance: random.Random) -> str:
    word = chance.choice(_WORDS)
    if piece == "w":
        return word
    if piece == "p":
        number = chance.randrange(10, 9999)
        return chance.choice([f"{word}{number}", f"{word.title()}{number}!", f"{number}-{word}", f"{word}${number}x"])
    return "".join(chance.choices(_ALPHABETS[piece[0]], k=int(piece[1:])))


def leaks(shape: str, chance: random.Random) -> bool:
    """Whether any six characters in a row of a secret, or the whole of a shorter one, survive."""
    text, secrets = made_up(shape, chance)
    masked = mask(text)
    return any(secret[start : start + 6] in masked for secret in secrets for start in range(max(1, len(secret) - 5)))


def alarms(texts: list[str]) -> Iterator[str]:
    for text in texts:
        for kind, start, end in find_credentials(text):
            yield f"{kind}: {text[max(0, start - 50) : start]!r} {text[start:end][:60]!r} {text[end : end + 20]!r}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true", help="print each alarm in its context")
    options = parser.parse_args()
    chance, tries = random.Random(1), 200
    missed = {name: sum(leaks(shape, chance) for _ in range(tries)) for name, shape in SHAPES.items()}
    print(f"{len(SHAPES)} shapes, {tries} values each: {sum(not count for count in missed.values())} never leaked")
    for name, count in missed.items():
        if count:
            print(f"  {name}: {count} leaked")
    for file in options.notes:
        texts = [json.loads(line)["text"] for line in file.read_bytes().splitlines()]
        started = time.process_time()
        found = list(alarms(texts))
        speed = sum(map(len, texts)) / 1e6 / (time.process_time() - started)
        print(f"{file.name}: {len(texts):,} notes, {len(found)} alarms, {speed:.0f} million characters a second")
        if options.show:
            print(*(f"  {alarm}" for alarm in found), sep="\n")


if __name__ == "__main__":
    main()

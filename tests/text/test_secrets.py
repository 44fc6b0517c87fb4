import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.masking import leaks, made_up
from benchmarks.masking_shapes import SHAPES
from pipeline.text.markup import inert, one_line
from pipeline.text.secrets import find_credentials, mask
from pipeline.text.secrets.values import MASK

KNOWN_MISSES = ("an argument of any function", "a code in prose", "an option of any name", "no label, no prefix")
HARMLESS = [
    "The password is required, and the token is a unit of text.",
    "The password is stored in the keychain. My password is too short.",
    "Password: must have eight characters",
    "password: ${DB_PASSWORD}\ntoken: <your token>\napi_key: your-key-here\nsecret: xxxx-xxxx",
    'password = os.environ["PASSWORD"]\ntoken = get_token(user)\napi_key: settings.API_KEY',
    "connect(password=db_password)\ndef log_in(password: str, token: Token = None): ...",
    "max_tokens: 4096, primary_key: id, key: value, author: Ann2024",
    "commit 4f082a8f1a4cafd25737e79a3600b8b4ca709e03 and 5f0c1a2e-7b3d-4c8e-9a10-2b3c4d5e6f70",
    "https://example.org:8080/@ann and git@example.org:ann/shop.git and ssh://git@example.org:22/a",
    "sk-learn-in-five-minutes and task-queue-worker-2024-rewrite",
    "PWD=/home/ann and token_url: https://example.org/token",
    "The secret: patience. The key is consistency. A bearer token is sent in a header.",
    "arn:aws:sns:us-east-2:123456789012:notifications-for-the-shop-in-production",
    "A key file starts with -----BEGIN PRIVATE" + " KEY----- on its first line.",
    "[[x/bearer token\\|bearer token]] is in bearer token.md",
    "tests pass: 120/120, first pass: O(n^2), next_token = tokens[i+1]",
    "docker run -p 8080:80 app; mysql -P3306 -u root -p shop; echo hello | tee log; bypass=true2",
    'session: "5f0c1a2e-7b3d-4c8e-9a10-2b3c4d5e6f70", "sessionId": "5f0c1a2e-7b3d-4c8e-9a10-2b3c4d5e6f70"',
    "Salt: 2 teaspoons. Cookie: chocolate. tokens: 120000, secrets: inherit",
    "密码学是一门学科，密码是什么？",
]
PIECES = [made_up(shape, random.Random(2))[0] for shape in SHAPES.values()]
PIECES += [*HARMLESS, MASK, "password", "token", ":", " = ", '"', "'", " is ", "\n", "\r\n", " ", "İ", "\ud83d", "|"]
mixtures = st.lists(st.sampled_from(PIECES) | st.text(max_size=6), max_size=8).map("".join)


@pytest.mark.parametrize("name", [name for name in SHAPES if name not in KNOWN_MISSES])
def test_no_part_of_a_credential_survives(name):
    chance = random.Random(name)
    assert not any(leaks(SHAPES[name], chance) for _ in range(5))


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_about_credentials_is_left_alone(text):
    assert mask(text) == text


def test_only_the_value_goes():
    text = "İİ log in to postgres://ann:{0}@db/shop, where the password is {0}. Then rest."
    assert mask(text.format("marmot" + "42")) == text.format(MASK)


def test_a_very_long_value_goes_whole():
    assert mask(f"api_key: {'a1.' * 5000}z next") == f"api_key: {MASK} next"
    assert mask(f'api_key: "{"a1." * 5000}z" next') == f'api_key: "{MASK}" next'


def test_masking_comes_before_shortening():
    text, (secret,) = made_up("word " * 6 + "api_key: {a40}", random.Random(1))
    assert secret[:4] not in one_line(text, 50)


def test_a_finding_names_its_kind_and_place():
    text, _ = made_up("see {d9}:AA{a33}.", random.Random(1))
    assert find_credentials(text) == [("Telegram bot token", 4, len(text) - 1)]


def test_the_mask_needs_no_escaping():
    assert inert(MASK) == MASK


@given(mixtures)
def test_masking_is_final_and_keeps_the_lines(text):
    masked = mask(text)
    assert find_credentials(masked) == []
    assert masked.count("\n") == text.count("\n")
    assert len(masked.splitlines()) == len(text.splitlines())


def test_credentials_far_apart_in_a_long_text_are_all_masked():
    filler = "Nothing to see in this paragraph.\n\n" * 60
    commands = [f"curl https://example.org \\\n  -u ann:Zq8word{number}\n\n" for number in range(5)]
    assert "Zq8" not in mask(filler.join(["", *commands, ""]) + "".join(commands))

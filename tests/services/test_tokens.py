import base64
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.services.tokens import estimate_tokens, fit, head

texts = st.builds(lambda text, times: text * times, st.text(), st.integers(1, 300))


@given(texts, st.integers(0, 600))
def test_excerpts_keep_to_their_budget(text, tokens):
    assert estimate_tokens(fit(text, tokens)) <= tokens
    assert estimate_tokens(head(text, tokens)) <= tokens
    assert text.startswith(head(text, tokens))
    if estimate_tokens(text) <= tokens:
        assert fit(text, tokens) == text


def test_an_excerpt_spans_the_whole_text():
    excerpt = fit("".join(f"{word} " * 5000 for word in ("alpha", "bravo", "charlie", "delta")) + "the end", 1000)
    assert excerpt.startswith("alpha") and excerpt.endswith("the end")
    assert "bravo" in excerpt and "charlie" in excerpt
    assert estimate_tokens(excerpt) > 800


@pytest.mark.skipif("VAULTPIPE_TEST_OLLAMA" not in os.environ, reason="needs the real model's tokenizer")
def test_the_estimate_is_never_below_a_real_tokenizer(shared):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(os.environ["VAULTPIPE_TEST_OLLAMA"] + "/weights/tokenizer.json").compile()
    notes = [path.read_text(errors="replace") for path in (shared / "messy/files").iterdir()]
    for text in [*notes, base64.b64encode(random.Random(1).randbytes(3000)).decode(), "🙂🧵" * 200]:
        assert len(text) < 300 or len(tokenizer.encode(text).ids) <= estimate_tokens(text)

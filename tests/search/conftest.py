import pytest

from pipeline.search.finder import Finder
from pipeline.search.query import parse_filters


@pytest.fixture
def write(vault):
    def save(path, content):
        (vault / path).parent.mkdir(parents=True, exist_ok=True)
        (vault / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def search(vault):
    """One long-lived finder, by words alone, as a server holds it."""
    with Finder(vault, meaning=False) as finder:

        def run(question, limit=10, **filters):
            return finder.search(question, parse_filters(vault, **filters), limit)

        yield run


@pytest.fixture
def paths(search):
    return lambda question, **options: [hit.path for hit in search(question, **options)]

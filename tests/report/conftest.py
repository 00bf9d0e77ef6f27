import pytest

from tests.browser import chromium
from tests.report import stores


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def load(request, tmp_path_factory):
    """Gives one of the shared stores, by its name in `stores`."""

    def load(name):
        public = [request.getfixturevalue("corpora")] if name == "venues" else []
        return getattr(stores, name)(tmp_path_factory.getbasetemp(), *public)

    return load

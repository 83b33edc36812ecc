import pytest

from tests.feeds.lists import Lists


@pytest.fixture
def lists(tmp_path):
    return Lists(tmp_path)

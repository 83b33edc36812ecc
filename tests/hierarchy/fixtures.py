"""The standard hierarchy as a pytest fixture."""

import pytest

from tests import needs
from tests.hierarchy.programs import PACKAGES
from tests.hierarchy.standard import standard_internet


def needs_hierarchy():
    for name in PACKAGES:
        needs.program(name)


@pytest.fixture(scope="session")
def internet(tmp_path_factory):
    needs_hierarchy()
    with standard_internet(tmp_path_factory.mktemp("internet")) as running:
        yield running

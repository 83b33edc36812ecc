import pytest

from tests import needs
from tests.dnssec.hierarchy import ZONES
from tests.dnssec.world import World
from tests.hierarchy.fixtures import needs_hierarchy
from tests.hierarchy.servers import Hierarchy


@pytest.fixture
def world():
    return World()


@pytest.fixture(scope="package")
def hierarchy(tmp_path_factory):
    needs.namespace()
    needs_hierarchy()
    with Hierarchy(tmp_path_factory.mktemp("hierarchy"), ZONES, port_53=True) as running:
        yield running


@pytest.fixture(scope="package")
def upstream(hierarchy):
    """An Unbound that passes forgeries on."""
    with hierarchy.unbound() as unbound:
        yield unbound

import pytest

from tests.demo import running_demo
from tests.front.clients import web_client
from tests.hierarchy.fixtures import needs_hierarchy


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    """A node on default access settings, with the demo's zones, lists and site."""
    needs_hierarchy()
    with running_demo(tmp_path_factory.mktemp("demo")) as running:
        yield running


@pytest.fixture
def web(demo):
    with web_client(demo.node) as client:
        yield client

import httpx
import pytest

from tests.console.client import Admin
from tests.node import Node

PASSWORD = "console test password"
OWNER_KEY = "owner-key-from-the-environment"
ENVIRONMENT = {"LOOKFIRST_AUTH__ADMIN_PASSWORD": PASSWORD, "LOOKFIRST_AUTH__OWNER_KEY": OWNER_KEY}
SETTINGS = """
[filter]
deny = ["fixed.example"]
[local]
records = ["fixed.home.arpa. A 192.168.1.1"]
[[feeds]]
name = "sample"
source = "sample.txt"
category = "ads"
[[groups]]
name = "sandbox"
clients = ["127.0.0.9"]
allow_only = true
"""


def sample_node(directory, internet, settings=SETTINGS, **options):
    directory.mkdir(exist_ok=True)
    (directory / "sample.txt").write_text("www.signed.example\nads.wild.signed.example\n")
    return Node(directory, internet.settings + settings, **options)


@pytest.fixture(scope="package")
def node(tmp_path_factory, internet):
    with sample_node(tmp_path_factory.mktemp("console"), internet, environment=ENVIRONMENT) as running:
        yield running
    assert "Traceback" not in running.output()


@pytest.fixture
def client(node):
    with httpx.Client(base_url=node.web_url, timeout=60) as opened:
        yield opened


@pytest.fixture(scope="package")
def admin(node):
    with httpx.Client(base_url=node.web_url, timeout=60) as opened:
        yield Admin(opened, PASSWORD)

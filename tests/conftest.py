"""Keeps the whole suite on loopback, and makes a skip fail CI."""

import os

import pytest
from hypothesis import HealthCheck, settings

from tests import isolation

isolation.enter()

pytest_plugins = ["tests.hierarchy.fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

for variable in [name for name in os.environ if name.startswith("LOOKFIRST_")]:
    del os.environ[variable]


@pytest.fixture(autouse=True)
def stays_on_loopback(request):
    unroutable = isolation.unroutable_packets()
    yield
    assert not isolation.take_escapes(), "the test tried to leave loopback"
    if not request.node.get_closest_marker("browser"):
        assert isolation.unroutable_packets() == unroutable, "a process of this test tried to leave loopback"


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nA skipped test fails CI.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

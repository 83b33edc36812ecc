import pytest

from tests import needs
from tests.node import wait_until
from tests.transports import abuse


@pytest.fixture(scope="module")
def target(internet, tmp_path_factory):
    needs.namespace()
    with abuse.target(tmp_path_factory.mktemp("abused"), internet) as running:
        yield running


@pytest.mark.parametrize("kind", abuse.KINDS)
def test_good_clients_are_answered_and_memory_and_descriptors_stay_bounded(target, kind):
    megabytes, descriptors = target.usage()
    outcome = abuse.endure(target, kind, seconds=0.7)
    assert outcome.answered >= 0.99 * outcome.asked, outcome.failures
    assert outcome.peak_megabytes < megabytes + 100
    assert outcome.peak_descriptors < descriptors + abuse.MAX_CONNECTIONS + 200
    wait_until(lambda: target.usage()[1] < descriptors + 50, 60)
    assert "internal error" not in target.node.output()

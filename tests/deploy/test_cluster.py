"""Two nodes behind dnsdist with one PostgreSQL, set up as in deploy/dnsdist."""

import json
import re
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import dns.exception
import dns.message
import dns.query
import httpx
import pytest

from tests import needs
from tests.node import Node, wait_until
from tests.resolver.rig import data, errors
from tests.store.servers import Postgres

EXAMPLE = needs.ROOT / "deploy/dnsdist"
BALANCER, FIRST, SECOND = "127.0.8.10", "127.0.8.11", "127.0.8.12"
RATE = 300
GROUP = '[[groups]]\nname = "kids"\nclients = ["127.0.8.77"]\ndeny = ["www.unsigned.example"]\n'


def on_loopback(name):
    return (EXAMPLE / name).read_text().replace("10.0.0.", "127.0.8.")


def ask(name, host=BALANCER, port=53, *, tcp=False, source=None):
    send = dns.query.tcp if tcp else dns.query.udp
    try:
        return send(dns.message.make_query(name, "A", use_edns=0), host, port=port, timeout=1, source=source)
    except (dns.exception.Timeout, OSError, EOFError):
        return dns.message.Message()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, internet):
    needs.namespace()
    dnsdist = needs.program("dnsdist")
    needs.program("dnsperf")
    folder = tmp_path_factory.mktemp("cluster")
    first = on_loopback("lookfirst.toml")
    second = re.sub(r"(?<=127\.0\.8\.1)[12]", lambda digit: {"1": "2", "2": "1"}[digit[0]], first)
    (folder / "dnsdist.conf").write_text(on_loopback("dnsdist.conf"))
    log = folder / "dnsdist.log"
    with ExitStack() as stack:
        database = stack.enter_context(Postgres())
        environment = {"LOOKFIRST_DATABASE__URL": database.new_database()}
        nodes = [
            stack.enter_context(
                Node(folder / name, text + internet.settings + GROUP, environment=environment)
            )
            for name, text in (("first", first), ("second", second))
        ]
        command = [dnsdist, "--supervised", "--disable-syslog", "-C", folder / "dnsdist.conf"]
        balancer = subprocess.Popen(
            command, stdout=stack.enter_context(log.open("w")), stderr=subprocess.STDOUT
        )
        stack.callback(balancer.wait)
        stack.callback(balancer.terminate)

        def all_up():
            return all(
                re.findall(rf"{host}:5335 as '(\w+)'", log.read_text())[-1:] == ["up"]
                for host in (FIRST, SECOND)
            )

        wait_until(all_up)
        wait_until(lambda: data(ask("www.signed.example")))
        yield SimpleNamespace(folder=folder, nodes=nodes, database=database, all_up=all_up)
        for node in nodes:
            node.process.terminate()


@contextmanager
def under_load(cluster):
    """Yields a list that ends up holding each query's outcome, in the order sent."""
    queries, report = cluster.folder / "queries", cluster.folder / "dnsperf.txt"
    # Every name is new, so each is resolved and validated, and its number tells when it was sent.
    queries.write_text("".join(f"{n}.{time.time_ns()}.wild.signed.example A\n" for n in range(RATE * 120)))
    command = [
        "dnsperf",
        "-s",
        BALANCER,
        "-d",
        queries,
        "-n",
        "1",
        "-Q",
        str(RATE),
        "-q",
        "5000",
        "-t",
        "2",
        "-v",
    ]
    outcomes = []
    with report.open("w") as output, subprocess.Popen(command, stdout=output) as load:
        try:
            time.sleep(0.5)
            yield outcomes
            time.sleep(2.5)  # Longer than dnsperf's time-out, so that a loss shows.
        finally:
            load.send_signal(signal.SIGINT)
    rows = re.findall(r"^> (\w+) (\d+)\.", report.read_text(), re.M)
    outcomes += [outcome for outcome, _ in sorted(rows, key=lambda row: int(row[1])) if outcome != "I"]
    assert len(outcomes) > 2 * RATE


@pytest.mark.parametrize("tcp", [False, True])
def test_a_client_is_judged_by_its_own_address(cluster, tcp):
    for _ in cluster.nodes:
        assert errors(ask("www.unsigned.example", tcp=tcp, source="127.0.8.77")) == [(15, "deny: group kids")]
        assert data(ask("www.unsigned.example", tcp=tcp)) == ["192.0.2.2"]


def test_a_rule_added_on_one_node_holds_on_the_other_within_five_seconds(cluster):
    assert data(ask("mail.signed.example", SECOND, 5335))
    assert cluster.nodes[0].cli("deny", "mail.signed.example").returncode == 0
    wait_until(lambda: errors(ask("mail.signed.example", SECOND, 5335)) == [(15, "deny: operator")], 5)


def test_a_graceful_restart_loses_no_query(cluster):
    with under_load(cluster) as outcomes:
        assert cluster.nodes[1].stop() == 0
        cluster.nodes[1].start()
        wait_until(cluster.all_up)
    assert set(outcomes) == {"NOERROR"}


def test_after_a_kill_answers_are_whole_within_two_seconds_and_status_says_so(cluster):
    first, second = cluster.nodes
    key = json.loads(second.cli("keys", "create", "monitor", "--json").stdout)["key"]
    with under_load(cluster) as outcomes:
        second.process.kill()
        time.sleep(2)
    failed = [number for number, outcome in enumerate(outcomes) if outcome != "NOERROR"]
    assert failed[-1] - failed[0] < 2 * RATE
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "service_status"}}
    reply = httpx.post(
        f"{first.web_url}/mcp", json=call, headers={"authorization": f"Bearer {key}"}, timeout=20
    )
    nodes = reply.json()["result"]["structuredContent"]["nodes"]
    assert [(SECOND in node["name"], node["reachable"]) for node in nodes] == [(False, True), (True, False)]
    second.process.wait()
    second.start()
    wait_until(cluster.all_up)


def test_stopping_the_database_costs_no_answer_and_no_rule(cluster):
    assert cluster.nodes[0].cli("deny", "text.signed.example").returncode == 0
    wait_until(lambda: all(errors(ask("text.signed.example", host, 5335)) for host in (FIRST, SECOND)))
    with under_load(cluster) as outcomes:
        cluster.database.stop()
    assert set(outcomes) == {"NOERROR"}
    for _ in cluster.nodes:
        assert errors(ask("text.signed.example")) == [(15, "deny: operator")]

"""Starting, reloading, recovering and stopping."""

import os
import shutil
import signal
import socket
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import dns.message
import httpx
import pytest

from tests import needs
from tests.hierarchy.programs import free_port, is_free
from tests.node import LOOKFIRST, Node, wait_until
from tests.resolver.rig import data, errors, rcode
from tests.serve.steady import steady_queries

FEED = 'feeds = [{name = "mine", source = "list.txt"}]\n'
BLOCKED = [(15, "ads: mine")]


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "list.txt").write_text("mail.signed.example\n")
    return tmp_path


def resident_megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20


def test_the_banner_has_a_dig_line_that_works_and_the_log_has_no_name_or_client(listed, internet):
    needs.program("dig")
    with Node(listed, FEED + internet.settings, web=False) as node:
        assert errors(node.query("mail.signed.example", source="127.9.9.9")) == BLOCKED
        assert rcode(node.query("www.forged.example", source="127.9.9.9")) == "SERVFAIL"
        line = node.output().partition("Try: ")[2].splitlines()[0]
        assert "EDE: 15" in subprocess.run(line.split(), capture_output=True, text=True).stdout
        assert node.stop() == 0
    assert ".example" not in node.output()
    assert "127.9.9.9" not in node.output()


def test_workers_load_nothing_of_the_front(listed, internet):
    with Node(
        listed, FEED + internet.settings, web=False, environment={"PYTHONPROFILEIMPORTTIME": "1"}
    ) as node:
        assert data(node.query("www.signed.example"))
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in node.output().splitlines()}
    assert "uvloop" in imported
    assert not imported & {"mcp", "sqlalchemy", "turbohtml", "starlette", "httpx", "numpy"}


def test_a_million_names_reload_with_no_loss_no_gap_and_no_memory_kept(listed, internet):
    with Node(listed, FEED + internet.settings, web=False) as node:
        before = resident_megabytes(node.children("worker")[0])
        with steady_queries(node, "mail.signed.example") as outcomes:
            with (listed / "list.txt").open("a") as file:
                file.writelines(f"host{number}.listed.example\n" for number in range(1_000_000))
            assert node.reload((FEED + internet.settings).replace("mine", "renamed"))
            assert errors(node.query("host999999.listed.example")) == [(15, "ads: renamed")]
        assert list(outcomes) == ["NXDOMAIN"]
        wait_until(lambda: len(node.children()) == 1)
        assert resident_megabytes(node.children()[0]) < before + 20
        assert resident_megabytes(node.process.pid) < 40


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ("cache.max_megabyte = 1\n", "cache.max_megabytes"),
        ('local.records = ["nas A 1"]\n', "local.records"),
        (
            'listen.dot = ["127.0.0.1:8853"]\nlisten.certificate = "no"\nlisten.private_key = "no"\n',
            "certificate",
        ),
    ],
)
def test_bad_settings_stop_a_start_and_leave_a_running_server_as_it_was(listed, mistake, named):
    with Node(listed, FEED, web=False) as node:
        assert not node.reload(mistake)
        assert named in node.output()
        assert errors(node.query("mail.signed.example")) == BLOCKED
    result = node.cli("serve")
    assert result.returncode == 2
    assert named in result.stderr
    assert "Traceback" not in result.stderr


def test_upstreams_records_and_listeners_reload_live(tmp_path, internet):
    with Node(tmp_path, web=False) as node:
        assert rcode(node.query("www.signed.example")) == "SERVFAIL"
        assert node.reload('local.records = ["nas.lan A 10.0.0.5"]\n' + internet.settings)
        assert data(node.query("www.signed.example")) == ["192.0.2.2"]
        assert data(node.query("nas.lan")) == ["10.0.0.5"]
        old_port = node.dns_port
        assert node.reload(f'listen.dns = ["127.0.0.1:{free_port()}"]\n' + internet.settings)
        assert data(node.query("www.signed.example")) == ["192.0.2.2"]
        wait_until(lambda: is_free("127.0.0.1", old_port))


def test_a_second_serve_fails_rather_than_share_the_port(tmp_path):
    with Node(tmp_path, web=False) as node:
        second = node.cli("serve")
    assert second.returncode == 2
    assert "already in use" in second.stderr


def test_port_53_held_by_a_stub_resolver_is_explained(tmp_path):
    needs.namespace()
    with socket.socket(type=socket.SOCK_DGRAM) as stub:
        stub.bind(("127.0.0.53", 53))
        result = Node(tmp_path, 'listen.dns = ["0.0.0.0:53"]', web=False).cli("serve")
    assert result.returncode == 2
    assert "0.0.0.0:53" in result.stderr
    assert "DNSStubListener=no" in result.stderr


def test_a_killed_worker_or_front_is_replaced_and_reported(listed):
    def front_answers():
        try:
            return httpx.get(f"{node.web_url}/health", trust_env=False).status_code == 200
        except httpx.TransportError:
            return False

    with Node(listed, FEED) as node:
        (worker,), (front,) = node.children("worker"), node.children("front")
        with steady_queries(node, "mail.signed.example") as outcomes:
            os.kill(front, signal.SIGKILL)
            wait_until(lambda: "front process was killed by SIGKILL" in node.output() and front_answers(), 90)
        assert list(outcomes) == ["NXDOMAIN"]
        os.kill(worker, signal.SIGKILL)
        wait_until(
            lambda: "worker process was killed" in node.output() and not is_free("127.0.0.1", node.dns_port)
        )
        assert errors(node.query("mail.signed.example")) == BLOCKED


def test_a_killed_supervisor_leaves_no_orphan_and_the_next_one_tidies_up(tmp_path):
    with Node(tmp_path, web=False) as node:
        run_dir = (node.state_dir / "serving").resolve()
        node.process.kill()
        wait_until(lambda: is_free("127.0.0.1", node.dns_port))
    assert run_dir.exists()
    with node:
        assert not run_dir.exists()


def test_sigterm_answers_what_is_in_flight_and_fails_the_health_check_first(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as upstream, socket.socket(type=socket.SOCK_DGRAM) as client:
        upstream.bind(("127.0.0.1", 0))
        upstream.settimeout(10)
        client.settimeout(10)
        settings = f"""
        listen.drain_seconds = 1
        dnssec.validate = false
        upstream.servers = ["udp://127.0.0.1:{upstream.getsockname()[1]}"]
        """
        with Node(tmp_path, settings, web=False) as node:
            assert rcode(node.query("ready.lookfirst.test")) == "NOERROR"
            client.sendto(dns.message.make_query("slow.example", "A").to_wire(), ("127.0.0.1", node.dns_port))
            node.process.terminate()
            wait_until(lambda: rcode(node.query("ready.lookfirst.test")) == "NXDOMAIN")
            wait_until(lambda: not tcp_listens(node.dns_port))
            while node.process.poll() is None:
                upstream.settimeout(0.1)
                try:
                    query, sender = upstream.recvfrom(512)
                except TimeoutError:
                    continue
                upstream.sendto(
                    dns.message.make_response(dns.message.from_wire(query), True).to_wire(), sender
                )
            assert rcode(dns.message.from_wire(client.recv(512))) == "NOERROR"
            assert node.process.returncode == 0


def tcp_listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_lists_download_through_our_own_resolver_and_then_serve_with_no_network(listed):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=listed))
    settings = f"""
    local.records = ["lists.example.com A 127.0.0.1"]
    filter.deny = ["lists.example.com"]
    feeds = [{{name = "mine", source = "http://lists.example.com:{server.server_port}/list.txt"}}]
    """
    with server, Node(listed, settings, web=False) as node:
        wait_until(lambda: "no lists yet" in node.output())
        threading.Thread(target=server.serve_forever, daemon=True).start()
        wait_until(lambda: errors(node.query("mail.signed.example")) == BLOCKED, 90)
        server.shutdown()
    with node:
        assert errors(node.query("mail.signed.example")) == BLOCKED


def test_a_damaged_index_is_rebuilt_before_the_first_answer(listed):
    with Node(listed, FEED, web=False) as node:
        index = next(
            path for path in (node.state_dir / "index").iterdir() if path.suffix not in (".json", "")
        )
    index.write_bytes(bytes(index.stat().st_size))
    with node:
        assert errors(node.query("mail.signed.example")) == BLOCKED
        assert "damaged" in node.output()


def test_systemd_hears_when_we_are_ready(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        name = f"lookfirst-test-{os.getpid()}"
        manager.bind("\0" + name)
        manager.settimeout(10)
        with Node(tmp_path, web=False, environment={"NOTIFY_SOCKET": "@" + name}):
            assert manager.recv(100) == b"READY=1"


def test_a_list_stays_in_force_until_the_one_that_replaces_it_has_arrived(listed):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=listed))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, Node(listed, FEED, web=False) as node:
        with steady_queries(node, "mail.signed.example") as outcomes:
            assert not node.reload(FEED.replace("list.txt", "mistyped.txt"))
            assert "mistyped.txt" in node.output()
            site = f"http://127.0.0.1:{server.server_port}"
            assert not node.reload(FEED.replace("list.txt", f"{site}/mistyped.txt"))
            assert node.reload(FEED.replace("list.txt", f"{site}/list.txt"))
            assert errors(node.query("mail.signed.example")) == BLOCKED
        server.shutdown()
    assert list(outcomes) == ["NXDOMAIN"]


def test_a_broken_hosts_file_keeps_its_records_and_holds_back_no_rule(listed):
    (listed / "hosts").write_text("10.0.0.5 nas.lan\n")
    with Node(listed, FEED + 'local.hosts_file = "hosts"', web=False) as node:
        (listed / "hosts").write_text("nas.lan 10.0.0.6\n")
        assert node.cli("deny", "new.example").returncode == 0
        wait_until(lambda: errors(node.query("new.example")) == [(15, "deny: operator")])
        assert data(node.query("nas.lan")) == ["10.0.0.5"]
        assert "local.hosts_file: line 1" in node.output()
        assert not node.reload()


def test_an_index_deleted_while_in_use_is_rebuilt_with_no_gap(listed):
    with Node(listed, FEED, web=False) as node, steady_queries(node, "mail.signed.example") as outcomes:
        wait_until(lambda: len(node.children()) == 1)
        shutil.rmtree((node.state_dir / "index").rename(listed / "gone"))
        wait_until((node.state_dir / "index" / "manifest.json").exists)
        wait_until(node.reload)
    assert list(outcomes) == ["NXDOMAIN"]


def test_a_log_that_cannot_be_written_stops_neither_dns_nor_the_front(tmp_path):
    if not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    node = Node(tmp_path)
    with open("/dev/full", "w") as full:
        node.process = subprocess.Popen(
            [*LOOKFIRST, "serve", "--config", node.config], stdout=full, stderr=full
        )
    try:
        wait_until(lambda: tcp_listens(httpx.URL(node.web_url).port))
        assert httpx.get(f"{node.web_url}/health", trust_env=False).json()["status"] == "ok"
        assert errors(node.query("blocked.lookfirst.test"))
    finally:
        node.stop()

import json
import socket
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from lookfirst.cli import main
from lookfirst.doctor import machine
from lookfirst.doctor.resolving import check_resolving
from lookfirst.settings import load_settings
from resolver.errors import ResolveError
from resolver.upstreams.pool import UpstreamPool
from tests.hierarchy.fixtures import needs_hierarchy
from tests.hierarchy.servers import Hierarchy
from tests.hierarchy.zones import Signing, Zone
from tests.node import Node


@pytest.fixture
def doctor(tmp_path, capsys, monkeypatch):
    """Runs it in this process, where the system's resolver is a stand-in that knows no name."""

    def unknown(name):
        raise socket.gaierror

    monkeypatch.setattr(machine.socket, "gethostbyname", unknown)

    def run(settings, *flags):
        node = Node(tmp_path, settings, web=False)
        status = main(["doctor", "--json", "--config", str(node.config), *flags])
        rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
        assert all(bool(row["remedy"]) == (row["status"] in ("warning", "problem")) for row in rows)
        assert status == any(row["remedy"] for row in rows)
        return {
            check: " | ".join(
                f"{r['status']}: {r['detail']} {r['remedy']}" for r in rows if r["check"] == check
            )
            for check in {row["check"] for row in rows}
        }

    return run


def test_a_sound_setup_that_is_not_running(doctor, internet):
    found = doctor(internet.settings)
    assert [found[check][:3] for check in ("upstream", "clock", "validation")] == ["ok:"] * 3
    assert "lookfirst serve" in found["port"]
    assert "does not use lookfirst" in found["system"]


def test_a_taken_port(doctor):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        found = doctor(f'[listen]\ndns = ["127.0.0.1:{taken.getsockname()[1]}"]', "--offline")
    assert found["port"].startswith("problem") and "already in use" in found["port"]


def test_with_no_upstream_nothing_that_needs_one_is_called_ok(doctor):
    found = doctor("")
    assert found["upstream"].startswith("problem: udp://127.0.0.1:9: connection refused")
    assert found["clock"].startswith("skipped") and found["validation"].startswith("skipped")


def test_one_dead_upstream_of_two_is_a_warning(doctor, internet):
    found = doctor(internet.settings.replace("servers = [", 'servers = ["tcp://127.0.0.1:9", '))
    assert found["upstream"].startswith("warning") and "| ok" in found["upstream"]


@pytest.mark.parametrize(
    ("signing", "clock", "remedy"),
    [
        (Signing(inception=30, expiration=60), "problem", "Set the clock"),
        (Signing(inception=-60, expiration=-30), "problem", "Set the clock"),
        (None, "skipped", "passes DNSSEC records on"),
    ],
    ids=["clock behind", "clock ahead", "signatures stripped"],
)
def test_the_cause_of_failing_validation_is_named(doctor, tmp_path, internet, signing, clock, remedy):
    needs_hierarchy()
    with (
        Hierarchy(tmp_path / "zones", [Zone(".", signing=signing)]) as hierarchy,
        hierarchy.unbound() as upstream,
    ):
        anchor = (hierarchy if signing else internet.hierarchy).anchor
        found = doctor(f'[upstream]\nservers = ["{upstream.url}"]\n[dnssec]\ntrust_anchors = ["{anchor}"]')
    assert found["clock"].startswith(clock)
    assert found["validation"].startswith("problem") and remedy in found["validation"]


def test_validation_turned_off(doctor, internet):
    assert doctor(internet.settings + "validate = false")["validation"].startswith("warning: it is off")


def test_offline_sends_nothing(doctor):
    with socket.socket(type=socket.SOCK_DGRAM) as upstream:
        upstream.bind(("127.0.0.1", 0))
        found = doctor(f'[upstream]\nservers = ["127.0.0.1:{upstream.getsockname()[1]}"]', "--offline")
        with pytest.raises(BlockingIOError):
            upstream.recv(512, socket.MSG_DONTWAIT)
    assert {found[check][:7] for check in ("upstream", "clock", "validation", "system")} == {"skipped"}


def test_a_list_on_disk_is_in_force_and_one_never_downloaded_is_not(doctor, tmp_path):
    (tmp_path / "own.txt").write_text("ads.example\n")
    feeds = '[[feeds]]\nname = "{}"\nsource = "{}"\ncategory = "ads"\n'
    found = doctor(
        feeds.format("own", "own.txt") + feeds.format("far", "http://127.0.0.1:9/list"), "--offline"
    )
    assert (
        found["lists"].startswith("ok: own has 1 entries") and "problem: far is not loaded" in found["lists"]
    )


@pytest.mark.parametrize(
    ("days", "error", "status"), [(0, None, "ok"), (9, None, "warning"), (0, "404", "warning")]
)
def test_list_age(doctor, monkeypatch, days, error, status):
    row = {"age_seconds": days * 86400, "entries": 5, "last_error": error}
    monkeypatch.setattr("lookfirst.doctor.files.feed_status", lambda *_: [row])
    settings = '[[feeds]]\nname = "far"\nsource = "http://127.0.0.1:9/list"\ncategory = "ads"'
    assert doctor(settings, "--offline")["lists"].startswith(status)


@pytest.mark.parametrize(("days", "status"), [(60, "ok"), (5, "warning"), (-1, "problem")])
def test_certificate_expiry(doctor, authority, days, status):
    end = datetime.now(UTC) + timedelta(days=days)
    authority.issue(not_before=end - timedelta(days=90), not_after=end)
    found = doctor('[listen]\ncertificate = "cert.pem"\nprivate_key = "key.pem"', "--offline")
    assert found["certificate"].startswith(status)


@pytest.mark.parametrize(
    ("upstream", "forward", "helpers"),
    [
        (["tls://dns.corp.example.com"], ["udp://127.0.0.3"], {"udp://127.0.0.3"}),
        (["tls://router"], ["tls://dc.example.org"], set()),
        (["udp://127.0.0.2", "tls://dns.example.org"], ["tls://dc.example.org"], {"udp://127.0.0.2"}),
    ],
)
async def test_private_servers_names_are_kept_from_public_ones(
    tmp_path, monkeypatch, upstream, forward, helpers
):
    """No pool sends anything here."""
    given = {}

    def note(servers, *args, bootstrap=(), **options):
        given.setdefault(servers[0], set()).update(bootstrap)
        pool = UpstreamPool(servers, *args, **options)
        return SimpleNamespace(ask=refuse, health=pool.health, close=pool.close)

    async def refuse(*_, **__):
        raise ResolveError(22, "not asked")

    monkeypatch.setattr("lookfirst.doctor.resolving.UpstreamPool", note)
    monkeypatch.setattr("resolver.lookup.build.UpstreamPool", note)
    zone = f'[[forward]]\nzone = "corp.example.com"\nservers = {json.dumps(forward)}'
    (tmp_path / "a.toml").write_text(
        f'state_dir = "state"\nupstream.servers = {json.dumps(upstream)}\n{zone}'
    )
    await check_resolving(load_settings(tmp_path / "a.toml"))
    assert set().union(*given.values()) == helpers
    assert not given.get("tls://dc.example.org")

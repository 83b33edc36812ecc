"""Each form, through to what DNS then answers."""

import functools
import http.server
import os
import re
import threading

import dns.message
import httpx
import pytest

from mcp_server.store.mirror import overlay_path, read_mirror
from tests.console.client import is_blocked
from tests.node import wait_until


def test_deny_then_allow_then_remove(admin, node):
    name = "rule.wild.signed.example"
    admin.submit("/rules", action="deny", names="HTTPS://Rule.Wild.Signed.Example/page?x=1")
    wait_until(lambda: is_blocked(node, "sub." + name))
    admin.submit("/rules", action="allow", names=name + ".")
    wait_until(lambda: not is_blocked(node, name))
    assert admin.page("/rules").count(f"<code>{name}</code>") == 1
    admin.submit("/rules", action="allow", remove=name)
    assert name not in admin.page("/rules")


def test_a_pause_spares_the_sandbox_and_can_be_ended(admin, node):
    admin.submit("/rules", action="pause", duration="5m")
    assert "Blocking is paused" in admin.page("")
    wait_until(lambda: not is_blocked(node, "www.signed.example"))
    assert is_blocked(node, "signed.example", source="127.0.0.9")
    admin.submit("/rules", action="resume")
    wait_until(lambda: is_blocked(node, "www.signed.example"))


def test_local_records(admin, node):
    admin.submit("/records", name="NAS.home.arpa", type="A", value="192.168.1.5")
    admin.submit("/records", name="nas.home.arpa", type="TXT", value="v=1; café")
    (text,) = wait_until(lambda: node.query("nas.home.arpa", "TXT").answer)[0]
    assert text.strings == ("v=1; café".encode(),)
    assert node.query("nas.home.arpa").answer[0][0].address == "192.168.1.5"
    admin.submit("/records", remove="nas.home.arpa. A 192.168.1.5")
    wait_until(lambda: not node.query("nas.home.arpa").answer)


def test_a_group_by_address_and_by_token(admin, node):
    name = "kids.wild.signed.example"
    shown = admin.submit("/groups/edit", name="Kids", clients="127.0.0.21, 127.0.0.22", token="new")
    token = re.search("/dns-query/([^<]+)", shown)[1]
    admin.submit("/rules", action="deny", names=name, group="kids")
    admin.submit("/groups/edit", edit="Kids", clients="127.0.0.23", token="keep")
    wait_until(lambda: is_blocked(node, name, source="127.0.0.23"))
    assert not is_blocked(node, name, source="127.0.0.21")
    query = dns.message.make_query(name, "A").to_wire()
    reply = httpx.post(
        f"{node.doh_url}/{token}", content=query, headers={"Content-Type": "application/dns-message"}
    )
    assert dns.message.from_wire(reply.content).rcode() == dns.rcode.NXDOMAIN
    assert token not in overlay_path(node.state_dir).read_text() + admin.page("/groups/edit", edit="Kids")

    admin.submit("/keys", name="tablet", tools="resolve", group="Kids")
    assert "tablet" in admin.refusal("/groups", remove="Kids")
    admin.submit("/keys/tablet", action="delete")
    admin.submit("/groups", remove="Kids")
    assert name not in admin.page("/rules")


def test_a_feed_is_added_refreshed_and_removed(admin, node, tmp_path):
    listed = tmp_path / "secret-list-key.txt"
    listed.write_text("one.wild.signed.example\nexample.com##.banner\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            source = f"http://127.0.0.1:{server.server_port}/{listed.name}"
            admin.submit("/feeds", name="extra", source=source, category="tracking", subdomains="on")
            wait_until(lambda: is_blocked(node, "one.wild.signed.example"))
            page = admin.page("/feeds")
            assert "1 of 2 lines skipped" in page
            assert listed.name not in page
            listed.write_text("two.wild.signed.example\n")
            os.utime(listed, (0, listed.stat().st_mtime + 5))
            admin.submit("/feeds", refresh="yes")
            wait_until(lambda: is_blocked(node, "two.wild.signed.example"))
            admin.submit("/feeds", remove="extra")
        finally:
            server.shutdown()
    wait_until(lambda: not is_blocked(node, "two.wild.signed.example"))


@pytest.mark.parametrize(
    ("path", "form", "cause"),
    [
        ("/rules", {"action": "deny", "names": "two..dots"}, "empty label"),
        ("/rules", {"action": "allow", "names": "Domains"}, "top-level"),
        ("/rules", {"action": "deny", "names": "/(/"}, "cannot be used"),
        ("/rules", {"action": "deny", "names": "a.example", "group": "nobody"}, "no group"),
        ("/rules", {"action": "block", "names": "a.example"}, "allow or deny"),
        ("/rules", {"action": "pause", "duration": "1y"}, "7 days"),
        ("/rules", {"action": "allow", "names": "Fixed.Example"}, "settings file"),
        ("/rules", {"action": "allow", "names": "fixed.example", "group": "sandbox"}, "would win"),
        ("/groups/edit", {"name": "g", "protected_names": "a.example " * 9000}, "60,000"),
        ("/rules", {"action": "deny", "remove": "fixed.example"}, "settings file"),
        ("/records", {"name": "a.home.arpa", "type": "A", "value": "300.1.1.1"}, "cannot read"),
        ("/records", {"name": "a.home.arpa", "type": "A", "value": "10.0.0.1\nb A 10.0.0.2"}, "one line"),
        ("/records", {"name": "fixed.home.arpa", "type": "CNAME", "value": "a.example"}, "CNAME"),
        ("/records", {"remove": "fixed.home.arpa. A 192.168.1.1"}, "settings file"),
        ("/feeds", {"name": "own", "source": "lists/own.txt"}, "settings file"),
        ("/feeds", {"name": "Sample", "source": "http://127.0.0.1:9/"}, "already"),
        ("/feeds", {"name": "own", "source": "http://127.0.0.1:9/", "category": "cats"}, "category"),
        ("/feeds", {"name": "own", "source": "http://"}, "URL"),
        ("/feeds", {"listed": "no-such-list"}, "catalogue"),
        ("/feeds", {"remove": "sample"}, "settings file"),
        ("/groups/edit", {"name": "g", "clients": "127.0.0.9"}, "sandbox"),
        ("/groups/edit", {"name": "g", "clients": "laptop"}, "laptop"),
        ("/groups/edit", {"name": "g", "schedule": "sometimes"}, "schedule"),
        ("/groups/edit", {"name": "g", "feed_choice": "own", "feeds": "none"}, "no feed"),
        ("/groups/edit", {"edit": "sandbox"}, "settings file"),
        ("/groups", {"remove": "sandbox"}, "settings file"),
        ("/keys", {"name": "k"}, "at least one tool"),
        ("/keys", {"name": "k", "tools": "resolve", "per_minute": "many"}, "whole number"),
        ("/keys/owner", {"action": "disable"}, "environment"),
        ("/live", {"minutes": "9999"}, "choose"),
    ],
)
def test_a_bad_or_read_only_entry_is_refused_before_it_is_stored(admin, node, path, form, cause):
    before = read_mirror(node.state_dir)
    assert cause in admin.refusal(path, **form)
    assert set(read_mirror(node.state_dir).entries) == set(before.entries)


def test_the_live_view_holds_queries_only_while_it_is_on(admin, node):
    node.query("before.wild.signed.example")
    admin.submit("/live", minutes="5")
    node.query("during.wild.signed.example")
    node.query("ads.wild.signed.example")
    page = admin.page("/live")
    assert ("before.wild" in page, "during.wild" in page) == (False, True)
    page = admin.page("/live", only="blocked")
    assert ("during.wild" in page, "ads.wild" in page) == (False, True)
    admin.submit("/live", minutes="0")
    admin.submit("/live", minutes="5")
    assert "during.wild" not in admin.page("/live")
    admin.submit("/live", minutes="0")


def test_long_lists_are_paged_and_searchable(admin):
    admin.submit(
        "/rules", action="deny", names="\r\n".join(f"z{number:03}.paged.example" for number in range(120))
    )
    pages = [admin.page("/rules", find="PAGED", page=number) for number in (1, 2, 3)]
    assert [page.count(".paged.example</code>") for page in pages] == [50, 50, 20]
    for number in range(120):
        assert f"z{number:03}.paged" in pages[number // 50]

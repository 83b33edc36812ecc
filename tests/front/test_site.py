"""Who counts as local, which hosts and origins are ours, and the rate limiter."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.requests import HTTPConnection

from feeds.addresses import unpack
from feeds.errors import ConfigError
from mcp_server.access import rates
from mcp_server.access.refusal import Refusal
from mcp_server.access.site import Site
from mcp_server.settings import AuthSettings, DatabaseSettings, StatusSettings
from resolver.listeners.proxy import forwarded_client


def admit(host="127.0.0.1:8054", peer="127.0.0.1", headers=(), names=(), proxies=(), **options):
    raw = [
        (name.encode(), value.encode("latin-1")) for name, value in [("host", host), *dict(headers).items()]
    ]
    request = HTTPConnection({"type": "http", "scheme": "http", "client": (peer, 1), "headers": raw})
    site = Site(AuthSettings(public_names=names), forwarded_client, trusted_proxies=proxies)
    return site.admit(request, **options)


def status(**request):
    try:
        admit(**request)
    except Refusal as refusal:
        return refusal.status
    return 200


@pytest.mark.parametrize(
    ("request_", "local"),
    [
        ({}, True),
        ({"host": "LocalHost.:8054"}, True),
        ({"host": "[::1]:8054", "peer": "::1"}, True),
        ({"peer": "::ffff:127.0.0.1"}, True),
        ({"peer": "192.168.1.2"}, False),
        ({"host": "192.168.1.1"}, False),
        ({"host": "0.0.0.0:8054"}, False),
        ({"names": ("dns.example",)}, False),
        ({"proxies": ("10.0.0.1",)}, False),
        *(
            ({"headers": {name: "127.0.0.1"}}, False)
            for name in (
                "forwarded",
                "via",
                "x-forwarded-for",
                "x-forwarded-host",
                "x-real-ip",
                "cf-connecting-ip",
            )
        ),
    ],
)
def test_local_means_loopback_all_the_way(request_, local):
    assert admit(**request_).local == local


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("dns.example", 200),
        ("DNS.example.:443", 200),
        ("10.1.2.3:8054", 200),
        ("other.example", 421),
        ("localhost.other.example", 421),
        ("127.0.0.1.other.example", 421),
        ("dns.example@other.example", 421),
        ("dns.example:80/x", 421),
        ("[dead.beef]", 421),
        ("", 421),
    ],
)
def test_only_our_own_names_are_served(host, expected):
    assert status(host=host, names=("https://DNS.example/",)) == expected


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ("http://127.0.0.1:8054", 200),
        ("https://dns.example", 200),
        ("http://127.0.0.1:3000", 403),
        ("https://dns.example.other.example", 403),
        ("null", 403),
        ("", 403),
    ],
)
def test_only_our_own_pages_may_call(origin, expected):
    assert status(headers={"origin": origin}, names=("dns.example",)) == expected


def test_other_sites_may_discover_a_public_node_but_not_a_private_one():
    request = {
        "headers": {"origin": "https://registry.example"},
        "names": ("dns.example",),
        "any_origin": True,
    }
    assert (status(host="dns.example", **request), status(host="localhost", **request)) == (200, 403)


def test_forwarding_headers_count_only_from_a_trusted_proxy():
    request = {"headers": {"x-forwarded-for": "127.0.0.1, 192.0.2.7", "x-forwarded-proto": "https"}}
    proxied = admit(peer="10.0.0.1", proxies=("10.0.0.1",), **request)
    direct = admit(peer="10.0.0.2", proxies=("10.0.0.1",), **request)
    assert (unpack(proxied.address), proxied.base_url) == ("192.0.2.7", "https://127.0.0.1:8054")
    assert (unpack(direct.address), direct.base_url) == ("10.0.0.2", "http://127.0.0.1:8054")


@given(
    st.lists(st.sampled_from([*"[]:.@/ \n<'é-0", "localhost", "127.0.0.1", "::1", "80", "example"])).map(
        "".join
    )
)
def test_any_host_is_refused_or_safe_to_repeat(host):
    if status(host=host) == 200:
        assert not set(admit(host=host).base_url.removeprefix("http://")) & set("@/ \n<'é")


def test_a_bucket_holds_a_minute_of_calls_and_refills_evenly():
    now = 0
    limiter = rates.RateLimiter(lambda: now)
    assert [limiter.take("a", 3) for _ in range(4)] == [0, 0, 0, 20]
    assert limiter.take("b", 3) == 0
    now = 20
    assert [limiter.take("a", 3) for _ in range(2)] == [0, 20]
    now = 10_000
    assert [limiter.take("a", 3) for _ in range(4)] == [0, 0, 0, 20]


def test_a_full_limiter_forgets_the_silent_and_not_the_busy(monkeypatch):
    monkeypatch.setattr(rates, "MAX_CALLERS", 3)
    limiter = rates.RateLimiter(lambda: 0)
    limiter.take("busy", 1)
    for other in range(10):
        limiter.take(other, 1)
        assert limiter.take("busy", 1)
    assert limiter.take(0, 1) == 0


@pytest.mark.parametrize(
    ("section", "values", "key"),
    [
        (AuthSettings, {"anonymous": "all"}, "auth.anonymous"),
        (AuthSettings, {"anonymous_per_minute": 0}, "auth.anonymous_per_minute"),
        (AuthSettings, {"owner_key": "hunter2"}, "auth.owner_key"),
        (AuthSettings, {"keys": ("a-long-name-for-a-key:hunter2",)}, "auth.keys"),
        (AuthSettings, {"keys": ("hunter2" * 3,), "owner_key": "hunter2" * 3}, "repeat"),
        (AuthSettings, {"admin_password": "hunter2"}, "auth.admin_password"),
        (AuthSettings, {"public_names": ("two words",)}, "auth.public_names"),
        (StatusSettings, {"peers": ("node.example/hunter2",)}, "status.peers"),
        (StatusSettings, {"interval_seconds": float("nan")}, "status.interval_seconds"),
        (DatabaseSettings, {"usage_days": 0}, "database.usage_days"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_repeated(section, values, key):
    with pytest.raises(ConfigError, match=key) as raised:
        section(**values)
    assert "hunter2" not in str(raised.value)

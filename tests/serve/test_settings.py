import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feeds.errors import ConfigError
from lookfirst.checks import check_settings
from lookfirst.schema import fields_of, from_mapping, to_mapping
from lookfirst.settings import Settings, load_settings
from resolver.upstreams.address import parse_upstream
from tests.needs import ROOT

CLEAN = """state_dir = "state"
[filter]
block_mode = "null"
deny = ["ads.example"]
[[feeds]]
name = "mine"
source = "lists/mine.txt"
"""


def load(tmp_path, text, **environment):
    path = tmp_path / "lookfirst.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    settings = load_settings(path, environment)
    check_settings(settings)
    return settings


def test_defaults_are_loopback_and_encrypted_upstreams_of_two_operators():
    settings = load_settings(None, {})
    assert settings.listen.dns == ("127.0.0.1:5335",)
    assert settings.listen.doh + settings.listen.web == ("http://127.0.0.1:8053", "http://127.0.0.1:8054")
    upstreams = [parse_upstream(url) for url in settings.upstream.servers]
    assert {(upstream.scheme, upstream.port) for upstream in upstreams} == {("https", 443)}
    assert {upstream.certificate_name for upstream in upstreams} == {"cloudflare-dns.com", "dns10.quad9.net"}
    assert settings.dnssec.validate
    assert settings.filter.rebind_protection


def test_paths_start_from_the_settings_file(tmp_path):
    settings = load(tmp_path, CLEAN)
    assert (settings.state_dir, settings.feeds[0].source) == (
        tmp_path / "state",
        (f"{tmp_path}/lists/mine.txt",),
    )


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n\n"),
        CLEAN.replace("[filter]", "[Filter]").replace("block_mode", "Block-Mode").replace("null", "NULL"),
        CLEAN.replace('["ads.example"]', '"ads.example"'),
        CLEAN.replace("[[feeds]]", "[feeds]"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[cache]\nmax_megabyte = 1",
            r"cache\.max_megabyte is not a setting; the nearest is cache\.max_megabytes",
        ),
        ("workers = 2", r"the nearest is listen\.workers"),
        ("[lisen]", "the nearest is listen"),
        ('listen.workers = "two"', r"listen\.workers has the wrong type; use a whole number"),
        ("listen.workers = true", r"listen\.workers has the wrong type"),
        ("listen.workers = 0", r"listen\.workers is 0; use 1 to"),
        ("cache.stale_hours = nan", r"cache\.stale_hours"),
        ('listen.dns = ["here:53"]', r"listen\.dns: .* write 127"),
        ('listen.dot = ["127.0.0.1"]', r"listen\.dot .* needs listen\.certificate"),
        ('listen.doh = ["http://127.0.0.1:8054"]', r"listen\.doh and listen\.web both use"),
        ('access.allow = ["lan"]', r"access\.allow: 'lan'"),
        ('upstream.servers = ["ftp://127.0.0.1"]', r"upstream\.servers"),
        ('[[forward]]\nzone = "corp.test"', r"forward\[1\]\.servers is missing"),
        ('upstream.bootstrap = ["udp://dns.example"]', r"upstream\.bootstrap has the name"),
        ('upstream.ca_file = "lookfirst.toml"', r"upstream\.ca_file: cannot read PEM"),
        ("listen = 5", "listen must be a table"),
        ("state_dir = “state”", "not valid TOML.*line 1.*straight quotes"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_names_its_key_and_the_remedy(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message):
        load(tmp_path, text)


def test_the_environment_overrides_the_file(tmp_path):
    settings = load(
        tmp_path,
        CLEAN,
        LOOKFIRST_FILTER__BLOCK_MODE="refused",
        LOOKFIRST_FILTER__REBIND_PROTECTION="False",
        LOOKFIRST_LISTEN__DNS="[::1]:5353, 127.0.0.1:5353",
        LOOKFIRST_UPSTREAM__SERVERS='["udp://127.0.0.2:5300"]',
        LOOKFIRST_LISTEN__WORKERS="2",
        LOOKFIRST_AUTH__ADMIN_PASSWORD="1234567890123",
        LOOKFIRST_FEEDS="[]",
        LOOKFIRST_STATE_DIR="elsewhere",
        LOOKFIRST_PORT="tcp://set-by-kubernetes",
    )
    assert (settings.filter.block_mode, settings.filter.deny) == ("refused", ("ads.example",))
    assert not settings.filter.rebind_protection
    assert (settings.listen.dns, settings.listen.workers) == (("[::1]:5353", "127.0.0.1:5353"), 2)
    assert settings.upstream.servers == ("udp://127.0.0.2:5300",)
    assert (settings.feeds, settings.state_dir) == ((), Path.cwd() / "elsewhere")
    assert settings.auth.admin_password == "1234567890123"


def test_a_mistyped_variable_is_an_error():
    with pytest.raises(ConfigError, match=r"LOOKFIRST_LISTEN__WORKER is not.*listen\.workers"):
        load_settings(None, {"LOOKFIRST_LISTEN__WORKER": "2"})


def test_a_snapshot_keeps_every_value(tmp_path):
    settings = load(tmp_path, CLEAN + '[[groups]]\nname = "kids"\n')
    assert from_mapping(Settings, to_mapping(settings)) == settings


KEYS = [
    (section, key)
    for section, field in fields_of(Settings).items()
    if hasattr(field.type, "__dataclass_fields__")
    for key in fields_of(field.type)
]
scalars = st.booleans() | st.integers() | st.floats() | st.text(max_size=12)


@given(
    st.sampled_from(KEYS),
    scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.text(max_size=4), scalars),
)
def test_any_value_is_taken_or_refused_with_a_config_error(key, value):
    try:
        settings = from_mapping(Settings, {key[0]: {key[1]: value}})
    except ConfigError as error:
        assert str(error)
    else:
        assert from_mapping(Settings, to_mapping(settings)) == settings


def test_the_reference_lists_every_key():
    reference = (ROOT / "docs/settings.md").read_text()
    assert [key for key in KEYS if f"`{key[0]}.{key[1]}`" not in reference] == []


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("docs/*.md")), ROOT / "README.md"], ids=lambda path: path.name
)
def test_the_samples_and_links_in_the_docs_work(page, tmp_path):
    text = page.read_text()
    for sample in re.findall(r"```toml\n(.*?)```", text, re.S):
        assert from_mapping(Settings, tomllib.loads(sample), folder=tmp_path)
    links = re.findall(r"\]\((?!\w+:|#)([^)#]+)", re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.S))
    assert [link for link in links if not (page.parent / link).exists()] == []

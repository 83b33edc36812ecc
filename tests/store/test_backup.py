import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feeds.errors import UserError
from mcp_server.keys import digest_of, new_key
from mcp_server.store import backup
from mcp_server.store.admin import AdminStore
from mcp_server.store.entries import Rule
from mcp_server.store.keys import KeyStore
from mcp_server.store.mirror import read_mirror
from mcp_server.store.rules import RuleStore

# These files are never edited: they stand for what users of the first release hold.
FIRST_RELEASE = Path(__file__).with_name("format1")
SAVED = (FIRST_RELEASE / "backup.json").read_bytes()


def test_a_backup_of_the_first_format_restores_into_every_database(database, tmp_path):
    KeyStore(database).add(new_key("made later")[0])
    with RuleStore(database, tmp_path).editing() as entries:
        entries.put(Rule(name="later.example", action="deny"))
    saved = backup.decode(SAVED)
    backup.put_back(database, saved)

    (key,) = KeyStore(database).all()
    assert (key.name, key.digest, key.tools, key.group) == (
        "Zoë",
        digest_of("lf_sample"),
        ("resolve",),
        "kids",
    )
    assert AdminStore(database).log_in("sample password")
    assert set(RuleStore(database, tmp_path).pull().entries) == set(read_mirror(FIRST_RELEASE).entries)
    assert len(saved.entries) == 5
    assert (saved.settings, saved.files) == (
        '[filter]\ndeny = ["x.example"]\n',
        {"lists/own.txt": b"y.example\n"},
    )

    again = backup.decode(backup.encode(backup.take(database)))
    assert (set(again.entries), again.keys) == (set(saved.entries), saved.keys)


def test_a_backup_that_passed_through_windows_reads_the_same():
    text = SAVED.decode().replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        assert backup.encode(backup.decode(text.encode(encoding))) == backup.encode(backup.decode(SAVED))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"type": "other"}, "not a lookfirst backup"),
        ({"format": 2}, "upgrade lookfirst"),
        ({"entries": [{"kind": "quota"}]}, "'quota'"),
        ({"entries": [{"kind": "record", "line": "x", "ttl": 1}]}, "'ttl'"),
        ({"entries": [{"kind": "rule", "name": 7, "action": "deny"}]}, "wrong type"),
        ({"entries": [{"kind": "rule", "name": "a.example", "action": "block"}]}, "allow or deny"),
        ({"entries": [{"kind": "rule", "name": "a.example"}]}, "required"),
        ({"entries": [{"kind": "pause", "until": 10**20}]}, "2100"),
        ({"keys": json.loads(SAVED)["keys"] * 2}, "repeats"),
        ({"password_hash": "plain"}, "hash"),
        *(({"files": {name: ""}}, "outside") for name in ("../x", "/etc/x", "C:x", "a\\..\\..\\x", ".")),
    ],
)
def test_a_bad_backup_is_refused_with_its_cause(change, cause):
    with pytest.raises(UserError, match=cause):
        backup.decode(json.dumps(json.loads(SAVED) | change).encode())


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@given(st.data(), JSON)
def test_any_value_in_any_place_is_refused_or_survives_a_round_trip(data, value):
    document = json.loads(SAVED)
    target = data.draw(st.sampled_from([document, *document["entries"], *document["keys"]]))
    target[data.draw(st.sampled_from(sorted(target)))] = value
    try:
        once = backup.encode(backup.decode(json.dumps(document).encode()))
    except UserError:
        return
    assert backup.encode(backup.decode(once)) == once

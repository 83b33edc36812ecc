import contextlib
import ipaddress

import dns.name
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feeds.addresses import InvalidAddress, NetworkMap, Networks, is_private, is_public, is_rebinding, pack
from feeds.names import InvalidName, normalise, to_text, to_wire


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" Ads.Example. ", "ads.example"),
        ("_dmarc.r3---sn-x.example", "_dmarc.r3---sn-x.example"),
        ("\ufeffBücher.example。", "xn--bcher-kva.example"),
        ("faß.example", "xn--fa-hia.example"),
        ("_x.ｅｘａｍｐｌｅ", "_x.example"),
        ("☃.example", "xn--n3h.example"),
    ],
)
def test_a_typed_name_has_one_normal_form(typed, name):
    assert normalise(typed) == name


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "empty"),
        ("a..example", "empty label"),
        ("a b.example", "' '"),
        ("a／b.example", "'/'"),
        ("x" * 64 + ".example", "63"),
        ("abc." * 64, "253"),
        ("\ud800.example", "cannot hold"),
    ],
)
def test_a_bad_name_gets_its_cause(typed, cause):
    with pytest.raises(InvalidName, match=cause):
        normalise(typed)


@given(st.text(max_size=40) | st.text("ab.-_ÜA。", max_size=12))
def test_normal_names_are_stable_and_agree_with_dnspython(text):
    with contextlib.suppress(InvalidName):
        name = normalise(text)
        assert normalise(name) == name == to_text(to_wire(name))
        assert to_wire(name) == dns.name.from_text(name).to_wire()


@given(st.lists(st.binary(min_size=1, max_size=12), max_size=5))
def test_the_text_of_any_wire_name_reads_back_the_same(labels):
    wire = dns.name.Name([*labels, b""]).to_wire()
    assert dns.name.from_text(to_text(wire)).to_wire() == wire


@pytest.mark.parametrize(
    ("address", "public", "private", "rebinding"),
    [
        ("93.184.216.34", True, False, False),
        ("2606:4700::1", True, False, False),
        ("172.32.0.1", True, False, False),
        ("64:ff9b::5db8:d822", True, False, False),
        ("192.0.2.1", False, False, False),
        ("2001:db8::1", False, False, False),
        ("224.0.0.1", False, False, False),
        ("2001::a00:1", False, False, False),
        *((text, False, True, True) for text in ("127.9.9.9", "172.31.0.1", "100.127.0.1", "169.254.1.1")),
        *((text, False, True, True) for text in ("::1", "fd00::1", "fe80::1%eth0", "::ffff:10.0.0.1")),
        *((text, False, False, True) for text in ("0.0.0.0", "::", "64:ff9b::a00:1", "2002:7f00:1::")),
    ],
)
def test_address_classes(address, public, private, rebinding):
    packed = pack(address)
    assert (is_public(packed), is_private(packed), is_rebinding(packed)) == (public, private, rebinding)


def test_the_longest_prefix_wins_and_families_stay_apart():
    owners = NetworkMap([("10.0.0.0/8", "wide"), ("10.1.2.3/16", "narrow"), ("::/0", "six")])
    found = [owners.get(pack(text)) for text in ("10.1.9.9", "10.2.0.0", "11.0.0.0", "::a01:203")]
    assert found == ["narrow", "wide", None, "six"]
    assert owners.get(b"") is None
    with pytest.raises(InvalidAddress, match="33"):
        Networks(["10.0.0.0/33"])


@given(st.ip_addresses(v=4), st.integers(0, 32), st.integers(0, 31))
def test_networks_agree_with_the_standard_library(address, length, flipped_bit):
    other = ipaddress.ip_address(int(address) ^ 1 << flipped_bit)
    expected = other in ipaddress.ip_network((address, length), strict=False)
    assert (other.packed in Networks([f"{address}/{length}"])) == expected

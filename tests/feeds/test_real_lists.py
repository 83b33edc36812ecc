"""The published lists in ../shared/data/lists. Their names are only looked up in the index."""

import lzma
import re

import pytest

from feeds.formats.reader import ListReader
from feeds.index.keys import rule_key
from feeds.names import to_wire
from tests import needs
from tests.feeds.lists import action

# For each file, the lines that no DNS filter can apply.
SKIPPED = {"adaway_hosts": 2, "adguard2026_AdGuard_DNS_filter": 23, "perflyst_SmartTV-AGH": 4}


def lines_of(path):
    return lzma.decompress(path.read_bytes()).decode().splitlines()


@pytest.fixture(scope="module")
def read():
    """By file stem: its lines, its tally, and its rules less their wording."""
    found = {}
    for path in sorted(needs.shared("data/lists").glob("*/*.xz")):
        lines, reader = lines_of(path), ListReader("threat" if path.parent.name == "urlhaus" else "ads")
        rules = {(target, form.scope, form.action) for target, form in reader.read(lines)}
        found[path.stem.removesuffix(".txt")] = lines, reader.tally, rules
    return found


def test_every_line_of_every_file_is_used_or_accounted_for(read):
    assert len(read) >= 31
    heading = re.compile(r"\s*($|[#!;]|\[Adblock|\$TTL|@ SOA|NS |server:$)")
    for stem, (lines, tally, _) in read.items():
        skipped = sum(tally.skipped.values())
        assert (stem, skipped) == (stem, SKIPPED.get(stem, 0))
        assert tally.used + skipped == sum(not heading.match(line) for line in lines), stem


def test_one_list_in_five_formats_gives_the_same_rules(read):
    expected = read["hagezi2025_wildcard_pro.mini-onlydomains"][2]
    assert len(expected) == 66_951
    for name in ("adblock", "wildcard", "dnsmasq"):
        assert read[f"hagezi2025_{name}_pro.mini"][2] == expected
    # RPZ says it in two records: the name, and what lies below it.
    halves = {(target, scope, "block") for target, *_ in expected for scope in ("exact", "below")}
    assert read["hagezi2025_rpz_pro.mini"][2] == halves


def test_one_address_list_in_four_formats_gives_the_same_rules(read):
    stems = ["hagezi2025_ips_tif", *(f"hagezi2025_{name}_tif-ips" for name in ("adblock", "dnsmasq", "rpz"))]
    first, *others = (read[stem][2] for stem in stems)
    assert len({rule_key(target, scope) for target, scope, _ in first}) == 61_765
    assert all(other == first for other in others)


def test_hosts_lines_of_nine_names_equal_lines_of_one(read):
    assert read["hagezi2026_hosts_light-compressed"][2] == read["hagezi2026_hosts_light"][2]


def test_abused_top_level_domains_keep_their_exceptions(lists):
    folder = needs.shared("data/lists/tlds")
    lists.add((folder / "hagezi2025_adblock_spam-tlds.txt.xz").read_bytes())
    rules = lists.filter()
    spared = lines_of(folder / "hagezi2025_wildcard_spam-tlds-allow-onlydomains.txt.xz")
    assert [name for name in spared if action(rules, name)] == []
    assert action(rules, "not-excepted.africa") == "block"


def test_each_urlhaus_url_is_found_and_no_host_is_blocked(lists):
    urls = lines_of(needs.shared("data/lists/urlhaus/urltext2022_urls.txt.xz"))
    lists.add("\n".join(urls), "threat")
    rules = lists.filter()
    assert all(rules.url_hits(url) for url in urls[::5])
    assert not any(rules.decide(to_wire(re.split("[/:]", url)[3]), 1) for url in urls)

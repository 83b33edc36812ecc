import gzip

import pytest
import re2

from feeds.addresses import pack
from tests.feeds.lists import AAAA, action, blocks

APEX, CHILD = "ads.example", "cdn.ads.example"


@pytest.mark.parametrize(
    ("line", "blocked"),
    [
        ("ads.example", [APEX, CHILD]),
        ("  ADS.Example.\t", [APEX, CHILD]),
        ("ads.example # seen on the TV", [APEX, CHILD]),
        ("ads.example#tv", [APEX, CHILD]),
        ("ads.example\n\ufeff # a second list, joined on\n\ufeff\t\ufeff ; its note", [APEX, CHILD]),
        ("ads.example ; SBL123", [APEX, CHILD]),
        ('"ads.example",', [APEX, CHILD]),
        ("ads.example, other.example", [APEX, CHILD]),
        ("7;ads.example;2026-01-02;roads.example", [APEX, CHILD]),
        ("02.01.2026;12:30:00;0.9;ads.example", [APEX, CHILD]),
        ("127.0.0.1,ads.example", [APEX]),
        ('"||ads.example^"', [APEX, CHILD]),
        ("# id,url,notes\nads.example", [APEX, CHILD]),
        ("@ SOA a. b. (\n1 ; never closed\nads.example CNAME .", [APEX]),
        ("ads.example:443", [APEX, CHILD]),
        ("ads.example/", [APEX, CHILD]),
        ("HTTPS://Ads.Example:8443/banner?size=1,2#top", [APEX, CHILD]),
        ("*.ads.example", [APEX, CHILD]),
        (".ads.example", [APEX, CHILD]),
        ("203.0.113.9 ads.example", [APEX]),
        ("0.0.0.0\tlocalhost ads.example cdn.ads.example # two", [APEX, CHILD]),
        (":: ads.example", [APEX]),
        ("||ads.example^", [APEX, CHILD]),
        ("||ADS.example^|", [APEX, CHILD]),
        ("||ads.example^ ! note", [APEX, CHILD]),
        ("||ads.example^$all", [APEX, CHILD]),
        ("|ads.example^", [APEX]),
        ("://ads.example^", [APEX]),
        ("||*.ads.example^", [CHILD]),
        (".ads.example^", [CHILD]),
        ("||a*s.example^", [APEX, CHILD]),
        ("c*.ads.example", [CHILD]),
        ("|cdn.", [CHILD]),
        ("||ads.", [APEX, CHILD]),
        (r"/^ads\.[a-z]+$/", [APEX]),
        (r"/^CDN\.|^x$/$important", [CHILD]),
        (r"(^|\.)ads\.example$", [APEX, CHILD]),
        (r"^ads\.example$", [APEX]),
        (r"/^aä?ds\./", [APEX]),
        (r"/^[äa]ds\.|bücher/", [APEX]),
        (r"^[[:alpha:]]{3}\.ads\.", [CHILD]),
        ("local=/ads.example/", [APEX, CHILD]),
        ("server=/other.example/ads.example/", [APEX, CHILD]),
        ("address=/ads.example/#", [APEX, CHILD]),
        ("address=/.ads.example/0.0.0.0 # null", [APEX, CHILD]),
        ('local-zone: "ads.example." always_null', [APEX, CHILD]),
        ('local-data: "ads.example. 10 IN A 0.0.0.0"', [APEX]),
        ("ads.example CNAME .", [APEX]),
        ("*.ads.example 300 IN CNAME rpz-drop. ; gone", [CHILD]),
        (
            "$ORIGIN rpz.test.\n@ IN SOA a. b. (\n 1 2\n 3 4 5 )\n IN NS a.\nads.example.rpz.test. CNAME *.",
            [APEX],
        ),
        ("id,Domain,source\n1,ads.example,roads.example", [APEX, CHILD]),
    ],
)
def test_each_format_blocks_what_it_names_and_no_more(lists, capfd, line, blocked):
    lists.add(line)
    rules = lists.filter()
    candidates = [APEX, CHILD, "roads.example", "example", "x\x03ads.example"]
    assert [name for name in candidates if blocks(rules, name)] == blocked
    assert lists.status()["skipped"] == 0
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("||ads.example^$third-party", "only browsers"),
        ("||ads.example^$important,script", "only browsers"),
        ("||ads.example^$ctag=device_tv", "$ctag"),
        ("||ads.example^$dnstype=WHAT", "record type"),
        ("||ads.example^$client=", "no client"),
        ("||ads.example^$dnsrewrite=NOERROR;A;::1", "rewrite"),
        ("||ads.example/ad.js", "path"),
        ("|https://ads.example/ad.js|", "path"),
        ("ads.example/ad.js", "path"),
        ("/banner/ad.js", "path"),
        ("ads.example##.promo", "part of a page"),
        ("ads.example,other.example#@#.promo", "part of a page"),
        ("ads.example#?#div:has(> a)", "part of a page"),
        ('ads.example$$script[src="a"]', "part of a page"),
        (r"/^https:\/\/ads\./", "URLs"),
        (r"/(ads)\1/", "backtracking"),
        ("/bücher/", "xn-- form"),
        (r"^ads\.;invert", "Pi-hole option"),
        ("/.*/", "every name"),
        ("*", "every name"),
        ("||*^", "every name"),
        ("0.0.0.0/0", "every address"),
        ("example", "lone word"),
        ("ads.example is the worst", "known format"),
        ("ads..example", "valid name"),
        ("300.1.2.3", "valid address"),
        ("127.0.0.1 localhost", "machine itself"),
        ("0.0.0.0 0.0.0.0", "machine itself"),
        ("server=/ads.example/192.0.2.53", "forwarding"),
        ('local-zone: "ads.example" transparent', "local data"),
        ("ads.example.rpz-nsdname CNAME .", "name servers"),
        pytest.param("||ads.example^" + "x" * 3_000_000, "longer than", id="overlong"),
    ],
)
def test_a_rule_that_cannot_apply_is_skipped_and_never_widened(lists, line, reason):
    lists.add(f"first.test\n{line}\nlast.test\n")
    status = lists.status()
    assert (status["entries"], status["skipped"]) == (2, 1)
    ((why, samples),) = status["skipped_samples"].items()
    assert reason in why
    assert samples == [f"line 2: {line[:120]}"]
    assert not blocks(lists.filter(), APEX)


CLEAN = "ads.example\nbücher.example\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n \n,,\n"),
        CLEAN.replace("\n", "\xa0\n\ufeff"),
        CLEAN.upper().strip(),
        "Domains\n" + CLEAN,
        "My blocklist 2026\n" + CLEAN,
        "Blocklist\n" + CLEAN,
        "Note;Host\r\nTV;ads.example\r\n;xn--bcher-kva.example\r\n",
        gzip.compress(CLEAN.encode()),
    ],
)
def test_a_list_as_people_save_it_reads_as_a_clean_one(lists, saved):
    lists.add(saved)
    assert lists.status()["entries"] == 2
    assert all(blocks(lists.filter(), name) for name in CLEAN.split())


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("<!DOCTYPE html>\nads.example\n", "web page"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
    ],
)
def test_a_file_that_is_no_list_gets_its_cause(lists, saved, cause):
    lists.add(saved)
    assert cause in lists.status()["last_error"]
    assert cause in lists.policy().problems[0]


def test_subdomains_off_makes_only_bare_names_exact(lists):
    lists.add("ads.example\n||other.example^", subdomains=False)
    assert [blocks(lists.filter(), name) for name in (APEX, CHILD, "a.other.example")] == [True, False, True]


def test_a_list_of_top_level_domains(lists):
    lists.add("zip\nрф\n")
    assert blocks(lists.filter(), "a.zip") and blocks(lists.filter(), "пример.рф")


@pytest.mark.parametrize(
    ("line", "inside", "outside"),
    [
        ("192.0.2.7 # a note", "192.0.2.7", "192.0.2.8"),
        ("192.0.2.7", "64:ff9b::c000:207", "::c000:207"),
        ("192.0.2.128/25", "192.0.2.255", "192.0.2.127"),
        ("2001:DB8:8000::/33", "2001:db8:ffff::1", "2001:db8::1"),
        ("||192.0.2.7^", "192.0.2.7", "192.0.2.70"),
        ("||192.0.2.", "192.0.2.7", "192.0.20.7"),
        (r"/^192\.0\.2\.1\d$/", "192.0.2.15", "192.0.2.25"),
        ("bogus-nxdomain=192.0.2.7", "192.0.2.7", "7.2.0.192"),
        ("24.0.2.0.192.rpz-ip CNAME .", "192.0.2.7", "0.2.0.192"),
        ("48.zz.1.db8.2001.rpz-ip CNAME .", "2001:db8:1::9", "2001:db8:2::9"),
        ("192.0.2.7.rpz-ip CNAME .", "192.0.2.7", "7.2.0.192"),
        ("192.0.2.0/24\n@@||192.0.2.9^", "192.0.2.7", "192.0.2.9"),
    ],
)
def test_address_rules(lists, line, inside, outside):
    lists.add(line, "threat")
    rules = lists.filter()
    assert rules.decide_address(pack(inside)).action == "block"
    assert [hit.category for hit in rules.address_hits(pack(inside))] == ["threat"]
    assert rules.decide_address(pack(outside)) is None


@pytest.mark.parametrize(
    "exception",
    [
        "@@||cdn.ads.example^|",
        "server=/cdn.ads.example/#",
        "cdn.ads.example CNAME rpz-passthru.",
        'local-zone: "cdn.ads.example" always_transparent',
        r"@@/^cdn\./",
    ],
)
def test_exceptions_in_each_format(lists, exception):
    lists.add(f"ads.example\n{exception}")
    assert [action(lists.filter(), name) for name in (APEX, CHILD)] == ["block", "allow"]


def test_pihole_regex_options(lists):
    lists.add("^ads\\.;querytype=AAAA\n^cdn\\.;querytype=!AAAA;reply=refused\n")
    rules = lists.filter()
    assert [action(rules, APEX), action(rules, APEX, AAAA)] == [None, "block"]
    assert [action(rules, CHILD), action(rules, CHILD, AAAA)] == ["rewrite", None]


URLHAUS = """\
# id,urlhaus_link,url,tags
"1","https://reports.example/url/1/","http://files.example:8080/u/Bad%20File.exe","elf,mips"
"2","https://reports.example/url/2/","https://files.example/get?id=7","None"
"3","https://reports.example/url/3/","https://files.example//listed//twice","None"
"""


@pytest.mark.parametrize(
    ("url", "listed"),
    [
        ("https://FILES.example./u/x/../bad file.exe#top", True),
        ("http://files.example/u/Bad%20File.exe?from=mail", True),
        ("http://files.example/get?id=7&from=mail", True),
        ("http://files.example//u///Bad%20File.exe", True),
        ("http://files.example/%2Fget?id=7", True),
        ("http://files.example" + "/" * 5000 + "get?id=7", True),
        ("https://code.example//evil//repo/setup.sh", True),
        ("http://files.example/listed/twice", True),
        ("http://files.example/get?id=77", False),
        ("http://files.example/get", False),
        ("http://files.example/u/Bad%20File.exe/other", False),
        ("http://www.files.example/get?id=7", False),
        ("https://reports.example/url/1/", False),
        ("https://www.code.example/evil/repo/setup.sh", True),
        ("https://code.example/evil/repository", False),
        ("http://[", False),
    ],
)
def test_url_lists_match_pages_and_never_their_hosts(lists, url, listed):
    lists.add(URLHAUS, "threat")
    lists.add("bad.example\n||code.example/evil/repo^$all", "threat")
    rules = lists.filter()
    assert bool(rules.url_hits(url)) == listed
    assert not any(blocks(rules, host) or rules.hits(host) for host in ("files.example", "code.example"))


def test_a_url_list_in_any_category_leaves_shared_hosts_alone(lists):
    lists.add("".join(f"https://files.example/{number}.exe\n" for number in range(20)))
    assert not blocks(lists.filter(), "files.example")


def test_patterns_that_overflow_one_filter_all_work(lists, monkeypatch):
    class SmallFilter(re2.Filter):
        def Add(self, pattern, options):
            if super().Add(pattern, options) > 1 or b"n4" in pattern:
                raise re2.error("failed to compile Filter")

    monkeypatch.setattr(re2, "Filter", SmallFilter)
    lists.add("".join(f"||n{number}.\n" for number in range(7)))
    rules = lists.filter()
    assert [number for number in range(9) if blocks(rules, f"n{number}.example")] == list(range(7))

import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.findings import CAUTION, DO_NOT_OPEN, advice, risk_score
from engine.names.brands import built_in_brands
from engine.names.fingerprints import is_popular
from engine.names.parts import DATA, registrable, split
from engine.names.score import name_findings
from engine.names.screen import LookalikeScreen
from feeds.errors import UserError
from feeds.names import normalise
from lookfirst.cli import main


def findings(host, protected=()):
    return name_findings(normalise(host), protected)


def score(host, protected=()):
    return risk_score(findings(host, protected))


def codes(host, protected=()):
    return {finding.code for finding in findings(host, protected)}


@pytest.mark.parametrize(
    ("host", "owner"),
    [
        ("a.b.example.co.uk", "example.co.uk"),
        ("a.tenant.github.io", "tenant.github.io"),
        ("tenant.weebly.com", "tenant.weebly.com"),
        ("tenant.z13.web.core.windows.net", "tenant.z13.web.core.windows.net"),
        ("a.b.example", "b.example"),
        ("xn--bcher-kva.xn--55qx5d.cn", "xn--bcher-kva.xn--55qx5d.cn"),
        ("www.xn--bcher-kva.xn--p1ai", "xn--bcher-kva.xn--p1ai"),
        ("co.uk", "co.uk"),
        ("localhost", "localhost"),
        ("192.0.2.1", "192.0.2.1"),
        ("2001:db8::1", "2001:db8::1"),
    ],
)
def test_the_owner_of_a_name(host, owner):
    assert registrable(host) == owner


def test_the_table_has_300_brands_and_accuses_none_of_their_own_domains():
    brands = built_in_brands()
    assert len({brand.name for brand in brands}) >= 300
    assert [domain for brand in brands for domain in brand.domains if findings(domain)] == []


@pytest.mark.parametrize(
    "host",
    [
        "google.de",
        "amazon.co.jp",
        "paypal.de",
        "login.paypal.de",
        "accounts.google.com.br",
        "secure.chase.com",
    ],
)
def test_a_brand_is_not_accused_on_its_own_domain(host):
    assert findings(host) == []


@pytest.mark.parametrize(
    ("host", "brand"),
    [
        ("icloud-login.com", "Apple"),
        ("office365-login.com", "Microsoft"),
        ("paypal.login-check.example.com", "PayPal"),
        ("paypa1.com", "PayPal"),
        ("arnazon.com", "Amazon"),
        ("paypal-secure-login.com", "PayPal"),
        ("paypal.com.verify-account.net", "PayPal"),
        ("paypal.com-case.example", "PayPal"),
        ("myapplelogin.example", "Apple"),
        ("wells-fargo-verify.example", "Wells Fargo"),
        ("netlfix.example", "Netflix"),
        ("gogle.example", "Google"),
        ("discrod-gift.example", "Discord"),
        ("staemcomunity.example", "Steam"),
        ("dhl-parcel.example", "DHL"),
        ("coinbase.top", "Coinbase"),
        ("paypal-login.github.io", "PayPal"),
        ("paypal-login.atlassian.net", "PayPal"),
        ("paypal-login.s3.amazonaws.com", "PayPal"),
        ("аррӏе.com", "Apple"),
        ("göögle.example", "Google"),
    ],
)
def test_an_imitation_names_its_brand(host, brand):
    assert score(host) >= CAUTION
    assert brand in findings(host)[0].detail


@pytest.mark.parametrize(
    "host",
    [
        "pineapple-farm.example",
        "apple-orchard.example",
        "finance.example",
        "cloud.example",
        "steam-cleaning.example",
        "startups-support.example",
        "netflix.fandom.com",
        "office365.support.example.edu",
        "www.paypal.com.edgekey.net",
        "d1x7qzk3vbw9fh.cloudfront.net",
        "ec2-192-0-2-1.eu-west-1.compute.amazonaws.com",
        "_dmarc.example.com",
    ],
)
def test_ordinary_names_are_fine(host):
    assert score(host) < CAUTION


@pytest.mark.parametrize(
    "host",
    [
        "bücher.example",
        "日本語のテスト.example",
        "東京tower.example",
        "한국어shop.example",
        "пример.example",
        "shop.пример.com",
        "сахар.рф",
        "сахар.ru",
        "παράδειγμα.example",
        "نامه\u200cای.example",
        "उदाहरण.example",
        "ตัวอย่าง.example",
    ],
)
def test_international_names_are_not_accused(host):
    assert findings(host) == []


@pytest.mark.parametrize(
    ("label", "code"),
    [
        ("pаypal", "brand_homoglyph"),
        ("gаrden", "mixed_scripts"),
        ("ѕсоре", "confusable_script"),
        ("shopノlogin", "odd_characters"),
        ("gar\u200dden", "odd_characters"),
        ("किताब1२", "odd_characters"),
    ],
)
def test_each_label_is_judged_by_its_scripts(label, code):
    found = name_findings(f"xn--{label.encode('punycode').decode()}.example")
    assert code in {finding.code for finding in found}
    assert risk_score(found) >= CAUTION


def test_broken_punycode_is_a_finding():
    assert "bad_punycode" in codes("xn--99999999999.example")


@pytest.mark.parametrize("host", ["pаypal.example", "paypal.com.verify-account.net", "paypa1-login.example"])
def test_clear_impersonation_earns_do_not_open(host):
    assert score(host) >= DO_NOT_OPEN


def test_a_name_alone_earns_caution_however_many_signs_it_has():
    host = "a.b.c.d.e.com-wallet-dapps-verify-airdrop-claim-rewards-now.top"
    assert {"long_name", "many_hyphens", "deep_subdomains", "disguised_suffix", "phishing_pattern"} <= codes(
        host
    )
    assert advice(score(host)) == "caution"


def test_random_labels_look_generated():
    rng = random.Random(7)
    hosts = ["".join(rng.choices(string.ascii_lowercase, k=16)) + ".com" for _ in range(200)]
    assert sum("generated_name" in codes(host) for host in hosts) >= 190


def test_the_model_says_what_it_saw():
    (finding,) = findings("garden-walletsync-dapps.xyz")
    assert finding.code == "phishing_pattern"
    assert "walletsync" in finding.detail


def test_popularity_is_for_the_exact_host():
    assert is_popular("www.wikipedia.org")
    assert not is_popular("x7.wikipedia.org")
    assert is_popular("wordpress.com")
    assert score("paypal-login.wordpress.com") >= CAUTION


@pytest.mark.parametrize(
    "platform", ["weebly.com", "pages.dev", "gitbook.io", "webflow.io", "github.io", "top"]
)
@pytest.mark.parametrize("tenant", ["annasgarden", "history-of-maps", "johnmiller"])
def test_a_platform_or_an_ending_condemns_nobody(platform, tenant):
    assert score(f"{tenant}.{platform}") < CAUTION


def test_the_trained_files_stay_under_two_megabytes():
    assert 0 < sum(path.stat().st_size for path in DATA.glob("*.bin")) < 2_000_000


@pytest.mark.parametrize(
    ("protected", "host", "imitates"),
    [
        ("steam", "stream.example", False),
        ("steam", "stearn.example", True),
        ("acme", "acrne.example", True),
        ("acme", "acme-login.example", True),
        ("acme", "acme.example", False),
        ("q.example", "login.q.example", False),
        ("q.example", "quiz-login.example", False),
        ("-", "a-login.example", False),
        ("northwind.example", "login.northwind.example", False),
        ("northwind.example", "northwind.test", True),
        ("northwind.example", "nortwhind.example", True),
        ("northwind.example", "nоrthwind.example", True),
        ("northwind.example", "northwind-hr.example", True),
        ("northwind.example", "northwind.example.portal.test", True),
        ("northwind.example", "northwind.example.edgekey.net", False),
        ("northwind.example", "southwind.example", False),
        ("https://www.Northwind.example/", "n0rthwind.example", True),
        ("Northwind Bank", "northwindbank-login.example", True),
        ("müllerbau.example", "müllerbau.example", False),
        ("müllerbau.example", "mullerbau.example", True),
        ("müllerbau", "müllerbau.example", False),
    ],
)
def test_scores_and_the_dns_screen_agree_on_protected_names(protected, host, imitates):
    accused = [f for f in findings(host, [protected]) if protected in f.detail and f.weight >= CAUTION]
    assert bool(accused) == imitates
    assert LookalikeScreen([protected]).imitated(normalise(host)) == (protected if imitates else None)


def test_the_screen_blocks_only_lookalikes_of_protected_names():
    assert LookalikeScreen(["northwind"]).imitated("paypa1-login.example") is None
    assert LookalikeScreen([]).imitated("paypa1-login.example") is None


@pytest.mark.parametrize("entry", ["", "no*stars"])
def test_an_unusable_protected_name_is_refused(entry):
    with pytest.raises(UserError, match="protected name"):
        LookalikeScreen([entry])


WORDS = st.sampled_from(["paypal", "login", "xn--", "-", "www", "com", "rn", "0", "\\032", "apple", "\0"])
LABELS = st.lists(WORDS | st.text(string.ascii_lowercase + string.digits, max_size=6), max_size=5).map(
    "".join
)
PUNYCODE = st.text(min_size=1, max_size=8).map(lambda text: "xn--" + text.encode("punycode").decode())


@given(st.lists(LABELS | PUNYCODE, min_size=1, max_size=6).map(".".join))
def test_any_name_gets_reasons_that_add_up_to_its_score(host):
    found = name_findings(host, ["northwind.example"])
    assert sum(finding.weight for finding in found) == risk_score(found)
    assert all(
        finding.detail and json.dumps(finding.detail, ensure_ascii=False).encode() for finding in found
    )
    assert host.rstrip(".").endswith(split(host).suffix)
    assert LookalikeScreen(["paypal"]).imitated(host) in (None, "paypal")


def test_the_command_reads_names_and_links_in_order(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LOOKFIRST_STATE_DIR", str(tmp_path))
    assert main(["score", "--json", "Example.COM.", "hxxps://paypa1[.]com/x"]) == 1
    fine, bad = map(json.loads, capsys.readouterr().out.splitlines())
    assert fine == {"domain": "example.com", "risk_score": 0, "advice": "ok_to_open", "reasons": []}
    assert (bad["domain"], bad["reasons"][0]["code"]) == ("paypa1.com", "brand_homoglyph")

    assert main(["score", "--json", "not a name", "example.com"]) == 2
    error, fine = map(json.loads, capsys.readouterr().out.splitlines())
    assert "not a name" in error["error"] and fine["risk_score"] == 0


def test_the_command_uses_protected_names_from_the_settings(tmp_path, capsys):
    config = tmp_path / "lookfirst.toml"
    config.write_text('state_dir = "state"\n[filter]\nprotected_names = ["northwind.example"]\n')
    assert main(["score", "--config", str(config), "northwind.example"]) == 0
    assert main(["score", "--config", str(config), "n0rthwind.example"]) == 1
    assert "imitates northwind.example" in capsys.readouterr().out

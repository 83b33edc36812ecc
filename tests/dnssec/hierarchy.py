"""A hierarchy signed by ldns with every algorithm, kind of denial and kind of fault, and questions for it."""

from tests.hierarchy import tamper
from tests.hierarchy.zones import Signing, Zone

RECORDS = """
    @           A      192.0.2.1
    @           MX     10 Mail
    www         A      192.0.2.2
    www         A      192.0.2.3
    www         TYPE65280 \\# 2 abcd
    alias       CNAME  WWW
    dangling    CNAME  missing
    deep.empty  TXT    "below an empty non-terminal"
    *.wild      A      192.0.2.4
    real.wild   TXT    "hides the wildcard"
    *.aliases   CNAME  www
    old         DNAME  wild
    _sip._tcp   SRV    1 1 5060 www
"""
QUESTIONS = [
    *(("", rtype) for rtype in ("A", "MX", "NS", "SOA", "DS", "DNSKEY", "TXT")),
    *(("www.", rtype) for rtype in ("A", "AAAA", "DS", "TYPE65280")),
    *(("alias.", rtype) for rtype in ("A", "TXT", "CNAME")),
    *(
        (name, "A")
        for name in ("missing.", "a.b.missing.", "zzz.", "x.www.", "dangling.", "empty.", "x.empty.")
    ),
    *(
        (name, "A")
        for name in ("x.wild.", "a.b.wild.", "*.wild.", "real.wild.", "x.real.wild.", "x.aliases.")
    ),
    *(("x.wild.", "TXT"), ("x.aliases.", "TXT"), ("deep.empty.", "TXT"), ("_sip._tcp.", "SRV")),
    *(("x.old.", "A"), ("real.old.", "A"), ("x.real.old.", "A"), ("old.", "DNAME"), ("old.", "A")),
]

SOUND = {
    "rsasha1": Signing(algorithm="RSASHA1", bits=1024),
    "rsasha1-nsec3": Signing(algorithm="RSASHA1-NSEC3-SHA1", bits=1024, nsec3=True),
    "rsasha256": Signing(algorithm="RSASHA256", ds_digest=1),
    "rsasha512": Signing(algorithm="RSASHA512", bits=1024, nsec3=True, iterations=10, salt="c0ffee"),
    "p256": Signing(),
    "p384": Signing(algorithm="ECDSAP384SHA384", ds_digest=4),
    "ed25519": Signing(algorithm="ED25519", nsec3=True),
    "ed448": Signing(algorithm="ED448"),
    "nsec3": Signing(nsec3=True),
    "optout": Signing(opt_out=True),
    "iterations": Signing(nsec3=True, iterations=200),
    "unsigned": None,
    "island": Signing(ds="none"),
    # Each kind of parent, with a cut one label down and one below an empty non-terminal.
    **{f"signed.{parent}": Signing() for parent in ("p256", "cuts.nsec3", "optout", "unsigned")},
    **{f"plain.{parent}": None for parent in ("p256", "cuts.p256", "nsec3", "optout", "cuts.optout")},
}
BROKEN = {
    "expired": (Signing(inception=-60, expiration=-30), None),
    "premature": (Signing(inception=30, expiration=60), None),
    "wrong-ds": (Signing(ds="wrong"), None),
    "stripped": (Signing(), tamper.strip_signatures()),
    "stripped-a": (Signing(), tamper.strip_signatures("A")),
    "stripped-dname": (Signing(), tamper.strip_signatures("DNAME")),
    "no-keys": (Signing(), tamper.drop("DNSKEY")),
    "no-nsec": (Signing(), tamper.drop("NSEC")),
    "forged": (Signing(), tamper.replace("192.0.2.", "203.0.113.")),
    "stripped-ds": (Signing(), tamper.strip_signatures("DS")),
    "child.stripped-ds": (Signing(), None),
}
LINKS = "".join(
    f"to-{name} CNAME {target}.example.\n"
    for name, target in {
        "secure": "www.nsec3",
        "insecure": "www.unsigned",
        "bogus": "www.forged",
        "missing": "missing.p384",
        "missing-insecure": "missing.unsigned",
        "wild": "x.aliases.ed25519",
        "there-and-back": "to-secure.unsigned",
        "child": "www.plain.p256",
        "loop": "to-loop.unsigned",
    }.items()
)

ZONES = [
    Zone("."),
    Zone("example.", signing=Signing(algorithm="RSASHA256", bits=1024, nsec3=True)),
    *(
        Zone(f"{name}.example.", RECORDS + LINKS * (name in ("p256", "unsigned")), signing)
        for name, signing in SOUND.items()
    ),
    *(Zone(f"{name}.example.", RECORDS, signing, edit) for name, (signing, edit) in BROKEN.items()),
]


def questions():
    asked = [(f"{host}{zone}.example.", rtype) for zone in [*SOUND, *BROKEN] for host, rtype in QUESTIONS]
    links = [line.split()[0] for line in LINKS.splitlines()]
    asked += [
        (f"{link}.{zone}.example.", rtype)
        for zone in ("p256", "unsigned")
        for link in links
        for rtype in ("A", "TXT")
    ]
    return [
        *asked,
        (".", "DNSKEY"),
        (".", "DS"),
        ("missing.", "A"),
        ("a.missing.", "A"),
        ("missing.example.", "A"),
    ]

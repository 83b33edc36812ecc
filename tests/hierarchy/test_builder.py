"""Unbound confirms that the builder makes what it is asked for; every other DNS test rests on that."""

import dns.flags
import dns.rcode
import dns.rdatatype
import pytest

from tests import needs
from tests.hierarchy import tamper
from tests.hierarchy.fixtures import needs_hierarchy
from tests.hierarchy.servers import Hierarchy
from tests.hierarchy.standard import HOSTS, ZONES
from tests.hierarchy.zones import Signing, Zone

MORE = (
    Zone(
        "ed.example.", HOSTS, Signing(algorithm="ED25519", nsec3=True, iterations=2, salt="ab", ds_digest=4)
    ),
    Zone("a.b.ed.example.", HOSTS, Signing(algorithm="RSASHA256", bits=1024)),
    Zone("island.example.", HOSTS, Signing(ds="none")),
    Zone("wrong.example.", HOSTS, Signing(ds="wrong")),
    Zone("early.example.", HOSTS, Signing(inception=10)),
    Zone("stripped.example.", HOSTS, tamper=tamper.strip_signatures("A", "www.stripped.example.")),
    Zone("keyless.example.", HOSTS, tamper=tamper.drop("DNSKEY")),
)


@pytest.fixture(scope="module", params=[False, True], ids=["high ports", "port 53"])
def validator(request, tmp_path_factory):
    needs_hierarchy()
    if request.param:
        needs.namespace()
    with (
        Hierarchy(tmp_path_factory.mktemp("zones"), ZONES + MORE, port_53=request.param) as hierarchy,
        hierarchy.unbound(validate=True) as unbound,
    ):
        yield unbound


@pytest.mark.parametrize(
    ("name", "rcode", "authentic"),
    [
        ("www.signed.example", "NOERROR", True),
        ("nothing.signed.example", "NXDOMAIN", True),
        ("www.unsigned.example", "NOERROR", False),
        ("www.forged.example", "SERVFAIL", False),
        ("www.expired.example", "SERVFAIL", False),
        ("x.wild.ed.example", "NOERROR", True),
        ("www.a.b.ed.example", "NOERROR", True),
        ("www.island.example", "NOERROR", False),
        ("www.wrong.example", "SERVFAIL", False),
        ("www.early.example", "SERVFAIL", False),
        ("mail.stripped.example", "NOERROR", True),
        ("www.stripped.example", "SERVFAIL", False),
        ("www.keyless.example", "SERVFAIL", False),
    ],
)
def test_unbound_judges_each_zone_as_intended(validator, name, rcode, authentic):
    reply = validator.query(name)
    assert (dns.rcode.to_text(reply.rcode()), bool(reply.flags & dns.flags.AD)) == (rcode, authentic)


def test_an_unsigned_delegation_is_really_opted_out(validator):
    reply = validator.query("unsigned.example", "DS")
    proofs = [rrset[0] for rrset in reply.authority if rrset.rdtype == dns.rdatatype.NSEC3]
    assert proofs
    assert not reply.flags & dns.flags.AD

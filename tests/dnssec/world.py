"""An upstream in memory whose every reply the test writes, and signs with dnspython."""

import asyncio

import dns.dnssec
import dns.edns
import dns.message
import dns.name
import dns.rcode
import dns.rdatatype
import dns.rrset
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from feeds.names import to_wire
from resolver.errors import Bogus, ResolveError
from resolver.lookup.build import build_resolver
from resolver.settings import DnssecSettings, UpstreamSettings
from resolver.wire.message import parse_message

NOW = 1_800_000_000
DAY = 86_400


class Clock:
    def __init__(self, wall=NOW):
        self.wall = wall
        self.elapsed = 0.0

    def advance(self, seconds):
        self.wall += seconds
        self.elapsed += seconds

    def monotonic(self):
        return self.elapsed

    def time(self):
        return self.wall


def rrset(line, *more_data, ttl=300):
    owner, rtype, data = line.split(None, 2)
    return dns.rrset.from_text(owner, ttl, "IN", rtype, data, *more_data)


def renamed(rrsets, owner):
    """What a server makes of a wildcard."""
    return [dns.rrset.from_rdata_list(owner, old.ttl, list(old)) for old in rrsets]


class Key:
    def __init__(self, zone, *, flags=257, algorithm="ECDSAP256SHA256", private=None):
        self.zone = zone
        self.private = private or ec.generate_private_key(ec.SECP256R1())
        self.dnskey = dns.dnssec.make_dnskey(self.private.public_key(), algorithm, flags)

    def revoked(self):
        return Key(self.zone, flags=self.dnskey.flags | 0x80, private=self.private)

    def ds(self, digest="SHA256"):
        return dns.dnssec.make_ds(
            self.zone, self.dnskey, digest, policy=dns.dnssec.allow_all_policy
        ).to_text()

    def anchor(self):
        return f"{self.zone} IN DS {self.ds()}"

    def signature(self, records, inception=NOW - DAY, expiration=NOW + 100 * DAY):
        signer = dns.name.from_text(self.zone)
        policy = dns.dnssec.allow_all_policy
        rrsig = dns.dnssec.sign(
            records, self.private, signer, self.dnskey, inception, expiration, policy=policy
        )
        return dns.rrset.from_rdata(records.name, records.ttl, rrsig)

    def sign(self, *sets, **dates):
        """Each set, given as a line or an RRset, and its signature."""
        sets = [rrset(each) if isinstance(each, str) else each for each in sets]
        return [part for records in sets for part in (records, self.signature(records, **dates))]

    def soa(self):
        return self.sign(f"{self.zone} SOA ns. mail. 1 1 1 1 300")

    def nsec3(self, names, *, flags=0, iterations=0, salt="-", without=None):
        """The zone's whole chain, from the types at each name, less the record that concerns `without`."""

        def hashed(name):
            return dns.dnssec.nsec3_hash(name, salt.strip("-"), iterations, 1)

        types = {hashed(name): present for name, present in names.items()}
        order = sorted(types)
        left_out = without and max((each for each in order if each <= hashed(without)), default=order[-1])
        return self.sign(
            *(
                f"{start}.{self.zone} NSEC3 1 {flags} {iterations} {salt} {end} {types[start]}"
                for start, end in zip(order, order[1:] + order[:1], strict=True)
                if start != left_out
            )
        )


def key_set(*keys):
    dnskeys = [key.dnskey if isinstance(key, Key) else key for key in keys]
    return dns.rrset.from_rdata_list(keys[0].zone, 3600, dnskeys)


class World:
    """A signed root, and `example.` signed below it."""

    def __init__(self):
        self.clock = Clock()
        self.asked = []
        self._replies = {}
        self.root = Key(".")
        self.publish(self.root)
        self.example = self.delegate(self.root, Key("example."))

    def say(self, question, answer=(), authority=(), *, rcode="NOERROR", ede=None):
        name, rtype = question.split()
        message = dns.message.make_response(dns.message.make_query(name, rtype, want_dnssec=True))
        message.set_rcode(dns.rcode.from_text(rcode))
        message.answer = [rrset(each) if isinstance(each, str) else each for each in answer]
        message.authority = [rrset(each) if isinstance(each, str) else each for each in authority]
        if ede:
            message.use_edns(options=[dns.edns.EDEOption(*ede)])
        self._replies[to_wire(name), dns.rdatatype.from_text(rtype)] = message.to_wire(
            max_size=65535, want_shuffle=False
        )

    def silence(self, question):
        name, rtype = question.split()
        del self._replies[to_wire(name), dns.rdatatype.from_text(rtype)]

    def publish(self, key, *others, **dates):
        self.say(f"{key.zone} DNSKEY", key.sign(key_set(key, *others), **dates))

    def delegate(self, above, key):
        self.say(f"{key.zone} DS", above.sign(rrset(f"{key.zone} DS {key.ds()}", ttl=3600)))
        self.publish(key)
        return key

    def deny_ds(self, name, types):
        self.say(
            f"{name} DS",
            (),
            self.example.soa() + self.example.sign(f"{name} NSEC zz.example. {types} RRSIG NSEC"),
        )

    def resolver(self, state_dir=None, forward=(), **settings):
        dnssec = DnssecSettings(**{"trust_anchors": (self.root.anchor(),), **settings})
        return build_resolver(UpstreamSettings(), dnssec, forward, state_dir, clock=self.clock, pool=self)

    async def resolve(self, question, resolver=None, **options):
        name, rtype = question.split()
        return await (resolver or self.resolver()).resolve(
            to_wire(name), dns.rdatatype.from_text(rtype), **options
        )

    async def verdict(self, question, resolver=None):
        """ "secure", "insecure", or the Extended DNS Error of a bogus answer."""
        try:
            return "secure" if (await self.resolve(question, resolver)).secure else "insecure"
        except Bogus as bogus:
            return bogus.ede

    async def failure(self, question, resolver=None):
        with pytest.raises(ResolveError) as caught:
            await self.resolve(question, resolver)
        return caught.value

    # What follows makes it an upstream pool.

    async def ask(self, name, rtype, budget):
        budget.spend_query(self.clock.monotonic())
        self.asked.append((name, rtype))
        await asyncio.sleep(0)
        if (name, rtype) not in self._replies:
            raise ResolveError(22, "no upstream replied in time")
        return parse_message(self._replies[name, rtype])

    def health(self):
        return []

    def close(self):
        pass

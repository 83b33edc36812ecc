"""Replies of any shape, through the scrubber, the iterator and the validator: only ResolveError may come out.

Every signature passes here, or the fuzzer would never reach the NSEC and NSEC3 parsers behind them.
"""

import asyncio
import base64
import contextlib
import hashlib
import random
import struct
import sys

import atheris

with atheris.instrument_imports(include=["resolver"]):
    import resolver.recursion.iterator  # noqa: F401
    from feeds.errors import ConfigError
    from resolver.dnssec.algorithms import is_valid, supported_algorithms
    from resolver.dnssec.anchors import read_anchors
    from resolver.dnssec.keys import Key
    from resolver.errors import ResolveError
    from resolver.lookup.build import build_resolver
    from resolver.settings import DnssecSettings, UpstreamSettings
    from resolver.wire import codes
    from resolver.wire.names import label_count, read_name
    from tests.dnssec.world import Clock
    from tests.replay.network import ScriptedPool

ZONES = [b"\0", b"\1a\0", b"\1b\1a\0"]
PLAIN = [*ZONES, b"\1c\1b\1a\0", b"\1*\1a\0", b"\1z\0", b"\1z\1a\0", b"\1*\0", b"\1x" * 125 + b"\1a\0"]
HASHES = [bytes(20), b"\xff" * 20, *(hashlib.sha1(name).digest() for name in PLAIN[:5])]
NAMES = PLAIN + [b"\x20" + base64.b32hexencode(digest) + zone for digest in HASHES for zone in ZONES[:2]]
TYPES = [1, 2, 5, 6, 28, 39, 43, 46, 47, 48, 50, 255]
KEY = Key(b"\1\1\3\15key")
LOOP = asyncio.new_event_loop()


class Servers:
    def __init__(self, data):
        self._data = data

    async def exchange(self, address, query, *, tcp, timeout):
        data = self._data
        name, end = read_name(query, 12)
        if query[end + 1] == codes.DNSKEY and not data.ConsumeBool():
            flags, sections = 0x8400, [self._signed(name, codes.DNSKEY, KEY.rdata, name), [], []]
        elif not data.remaining_bytes():
            raise TimeoutError
        else:
            flags = data.PickValueInList([0x8400, 0x8403, 0x8000, 0x8080, 0x8600, 0x8401, 0x8406])
            sections = [
                [each for _ in range(data.ConsumeIntInRange(0, 4)) for each in self._record(name)]
                for _ in range(3)
            ]
        header = struct.pack("!6H", 0, flags, 1, *map(len, sections))
        return header + query[12 : end + 4] + b"".join(record for section in sections for record in section)

    def _record(self, asked):
        data = self._data
        owner, target = (data.PickValueInList([asked, *NAMES]) for _ in range(2))
        rtype = data.PickValueInList(TYPES)
        noise = data.ConsumeBytes(data.ConsumeIntInRange(0, 12))
        shaped = {
            codes.A: b"\xc0\0\2" + noise[:1].ljust(1),
            codes.AAAA: noise.ljust(16),
            codes.SOA: b"\0\0" + noise.rjust(20),
            codes.DS: KEY.ds(owner),
            codes.DNSKEY: KEY.rdata,
            codes.NSEC: target + noise,
            codes.NSEC3: bytes([1, data.ConsumeBool(), 0, 0, 0, 20]) + data.PickValueInList(HASHES) + noise,
        }.get(rtype, target)
        rdata = noise if data.ConsumeIntInRange(0, 7) == 7 else shaped
        signer = data.PickValueInList([*ZONES, None])
        return self._signed(owner, rtype, rdata, signer or b"\0", data.ConsumeBool())[: 2 if signer else 1]

    def _signed(self, owner, rtype, rdata, signer, wildcard=False):
        labels = max(0, label_count(owner) - wildcard)
        signature = struct.pack("!HBBIIIH", rtype, 13, labels, 60, 2_000_000_000, 1, KEY.tag) + signer
        return [
            owner + struct.pack("!HHIH", kind, 1, 60, len(body)) + body
            for kind, body in ((rtype, rdata), (46, signature))
        ]


def one_input(raw):
    random.seed(0)
    data = atheris.FuzzedDataProvider(raw)
    mode = data.ConsumeIntInRange(0, 7)
    if mode == 0:
        with contextlib.suppress(ConfigError):
            read_anchors([data.PickValueInList(["", ". DS ", ". DNSKEY "]) + data.ConsumeUnicode(200)])
        return
    if mode == 1:
        load = data.PickValueInList(list(supported_algorithms(True).values()))
        try:
            verify = load(data.ConsumeBytes(data.ConsumeIntInRange(0, 600)))
        except ValueError:
            return
        is_valid(verify, data.ConsumeBytes(600), b"data")
        return
    clock, servers = Clock(), Servers(data)
    built = build_resolver(
        UpstreamSettings(
            servers=("recursive" if mode > 4 else "mock",),
            root_hints=("192.0.2.1",),
            qname_minimisation=mode == 7,
        ),
        DnssecSettings(
            trust_anchors=(f". DS {KEY.tag} 13 2 {KEY.ds(ZONES[0])[4:].hex()}",), aggressive_nsec=True
        ),
        (),
        None,
        clock=clock,
        network=servers,
        algorithms={13: lambda key: lambda signature, data: None},
        pool=ScriptedPool(servers, ["mock"], clock),
    )
    for _ in range(2):
        with contextlib.suppress(ResolveError):
            LOOP.run_until_complete(built.resolve(data.PickValueInList(PLAIN), data.PickValueInList(TYPES)))


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()

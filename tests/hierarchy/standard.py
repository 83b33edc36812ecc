"""A small hierarchy with a signed, an unsigned and a forged name.

Resolvers treat `.example` like any other name (RFC 6761 6.5), unlike `.test` and `.invalid`. Addresses are
from the documentation ranges, which lead nowhere and are not private.
"""

from contextlib import contextmanager
from dataclasses import dataclass

from tests.hierarchy import tamper
from tests.hierarchy.servers import Hierarchy, Server
from tests.hierarchy.zones import Signing, Zone

HOSTS = """
    @       A     192.0.2.1
    @       AAAA  2001:db8::1
    @       MX    10 mail
    @       TXT   "v=spf1 -all"
    www     A     192.0.2.2
    mail    A     192.0.2.3
    alias   CNAME www
    text    TXT   "no address here"
    *.wild  A     192.0.2.4
    rebind  A     192.168.1.1
"""
LARGE = "".join(f'large TXT "{number:03}{"x" * 200}"\n' for number in range(12))

ZONES = (
    Zone("."),
    Zone("example.", signing=Signing(opt_out=True)),
    Zone("signed.example.", HOSTS + LARGE),
    Zone("unsigned.example.", HOSTS + LARGE, signing=None),
    Zone("forged.example.", HOSTS, tamper=tamper.replace("192.0.2.", "203.0.113.")),
    Zone("expired.example.", HOSTS, signing=Signing(inception=-60, expiration=-30)),
)


@dataclass(frozen=True)
class Internet:
    hierarchy: Hierarchy
    upstream: Server

    @property
    def settings(self):
        """The `[upstream]` and `[dnssec]` sections of a settings file that forwards to it."""
        return (
            f'[upstream]\nservers = ["{self.upstream.url}"]\n'
            f'[dnssec]\ntrust_anchors = ["{self.hierarchy.anchor}"]\n'
        )


@contextmanager
def standard_internet(directory, extra_zones=(), *, port_53=False):
    """The standard zones and any others, behind an Unbound that passes forgeries on."""
    with (
        Hierarchy(directory, [*ZONES, *extra_zones], port_53=port_53) as hierarchy,
        hierarchy.unbound() as unbound,
    ):
        yield Internet(hierarchy, unbound)

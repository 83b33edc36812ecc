"""Serving a hierarchy: one NSD an address, and Unbound over them."""

import itertools
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import dns.flags
import dns.message
import dns.query

from tests.hierarchy.programs import daemon, free_port, is_free
from tests.hierarchy.zones import build_zone

_networks = itertools.cycle(f"127.53.{number}" for number in range(256))


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    process: subprocess.Popen

    @property
    def url(self):
        return f"udp://[{self.host}]:{self.port}" if ":" in self.host else f"udp://{self.host}:{self.port}"

    def query(self, name, record_type="A", *, checking_disabled=False):
        query = dns.message.make_query(name, record_type, want_dnssec=True)
        if checking_disabled:
            query.flags |= dns.flags.CD
        return dns.query.udp_with_fallback(query, self.host, port=self.port, timeout=20)[0]

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Hierarchy:
    """Signs and serves `zones`, which include the root, for the length of a `with` block.

    With `port_53`, each server has its own address, so an iterator can follow the delegations; that takes
    a private network namespace. Otherwise they use free ports of 127.0.0.1, which needs no privilege,
    and only `unbound()` knows the way.
    """

    def __init__(self, directory, zones, *, port_53=False):
        self.directory = Path(directory).resolve()
        self.port_53 = port_53
        self.zones = {}  # origin -> BuiltZone
        self.servers = {}  # address -> Server
        self._running = ExitStack()
        self._network = next(net for net in _networks if not port_53 or is_free(f"{net}.1", 53))
        self._build(next(zone for zone in zones if zone.origin == "."), zones, depth=1)

    @property
    def anchor(self):
        """The root's DS record, for `dnssec.trust_anchors`."""
        return self.zones["."].ds

    @property
    def root_hints(self):
        return self.zones["."].addresses

    def server_of(self, origin):
        return self.servers[self.zones[origin].addresses[0]]

    def __enter__(self):
        with ExitStack() as running:
            for address in {address for zone in self.zones.values() for address in zone.addresses}:
                self.servers[address] = running.enter_context(self._nsd(address))
            self._running = running.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    @contextmanager
    def unbound(self, *, validate=False, host="127.0.0.1", port=None, options=""):
        """A fresh Unbound that resolves from this root. `options` are more lines for its `server:` clause."""
        port = port or free_port(host)
        anchor = f'trust-anchor: "{self.anchor}"' if validate else ""
        config = self.directory / f"unbound-{port}.conf"
        config.write_text(f"""
            server:
                interface: {host}@{port}
                # A loopback source address cannot reach any other host.
                outgoing-interface: 127.0.0.1
                outgoing-interface: ::1
                do-ip6: {"yes" if ":" in host + "".join(self.servers) else "no"}
                do-not-query-localhost: no
                module-config: "{"validator iterator" if validate else "iterator"}"
                {anchor}
                trust-anchor-signaling: no
                ede: yes
                directory: "{self.directory}"
                username: ""
                chroot: ""
                pidfile: ""
                use-syslog: no
                {options}
            {self.unbound_hints()}
        """)
        with daemon("unbound", config, host, port) as process:
            yield Server(host, port, process)

    def unbound_hints(self):
        """The end of an Unbound configuration: it puts this hierarchy in place of the real root."""
        if self.port_53:
            hints = self.directory / "root.hints"
            hints.write_text(self.zones["."].delegation)
            return f'server:\n root-hints: "{hints}"\n'
        return "".join(
            f'stub-zone:\n name: "{origin}"\n'
            + "".join(f" stub-addr: {self.servers[a].host}@{self.servers[a].port}\n" for a in zone.addresses)
            for origin, zone in self.zones.items()
        )

    def _build(self, zone, zones, depth):
        below = [other for other in zones if zone.contains(other)]
        children = [
            self._build(child, below, depth + 1)
            for child in below
            if not any(other.contains(child) for other in below)
        ]
        addresses = tuple(zone.addresses) or (f"{self._network}.{depth}",)
        self.zones[zone.origin] = build_zone(zone, addresses, children, self.directory / f"{zone.origin}zone")
        return self.zones[zone.origin]

    @contextmanager
    def _nsd(self, address):
        host, port = (address, 53) if self.port_53 else ("127.0.0.1", free_port())
        config = self.directory / f"nsd-{address}.conf"
        zones = "".join(
            f'zone:\n name: "{origin}"\n zonefile: "{zone.path}"\n'
            for origin, zone in self.zones.items()
            if address in zone.addresses
        )
        config.write_text(f"""
            server:
                ip-address: {host}@{port}
                username: ""
                database: ""
                pidfile: ""
                xfrdfile: ""
                xfrdir: "{self.directory}"
                zonelistfile: "{config}.list"
                rrl-ratelimit: 0
                rrl-size: 1
            remote-control:
                control-enable: no
            {zones}
        """)
        with daemon("nsd", config, host, port) as process:
            # NSD starts without a zone that it cannot read, and then only answers SERVFAIL for it.
            if "error" in (log := config.with_suffix(".log").read_text()):
                raise RuntimeError(f"NSD refused a zone: {log}")
            yield Server(host, port, process)

"""Assembles a resolver from its settings."""

import socket
import time
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Final

from feeds.errors import ConfigError, UserError
from feeds.names import normalise, to_wire
from resolver.answer import Clock
from resolver.dnssec.algorithms import Algorithm, supported_algorithms
from resolver.dnssec.anchors import Anchors, read_anchors, require_usable
from resolver.dnssec.chain import Chain
from resolver.dnssec.denial import MAX_ITERATIONS
from resolver.dnssec.signatures import Verifier
from resolver.dnssec.validator import Validator
from resolver.listeners.endpoints import is_address
from resolver.lookup.aliases import Aliases
from resolver.lookup.forwarder import Forwarder, Pool
from resolver.lookup.gaps import Gaps
from resolver.lookup.loops import LoopProbes
from resolver.lookup.resolver import Memory, Resolver, Route
from resolver.lookup.source import Source
from resolver.policy.special_zones import special_zone
from resolver.settings import DEFAULT_UPSTREAMS, DnssecSettings, ForwardSettings, UpstreamSettings
from resolver.upstreams.address import parse_upstream
from resolver.upstreams.pool import UpstreamPool
from resolver.wire.names import ROOT, is_within, label_count

if TYPE_CHECKING:
    from resolver.recursion.exchange import Network

RECURSIVE: Final = "recursive"


def build_resolver(
    upstream: UpstreamSettings,
    dnssec: DnssecSettings,
    forward: Sequence[ForwardSettings],
    state_dir: Path | None,
    *,
    clock: Clock = time,
    network: "Network | None" = None,
    listen: Sequence[str] = (),
    special_zones: bool = False,
    algorithms: Mapping[int, Algorithm] | None = None,
    pool: Pool | None = None,
) -> Resolver:
    """`listen` holds our own DNS endpoints. With `special_zones`, no alias into one is followed outside.

    `network`, `algorithms` and `pool` replace the real ones.
    """
    probes = LoopProbes(f"{socket.gethostname()} {state_dir}".encode())
    private: dict[bytes, Forwarder] = {}
    for zone, rule in zip(_forward_zones(forward), forward, strict=True):
        private[zone] = Forwarder(
            zone, UpstreamPool(rule.servers, upstream.ca_file, clock=clock), private, probes, clock
        )

    negative = _names("dnssec.negative_anchors", dnssec.negative_anchors)
    anchors = Anchors(read_anchors(dnssec.trust_anchors), negative, state_dir)
    usable = supported_algorithms(dnssec.allow_sha1) if algorithms is None else algorithms

    # By whether they check dates. A pool opens nothing until it is asked.
    upstreams: dict[bool, Forwarder] = {}
    for dated in () if is_recursive(upstream) else (True, False):
        bootstrap = bootstrap_for(upstream.servers, upstream, forward)
        servers = pool or UpstreamPool(
            upstream.servers, upstream.ca_file, bootstrap=bootstrap, check_dates=dated, clock=clock
        )
        upstreams[dated] = Forwarder(ROOT, servers, private or None, probes, clock)

    def new_route(check_dates: bool) -> Route:
        source = upstreams.get(check_dates) or _iterator(upstream, listen, private or None, network, clock)
        chain = Chain(
            source, anchors, Verifier(usable, clock, check_dates), dnssec.max_nsec3_iterations, clock
        )
        memories: list[Memory] = []
        if not upstreams:  # An upstream keeps these itself.
            memories = [Aliases(), Gaps(anchors.names)] if dnssec.aggressive_nsec else [Aliases()]
        return Route(source, Validator(chain) if dnssec.validate else None, memories)

    time_servers = _names("dnssec.time_servers", dnssec.time_servers)
    return Resolver(new_route, private, time_servers, probes, clock, special_zones)


def check_settings(
    upstream: UpstreamSettings, dnssec: DnssecSettings, forward: Sequence[ForwardSettings]
) -> None:
    """Raise ConfigError for settings that `build_resolver` would refuse, or that could not work."""
    if is_recursive(upstream):
        from resolver.recursion.addresses import root_addresses

        root_addresses(upstream)
    else:
        _check_servers("upstream.servers", upstream.servers)
    _forward_zones(forward)
    for rule in forward:
        _check_servers(f"forward.servers of {rule.zone}", rule.servers)
    _names("dnssec.negative_anchors", dnssec.negative_anchors)
    _names("dnssec.time_servers", dnssec.time_servers)
    if not 0 <= dnssec.max_nsec3_iterations <= MAX_ITERATIONS:
        raise ConfigError(
            f"dnssec.max_nsec3_iterations is {dnssec.max_nsec3_iterations}; use 0 to {MAX_ITERATIONS}"
        )
    if dnssec.validate:
        require_usable(read_anchors(dnssec.trust_anchors), supported_algorithms(dnssec.allow_sha1))
    build_resolver(upstream, dnssec, forward, None).close()


def bootstrap_for(
    urls: Sequence[str], upstream: UpstreamSettings, forward: Sequence[ForwardSettings]
) -> Sequence[str]:
    """Who may be asked for the addresses of `urls` when the system cannot say.

    An operator who replaced the default upstreams gets them back only where there is no other way to start.
    """
    if upstream.bootstrap != DEFAULT_UPSTREAMS:
        return upstream.bootstrap
    zones = _forward_zones(forward)
    for name in (to_wire(host) for host in map(_host, urls) if not is_address(host)):
        if label_count(name) == 1 or special_zone(name) or any(is_within(name, zone) for zone in zones):
            return ()
    by_address = [url for url in upstream.servers if is_address(_host(url))]
    if by_address:
        return [url for url in by_address if url not in urls]
    return DEFAULT_UPSTREAMS if set(urls) <= set(upstream.servers) else ()


def _host(url: str) -> str:
    return parse_upstream(url).host


def _iterator(
    upstream: UpstreamSettings,
    listen: Sequence[str],
    private_zones: Container[bytes] | None,
    network: "Network | None",
    clock: Clock,
) -> Source:
    from resolver.recursion.addresses import AddressFilter, root_addresses
    from resolver.recursion.iterator import Iterator
    from resolver.upstreams.direct import DirectNetwork

    addresses = AddressFilter(upstream, listen)
    hints = root_addresses(upstream)
    return Iterator(
        network or DirectNetwork(), hints, addresses, upstream.qname_minimisation, private_zones, clock
    )


def _check_servers(key: str, servers: Sequence[str]) -> None:
    if not servers:
        raise ConfigError(f'{key} is empty; give a URL such as "udp://192.168.1.1"')
    for url in servers:
        try:
            parse_upstream(url)
        except UserError as error:
            raise ConfigError(f"{key}: {error}") from None


def is_recursive(upstream: UpstreamSettings) -> bool:
    recursive = any(server.strip().lower() == RECURSIVE for server in upstream.servers)
    if recursive and len(upstream.servers) > 1:
        raise ConfigError(f'upstream.servers mixes "{RECURSIVE}" with other servers; use one or the other')
    return recursive


def _forward_zones(forward: Sequence[ForwardSettings]) -> tuple[bytes, ...]:
    zones = _names("forward.zone", [rule.zone for rule in forward])
    for index, zone in enumerate(zones):
        if zone == ROOT:
            raise ConfigError(
                "forward.zone is the root, which would turn validation off; use upstream.servers"
            )
        if zone in zones[:index]:
            raise ConfigError(f"forward.zone {forward[index].zone} is given twice; list its servers together")
    return zones


def _names(key: str, names: Iterable[str]) -> tuple[bytes, ...]:
    try:
        return tuple(ROOT if name.strip() == "." else to_wire(normalise(name)) for name in names)
    except UserError as error:
        raise ConfigError(f"{key}: {error}") from None

"""Our settings as they take shape. Each item is checked as it is added, so one bad item costs only itself."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final

from feeds import categories
from feeds.addresses import pack, parse_network, unpack
from feeds.catalogue import CATALOGUE, DEFAULT_NAMES
from feeds.errors import UserError
from feeds.formats.operator import parse_operator_rule, single_rule
from feeds.formats.rules import Form, Skip, looks_like_address
from feeds.names import normalise
from feeds.settings import FeedSettings, GroupSettings, check_together, is_url
from feeds.status import shown_source
from lookfirst.schema import from_mapping
from lookfirst.settings import Settings
from resolver.listeners.endpoints import format_endpoint, parse_endpoint
from resolver.upstreams.address import parse_upstream

NOTE_LENGTH: Final = 300
_HAGEZI: Final = re.compile(
    r"hagezi.*/(adblock|domains|hosts|wildcard|dnsmasq|rpz)/([\w.-]+?)(?:-onlydomains|-compressed)?\.txt"
)
_SECTIONS: Final = ("listen", "access", "upstream", "filter", "local", "forward", "feeds", "groups")


class Draft:
    def __init__(self, peer: str) -> None:
        self.peer = peer
        self.left_behind: list[str] = []
        self.differences = [
            "Answers are validated with DNSSEC. Use an upstream that does not filter.",
            "Public names may not answer with private addresses; list any that must in filter.rebind_allow.",
        ]
        self.listen: dict[str, Any] = {}
        self.access: dict[str, Any] = {}
        self.upstream: dict[str, Any] = {}
        self.filter: dict[str, Any] = {}
        self.feeds: list[dict[str, Any]] = []
        self.groups: list[dict[str, Any]] = []
        self._records: dict[str, dict[str, None]] = {}
        self._forward: dict[str, dict[str, None]] = {}
        self._feed_names: set[str] = set()
        self._clients: set[tuple[bytes, int]] = set()

    def leave(self, what: str, why: str) -> None:
        self.left_behind.append(f"{_one_line(what)}: {_one_line(why)}")

    @contextmanager
    def trying(self, what: str) -> Iterator[None]:
        try:
            yield
        except (UserError, Skip) as error:
            self.leave(what, str(error))

    def add_feed(self, source: str, title: str, *, allows: bool) -> dict[str, Any] | None:
        with self.trying(f"the list {title or shown_source(source)}"):
            known = _catalogue_name(source)
            name = known or _slug(title) or _slug(shown_source(source).rpartition("/")[2]) or "list"
            name = _unused(name, self._feed_names)
            # Both peers match a bare name exactly.
            feed: dict[str, Any] = {"name": name, "source": [source], "category": "ads", "subdomains": False}
            if known:
                mirrors = list(dict.fromkeys([source, *CATALOGUE[known].sources]))
                feed.update(source=mirrors, subdomains=True)
                is_informing = CATALOGUE[known].category in categories.INFORMING
                feed["category"] = "other" if is_informing else CATALOGUE[known].category
            if allows:
                feed["category"] = categories.ALLOW
            checked = from_mapping(FeedSettings, feed)
            if not is_url(source):
                self.differences.append(f"The feed {name} is read from {checked.source[0]!r}; put it there.")
            self._feed_names.add(name)
            self.feeds.append(feed)
            return feed
        return None

    def add_rule(self, scope: dict[str, Any], rule: str, *, allows: bool) -> None:
        """`scope` is `self.filter` or a group."""
        with self.trying(f"the rule {rule}"):
            single_rule(rule)
            parse_operator_rule(rule, "allow" if allows else "block")
            scope.setdefault("allow" if allows else "deny", []).append(rule)

    def add_group(self, name: str, clients: Sequence[str], token: str = "") -> dict[str, Any] | None:
        """Returns None if nothing would put a client in the group."""
        networks = []
        for client in clients:
            try:
                network = parse_network(client)
            except UserError:
                self.leave(f"the client {client}", "we know clients by address; give it a fixed one")
                continue
            if network not in self._clients:
                self._clients.add(network)
                networks.append(client)
        if not networks and not token:
            return None
        # A rule's `$client` would take a name like "2024" for an address.
        name = _one_line(name)[:48] or "group"
        name = _unused(
            f"group-{name}" if looks_like_address(name) else name, {group["name"] for group in self.groups}
        )
        group = {"name": name, "clients": networks} | ({"token": token} if token else {})
        with self.trying(f"the group {name}"):
            from_mapping(GroupSettings, group)
            self.groups.append(group)
            return group
        return None

    def add_upstream(self, url: str, key: str = "servers") -> None:
        with self.trying(f"the upstream {_without_path(url)}"):
            self.upstream.setdefault(key, []).append(_checked_server(url))
        if not self.upstream.get(key):
            self.upstream.pop(key, None)

    def add_forward(self, zone: str, url: str) -> None:
        with self.trying(f"forwarding of {zone} to {_without_path(url)}"):
            zone, url = normalise(zone), _checked_server(url)
            self._forward.setdefault(zone, {})[url] = None

    def add_reverse_forward(self, network: str, url: str) -> None:
        with self.trying(f"reverse look-ups of {network}"):
            for zone in _reverse_zones(network):
                self.add_forward(zone, url)

    def add_record(self, name: str, answer: str) -> None:
        """An address record, or an alias if `answer` is a name."""
        with self.trying(f"the local record {name} -> {answer}"):
            owner = "*." + normalise(name[2:]) if name.startswith("*.") else normalise(name)
            if ":" in answer or answer.replace(".", "").isdigit():
                packed = pack(answer)
                data = f"{'A' if len(packed) == 4 else 'AAAA'} {unpack(packed)}"
            else:
                data = f"CNAME {normalise(answer)}."
            together = self._records.get(owner, {}) | {data: None}
            if len(together) > 1 and any(each.startswith("CNAME") for each in together):
                raise UserError("a name with an alias can have no other record")
            self._records[owner] = together

    def endpoints(self, hosts: Sequence[str], port: str) -> list[str]:
        found = []
        # Both peers take the IPv4 wildcard to mean both families.
        for host in dict.fromkeys([*hosts, "::"] if "0.0.0.0" in hosts else hosts):
            with self.trying(f"listening on {host} port {port}"):
                endpoint = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
                found.append(format_endpoint(*parse_endpoint(endpoint, 53)))
        return found

    def finish(self) -> dict[str, Any]:
        """The settings as a mapping, checked as a whole."""
        scopes = [self.filter, *self.groups]
        _keep_exceptions_on_top(scopes)
        kinds = {feed["category"] for feed in self.feeds}
        if kinds >= {categories.THREAT, categories.ALLOW}:
            self.differences.append("An allow list does not lift a threat list's entries; filter.allow does.")
        if categories.THREAT not in kinds:
            extra = ", ".join(name for name in DEFAULT_NAMES if CATALOGUE[name].category != "ads")
            self.differences.append(
                'Link verdicts need threat lists. Set category = "threat" on any of yours that are, '
                f"and add [[feeds]] entries with these names: {extra}."
            )
        records = [f"{owner}. {data}" for owner, datas in self._records.items() for data in datas]
        forward = [{"zone": zone, "servers": list(servers)} for zone, servers in self._forward.items()]
        local = {"records": records} if records else {}
        values = (
            self.listen,
            self.access,
            self.upstream,
            self.filter,
            local,
            forward,
            self.feeds,
            self.groups,
        )
        mapping = {
            key: value for key, value in zip(_SECTIONS, values, strict=True) if value or key == "feeds"
        }
        settings = from_mapping(Settings, mapping)
        check_together(settings.feeds, settings.groups)
        return mapping


def with_modifier(rule: str, modifier: str) -> str:
    """`rule` is a bare name or in AdGuard's syntax."""
    if re.fullmatch(r"[\w.-]+", rule):
        rule = f"||{rule}^"
    has_modifiers = "$" in rule and not (rule.removeprefix("@@").startswith("/") and rule.endswith("/"))
    return f"{rule}{',' if has_modifiers else '$'}{modifier}"


def _keep_exceptions_on_top(scopes: list[dict[str, Any]]) -> None:
    """With the peers an exception always wins, with us the more specific rule. Mark where that differs."""
    covered = set()
    for scope in scopes:
        for rule in scope.get("deny", ()):
            labels = parse_operator_rule(rule, "block")[0].split(".")
            covered |= {".".join(labels[start:]) for start in range(len(labels))}

    def could_lose(target: str, form: Form) -> bool:
        return bool(covered) and not form.important and (bool(form.pattern) or target in covered)

    for scope in scopes:
        if "allow" in scope:
            scope["allow"] = [
                with_modifier(rule, "important") if could_lose(*parse_operator_rule(rule, "allow")) else rule
                for rule in scope["allow"]
            ]


def _catalogue_name(source: str) -> str:
    hagezi = _HAGEZI.search(source[:500])
    for name, listing in CATALOGUE.items():
        same_list = hagezi and listing.sources[0].endswith(f"/wildcard/{hagezi[2]}-onlydomains.txt")
        if source in listing.sources or same_list:
            return name
    return ""


def _checked_server(url: str) -> str:
    if url.startswith("sdns://"):
        raise UserError(
            "we do not read DNS stamps or speak DNSCrypt; use the server's https:// or tls:// URL"
        )
    url = re.sub("^h3://", "https://", url)
    if "://" not in url:
        url = f"udp://[{url}]" if url.count(":") > 1 and "[" not in url else f"udp://{url}"
    parse_upstream(url)
    return url


def _reverse_zones(network: str) -> list[str]:
    """Reverse zones are cut at whole labels, so a network between two cuts needs several."""
    first, length = parse_network(network)
    bits, digits, suffix = (8, "d", "in-addr.arpa") if len(first) == 4 else (4, "x", "ip6.arpa")
    labels = max(1, -(-length // bits))
    start = int.from_bytes(first) >> (8 * len(first) - labels * bits)
    return [
        ".".join([*(format(number >> bits * at & (1 << bits) - 1, digits) for at in range(labels)), suffix])
        for number in range(start, start + (1 << labels * bits - length))
    ]


def _without_path(url: str) -> str:
    """A DoH path may hold an account's secret."""
    return re.sub(r"(://[^/]*)/.*", r"\1", url)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", text.lower())[:48].strip("-.")


def _unused(name: str, taken: set[str]) -> str:
    candidates = (f"{name}-{number}" if number > 1 else name for number in range(1, len(taken) + 3))
    return next(each for each in candidates if each not in taken and (each not in categories.ALL))


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text[:NOTE_LENGTH]).strip()

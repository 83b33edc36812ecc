"""Pi-hole's gravity database and its pihole.toml."""

import re
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any, Final

from feeds.errors import UserError
from feeds.status import shown_source
from lookfirst.importer.draft import Draft, with_modifier
from lookfirst.importer.tree import Tree

DEFAULT_GROUP: Final = "0"
MAX_ROWS: Final = 200_000
# A table may be a view that never ends. SQLite reports progress each 1,000 steps.
MAX_THOUSANDS_OF_STEPS: Final = 100_000
TABLES: Final = ("adlist", "domainlist", "client")
EXACT_ALLOW, EXACT_DENY, REGEX_ALLOW, REGEX_DENY = "0123"
BLOCK_MODES: Final = {"NULL": "null", "NX": "nxdomain", "NXDOMAIN": "nxdomain"}

# Settings that we have no equal for, and what to do instead.
UNMATCHED: Final = {
    "dhcp.active": "lookfirst is not a DHCP server; turn DHCP on in the router",
    "dhcp.hosts": "lookfirst is not a DHCP server; put fixed names in local.records",
    "misc.dnsmasq_lines": "we do not read dnsmasq options; see [local] and [[forward]]",
    "misc.etc_dnsmasq_d": "we do not read dnsmasq options; see [local] and [[forward]]",
    "dns.hostRecord": "put it in local.records",
    "dns.queryLogging": "we write no query log; the console can watch queries live",
    "dns.rateLimit.count": "private clients have no rate limit; see access.queries_per_second",
    "webserver.api.pwhash": "the console has its own password, set with `lookfirst password`",
}


def read_pihole(gravity: Path, settings: Tree | None) -> Draft:
    draft = Draft("Pi-hole")
    if settings is None:
        draft.leave("upstreams and local records", "they are in pihole.toml; import a Teleporter archive")
    else:
        _settings(draft, settings)
    _Gravity(draft, _read_tables(gravity)).carry_over()
    return draft


def _read_tables(path: Path) -> dict[str, list[Tree]]:
    tables = {}
    steps = count()
    try:
        with closing(sqlite3.connect(path.absolute().as_uri() + "?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.set_progress_handler(lambda: next(steps) > MAX_THOUSANDS_OF_STEPS, 1000)
            for name in ("group", *TABLES, *(f"{table}_by_group" for table in TABLES)):
                rows = database.execute(f'SELECT * FROM "{name}"').fetchmany(MAX_ROWS + 1)
                if len(rows) > MAX_ROWS:
                    raise UserError(f"the table {name} has over {MAX_ROWS:,} rows; export it as a list file")
                tables[name] = [Tree(dict(row)) for row in rows]
    except sqlite3.Error as error:
        raise UserError(f"cannot read the database as Pi-hole's gravity.db: {error}") from None
    return tables


class _Gravity:
    """A Pi-hole client may be in several groups, and ours in one, so each combination becomes a group."""

    def __init__(self, draft: Draft, tables: dict[str, list[Tree]]) -> None:
        self._draft = draft
        self._tables = tables
        self._names = {row["id"].text: row["name"].text for row in tables["group"] if row["enabled"]}
        self._memberships: dict[tuple[str, str], set[str]] = {}
        for table in TABLES:
            for row in tables[f"{table}_by_group"]:
                if row["group_id"].text in self._names:
                    key = table, row[f"{table}_id"].text
                    self._memberships.setdefault(key, set()).add(row["group_id"].text)
        self._groups: list[tuple[frozenset[str], dict[str, Any]]] = []

    def carry_over(self) -> None:
        clients: dict[frozenset[str], list[str]] = {}
        for row in self._tables["client"]:
            clients.setdefault(self._groups_of("client", row), []).append(row["ip"].text)
        # Clients that are only in the default group matter when they lie inside another group's network.
        if set(clients) != {frozenset([DEFAULT_GROUP])}:
            for ids, addresses in clients.items():
                name = "+".join(self._names[each] for each in sorted(ids)) or "unfiltered"
                if group := self._draft.add_group(re.sub(r"[^\w+.-]+", "-", name), addresses):
                    group["feeds"] = []
                    self._groups.append((ids, group))
        for row in self._tables["adlist"]:
            self._adlist(row)
        for row in self._tables["domainlist"]:
            self._domain(row)

    def _groups_of(self, table: str, row: Tree) -> frozenset[str]:
        return frozenset(self._memberships.get((table, row["id"].text), ()))

    def _audience(self, table: str, row: Tree, what: str) -> tuple[bool, list[dict[str, Any]]]:
        """Whether the row applies by default, and to which of our groups."""
        ids = self._groups_of(table, row) if row["enabled"] else frozenset()
        groups = [group for members, group in self._groups if members & ids]
        if DEFAULT_GROUP not in ids and not groups:
            self._draft.leave(what, "it applied to no client that we can know" if ids else "it was off")
        return DEFAULT_GROUP in ids, groups

    def _adlist(self, row: Tree) -> None:
        source, title = row["address"].text, row["comment"].text
        by_default, groups = self._audience("adlist", row, f"the list {title or shown_source(source)}")
        if not by_default and not groups:
            return
        title = "" if title.startswith("Migrated from") else title
        if feed := self._draft.add_feed(source, title, allows=row["type"].text == "1"):
            if not by_default:
                feed["groups_only"] = True
            for group in groups:
                group["feeds"].append(feed["name"])

    def _domain(self, row: Tree) -> None:
        entry, kind = row["domain"].text, row["type"].text
        by_default, groups = self._audience("domainlist", row, f"the rule {entry}")
        allows = kind in (EXACT_ALLOW, REGEX_ALLOW)
        with self._draft.trying(f"the rule {entry}"):
            rule = f"|{entry}^" if kind in (EXACT_ALLOW, EXACT_DENY) else _regex_rule(entry)
            if by_default:
                # Our default rules hold for every group, unless they say otherwise.
                exempt = [f"~{group['name']}" for _, group in self._groups if group not in groups]
                rule = with_modifier(rule, "client=" + "|".join(exempt)) if exempt else rule
            for scope in [self._draft.filter] if by_default else groups:
                self._draft.add_rule(scope, rule, allows=allows)


def _regex_rule(entry: str) -> str:
    pattern, *options = entry.split(";")
    # This is how Pi-hole stores a domain that was added "as wildcard".
    wildcard = re.fullmatch(r"\((?:\\\.\|\^|\^\|\\\.)\)((?:[\w-]++\\\.)+[a-z][\w-]*)\$", pattern)
    rule = wildcard[1].replace("\\", "") if wildcard else f"/{pattern}/"
    for option in options:
        key, _, value = option.partition("=")
        if key == "querytype":
            sign = "~" if value.startswith("!") else ""
            rule = with_modifier(rule, "dnstype=" + "|".join(sign + t for t in value.lstrip("!").split(",")))
        elif key == "reply" and value.lower() not in ("ip", "none"):
            rule = with_modifier(rule, "dnsrewrite=" + value.upper().replace("NODATA", "NOERROR"))
        else:
            raise UserError(f"we have no equal for ;{option}")
    return rule


def _settings(draft: Draft, root: Tree) -> None:
    dns = root["dns"]
    if endpoints := draft.endpoints(["0.0.0.0"], dns["port"].text or "53"):
        draft.listen["dns"] = endpoints
    if dns["listeningMode"].text.upper() not in ("", "LOCAL"):
        advice = "we answer private and attached networks; list any others in access.allow"
        draft.leave(f"dns.listeningMode {dns['listeningMode'].text}", advice)
    for server in dns["upstreams"].texts:
        draft.add_upstream(_server_url(server))
    _local_names(draft, dns)
    for line in dns["revServers"].texts:
        enabled, network, server, zone = [*map(str.strip, line.split(",")), "", "", ""][:4]
        if not Tree(enabled):
            draft.leave(f"conditional forwarding for {network}", "it was off")
            continue
        draft.add_reverse_forward(network, _server_url(server))
        if zone:
            draft.add_forward(zone, _server_url(server))
    mode = dns["blocking.mode"].text.upper() or "NULL"
    draft.filter["block_mode"] = BLOCK_MODES.get(mode, "null")
    if mode not in BLOCK_MODES:
        draft.leave(f"dns.blocking.mode {mode}", "blocked names get the null address instead")
    if dns["blocking.active"].exists and not dns["blocking.active"]:
        draft.leave("dns.blocking.active = false", "filtering is on; use `lookfirst pause` to stop it")
    relay = dns["specialDomains.iCloudPrivateRelay"]
    if relay.exists and not relay:
        draft.filter["block_icloud_relay"] = False
    for key, advice in UNMATCHED.items():
        if root[key]:
            draft.leave(key, advice)


def _local_names(draft: Draft, dns: Tree) -> None:
    domain = dns["domain.name"].text or dns["domain"].text
    for line in dns["hosts"].texts:
        address, *names = line.partition("#")[0].split() or [""]
        for name in names:
            if dns["expandHosts"] and domain and "." not in name:
                draft.add_record(f"{name}.{domain}", address)
            draft.add_record(name, address)
    for line in dns["cnameRecords"].texts:
        # alias[,alias...],target[,TTL]
        *aliases, target = [part.strip() for part in re.sub(r",\s*\d+$", "", line).split(",")]
        for alias in aliases:
            draft.add_record(alias, target)


def _server_url(server: str) -> str:
    host, _, port = server.partition("#")
    return f"udp://{f'[{host}]' if ':' in host else host}:{port or 53}"

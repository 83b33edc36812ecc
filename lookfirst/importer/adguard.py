"""AdGuard Home's YAML file."""

import re
from typing import Final

from feeds.addresses import parse_network
from feeds.formats.rules import looks_like_address
from feeds.status import shown_source
from lookfirst.importer.draft import Draft
from lookfirst.importer.tree import Tree

BLOCK_MODES: Final = {"default": "null", "null_ip": "null", "nxdomain": "nxdomain", "refused": "refused"}
SINKHOLES: Final = ("0.0.0.0", "127.0.0.1", "::", "::1")
PRIVATE_RANGES: Final = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fd00::/8")
# AdGuard Home blocks these by default. They are CHAOS names, which we never answer.
SERVER_IDENTITY_NAMES: Final = ("version.bind", "id.server", "hostname.bind")

# Settings that we have no equal for, and what to do instead.
UNMATCHED: Final = {
    "dhcp.enabled": "lookfirst is not a DHCP server; turn DHCP on in the router",
    "users": "the console has its own password, set with `lookfirst password`",
    "dns.upstream_dns_file": "copy that file's servers into upstream.servers",
    "dns.fallback_dns": "we fail over among upstream.servers; add them there if they may be used at any time",
    "dns.edns_client_subnet.enabled": "we never tell an upstream where a client is",
    "dns.ratelimit_whitelist": "private clients have no rate limit",
    "dns.cache_ttl_min": "we keep to each record's own TTL",
    "dns.cache_ttl_max": "we keep to each record's own TTL",
    "dns.use_dns64": "we do not do DNS64",
    "dns.ipset": "we do not fill ipsets",
    "dns.ipset_file": "we do not fill ipsets",
    "tls.port_dnscrypt": "we do not speak DNSCrypt",
    "querylog.enabled": "we write no query log; the console can watch queries live",
}
SERVICES: Final = {
    "parental_enabled": "add the feed hagezi-adult",
    "safebrowsing_enabled": "add the feed hagezi-tif",
}


def read_adguard(root: Tree) -> Draft:
    draft = Draft("AdGuard Home")
    # Before schema 26 these settings were under `dns`.
    filtering = root["filtering"] or root["dns"]
    _listeners(draft, root)
    _access(draft, root["dns"])
    _upstreams(draft, root["dns"])
    _filtering(draft, filtering)
    for key, allows in (("filters", False), ("whitelist_filters", True)):
        for entry in root[key].items:
            if entry["enabled"]:
                draft.add_feed(entry["url"].text, entry["name"].text, allows=allows)
            else:
                draft.leave(f"the list {entry['name'].text or shown_source(entry['url'].text)}", "it was off")
    for rule in root["user_rules"].texts + root["dns.blocked_hosts"].texts:
        _user_rule(draft, rule)
    for rule in root["dns.bogus_nxdomain"].texts:
        draft.add_rule(draft.filter, rule, allows=False)
    if root["dns.aaaa_disabled"]:
        draft.add_rule(draft.filter, "||*^$dnstype=AAAA,dnsrewrite=NOERROR", allows=False)
    for client in root["clients.persistent"].items or root["clients"].items:
        _client(draft, client)
    for key, advice in UNMATCHED.items():
        if root[key]:
            draft.leave(key, advice)
    return draft


def _listeners(draft: Draft, root: Tree) -> None:
    hosts = root["dns.bind_hosts"].texts or root["dns.bind_host"].texts
    if endpoints := draft.endpoints(hosts, root["dns.port"].text or "53"):
        draft.listen["dns"] = endpoints
    tls = root["tls"]
    if not tls["enabled"]:
        return
    if not (tls["certificate_path"] and tls["private_key_path"]):
        draft.leave("encrypted DNS", "save the certificate and key as files, and set listen.certificate")
        return
    draft.listen.update(certificate=tls["certificate_path"].text, private_key=tls["private_key_path"].text)
    if tls["server_name"]:
        draft.listen["hostname"] = tls["server_name"].text
    for ours, theirs in (("doh", "port_https"), ("dot", "port_dns_over_tls"), ("doq", "port_dns_over_quic")):
        if tls[theirs]:
            scheme = "https://" if ours == "doh" else ""
            draft.listen[ours] = [scheme + endpoint for endpoint in draft.endpoints(hosts, tls[theirs].text)]


def _access(draft: Draft, dns: Tree) -> None:
    for ours, theirs in (("allow", "allowed_clients"), ("deny", "disallowed_clients")):
        for client in dns[theirs].texts:
            with draft.trying(f"dns.{theirs}"):
                parse_network(client)
                draft.access.setdefault(ours, []).append(client)
    if re.fullmatch("[0-9]{1,6}", dns["ratelimit"].text):
        draft.access["queries_per_second"] = int(dns["ratelimit"].text)


def _upstreams(draft: Draft, dns: Tree) -> None:
    for line in dns["upstream_dns"].texts:
        if zoned := re.fullmatch(r"\[/(.*?)/\]\s*(.+)", line):
            for zone in zoned[1].split("/"):
                for server in zoned[2].split():
                    _forward(draft, zone, server)
        elif not line.startswith("#"):
            draft.add_upstream(line)
    for server in dns["bootstrap_dns"].texts:
        draft.add_upstream(server, "bootstrap")
    if dns["use_private_ptr_resolvers"] or not dns["use_private_ptr_resolvers"].exists:
        for server in dns["local_ptr_upstreams"].texts:
            for network in () if server.startswith("#") else dns["private_networks"].texts or PRIVATE_RANGES:
                draft.add_reverse_forward(network, server)


def _forward(draft: Draft, zone: str, server: str) -> None:
    if not zone:
        draft.leave(
            f"forwarding of names without a dot to {server}", "give those hosts a zone, and forward it"
        )
    elif server == "#":
        draft.leave(f"the exception to forwarding for {zone}", "a forwarded zone includes all its subdomains")
    else:
        draft.add_forward(zone.removeprefix("*."), server)


def _filtering(draft: Draft, filtering: Tree) -> None:
    mode = filtering["blocking_mode"].text
    if mode:
        draft.filter["block_mode"] = BLOCK_MODES.get(mode, "null")
    if mode and mode not in BLOCK_MODES:
        draft.leave(f"blocking_mode {mode}", "blocked names get the null address instead")
    if _has_safe_search(filtering):
        draft.filter["safe_search"] = True
    if re.fullmatch("[1-9][0-9]{0,3}", hours := filtering["filters_update_interval"].text):
        draft.filter["refresh_hours"] = int(hours)
    for key in ("protection_enabled", "filtering_enabled"):
        if filtering[key].exists and not filtering[key]:
            draft.leave(f"{key}: false", "filtering is on; use `lookfirst pause` to stop it for a while")
    _services(draft, filtering, "")
    _blocked_services(draft, filtering, "")
    for rewrite in filtering["rewrites"].items:
        name, answer = rewrite["domain"].text, rewrite["answer"].text
        if any(
            switch.exists and not switch for switch in (rewrite["enabled"], filtering["rewrites_enabled"])
        ):
            draft.leave(f"the rewrite of {name}", "it was off")
        elif answer in ("A", "AAAA", name):
            draft.leave(f"the exception to rewrites for {name}", "a local name is local for every type")
        else:
            draft.add_record(name, answer)


def _has_safe_search(settings: Tree) -> bool:
    return bool(settings["safe_search.enabled"] or settings["safesearch_enabled"])


def _services(draft: Draft, settings: Tree, whose: str) -> None:
    for key, advice in SERVICES.items():
        if settings[key]:
            draft.leave(key + whose, advice)


def _blocked_services(draft: Draft, settings: Tree, whose: str) -> None:
    if services := settings["blocked_services.ids"].texts or settings["blocked_services"].texts:
        draft.leave(f"the blocked services {', '.join(services)}{whose}", "put their domains in a deny list")


def _user_rule(draft: Draft, rule: str) -> None:
    if rule.startswith(("!", "#")) or rule in SERVER_IDENTITY_NAMES:
        return
    rule = re.split(r"\s#", rule)[0].strip()
    address, *names = rule.split()
    if names and looks_like_address(address):
        for name in names:
            if address in SINKHOLES:
                draft.add_rule(draft.filter, f"|{name}^", allows=False)
            else:
                draft.add_record(name, address)
    elif re.fullmatch(r"[\w-]+(\.[\w-]+)+", rule):
        draft.add_rule(draft.filter, f"|{rule}^", allows=False)
    elif re.fullmatch(r"\*(\.[\w-]+)+", rule):
        draft.add_rule(draft.filter, f"||{rule}^", allows=False)
    elif re.match(r"(https?://)?[\w.-]+\.[a-z]+/.", rule):
        draft.leave(f"the rule {rule}", "it has a path, which DNS cannot see")
    elif re.fullmatch(r"[\w-]+", rule):
        draft.leave(f"the rule {rule}", f"write /{rule}/ to block every name that contains it")
    else:
        draft.add_rule(draft.filter, rule, allows=rule.startswith("@@"))


def _client(draft: Draft, client: Tree) -> None:
    name, ids = client["name"].text, client["ids"].texts
    is_mac = re.compile(r"([0-9a-f]{2}-){5,}[0-9a-f]{2}", re.IGNORECASE).fullmatch
    tokens = [each for each in ids if re.fullmatch("[A-Za-z0-9-]+", each) and not is_mac(each)]
    tokens = [token for token in tokens if all(token != group.get("token") for group in draft.groups)][:1]
    group = draft.add_group(name, [each for each in ids if each not in tokens], *tokens)
    if group is None:
        draft.leave(f"the settings of the client {name}", "it has no address of its own")
        return
    whose = f" for the client {name}"
    if tokens:
        draft.differences.append(
            f"The ClientID of {group['name']} is now a token, which works over DoH only."
        )
    if client["upstreams"]:
        draft.leave("the upstreams" + whose, "all clients share one cache and its upstreams")
    if not client["use_global_blocked_services"]:
        _blocked_services(draft, client, whose)
    if client["use_global_settings"] or not client["use_global_settings"].exists:
        return
    _services(draft, client, whose)
    if not client["filtering_enabled"]:
        group["feeds"] = []
        draft.differences.append(f"No feed applies to {group['name']}, but filter.deny still does.")
    if _has_safe_search(client):
        group["safe_search"] = True
    elif draft.filter.get("safe_search"):
        draft.leave("safe search off" + whose, "filter.safe_search holds for every client")

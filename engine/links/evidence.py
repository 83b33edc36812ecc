"""What the lists, the name itself and DNS say about one host."""

from contextlib import suppress
from typing import TYPE_CHECKING

from engine.context import Engine
from engine.findings import Doubt, Finding, Unfinished, excerpt
from engine.links.questions import find_addresses
from engine.links.url import Url
from engine.lookup import Caller, DnsAnswer, ResolverUnavailable
from feeds.addresses import pack
from feeds.categories import ADVERTISING, ALL, ALLOW, DENY, THREAT
from feeds.names import InvalidName, normalise, to_wire

if TYPE_CHECKING:
    from feeds.filter import Filter
    from feeds.policy import Hit

TYPE_A = 1
BLOCK_ERRORS = (15, 16, 17)  # RFC 8914: blocked, censored, filtered

_NO_DANGER = "is on the {category} list {feed}, which says nothing about danger"
_LISTINGS = {
    "threat": ("listed_threat", 100, "is listed as a threat by {feed}"),
    "new-domain": ("new_domain", 30, "was registered very recently, according to {feed}"),
    "high-entropy": ("high_entropy_domain", 35, "is new and looks machine-made, according to {feed}"),
    "abused-tld": ("abused_tld", 15, "is under a top-level domain that is often abused, according to {feed}"),
    "shortener": ("shortener", 5, "is a link shortener, according to {feed}: the destination is what counts"),
    "ads": ("listed_ads", 0, _NO_DANGER),
    "tracking": ("listed_tracking", 0, _NO_DANGER),
}
_OTHER_LISTING = ("listed", 0, "is on the {category} list {feed}")


class Evidence:
    def __init__(self, engine: Engine, caller: Caller, url: Url) -> None:
        self.url = url
        self.findings: list[Finding] = []
        self.hits: list[Hit] = []
        self.blocked = False  # by the caller's DNS policy, for any reason
        self.addresses: list[str] = []
        self.dnssec = "unknown"
        self._engine = engine
        self._caller = caller
        self._policy = engine.policy()
        self._filter = self._policy.filter(caller.group)
        self._allowed = False

    def has(self, code: str) -> bool:
        return any(finding.code == code for finding in self.findings)

    def consult_lists(self) -> None:
        url = self.url
        if self._policy.missing_threat_feeds:
            detail = (
                "A threat list is not loaded yet, so known threats may be missed (`lookfirst feeds status`)."
            )
            self.findings.append(Unfinished("threat_feeds_missing", detail))
        if url.address:
            self._consult_address(url.address, url.host)
        elif url.host:
            self._consult_name(url.host)
        if url.host:
            self.consult_url_lists(url)

    def consult_url_lists(self, url: Url) -> None:
        self._note(self._filter.url_hits(url.href), f"This link on {url.host}", allowed=False)

    def weigh_name(self) -> None:
        if self.url.host and not self.url.address and not self._allowed:
            from engine.names.score import name_findings

            self.findings += name_findings(self.url.host, self._policy.protected_names(self._caller.group))

    def _consult_name(self, host: str) -> None:
        name = _dns_name(host)
        if name != host:
            self.findings.append(Doubt("invalid_name", f"'{excerpt(host, 80)}' is not a valid DNS name."))
        if not name:
            return
        wire = to_wire(name)
        decision = self._filter.decide(wire, TYPE_A)
        self._allowed = bool(decision and decision.action == "allow" and decision.by_operator)
        self._note(self._filter.hits(name), name, self._allowed)
        if decision and decision.action == "block":
            self.blocked = True
            firm = self._filter.past_ads().decide(wire, TYPE_A)
            if firm and firm.action == "block":
                decision = firm
            self._note_block(name, decision.category, decision.feed, decision.by_operator)

    def _consult_address(self, packed: bytes, subject: str) -> None:
        decision = self._filter.decide_address(packed)
        allowed = self._allowed or bool(decision and decision.action == "allow" and decision.by_operator)
        self._note(self._filter.address_hits(packed), subject, allowed)
        if decision and decision.action == "block" and not allowed:
            self.blocked = True
            self._note_block(subject, decision.category, decision.feed, decision.by_operator)

    def _note(self, hits: "list[Hit]", subject: str, allowed: bool) -> None:
        for hit in hits:
            if hit.category not in (ALLOW, DENY) and hit not in self.hits:
                self.hits.append(hit)
                self._note_listing(subject, hit.category, hit.feed, allowed)

    def _note_listing(self, subject: str, category: str, feed: str, allowed: bool = False) -> None:
        code, weight, wording = _LISTINGS.get(category, _OTHER_LISTING)
        detail = f"{subject} {wording.format(category=category, feed=feed)}"
        if allowed:
            self.findings.append(Finding("allowed_by_operator", 0, f"{detail}, but the operator allows it."))
        elif not self.has(code):
            self.findings.append(Finding(code, weight, f"{detail}."))

    def _note_block(self, subject: str, category: str, feed: str, by_operator: bool) -> None:
        if by_operator:
            if not self.has("denied_by_operator"):
                self.findings.append(Finding("denied_by_operator", 100, f"The operator denies {subject}."))
        elif category == THREAT or category in ADVERTISING:
            self._note_listing(subject, category, feed)
        elif not self.has("blocked_by_policy"):
            detail = f"This network's policy blocks {subject} ({category}: {feed})."
            self.findings.append(Finding("blocked_by_policy", 50, detail))

    async def consult_dns(self, deadline: float, *, past_ads: bool) -> str:
        """Find the addresses and the DNSSEC state. Returns check_domain's verdict."""
        host = self.url.host
        if self.url.address:
            self.addresses = [host]
            return "resolves"
        if self.has("invalid_name"):
            return "does_not_exist"
        try:
            answers = await find_addresses(self._engine, self._caller, host, deadline, past_ads=past_ads)
        except ResolverUnavailable as error:
            code = "offline" if self._engine.offline else "resolver_unavailable"
            self.findings.append(Unfinished(code, f"{host} was not looked up: {error}."))
            return "unknown_resolver_unavailable"
        for answer in answers:
            if answer.blocked:
                self._note_resolver_block(answer, past_ads)
                return "blocked"
        if any(answer.dnssec == "bogus" for answer in answers):
            detail = f"The DNSSEC signatures of {host} do not validate, so its addresses may be forged."
            self.findings.append(Finding("dnssec_invalid", 60, detail))
            self.dnssec = "bogus"
            return "dnssec_invalid"
        for alias in {r.data.rstrip(".").lower() for a in answers for r in a.records if r.type == "CNAME"}:
            threats = [hit for hit in self._filter.hits(_dns_name(alias) or host) if hit.category == THREAT]
            self._note(threats, f"{excerpt(alias, 80)}, which {host} points to,", self._allowed)
        self.addresses = [address for answer in answers for address in answer.addresses]
        self.dnssec = next((answer for answer in answers if answer.addresses), answers[0]).dnssec
        for address in self.addresses:
            self._consult_address(pack(address), f"The address {address} of {host}")
        return "resolves" if self.addresses else self._note_no_address(answers)

    def _note_resolver_block(self, answer: DnsAnswer, wanted_address: bool) -> None:
        host, self.blocked = self.url.host, True
        said = next((error.text for error in answer.extended_errors if error.code in BLOCK_ERRORS), "")
        category, _, feed = excerpt(said, 80).partition(": ")
        if category == THREAT or category in ADVERTISING:
            self._note_listing(f"{host}, or what it points to,", category, feed)
        if category == THREAT or (category in ADVERTISING and not wanted_address):
            return
        if category == "rebinding":
            detail = f"{host} points to a private address, which is refused."
            self.findings.append(Unfinished("address_refused", detail))
        elif category == DENY or feed == "built-in" or (category in ALL and category not in ADVERTISING):
            self._note_block(f"{host} or what it points to", category, feed, by_operator=category == DENY)
        else:
            why = f"saying '{excerpt(said, 80)}'" if said else "giving no reason"
            self.findings.append(Unfinished("blocked_by_resolver", f"The resolver blocks {host}, {why}."))

    def _note_no_address(self, answers: list[DnsAnswer]) -> str:
        host = self.url.host
        if answers[0].rcode == "NXDOMAIN":
            detail = f"{host} does not exist: the link may be mistyped or invented."
            self.findings.append(Doubt("does_not_exist", detail))
            return "does_not_exist"
        if failed := next(
            (answer for answer in answers if answer.rcode not in ("NOERROR", "NXDOMAIN")), None
        ):
            why = "".join(
                f": {excerpt(error.text, 80)}" for error in failed.extended_errors[:1] if error.text
            )
            self.findings.append(
                Unfinished("resolution_failed", f"Looking up {host} gave {failed.rcode}{why}.")
            )
            return "resolution_failed"
        self.findings.append(Doubt("no_address", f"{host} exists but has no address, so no site is there."))
        return "exists_no_address"


def listings(rules: "Filter", url: Url) -> set[str]:
    """The categories that list a link or its host: a quick test of whether it is worth judging."""
    hits = rules.address_hits(url.address) if url.address else rules.hits(_dns_name(url.host) or url.host)
    return {hit.category for hit in (*hits, *rules.url_hits(url.href))}


def _dns_name(host: str) -> str:
    """The host or, if DNS cannot carry it, its longest valid parent: an odd label must not hide a listing."""
    for start in range(max(0, len(host) - 253), len(host)):
        if start == 0 or host[start - 1] == ".":
            with suppress(InvalidName):
                return normalise(host[start:])
    return ""

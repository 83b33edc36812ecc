"""The hops of one link and what was found on each. Nothing here sends anything."""

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from engine import findings as scale
from engine.context import Engine
from engine.findings import DO_NOT_OPEN, Doubt, Finding, Unfinished, excerpt
from engine.http.guard import AddressGuard
from engine.links.evidence import Evidence, listings
from engine.links.tokens import looks_signed
from engine.links.trackers import Cleaner
from engine.links.tricks import trick_findings
from engine.links.url import Url
from engine.links.wrappers import bare_carried_links, carried_links, innermost, unwrap
from engine.lookup import Caller
from feeds.categories import THREAT

if TYPE_CHECKING:
    from engine.http.reply import Reply

MAX_HOPS = 10
MAX_CARRIED_LINKS = 20


@dataclass(slots=True)
class Hop:
    url: Url
    via: str  # how we came here: "input", "redirect", "refresh", "page", or a wrapper's name
    evidence: Evidence
    wrapper: bool
    status: int | None = None

    def as_json(self) -> dict[str, object]:
        return {
            "url": self.url.href,
            "host": self.url.host,
            "status": self.status,
            "via": self.via,
            "wrapper": self.wrapper,
            "dnssec": self.evidence.dnssec,
        }


class Trail:
    def __init__(self, engine: Engine, caller: Caller, text: str) -> None:
        self.text = text
        self.hops: list[Hop] = []
        self.notes: list[Finding] = []
        self.reply: Reply | None = None
        self.virustotal_checked = False
        self._engine = engine
        self._caller = caller
        self._cleaned: dict[str, tuple[Url, list[str]]] = {}
        self._carried: dict[str, Evidence] = {}

    @property
    def url(self) -> Url:
        return self.hops[-1].url

    def arrive(self, url: Url, via: str) -> bool:
        """Judge a link and whatever it wraps. Returns whether the last of them may be contacted."""
        while True:
            wrapped = unwrap(url)
            evidence = Evidence(self._engine, self._caller, url)
            evidence.consult_lists()
            opened = url.address is not None and self._engine.shared(AddressGuard).opens(
                url.address, self._caller
            )
            evidence.findings += trick_findings(url, opened)
            self.hops.append(Hop(url, via, evidence, wrapper=bool(wrapped)))
            if len(self.hops) > MAX_HOPS:
                self.notes.append(
                    Unfinished("too_many_redirects", f"The link has more than {MAX_HOPS} hops.")
                )
                return False
            if not wrapped:
                break
            via, url = wrapped
        evidence.weigh_name()
        self.judge_cargo(url)
        return url.is_web and self.score < DO_NOT_OPEN

    def judge_cargo(self, url: Url) -> None:
        """Judge the links that this one wraps or carries."""
        if (inner := innermost(url)) is not url:
            self.judge_carried(inner)
        for carried in islice(carried_links(inner), MAX_CARRIED_LINKS + 1):
            self.judge_carried(carried)
        for carried in bare_carried_links(inner):
            self.judge_if_listed(carried)

    def judge_if_listed(self, url: Url) -> None:
        """For a link whose name is no evidence: only a threat list counts against it."""
        if THREAT in listings(self._engine.policy().filter(self._caller.group), url):
            self.judge_carried(url)

    def judge_carried(self, url: Url) -> None:
        """Judge a link that the last hop holds but may not lead to, by the lists and its name alone."""
        if url.href in self._carried:
            return
        if len(self._carried) == MAX_CARRIED_LINKS:
            detail = f"The link carries more than {MAX_CARRIED_LINKS} other links."
            self.notes.append(Unfinished("too_many_carried_links", detail))
            return
        evidence = self._carried[url.href] = Evidence(self._engine, self._caller, url)
        evidence.consult_lists()
        evidence.weigh_name()
        lead = f"The link carries another, to {excerpt(url.host, 80)}. "
        evidence.findings = [
            Finding(finding.code, finding.weight, lead + finding.detail)
            for finding in evidence.findings
            if finding.weight and not isinstance(finding, Doubt)
        ]

    def cleaned(self, url: Url) -> tuple[Url, list[str]]:
        if url.href not in self._cleaned:
            self._cleaned[url.href] = self._clean(url)
        return self._cleaned[url.href]

    def _clean(self, url: Url) -> tuple[Url, list[str]]:
        clean, removed = self._engine.shared(Cleaner).clean(url)
        if removed and looks_signed(url):
            detail = f"The tracker {excerpt(', '.join(removed), 80)} stays, because the link looks signed."
            self.notes.append(Finding("tracker_kept", 0, detail))
            return url, []
        return clean, removed

    @property
    def _evidence(self) -> list[Evidence]:
        return [*(hop.evidence for hop in self.hops), *self._carried.values()]

    @property
    def _raw_findings(self) -> list[Finding]:
        return [*(finding for evidence in self._evidence for finding in evidence.findings), *self.notes]

    @property
    def findings(self) -> list[Finding]:
        """Only the worst hop adds to the score, or a long chain of harmless oddities would add up."""
        worst = max((evidence.findings for evidence in self._evidence), key=_firm_weight, default=[])
        return scale.weigh(
            finding
            if finding in worst or finding in self.notes or isinstance(finding, Doubt)
            else Finding(finding.code, 0, finding.detail)
            for finding in self._raw_findings
        )

    @property
    def score(self) -> int:
        return scale.risk_score(self.findings)

    @property
    def verdict(self) -> scale.Verdict:
        return scale.verdict(self.score)

    @property
    def advice(self) -> scale.Advice:
        return scale.advice(self.score)

    @property
    def degraded(self) -> list[str]:
        return scale.degraded(self._raw_findings)

    @property
    def listed_threat(self) -> bool:
        return any(finding.code == "listed_threat" for finding in self._raw_findings)

    @property
    def reason(self) -> str:
        findings = self.findings
        if scale.risk_score(findings) < scale.CAUTION:
            remarks = [
                f.detail for f in findings if f.code in ("listed_ads", "listed_tracking", "http_error")
            ]
            return " ".join([f"No sign of danger on the way to {self.url.host}.", *remarks[:2]])
        doubts = [finding.detail for finding in self._raw_findings if isinstance(finding, Doubt)]
        heaviest = [
            finding.detail for finding in findings[:2] if finding.weight >= 10 or finding is findings[0]
        ]
        return " ".join(_sentence(detail) for detail in dict.fromkeys([*heaviest, *doubts[-2:]]))

    def report(self, compact: bool = False) -> dict[str, Any]:
        start = next((hop.url for hop in self.hops if not hop.wrapper), None)
        cleaned, removed = self.cleaned(start) if start else (None, [])
        resolved, removed_later = self.cleaned(self.url) if self.hops else (None, [])
        findings = self.findings
        score = scale.risk_score(findings)
        report: dict[str, Any] = {
            "verdict": scale.verdict(score),
            "verdictReason": self.reason,
            "resolvedUrl": resolved.href if resolved else None,
            "degraded": self.degraded,
            "riskScore": score,
            "advice": scale.advice(score),
            "inputUrl": self.text,
            "cleanedUrl": cleaned.href if cleaned else None,
            "removedParams": [excerpt(name, 80) for name in dict.fromkeys(removed + removed_later)],
            "hops": [hop.as_json() for hop in self.hops],
            "findings": [finding.as_json() for finding in findings],
            "feedHits": [
                {"feed": hit.feed, "category": hit.category, "rule": hit.rule, "host": evidence.url.host}
                for evidence in self._evidence
                for hit in evidence.hits
            ],
            "virusTotalChecked": self.virustotal_checked,
        }
        return shortened(report) if compact else report


def shortened(report: dict[str, Any]) -> dict[str, Any]:
    return {field: report[field] for field in ("verdict", "verdictReason", "resolvedUrl", "degraded")}


def _firm_weight(findings: list[Finding]) -> int:
    return sum(finding.weight for finding in findings if not isinstance(finding, Doubt))


def _sentence(detail: str) -> str:
    return detail if detail.endswith(".") else detail + "."

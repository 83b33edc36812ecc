"""What VirusTotal already knows about a link. We never submit one, as that would publish it."""

import base64
import json
import time

from engine.context import Engine
from engine.findings import Finding, Unfinished
from engine.http.errors import HttpError
from engine.links.recent import Recent
from engine.links.url import Url

MAX_REPLY_BYTES = 1_000_000
QUOTA_PAUSE_SECONDS = 60


class VirusTotal:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._known: Recent[Finding] = Recent(1800, 1_000_000)
        self._paused_until = 0.0

    async def finding(self, url: Url, seconds: float) -> Finding:
        link = url.origin + url.target
        if known := self._known.get(link):
            return known
        try:
            finding = await self._look_up(link, seconds)
        except HttpError as error:
            why = str(error)
        except (ValueError, LookupError, TypeError, RecursionError):
            why = "Its reply could not be read."
        else:
            self._known.put(link, finding, size=200 + len(link))
            return finding
        return Unfinished("virustotal_unavailable", f"The VirusTotal look-up failed. {why}")

    async def _look_up(self, link: str, seconds: float) -> Finding:
        web = self._engine.web
        if time.monotonic() >= self._paused_until:
            name = base64.urlsafe_b64encode(link.encode()).decode().rstrip("=")
            endpoint = f"{web.virustotal_url.rstrip('/')}/urls/{name}"
            headers = {"x-apikey": web.virustotal_key, "accept": "application/json"}
            async with self._engine.http.service(endpoint, headers=headers, seconds=seconds) as reply:
                if reply.status in (200, 404):
                    return _read(json.loads(await reply.read(MAX_REPLY_BYTES)))
                if reply.status != 429:
                    hint = ": check web.virustotal_key" if reply.status in (401, 403) else ""
                    raise HttpError("bad_reply", f"It answered {reply.status}{hint}.")
            self._paused_until = time.monotonic() + QUOTA_PAUSE_SECONDS
        raise HttpError("quota", "The key's quota is used up.")


def _read(report: dict[str, dict[str, dict[str, dict[str, int]]]]) -> Finding:
    unknown = Finding(
        "virustotal_unknown", 0, "VirusTotal has not analysed this link, which does not clear it."
    )
    if "error" in report and str(report["error"]["code"]) == "NotFoundError":
        return unknown
    votes = report["data"]["attributes"]["last_analysis_stats"]
    malicious, suspicious, total = (
        int(votes["malicious"]),
        int(votes["suspicious"]),
        sum(dict(votes).values()),
    )
    if not total:
        return unknown
    # A lone engine often errs.
    weight = 100 if malicious >= 3 else min(45, 15 * malicious + 5 * suspicious)
    detail = f"VirusTotal: {malicious} of {total} engines call this link malicious, {suspicious} suspicious."
    return Finding("virustotal_flagged" if weight else "virustotal_clean", weight, detail)

"""A domain's age, from its registry (RDAP: RFC 9083, found by RFC 9224)."""

import asyncio
import json
from datetime import UTC, datetime
from typing import Any

from engine.context import Engine
from engine.findings import Finding, Unfinished
from engine.http.errors import HttpError
from engine.links.recent import Recent
from engine.links.url import Url, parse_url
from feeds.errors import UserError

YOUNG_DAYS = 30
MAX_REPLY_BYTES = 1_000_000
DAY_SECONDS = 86_400


class DomainAges:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._registries: Recent[dict[str, str]] = Recent(DAY_SECONDS, 1)
        self._loading = asyncio.Lock()
        self._known: Recent[list[Finding]] = Recent(3600, 5000)

    async def findings(self, url: Url, deadline: float) -> list[Finding]:
        from engine.names.parts import registrable

        domain = None if url.address else registrable(url.host)
        if not domain:
            return []
        if (known := self._known.get(domain)) is not None:
            return known
        try:
            async with asyncio.timeout_at(deadline):
                found = [_age_finding(domain, await self._registered(domain))]
        except TimeoutError:
            why = "The registry did not answer in time."
        except UserError as error:
            why = str(error)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            why = "The reply is not RDAP."
        else:
            self._known.put(domain, found)
            return found
        return [Unfinished("rdap_unavailable", f"The age of {domain} was not checked. {why}")]

    async def _registered(self, domain: str) -> datetime | None:
        registry = (await self._bootstrap()).get(domain.rpartition(".")[2])
        if not registry or not parse_url(registry).is_web:
            return None
        record = await self._get(f"{registry.rstrip('/')}/domain/{domain}", configured=False)
        for event in record.get("events", ()):
            if event["eventAction"] == "registration":
                date = datetime.fromisoformat(event["eventDate"].upper())
                return date if date.tzinfo else date.replace(tzinfo=UTC)
        return None

    async def _bootstrap(self) -> dict[str, str]:
        async with self._loading:
            if (registries := self._registries.get("dns")) is None:
                listing = await self._get(self._engine.web.rdap_bootstrap_url, configured=True)
                registries = {
                    suffix: min(urls, key=lambda url: not url.startswith("https:"))
                    for suffixes, urls in listing["services"]
                    for suffix in suffixes
                }
                self._registries.put("dns", registries)
            return registries

    async def _get(self, url: str, *, configured: bool) -> Any:
        headers = {"accept": "application/rdap+json, application/json"}
        async with self._engine.http.service(
            url, headers=headers, redirects=3, configured=configured
        ) as reply:
            if reply.status == 404:
                return {}
            if reply.status != 200:
                raise HttpError("bad_reply", f"{reply.url.host} answered {reply.status}.")
            return json.loads(await reply.read(MAX_REPLY_BYTES))


def _age_finding(domain: str, registered: datetime | None) -> Finding:
    if registered is None:
        return Finding("age_unknown", 0, f"No registry publishes the age of {domain}.")
    days = max(0, (datetime.now(UTC) - registered).days)
    if days < YOUNG_DAYS:
        return Finding("new_domain", 30, f"{domain} was registered only {days} days ago.")
    return Finding("domain_age", 0, f"{domain} was registered on {registered:%Y-%m-%d}.")

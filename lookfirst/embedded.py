"""The resolver inside another process: `lookfirst mcp`, the one-shot commands and feed downloads."""

import os
from collections.abc import Callable
from dataclasses import replace

from engine.lookup import OWNER, Caller, ResolverUnavailable
from feeds.policy import Policy
from feeds.settings import FilterSettings
from lookfirst.assembly import resolver_for, rules_for
from lookfirst.lists import saved_policy
from lookfirst.lookups import OwnLookup
from lookfirst.settings import Settings
from resolver.answer import MAX_SECONDS
from resolver.policy.local_sources import local_records
from resolver.policy.rules import Rules
from resolver.service import Service


def _rules(policy: Policy, settings: Settings) -> Rules:
    return rules_for(settings, policy, local_records(settings.local, settings.listen))


class Embedded:
    def __init__(self, current: Callable[[], tuple[Policy, Settings]], offline: bool) -> None:
        policy, settings = current()
        self._current = current
        self._offline = offline
        self._resolver = resolver_for(settings)
        self._service = Service(self._resolver, _rules(policy, settings), settings.cache, os.urandom(32))

    async def exchange(self, packet: bytes, caller: Caller, past_ads: bool) -> bytes:
        policy, settings = self._current()
        if policy is not self._service.rules.policy:
            self._service.reconfigure(self._resolver, _rules(policy, settings), settings.cache)
        client = self._service.tool_client(caller.group, trusted=caller.trusted, past_ads=past_ads)
        if not self._offline:
            return await self._service.answer(packet, client)
        reply = self._service.answer_now(packet, client)
        if reply is None:
            raise ResolverUnavailable("nothing is looked up offline")
        return reply

    def close(self) -> None:
        self._service.flights.cancel()
        self._resolver.close()


class FeedHosts:
    """Finds the hosts that serve lists. No list applies, since one may name another's host."""

    def __init__(self, settings: Settings) -> None:
        unfiltered = replace(settings, feeds=(), groups=(), filter=FilterSettings(rebind_protection=False))
        policy = saved_policy(unfiltered)
        self._embedded = Embedded(lambda: (policy, unfiltered), offline=False)
        self._lookup = OwnLookup(self._embedded.exchange, MAX_SECONDS)

    async def addresses(self, host: str) -> list[str]:
        try:
            answers = [await self._lookup.resolve(host, record_type, OWNER) for record_type in ("A", "AAAA")]
        except ResolverUnavailable as error:
            raise OSError(f"cannot resolve {host}: {error}") from None
        found = [address for answer in answers for address in answer.addresses]
        if not found:
            reasons = [error.text for error in answers[0].extended_errors if error.text] or [answers[0].rcode]
            raise OSError(f"cannot resolve {host}: {reasons[0]}")
        return found

    def close(self) -> None:
        self._embedded.close()

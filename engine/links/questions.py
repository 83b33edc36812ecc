"""DNS questions that end by a deadline."""

import asyncio

from engine.context import Engine
from engine.lookup import Caller, DnsAnswer, ResolverUnavailable

# Some name servers ignore AAAA questions. They must not use up the time for the whole check.
SECOND_FAMILY_SECONDS = 1.0


def deadline_in(seconds: float) -> float:
    return asyncio.get_running_loop().time() + seconds


async def ask(
    engine: Engine, caller: Caller, name: str, record_type: str, deadline: float, *, past_ads: bool = False
) -> DnsAnswer:
    try:
        async with asyncio.timeout_at(deadline):
            return await engine.lookup.resolve(name, record_type, caller, past_ads=past_ads)
    except TimeoutError:
        raise ResolverUnavailable("no resolver answered in time") from None


async def find_addresses(
    engine: Engine, caller: Caller, name: str, deadline: float, *, past_ads: bool
) -> list[DnsAnswer]:
    """The answer for A and, if it comes, the one for AAAA."""

    async def ask_ipv6() -> list[DnsAnswer]:
        try:
            return [await ask(engine, caller, name, "AAAA", deadline, past_ads=past_ads)]
        except ResolverUnavailable:
            return []

    ipv6 = asyncio.create_task(ask_ipv6())
    try:
        ipv4 = await ask(engine, caller, name, "A", deadline, past_ads=past_ads)
        settled = bool(ipv4.addresses) or ipv4.rcode != "NOERROR"
        await asyncio.wait([ipv6], timeout=SECOND_FAMILY_SECONDS if settled else None)
        answers = [ipv4, *(ipv6.result() if ipv6.done() else [])]
    finally:
        ipv6.cancel()
    if len(answers) == 1 and not settled:
        raise ResolverUnavailable("no resolver answered for its IPv6 addresses")
    return answers

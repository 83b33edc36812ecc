"""A query that waits for an upstream, perhaps at the end of aliases that policy made."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from feeds import faults
from resolver import counters
from resolver.answer import Answer
from resolver.cache import Entry, failure, with_ttl
from resolver.client import Client
from resolver.errors import ResolveError
from resolver.policy.ruling import PROHIBITED, Ruling
from resolver.policy.view import View
from resolver.replies import Replies
from resolver.wire import codes
from resolver.wire.message import RRset
from resolver.wire.query import EDNS_DO, form_of, name_end
from resolver.wire.reply import header_only, render

if TYPE_CHECKING:
    from resolver.service import Service

MAX_LOCAL_ALIASES: Final = 11
_ALIAS_LOOP: Final = ResolveError(codes.EDE_OTHER, "local aliases form a loop")

Respond = Callable[[bytes], None]


def leads_on(ruling: Ruling, rtype: int) -> bool:
    return bool(ruling.alias) and rtype != codes.CNAME and rtype != codes.ANY


class Pending:
    def __init__(
        self, service: "Service", replies: Replies, packet: bytes, client: Client, respond: Respond
    ) -> None:
        self._service = service
        self._replies = replies
        self._packet = packet
        self._client = client
        self._respond = respond
        self._end = name_end(packet)
        self._form = form_of(packet, self._end)
        self._name = packet[12 : self._end].lower()
        self._aliases: list[RRset] = []
        # The name is judged again if the client's view has changed by the time the answer comes.
        self._passed_by: View | None = client.view if client.passed is packet else None

    def proceed(self, entry: Entry | None) -> None:
        try:
            reply = self._step(entry)
        except Exception as error:
            faults.report(error)
            reply = header_only(self._packet, codes.SERVFAIL)
        if reply is not None:
            self._respond(reply)

    def _step(self, entry: Entry | None) -> bytes | None:
        rtype = self._form.rtype
        view = self._service.view_of(self._client)
        if view is None:
            return self._from_ruling(PROHIBITED)
        while view is not self._passed_by:
            ruling = view.rule(self._name, rtype)
            if ruling is None:
                self._passed_by = view
            elif not leads_on(ruling, rtype):
                return self._from_ruling(ruling)
            elif len(self._aliases) == MAX_LOCAL_ALIASES:
                return self._from_entry(failure(self._aliases[0].name, _ALIAS_LOOP, 0))
            else:
                self._aliases.append(RRset(self._name, codes.CNAME, ruling.ttl, ruling.rdatas))
                self._name, entry = ruling.alias, None
        if entry is None:
            key = self._name + self._form.key_suffix
            entry = self._service.fresh_entry(key, rtype)
            if entry is None:
                self._service.flights.wait(key, self._name, rtype, self._client.address, self)
                return None
        ruling = view.screen(self._name, rtype, entry.answer)
        if ruling is not None:
            return self._from_ruling(ruling)
        entry.cleared |= view.bit
        return self._from_entry(entry)

    def _from_ruling(self, ruling: Ruling) -> bytes:
        if not self._aliases or ruling.outcome != counters.LOCAL:
            return self._replies.ruled(self._packet, self._end, self._form, self._client, ruling)
        records = [RRset(self._name, ruling.rtype, ruling.ttl, ruling.rdatas)]
        return self._after_aliases(Answer(ruling.rcode, records, ruling.authority(self._name)), 0)

    def _from_entry(self, entry: Entry) -> bytes:
        if self._aliases and entry.outcome != counters.FAILED:
            return self._after_aliases(entry.answer, entry.second - entry.stored)
        outcome = counters.RESOLVED if entry.outcome == counters.CACHED else entry.outcome
        body = entry.body(self._form.edns == EDNS_DO)
        return self._replies.finish(self._packet, self._end, self._form, self._client, body, outcome)

    def _after_aliases(self, answer: Answer, age: int) -> bytes:
        records = self._aliases + [with_ttl(rrset, max(0, rrset.ttl - age)) for rrset in answer.records]
        authority = [with_ttl(rrset, max(0, rrset.ttl - age)) for rrset in answer.authority]
        body = render(
            self._aliases[0].name, answer.rcode, records, authority, 0, False, answer.ede, answer.ede_text
        )
        return self._replies.finish(self._packet, self._end, self._form, self._client, body, counters.LOCAL)

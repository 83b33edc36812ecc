"""Every change that an operator can make. The console, the REST API and the command line all come here."""

import math
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager

from feeds.errors import UserError
from feeds.settings import DEFAULT_FEEDS, FeedSettings
from mcp_server.keys import DEFAULT_PER_MINUTE, Key, new_key, settings_keys
from mcp_server.store.database import Database
from mcp_server.store.durations import parse_duration, parse_expiry
from mcp_server.store.entries import EVERYONE, Entries, Feed, Group, Pause, Record, Rule
from mcp_server.store.keys import KeyStore
from mcp_server.store.node import Node, View
from mcp_server.store.rules import NotInForce, RuleStore
from mcp_server.store.typed import check_feed_url, new_rule_text, rule_text

MAX_PAUSE_DAYS = 7


class Editor:
    def __init__(self, node: Node, database: Database) -> None:
        self._node = node
        self.rules = RuleStore(database, node.fixed().state_dir)
        self.keys = KeyStore(database, lambda: settings_keys(node.fixed().auth))

    def entries(self) -> Entries:
        try:
            return self.rules.pull().entries
        except NotInForce as error:
            return error.entries

    def choices(self) -> View:
        return self._choices(self.entries())

    def create_key(
        self,
        name: str,
        *,
        tools: Sequence[str] | None = None,
        per_minute: int = DEFAULT_PER_MINUTE,
        expires: str = "",
        group: str = "",
        owner: bool = False,
    ) -> tuple[Key, str]:
        key, secret = new_key(
            name,
            tools=None if tools is None else tuple(tools),
            per_minute=per_minute,
            expires_at=parse_expiry(expires, time.time()),
            group=self._group_named(group, self.entries()),
            owner=owner,
        )
        self.keys.add(key)
        return key, secret

    def set_rules(
        self, action: str, names: Sequence[str], group: str = EVERYONE, *, remove: bool = False
    ) -> list[Rule | UserError]:
        """Return each name's rule, or why it was refused. The rest are stored in one transaction."""
        results: list[Rule | UserError] = []
        # A rule is right or wrong by itself, so the thousands beside it are not checked again.
        with self.rules.editing() as entries:
            group = (self._group_to_clear if remove else self._group_named)(group, entries)
            in_file, denied_to_all = self._file_rules(group), set()
            if group and action == "allow":
                denied_to_all = {name for name, kind in self._file_rules(EVERYONE).items() if kind == "deny"}
                denied_to_all |= {
                    r.name for r in entries.of(Rule) if (r.group, r.action) == (EVERYONE, "deny")
                }
            for typed in names:
                try:
                    rule = Rule(name=typed, action=action, group=group)
                    if not entries.holds(rule):
                        rule = Rule(name=new_rule_text(typed, action), action=action, group=group)
                    if remove and entries.holds(rule):
                        entries.discard(rule)
                    elif rule.name in in_file and remove == (in_file[rule.name] == action):
                        raise _read_only(f"the rule to {in_file[rule.name]} {rule.name}")
                    elif remove:
                        raise UserError(f"there is no rule to {action} {rule.name} for {group or 'everyone'}")
                    elif rule.name in denied_to_all:
                        raise UserError(f"{rule.name} is denied for everyone, and that rule would win")
                    else:
                        entries.put(rule)
                    results.append(rule)
                except UserError as error:
                    results.append(error)
        return results

    def pause(self, duration: str, group: str = EVERYONE) -> Pause:
        seconds = parse_duration(duration)
        if not 0 < seconds <= MAX_PAUSE_DAYS * 86_400:
            raise UserError(f"a pause lasts from a second to {MAX_PAUSE_DAYS} days")
        with self.rules.editing() as entries:
            pause = Pause(until=math.ceil(time.time()) + seconds, group=self._group_named(group, entries))
            entries.put(pause)
        return pause

    def resume(self, group: str = EVERYONE) -> list[Pause]:
        """End one pause, and return those that go on."""
        with self._editing() as entries:
            entries.discard(Pause(until=0, group=self._group_to_clear(group, entries)))
        return entries.of(Pause)

    def add_feed(self, feed: Feed) -> None:
        FeedSettings(name=feed.name, source=feed.source, category=feed.category)  # refuses what is wrong
        for source in feed.source:
            check_feed_url(source)
        with self._editing() as entries:
            if any(each.name.casefold() == feed.name.casefold() for each in self._choices(entries).feeds):
                raise UserError(f"there is already a feed named {feed.name!r}")
            if not any(each.name == feed.name for each in self._node.fixed().feeds):
                entries.put(feed)
            elif feed.source:
                raise UserError(f"{feed.name!r} is a default feed's name; choose another")
            else:
                entries.discard(feed)

    def remove_feed(self, name: str) -> None:
        fixed = self._node.fixed().feeds
        with self._editing() as entries:
            for group in self._choices(entries).groups:
                if name in (group.feeds or ()):
                    raise UserError(f"the group {group.name!r} uses this feed; take it out there first")
            if not any(feed.name == name for feed in fixed):
                entries.discard(Feed(name=name))
            elif fixed == DEFAULT_FEEDS:
                entries.put(Feed(name=name, enabled=False))
            else:
                raise _read_only(f"the feed {name!r}")

    def save_group(self, group: Group, *, new: bool) -> None:
        with self._editing() as entries:
            self._refuse_fixed_group(group.name)
            taken = {each.name.casefold() for each in self._choices(entries).groups}
            if new and group.name.casefold() in taken:
                raise UserError(f"there is already a group named {group.name!r}")
            if unknown := set(group.feeds) - {feed.name for feed in self._choices(entries).feeds}:
                raise UserError(f"there is no feed named {min(unknown)!r}")
            entries.put(group)

    def remove_group(self, name: str) -> None:
        self._refuse_fixed_group(name)
        if users := [key.name for key in self.keys.all() if key.group == name]:
            raise UserError(f"the key {users[0]!r} belongs to this group; delete it first")
        with self._editing() as entries:
            entries.discard(Group(name=name))
            for entry in list(entries):
                if isinstance(entry, Rule | Pause) and entry.group == name:
                    entries.discard(entry)

    def add_record(self, line: str) -> None:
        with self._editing() as entries:
            entries.put(Record(line=line))

    def remove_record(self, line: str) -> None:
        with self._editing() as entries:
            if line in self._node.fixed().records and not entries.holds(Record(line=line)):
                raise _read_only("that record")
            entries.discard(Record(line=line))

    def _file_rules(self, group: str) -> dict[str, str]:
        return {rule_text(rule.name, rule.action): rule.action for rule in self._node.fixed().rules(group)}

    def _choices(self, entries: Entries) -> View:
        """The feeds and groups in force. Rules are left out: there may be thousands to merge."""
        return self._node.merged(Entries([*entries.of(Feed), *entries.of(Group)]))

    def _editing(self) -> AbstractContextManager[Entries]:
        return self.rules.editing(self._node.check)

    def _group_named(self, typed: str, entries: Entries) -> str:
        names = [EVERYONE, *(group.name for group in self._node.fixed().groups)]
        names += [group.name for group in entries.of(Group)]
        for name in (typed,) if typed in names else names:
            if name.casefold() == typed.strip().casefold():
                return name
        raise UserError(f"there is no group {typed!r}; the groups are: {', '.join(names[1:]) or 'none yet'}")

    def _group_to_clear(self, typed: str, entries: Entries) -> str:
        """Rules can outlive a group that left the settings file, and must stay removable."""
        used = any(isinstance(entry, Rule | Pause) and entry.group == typed for entry in entries)
        return typed if used else self._group_named(typed, entries)

    def _refuse_fixed_group(self, name: str) -> None:
        if name == EVERYONE:
            raise UserError("a group needs a name")
        if self._node.fixed().scope(name):
            raise _read_only(f"the group {name!r}")


def _read_only(subject: str) -> UserError:
    return UserError(f"{subject} comes from the settings file; change it there")

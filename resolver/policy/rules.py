"""Everything that one reload puts in force, and the view of it that each client gets."""

from collections.abc import Callable, Sequence
from typing import Final

from feeds.policy import Policy
from feeds.settings import FilterSettings, GroupSettings
from resolver.policy.admission import Admission, Standing
from resolver.policy.local import LocalNames
from resolver.policy.view import Imitated, View
from resolver.settings import AccessSettings

# Views past this many get no bit, and their policy is applied on every query.
_VIEW_BITS: Final = 60
_MAX_VIEWS: Final = 4096


class Rules:
    def __init__(
        self,
        policy: Policy,
        settings: FilterSettings,
        groups: Sequence[GroupSettings],
        local: LocalNames,
        access: AccessSettings,
        lookalike_screen: Callable[[Sequence[str]], Imitated] | None = None,
    ) -> None:
        self.policy = policy
        self.access = access
        self.admission = Admission(access, groups)
        self._settings = settings
        self._groups = {group.name: group for group in groups}
        self._local = local
        self._screens = {
            group.name: lookalike_screen(policy.protected_names(group.name))
            for group in groups
            if group.block_lookalikes and lookalike_screen
        }
        self._views: dict[object, View] = {}
        self._bits_given = 0

    def phase(self, now: float) -> object:
        """Differs from its last value when a schedule or a pause has begun or ended."""
        return [(self.policy.filter(name, now), self._is_paused(name, now)) for name in ("", *self._groups)]

    def view(
        self,
        standing: Standing,
        address: bytes,
        now: float,
        is_private: Callable[[bytes], bool],
        *,
        for_tool: bool,
        past_ads: bool,
    ) -> View:
        rules = self.policy.filter(standing.group, now)
        group = None if rules is self.policy.filter("", now) else self._groups.get(standing.group)
        paused = not for_tool and self._is_paused(standing.group, now)
        if past_ads:
            rules = rules.past_ads()
        key = (rules, paused, for_tool, standing.trusted, rules.client_specific and rules.client_key(address))
        view = self._views.get(key)
        if view is None:
            if len(self._views) >= _MAX_VIEWS:
                self._views.clear()
            self._bits_given += 1
            view = self._views[key] = View(
                bit=1 << self._bits_given if self._bits_given <= _VIEW_BITS else 0,
                rules=None if paused else rules,
                client=address,
                settings=self._settings,
                local=self._local,
                is_private=is_private,
                trusted=standing.trusted,
                allow_only=group is not None and group.allow_only,
                safe_search=self._settings.safe_search or (group is not None and group.safe_search),
                imitated=self._screens.get(group.name) if group and not paused else None,
            )
        return view

    def _is_paused(self, name: str, now: float) -> bool:
        group = self._groups.get(name)
        return now < (group.paused_until if group else self._settings.paused_until)

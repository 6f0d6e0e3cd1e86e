"""Creates the integration's parts and connects them, for the one config entry."""

import time
from collections import Counter
from collections.abc import Mapping
from math import inf

from homeassistant.config_entries import ConfigEntry
from homeassistant.const import EVENT_HOMEASSISTANT_STOP
from homeassistant.core import Context, CoreState, Event, HomeAssistant, callback
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.helpers.start import async_at_started

from ..analysis.report.findings import Finding
from ..bridge.attribution.observer import Observer
from ..bridge.guard import Guard
from ..compiler.policies.policy_config import PolicyConfig
from ..compiler.policies.policy_names import id_of
from ..const import DOMAIN, STARTUP_PATIENCE
from ..loaders.live.registries import read_entity
from ..loaders.secrets.known_secrets import known_secrets
from ..logic.policy import Policy
from ..model.inventory import Inventory
from ..monitor.backends import CheckerSwitch
from ..monitor.episode_tracker import LONGEST_ABSENCE
from ..monitor.episodes import Episode
from ..monitor.watch_state import WatchState
from . import signals
from .caller import Caller
from .conflicts.conflict_manager import ConflictManager
from .fixes.applied_fixes import AppliedFixes
from .guarding.early_calls import EarlyCalls
from .guarding.usage_repairs import UsageRepairs
from .guarding.verdicts import GuardVerdicts
from .maintenance.schedule import MaintenanceSchedule
from .monitoring.backfill import Backfill
from .monitoring.driver import Listeners
from .monitoring.past_store import PastStore, WatcherSnapshot
from .monitoring.policy_editor import PolicyEditor
from .monitoring.policy_loader import Cause, LoaderHooks, PolicyLoader
from .monitoring.policy_status import Status, reasons_unchecked
from .monitoring.policy_switches import PolicySwitches
from .monitoring.switch_calls import SwitchCalls
from .monitoring.watcher import Watcher
from .notifications import alerts, blind_notices, phone_buttons
from .notifications.announcer import Announcer
from .repairs.issue_manager import IssueManager
from .repairs.policy_repairs import PolicyRepairs
from .reporting.live_meter import LiveMeter
from .responses.responder import Responder
from .storage.throttled_store import Stores
from .violations.episode_wording import EpisodeWording
from .violations.open_violations import OpenViolations
from .violations.rewording import Rewording

type HouseRulesEntry = ConfigEntry[RuntimeData]

#: Seconds for which a change to the inventory waits for others.
INVENTORY_DELAY = 5.0


class RuntimeData:
    """The config entry's runtime data: all the parts of the running integration."""

    def __init__(self, hass: HomeAssistant, entry: HouseRulesEntry) -> None:
        self._hass = hass
        self.entry = entry
        #: The policies that can run, by their ids. Some may be switched off.
        self.policies: dict[str, Policy] = {}
        self._stores = stores = Stores(hass)
        self.switches = PolicySwitches(stores)
        self.switch_calls = SwitchCalls(hass)
        self._issues = issues = IssueManager(hass, stores)
        self._observer = observer = Observer(hass, self._contexts, self._async_sighted)
        self._past = PastStore(hass, stores, self._snapshot)
        self._quoted: dict[str, Counter[str]] = {}
        self.watcher = watcher = Watcher(hass, self._listeners())
        self._early_calls = early = EarlyCalls(hass)
        guard = Guard(hass, watcher.async_suppose, observer.commands, early.under_way)
        self.maintenance = maintenance = MaintenanceSchedule(
            hass, stores, watcher.element, self._async_maintenance_changed
        )
        self._responder = Responder(
            hass, stores, issues, observer, guard, watcher, maintenance
        )
        wording = EpisodeWording(hass, watcher.element)
        self._rewording = rewording = Rewording(
            hass, wording, watcher, self._quoted, self._async_readings_changed
        )
        self.violations = OpenViolations(hass, wording, observer.async_blame, rewording)
        self.announcer = announcer = Announcer(
            hass, entry, stores, self.violations, issues, watcher, maintenance
        )
        self._backfill = Backfill(hass, entry, watcher)
        self.policy_repairs = PolicyRepairs(
            hass, entry, issues, self._inputs, announcer.async_refresh
        )
        self.meter = LiveMeter(
            hass, entry, stores, watcher, self.violations, self._may_be_blind
        )
        self.conflicts = ConflictManager(hass, entry, stores, issues, self._inputs)
        self.fixes = AppliedFixes(hass, stores, self.conflicts)
        hooks = LoaderHooks(
            prepare=self._responder.async_prepare,
            stored_state=self._stored_state,
            watched=self._async_watched,
            changed=self._async_policies_changed,
        )
        self.loader = PolicyLoader(hass, entry, watcher, self.switches, hooks)
        self.editor = PolicyEditor(hass, entry, self.loader)
        self.verdicts = GuardVerdicts(hass, guard, self.loader, watcher)
        self._usage_repairs = UsageRepairs(
            hass, entry, issues, lambda: self.policy_config
        )

    @property
    def policy_config(self) -> PolicyConfig:
        """The policies, on or off, and the settings, with the mistakes in the rest."""
        return self.loader.policy_config

    @property
    def is_running(self) -> bool:
        """Whether the policies are being watched."""
        return self.loader.is_running

    def id_of(self, written: str) -> str:
        """Return the id of the policy with a name or a sensor, or what was written."""
        entity = read_entity(self._hass, written, None)
        return id_of(written, self.policies.values(), entity)

    def status(self, policy_id: str) -> Status:
        """Return how a policy stands. It holds only if it can be checked in full."""
        if self.violations.of(policy_id):
            return "broken"
        is_checked = (
            self.is_running
            and self.watcher.checker(policy_id) is not None
            and self.policy_repairs.faults.get(policy_id) == []
            and not self.watcher.unreadable(policy_id)
        )
        return "holds" if is_checked else "unchecked"

    def reasons_unchecked(self, policy_id: str) -> list[str]:
        """Return, as sentences, what keeps a policy from being checked in full."""
        if off := self.switches.off.get(policy_id):
            return [off.sentence]
        name = self.violations.wording.name_with_room
        faults = self.policy_repairs.faults.get(policy_id)
        reasons = faults or reasons_unchecked(self.watcher, policy_id, name)
        return [*map(known_secrets(self._hass).error, reasons)]

    def unchecked(self) -> list[str]:
        """Return the ids of the policies that are unchecked, or that cannot run."""
        named = (each.policy for each in self.policy_config.mistakes if each.policy)
        policy_ids = dict.fromkeys([*self.policies, *named])
        return [each for each in policy_ids if self.status(each) == "unchecked"]

    def caller(self, context: Context) -> Caller:
        """Return who is behind an action: the person if known, else the automation."""
        actor = self._observer.actors.of(context)
        name = (actor.person or actor.name)[:255] if actor else None
        return Caller(name, context.user_id)

    async def async_load(self) -> None:
        """Restore what was stored."""
        await self._stores.async_load()
        self._backfill.known = self._past.known_meanings()
        await self.editor.async_load()

    async def async_erase(self) -> None:
        """Delete what was stored."""
        await self._stores.async_erase()

    @callback
    def async_start_when_ready(self) -> None:
        """Start once Home Assistant has, so as not to delay it or mistake its state."""
        hass, on_unload = self._hass, self.entry.async_on_unload
        booting = hass.state is not CoreState.running

        async def async_start(_hass: HomeAssistant) -> None:
            patient_until = time.time() + STARTUP_PATIENCE if booting else -inf
            self.policy_repairs.patient_until = patient_until
            self.verdicts.patient_until = patient_until
            self._issues.async_prune(alerts.PREFIX)
            self.announcer.notices.not_before = patient_until + LONGEST_ABSENCE
            self.announcer.messenger.not_before = patient_until
            await self.loader.async_start(patient_until, self._past.stored)
            if self.is_running:
                self.conflicts.async_start()
                self._usage_repairs.async_start(patient_until)

        on_unload(self._early_calls.async_listen())
        self.loader.async_listen()
        on_unload(async_at_started(hass, async_start))
        on_unload(self._issues.async_follow_ignores(self._async_ignored))
        for stop in self.announcer.settings.async_listen():
            on_unload(stop)
        on_unload(hass.bus.async_listen(phone_buttons.EVENT, self._async_pressed))
        on_unload(hass.bus.async_listen(EVENT_HOMEASSISTANT_STOP, self._async_stop))

    async def async_unload(self) -> None:
        """Stop, and take down every repair and notification."""
        await self._async_stop()
        self._issues.async_prune("")

    async def _async_stop(self, _event: Event | None = None) -> None:
        """Stop before devices do, since their going would look like violations."""
        if self.loader.has_stopped:
            return
        self._past.async_finish()
        self.loader.async_stop()
        self.meter.async_stop()
        self._backfill.async_stop()
        self.maintenance.async_stop()
        self._rewording.async_stop()
        self._responder.async_stop()
        self._observer.async_stop()
        self.announcer.async_stop()
        self.policy_repairs.job.async_stop()
        self._usage_repairs.job.async_stop()
        self.conflicts.async_stop()
        await self._stores.async_close()
        await self.conflicts.async_close()

    def _listeners(self) -> Listeners:
        return Listeners(
            episode=self._async_episode,
            blindness=self._async_readings_changed,
            inventory=self._async_inventory_changed,
            renaming=self._async_renamed,
            failure=self._async_policy_failed,
            switch=self._async_switched,
            change=self._observer.async_changed,
            awaited=self._observer.commands.awaited,
            requote=self._async_requote,
            quoted=self._quoted,
            past=self._past.async_changed,
        )

    def _snapshot(self, traces: bool) -> WatcherSnapshot | None:
        return self.watcher.snapshot(traces) if self.is_running else None

    def _stored_state(self, policy_id: str) -> WatchState:
        past = self._past.watch_state(policy_id)
        stored = self.announcer.episode_store.stored_state(policy_id, past)
        # A clock that is behind what was stored has yet to be set.
        return stored.shifted(min(time.time() - stored.time, 0))

    @callback
    def _async_watched(self, cause: Cause) -> None:
        policy_config = self.loader.in_force
        self._observer.async_follow(policy_config.thresholds)
        self._early_calls.async_stop()
        self._responder.async_follow(
            policy_config, afresh=cause in ("start", "reload", "edit")
        )
        self._async_policies_changed()

        def is_over(policy_id: str) -> bool:
            return policy_id in self.policies or not policy_config.mistakes

        self._past.async_forget(is_over)
        self.announcer.episode_store.async_forget(is_over)
        self._backfill.async_follow(policy_config, self.policy_repairs.patient_until)
        for episode in [each.episode for each in self.violations.dormant.values()]:
            if episode.policy.id in self.switches.off:  # It is from before a crash.
                self._async_episode(episode.ended(time.time(), "switched_off"))
        self.switches.async_keep(self.policy_config.may_have)
        self.announcer.async_resume(give_up=not policy_config.mistakes)
        self.maintenance.async_places_changed()
        self.policy_repairs.async_backend_failed(None)
        self.policy_repairs.job.async_request(0)
        self.conflicts.job.async_request(0)

    @callback
    def _async_policies_changed(self) -> None:
        self.policies = {policy.id: policy for policy in self.policy_config.policies}
        self.announcer.settings.async_follow(self.policy_config)
        self.announcer.async_follow({p.id: p for p in self.loader.in_force.policies})
        self.announcer.async_refresh(*self.switches.off)
        self.meter.async_follow()
        async_dispatcher_send(self._hass, signals.POLICY_CONFIG)

    @callback
    def _async_episode(self, episode: Episode) -> None:
        violation = self.announcer.async_announce(episode)
        self._responder.async_respond(violation)
        self.meter.async_record(violation)

    @callback
    def _async_readings_changed(self, policy_id: str) -> None:
        self.announcer.async_refresh_readings(policy_id)

    @callback
    def _async_requote(self, entity_id: str) -> None:
        self.announcer.async_refresh_readings(*self._rewording.changed(entity_id))

    @callback
    def _async_sighted(self, finding: Finding) -> None:
        self._responder.async_sighted(finding)
        self.conflicts.async_sighted(finding)

    @callback
    def _async_policy_failed(self, policy: Policy, error: Exception) -> None:
        self.loader.async_drop(policy, error)
        cause = self.policy_config.mistakes[-1].explanation
        self.announcer.async_tell_of_stop(policy, cause)
        self.policy_repairs.job.async_request(0)

    @callback
    def _async_switched(self, switch: CheckerSwitch) -> None:
        error = switch.error and type(switch.error).__name__
        note = self.loader.reconfigurer.note
        note("checker", old=switch.old, new=switch.new, error=error)
        if switch.error:
            self.policy_repairs.async_backend_failed(switch.error)

    @callback
    def _async_inventory_changed(self) -> None:
        if self.is_running:
            self.meter.async_described()
            self.policy_repairs.job.async_request_at_leisure(INVENTORY_DELAY)
            self.conflicts.job.async_request_at_leisure(INVENTORY_DELAY)
            self.maintenance.async_places_changed()

    @callback
    def _async_maintenance_changed(self, by: Caller) -> None:
        self.announcer.silences.async_review_all(by)
        self.announcer.async_refresh(*self.policies)
        self._responder.async_review_holds()

    @callback
    def _async_pressed(self, event: Event) -> None:
        self.announcer.async_pressed(event.data, self.caller(event.context))

    @callback
    def _async_ignored(self, issue_id: str) -> None:
        if issue_id == blind_notices.ISSUE_ID:
            self.announcer.notices.async_ignored(issue_id in self._issues.store.ignored)
        async_dispatcher_send(self._hass, signals.CONFLICTS)

    @callback
    def _async_renamed(self, new_ids: Mapping[str, str]) -> None:
        self.announcer.async_rename(new_ids)
        self.loader.async_renamed(new_ids)

    def _may_be_blind(self, policy_id: str) -> bool:
        return self.policy_repairs.faults.get(policy_id) != []

    def _inputs(self) -> tuple[PolicyConfig, Inventory]:
        return self.loader.in_force, self.watcher.inventory()

    def _contexts(self) -> set[str]:
        return self.watcher.contexts()


def loaded_data(hass: HomeAssistant) -> RuntimeData | None:
    """Return the runtime data, if the policies have been read."""
    entries: list[HouseRulesEntry] = hass.config_entries.async_loaded_entries(DOMAIN)
    return next((entry.runtime_data for entry in entries), None)


def running_data(hass: HomeAssistant) -> RuntimeData | None:
    """Return the runtime data, if the policies are being watched."""
    runtime = loaded_data(hass)
    return runtime if runtime and runtime.is_running else None

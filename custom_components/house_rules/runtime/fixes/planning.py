"""Works out what saving a fix would replace, or why the editor could not save it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er

from ...analysis.node_edits import NodeEdit
from ...analysis.report.findings import Fix
from ...analysis.report.revisions import Versions
from ...analysis.report.wording import sentence
from ...check.yaml_changes import edited, is_in_blueprint
from ...model.configuration import Routine
from ...model.yaml_nodes import descendants, plain
from .editor_file import (
    FILE_NAMES,
    CannotSave,
    EditorFile,
    includes_automations,
    read_editor_file,
)
from .saving import Replacement, editor_for


def own_id_of(hass: HomeAssistant, routine: Routine) -> str | None:
    """Return the id by which the editor knows an automation or script, if any."""
    if routine.domain == "script":
        entry = er.async_get(hass).async_get(routine.entity_id)
        return entry.unique_id if entry else None
    return str(routine.config.get("id") or "") or None


class Planner:
    """A planner of fixes against the editor's files, as they were when it was made."""

    def __init__(self, hass: HomeAssistant, routines: Mapping[str, Routine]) -> None:
        self._hass, self._routines = hass, routines
        self._folder = hass.config.config_dir
        self._files: dict[str, EditorFile] = {}
        self._is_included = False

    async def async_read(self) -> Self:
        """Read the files."""
        run = self._hass.async_add_executor_job
        for domain in FILE_NAMES:
            self._files[domain] = await run(read_editor_file, self._folder, domain)
        self._is_included = await run(includes_automations, self._folder)
        return self

    def plan(self, fix: Fix) -> list[Replacement]:
        """Return what a fix replaces, or raise `CannotSave`."""
        return [self._replacement(revision.versions) for revision in fix.revisions]

    def obstacle(self, fix: Fix) -> str | None:
        """Return why a fix cannot be applied, or None if it can."""
        try:
            self.plan(fix)
        except CannotSave as error:
            return str(error)
        return None

    def _replacement(self, versions: Versions) -> Replacement:
        if versions.before is None:
            replacement = self._addition(versions)
        elif routine := self._routines.get(versions.key):
            replacement = self._edit(routine, versions)
        else:
            raise CannotSave("It changes a policy's response, not an automation.")
        if versions.gains_secret:
            raise CannotSave(
                f"It would write a secret into {FILE_NAMES[versions.domain]}."
            )
        return replacement

    def _addition(self, versions: Versions) -> Replacement:
        editor_for(self._hass, versions.domain)
        file, title = self._files[versions.domain], f"“{versions.after['alias']}”"
        is_loaded = any(self._is_in(file, each) for each in self._routines.values())
        if not (is_loaded or self._is_included):
            raise CannotSave(f"Your configuration does not include {file.name}.")
        if file.entry(versions.key) is not None:
            raise CannotSave(f"{file.name} already has an automation with this id.")
        return Replacement(versions.domain, versions.key, title, None, versions.after)

    def _edit(self, routine: Routine, versions: Versions) -> Replacement:
        editor_for(self._hass, routine.domain)
        file, title = self._files[routine.domain], routine.title
        # A script that is made from a blueprint has that for its location.
        if not (self._is_in(file, routine) or is_in_blueprint(routine.location)):
            raise _because(f"{title} is not in {file.name}, where the editor saves")
        if (own_id := own_id_of(self._hass, routine)) is None:
            raise _because(f"{title} has no id, which the editor needs")
        if versions.after is None:
            raise CannotSave(
                "The editor cannot tell two automations with one id apart."
            )
        if (stored := file.entry(own_id)) is None:
            raise _because(f"the editor does not find {title} in {file.name}")
        if (new := _revised(stored, versions)) is None:
            raise _because(f"{title} in {file.name} is not as it was analysed")
        return Replacement(routine.domain, own_id, title, plain(stored), plain(new))

    def _is_in(self, file: EditorFile, routine: Routine) -> bool:
        place = routine.location
        return place is not None and Path(place.file) == Path(self._folder, file.name)


def _because(reason: str) -> CannotSave:
    return CannotSave(sentence(reason))


def _revised(stored: Any, versions: Versions) -> Any:
    """Return a file's entry with a fix made, or None if the fix is for another."""
    before = _as_loaded(versions.before)
    if not versions.is_input:
        return versions.after if _as_loaded(stored) == before else None
    inputs = descendants(stored.get("use_blueprint"))
    found = [
        n for n in inputs if isinstance(n, dict | list) and _as_loaded(n) == before
    ]
    if len(found) != 1:
        return None
    return edited(stored, [NodeEdit(found[0], (versions.after,), "")])


def _as_loaded(node: Any) -> Any:
    """Return YAML with `service` renamed, as Home Assistant does where it loads it."""
    if isinstance(node, dict):
        return {
            "action" if k == "service" else k: _as_loaded(v) for k, v in node.items()
        }
    return [*map(_as_loaded, node)] if isinstance(node, list) else node

"""Saves automations and scripts with Home Assistant's own editing: all, or none."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, NamedTuple

import probatio as vol
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.util.file import WriteError, write_utf8_file_atomic
from homeassistant.util.yaml import dump, parse_yaml

from ...loaders.live.internals import ConfigEditor, config_editor
from ...loaders.secrets.known_secrets import known_secrets
from ...model.yaml_nodes import plain
from .editor_file import CannotSave, EditorFile, read_editor_file


class Replacement(NamedTuple):
    """One entry of an editor's file, as it must be now and as it is to be."""

    domain: str
    own_id: str
    #: What the user calls it.
    title: str
    #: None where there is no such entry.
    old: Any
    new: Any

    def reversed(self) -> Replacement:
        """Return the replacement that undoes this."""
        return self._replace(old=self.new, new=self.old)


def editor_for(hass: HomeAssistant, domain: str) -> ConfigEditor:
    """Return the editor of automations or of scripts, or raise `CannotSave`."""
    if editor := config_editor(hass, domain):
        return editor
    raise CannotSave(f"Home Assistant has no editor for {domain.replace('_', ' ')}s.")


async def async_validate(hass: HomeAssistant, wanted: Sequence[Replacement]) -> None:
    """Raise `CannotSave` unless the editor would accept each new entry."""
    for each in wanted:
        editor = editor_for(hass, each.domain)
        try:
            await editor.validate(each.own_id, plain(each.new))  # It edits its input.
        except (vol.Invalid, HomeAssistantError) as error:
            cause = known_secrets(hass).error(str(error))
            message = f"Home Assistant would not load {each.title}: {cause}"
            raise CannotSave(message) from error


async def async_save(hass: HomeAssistant, wanted: Sequence[Replacement]) -> None:
    """Make all the replacements, or raise `CannotSave` and leave the files alone."""
    editors = {d: editor_for(hass, d) for d in sorted({each.domain for each in wanted})}
    async with AsyncExitStack() as locks:
        for editor in editors.values():
            await locks.enter_async_context(editor.lock)
        await hass.async_add_executor_job(
            _write, hass.config.config_dir, editors, wanted
        )


async def async_reload(hass: HomeAssistant, saved: Sequence[Replacement]) -> None:
    """Have Home Assistant load what was saved, as it does after its editor."""
    for each in saved:
        action = "delete" if each.new is None else "create_update"
        try:
            await editor_for(hass, each.domain).reload(action, each.own_id)
        except HomeAssistantError as error:
            cause = known_secrets(hass).error(str(error))
            message = f"It is saved, but Home Assistant could not reload: {cause}"
            raise HomeAssistantError(message) from error


def _write(
    folder: str, editors: Mapping[str, ConfigEditor], wanted: Sequence[Replacement]
) -> None:
    files = [read_editor_file(folder, domain) for domain in editors]
    texts = [_new_text(file, editors[file.domain], wanted) for file in files]
    for done, (file, text) in enumerate(zip(files, texts, strict=True)):
        try:
            write_utf8_file_atomic(str(Path(folder, file.name)), text)
        except WriteError as error:
            for written in files[:done]:
                write_utf8_file_atomic(str(Path(folder, written.name)), written.text)
            raise CannotSave(f"{file.name} cannot be written.") from error


def _new_text(
    file: EditorFile, editor: ConfigEditor, wanted: Sequence[Replacement]
) -> str:
    data = plain(file.data)
    for each in (each for each in wanted if each.domain == file.domain):
        if file.entry(each.own_id) != each.old:
            raise CannotSave(
                f"Nothing was saved, as {each.title} has changed meanwhile."
            )
        if each.new is None:
            editor.delete(data, each.own_id)
        else:
            editor.put(data, each.own_id, plain(each.new))
    # Home Assistant's writer drops ": null" at the end of a line, even inside text.
    if parse_yaml(text := dump(data)) != data:
        raise CannotSave(f"A save would alter other text in {file.name}.")
    return text

"""Copies our blueprints into the user's configuration, which HACS does not do."""

from pathlib import Path

from homeassistant.components.automation.config import AUTOMATION_BLUEPRINT_SCHEMA
from homeassistant.components.automation.helpers import async_get_blueprints
from homeassistant.components.blueprint.errors import FileAlreadyExists
from homeassistant.components.blueprint.models import Blueprint
from homeassistant.core import HomeAssistant
from homeassistant.util.json import JsonObjectType
from homeassistant.util.yaml import load_yaml_dict

from ..const import DOMAIN
from .action_errors import failed_call

FOLDER = Path(__file__).parents[1] / "blueprints"


async def async_install_blueprints(hass: HomeAssistant) -> JsonObjectType:
    """Add those that are missing, and return the paths `installed` and `kept`."""
    installed, kept = list[str](), list[str]()
    for path, blueprint in (await hass.async_add_executor_job(_read)).items():
        try:
            await async_get_blueprints(hass).async_add_blueprint(blueprint, path)
        except FileAlreadyExists:
            kept.append(path)
        except OSError as error:
            raise failed_call(
                "blueprint_not_written", path=path, error=str(error)
            ) from error
        else:
            installed.append(path)
    return {"installed": [*installed], "kept": [*kept]}


def _read() -> dict[str, Blueprint]:
    return {
        f"{DOMAIN}/{path.name}": Blueprint(
            load_yaml_dict(path), schema=AUTOMATION_BLUEPRINT_SCHEMA
        )
        for path in sorted(FOLDER.glob("*.yaml"))
    }

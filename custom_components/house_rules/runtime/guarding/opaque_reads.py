"""Says whether an untranslated template or condition may read some entities."""

import logging
import re
from collections.abc import Collection

from homeassistant.core import HomeAssistant
from homeassistant.helpers.template import Template

from ...logic.formula import Opaque
from ...model.inventory import Area, Entity

_LOGGER = logging.getLogger(__name__)
_COMPUTES_AN_ID = re.compile(
    r"""\bexpand\b|\b(states|is_state|is_state_attr|state_attr|has_value)\b"""
    r"""(?!\(\s*(['"])\w+\.\w+\2\s*[,)])"""
)


def may_read(
    hass: HomeAssistant, elements: Collection[Entity | Area], node: Opaque
) -> bool:
    """Return whether a formula may read an entity other than through its inputs."""
    entities = [each for each in elements if isinstance(each, Entity)]
    if node.kind == "condition":
        words = set(re.findall(r"[\w.]+", node.source))
        return any(not words.isdisjoint(_ways_to_target(each)) for each in entities)
    if node.names:  # Rendering it for each binding would take too long.
        words = set(re.findall(r"\w+\.\w+", node.source))
        is_named = any(each.id in words for each in entities)
        return is_named or bool(_COMPUTES_AN_ID.search(node.source))
    rendered = Template(node.source, hass).async_render_to_info(
        log_fn=lambda _level, message: _LOGGER.debug("%s", message)
    )
    return any(rendered.filter(each.id) for each in entities)


def _ways_to_target(entity: Entity) -> tuple[str | None, ...]:
    places = entity.device, entity.area, entity.floor
    labels = entity.labels | entity.inherited_labels
    return entity.id, entity.registry_id, *places, *labels

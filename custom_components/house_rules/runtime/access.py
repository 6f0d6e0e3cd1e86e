"""Who may see violations and answer them: admins, and the users that they chose."""

from homeassistant.auth.models import User
from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import Unauthorized, UnknownUser

from ..const import CONF_USERS, DOMAIN


def chosen_users(hass: HomeAssistant) -> list[str]:
    """Return the ids of the users who are chosen in the options at this moment."""
    entries = hass.config_entries.async_entries(DOMAIN, include_disabled=False)
    return [each for entry in entries for each in entry.options.get(CONF_USERS, ())]


def has_access(hass: HomeAssistant, user: User) -> bool:
    """Return whether a user may see Now and History, acknowledge and snooze."""
    return user.is_admin or (user.is_active and user.id in chosen_users(hass))


async def async_require_access(hass: HomeAssistant, context: Context) -> None:
    """Refuse an action of a user who has no access. An automation has no user."""
    if context.user_id:
        if (user := await hass.auth.async_get_user(context.user_id)) is None:
            raise UnknownUser(context)
        if not has_access(hass, user):
            raise Unauthorized(context)

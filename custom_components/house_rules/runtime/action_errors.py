"""The errors, with translated messages, that the actions raise."""

from homeassistant.exceptions import HomeAssistantError, ServiceValidationError

from ..const import DOMAIN


def invalid_call(key: str, **placeholders: str) -> ServiceValidationError:
    """Return the error for a wrong call. `key` names its translated message."""
    return ServiceValidationError(
        translation_domain=DOMAIN,
        translation_key=key,
        translation_placeholders=placeholders,
    )


def failed_call(key: str, **placeholders: str) -> HomeAssistantError:
    """Return the error for a valid call that could not be carried out."""
    return HomeAssistantError(
        translation_domain=DOMAIN,
        translation_key=key,
        translation_placeholders=placeholders,
    )

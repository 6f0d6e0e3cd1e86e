"""The error that an action raises when it is called wrongly."""

from homeassistant.exceptions import ServiceValidationError

from ..const import DOMAIN


def invalid_call(key: str, **placeholders: str) -> ServiceValidationError:
    """Return an error whose message is under this key in the translations."""
    return ServiceValidationError(
        translation_domain=DOMAIN,
        translation_key=key,
        translation_placeholders=placeholders,
    )

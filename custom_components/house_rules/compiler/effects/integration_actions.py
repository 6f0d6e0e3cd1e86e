"""Tables of the actions that set no entity, or set those of another domain."""

from ...logic import build
from ...logic.formula import Const, Formula
from . import terms
from .entity_actions import EFFECTS
from .terms import Effect, EntityCall, amount, attribute, flag, is_in, state, when, word

#: The integrations whose actions only notify, query or call something external.
#: Whatever that causes comes back as an event like any other.
INERT_DOMAINS = {
    *("ai_task", "assist_satellite", "awtrix", "backup", "browser_mod"),
    *("calendar", "cast", "cloud", "conversation", "downloader", "ffmpeg"),
    *("file", "frontend"),
    *("google_assistant", "google_generative_ai_conversation", "google_sheets"),
    *("google_assistant_sdk", "hassio", "html5", "ifttt", "image", "llmvision"),
    *("logbook", "logger", "matrix", "mobile_app", "mqtt", "notify", "ntfy"),
    *("open_epaper_link", "openai_conversation", "persistent_notification"),
    *("pushover", "recorder", "repairs", "rest_command", "schedule", "shell_command"),
    *("shopping_list", "system_log", "telegram_bot", "todo", "tts", "wake_on_lan"),
    *("noonlight", "watchman", "weather", "webrtc"),
}

INERT_ACTIONS = {
    *("camera.play_stream", "camera.record", "camera.snapshot"),
    *("homeassistant.check_config", "homeassistant.restart", "homeassistant.stop"),
    *("homeassistant.save_persistent_states", "homeassistant.update_entity"),
    *("media_player.browse_media", "media_player.search_media"),
    *("scene.create", "scene.delete"),
    # Keys of remote controls.
    *("androidtv.adb_command", "kodi.call_method", "remote.send_command"),
    *("webostv.button", "webostv.command"),
    # Settings that a device or an integration keeps to itself.
    "adaptive_lighting.change_switch_settings",
    "adaptive_lighting.set_manual_control",
    *("sonos.snapshot", "zwave_js.ping", "zwave_js.refresh_value"),
    *("zwave_js.bulk_set_partial_config_parameters", "zwave_js.set_config_parameter"),
}

#: The actions whose entities are under a key of the data. Without it, only the
#: integration knows them.
TARGET_IN = {"adaptive_lighting.apply": "lights"}

#: The actions that set no entity if a key of their data has one of some values.
SETTINGS = dict.fromkeys(
    ("zwave_js.set_value", "zwave_js.multicast_set_value"),
    ("command_class", ("112", "135")),  # Configuration, and indicators.
)


def _armed(call: EntityCall) -> Formula:
    mode = word("mode")(call) or Const("away")
    return terms.per_case(lambda m: build.apply("concat", Const("armed_"), m), mode)


_ADAPTS = terms.incidentally(attribute("brightness", terms.unforeseeable("brightness")))
_CLEANS = ("vacuum", EFFECTS["vacuum"]["start"])
_PLAYS = ("media_player", EFFECTS["media_player"]["play_media"])

#: The actions that set another integration's entities: the domain, and the effect.
CROSS_DOMAIN_EFFECTS: dict[str, tuple[str, Effect]] = {
    "adaptive_lighting.apply": (
        "light",
        when(
            flag("turn_on_lights"),
            terms.both(state("on"), _ADAPTS),
            when(is_in("on"), _ADAPTS),
        ),
    ),
    "alarmo.arm": ("alarm_control_panel", state(_armed)),
    "alarmo.disarm": ("alarm_control_panel", state("disarmed")),
    "media_extractor.play_media": _PLAYS,
    "music_assistant.play_media": _PLAYS,
    **dict.fromkeys(
        ("tado.set_climate_timer", "tado_ce.set_climate_timer"),
        ("climate", EFFECTS["climate"]["set_temperature"]),
    ),
    "utility_meter.reset": ("sensor", state("0")),
    "utility_meter.calibrate": ("sensor", state(amount("value"))),
    **{
        f"{integration}.vacuum_clean_{part}": _CLEANS
        for integration in ("dreame_vacuum", "xiaomi_miio")
        for part in ("segment", "zone")
    },
}

"""Tables of the actions that set no entity, or set those of another domain."""

from ...logic import build
from ...logic.formula import TRUE, Const, Formula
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
    *("harmony.change_channel", "webostv.button", "webostv.command"),
    # Settings that a device or an integration keeps to itself.
    "adaptive_lighting.change_switch_settings",
    "adaptive_lighting.set_manual_control",
    *("sonos.snapshot", "zwave_js.ping", "zwave_js.refresh_value"),
    *("zwave_js.bulk_set_partial_config_parameters", "zwave_js.set_config_parameter"),
    *("alarmdecoder.alarm_toggle_chime", "denonavr.update_audyssey"),
    *("ecobee.set_dst_mode", "ecobee.set_mic_mode", "ecobee.set_occupancy_modes"),
    *("fully_kiosk.load_url", "fully_kiosk.start_application", "kodi.add_to_playlist"),
    *("schlage.add_code", "schlage.delete_code", "sonos.update_alarm"),
    *("tado.set_climate_temperature_offset", "tado.add_meter_reading"),
    *(f"zha.{verb}_lock_user_code" for verb in ("clear", "disable", "enable", "set")),
    *("zwave_js.clear_lock_usercode", "zwave_js.set_lock_usercode"),
    *("zwave_js.delete_credential", "zwave_js.set_credential", "zwave_js.set_user"),
    # Sounds and messages that interrupt nothing for long, like speech.
    *("alexa_devices.send_sound", "chime_tts.say", "elgato.identify"),
    *("icloud.display_message", "icloud.play_sound", "lametric.chart"),
    *("lametric.message", "music_assistant.play_announcement", "reolink.play_chime"),
    *("smlight.play_rtttl", "smtp.send_message", "velbus.set_memo_text"),
    *("xiaomi_aqara.play_ringtone", "xiaomi_aqara.stop_ringtone"),
    *("yolink.play_on_speaker_hub", "zha.warning_device_squawk"),
    # Pictures, and where a camera looks.
    *("blink.record", "blink.save_recent_clips", "blink.save_video"),
    *("blink.trigger_camera", "foscam.ptz", "foscam.ptz_preset", "onvif.ptz"),
    *("frigate.export_recording", "frigate.ptz", "image_processing.scan"),
    *("local_file.update_file_path", "motioneye.snapshot", "reolink.ptz_move"),
    *("unifiprotect.ptz_goto_preset", "verisure.capture_smartcam"),
    # Queries, and requests for fresh readings.
    *("deconz.device_refresh", "kia_uvo.force_update", "kia_uvo.update", "knx.read"),
    *("monoprice.snapshot", "music_assistant.search", "snapcast.snapshot"),
    *("octopus_energy.refresh_intelligent_dispatches", "squeezebox.call_query"),
    *("workday.check_date", "zwave_js.refresh_notifications"),
    "mail_and_packages.update_image",
    # Entries in a calendar, a list or a log, like those of `calendar` and `todo`.
    *("battery_notes.set_battery_replaced", "bring.send_message"),
    *("google.add_event", "google.create_event", "todoist.new_task"),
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


def _changes(*names: str) -> Effect:
    """Return the side effect of setting attributes to what only the device knows."""
    return terms.incidentally(*(attribute(n, terms.unforeseeable(n)) for n in names))


_COLOURS = _changes(
    "brightness", "color_temp_kelvin", "rgb_color", "hs_color", "effect"
)
_RESTORES = terms.incidentally(state(terms.unforeseeable("saved state")))
_SETPOINTS = ("temperature", "target_temp_low", "target_temp_high", "preset_mode")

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
    **dict.fromkeys(
        (
            *("jellyfin.play_media_shuffle", "spotcast.start"),
            *("linkplay.play_preset", "openhome.invoke_pin", "sonos.play_queue"),
        ),
        (
            "media_player",
            terms.both(state("playing"), _changes("source", "media_title")),
        ),
    ),
    "webostv.select_sound_output": (
        "media_player",
        attribute("sound_output", word("sound_output")),
    ),
    **dict.fromkeys(
        ("monoprice.restore", "snapcast.restore", "sonos.restore"),
        (
            "media_player",
            terms.both(
                _RESTORES,
                _changes("volume_level", "is_volume_muted", "source", "media_title"),
            ),
        ),
    ),
    **dict.fromkeys(
        (
            *("rachio.start_watering", "rainbird.start_irrigation"),
            *("rainmachine.start_zone", "yardian.start_irrigation"),
            "switcher_kis.turn_on_with_timer",
        ),
        ("switch", state("on")),
    ),
    "rainmachine.stop_zone": ("switch", state("off")),
    **{
        action: (
            "climate",
            terms.both(attribute("temperature", amount(key)), _changes("preset_mode")),
        )
        for action, key in (
            ("evohome.set_zone_override", "setpoint"),
            ("hive.boost_heating_on", "temperature"),
            ("mypyllant.set_quick_veto", "temperature"),
            ("netatmo.set_temperature_with_end_datetime", "target_temperature"),
            ("netatmo.set_temperature_with_time_period", "target_temperature"),
        )
    },
    **dict.fromkeys(
        (
            *("evohome.clear_zone_override", "hive.boost_heating_off"),
            *("mypyllant.cancel_quick_veto", "netatmo.clear_temperature_setting"),
        ),
        ("climate", _changes(*_SETPOINTS)),
    ),
    "nest.set_fan_timer": ("climate", attribute("fan_mode", "on")),
    "lifx.effect_colorloop": (
        "light",
        when(
            terms.first(flag("power_on"), lambda _: TRUE),
            terms.both(state("on"), _COLOURS),
            when(is_in("on"), _COLOURS),
        ),
    ),
    # It puts the light back as it was before the effect, which may be off.
    "lifx.effect_stop": ("light", terms.both(_RESTORES, _COLOURS)),
    "color_extractor.turn_on": ("light", terms.both(state("on"), _COLOURS)),
    **{
        f"{integration}arm_{mode}_instant": (
            "alarm_control_panel",
            state(f"armed_{mode}"),
        )
        for integration, mode in (
            *(("elkm1.alarm_", mode) for mode in ("home", "night")),
            *(("totalconnect.", mode) for mode in ("away", "home")),
        )
    },
    "alert.turn_off": ("alert", when(is_in("on"), state("off"))),
    "alert.turn_on": ("alert", when(is_in("off"), state("on"))),
    "ecobee.resume_program": ("climate", _changes(*_SETPOINTS, "fan_mode")),
    "ecobee.set_fan_min_on_time": (
        "climate",
        attribute("fan_min_on_time", amount("fan_min_on_time")),
    ),
    **{
        f"yeelight.set_{kind}_scene": ("light", terms.both(state("on"), _COLOURS))
        for kind in ("color", "color_flow", "color_temp", "hsv")
    },
    **dict.fromkeys(
        (
            *("neato.custom_cleaning", "roborock.set_vacuum_goto_position"),
            *("roborock.set_vacuum_zoned_cleaning", "sharkiq.clean_room"),
            *("dreame_vacuum.vacuum_clean_spot", "xiaomi_miio.vacuum_goto"),
        ),
        _CLEANS,
    ),
    "utility_meter.reset": ("sensor", state("0")),
    "utility_meter.calibrate": ("sensor", state(amount("value"))),
    **{
        f"{integration}.vacuum_clean_{part}": _CLEANS
        for integration in ("dreame_vacuum", "xiaomi_miio")
        for part in ("segment", "zone")
    },
}

"""The virtual device of each domain. To support another domain, add a class here."""
# ruff: noqa: RUF012 - Home Assistant declares these attributes

from typing import Any

from homeassistant.components import alarm_control_panel as alarm
from homeassistant.components import (
    button,
    climate,
    cover,
    fan,
    humidifier,
    lawn_mower,
    light,
    lock,
    media_player,
    number,
    remote,
    select,
    siren,
    switch,
    text,
    vacuum,
    valve,
    water_heater,
)
from homeassistant.util import dt as dt_util

from ..logic.functions import number as as_number
from ..model.domain_states import STATES
from .virtual_device import (
    KINDS,
    Device,
    attribute,
    becomes,
    becomes_from,
    does_nothing,
    options,
    sets,
    state,
    state_is,
)

__all__ = ["KINDS"]

_HUGE = 1e9
_MOVING = ("opening", "closing")
_PLAYING = ("playing", "buffering")
_COLOURS = ("color_temp_kelvin", "hs_color", "rgb_color", "xy_color")


def _given(data: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: data[name] for name in names if data.get(name) is not None}


def _temperature_unit() -> Any:
    """Return a property for the temperature unit, which has another name in 2026.12."""
    return property(lambda device: device.hass.config.units.temperature_unit)


class _OnOff(Device):
    """A virtual device whose state is `on` or `off`."""

    is_on = state_is("on")
    async_turn_on = becomes("on")
    async_turn_off = becomes("off")


class Switch(_OnOff, switch.SwitchEntity, domain="switch"):
    """A virtual switch."""


class Siren(_OnOff, siren.SirenEntity, domain="siren"):
    """A virtual siren, which sounds until it is turned off."""

    _attr_supported_features = ~siren.SirenEntityFeature(0)
    available_tones = options("available_tones")


class Remote(_OnOff, remote.RemoteEntity, domain="remote"):
    """A virtual remote control."""

    async_send_command = async_learn_command = async_delete_command = does_nothing
    _attr_supported_features = ~remote.RemoteEntityFeature(0)

    async def async_turn_on(self, **data: Any) -> None:
        activity = {"current_activity": data["activity"]} if "activity" in data else {}
        await self.change(state="on", **activity)


class Light(_OnOff, light.LightEntity, domain="light"):
    """A virtual colour light, which keeps its brightness and colour while it is off."""

    defaults = {"state": "off", "supported_color_modes": ["color_temp", "hs"]}
    _attr_supported_features = ~light.LightEntityFeature(0)
    _attr_supported_color_modes = {
        *map(light.ColorMode, ("color_temp", "hs", "rgb", "xy"))
    }
    brightness = attribute("brightness")
    _saved: dict[str, Any] = {"brightness": 255}

    async def async_turn_on(self, **data: Any) -> None:
        settings = _given(data, "brightness", "effect", *_COLOURS)
        if settings.keys() & _COLOURS:
            settings = dict.fromkeys(_COLOURS) | settings
        await self.change(state="on", **({} if self.is_on else self._saved) | settings)

    async def async_turn_off(self, **_: Any) -> None:
        settings = _given({**self.now.attributes}, "brightness", "effect", *_COLOURS)
        self._saved = self._saved | settings
        await self.change(state="off", **dict.fromkeys(settings))


class Fan(_OnOff, fan.FanEntity, domain="fan"):
    """A virtual fan with a hundred speeds."""

    _attr_supported_features = ~fan.FanEntityFeature(0)
    defaults = {"state": "off", "supported_features": _attr_supported_features}
    percentage = attribute("percentage", 0)
    preset_modes = options("preset_modes")
    async_set_direction = sets("direction")
    async_oscillate = sets("oscillating")
    async_turn_off = becomes("off", percentage=0)

    async def async_turn_on(
        self, percentage: int | None = None, preset_mode: str | None = None, **_: Any
    ) -> None:
        speed = self.percentage or 100 if percentage is None else percentage
        preset = {"preset_mode": preset_mode} if preset_mode else {}
        await self.change(state="on" if speed else "off", percentage=speed, **preset)

    async def async_set_percentage(self, percentage: int) -> None:
        await self.async_turn_on(percentage)

    async def async_set_preset_mode(self, preset_mode: str) -> None:
        await self.async_turn_on(preset_mode=preset_mode)


class Humidifier(_OnOff, humidifier.HumidifierEntity, domain="humidifier"):
    """A virtual humidifier."""

    _attr_supported_features = ~humidifier.HumidifierEntityFeature(0)
    available_modes = options("available_modes")
    async_set_humidity = sets("humidity")
    async_set_mode = sets("mode")


class Cover(Device, cover.CoverEntity, domain="cover"):
    """A virtual blind or gate, which never reports `opening` or `closing`."""

    _attr_supported_features = ~cover.CoverEntityFeature(0)
    defaults = {"state": "closed", "supported_features": _attr_supported_features}
    is_opening, is_closing = map(state_is, _MOVING)
    is_closed = state_is("closed")
    current_cover_position = attribute("current_position")
    current_cover_tilt_position = attribute("current_tilt_position")
    async_open_cover = becomes("open", current_position=100)
    async_close_cover = becomes("closed", current_position=0)
    async_open_cover_tilt = becomes(current_tilt_position=100)
    async_close_cover_tilt = becomes(current_tilt_position=0)
    async_set_cover_tilt_position = sets("current_tilt_position")
    async_stop_cover = becomes_from(_MOVING, "open")
    async_stop_cover_tilt = does_nothing

    async def async_set_cover_position(self, **data: Any) -> None:
        position = data["position"]
        await self.change(
            state="open" if position else "closed", current_position=position
        )


class Valve(Device, valve.ValveEntity, domain="valve"):
    """A virtual valve."""

    _attr_supported_features = ~valve.ValveEntityFeature(0)
    _attr_reports_position = False
    defaults = {"state": "closed", "supported_features": _attr_supported_features}
    is_opening, is_closing = map(state_is, _MOVING)
    is_closed = state_is("closed")
    async_open_valve = becomes("open", current_position=100)
    async_close_valve = becomes("closed", current_position=0)
    async_stop_valve = becomes_from(_MOVING, "open")

    async def async_set_valve_position(self, position: int) -> None:
        new_state = "open" if position else "closed"
        await self.change(state=new_state, current_position=position)


class Lock(Device, lock.LockEntity, domain="lock"):
    """A virtual lock that asks for no code."""

    defaults = {"state": "locked"}
    _attr_supported_features = ~lock.LockEntityFeature(0)
    async_lock = becomes("locked")
    async_unlock = becomes("unlocked")
    async_open = becomes("open")


class AlarmPanel(Device, alarm.AlarmControlPanelEntity, domain="alarm_control_panel"):
    """A virtual alarm control panel that asks for no code."""

    _attr_supported_features = ~alarm.AlarmControlPanelEntityFeature(0)
    _attr_code_arm_required = False
    defaults = {"state": "disarmed", "supported_features": _attr_supported_features}
    async_alarm_disarm = becomes("disarmed")
    async_alarm_arm_home = becomes("armed_home")
    async_alarm_arm_away = becomes("armed_away")
    async_alarm_arm_night = becomes("armed_night")
    async_alarm_arm_vacation = becomes("armed_vacation")
    async_alarm_arm_custom_bypass = becomes("armed_custom_bypass")
    async_alarm_trigger = becomes("triggered")


class _ModeDevice(Device):
    """A virtual device whose state is a mode. Turning it on restores its last mode."""

    _mode: str

    async def async_turn_on(self, **_: Any) -> None:
        was_off = self.now.state in ("off", "standby")
        await self.change(state=self._mode if was_off else self.now.state)

    async def async_turn_off(self, **_: Any) -> None:
        if self.now.state not in ("off", "standby"):
            self._mode = self.now.state
        await self.change(state="off")


class Climate(_ModeDevice, climate.ClimateEntity, domain="climate"):
    """A virtual thermostat."""

    _attr_supported_features = ~climate.ClimateEntityFeature(0)
    _mode = "heat"
    temperature_unit = native_temperature_unit = _temperature_unit()
    hvac_mode = state()
    hvac_modes = options("hvac_modes")
    fan_modes = options("fan_modes")
    preset_modes = options("preset_modes")
    swing_modes = options("swing_modes")
    swing_horizontal_modes = options("swing_horizontal_modes")
    min_temp = attribute("min_temp", -_HUGE)
    max_temp = attribute("max_temp", _HUGE)
    min_humidity = attribute("min_humidity", 0)
    max_humidity = attribute("max_humidity", 100)
    async_set_hvac_mode = sets("state")
    async_set_fan_mode = sets("fan_mode")
    async_set_humidity = sets("humidity")
    async_set_preset_mode = sets("preset_mode")
    async_set_swing_mode = sets("swing_mode")
    async_set_swing_horizontal_mode = sets("swing_horizontal_mode")

    async def async_set_temperature(self, **data: Any) -> None:
        mode = {"state": data["hvac_mode"]} if "hvac_mode" in data else {}
        targets = _given(data, "temperature", "target_temp_low", "target_temp_high")
        await self.change(**mode, **targets)


class WaterHeater(_ModeDevice, water_heater.WaterHeaterEntity, domain="water_heater"):
    """A virtual water heater."""

    _attr_supported_features = ~water_heater.WaterHeaterEntityFeature(0)
    _mode = "on"
    temperature_unit = native_temperature_unit = _temperature_unit()
    operation_list = options("operation_list")
    min_temp = attribute("min_temp", -_HUGE)
    max_temp = attribute("max_temp", _HUGE)
    async_set_operation_mode = sets("state")
    async_turn_away_mode_on = becomes(away_mode="on")
    async_turn_away_mode_off = becomes(away_mode="off")

    async def async_set_temperature(self, **data: Any) -> None:
        mode = {"state": data["operation_mode"]} if "operation_mode" in data else {}
        await self.change(**mode, **_given(data, "temperature"))


class MediaPlayer(_ModeDevice, media_player.MediaPlayerEntity, domain="media_player"):
    """A virtual television or speaker."""

    _attr_supported_features = ~media_player.MediaPlayerEntityFeature(0)
    defaults = {"state": "off", "supported_features": _attr_supported_features}
    _mode = "on"
    volume_level = attribute("volume_level")
    async_media_play = becomes("playing")
    async_media_pause = becomes_from(_PLAYING, "paused")
    async_media_stop = becomes_from((*_PLAYING, "paused", "on", "unknown"), "idle")
    async_mute_volume = sets("is_volume_muted")
    async_select_sound_mode = sets("sound_mode")
    async_select_source = sets("source")
    async_set_repeat = sets("repeat")
    async_set_shuffle = sets("shuffle")
    async_set_volume_level = sets("volume_level")
    async_media_next_track = async_media_previous_track = does_nothing
    async_media_seek = async_clear_playlist = does_nothing
    async_join_players = async_unjoin_player = does_nothing
    state = state()

    async def async_play_media(self, *_: Any, **data: Any) -> None:
        if not data.get("announce"):
            await self.change(state="playing")


class Vacuum(Device, vacuum.StateVacuumEntity, domain="vacuum"):
    """A virtual robot vacuum, which never finishes cleaning or reaches its dock."""

    defaults = {"state": "docked"}
    _attr_supported_features = ~vacuum.VacuumEntityFeature(0)
    fan_speed_list = options("fan_speed_list")
    async_start = async_clean_spot = becomes("cleaning")
    async_pause = becomes_from(("cleaning", "returning"), "paused")
    async_stop = becomes_from(("cleaning", "returning", "paused"), "idle")
    async_return_to_base = becomes_from({*STATES["vacuum"]} - {"docked"}, "returning")
    async_set_fan_speed = sets("fan_speed")
    async_locate = async_send_command = does_nothing


class LawnMower(Device, lawn_mower.LawnMowerEntity, domain="lawn_mower"):
    """A virtual robot mower, which never finishes mowing or reaches its dock."""

    defaults = {"state": "docked"}
    _attr_supported_features = ~lawn_mower.LawnMowerEntityFeature(0)
    async_start_mowing = becomes("mowing")
    async_pause = becomes("paused")
    async_dock = becomes_from({*STATES["lawn_mower"]} - {"docked"}, "returning")


class Number(Device, number.NumberEntity, domain="number"):
    """A virtual `number` entity: a device's numeric setting."""

    defaults = {"state": "unknown"}
    native_value = state(as_number)
    native_min_value = attribute("min", -_HUGE)
    native_max_value = attribute("max", _HUGE)
    async_set_native_value = sets("state")


class Select(Device, select.SelectEntity, domain="select"):
    """A virtual `select` entity: a device's choice of options."""

    defaults = {"state": "unknown"}
    current_option = state()
    async_select_option = sets("state")
    options = options("options")


class Text(Device, text.TextEntity, domain="text"):
    """A virtual `text` entity: a device's text setting."""

    defaults = {"state": ""}
    async_set_value = sets("state")


class Button(Device, button.ButtonEntity, domain="button"):
    """A virtual button, whose state is the time of its last press."""

    defaults = {"state": "unknown"}

    async def _async_press_action(self) -> None:  # type: ignore[misc]
        await self.change(state=dt_util.utcnow().isoformat())

"""The pause button and the status LED, on the Pi's GPIO pins."""

import threading
from contextlib import ExitStack
from typing import Literal

from egolog.config.settings import DeviceSettings
from egolog.errors import EgologError

Light = Literal["on", "off", "blinking"]

_BOUNCE_S = 0.05


class ButtonAndLed:
    """Drives whichever of the two the settings name.

    A configured button that cannot be used is an error, because the wearer would trust it.
    """

    def __init__(self, settings: DeviceSettings) -> None:
        self._pressed, self._light = threading.Event(), "off"
        self._led, self._devices = None, ExitStack()
        if settings.button_pin is None and settings.led_pin is None:
            return
        try:
            from gpiozero import LED, Button

            if settings.button_pin is not None:
                button = Button(settings.button_pin, bounce_time=_BOUNCE_S)
                self._devices.enter_context(button).when_pressed = self._pressed.set
            if settings.led_pin is not None:
                self._led = self._devices.enter_context(LED(settings.led_pin))
        except Exception as error:  # each pin library has exceptions of its own
            self.close()
            raise EgologError(
                f"the button or LED cannot be used ({error}); install egolog[pi] and join the "
                "gpio group, or remove button_pin and led_pin from the settings"
            ) from None

    def was_pressed(self) -> bool:
        """Return whether the button has been pressed since the last call."""
        if pressed := self._pressed.is_set():
            self._pressed.clear()
        return pressed

    def show(self, light: Light) -> None:
        if self._led and light != self._light:
            self._light = light
            {"on": self._led.on, "off": self._led.off, "blinking": self._led.blink}[light]()

    def close(self) -> None:
        self._devices.close()

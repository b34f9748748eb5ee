import pytest

from egolog.config.settings import DeviceSettings, load_settings
from egolog.errors import EgologError


@pytest.fixture
def load(egolog_home):
    def load(text):
        egolog_home.mkdir()
        (egolog_home / "settings.toml").write_text(text)
        return load_settings()

    return load


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ('camera = "PiCamera "', {"camera": "picamera"}),
        ('camera = "Camera: 2"', {"camera": "camera:2"}),
        ('camera = "LOOP:My Day.MP4"', {"camera": "loop:My Day.MP4"}),
        ('record = "All"\nupload = ["Taught"]', {"record": "all", "upload": ("taught",)}),
    ],
)
def test_words_are_understood_in_any_case(load, text, meant):
    assert load(text) == DeviceSettings(**meant)


@pytest.mark.parametrize("camera", ["", "webcam", "camera:usb", "/dev/video0", "play:"])
def test_a_wrong_camera_is_refused_at_loading(load, camera):
    with pytest.raises(EgologError, match=r'settings\.toml: camera is .*"camera:N"'):
        load(f'camera = "{camera}"')

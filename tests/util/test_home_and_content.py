import os

import pytest

from egolog.util.digests import content_digest
from egolog.util.home import home_folder, make_home_folder


def test_an_empty_setting_means_the_default_and_not_the_working_folder(monkeypatch):
    monkeypatch.setenv("EGOLOG_HOME", "")
    assert home_folder().name == "egolog"


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_subfolders_are_private_even_in_a_home_that_is_not(egolog_home):
    egolog_home.mkdir()
    egolog_home.chmod(0o755)
    assert make_home_folder("cache").stat().st_mode & 0o777 == 0o700
    assert egolog_home.stat().st_mode & 0o777 == 0o755


def test_a_digest_follows_every_byte_and_not_the_name(tmp_path):
    content = bytearray(3_000_000)
    (tmp_path / "a").write_bytes(content)
    (tmp_path / "b").write_bytes(content)
    content[1_234_567] = 1
    (tmp_path / "c").write_bytes(content)
    a, b, c = (content_digest(tmp_path / name) for name in "abc")
    assert a == b != c

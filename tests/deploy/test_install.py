"""The real installer, run into a folder, with stand-ins for apt, pip and systemctl."""

import getpass
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the installer is for Linux")

HERE = Path(__file__).parent
WEARER = "daemon" if getpass.getuser() == "root" else getpass.getuser()
SECOND_UNIT = "[Service]\nUser=@USER@\nExecStart=@EGOLOG@ status\n"
TIMER = "[Timer]\nOnBootSec=60\n[Install]\nWantedBy=timers.target\n"


class Board:
    def __init__(self, folder):
        self.root, self.state = folder / "root", folder / "state"
        self.deploy = shutil.copytree(HERE.parents[1] / "deploy", folder / "my clone" / "deploy")
        self.data = self.root / "var/lib/egolog"
        self.units = self.root / "etc/systemd/system"
        self.launcher = self.root / "usr/local/bin/egolog"
        programs = self.root / "usr/bin"
        for made in programs, self.units, self.state / "enabled":
            made.mkdir(parents=True)
        for name in "apt-get", "dpkg", "id", "python3", "runuser", "sync", "systemctl":
            (programs / name).symlink_to(HERE / "stand_in.sh")
        self.set_release("bookworm")
        self.env = {
            "PATH": f"{programs}:{os.defpath}",
            "EGOLOG_TEST_ROOT": self.root,
            "STATE": self.state,
            "SUDO_USER": WEARER,
        }

    def set_release(self, codename):
        (self.root / "etc/os-release").write_text(f"ID=debian\nVERSION_CODENAME={codename}\n")

    def run(self, *words, **env):
        (self.state / "calls").write_text("")
        return subprocess.run(words, env=self.env | env, capture_output=True, text=True)

    def attempt(self, *words, **env):
        return self.run(self.deploy / "install.sh", *words, **env)

    def install(self, *words, **env):
        done = self.attempt(*words, **env)
        assert done.returncode == 0, done.stderr

    def calls(self, start):
        lines = (self.state / "calls").read_text().splitlines()
        return [line for line in lines if line.startswith(start)]

    def enabled(self):
        return {path.name for path in (self.state / "enabled").iterdir()}

    def files(self):
        """Every file's mode, owner and content, and every link's target."""
        return {
            str(path.relative_to(self.root)): str(path.readlink())
            if path.is_symlink()
            else f"{path.stat().st_mode:o} {path.owner()} {path.read_text()}"
            for path in self.root.rglob("*")
            if path.is_symlink() or path.is_file()
        }

    def add_units(self):
        (self.deploy / "egolog-extra.service").write_text(SECOND_UNIT)
        (self.deploy / "egolog-extra.timer").write_text(TIMER)


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path)


@pytest.fixture
def worn(board):
    """Installed, and with data of its wearer's."""
    board.install()
    (board.data / "settings.toml").write_text("rate = 10\n")
    (board.data / "log.sqlite").write_text("a diary")
    return board


def without_release_names(files):
    return sorted(re.sub(r"release-\w{6}", "release", repr(item)) for item in files.items())


@pytest.mark.parametrize("codename", ["bookworm", "trixie"])
def test_a_first_install_starts_the_service_as_the_wearer(board, codename):
    board.set_release(codename)
    board.install("--user", WEARER, SUDO_USER="root")
    unit = (board.units / "egolog.service").read_text()
    assert f"\nUser={WEARER}\n" in unit
    assert f"\nExecStart={board.launcher} daemon\n" in unit
    assert (board.data.owner(), board.data.stat().st_mode & 0o777) == (WEARER, 0o700)
    assert "egolog.service" in board.enabled()
    assert board.calls("systemctl restart egolog.service")


def test_typed_commands_use_the_cache_that_was_warmed(worn):
    worn.run(worn.launcher, "teach", "pill box", LOGIN=WEARER)
    warming, typed = (line.split("|") for line in (worn.state / "runs").read_text().splitlines())
    login, cache, program = warming[:3]
    assert (login, warming[-1]) == (WEARER, "doctor --warm")
    assert Path(cache).parent.owner() == WEARER
    assert typed == [WEARER, cache, program, "2", "teach pill box"]


def test_other_logins_are_refused_unless_they_name_a_folder_of_their_own(worn):
    refused = worn.run(worn.launcher, "pause", LOGIN="root")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert f"belongs to {WEARER}" in refused.stderr
    allowed = worn.run(worn.launcher, "events", LOGIN="root", EGOLOG_HOME="elsewhere")
    assert allowed.stdout.startswith("root||")  # and not with the wearer's cache


def test_a_second_run_gives_the_same_files_and_keeps_the_data(worn):
    before = worn.files()
    (worn.root / "opt/egolog/release-CUTOFF").mkdir()
    (worn.root / "opt/egolog/release-CUTOFF/half").touch()
    worn.install()
    assert worn.files() != before  # it is a new release
    assert without_release_names(worn.files()) == without_release_names(before)
    assert worn.calls("systemctl restart egolog.service")


def test_an_upgrade_leaves_a_disabled_service_off(worn):
    (worn.state / "enabled/egolog.service").unlink()
    worn.install()
    assert "egolog.service" not in worn.enabled()
    assert not worn.calls("systemctl restart egolog.service")


def test_units_come_and_go_with_the_clone(worn):
    before, enabled = without_release_names(worn.files()), worn.enabled()
    worn.add_units()
    worn.install()
    assert (worn.units / "egolog-extra.service").read_text() == (
        f"[Service]\nUser={WEARER}\nExecStart={worn.launcher} status\n"
    )
    assert worn.enabled() == enabled | {"egolog-extra.timer"}
    for unit in worn.deploy.glob("egolog-extra.*"):
        unit.unlink()
    worn.install()
    assert (without_release_names(worn.files()), worn.enabled()) == (before, enabled)


@pytest.mark.parametrize(
    "step", ["apt-get install", "venv --system", "uv export", "simplejpeg", "import pica", "--warm"]
)
def test_a_failed_build_does_not_touch_the_running_install(worn, step):
    before = worn.files()
    done = worn.attempt(FAIL=step)
    assert done.returncode == 1
    assert "the earlier version is still in place" in done.stderr
    assert worn.files() == before
    assert worn.calls("systemctl") == []


def test_an_upgrade_that_does_not_start_is_taken_back(worn):
    before, enabled = worn.files(), worn.enabled()
    worn.add_units()
    with (worn.deploy / "egolog.service").open("a") as unit:
        unit.write("# changed\n")
    done = worn.attempt(FAIL="systemctl restart egolog.service")
    assert done.returncode == 1
    assert "journalctl" in done.stderr
    assert (worn.files(), worn.enabled()) == (before, enabled)
    assert len(worn.calls("systemctl restart egolog.service")) == 2


def test_a_first_install_that_does_not_start_leaves_nothing(board):
    before = board.files()
    assert board.attempt(FAIL="systemctl restart").returncode == 1
    assert (board.files(), board.enabled()) == (before, set())


def test_removing_leaves_the_data_alone(worn):
    kept = {name: file for name, file in worn.files().items() if "egolog" not in name}
    kept |= {name: file for name, file in worn.files().items() if name.startswith("var/lib")}
    for _ in range(2):
        worn.install("--remove")
        assert (worn.files(), worn.enabled()) == (kept, set())


@pytest.mark.parametrize(
    ("words", "env", "cause"),
    [
        ([], {"ARCHITECTURE": "armhf"}, "armhf; egolog's service needs the 64-bit"),
        ([], {"CALLER_ID": "1000"}, "with sudo"),
        ([], {"SUDO_USER": ""}, "name the wearer's login"),
        ([], {"SUDO_USER": "root"}, "must not run as root"),
        (["--user=no-such-login"], {}, "no such login"),
        (["--user", "65534"], {}, "no such login"),
        (["--user"], {}, "usage"),
    ],
)
def test_a_refusal_is_one_line_and_comes_before_any_change(board, words, env, cause):
    done = board.attempt(*words, **env)
    assert done.returncode == 1
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1
    assert not board.calls("apt-get")
    assert not (board.root / "opt").exists()


def test_an_older_system_is_refused(board):
    board.set_release("bullseye")
    assert "bullseye; egolog needs" in board.attempt().stderr
    assert not board.calls("apt-get")


def test_one_wearers_data_is_not_handed_to_another(worn):
    before = worn.files()
    assert f"belongs to {WEARER}, not nobody" in worn.attempt("--user", "nobody").stderr
    assert worn.files() == before


def test_two_runs_do_not_overlap(worn):
    done = worn.run("flock", worn.root / "opt/egolog", worn.deploy / "install.sh")
    assert "another run is under way" in done.stderr
    assert not worn.calls("apt-get")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_systemd_accepts_the_installed_units(worn):
    units = sorted(worn.units.iterdir())
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    # A misspelt setting only earns a warning, as do faults in the machine's own units.
    assert [line for line in done.stderr.splitlines() if "egolog" in line] == []

"""Refusals, profiles and calibration sums that need no window."""

import ast
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import quick
from fake_rig import FakeRig

from hazardlab import experiment, protocols, stimuli
from hazardlab.experiment.rig.calibration import GREYS, fit_gamma
from hazardlab.experiment.rig.display import load_display, profile_path
from hazardlab.experiment.rig.hardware import check_screen, require_psychopy
from hazardlab.experiment.rig.refresh import measure_refresh, wrong_rate
from hazardlab.protocols.errors import UserError


class Screen:
    """Flips on each refresh, or without vsync as soon as it has drawn."""

    def __init__(self, refresh_hz=60, size_px=(2560, 1440), vsync=True):
        self.size_px, self.frame_s, self.vsync, self.time = size_px, 1 / refresh_hz, vsync, 0

    def now(self):
        self.time += 1e-4
        return self.time

    def flip(self, _view):
        waited = (self.time + 1e-9) % self.frame_s if self.vsync else 0
        self.time += self.frame_s - waited + 1e-9
        return self.time


class JitteryScreen:
    """Flips whose times are off by 1 ms (SD), and of which a share miss their refresh."""

    def __init__(self, refresh_hz, seed, dropped=0.0):
        random = np.random.default_rng(seed)
        count = 6 * int(refresh_hz) + 200
        refreshes = np.cumsum(1 + (random.random(count) < dropped))
        self._flips = iter(np.sort(refreshes / refresh_hz + random.normal(0, 0.001, count)).tolist())

    def now(self):
        return self.time

    def flip(self, _view):
        self.time = next(self._flips)
        return self.time


@pytest.mark.parametrize("refresh_hz", [60, 144, 240, 360])
@pytest.mark.parametrize("dropped", [0, 0.005])
def test_fault_a_healthy_screen_with_1_ms_of_jitter_is_accepted(refresh_hz, dropped):
    refused = [wrong_rate(JitteryScreen(refresh_hz, seed, dropped), refresh_hz) for seed in range(500)]
    assert refused == [None] * 500


@pytest.mark.parametrize("actual_hz", [60, 120, 144, 165, 200, 230, 250, 360, 480])
def test_a_jittery_screen_at_the_wrong_rate_is_always_refused(actual_hz):
    measured = [wrong_rate(JitteryScreen(actual_hz, seed), 240) for seed in range(100)]
    assert measured == [pytest.approx(actual_hz, rel=0.005)] * 100


def test_fault_a_scaled_resolution_is_refused():
    with pytest.raises(UserError, match=r"1536 x 864.*2560 x 1440.*scaling at 100%"):
        check_screen(load_display("nominal-27"), Screen(size_px=(1536, 864)))


def test_fault_a_144_hz_screen_that_runs_at_60_is_refused():
    check_screen(load_display("nominal-27"), Screen(59.94))
    with pytest.raises(UserError, match=r"60\.0 Hz.*144 Hz"):
        check_screen(load_display("nominal-27").model_copy(update={"refresh_hz": 144}), Screen(60))


def test_calibration_measures_the_rate_and_notices_missing_vsync():
    assert measure_refresh(Screen(143.86), [], vsync=True) == (143.86, 0)
    with pytest.raises(UserError, match="vsync=False"):
        measure_refresh(Screen(60, vsync=False), [], vsync=True)


@pytest.mark.parametrize("gamma", [1.0, 1.8, 2.2, 2.6])
def test_photometer_readings_give_the_gamma(gamma):
    readings = (0.3 + 120 * np.divide(GREYS, 255) ** gamma).round(1)
    assert fit_gamma(GREYS, readings) == pytest.approx(gamma, abs=0.011)
    assert fit_gamma(GREYS, readings[::-1]) is None


def test_a_missing_profile_gets_its_remedies():
    with pytest.raises(UserError, match=r"hazardlab calibrate.*`display`.*`preview`"):
        load_display(None)
    with pytest.raises(UserError, match="Did you mean 'nominal-27'"):
        load_display("nominal27")
    with pytest.raises(UserError, match="cannot name"):
        profile_path("../elsewhere")


def test_a_screen_smaller_than_the_field_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"53 x 33\.6 cm, smaller.*56 x 30"):
        FakeRig(tmp_path, width_cm=53).run(quick.triangles())


def test_an_unwritable_data_folder_is_refused_before_the_first_screen(rig):
    rig.data.write_text("a file, where a folder is needed")
    with pytest.raises(UserError, match=r"cannot write.*`data`"):
        rig.run(quick.triangles())
    assert not rig.frames


def test_a_keyboard_on_another_clock_is_refused(rig):
    rig.on_page = lambda _: rig.press("left", after=-1000)
    with pytest.raises(UserError, match="response times would be wrong"):
        rig.run(quick.triangles())
    assert not rig.files().events.exists()


def test_a_nominal_profile_marks_the_log_uncalibrated(tmp_path):
    rig = FakeRig(tmp_path, measured=False)
    assert rig.run(quick.triangles(3)).suspect == ["The display was not calibrated, so sizes are nominal."]
    assert rig.files().status()["Calibrated"] is False


@pytest.mark.parametrize("version", [(3, 12, 0), (3, 15, 1)])
def test_a_python_too_new_for_psychopy_gets_the_readmes_install_steps(monkeypatch, version):
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    monkeypatch.setattr(sys, "version_info", version)
    with pytest.raises(UserError, match=r"environment with Python 3\.11") as error:
        require_psychopy()
    steps = str(error.value).rpartition(": ")[2].split(" && ")
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    assert len(steps) == 3 and all(f".venv/bin/{step} &&" in readme for step in steps)


def test_the_source_uses_nothing_that_windows_lacks():
    modules = r"(fcntl|grp|pty|pwd|resource|select|termios|tty)\b"
    calls = (
        r"os\.(fork|get[ug]id|killpg|lockf|fdatasync|O_[A-Z]+)|signal\.(SIG[A-Z]+|alarm|pause)|/(tmp|dev)/"
    )
    paths = [
        path for part in (experiment, protocols, stimuli) for path in Path(part.__file__).parent.rglob("*.py")
    ]
    assert len(paths) > 20
    for path in paths:
        source = ast.unparse(ast.parse(path.read_bytes()))
        assert not re.search(rf"(import|from) {modules}|{calls}", source), path

"""A participant's screen: whether its measured size is plausible, and whether it keeps up its frame rate."""

from hazardlab.experiment.columns import Row
from hazardlab.experiment.web.messages import Monitor, RefusalError
from hazardlab.protocols import Protocol

MIN_SHORT_SIDE_CM, MAX_SHORT_SIDE_CM = 11, 62  # from a 10-inch laptop to a 49-inch television
MIN_FRAME_RATE_HZ = 45  # displays have 50 or more, and a browser that saves power draws 30
FRAME_RATE_WINDOW_S = 5  # of stimulus time
LOW_FRAME_RATE = f"The browser drew under {MIN_FRAME_RATE_HZ} frames a second, so its timing is coarse."


def check_calibration(monitor: Monitor) -> None:
    short_side_cm = min(monitor.width_px, monitor.height_px) / monitor.px_per_cm
    if monitor.measured and not MIN_SHORT_SIDE_CM <= short_side_cm <= MAX_SHORT_SIDE_CM:
        raise RefusalError("bad_calibration")


def describe_display(monitor: Monitor, protocol: Protocol) -> Row:
    """The screen as the sidecar records it. `scale` is what every size is multiplied by, so that all fits."""
    width_cm, height_cm = monitor.width_px / monitor.px_per_cm, monitor.height_px / monitor.px_per_cm
    scale = min(1, width_cm / protocol.field_width_cm, height_cm / protocol.field_height_cm)
    return {
        "name": "browser",
        "measured": monitor.measured,
        "width_px": monitor.width_px,
        "height_px": monitor.height_px,
        "width_cm": round(width_cm, 2),
        "height_cm": round(height_cm, 2),
        "refresh_hz": round(monitor.refresh_hz, 1),
        "scale": round(scale, 4),
    }


class FrameRateMeter:
    """The rate at the start of a run, and then that of each window of stimuli, as throttling can set in."""

    def __init__(self, refresh_hz: float) -> None:
        self.rate_hz = self._refresh_hz = refresh_hz
        self._elapsed_s, self._dropped_count = 0.0, 0

    def add_stimulus(self, duration_s: float, dropped_count: int) -> None:
        self._elapsed_s += duration_s
        self._dropped_count += dropped_count
        if self._elapsed_s >= FRAME_RATE_WINDOW_S:
            self.rate_hz = max(0, self._refresh_hz - self._dropped_count / self._elapsed_s)
            self._elapsed_s, self._dropped_count = 0.0, 0

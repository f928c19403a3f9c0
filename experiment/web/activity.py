"""Who has left during their first session. No platform tells the server, so it goes by their last message."""

import time

from hazardlab.experiment.studies.attendance import Absences
from hazardlab.experiment.web.links import Link
from hazardlab.experiment.web.providers import SessionProvider


class ActivityTracker:
    def __init__(self, provider: SessionProvider, timeout_s: float) -> None:
        self._provider, self._timeout_s = provider, timeout_s
        self._last_seen: dict[str, float] = {}
        self._finished_labels: set[str] = set()  # a cache, as a finished session stays finished

    def mark_active(self, label: str) -> None:
        self._last_seen[label] = time.monotonic()

    def mark_absent(self, label: str) -> None:
        self._last_seen.pop(label, None)

    def get_absences(self, labels: set[str], link: Link) -> Absences:
        """Among `labels`, those whose places a new participant with this link may take."""
        self._finished_labels |= set(filter(self._provider.count_finished, labels - self._finished_labels))
        unfinished, last_seen = labels - self._finished_labels, self._last_seen.copy()
        cutoff = time.monotonic() - self._timeout_s
        active = {label for label in unfinished if last_seen.get(label, cutoff) > cutoff}
        # Prolific starts a submission only for a free place. So someone has left, although their tab is open.
        replaceable = sorted(active, key=last_seen.__getitem__) if link.submission_id else []
        return Absences(frozenset(unfinished - active), tuple(replaceable))

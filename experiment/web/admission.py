"""Who may start or continue which session. These methods read the data directory, so run them in a thread."""

from typing import NamedTuple

from hazardlab.experiment.web.activity import ActivityTracker
from hazardlab.experiment.web.limits import Limits
from hazardlab.experiment.web.links import Link, get_completion
from hazardlab.experiment.web.messages import Layout, RefusalError
from hazardlab.experiment.web.providers import SessionProvider
from hazardlab.experiment.web.roster import Roster
from hazardlab.experiment.web.texts import get_common_language, get_consent, list_key_checks
from hazardlab.experiment.web.wire import Json


class Lookup(NamedTuple):
    label: str | None  # None for a new participant
    final_message: Json | None  # None if there is a session to play


class Admission:
    def __init__(self, provider: SessionProvider, limits: Limits) -> None:
        self._provider, self._limits, self._roster = provider, limits, Roster(provider.data)
        self.activity = ActivityTracker(provider, limits.inactive_s)

    def look_up(self, link: Link, ticket: str) -> Lookup:
        label, is_authenticated = self._roster.identify(link, ticket)
        state = self._provider.get_state(link, label)
        # A platform's later wave has a new submission ID, and browsers clear their storage. So the ID may
        # start a later session, but never enter one that has begun or fetch the code of a finished one.
        needs_ticket = state in ("begun", "finished", "failed_baseline") or link.session == 1
        if needs_ticket and not is_authenticated:
            raise RefusalError("other_browser", f"the ID of sub-{label}, from another browser")
        if state == "new" or state == "begun":
            return Lookup(label, None)
        language = self._get_language(link, label)
        if state == "too_early":
            return Lookup(label, {"type": "refused", "reason": state, "language": language})
        completion = get_completion(self._provider.online, state, link)
        return Lookup(label, {"type": "ended", "ending": state, "language": language} | completion)

    def make_welcome(self, link: Link, label: str | None, layout: Layout) -> Json:
        """What the page shows before the task. If `key_checks` is None, it must enrol first."""
        protocols = self._provider.list_protocols(link, label)
        language = get_common_language(protocols, self._provider.protocol)
        key_checks = [list_key_checks(protocol, layout) for protocol in protocols]
        is_known = all(one.language == language for one in protocols) and all(
            one == key_checks[0] for one in key_checks
        )
        return {
            "type": "welcome",
            "language": language,
            "consent": get_consent(self._provider.online, language) if self.needs_consent(label) else None,
            "key_checks": key_checks[0] if is_known else None,
        }

    def needs_consent(self, label: str | None) -> bool:
        return self._provider.online.consent is not None and not self._roster.has_consented(label)

    def check_capacity(self, link: Link, label: str | None) -> None:
        labels = self._roster.get_labels()
        if label is None and len(labels) >= self._limits.participants:
            raise RefusalError("full", f"a new participant, as there are {len(labels):,} already")
        if not self._provider.is_enrolled(label):
            self._provider.check_capacity(link, self.activity.get_absences(labels, link))

    def register(self, link: Link, ticket: str, known_label: str | None) -> str:
        """Record the browser's ticket and any consent, enrol a new participant, and return their label."""
        label = self._roster.register(link, ticket, self.needs_consent(known_label))
        if not self._provider.is_enrolled(label):
            absences = self.activity.get_absences(self._roster.get_labels(), link)
            try:
                for replaced_label in self._provider.enrol(link, label, absences):
                    self.activity.mark_absent(replaced_label)
            except RefusalError:  # the last place has gone since `check_capacity`
                self._roster.remove(label)
                raise
        self.activity.mark_active(label)
        return label

    def _get_language(self, link: Link, label: str | None) -> str:
        return get_common_language(self._provider.list_protocols(link, label), self._provider.protocol)

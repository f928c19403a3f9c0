"""Which session a link leads to, under a protocol alone or under a study."""

import contextlib
import functools
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

from hazardlab.experiment.opening import Session, find_session
from hazardlab.experiment.records.dataset import SessionFiles, sessions_of
from hazardlab.experiment.records.replay import saved_task
from hazardlab.experiment.records.sessions import has_unfinished
from hazardlab.experiment.studies.attendance import Absences, read_enrolled
from hazardlab.experiment.studies.enrolment import CellFull, dropout, enrol_replacing, refuse_if_full
from hazardlab.experiment.studies.study_copy import check_variable_names, refuse_edited, refuse_outside_study
from hazardlab.experiment.studies.visits import due_visit
from hazardlab.experiment.tokens_baseline import FAILED_BASELINE
from hazardlab.experiment.web.links import KEY_PARAMETER, Link, check_return_urls
from hazardlab.experiment.web.messages import RefusalError
from hazardlab.protocols import Protocol
from hazardlab.protocols.errors import UserError
from hazardlab.protocols.study import Study
from hazardlab.protocols.study_folder import ASSIGNMENTS, PARTICIPANT_ID, read_keyed_rows
from hazardlab.protocols.study_online import Online, get_session_value
from hazardlab.protocols.study_variables import Levels, combinations

SEED_BITS = 53  # too many seeds to try them against the stimuli, and still exact as a number in JSON

# Of the session that a link names.
State = Literal["new", "begun", "finished", "too_early", "failed_baseline", "dropped_out"]


class SessionProvider(ABC):
    def __init__(self, name: str, protocol: Protocol, online: Online, data: Path, session_count: int) -> None:
        self.name, self.protocol, self.online, self.data = name, protocol, online, data
        self.session_count = session_count

    @abstractmethod
    def list_queries(self) -> list[str]:
        """The query strings of the links that participants are given."""

    @abstractmethod
    def open_session(self, link: Link, label: str) -> Session:
        """The participant's unfinished session, or else their next. Hold their lock."""

    @abstractmethod
    def check_capacity(self, link: Link, absences: Absences) -> None:
        """Refuse a new participant who could not be enrolled. Writes nothing."""

    @abstractmethod
    def enrol(self, link: Link, label: str, absences: Absences) -> list[str]:
        """Enrol a new participant. Returns the labels of any who were replaced to make room."""

    @abstractmethod
    def mark_dropout(self, label: str, reason: str) -> None: ...

    def is_enrolled(self, label: str | None) -> bool:
        """Always true without a study, which needs no enrolment."""
        return True

    def list_link_protocols(self, link: Link) -> list[Protocol]:
        """The protocols that a new participant with this link may get."""
        return [self.protocol]

    def list_protocols(self, link: Link, label: str | None) -> list[Protocol]:
        """The protocol of the link's session or, before the enrolment that draws it, all candidates."""
        sessions = self.list_sessions(label)
        finished = [files for files in sessions if _is_finished(files)]
        if len(finished) >= link.session:
            return [saved_task(finished[link.session - 1]).protocol]
        if sessions and not _is_finished(sessions[-1]):
            return [saved_task(sessions[-1]).protocol]
        return (
            [self._get_due_protocol(label)]
            if label and self.is_enrolled(label)
            else self.list_link_protocols(link)
        )

    def list_sessions(self, label: str | None) -> list[SessionFiles]:
        sessions = sessions_of(self.data, label) if label else []
        return [files for files in sessions if files.task == self.protocol.task]

    def count_finished(self, label: str | None) -> int:
        return sum(map(_is_finished, self.list_sessions(label)))

    def get_state(self, link: Link, label: str | None) -> State:
        """A link names one session, so a reload never starts the one after it."""
        if link.session > self.session_count:
            raise RefusalError("bad_link", f"a link to session {link.session} of {self.session_count}")
        finished_count, sessions = self.count_finished(label), self.list_sessions(label)
        if finished_count >= link.session:
            return "finished"
        if sessions and sessions[-1].status().get("Ending") == FAILED_BASELINE:
            return "failed_baseline"
        if label and self._is_dropout(label):
            return "dropped_out"
        if finished_count < link.session - 1:
            return "too_early"
        return "begun" if sessions and not _is_finished(sessions[-1]) else "new"

    def _is_dropout(self, label: str) -> bool:
        return False

    def _get_due_protocol(self, label: str) -> Protocol:
        return self.protocol


class ProtocolProvider(SessionProvider):
    """Everybody plays the protocol once. There are no groups, places or dropouts."""

    def __init__(self, protocol: Protocol, data: Path) -> None:
        refuse_outside_study(data, protocol.task)
        super().__init__(protocol.name, protocol, Online(), data, session_count=1)

    def list_queries(self) -> list[str]:
        return [""]

    def list_sessions(self, label: str | None) -> list[SessionFiles]:
        """The directory may also hold what they played when another protocol was being served."""
        sessions = super().list_sessions(label)
        return [files for files in sessions if files.status().get("Protocol", self.name) == self.name]

    def check_capacity(self, link: Link, absences: Absences) -> None:
        pass

    def enrol(self, link: Link, label: str, absences: Absences) -> list[str]:
        return []

    def mark_dropout(self, label: str, reason: str) -> None:
        pass

    def open_session(self, link: Link, label: str) -> Session:
        if begun := self.list_sessions(label):
            resume = functools.partial(
                find_session, data=self.data, participant=label, session=begun[-1].session, resume=True
            )
            try:
                return resume(self.protocol)
            except UserError:  # the protocol has been edited since, and a session keeps its own
                return resume(saved_task(begun[-1]).protocol)
        number = max((files.session for files in sessions_of(self.data, label)), default=0) + 1
        return find_session(self.protocol, self.data, label, session=number, seed=_draw_seed(self.protocol))


class StudyProvider(SessionProvider):
    """The study enrols each new participant in the groups that their link names, and draws all the rest."""

    def __init__(self, study: Study, data: Path) -> None:
        check_variable_names(study)
        check_return_urls(study.online)
        refuse_edited(study, data)
        super().__init__(study.study, study.protocol, study.online, data, study.sessions_each)
        self._study = study
        self._protocols = list(zip(study.changing_levels(), study.protocols(), strict=True))

    def list_queries(self) -> list[str]:
        online, queries = self.online, []
        for session in range(1, self.session_count + 1):
            for levels in combinations(self._study.between) if session == 1 else [{"session": str(session)}]:
                key = get_session_value(online.link_key, session)
                parameters = levels | ({KEY_PARAMETER: key} if key else {})
                parameters |= {online.id_parameter or "id": "pilot"} if online.is_id_required else {}
                queries.append(f"?{urlencode(parameters)}" if parameters else "")
        return queries

    def is_enrolled(self, label: str | None) -> bool:
        return label in read_keyed_rows(self.data / ASSIGNMENTS, PARTICIPANT_ID)

    def list_link_protocols(self, link: Link) -> list[Protocol]:
        given = {name: link.parameters.get(name.lower()) for name in self._study.between}
        matching = [
            protocol
            for levels, protocol in self._protocols
            if all(given.get(name, level) == level for name, level in levels.items())
        ]
        return matching or [self.protocol]

    def check_capacity(self, link: Link, absences: Absences) -> None:
        with _refusing_when_full():
            refuse_if_full(self._study, self.data, self._get_groups(link), absences)

    def enrol(self, link: Link, label: str, absences: Absences) -> list[str]:
        with _refusing_when_full():
            return enrol_replacing(self._study, self.data, label, self._get_groups(link), absences)

    def mark_dropout(self, label: str, reason: str) -> None:
        dropout(label, data=self.data, reason=reason)

    def open_session(self, link: Link, label: str) -> Session:
        resume = has_unfinished(self.data, label, self.protocol.task)
        # A seed that the study fixes, for everyone or for one condition, stands.
        is_fixed = self._study.yoke or any(protocol.seed is not None for _, protocol in self._protocols)
        seed = None if resume or is_fixed else _draw_seed(self.protocol)
        return find_session(self._study, self.data, label, seed=seed, resume=resume)

    def _is_dropout(self, label: str) -> bool:
        rows = read_keyed_rows(self.data / ASSIGNMENTS, PARTICIPANT_ID)
        return bool(rows.get(label, {}).get("dropped_out"))

    def _get_due_protocol(self, label: str) -> Protocol:
        return due_visit(self._study, self.data, read_enrolled(self._study, self.data)[label], {}).protocol

    def _get_groups(self, link: Link) -> Levels:
        groups = {name: link.parameters.get(name.lower(), "") for name in self._study.between}
        for name, levels in self._study.between.items():
            if groups[name] not in levels:
                raise RefusalError("bad_link", f"a link without {name}={f' or {name}='.join(levels)}")
        return groups


@contextlib.contextmanager
def _refusing_when_full() -> Iterator[None]:
    try:
        yield
    except CellFull:
        raise RefusalError("full", "a new participant, as the study is full") from None


def _is_finished(files: SessionFiles) -> bool:
    return bool(files.status().get("Complete"))


def _draw_seed(protocol: Protocol) -> int:
    return secrets.randbits(SEED_BITS) if protocol.seed is None else protocol.seed

"""What an earlier run of a session left half done: feedback that was never displayed, and a quiz."""

from hazardlab.experiment.columns import Row
from hazardlab.experiment.opening import Session
from hazardlab.experiment.records.dataset import SessionFiles
from hazardlab.experiment.records.log import read_journal, read_rows
from hazardlab.stimuli.screens import Question, Response


def find_pending_feedback(session: Session) -> Row | None:
    """The row of the last scored trial, unless its feedback is known to have been displayed.

    A row is logged before its feedback, so its `feedback` column is true only once that has been shown.
    """
    if session.unrevealed:
        return session.unrevealed
    files, row = session.log.files, session.progress.previous
    if row and row["outcome"] == "interrupted":  # its stimulus was sent together with the earlier feedback
        scored_rows = [one for one in read_rows(files, session.task) if one["outcome"] != "interrupted"]
        row = scored_rows[-1] if scored_rows else None
    return row if row and row.get("feedback") and _get_last_displayed_trial(files) <= row["trial"] else None


def _get_last_displayed_trial(files: SessionFiles) -> int:
    path = files.source_file("screens.tsv")
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    trials = (line.partition("\t")[0] for line in lines)
    return max((int(trial) for trial in trials if trial.isdigit()), default=0)


class QuizReplay:
    """Repeats the quiz answers in the journal, so that a resumed quiz continues at its next question."""

    def __init__(self, session: Session) -> None:
        journal = read_journal(session.log.files) if session.resume and session.task.protocol.quiz else []
        self._notes = [note for note in journal if note.get("before_trial") == session.progress.finished + 1]
        self._answers = [note for note in self._notes if note["event"] == "quiz_answer"]

    @property
    def is_active(self) -> bool:
        return bool(self._answers)

    def get_response(self, question: Question | None) -> Response | None:
        """The recorded answer to a quiz question. The pages that led to it are turned without being shown."""
        if question is None:
            return None
        if question.kind != "option":
            return Response("response", question.answers[0].value, 0)
        note = self._answers.pop(0)
        return Response("response", note["answer"], note["response_time"])

    def is_recorded(self, note: Row) -> bool:
        return any(note.items() <= recorded.items() for recorded in self._notes)

"""Running a session: rig, keyboard, trial loop, payment and log writer. PsychoPy loads only with a window."""

from hazardlab.experiment.payments.batches import cancel_payment, issue_bonuses, record_payment
from hazardlab.experiment.records.relabelling.relabel import relabel
from hazardlab.experiment.records.summary import Summary, summarise
from hazardlab.experiment.rig.calibration import calibrate
from hazardlab.experiment.rig.display import Display
from hazardlab.experiment.session import run
from hazardlab.experiment.simulation import simulate
from hazardlab.experiment.studies.checking import check
from hazardlab.experiment.studies.enrolment import dropout, enrol
from hazardlab.experiment.studies.status import status
from hazardlab.experiment.studies.study_copy import amend
from hazardlab.experiment.study_simulation import simulate_study
from hazardlab.experiment.task import Task
from hazardlab.experiment.web.serving import serve
from hazardlab.protocols.registry import register_task

__all__ = [
    "Display",
    "Summary",
    "Task",
    "amend",
    "calibrate",
    "cancel_payment",
    "check",
    "dropout",
    "enrol",
    "issue_bonuses",
    "record_payment",
    "register_task",
    "relabel",
    "run",
    "serve",
    "simulate",
    "simulate_study",
    "status",
    "summarise",
]

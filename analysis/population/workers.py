"""Work on every person of a study, wherever the options say that work runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rich.progress import Progress, TaskID

from hazardlab.analysis.fitting.executors import run_all
from hazardlab.analysis.options import Options


@dataclass(frozen=True)
class Workers:
    options: Options
    seconds: float  # the rough cost of the whole posterior, which decides whether processes are started
    progress: Progress
    bar: TaskID
    title: str

    def show(self, stage: str, total: int = 1) -> None:
        self.progress.update(self.bar, description=f"{self.title}: {stage}", completed=0, total=total)

    def map(
        self,
        stage: str,
        function: Callable[[Sequence[Any]], Sequence[Any]],
        people: Sequence[Any],
        chunk: int,
    ) -> list[Any]:
        """`function` takes some people, and returns something for each."""
        work = {
            start: partial(function, people[start : start + chunk]) for start in range(0, len(people), chunk)
        }
        self.show(stage, len(people))
        found = {}
        for start, result in run_all(work, replace(self.options, progress=False), stage, self.seconds):
            if isinstance(result, Exception):
                raise result
            found[start] = result
            self.progress.advance(self.bar, len(result))
        return [item for start in work for item in found[start]]

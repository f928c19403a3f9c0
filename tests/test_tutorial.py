import re
import runpy
import shlex
from pathlib import Path

import pandas as pd
from studies import command

DOCS = Path(__file__).parents[1] / "docs"


def test_the_tutorial_runs_as_written_and_finds_what_it_put_in(tmp_path):
    page = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"`(\w+\.yaml)`:\n\n```yaml\n(.*?)```", page, re.S):
        (tmp_path / name).write_text(text, encoding="utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", page, re.S)).splitlines()
    assert [line.split()[1] for line in lines] == ["check", "power", "simulate", "status", "analyze"]
    for line in lines:
        done = command(*shlex.split(line)[1:], cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    arguments = shlex.split("enrol study.yaml --participant 001 --condition group=patient --data rehearsal")
    assert "simulated participants" in command(*arguments, cwd=tmp_path).stderr
    effect = (
        pd.read_csv(tmp_path / "results" / "effects.csv")
        .set_index(["parameter", "term"])
        .loc["adaptivity", "group[T.patient]"]
    )
    assert effect["lower"] < -0.3 < effect["upper"] < 0
    assert pd.read_csv(tmp_path / "power" / "power.csv").query("participants >= 10")["power"].min() > 0.8


def test_the_reference_is_made_from_todays_docstrings():
    script = runpy.run_path(str(DOCS / "scripts" / "make_api.py"))
    assert [
        name for _, members in script["public"]() for name, member in members.items() if not member.__doc__
    ] == []
    assert script["page"]() == (DOCS / "api.md").read_text(encoding="utf-8"), "Run docs/scripts/make_api.py"

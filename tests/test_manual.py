import re
import subprocess
import sys
from pathlib import Path

import pytest

from hazardlab import analysis
from hazardlab.analysis import triangles

ROOT = Path(__file__).parents[1]


def run_example(page, check, folder):
    code = re.search("```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S)[1]
    (folder / "example.py").write_text(f"{code}\n{check}\n", encoding="utf-8")
    done = subprocess.run([sys.executable, "example.py"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return code


def test_the_python_example(tmp_path):
    check = """
found = intervals.query("parameter == 'adaptivity'").set_index("participant")
assert found["high"]["rigid"] < found["low"]["flexible"] < 1 < found["high"]["flexible"]
assert len(regressors) == 8000 and intervals["low"].count() == 12 and len(curves)
"""
    run_example("fitting.md", check, tmp_path)


def test_a_users_own_model_fits_in_a_short_script(tmp_path):
    check = """
assert report.tables["model_comparison"].set_index("model")["best"]["counting"] == 2
assert report.results.fits["memory"].dropna().between(10, 40).all()
assert recovery.summary["rho"][0] > 0.5
assert not report.results.failures and not analysis.fit("counted", Counting(), jobs=2).failures
"""
    assert run_example("add-a-model.md", check, tmp_path).count("\n") < 60


def test_every_public_function_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    assert [name for name in (*analysis.__all__, *triangles.__all__) if f"`{name}" not in manual] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
